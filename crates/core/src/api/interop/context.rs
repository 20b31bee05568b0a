//! Platforms, devices and contexts.

use super::{Class, Handle};
use crate::device::backend::Backend;
use crate::device::context::Context;
use crate::device::error::{Errc, Result};
use crate::device::module::Object;
use crate::device::native::AdoptedContext;
use crate::device::native::Reference;
use crate::device::{Device, filter};
use std::sync::Arc;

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
    crate::device::error::ensure!(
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
