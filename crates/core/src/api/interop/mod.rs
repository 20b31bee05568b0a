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

pub use crate::device::native::Reference;
pub use buffer::{adopt_buffer, adopt_image, buffer_handles};
pub use context::{adopt_context, context_handle, device_handle, find_device};
pub use event::{adopt_events, event_handles};
pub use falx_hal::native::{Class, Handle, ImageLayout, Space};
pub use kernel::Kernel;
pub(crate) use program::{Program, kernel_handle, program_handle};
pub use queue::{adopt_queue, queue_handle};
pub use task::{Scope, Task, host_task, native_command};

use crate::device::backend::Backend;
use crate::device::error::{Errc, Result};
use crate::device::platform;
use crate::graph::buffer::Accessor;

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
        crate::device::error::ensure!(
            std::ptr::eq(self, expected),
            BackendMismatch,
            "this object belongs to the {} back end, and not to {}; check `get_backend()` first",
            self.name(),
            expected.name()
        );
        Ok(())
    }
}
