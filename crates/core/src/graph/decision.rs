//! Where and when a command runs. These are pure functions of what its submission has found.

/// Who runs a command, as far as its start depends on that.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Runner {
    /// Whichever thread finds it ready. It has no action, or copies a few bytes of plain memory through a
    /// GPU's driver. That driver's own calls return when such a copy is done, and libraries for NVIDIA's GPUs
    /// count on it, such as oneMath for a LAPACK status.
    Caller,
    /// Threads of the host. Trivial work is done sooner than another thread could be told of it.
    HostThreads { is_trivial: bool },
    /// A device, which keeps it behind the commands that are already issued there.
    Stream,
    /// The task pool, because it may block.
    TaskPool,
}

/// How far the slowest of a command's predecessors has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Predecessors {
    /// It has not got as far as either of the others.
    Pending,
    /// It is in a stream of the command's own device.
    Issued,
    /// It has finished, or there is none.
    Finished,
}

/// When a command starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    /// It runs to its end inside its submission, and never enters the graph.
    AtOnce,
    /// It enters the graph, and the submitting thread starts it.
    OnSubmitter,
    /// It waits in the graph until its predecessors allow, and then for a thread.
    WhenReady,
}

/// Decides when a command starts. It `needs_record` if anything is going to ask more of it than
/// whether it has finished.
#[inline]
pub fn start(runner: Runner, predecessors: Predecessors, needs_record: bool) -> Start {
    match (runner, predecessors) {
        (Runner::HostThreads { is_trivial: true }, Predecessors::Finished) if !needs_record => {
            Start::AtOnce
        }
        (Runner::HostThreads { is_trivial: true } | Runner::Caller, Predecessors::Finished)
        | (Runner::Stream, Predecessors::Finished | Predecessors::Issued) => Start::OnSubmitter,
        _ => Start::WhenReady,
    }
}

/// What is known of a copy, a fill or a hint about memory.
#[derive(Clone, Copy, Debug)]
pub struct MemoryOperation {
    /// Whether it is a prefetch or advice.
    pub is_hint: bool,
    /// Whether its queue's device works in the host's memory.
    pub device_uses_host_memory: bool,
    /// Whether one of its sides is a buffer, or memory that the device's back end has allocated.
    pub touches_device_memory: bool,
    /// Whether one is any other memory.
    pub touches_plain_memory: bool,
}

/// Where a memory operation runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// It would have no effect.
    Nowhere,
    /// Where its queue's kernels do.
    Executor,
    /// Through the driver, but on the task pool: a driver may block on plain memory, and a submission
    /// must not.
    TaskPoolWithDriver,
    /// On the task pool, with no driver.
    TaskPool,
}

pub fn place(operation: MemoryOperation) -> Place {
    let MemoryOperation {
        is_hint,
        device_uses_host_memory,
        touches_device_memory,
        touches_plain_memory,
    } = operation;
    if is_hint && (device_uses_host_memory || !touches_device_memory) {
        Place::Nowhere
    } else if device_uses_host_memory || !touches_plain_memory {
        Place::Executor
    } else if touches_device_memory {
        Place::TaskPoolWithDriver
    } else {
        Place::TaskPool
    }
}

#[cfg(test)]
mod tests {
    use super::{Predecessors::*, Start::*, *};

    fn starts(runner: Runner, needs_record: bool) -> [Start; 3] {
        [Pending, Issued, Finished].map(|predecessors| start(runner, predecessors, needs_record))
    }

    #[test]
    fn only_trivial_work_that_nothing_holds_back_or_looks_at_runs_at_once() {
        let host = |is_trivial| Runner::HostThreads { is_trivial };
        assert_eq!(starts(host(true), false), [WhenReady, WhenReady, AtOnce]);
        assert_eq!(starts(host(true), true), [WhenReady, WhenReady, OnSubmitter]);
        assert_eq!(starts(host(false), false), [WhenReady; 3]);
    }

    #[test]
    fn a_stream_takes_a_command_behind_issued_ones_and_nothing_that_blocks_is_left_to_its_submitter()
     {
        assert_eq!(starts(Runner::Stream, false), [WhenReady, OnSubmitter, OnSubmitter]);
        assert_eq!(starts(Runner::Caller, false), [WhenReady, WhenReady, OnSubmitter]);
        assert_eq!(starts(Runner::TaskPool, false), [WhenReady; 3]);
    }

    #[test]
    fn plain_memory_keeps_an_operation_out_of_a_stream() {
        let on_gpu = |is_hint, touches_device_memory, touches_plain_memory| {
            place(MemoryOperation {
                is_hint,
                device_uses_host_memory: false,
                touches_device_memory,
                touches_plain_memory,
            })
        };
        assert_eq!(on_gpu(false, true, false), Place::Executor);
        assert_eq!(on_gpu(false, true, true), Place::TaskPoolWithDriver);
        assert_eq!(on_gpu(false, false, true), Place::TaskPool);
        assert_eq!(on_gpu(true, false, true), Place::Nowhere);
    }
}
