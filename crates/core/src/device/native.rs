//! Objects of a back end's own API.
//!
//! A device's memory, programs and streams all belong to one native context. So in a context that
//! the user made natively, each device has a *twin* that does its work.

use super::{Device, error::Result};
use falx_base::sync::Lock;
use falx_hal::{self as hal, native::Class, native::Handle, native::Native};

impl Device {
    /// Calls its native side, if the device is usable.
    pub(crate) fn native<R>(&self, call: impl FnOnce(&dyn Native) -> hal::Result<R>) -> Result<R> {
        self.call(|adapter| {
            call(adapter.native().ok_or_else(|| {
                let why = format!("the {} back end has no native objects", self.backend.name());
                hal::Error::new(hal::ErrorKind::Unsupported, why)
            })?)
        })
    }
}

/// One reference to a native object. It is leaked if the driver may no longer be called.
pub struct Reference {
    pub(crate) device: &'static Device,
    pub(crate) class: Class,
    pub(crate) handle: Handle,
}

impl Reference {
    /// Takes a new reference.
    pub(crate) unsafe fn new(
        device: &'static Device,
        class: Class,
        handle: Handle,
    ) -> Result<Self> {
        // SAFETY: the caller promises a live object.
        device.native(|native| unsafe { native.retain(class, handle) })?;
        Ok(Self { device, class, handle })
    }

    /// Takes a reference to the device's own platform, device or context.
    pub(crate) fn to_own(device: &'static Device, class: Class) -> Result<Self> {
        // SAFETY: the adapter keeps those alive.
        unsafe { Self::new(device, class, device.native(|native| native.own(class))?) }
    }

    pub(crate) fn duplicate(&self) -> Result<Self> {
        // SAFETY: this reference keeps the object alive.
        unsafe { Self::new(self.device, self.class, self.handle) }
    }

    /// Hands the reference to the user.
    pub fn into_handle(self) -> Handle {
        std::mem::ManuallyDrop::new(self).handle
    }
}

impl Drop for Reference {
    fn drop(&mut self) {
        _ = self.device.native(|native| {
            // SAFETY: this reference has kept the object alive.
            unsafe { native.release(self.class, self.handle) };
            Ok(())
        });
    }
}

/// Every twin, with its context. Like all devices they last until exit, and so hold that context.
static TWINS: Lock<Vec<(Handle, &'static Device)>> = Lock::new(Vec::new());

/// A native context that the user made.
pub(crate) struct AdoptedContext(pub Reference);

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
