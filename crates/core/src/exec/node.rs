//! The stages of commands and the edges between them, as a state machine
//! without threads or I/O: nodes and completions go in, and
//! nodes that may start come out.
//!
//! ```text
//! Waiting ──► Ready ──claim──► Running ──────finish──────► Finished
//!                                 └──issue──► Issued ──finish──┘
//! ```
//!
//! There is no graph-wide state. Each node knows its successors until it finishes, so independent
//! commands share no lock, and a finished node refers to no other.

use falx_base::sched::signal::Signal;
use falx_base::sync::{Arc, AtomicU8, AtomicUsize, Ordering, SpinLock};
use smallvec::SmallVec;

/// How far a node has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// It is not armed yet, or a predecessor holds it back.
    Waiting,
    /// Any thread may claim it.
    Ready,
    /// One thread has claimed it.
    Running,
    /// It is in a device's stream.
    Issued,
    /// It has ended, and its effects are visible.
    Finished,
}

/// What a node needs of a predecessor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Until {
    /// That it is in a stream: the device orders the two itself.
    Issued,
    /// That it has finished.
    Finished,
}

/// A few nodes.
pub type Nodes<T> = SmallVec<[Arc<Node<T>>; 2]>;

/// A node that carries an `item`.
pub struct Node<T> {
    stage: AtomicU8,
    /// The predecessors that hold it back, and one more until it is armed.
    pending: AtomicUsize,
    links: SpinLock<Links<T>>,
    item: T,
}

struct Links<T> {
    successors: SmallVec<[(Arc<Node<T>>, Until); 1]>,
    signal: Option<Arc<Signal>>,
}

impl<T> Node<T> {
    /// Makes a node that waits to be armed.
    pub fn new(item: T) -> Arc<Self> {
        Arc::new(Self::unshared(item))
    }

    /// The same, to overwrite a finished one with.
    #[inline]
    pub fn unshared(item: T) -> Self {
        Self {
            stage: AtomicU8::new(Stage::Waiting as u8),
            pending: AtomicUsize::new(1),
            links: SpinLock::new(Links { successors: SmallVec::new(), signal: None }),
            item,
        }
    }

    pub fn item_mut(&mut self) -> &mut T {
        &mut self.item
    }

    pub fn stage(&self) -> Stage {
        use Stage::*;
        [Waiting, Ready, Running, Issued, Finished][self.stage.load(Ordering::Acquire) as usize]
    }

    /// Holds back `successor`, which is not armed yet.
    pub fn precede(&self, successor: &Arc<Self>, until: Until) {
        let mut links = self.links.lock();
        let enough = if until == Until::Issued { Stage::Issued } else { Stage::Finished };
        if self.stage() < enough {
            successor.pending.fetch_add(1, Ordering::Relaxed);
            links.successors.push((successor.clone(), until));
        }
    }

    /// Says that the node has all its predecessors. Returns whether that made it ready.
    pub fn arm(&self) -> bool {
        let last = self.pending.fetch_sub(1, Ordering::AcqRel) == 1;
        if last {
            self.stage.store(Stage::Ready as u8, Ordering::Release);
        }
        last
    }

    /// Takes a node that has no predecessors for its maker to run, instead of arming it.
    pub fn start(&self) {
        self.stage.store(Stage::Running as u8, Ordering::Release);
    }

    /// Takes a ready node for the calling thread to run. It succeeds once.
    pub fn claim(&self) -> bool {
        let (ready, running) = (Stage::Ready as u8, Stage::Running as u8);
        self.stage.compare_exchange(ready, running, Ordering::AcqRel, Ordering::Relaxed).is_ok()
    }

    /// Notes that a running node is in a stream, and adds the nodes that this frees to `ready`.
    /// Returns whether a node or a thread is waiting for it to finish.
    pub fn issue(&self, ready: &mut Nodes<T>) -> bool {
        let mut links = self.links.lock();
        self.stage.store(Stage::Issued as u8, Ordering::Release);
        links.successors.retain(|(successor, until)| {
            if *until == Until::Issued && successor.arm() {
                ready.push(successor.clone());
            }
            *until == Until::Finished
        });
        !links.successors.is_empty() || links.signal.is_some()
    }

    /// Ends a node, wakes those who wait for it, and adds the nodes that this frees to `ready`.
    pub fn finish(&self, ready: &mut Nodes<T>) {
        let (successors, signal) = {
            let mut links = self.links.lock();
            self.stage.store(Stage::Finished as u8, Ordering::Release);
            (std::mem::take(&mut links.successors), links.signal.take())
        };
        ready.extend(successors.into_iter().map(|(node, _)| node).filter(|node| node.arm()));
        if let Some(signal) = signal {
            signal.raise();
        }
    }

    /// A signal that is raised when the node finishes, or `None` if it already has.
    pub fn signal(&self) -> Option<Arc<Signal>> {
        let mut links = self.links.lock();
        let unfinished = self.stage() != Stage::Finished;
        unfinished.then(|| links.signal.get_or_insert_with(|| Arc::new(Signal::new())).clone())
    }
}

impl<T> std::ops::Deref for Node<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.item
    }
}
