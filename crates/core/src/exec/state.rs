//! What executors know of a command.

use super::{Client, Command, Work, host::Job, stream::Stream};
use crate::exec::node::Nodes;
use falx_base::fork;
use falx_base::sync::{AtomicU64, AtomicUsize, Ordering, SpinLock};
use std::sync::{Arc, atomic::AtomicPtr};

/// A moment in a command's life that profiling records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    /// It was submitted.
    Submit,
    /// It started.
    Start,
    /// It ended.
    End,
}

pub struct State<C: 'static> {
    pub(crate) slot: SpinLock<Slot<C>>,
    /// By [`Moment`], if it is profiled.
    pub(crate) times: Option<Box<[AtomicU64; 3]>>,
    /// Tells its queue from others.
    pub(crate) queue: usize,
    /// Whether it may go into another stream than its queue's own.
    pub(crate) may_overlap: bool,
    /// Whether it has a last step on the host, so that it frees no successor by being in a stream.
    pub(crate) ends_on_host: bool,
    /// How many jobs its slot has had.
    pub(super) jobs: AtomicUsize,
    /// Its stream and its position there, once it is issued.
    pub(super) stream: AtomicPtr<Stream<C>>,
    pub(super) position: AtomicU64,
    /// How many references to it belong to waits that are for later commands too.
    pub(super) bystanders: AtomicUsize,
    generation: usize,
}

/// What a command has only until it finishes.
pub(crate) struct Slot<C: 'static> {
    /// Taken by the thread that claims the command. In the end the emptied box is put back, for the
    /// queue's next command.
    pub work: Option<Box<Work>>,
    /// Its predecessors.
    pub after: Nodes<C>,
    /// How other threads can help while it runs.
    pub(super) job: Option<Arc<Job<C>>>,
    /// What its host task is waiting for.
    pub blocked_on: Option<Command<C>>,
}

impl<C> Slot<C> {
    pub fn new(work: Option<Box<Work>>) -> Self {
        Self { work, after: Nodes::new(), job: None, blocked_on: None }
    }
}

impl<C> State<C> {
    #[inline]
    pub(crate) fn new(is_timed: bool, queue: usize, may_overlap: bool) -> Self {
        Self {
            slot: SpinLock::new(Slot::new(None)),
            times: is_timed.then(Box::default),
            queue,
            may_overlap,
            ends_on_host: false,
            jobs: AtomicUsize::new(0),
            stream: AtomicPtr::default(),
            position: AtomicU64::new(0),
            bystanders: AtomicUsize::new(0),
            generation: fork::generation(),
        }
    }

    /// Whether it belongs to threads that this process no longer has.
    pub(crate) fn is_stale(&self) -> bool {
        self.generation != fork::generation()
    }

    /// A number that changes whenever there is something new for a waiting thread to help with.
    pub(crate) fn news(&self) -> usize {
        self.jobs.load(Ordering::Acquire)
    }

    /// Says that a new reference to it is no reason to record an event for it. This may lose a count.
    pub(crate) fn note_bystander(&self) {
        self.bystanders.store(self.bystanders.load(Ordering::Relaxed) + 1, Ordering::Relaxed);
    }

    /// When it started and ended, once it has, if it is timed.
    pub(crate) fn span(&self) -> Option<[u64; 2]> {
        let [_, start, end] =
            self.times.as_ref()?.each_ref().map(|time| time.load(Ordering::Acquire));
        Some([start, end])
    }

    /// Records a time, if the command is profiled. Times from a device's clock are kept in order.
    pub(crate) fn stamp(&self, moment: Moment, time: impl FnOnce() -> u64) {
        if let Some(times) = &self.times {
            let earlier = times[..moment as usize].iter().map(|time| time.load(Ordering::Relaxed));
            let time = earlier.fold(time(), u64::max);
            _ = times[moment as usize].compare_exchange(
                0,
                time,
                Ordering::Release,
                Ordering::Relaxed,
            );
        }
    }
}

/// Starts to load what running a command will touch. Another thread has just written all of that,
/// and the misses cost far less together than one after another.
pub(super) fn prefetch<C: Client>(command: &Command<C>) {
    falx_base::sync::prefetch(&**command);
    if let Some(work) = &command.slot.lock().work {
        falx_base::sync::prefetch(&**work);
    }
}
