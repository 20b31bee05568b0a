//! What a device does for a command, whether it is the host or has streams.

use crate::device::error::Result;
use crate::exec::closure::Closure;
use crate::exec::kernel::{KernelRun, Workspace};
use crate::exec::memory::MemoryOp;
use crate::exec::{Action, Bound, Work, memory};
use falx_hal::{self as hal, Stream};
use std::{ops::Range, sync::atomic::AtomicU64};

/// A copy or a fill of this many bytes takes less time than handing it to another thread.
const TRIVIAL_BYTES: u64 = 16 << 10;

/// A kernel or some memory operations, with the buffers that they use.
#[derive(Clone, Copy)]
pub(crate) enum Operation<'a> {
    Kernel(&'a KernelRun, &'a Closure, &'a [Bound]),
    Memory(&'a [MemoryOp], &'a [Bound]),
}

impl Work {
    /// Its operation at `index`, in the order in which they run.
    pub(crate) fn operation(&self, index: usize) -> Option<Operation<'_>> {
        match (&self.action, &self.closure, index) {
            (Action::Kernel(kernel), Some(closure), 0) => {
                Some(Operation::Kernel(kernel, closure, &self.buffers))
            }
            (Action::Memory(ops), _, 0) => Some(Operation::Memory(ops, &self.buffers)),
            (Action::Replay(replay), ..) => replay.operation(index),
            _ => None,
        }
    }

    pub(crate) fn operations(&self) -> impl Iterator<Item = Operation<'_>> {
        (0..).map_while(|index| self.operation(index))
    }

    pub(crate) fn kernels(&self) -> impl Iterator<Item = &KernelRun> {
        self.operations().filter_map(|operation| match operation {
            Operation::Kernel(kernel, ..) => Some(kernel),
            _ => None,
        })
    }

    /// Puts it into a stream. It must be kept until the stream has passed it.
    pub(super) fn enqueue(&self, stream: &mut dyn Stream) -> hal::Result<()> {
        if let Action::Replay(replay) = &self.action
            && let Some(outcome) = replay.launch(stream)
        {
            return outcome;
        }
        self.operations().try_for_each(|operation| operation.enqueue(stream))
    }

    /// Whether the host is sure to do it in less time than it takes to wake another thread.
    pub(crate) fn is_trivial(&self) -> bool {
        match &self.action {
            Action::Kernel(kernel) => kernel.is_trivial() && self.outputs.is_empty(),
            Action::Memory(ops) => memory::extent(ops).0 <= TRIVIAL_BYTES && self.kept.is_empty(),
            _ => false,
        }
    }
}

impl<'a> Operation<'a> {
    /// Gets ready to run on the host. It gives how many units of work there are for `threads`, and
    /// the multiple at which to split them.
    pub fn begin_on_host(self, threads: u64) -> (u64, u64) {
        match self {
            Self::Kernel(kernel, ..) => kernel.begin_on_host(threads),
            Self::Memory(ops, _) => memory::extent(ops),
        }
    }

    /// How many units one thread did in the time that is not worth sharing, when that was last measured.
    pub fn pace(self) -> Option<&'a AtomicU64> {
        if let Self::Kernel(kernel, ..) = self { Some(kernel.pace()) } else { None }
    }

    /// Runs some of the units. `workspace` is the calling thread's, from one part to the next.
    pub fn run_part(self, part: Range<u64>, workspace: &mut Workspace) -> Result<()> {
        match self {
            Self::Kernel(kernel, closure, _) => kernel.run_on_host(closure, part, workspace),
            Self::Memory(ops, buffers) => {
                memory::run_on_host(ops, buffers, part);
                Ok(())
            }
        }
    }

    /// Puts it into a stream. Its work must be kept until the stream has passed it.
    pub fn enqueue(self, stream: &mut dyn Stream) -> hal::Result<()> {
        match self {
            Self::Kernel(kernel, closure, buffers) => kernel.enqueue(stream, closure, buffers),
            Self::Memory(ops, buffers) => memory::enqueue(ops, buffers, stream),
        }
    }
}
