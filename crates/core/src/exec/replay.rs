//! Operations that are recorded once and run many times, as one command.

use super::{Action, Client, Executor, Work, kernel::KernelRun, operation::Operation};
use crate::device::{backend::Owned, error::Result};
use falx_hal::{self as hal, Stream};
use std::{any::Any, sync::Arc};

/// Work that never changes any more.
pub(crate) type SharedWork = Arc<dyn AsRef<Work> + Send + Sync>;

pub(crate) struct Replay {
    /// The driver's own graph of the steps, which it must not outlive.
    native: Option<Owned<dyn Any + Send + Sync>>,
    steps: Vec<Step>,
}

struct Step {
    work: SharedWork,
    /// The work's launch, with scratch memory and a fault record of this replay's own.
    kernel: Option<KernelRun>,
}

impl Step {
    fn new(work: SharedWork) -> Result<Self> {
        let kernel = match &(*work).as_ref().action {
            Action::Kernel(kernel) => Some(kernel.duplicate()?),
            _ => None,
        };
        Ok(Self { work, kernel })
    }

    fn work(&self) -> &Work {
        (*self.work).as_ref()
    }

    fn operation(&self) -> Operation<'_> {
        let work = self.work();
        match self.kernel.as_ref().zip(work.closure.as_ref()) {
            Some((kernel, closure)) => Operation::Kernel(kernel, closure, &work.buffers),
            None => work.operation(0).expect("a step has an operation"),
        }
    }
}

impl Replay {
    /// Makes one of `nodes`, in their order. Those without an operation only join others.
    pub fn new(
        nodes: impl Iterator<Item = Option<SharedWork>>,
    ) -> Result<(Self, Vec<Option<usize>>)> {
        let (mut steps, mut step_of) = (Vec::new(), Vec::new());
        for work in nodes.map(|work| work.filter(|work| (**work).as_ref().operation(0).is_some())) {
            step_of.push(work.as_ref().map(|_| steps.len()));
            steps.extend(work.map(Step::new).transpose()?);
        }
        Ok((Self { native: None, steps }, step_of))
    }

    /// Has the driver make a graph of it, if it can. Each node has its step, and its predecessors.
    pub fn capture<C: Client>(
        &mut self,
        executor: &dyn Executor<C>,
        step_of: &[Option<usize>],
        predecessors: &[Vec<usize>],
    ) -> Result<()> {
        let (device, Self { native, steps }) = (executor.device(), self);
        if steps.len() < 2 {
            return Ok(());
        }
        let enqueue = &mut |node: usize, stream: &mut dyn Stream| {
            step_of[node].map_or(Ok(()), |step| steps[step].operation().enqueue(stream))
        };
        let captured = executor.run_blocking(&mut |stream| {
            // SAFETY: the steps keep their memory, and outlive the driver's graph.
            *native = unsafe { stream.capture(predecessors, enqueue) }?
                .map(|graph| Owned::new(device, graph));
            Ok(())
        });
        // What a driver's graphs cannot hold still runs as plain operations.
        captured.or_else(|error| device.check().map_err(|_| error))
    }

    pub fn operation(&self, index: usize) -> Option<Operation<'_>> {
        self.steps.get(index).map(Step::operation)
    }

    /// Its launches, each with the work that it was made from.
    pub fn launches(&self) -> impl Iterator<Item = (&KernelRun, &Work)> {
        self.steps.iter().filter_map(|step| Some((step.kernel.as_ref()?, step.work())))
    }

    /// Puts it into a stream as a graph of the driver's, if it has one.
    pub fn launch(&self, stream: &mut dyn Stream) -> Option<hal::Result<()>> {
        // SAFETY: the command keeps this, and follows its previous run.
        self.native.as_ref().map(|native| unsafe { stream.replay(&**native) })
    }
}
