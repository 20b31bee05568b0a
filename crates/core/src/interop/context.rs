//! Platforms, devices and contexts.
//!
//! A device's memory, programs and streams all belong to one native context. So in a context that
//! the user made natively, each device has a *twin* that does its work.

use super::{Class, Handle, Reference};
use crate::platform::{Backend, Device, filter};
use crate::sync::Lock;
use crate::{Context, Errc, Object, Result};
use std::sync::Arc;

/// Every twin, with its context. Like all devices they last until exit, and so hold that context.
static TWINS: Lock<Vec<(Handle, &'static Device)>> = Lock::new(Vec::new());

/// The visible devices of a back end that `matches`; at least one.
fn devices_where(
    backend: &'static Backend,
    what: &str,
    matches: impl Fn(&Device) -> Result<bool>,
) -> Result<Vec<&'static Device>> {
    let mut found = Vec::new();
    for device in backend.devices()? {
        found.extend(matches(device)?.then_some(device));
    }
    let name = backend.name();
    crate::error::ensure!(
        !found.is_empty(),
        Invalid,
        "that {name} {what} has no device that falx uses: it may be hidden by {}, be a sub-device, \
         or lack something, which `falx ls` would say",
        filter::VARIABLE
    );
    Ok(found)
}

/// The first device whose own platform or device, as `class` says, is `handle`.
pub fn find_device(
    backend: &'static Backend,
    class: Class,
    handle: Handle,
) -> Result<&'static Device> {
    let what = if class == Class::Platform { "platform" } else { "handle" };
    let is_own = |device: &Device| Ok(device.native(|native| native.own(class))? == handle);
    Ok(devices_where(backend, what, is_own)?[0])
}

/// A device's own platform or device, as `class` says.
pub fn device_handle(device: &'static Device, class: Class) -> Result<Reference> {
    Reference::to_own(device, class)
}

/// Makes a context of those devices of a native one that falx uses.
pub unsafe fn adopt_context(
    backend: &'static Backend,
    handle: Handle,
    handler: Option<Object>,
) -> Result<Arc<Context>> {
    if handle == 0 {
        return Err(Errc::Invalid.because("cannot make a context from a null handle"));
    }
    // SAFETY: the contract.
    unsafe {
        let holds = |device: &Device| device.native(|native| native.is_in(handle));
        let devices = devices_where(backend, "context", holds)?;
        let adopted = AdoptedContext(Reference::new(devices[0], Class::Context, handle)?);
        Ok(Context::of_one_platform(devices, handler, Some(adopted)))
    }
}

/// The native context that a context was made from, or else the one that its devices work in.
pub fn context_handle(context: &Context) -> Result<Reference> {
    match &context.adopted {
        Some(AdoptedContext(adopted)) => adopted.duplicate(),
        None => Reference::to_own(context.devices()[0], Class::Context),
    }
}

/// A native context that the user made.
pub(crate) struct AdoptedContext(Reference);

impl AdoptedContext {
    /// The device that does the work of `root`, which the context holds.
    pub fn twin_of(&self, root: &'static Device) -> Result<&'static Device> {
        let handle = self.0.handle;
        let find = |twins: &[(Handle, &'static Device)]| {
            twins.iter().find(|twin| twin.0 == handle && twin.1.root() == root).map(|twin| twin.1)
        };
        if let Some(twin) = find(&TWINS.lock()) {
            return Ok(twin);
        }
        // SAFETY: the reference keeps the context alive.
        let Some(adapter) = root.native(|native| unsafe { native.twin(handle) })? else {
            return Ok(root);
        };
        let mut twins = TWINS.lock();
        Ok(find(&twins).unwrap_or_else(|| {
            let twin = root.twin(adapter.clone());
            twins.push((handle, twin));
            twin
        }))
    }
}
