//! Commands, as the graph holds them.

use super::{executors::Executor, history, reclaim, run, sink::ErrorSink, submit};
use crate::device::error::Result;
use crate::device::module::{Module, Object};
use crate::device::{Device, backend::Backend};
use crate::exec::node::{Node, Nodes, Stage};
use crate::exec::{self, State, Work, closure::Closure, stream};
use falx_base::sync::{AtomicUsize, Ordering};
use std::any::Any;
use std::sync::{Arc, OnceLock, Weak};

/// A command. Once it has finished only its status and times remain, so it serves as its event.
pub type Command = Node<Record>;

pub(crate) type Commands = Nodes<Record>;

/// What the graph carries for each command.
pub struct Record {
    pub(crate) route: Route,
    /// The program or library whose code it runs.
    pub(crate) module: Option<Module>,
    /// Whether another command submitted it.
    pub(crate) is_nested: bool,
    /// Whether it completes the work of an earlier command of its queue.
    pub(crate) is_follow_up: bool,
    /// Whether it is a barrier that follows all the earlier commands of its queue.
    pub(crate) follows_all: bool,
    /// The thread that made the live host accessor that it stands for, or zero.
    pub(super) holder: AtomicUsize,
    /// The thread that is running the user's code for it, or zero.
    pub(super) runner: AtomicUsize,
    /// The node that it stands for, if it was recorded instead of being run.
    pub(crate) node: Option<Arc<dyn Any + Send + Sync>>,
    /// The command with which it began, if it is the last of several for one run of a graph.
    pub(super) first: Option<Arc<Command>>,
    /// The driver's object that the user has been given for it.
    pub(crate) native: OnceLock<Box<dyn Any + Send + Sync>>,
    /// When it was made, on the clock of USM's allocations.
    pub(super) time_made: u64,
    pub(crate) sink: Option<Arc<ErrorSink>>,
    /// The sinks of the other queues whose events it depends on.
    pub(super) upstream: Vec<Weak<ErrorSink>>,
    /// Only if observers need one.
    pub(super) history: Option<Box<history::Entry>>,
    pub(super) state: State<Self>,
}

impl std::ops::Deref for Record {
    type Target = State<Self>;

    fn deref(&self) -> &State<Self> {
        &self.state
    }
}

impl exec::Client for Record {
    #[inline]
    fn executor(&self) -> Option<Executor> {
        if let Route::Executor(executor) = self.route { Some(executor) } else { None }
    }

    fn run(command: &Arc<Command>, worker: usize, ready: &mut Commands) {
        run::run(command, worker, ready);
    }

    fn end(command: &Arc<Command>, work: Box<Work>, outcome: Result<()>, ready: &mut Commands) {
        run::end(command, work, outcome, ready);
    }

    #[inline]
    fn dispatch(ready: Commands) {
        run::dispatch(ready);
    }

    fn spawn(after: Commands, task: impl FnOnce() + Send + 'static) -> Arc<Command> {
        submit::spawn(after, task)
    }
}

/// Who runs a command.
#[derive(Clone, Copy, Default)]
pub(crate) enum Route {
    /// It has no action, so whoever makes it ready finishes it.
    #[default]
    Inline,
    /// An executor of its device, and threads that wait for it.
    Executor(Executor),
    /// The task pool, because it is the user's code.
    Task,
    /// The task pool or a thread that waits, because it may block on a device or a mutex.
    Blocking(Option<&'static Device>),
}

impl Record {
    #[inline]
    pub(crate) fn new(route: Route) -> Self {
        Self {
            route,
            module: None,
            is_nested: false,
            is_follow_up: false,
            follows_all: false,
            holder: AtomicUsize::new(0),
            runner: AtomicUsize::new(0),
            node: None,
            first: None,
            native: OnceLock::new(),
            time_made: reclaim::now(),
            sink: None,
            upstream: Vec::new(),
            history: None,
            state: State::new(false, 0, false),
        }
    }

    /// That of a copy which keeps a buffer coherent.
    pub(crate) fn of_transfer(route: Route) -> Self {
        let history = history::transfer();
        Self { state: State::new(history.is_some(), 0, false), history, ..Self::new(route) }
    }

    pub(super) fn holder(&self) -> usize {
        self.holder.load(Ordering::Acquire)
    }

    /// Whether it stands for a host accessor from before a `fork`, which holds nothing back now.
    pub(crate) fn is_abandoned_hold(&self) -> bool {
        self.is_stale() && self.holder() != 0
    }

    /// Whether it would run code at `module`'s address, even if it came during the unloading.
    pub(crate) fn belongs_to(&self, module: Module) -> bool {
        self.module.is_some_and(|own| own.has_same_address(module))
    }

    pub(crate) fn uses(&self, backend: &Backend) -> bool {
        let device = match self.route {
            Route::Executor(executor) => Some(executor.device()),
            Route::Blocking(device) => device,
            Route::Inline | Route::Task => None,
        };
        device.is_some_and(|device| std::ptr::eq(device.backend, backend))
    }
}

impl Command {
    /// The transfers to or from a device that it follows. They are in no queue.
    pub(crate) fn transfers_before(&self) -> Commands {
        self.slot.lock().after.iter().filter(|other| other.moves_plain_memory()).cloned().collect()
    }

    /// Whether it is a copy between a device and plain memory that no stream finishes by itself.
    pub(crate) fn moves_plain_memory(&self) -> bool {
        matches!(self.route, Route::Blocking(Some(_))) || self.ends_on_host
    }

    pub(crate) fn is_finished(&self) -> bool {
        self.stage() == Stage::Finished
    }

    /// Whether it has come far enough for `successor` to start.
    pub(super) fn frees(&self, successor: &Self) -> bool {
        matches!(successor.route, Route::Executor(executor) if stream::is_issued_on(self, executor.device()))
            || self.is_finished()
    }

    /// Says that a command or a task has been told to wait for it to finish.
    pub(super) fn hasten(&self) {
        if let Route::Executor(executor) = self.route {
            executor.hasten(self);
        }
    }

    /// Whether nothing holds it back, and it is not the calling thread that runs it.
    pub(crate) fn is_under_way_elsewhere(&self) -> bool {
        let is_free = || self.slot.lock().after.iter().all(|other| other.is_finished());
        (self.stage() != Stage::Waiting || is_free())
            && self.runner.load(Ordering::Relaxed) != falx_base::os::thread_id()
    }

    /// Destroys the action of a command that has not started. It keeps its place in the graph.
    pub(crate) fn cancel(self: &Arc<Self>) {
        let cancelled = self.slot.lock().work.as_mut().map(|work| {
            let objects = work.closure.as_mut().and_then(Closure::take_object);
            let objects: Vec<_> = objects.into_iter().chain(work.kept.drain(..)).collect();

            (objects, work.closure.take(), std::mem::take(&mut work.action))
        });
        if let Some((objects, closure, action)) = cancelled {
            run::retiring(self, || {
                objects.into_iter().for_each(Object::destroy_during_unload);
                drop((closure, action));
            });
        }
    }
}
