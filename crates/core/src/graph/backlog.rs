//! The commands of a queue: unfinished ones to wait for, and finished ones to use again.

use super::command::{Command, Commands};
use super::queue::CommandQueue;
use falx_base::rank;
use falx_base::sync::{AtomicUsize, Lock, Ordering, push_pruning};
use std::collections::VecDeque;
use std::sync::{Arc, atomic::AtomicPtr};

/// How many finished commands a queue keeps, so that a launch need not allocate.
const MAX_SPARE: usize = 256;
/// How many of them may be waiting for their last event to go.
const MAX_LINGERING: usize = 4;

/// For drains: the backlog of every queue that exists or has left unfinished commands.
static BACKLOGS: Lock<Vec<Arc<Backlog>>, { rank::BACKLOGS }> = Lock::new(Vec::new());

#[derive(Default)]
pub struct Backlog {
    lists: Lock<Lists, { rank::BACKLOG }>,
    /// Null, or the only reference to a finished command.
    next: AtomicPtr<Command>,
    follow_ups: AtomicUsize,
}

#[derive(Default)]
struct Lists {
    /// Oldest first. Finished ones leave lazily, so that finishing does not touch the queue.
    submitted: VecDeque<Arc<Command>>,
    spare: VecDeque<Arc<Command>>,
    /// The events of commands that have run inside their submissions.
    receipts: Vec<Arc<Command>>,
    /// What every new command follows.
    barrier: Option<Arc<Command>>,
}

/// How a command stands to the others of its queue.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    Free,
    /// It follows the one before.
    Chained,
    /// All later ones follow it. It may follow all earlier ones too.
    Barrier {
        follows_all: bool,
    },
}

/// A finished command that nothing else refers to.
pub struct Spent(Arc<Command>);

impl Spent {
    pub fn new(mut command: Arc<Command>) -> Self {
        assert!(Arc::get_mut(&mut command).is_some());
        Self(command)
    }

    pub fn get_mut(&mut self) -> &mut Command {
        // SAFETY: this is the only reference, and `Lists::take_spent` has acquired the others' writes.
        unsafe { &mut *Arc::as_ptr(&self.0).cast_mut() }
    }

    pub fn into_inner(self) -> Arc<Command> {
        self.0
    }
}

impl Lists {
    fn retire_oldest(&mut self) {
        while self.submitted.front().is_some_and(|old| old.is_finished()) {
            let old = self.submitted.pop_front();
            if self.spare.len() < MAX_SPARE {
                self.spare.extend(old);
            }
        }
    }

    fn take_spent(&mut self) -> Option<Arc<Command>> {
        loop {
            if Arc::get_mut(self.spare.front_mut()?).is_some() {
                return self.spare.pop_front();
            }
            if self.spare.len() <= MAX_LINGERING {
                return None;
            }
            self.spare.pop_front();
        }
    }
}

impl Backlog {
    /// Makes a backlog that drains can find.
    pub fn registered() -> Arc<Self> {
        let backlog = Arc::<Self>::default();
        let in_use = |old: &Arc<Self>| Arc::strong_count(old) > 1 || !old.all(Command::is_finished);
        push_pruning(&mut BACKLOGS.lock(), backlog.clone(), in_use);
        backlog
    }

    /// Adds a command, and puts those that the queue makes it follow into `after`.
    pub fn append(&self, command: &Arc<Command>, order: Order, after: &mut Commands) {
        let mut lists = self.lists.lock();
        lists.retire_oldest();
        if self.next.load(Ordering::Relaxed).is_null()
            && let Some(spent) = lists.take_spent()
        {
            self.put_spent(Spent(spent));
        }
        let Lists { submitted, barrier, .. } = &mut *lists;
        if submitted.len() == submitted.capacity() {
            submitted.retain(|old| !old.is_finished());
            submitted.reserve(submitted.len());
        }
        barrier.take_if(|barrier| barrier.is_finished() || barrier.is_stale());
        let count = match order {
            Order::Chained => 1,
            Order::Barrier { follows_all: true } => usize::MAX,
            Order::Free | Order::Barrier { .. } => 0,
        };
        // The previous barrier stands for all before it, if it followed them.
        for old in submitted.iter().rev().take(count).filter(|old| !old.is_stale()) {
            after.push(old.clone());
            if old.follows_all {
                break;
            }
        }
        if let Some(barrier) = barrier {
            after.push(barrier.clone());
        }
        if let Order::Barrier { .. } = order {
            *barrier = Some(command.clone());
        }
        submitted.push_back(command.clone());
    }

    /// Adds a command that completes the work of an earlier one, and that no other is to follow.
    pub fn add_follow_up(&self, command: &Arc<Command>) {
        self.lists.lock().submitted.push_front(command.clone());
        self.follow_ups.fetch_add(1, Ordering::Release);
    }

    /// How many of those it has had.
    pub fn follow_ups(&self) -> usize {
        self.follow_ups.load(Ordering::Acquire)
    }

    /// Calls `run` in the place of a command, if that would have nothing to follow, and gives a
    /// finished command to stand for it.
    #[inline]
    pub fn while_idle<R>(
        &self,
        queue: &CommandQueue,
        run: impl FnOnce() -> R,
    ) -> Option<(Arc<Command>, R)> {
        let mut lists = self.lists.lock();
        let in_order = queue.options.in_order;
        let previous = if in_order { lists.submitted.back() } else { lists.barrier.as_ref() };
        if previous.is_some_and(|previous| !previous.is_finished()) {
            return None;
        }
        let receipts = &mut lists.receipts;
        let free = receipts.iter().position(|receipt| Arc::strong_count(receipt) == 1);
        let receipt = free.map(|index| receipts[index].clone()).unwrap_or_else(|| {
            let receipt = Command::finished_in(Some(queue.sink.clone()));
            receipts.truncate(MAX_LINGERING - 1);
            receipts.push(receipt.clone());
            receipt
        });
        let _turn = in_order.then_some(lists);
        Some((receipt, run()))
    }

    pub fn put_spent(&self, spent: Spent) {
        self.swap_spent(Arc::into_raw(spent.0).cast_mut());
    }

    pub fn take_spent(&self) -> Option<Spent> {
        self.swap_spent(std::ptr::null_mut())
    }

    fn swap_spent(&self, new: *mut Command) -> Option<Spent> {
        let next = self.next.swap(new, Ordering::AcqRel);
        // SAFETY: `put_spent` has given up this reference, and the swap takes it once.
        (!next.is_null()).then(|| Spent(unsafe { Arc::from_raw(next) }))
    }

    pub fn all(&self, test: impl Fn(&Command) -> bool) -> bool {
        self.lists.lock().submitted.iter().rev().all(|command| test(command))
    }

    /// Whether it has a newest command, and that passes `test`.
    pub fn ends_with(&self, test: impl Fn(&Command) -> bool) -> bool {
        self.lists.lock().submitted.back().is_some_and(|command| test(command))
    }

    pub fn unfinished(&self, wanted: impl Fn(&Command) -> bool) -> Commands {
        let mut lists = self.lists.lock();
        lists.retire_oldest();
        lists.submitted.retain(|command| !command.is_finished());
        lists.submitted.iter().filter(|command| wanted(command)).cloned().collect()
    }

    /// Forgets the commands that are finished or `unwanted`.
    pub fn prune(&self, unwanted: impl Fn(&Command) -> bool) {
        let mut lists = self.lists.lock();
        lists.submitted.retain(|command| !command.is_finished() && !unwanted(command));
        lists.barrier.take_if(|command| command.is_finished());
        (lists.spare, lists.receipts) = Default::default();
        drop(self.take_spent());
    }
}

/// The `wanted` commands of all queues that have not finished.
pub fn unfinished(wanted: impl Fn(&Command) -> bool) -> Vec<Arc<Command>> {
    let backlogs = BACKLOGS.lock().clone();
    let wanted = |command: &Command| !command.is_stale() && wanted(command);
    backlogs.iter().flat_map(|backlog| backlog.unfinished(wanted)).collect()
}

/// A time on the clock of USM's allocations before which no unfinished command was submitted.
pub fn oldest_time() -> u64 {
    let oldest = |backlog: &Arc<Backlog>| {
        let mut lists = backlog.lists.lock();
        lists.retire_oldest();
        // A follow-up goes in front of commands that may be older.
        let live = lists.submitted.iter().filter(|command| !command.is_stale());
        let mut time = u64::MAX;
        for command in live.filter(|command| !command.is_finished()) {
            time = time.min(command.time_made);
            if !command.is_follow_up {
                break;
            }
        }
        time
    };
    BACKLOGS.lock().iter().map(oldest).min().unwrap_or(u64::MAX)
}
