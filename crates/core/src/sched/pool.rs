//! A queue of tickets, and the bookkeeping of the threads that serve it.
//!
//! Threads start on demand, spin briefly when they run out of work, and then sleep. Nobody ever
//! joins one.
//!
//! A thread that a submitter keeps beating to its tickets *dozes*: it counts as awake, so that nobody
//! pays to wake it, but looks at the queue only now and then.

use crate::sync::{AtomicUsize, Condvar, Mutex, Ordering, spin_until};
use std::{collections::VecDeque, time::Duration};

/// How long an elastic pool goes without progress before it takes its threads to be blocked.
const STALL: Duration = Duration::from_millis(1);
/// How long a thread beyond the pool's width sleeps before it ends.
const LINGER: Duration = Duration::from_secs(2);

/// How long a thread stays away when the tickets that it meets are not worth handing over.
const DOZE: Duration = Duration::from_micros(100);
const RETRACTIONS_BEFORE_DOZING: u64 = 4;

/// How a pool behaves.
#[derive(Clone, Copy)]
pub struct Config {
    /// How many tickets it serves at once.
    pub width: usize,
    /// Whether it goes beyond its width when tickets block.
    pub elastic: bool,
    /// How long an idle thread pauses between looks at the queue.
    pub poll_pauses: u32,
}

/// A pool. Its owner starts the threads that it asks for, and has each call [`Pool::next`].
pub struct Pool<T> {
    config: Config,
    state: Mutex<State<T>>,
    wake: Condvar,
    /// Ends a doze.
    rouse: Condvar,
    /// The length of the queue, for threads that spin.
    queued: Padded<AtomicUsize>,
}

/// Keeps a value that threads poll off the cache lines that others write.
#[repr(align(128))]
struct Padded<T>(T);

struct State<T> {
    tickets: VecDeque<T>,
    threads: usize,
    busy: usize,
    /// Sleeping threads that nobody has woken.
    sleeping: usize,
    /// Wake-ups that no thread has taken yet.
    wakeups: usize,
    dozing: usize,
    /// Whether a ticket in the queue must not wait for a doze to end.
    urgent: bool,
    pushed: u64,
    taken: u64,
}

/// What a thread has just served.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Last {
    /// It is new.
    Nothing,
    /// Any ticket.
    Work,
    /// A ticket that was hardly worth handing over. The thread dozes, because following a submitter
    /// that closely slows both of them several times over.
    Brief,
}

/// How many threads the caller must start. For each that it cannot, it calls [`Pool::not_started`].
#[must_use]
pub struct Start(pub usize);

impl<T> Pool<T> {
    pub fn new(config: Config) -> Self {
        let tickets = VecDeque::new();
        let state = State {
            tickets,
            threads: 0,
            busy: 0,
            sleeping: 0,
            wakeups: 0,
            dozing: 0,
            urgent: false,
            pushed: 0,
            taken: 0,
        };
        Self {
            config,
            state: Mutex::new(state),
            wake: Condvar::new(),
            queued: Padded(AtomicUsize::new(0)),
            rouse: Condvar::new(),
        }
    }

    pub fn width(&self) -> usize {
        self.config.width
    }

    pub fn is_empty(&self) -> bool {
        self.queued.0.load(Ordering::Relaxed) == 0
    }

    /// Queues tickets.
    pub fn push(&self, tickets: impl IntoIterator<Item = T>) -> Start {
        let mut state = self.state.lock().unwrap();
        state.tickets.extend(tickets);
        state.pushed += 1;
        self.staff(state)
    }

    /// Queues tickets, and ends every doze.
    pub fn push_urgent(&self, tickets: impl IntoIterator<Item = T>) -> Start {
        let mut state = self.state.lock().unwrap();
        state.tickets.extend(tickets);
        state.urgent = true;
        let dozing = state.dozing > 0;
        let start = self.staff(state);
        if dozing {
            self.rouse.notify_all();
        }
        start
    }

    /// Takes back the newest ticket if it is `unwanted`, so that no thread wakes up for it.
    pub fn retract(&self, unwanted: impl FnOnce(&T) -> bool) -> Option<T> {
        let mut state = self.state.lock().unwrap();
        let ticket = state.tickets.back().is_some_and(unwanted).then(|| state.tickets.pop_back());
        self.queued.0.store(state.tickets.len(), Ordering::Relaxed);
        ticket.flatten()
    }

    /// Says that a thread could not be started.
    pub fn not_started(&self) {
        self.state.lock().unwrap().threads -= 1;
    }

    /// Waits for a ticket. `None` tells the calling thread to end.
    pub fn next(&self, last: Last) -> Option<(T, Start)> {
        let Config { width, elastic, poll_pauses } = self.config;
        let mut state = self.state.lock().unwrap();
        state.busy -= usize::from(last != Last::Nothing);
        let (mut dozes, mut pushed_before) = (last == Last::Brief, state.pushed);
        let mut stalled = false;
        loop {
            state.urgent &= !state.tickets.is_empty();
            if dozes && !state.urgent && state.tickets.len() <= 1 {
                pushed_before = state.pushed;
                state.dozing += 1;
                state = self.rouse.wait_timeout(state, DOZE).unwrap().0;
                state.dozing -= 1;
            }
            if (state.busy < width || stalled)
                && let Some(ticket) = state.tickets.pop_front()
            {
                state.busy += 1;
                state.taken += 1;
                return Some((ticket, self.staff(state)));
            }
            if !state.tickets.is_empty() {
                let taken = state.taken;
                state = self.wake.wait_timeout(state, STALL).unwrap().0;
                stalled = state.taken == taken;
                // The notification may have been meant for a sleeper.
                (0..state.wakeups).for_each(|_| self.wake.notify_one());
                continue;
            }
            stalled = false;
            dozes = !elastic && state.pushed - pushed_before >= RETRACTIONS_BEFORE_DOZING;
            if dozes {
                continue;
            }

            let pushed = state.pushed;
            drop(state);
            spin_until(poll_pauses, || !self.is_empty());
            state = self.state.lock().unwrap();
            if state.pushed != pushed || !state.tickets.is_empty() {
                continue;
            }

            state.sleeping += 1;
            while state.wakeups == 0 {
                if !elastic || state.threads <= width {
                    state = self.wake.wait(state).unwrap();
                    continue;
                }
                let (guard, slept) = self.wake.wait_timeout(state, LINGER).unwrap();
                state = guard;
                if slept.timed_out() && state.wakeups == 0 && state.threads > width {
                    state.sleeping -= 1;
                    state.threads -= 1;
                    return None;
                }
            }
            state.wakeups -= 1;
        }
    }

    /// Sees to it that each ticket which could be served has a thread that is awake. An elastic
    /// pool at its width keeps one more, which watches for a stall.
    fn staff(&self, mut state: impl std::ops::DerefMut<Target = State<T>>) -> Start {
        self.queued.0.store(state.tickets.len(), Ordering::Relaxed);
        let room = self.config.width.saturating_sub(state.busy).max(self.config.elastic.into());
        let awake = state.threads - state.busy - state.sleeping;
        let needed = state.tickets.len().min(room).saturating_sub(awake);
        let woken = needed.min(state.sleeping);
        state.sleeping -= woken;
        state.wakeups += woken;
        state.threads += needed - woken;
        let everyone = woken > 1 && state.sleeping == 0;
        drop(state);
        if everyone {
            self.wake.notify_all();
        } else {
            (0..woken).for_each(|_| self.wake.notify_one());
        }
        Start(needed - woken)
    }
}
