//! Puts commands into the graph. Nothing here waits for another command.

use super::{Action, Command, Commands, Moment, Record, Route, Work, run};
use crate::buffer::{self, Access, Side};
use crate::lifecycle::{self, Phase};
use crate::sched::graph::Until;
use crate::{Errc, Module, Queue, Result};
use falx_hal as hal;
use std::sync::{Arc, Weak};

/// A command that is about to be submitted.
#[derive(Default)]
pub struct Draft {
    pub route: Route,
    pub module: Option<Module>,
    pub work: Box<Work>,
    /// The events that it was told to wait for.
    pub after: Commands,
}

impl Draft {
    /// Submits it to `queue`, with its buffer accesses taking place on `side`.
    pub fn submit(
        self,
        queue: &Arc<Queue>,
        accesses: &[Access<'_>],
        side: Side,
    ) -> Result<Arc<Command>> {
        let Self { route, module, mut work, mut after } = self;
        queue.device.check()?;
        lifecycle::note_submission();
        let command = Command::new(Record {
            module,
            is_nested: run::is_in_command(),
            sink: Some(queue.sink.clone()),
            upstream: upstream(queue, &after),
            times: queue.options.profiling.then(Box::default),
            ..Record::new(route)
        });
        command.stamp(Moment::Submit, hal::now);

        let mut ready = Commands::new();
        if accesses.is_empty() {
            after.extend(queue.append(&command));
        } else {
            // The buffers stay locked until the queue has the command, so that all agree on the order.
            let mut plan = buffer::Plan::new(accesses, side, Some(&queue.sink))?;
            work.buffers = plan.record(&command, &mut after, &mut ready);
            after.extend(queue.append(&command));
            drop(plan);
            if let Some(closure) = &mut work.closure {
                closure.patch(&work.buffers);
            }
        }
        link(&command, work, after);
        arm(&command, &mut ready);
        run::dispatch(ready);
        Ok(command)
    }
}

/// The sinks of the other queues that `after` comes from, directly or not.
fn upstream(queue: &Queue, after: &Commands) -> Vec<Weak<crate::error::ErrorSink>> {
    let mut sinks = Vec::new();
    for other in after {
        let own =
            other.sink.iter().filter(|sink| !Arc::ptr_eq(sink, &queue.sink)).map(Arc::downgrade);
        sinks.extend(
            own.chain(other.upstream.iter().filter(|sink| sink.strong_count() > 0).cloned()),
        );
    }
    sinks.sort_unstable_by_key(Weak::as_ptr);
    sinks.dedup_by_key(|sink| sink.as_ptr());
    sinks
}

/// Gives a command that is not armed its work and its predecessors.
pub fn link(command: &Arc<Command>, work: Box<Work>, mut after: Commands) {
    after.retain(|other| !other.is_finished() && !Arc::ptr_eq(other, command));
    after.sort_unstable_by_key(Arc::as_ptr);
    after.dedup_by(|a, b| Arc::ptr_eq(a, b));
    after.retain(|other| {
        if other.is_stale() {
            if let Some(sink) = command.sink.as_ref().filter(|_| !other.is_abandoned_hold())
                && lifecycle::phase() < Phase::Alone
            {
                sink.report(Errc::Runtime.because(super::wait::FORKED));
            }
            return false;
        }
        let same_device = matches!((other.route, command.route), (Route::Stream(a, _), Route::Stream(b, _)) if a == b);
        other.precede(command, if same_device { Until::Issued } else { Until::Finished });
        true
    });
    let mut slot = command.slot.lock();
    (slot.work, slot.after) = (Some(work), after);
}

/// Lets a linked command start once its predecessors allow.
pub fn arm(command: &Arc<Command>, ready: &mut Commands) {
    if command.arm() {
        ready.push(command.clone());
    }
}

/// Has `task` run on another thread, as part of the work of `parent`, which is ending.
pub fn follow_up(parent: &Command, task: impl FnOnce() + Send + 'static) {
    let record = Record {
        module: parent.module,
        is_nested: true,
        is_follow_up: true,
        sink: parent.sink.clone(),
        ..Record::new(Route::Task)
    };
    let command = Command::new(record);
    let work = Work::new(Action::Task(Box::new(|_| {
        task();
        Ok(())
    })));

    link(&command, work, Commands::new());
    crate::queue::add_follow_up(
        parent.sink.as_ref().and_then(|sink| sink.queue.upgrade()),
        &command,
    );
    let mut ready = Commands::new();
    arm(&command, &mut ready);
    run::dispatch(ready);
}

/// Holds back later commands on behalf of the host: a command that is armed when this is dropped.
pub struct Hold(pub Arc<Command>);

impl Hold {
    pub fn new() -> Self {
        Self(Command::new(Record {
            holder: crate::os::thread_id().into(),
            ..Record::new(Route::Inline)
        }))
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        if !self.0.is_stale() {
            self.0.holder.store(0, crate::sync::Ordering::Release);
            let mut ready = Commands::new();
            arm(&self.0, &mut ready);
            run::dispatch(ready);
        }
    }
}
