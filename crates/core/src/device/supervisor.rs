//! What the lower layers must ask of the runtime as a whole.

use super::{Device, backend::Backend, error::Result};
use std::sync::OnceLock;

/// The runtime as a whole, which installs itself with the back ends.
pub(crate) trait Supervisor: Sync {
    /// Reads the environment, before there is any device.
    fn configure(&self) -> Result<()> {
        Ok(())
    }

    /// Whether kernels are checked, which only the host can do.
    fn checks_kernels(&self) -> bool {
        false
    }

    /// Whether there is a `falx-jit`, or some code that was compiled ahead of time for a back end.
    fn has_code_for(&self, _backend: &str) -> bool {
        true
    }

    /// Has a back end closed before the destructors that its driver has registered so far.
    fn close_at_exit(&self, _backend: &'static Backend) {}

    /// Says that the first command is being submitted.
    fn first_submission(&self) {}

    /// Says that a driver may register destructors at any time, on threads of its own.
    fn expect_late_handlers(&self) {}

    /// Drops something of a device's that no command uses, when that waits for no kernel.
    fn retire(&self, _device: &'static Device, _resource: Box<dyn Send>, _bytes: usize) {}

    /// Has `task` run on a thread that may block.
    fn spawn(&self, _task: Box<dyn FnOnce() + Send>) {}

    /// Whether a device has no command in it.
    fn is_idle(&self, _device: &'static Device) -> bool {
        true
    }

    /// Frees what has been retired, even if that waits, and returns whether there was anything.
    fn free_retired(&self, _device: &Device) -> bool {
        false
    }

    /// Says that the cache, or else `falx-jit`, has given a `product` for a kernel since `start`.
    fn compiled(&self, _kernel: &str, _product: &str, _start: u64, _is_cached: bool) {}
}

pub(super) static INSTALLED: OnceLock<&dyn Supervisor> = OnceLock::new();

/// The installed one, or in a test of this layer one that does nothing.
pub(crate) fn supervisor() -> &'static dyn Supervisor {
    struct Absent;
    impl Supervisor for Absent {}
    INSTALLED.get().copied().unwrap_or(&Absent)
}
