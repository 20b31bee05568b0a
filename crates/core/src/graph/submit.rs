//! Puts commands into the graph. Nothing here waits for another command.

use super::backlog::{Backlog, Order, Spent};
use super::buffer::{self, Access, Side};
use super::command::{Command, Commands, Record, Route};
use super::decision::{self, Predecessors, Runner, Start};
use super::{history, observer, queue::CommandQueue, reclaim, run, sink::ErrorSink};
use crate::device::error::{Errc, Result};
use crate::device::{context::Context, module::Module, supervisor};
use crate::exec::node::Until;
use crate::exec::{Action, GUEST, Moment, State, Work, stream};
use falx_base::process::{self, Phase};
use falx_base::sync::{AtomicBool, Ordering};
use falx_hal as hal;
use std::sync::{Arc, Weak};

/// A command that is about to be submitted.
pub struct Draft {
    pub route: Route,
    pub module: Option<Module>,
    pub work: Box<Work>,
    /// The events that it was told to wait for.
    pub after: Commands,
    pub order: Order,
    pub is_timed: bool,
    /// As in [`Record`].
    pub first: Option<Arc<Command>>,
    /// An earlier command of the queue, whose memory it takes over.
    spent: Option<Spent>,
}

impl Draft {
    /// Starts one without an action, for `queue`.
    #[inline(always)]
    pub fn new(queue: &CommandQueue) -> Self {
        let mut spent = queue.backlog.take_spent();
        let work = spent
            .as_mut()
            .and_then(|old| old.get_mut().item_mut().state.slot.get_mut().work.take());
        let mut work = work.unwrap_or_default();
        work.action = Action::Nothing;
        Self {
            route: Route::Inline,
            module: None,
            work,
            after: Commands::new(),
            order: if queue.options.in_order { Order::Chained } else { Order::Free },
            is_timed: queue.options.profiling,
            first: None,
            spent,
        }
    }

    /// Takes back its action and all that it holds.
    #[inline]
    pub fn clear(&mut self) {
        self.work.release();
        self.work.action = Action::Nothing;
        (self.route, self.module) = (Route::Inline, None);
        if !self.after.is_empty() {
            self.after.clear();
        }
    }

    /// Leaves the memory of one that is not going to be submitted to the queue's next.
    pub fn recycle(self, queue: &CommandQueue) {
        let mut spent = self.spent.unwrap_or_else(|| Spent::new(Command::finished()));
        spent.get_mut().item_mut().state.slot.get_mut().work = Some(self.work);
        queue.backlog.put_spent(spent);
    }

    /// Makes it a command that only joins its predecessors, in a stream if its device has them.
    pub fn into_join(mut self, queue: &CommandQueue) -> Self {
        if queue.executor.issues_ahead() {
            (self.work.action, self.route) = (Action::Memory(Vec::new()), queue.route());
        }
        self
    }

    /// Whether it is known to follow a command that is in a stream of its device.
    fn follows_stream(&self, queue: &CommandQueue) -> bool {
        let is_issued = |other: &Command| stream::is_issued_on(other, queue.device);
        self.after.iter().any(|other| is_issued(other))
            || self.order == Order::Chained && queue.backlog.ends_with(is_issued)
    }

    fn make_command(&mut self, queue: &CommandQueue, accesses: &[Access<'_>]) -> Arc<Command> {
        let first = self.first.take();
        let entry = observer::has_history().then(|| {
            let entry = history::submit(queue, self.order, &self.after, accesses, self.is_timed);
            self.is_timed |= observer::need_times() && queue.device.check_profiling().is_ok();
            entry
        });
        let mut state = State::new(self.is_timed, queue.number as usize, queue.overlaps());
        state.ends_on_host = self.work.ends_on_host();
        let record = |sink: Option<Arc<ErrorSink>>| Record {
            module: self.module,
            is_nested: run::is_in_command(),
            follows_all: self.order == Order::Barrier { follows_all: true },

            sink: sink.or_else(|| Some(queue.sink.clone())),
            upstream: if self.after.is_empty() { Vec::new() } else { upstream(queue, &self.after) },
            state,
            first,
            history: entry,
            ..Record::new(self.route)
        };
        let Some(mut spent) = self.spent.take() else { return Command::new(record(None)) };
        let sink = spent.get_mut().item_mut().sink.take();
        *spent.get_mut() = Command::unshared(record(sink));
        spent.into_inner()
    }

    /// Submits it to `queue`, with its buffer accesses taking place on `side`.
    #[inline]
    pub fn submit(
        self,
        queue: &CommandQueue,
        accesses: &[Access<'_>],
        side: Side,
    ) -> Result<Arc<Command>> {
        let command = self.submit_alone(queue, accesses, side)?;
        // A buffer that is shared through a mutex goes back to the user's memory after each use.
        for access in accesses.iter().filter(|access| access.storage.is_shared_with_user()) {
            let handover = Access { write: true, discard: false, pinned: false, ..access.clone() };
            Self::new(queue).submit_alone(queue, &[handover], Side::User)?;
        }
        Ok(command)
    }

    fn submit_alone(
        mut self,
        queue: &CommandQueue,
        accesses: &[Access<'_>],
        side: Side,
    ) -> Result<Arc<Command>> {
        let device = queue.device;
        device.check().map_err(|error| queue.executor.blame(error))?;
        note_submission();
        self.work.lease.clone_from(&queue.lease);
        if matches!(self.route, Route::Blocking(Some(_)))
            && self.follows_stream(queue)
            && self.work.download_in_stream(device)
        {
            self.route = queue.route();
        }
        let command = self.make_command(queue, accesses);
        command.stamp(Moment::Submit, hal::now);
        let Self { route, mut work, mut after, order, .. } = self;

        let mut ready = Commands::new();
        if accesses.is_empty() {
            queue.backlog.append(&command, order, &mut after);
        } else {
            // The buffers stay locked until the queue has the command, so that all agree on the order.
            let plan =
                reclaim::with_room(device, || buffer::Plan::new(accesses, side, Some(&queue.sink)));
            let mut plan = plan.map_err(|error| work.name_in(error))?;
            work.buffers = plan.record(&command, &mut after, &mut ready);
            queue.backlog.append(&command, order, &mut after);
            drop(plan);
            if let Some(closure) = &mut work.closure {
                closure.patch(&work.buffers);
            }
            // An upload that is in a stream by then does not hold the command back.
            run::dispatch(std::mem::take(&mut ready));
        }

        if let Route::Executor(executor) = route {
            after.extend(executor.prerequisite(&work));
        }

        tidy(&command, &mut after);
        let predecessors = match after.iter().all(|other| stream::is_issued_on(other, device)) {
            _ if after.is_empty() => Predecessors::Finished,
            true => Predecessors::Issued,
            false => Predecessors::Pending,
        };
        if decision::start(runner(route, &work), predecessors, true) == Start::OnSubmitter {
            command.start();
            run::perform(&command, work, after, GUEST, &mut ready);
        } else {
            link(&command, work, after);
            arm(&command, &mut ready);
        }
        run::dispatch(ready);
        Ok(command)
    }
}

#[inline]
pub(super) fn runner(route: Route, work: &Work) -> Runner {
    match route {
        Route::Inline => Runner::Caller,
        Route::Executor(executor) if executor.issues_ahead() => Runner::Stream,
        Route::Executor(_) => Runner::HostThreads { is_trivial: work.is_trivial() },
        Route::Blocking(Some(device)) if work.is_trivial() && !device.info.has_few_threads() => {
            Runner::Caller
        }
        Route::Task | Route::Blocking(_) => Runner::TaskPool,
    }
}

/// Tells the runtime of the first submission.
#[inline]
pub(super) fn note_submission() {
    static HAS_BEEN_TOLD: AtomicBool = AtomicBool::new(false);
    if !HAS_BEEN_TOLD.load(Ordering::Relaxed) && !HAS_BEEN_TOLD.swap(true, Ordering::Relaxed) {
        supervisor().first_submission();
    }
}

/// The sinks of the other queues that `after` comes from, directly or not.
fn upstream(queue: &CommandQueue, after: &Commands) -> Vec<Weak<ErrorSink>> {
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

/// Keeps each of a command's predecessors once, if it is unfinished.
#[inline]
fn tidy(command: &Arc<Command>, after: &mut Commands) {
    if !after.is_empty() {
        after.retain(|other| !other.is_finished() && !Arc::ptr_eq(other, command));
    }
    if after.len() > 1 {
        after.sort_unstable_by_key(Arc::as_ptr);
        after.dedup_by(|a, b| Arc::ptr_eq(a, b));
    }
}

/// Gives a command that is not armed its work and its predecessors.
pub fn link(command: &Arc<Command>, work: Box<Work>, mut after: Commands) {
    tidy(command, &mut after);
    after.retain(|other| {
        if other.is_stale() {
            if let Some(sink) = command.sink.as_ref().filter(|_| !other.is_abandoned_hold())
                && process::phase() < Phase::Alone
            {
                sink.report(Errc::Runtime.because(super::wait::FORKED));
            }
            return false;
        }
        let same_device = !other.ends_on_host
            && matches!((other.route, command.route), (Route::Executor(a), Route::Executor(b))
                if a.issues_ahead() && a.device() == b.device());
        other.precede(command, if same_device { Until::Issued } else { Until::Finished });
        // The maker of a hold goes on to wait, and needs no other thread to end the command.
        if !same_device && command.holder() == 0 {
            other.hasten();
        }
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

/// Links a task that is not the user's.
fn own_task(record: Record, after: Commands, task: impl FnOnce() + Send + 'static) -> Arc<Command> {
    let command = Command::new(record);
    let work = Work::new(Action::Task(Box::new(|_| {
        task();
        Ok(())
    })));
    link(&command, work, after);
    command
}

/// Arms a linked command, and sends it on its way if that makes it ready.
fn release(command: &Arc<Command>) {
    let mut ready = Commands::new();
    arm(command, &mut ready);
    run::dispatch(ready);
}

/// Has `task` run on another thread, as part of the work of `parent`, which is ending.
pub fn follow_up(parent: &Command, task: impl FnOnce() + Send + 'static) {
    let record = Record {
        module: parent.module,
        is_nested: true,
        is_follow_up: true,
        time_made: parent.time_made,
        sink: parent.sink.clone(),
        ..Record::new(Route::Task)
    };
    let command = own_task(record, Commands::new(), task);
    // If its queue has gone, a backlog of its own lets drains find it.
    let backlog = parent.sink.as_ref().and_then(|sink| sink.backlog.upgrade());
    backlog.unwrap_or_else(Backlog::registered).add_follow_up(&command);
    release(&command);
}

/// Has `task` run on another thread, after some commands. No queue or drain waits for it.
pub fn spawn(after: Commands, task: impl FnOnce() + Send + 'static) -> Arc<Command> {
    let command = own_task(Record::new(Route::Task), after, task);
    release(&command);
    command
}

/// Holds back later commands on behalf of the host: a command that is armed when this is dropped.
pub struct Hold(pub Arc<Command>);

impl Hold {
    pub fn new() -> Self {
        Self(Command::new(Record {
            holder: falx_base::os::thread_id().into(),
            ..Record::new(Route::Inline)
        }))
    }

    /// A hold that belongs to no thread, and serves as an event in `context`.
    pub fn external(context: Arc<Context>) -> Self {
        Self(Command::new(Record {
            holder: usize::MAX.into(),
            sink: Some(ErrorSink::new(Weak::new(), context, None)),
            ..Record::new(Route::Inline)
        }))
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        if !self.0.is_stale() {
            self.0.holder.store(0, Ordering::Release);
            release(&self.0);
        }
    }
}
