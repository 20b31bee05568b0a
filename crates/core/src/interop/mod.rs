//! Interoperability: SYCL objects from a back end's own, and those from SYCL objects.
//!
//! A handle that is given out is a reference, where the back end's API counts them, except in a
//! host task. Each unsafe function requires that its handles are live objects of that API.

#![allow(clippy::missing_safety_doc, reason = "one contract, above, covers every function")]

mod buffer;
mod context;
mod event;
mod kernel;
mod program;
mod queue;
mod task;

pub use buffer::{adopt_buffer, adopt_image, buffer_handles};
pub(crate) use context::AdoptedContext;
pub use context::{adopt_context, context_handle, device_handle, find_device};
pub use event::{adopt_events, event_handles};
pub use falx_hal::native::{Class, Handle, ImageLayout, Space};
pub use kernel::Kernel;
pub(crate) use program::{Program, kernel_handle, program_handle};
pub use queue::{adopt_queue, queue_handle};
pub use task::{Scope, host_task};

use crate::buffer::Accessor;
use crate::platform::{self, Backend, Device};
use crate::{Errc, Result};
use falx_hal::{self as hal, native::Native};
use std::sync::Arc;

/// An argument of a kernel that was built with the back end's API.
pub enum Argument {
    /// A value.
    Bytes(Box<[u8]>),
    /// An address in USM, or else a pointer that is passed as a value, such as a handle.
    Pointer([u8; size_of::<usize>()]),
    /// The buffer of an accessor.
    Accessor(Arc<Accessor>),
    /// This many bytes of local memory.
    Local(usize),
}

/// The back end whose number is `index` in `sycl::backend`.
pub fn backend(index: u32) -> Result<&'static Backend> {
    let lacking = || Errc::BackendMismatch.because("falx does not have that back end");
    platform::backends().get(index as usize).ok_or_else(lacking)
}

impl Backend {
    /// Fails unless it is the back end whose API the user means to use an object of it with.
    pub fn check_is(&self, expected: &Self) -> Result<()> {
        crate::error::ensure!(
            std::ptr::eq(self, expected),
            BackendMismatch,
            "this object belongs to the {} back end, and not to {}; check `get_backend()` first",
            self.name(),
            expected.name()
        );
        Ok(())
    }
}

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
    device: &'static Device,
    class: Class,
    handle: Handle,
}

impl Reference {
    /// Takes a new reference.
    unsafe fn new(device: &'static Device, class: Class, handle: Handle) -> Result<Self> {
        // SAFETY: the contract.
        device.native(|native| unsafe { native.retain(class, handle) })?;
        Ok(Self { device, class, handle })
    }

    /// Takes a reference to the device's own platform, device or context.
    fn to_own(device: &'static Device, class: Class) -> Result<Self> {
        // SAFETY: the adapter keeps those alive.
        unsafe { Self::new(device, class, device.native(|native| native.own(class))?) }
    }

    fn duplicate(&self) -> Result<Self> {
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
