//! Commands: how they are built, ordered, run and waited for.

mod closure;
mod compute;
mod event;
pub(crate) mod fault;
pub mod graph;
mod group;
mod immediate;
mod kernel;
pub(crate) mod lane;
pub(crate) mod lanes;
pub(crate) mod memory;
pub(crate) mod operation;
pub mod output;
pub(crate) mod run;
pub(crate) mod submit;
pub(crate) mod wait;
pub(crate) mod workers;

pub use closure::{note_accessor, note_local_accessor};
pub use event::{Moment, Status};
pub use group::{CopyEnd, Group, UsmOp};
pub use kernel::LaunchShape;
pub(crate) use kernel::as_written;

use crate::buffer::Bound;
use crate::error::ErrorSink;
use crate::lifecycle::fork;
use crate::platform::{Backend, Device};
use crate::sched::graph::{Node, Nodes, Stage};
use crate::sync::{AtomicU64, AtomicUsize, Latch, Ordering};
use crate::{Error, Module, Object, Result};
use falx_hal::HostMemory;
use lane::Lane;
use smallvec::SmallVec;
use std::any::Any;
use std::sync::{Arc, OnceLock, Weak, atomic::AtomicPtr};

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
    holder: AtomicUsize,
    /// The thread that is running the user's code for it, or zero.
    runner: AtomicUsize,
    /// How many jobs its slot has had.
    jobs: AtomicUsize,
    /// Whether it may go into another lane than its route's.
    may_overlap: bool,
    /// Its lane and its position there, once it is issued.
    lane: AtomicPtr<Lane>,
    position: AtomicU64,
    /// The node that it stands for, if it was recorded instead of being run.
    node: Option<Arc<graph::Node>>,
    /// The command with which it began, if it is the last of several for one run of a graph.
    first: Option<Arc<Command>>,
    /// How many references to it belong to waits that are for later commands too.
    bystanders: AtomicUsize,
    /// The driver's object that the user has been given for it.
    pub(crate) native: OnceLock<Box<dyn Any + Send + Sync>>,
    generation: usize,
    /// When it was made, on the clock of USM's allocations.
    pub(crate) time_made: u64,
    sink: Option<Arc<ErrorSink>>,
    /// The sinks of the other queues whose events it depends on.
    upstream: Vec<Weak<ErrorSink>>,
    /// By [`Moment`], if its queue profiles.
    times: Option<Box<[AtomicU64; 3]>>,
    /// Only under `FALX_CHECK` or `FALX_TRACE`.
    pub(crate) watched: Option<Box<crate::watch::Watched>>,
    slot: Latch<Slot>,
}

/// What a command has only until it finishes.
#[derive(Default)]
struct Slot {
    /// Taken by the thread that claims the command. In the end the emptied box is put back, for
    /// the queue's next command.
    work: Option<Box<Work>>,
    /// Its predecessors.
    after: Commands,
    /// How other threads can help while it runs.
    job: Option<Arc<compute::Job>>,
    /// What its host task is waiting for.
    blocked_on: Option<Arc<Command>>,
}

/// Who runs a command.
#[derive(Clone, Copy, Default)]
pub(crate) enum Route {
    /// It has no action, so whoever makes it ready finishes it.
    #[default]
    Inline,
    /// The compute pool of a device that is the host, and threads that wait for it.
    Compute(&'static Device),
    /// The task pool, because it is the user's code.
    Task,
    /// The task pool or a thread that waits, because it may block on a device or a mutex.
    Blocking(Option<&'static Device>),
    /// A lane of a device: by preference this one.
    Stream(&'static Device, &'static Lane),
}

/// All that a command needs in order to run. It is dropped before the command counts as finished.
#[derive(Default)]
pub(crate) struct Work {
    pub action: Action,
    closure: Option<closure::Closure>,
    /// Where each of its buffer accesses takes place.
    pub buffers: SmallVec<[Bound; 2]>,
    outputs: Vec<output::Output>,
    kept: Vec<Object>,
    observer: Option<Arc<dyn Observer>>,
    lease: Option<Arc<lanes::Lease>>,
    /// What the closure of an earlier command has left.
    spare_storage: Option<HostMemory>,
    listener: Option<closure::Listener>,
}

/// Takes a command's error in place of its queue.
pub trait Observer: Send + Sync {
    /// It is called before the command counts as finished, on any thread.
    fn failed(&self, error: Error);
}

/// What a command does.
#[derive(Default)]
#[allow(clippy::large_enum_variant, reason = "it is boxed, and kernels are the common case")]
pub(crate) enum Action {
    #[default]
    Nothing,
    Kernel(kernel::KernelRun),
    /// Host code, which is given the closure if there is one.
    Task(Box<dyn FnOnce(*mut u8) -> Result<()> + Send>),
    /// The same, if it can be called many times.
    Routine(Box<dyn Fn(*mut u8) -> Result<()> + Send + Sync>),
    Memory(Vec<memory::MemoryOp>),
    /// Some nodes of an executable graph.
    Replay(Arc<graph::Segment>),
    /// Copies this many bytes from the second of its buffers to the first, for coherence.
    Transfer(usize),
}

impl Work {
    pub fn new(action: Action) -> Box<Self> {
        Box::new(Self { action, ..Self::default() })
    }

    /// Lets go of everything but a kernel's code and a small closure's bare storage.
    fn release(&mut self) {
        if let Some(closure) = &mut self.closure {
            closure.destroy();
            self.spare_storage = self.closure.take().and_then(closure::Closure::into_spare);
        }
        match &mut self.action {
            Action::Kernel(kernel) => kernel.release(),
            action => *action = Action::Nothing,
        }
        // Most are empty, and clearing costs a call.
        if !self.buffers.is_empty() {
            self.buffers.clear();
        }
        if !self.outputs.is_empty() || !self.kept.is_empty() {
            self.outputs.clear();
            self.kept.clear();
        }
        self.observer = None;
        self.lease = None;
    }

    fn closure_address(&self) -> *mut u8 {
        self.closure.as_ref().map_or(std::ptr::null_mut(), closure::Closure::as_ptr)
    }

    fn prefetch_closure(&self) {
        self.closure
            .iter()
            .flat_map(|closure| closure.bytes().first())
            .for_each(crate::sync::prefetch);
    }

    fn run_routine(&self) -> Result<()> {
        let Action::Routine(routine) = &self.action else { unreachable!("a task has a task") };
        routine(self.closure_address())
    }

    /// Whether it owns some of the memory that it uses.
    pub fn keeps_objects(&self) -> bool {
        !self.kept.is_empty()
    }

    /// Says in an error which kernel it is about, if there is just one.
    fn name_in(&self, error: Error) -> Error {
        match &self.action {
            Action::Kernel(kernel) => error.during(format_args!("in kernel `{}`", kernel.name())),
            _ => error,
        }
    }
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
            jobs: AtomicUsize::new(0),
            may_overlap: false,
            lane: AtomicPtr::default(),
            position: AtomicU64::new(0),
            bystanders: AtomicUsize::new(0),
            node: None,
            first: None,
            native: OnceLock::new(),
            generation: fork::generation(),
            time_made: crate::reclaim::now(),
            sink: None,
            upstream: Vec::new(),
            times: None,
            watched: None,
            slot: Latch::default(),
        }
    }

    /// That of a copy which keeps a buffer coherent.
    pub(crate) fn of_transfer(route: Route) -> Self {
        let watched = crate::watch::transfer();
        Self { times: watched.is_some().then(Box::default), watched, ..Self::new(route) }
    }

    fn holder(&self) -> usize {
        self.holder.load(Ordering::Acquire)
    }

    /// Whether it belongs to threads that this process no longer has.
    pub(crate) fn is_stale(&self) -> bool {
        self.generation != fork::generation()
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
        matches!(self.route, Route::Stream(device, _) | Route::Blocking(Some(device))
            if std::ptr::eq(device.backend, backend))
    }
}

impl Command {
    /// The transfers to or from a device that it follows. They are in no queue.
    pub(crate) fn transfers_before(&self) -> Commands {
        let is_transfer = |other: &&Arc<Self>| matches!(other.route, Route::Blocking(Some(_)));
        self.slot.lock().after.iter().filter(is_transfer).cloned().collect()
    }

    pub(crate) fn is_finished(&self) -> bool {
        self.stage() == Stage::Finished
    }

    /// Notes where it is issued. Its stage publishes that.
    fn set_place(&self, lane: &'static Lane, position: u64) {
        self.lane.store(std::ptr::from_ref(lane).cast_mut(), Ordering::Relaxed);
        self.position.store(position, Ordering::Relaxed);
    }

    /// Its device, its lane and its position there, while it is in a stream.
    fn place(&self) -> Option<(&'static Device, &'static Lane, u64)> {
        let (Route::Stream(device, _), Stage::Issued) = (self.route, self.stage()) else {
            return None;
        };
        // SAFETY: an issued command has a lane, and lanes are never freed.
        let lane = unsafe { &*self.lane.load(Ordering::Relaxed) };
        (!self.is_stale()).then(|| (device, lane, self.position.load(Ordering::Relaxed)))
    }

    fn place_on(&self, device: &Device) -> Option<(&'static Lane, u64)> {
        let (own, lane, position) = self.place()?;
        (own == device).then_some((lane, position))
    }

    /// Says that a new reference to it is no reason to give it a mark. This may lose a count.
    pub(crate) fn note_bystander(&self) {
        self.bystanders.store(self.bystanders.load(Ordering::Relaxed) + 1, Ordering::Relaxed);
    }

    /// Whether it has come far enough for `successor` to start.
    fn frees(&self, successor: &Self) -> bool {
        matches!(successor.route, Route::Stream(device, _) if self.place_on(device).is_some())
            || self.is_finished()
    }

    /// Says that a command or a task has been told to wait for it to finish.
    fn hasten(&self) {
        self.place().inspect(|(_, lane, position)| lane.want(*position));
    }

    /// Starts to load what running it will touch. Another thread has just written all of that, and
    /// the misses cost far less together than one after another.
    fn prefetch(&self) {
        crate::sync::prefetch(self);
        if let Some(work) = &self.slot.lock().work {
            crate::sync::prefetch(&**work);
        }
    }

    /// Whether nothing holds it back, and it is not the calling thread that runs it.
    pub(crate) fn is_under_way_elsewhere(&self) -> bool {
        let is_free = || self.slot.lock().after.iter().all(|other| other.is_finished());
        (self.stage() != Stage::Waiting || is_free())
            && self.runner.load(Ordering::Relaxed) != crate::os::thread_id()
    }

    /// Destroys the action of a command that has not started. It keeps its place in the graph.
    pub(crate) fn cancel(self: &Arc<Self>) {
        let cancelled = self.slot.lock().work.as_mut().map(|work| {
            let objects = work.closure.as_mut().and_then(closure::Closure::take_object);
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
