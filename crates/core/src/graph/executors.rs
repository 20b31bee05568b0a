//! The choice of a device's executor. Nothing else asks how a device runs its commands.

use super::command::Record;
use crate::device::Device;
use crate::exec::{self, host::HostThreads, stream::Streams};
use falx_base::sync::Lock;
use falx_hal::Execution;

pub(crate) type Executor = &'static dyn exec::Executor<Record>;

static ALL: Lock<Vec<Executor>> = Lock::new(Vec::new());

/// One of a device's executors, which leads to the others.
pub(crate) fn of(device: &'static Device) -> Executor {
    // The lock keeps a `fork` from leaving the cell half made.
    let stored = device.executor.get().unwrap_or_else(|| {
        let mut all = ALL.lock();
        device.executor.get_or_init(|| {
            let executor: Executor = match device.info.execution {
                Execution::HostThreads => HostThreads::new(device),
                Execution::Streams => Streams::open(device),
            };
            all.push(executor);
            Box::new(executor)
        })
    });
    *stored.downcast_ref().expect("only this function fills the cell")
}

/// Has every thread of the runtime end as soon as it is idle.
pub(crate) fn stop() {
    let all = ALL.lock().clone();
    all.iter().for_each(|executor| executor.stop());
    super::tasks::stop();
}
