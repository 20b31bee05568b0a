//! Runs a trivial command on the host inside its submission, if nothing is in its way.
//!
//! Such a command never enters the graph. Its buffers and its in-order queue stay locked while it
//! runs, which is all the ordering that it needs, and its event is finished from the start.

use super::{Action, Command, Route, compute, run, submit::Draft};
use crate::buffer::{Accessor, Side};
use crate::lifecycle;
use crate::sched::graph::Stage;
use crate::{Queue, Result};
use std::sync::Arc;

/// Each buffer takes a frame of the stack.
const MAX_BUFFERS: usize = 16;

/// The finished command that stands for it, and how it went.
type Ran = (Arc<Command>, Result<()>);

impl Draft {
    /// Runs it if it can be, and leaves it without an action. `required` are its buffers' accessors.
    #[inline]
    pub(super) fn run_immediately(
        &mut self,
        queue: &Queue,
        required: &[Arc<Accessor>],
    ) -> Option<Arc<Command>> {
        // An event must lead to the errors of the other queues that it depends on.
        let is_past = |other: &Arc<Command>| {
            other.stage() == Stage::Finished
                && other.node.is_none()
                && other.upstream.is_empty()
                && other.sink.as_ref().is_none_or(|sink| Arc::ptr_eq(sink, &queue.sink))
        };
        let max_buffers =
            if matches!(self.work.action, Action::Kernel(_)) { MAX_BUFFERS } else { 0 };
        let can_run = matches!(self.route, Route::Compute(_))
            && !self.is_timed
            && !crate::watch::is_on()
            && self.work.is_trivial()
            && required.len() <= max_buffers
            && self.module.is_none_or(|module| module.is_loaded())
            && self.after.iter().all(is_past);
        if !can_run {
            return None;
        }
        lifecycle::note_submission();
        let (event, outcome) = self.with_buffers(queue, required)?;
        run::conclude(&event, &self.work, outcome);
        self.clear();
        Some(event)
    }

    /// Locks the buffers of `required`, the last first, and then runs it.
    fn with_buffers(&mut self, queue: &Queue, required: &[Arc<Accessor>]) -> Option<Ran> {
        let Some((last, others)) = required.split_last() else {
            let operation = self.work.operation(0)?;
            return queue.backlog.while_idle(queue, || compute::run_whole(operation));
        };
        last.access(Side::Host).while_idle(|address| {
            self.work.closure.as_mut()?.patch_buffer(others.len(), address);
            self.with_buffers(queue, others)
        })
    }
}
