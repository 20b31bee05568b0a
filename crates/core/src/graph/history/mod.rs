//! Follows the order that a program gives its commands, for observers.
//!
//! The scheduler forgets a predecessor that has finished, so its edges depend on timing. These
//! depend only on what the program has said: events, queues, buffers, and the host's own waits.
//! All host threads count as one, since how they order themselves cannot be seen from here.

mod frontier;

pub use frontier::{Frontier, WINDOW};

use super::buffer::{Access, Storage};
use super::command::{Command, Commands};
use super::{backlog::Order, observer, queue::CommandQueue, run};
use crate::exec::Work;
use falx_base::sync::Lock;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, Weak};

static STATE: Lock<State> =
    Lock::new(State { latest: 0, recent: VecDeque::new(), host: Frontier::EMPTY });

struct State {
    latest: u64,
    /// The last [`WINDOW`] commands, oldest first.
    recent: VecDeque<Recent>,
    /// What the host has seen finish.
    host: Frontier,
}

struct Recent {
    past: Frontier,
    queue: u64,
    order: Order,
    /// The bytes of each buffer that it uses, and whether it writes them.
    buffers: Vec<(Weak<Storage>, Range<usize>, bool)>,
    has_ended: bool,
}

impl Recent {
    /// The bytes of a buffer that it shares with an access, if one of the two writes.
    fn conflict(&self, access: &Access) -> Option<(&Range<usize>, bool)> {
        let overlaps =
            |bytes: &Range<usize>| bytes.start < access.bytes.end && access.bytes.start < bytes.end;
        let mut uses = self
            .buffers
            .iter()
            .filter(|(storage, ..)| storage.as_ptr() == Arc::as_ptr(access.storage));
        uses.find(|(_, bytes, writes)| overlaps(bytes) && (*writes || access.write))
            .map(|(_, bytes, writes)| (bytes, *writes))
    }
}

/// What a command carries while there is a history.
pub struct Entry {
    /// It ends with the command itself, unless that is the runtime's own.
    pub past: Frontier,
    /// The commands that it was told to follow.
    pub after: Vec<u64>,
    /// Its queue's number, or zero.
    pub queue: u64,
    /// Whether the user has not asked for its times.
    pub hides_times: bool,
}

impl State {
    /// The recent commands that a queue makes its next one follow.
    fn in_queue(&self, queue: u64, order: Order) -> Vec<&Recent> {
        let mut own = self.recent.iter().rev().filter(|old| old.queue == queue);
        match order {
            Order::Chained => own.take(1).collect(),
            Order::Barrier { follows_all: true } => own.collect(),
            _ => own.find(|old| old.order != Order::Free).into_iter().collect(),
        }
    }

    /// Those that an access to a buffer follows, back to the last that wrote all of its bytes.
    fn on_buffer(&self, access: &Access) -> Vec<&Recent> {
        let mut found = Vec::new();
        for old in self.recent.iter().rev() {
            let Some((bytes, writes)) = old.conflict(access) else { continue };
            found.push(old);
            if writes && bytes.start <= access.bytes.start && access.bytes.end <= bytes.end {
                break;
            }
        }
        found
    }
}

/// Notes a command that is about to be submitted.
#[cold]
pub fn submit(
    queue: &CommandQueue,
    order: Order,
    events: &Commands,
    accesses: &[Access],
    is_timed: bool,
) -> Box<Entry> {
    let parent = run::current_command();
    let mut state = STATE.lock();
    let mut past = state.host.clone();
    // What a host task submits follows all that the task does.
    for task in parent.iter().filter_map(|task| task.history.as_ref()) {
        past.join(&task.past);
    }
    let implied = accesses
        .iter()
        .flat_map(|access| state.on_buffer(access))
        .chain(state.in_queue(queue.number, order));
    let explicit = events.iter().filter_map(|event| Some(&event.history.as_ref()?.past));
    let mut after = Vec::new();
    for other in implied.map(|old| &old.past).chain(explicit) {
        past.join(other);
        after.push(other.latest());
    }
    after.sort_unstable();
    after.dedup();

    state.latest += 1;
    past.add(state.latest);
    if state.recent.len() == WINDOW {
        state.recent.pop_front();
    }
    let buffers = accesses
        .iter()
        .map(|own| (Arc::downgrade(own.storage), own.bytes.clone(), own.write))
        .collect();
    state.recent.push_back(Recent {
        past: past.clone(),
        queue: queue.number,
        order,
        buffers,
        has_ended: false,
    });
    drop(state);
    observer::all().iter().for_each(|observer| observer.submitted(past.latest()));
    Box::new(Entry { past, after, queue: queue.number, hides_times: !is_timed })
}

/// What a copy carries that keeps a buffer coherent.
pub fn transfer() -> Option<Box<Entry>> {
    observer::need_times().then(|| {
        Box::new(Entry { past: Frontier::EMPTY, after: Vec::new(), queue: 0, hides_times: true })
    })
}

/// Notes a command that has run, before it counts as finished.
#[cold]
pub fn end(command: &Command, entry: &Entry, work: &Work) {
    observer::all().iter().for_each(|observer| observer.ended(command, entry, work));
    let mut state = STATE.lock();
    let own = state.recent.iter_mut().rev().find(|own| own.past.latest() == entry.past.latest());
    own.into_iter().for_each(|own| own.has_ended = true);
}

/// What the host has seen finish, and the latest command of all.
pub fn seen_by_host() -> (Frontier, u64) {
    let state = STATE.lock();
    (state.host.clone(), state.latest)
}

/// Some commands that the host may learn to be finished, and when it began to look.
pub struct Awaited(Option<Box<(Frontier, u64)>>);

impl Awaited {
    #[inline]
    fn new(find: impl FnOnce(&State, &mut Frontier)) -> Self {
        Self(observer::has_history().then(|| {
            let mut past = Frontier::EMPTY;
            find(&STATE.lock(), &mut past);
            Box::new((past, falx_hal::now()))
        }))
    }

    #[inline]
    pub fn command(command: &Command) -> Self {
        Self::new(|_, past| command.history.iter().for_each(|own| past.join(&own.past)))
    }

    /// Those of a queue so far.
    #[inline]
    pub fn queue(queue: &CommandQueue) -> Self {
        let all = Order::Barrier { follows_all: true };
        Self::new(|state, past| {
            for old in state.in_queue(queue.number, all) {
                if !past.covers(old.past.latest()) && !state.host.covers(old.past.latest()) {
                    past.join(&old.past);
                }
            }
        })
    }

    /// Those that the host's access to a buffer follows.
    #[inline]
    pub fn buffer(access: &Access) -> Self {
        Self::new(|state, past| state.on_buffer(access).iter().for_each(|old| past.join(&old.past)))
    }

    /// Notes that the host has found them finished.
    #[inline]
    pub fn seen(self) {
        self.0.inspect(|awaited| see(&awaited.0));
    }

    /// Notes that it has waited for them.
    #[inline]
    pub fn waited(self, what: &str) {
        if let Some(awaited) = &self.0 {
            observer::all().iter().for_each(|observer| observer.waited(what, awaited.1));
        }
        self.seen();
    }
}

#[cold]
fn see(past: &Frontier) {
    let mut state = STATE.lock();
    state.host.join(past);
    // What a task has waited for precedes the task's successors too, which are submitted already.
    let is_settled = state.recent.iter().all(|old| old.has_ended) || run::is_in_command();
    let host = state.host.clone();
    drop(state);
    if is_settled {
        observer::all().iter().for_each(|observer| observer.settled(&host));
    }
}
