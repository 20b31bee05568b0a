//! Runs a trivial command on the host inside its submission, if nothing is in its way.
//!
//! Such a command never enters the graph. Its buffers and its in-order queue stay locked while it
//! runs, which is all the ordering that it needs, and its event is finished from the start.

use super::buffer::{Accessor, Side};
use super::command::Command;
use super::decision::{self, Predecessors, Start};
use super::submit::{self, Draft};
use super::{observer, queue::CommandQueue, run};
use crate::device::error::Result;
use crate::exec::{Action, host};
use std::sync::Arc;

/// Each buffer takes a frame of the stack.
const MAX_BUFFERS: usize = 16;

/// The finished command that stands for it, and how it went.
type Ran = (Arc<Command>, Result<()>);

impl Draft {
    /// Runs it if it can be, and leaves it without an action. `required` are its buffers' accessors.
    #[inline]
    pub(crate) fn run_immediately(
        &mut self,
        queue: &CommandQueue,
        required: &[Arc<Accessor>],
    ) -> Option<Arc<Command>> {
        let is_past = |other: &Arc<Command>| other.is_finished();
        let predecessors = if self.after.iter().all(is_past) {
            Predecessors::Finished
        } else {
            Predecessors::Pending
        };
        let runner = submit::runner(self.route, &self.work);
        if decision::start(runner, predecessors, self.needs_record(queue, required))
            != Start::AtOnce
        {
            return None;
        }
        submit::note_submission();
        let (event, outcome) = self.with_buffers(queue, required)?;
        run::conclude(&event, &self.work, outcome);
        self.clear();
        Some(event)
    }

    /// Whether a finished event of its queue's could not stand for it.
    #[inline]
    fn needs_record(&self, queue: &CommandQueue, required: &[Arc<Accessor>]) -> bool {
        // An event must lead to the errors of the other queues that it depends on.
        let is_foreign = |other: &Arc<Command>| {
            other.node.is_some()
                || !other.upstream.is_empty()
                || other.sink.as_ref().is_some_and(|sink| !Arc::ptr_eq(sink, &queue.sink))
        };
        let max_buffers =
            if matches!(self.work.action, Action::Kernel(_)) { MAX_BUFFERS } else { 0 };
        self.is_timed
            || observer::has_history()
            || required.len() > max_buffers
            || self.module.is_some_and(|module| !module.is_loaded())
            || self.after.iter().any(is_foreign)
    }

    /// Locks the buffers of `required`, the last first, and then runs it.
    fn with_buffers(&mut self, queue: &CommandQueue, required: &[Arc<Accessor>]) -> Option<Ran> {
        let Some((last, others)) = required.split_last() else {
            let operation = self.work.operation(0)?;
            return queue.backlog.while_idle(queue, || host::run_whole(operation));
        };
        last.access(Side::Host).while_idle(|address| {
            self.work.closure.as_mut()?.patch_buffer(others.len(), address);
            self.with_buffers(queue, others)
        })
    }
}
