//! A queue of tasks that may block, and the bookkeeping of the threads that serve it.
//!
//! Threads start on demand, spin briefly when they run out of work, sleep, and in the end
//! leave. The pool goes beyond its width when tasks block.

use super::{LINGER, Padded, Start};
use crate::sync::{AtomicUsize, Condvar, Mutex, Ordering, spin_until};
use std::{collections::VecDeque, time::Duration};

/// How long the pool goes without progress before it takes its threads to be blocked.
const STALL: Duration = Duration::from_millis(1);

/// A pool. Its owner starts the threads that it asks for, and has each call [`TaskPool::next`].
pub struct TaskPool<T> {
    /// How many tasks it serves at once, as long as they make progress.
    width: usize,
    state: Mutex<State<T>>,
    wake: Condvar,
    /// The length of the queue, for threads that spin.
    queued: Padded<AtomicUsize>,
}

struct State<T> {
    tasks: VecDeque<T>,
    threads: usize,
    busy: usize,
    /// Sleeping threads that nobody has woken.
    sleeping: usize,
    /// Wake-ups that no thread has taken yet.
    wakeups: usize,
    taken: u64,
    is_stopped: bool,
}

impl<T> TaskPool<T> {
    pub fn new(width: usize) -> Self {
        let tasks = VecDeque::new();
        let state = State {
            tasks,
            threads: 0,
            busy: 0,
            sleeping: 0,
            wakeups: 0,
            taken: 0,
            is_stopped: false,
        };
        Self {
            width,
            state: Mutex::new(state),
            wake: Condvar::new(),
            queued: Padded(AtomicUsize::new(0)),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.queued.load(Ordering::Relaxed) == 0
    }

    /// Queues a task.
    pub fn push(&self, task: T) -> Start {
        let mut state = self.state.lock().unwrap();
        state.tasks.push_back(task);
        self.staff(state)
    }

    /// Says that a thread could not be started.
    pub fn not_started(&self) {
        self.state.lock().unwrap().threads -= 1;
    }

    /// Has every thread end as soon as it is idle.
    pub fn stop(&self) {
        self.state.lock().unwrap().is_stopped = true;
        self.wake.notify_all();
    }

    /// Waits for a task. `None` tells the calling thread to end.
    pub fn next(&self, has_served: bool) -> Option<(T, Start)> {
        let mut state = self.state.lock().unwrap();
        state.busy -= usize::from(has_served);
        let mut stalled = false;
        loop {
            if (state.busy < self.width || stalled)
                && let Some(task) = state.tasks.pop_front()
            {
                state.busy += 1;
                state.taken += 1;
                return Some((task, self.staff(state)));
            }
            let taken = state.taken;
            if !state.tasks.is_empty() {
                state = self.wake.wait_timeout(state, STALL).unwrap().0;
                stalled = state.taken == taken;
                // The notification may have been meant for a sleeper.
                (0..state.wakeups).for_each(|_| self.wake.notify_one());
                continue;
            }
            stalled = false;

            drop(state);
            spin_until(2, || !self.is_empty());
            state = self.state.lock().unwrap();
            if state.taken != taken || !state.tasks.is_empty() {
                continue;
            }

            state.sleeping += 1;
            while state.wakeups == 0 {
                if state.is_stopped {
                    return None;
                }
                let (guard, slept) = self.wake.wait_timeout(state, LINGER).unwrap();
                state = guard;
                if slept.timed_out() && state.wakeups == 0 {
                    state.sleeping -= 1;
                    state.threads -= 1;
                    return None;
                }
            }
            state.wakeups -= 1;
        }
    }

    /// Sees to it that each task which could be served has a thread that is awake. A pool at its
    /// width keeps one more, which watches for a stall.
    fn staff(&self, mut state: impl std::ops::DerefMut<Target = State<T>>) -> Start {
        self.queued.store(state.tasks.len(), Ordering::Relaxed);
        let room = self.width.saturating_sub(state.busy).max(1);
        let awake = state.threads - state.busy - state.sleeping;
        let needed = state.tasks.len().min(room).saturating_sub(awake);
        let woken = needed.min(state.sleeping);
        state.sleeping -= woken;
        state.wakeups += woken;
        state.threads += needed - woken;
        drop(state);
        (0..woken).for_each(|_| self.wake.notify_one());
        Start(needed - woken)
    }
}
