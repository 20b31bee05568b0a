//! The threads that compile and load what no launch is waiting for.
//!
//! They exist only while there is such work, so an idle process stays idle.

use crate::device::platform;
use falx_base::sync::{AtomicBool, Lock, Ordering};
use falx_base::{fork, os};
use std::collections::VecDeque;
use std::time::{Duration, Instant};

/// How long the end of the runtime waits for the threads to have killed their compilers.
const STOP_LIMIT: Duration = Duration::from_millis(20);

/// For work that can wait, which leaves half of the cores to the program.
pub static TUNING: Pool = Pool::new(2);
/// For work that the program is about to wait for.
pub static SPECULATION: Pool = Pool::new(1);
static IS_STOPPED: AtomicBool = AtomicBool::new(false);

/// Threads that take the most urgent task first, and of equals the oldest.
pub struct Pool {
    state: Lock<State>,
    cores_per_thread: usize,
}

struct State {
    /// With their urgency, in the order in which they are taken.
    tasks: VecDeque<(u64, os::Body)>,
    threads: usize,
    /// How many callers of [`Pool::gather`] are keeping threads from starting.
    holds: usize,
    /// That of the threads, which a `fork` leaves behind.
    generation: usize,
}

impl State {
    /// Forgets the threads that a `fork` has left behind.
    fn renewed(&mut self) -> &mut Self {
        if std::mem::replace(&mut self.generation, fork::generation()) != self.generation {
            (self.threads, self.holds) = (0, 0);
        }
        self
    }
}

pub fn is_running() -> bool {
    !IS_STOPPED.load(Ordering::Relaxed)
}

/// The terms for a compiler that a task starts.
pub fn terms(is_idle: bool) -> os::Background {
    os::Background { is_idle, is_wanted: is_running }
}

impl Pool {
    const fn new(cores_per_thread: usize) -> Self {
        let state =
            Lock::new(State { tasks: VecDeque::new(), threads: 0, holds: 0, generation: 0 });
        Self { state, cores_per_thread }
    }

    /// How many tasks run at once.
    pub fn width(&self) -> usize {
        (platform::cores() / self.cores_per_thread).clamp(1, 8)
    }

    /// Has `task` run before all that have an urgency.
    pub fn push(&'static self, task: impl FnOnce() + Send + 'static) {
        self.push_with_urgency(u64::MAX, task);
    }

    /// Has `task` run in its turn, or never if the runtime stops or the system gives no thread.
    pub fn push_with_urgency(&'static self, urgency: u64, task: impl FnOnce() + Send + 'static) {
        if !is_running() {
            return;
        }
        let mut state = self.state.lock();
        let place = state.tasks.partition_point(|earlier| earlier.0 >= urgency);
        state.tasks.insert(place, (urgency, Box::new(task)));
        drop(state);
        self.start_thread();
    }

    /// Starts none of the tasks that `push_all` pushes before it has returned, so that the most urgent is first.
    pub fn gather(&'static self, push_all: impl FnOnce()) {
        self.state.lock().renewed().holds += 1;
        push_all();
        let mut state = self.state.lock();
        state.holds = state.renewed().holds.saturating_sub(1);
        let count = state.tasks.len();
        drop(state);
        (0..count.min(self.width())).for_each(|_| self.start_thread());
    }

    fn start_thread(&'static self) {
        let width = self.width();
        let mut state = self.state.lock();
        let is_due = state.renewed().threads < width && state.holds == 0;
        state.threads += usize::from(is_due);
        drop(state);
        if is_due
            && (os::threads_were_killed() || !os::spawn(c"falx-compile", Box::new(|| self.serve())))
        {
            self.state.lock().threads -= 1;
        }
    }

    fn serve(&self) {
        loop {
            let mut state = self.state.lock();
            let Some((_, task)) = is_running().then(|| state.tasks.pop_front()).flatten() else {
                state.threads -= 1;
                return;
            };
            drop(state);
            task();
        }
    }
}

/// Drops the tasks, and ends those that are running.
pub fn stop() {
    if IS_STOPPED.swap(true, Ordering::Relaxed) {
        return;
    }
    let start = Instant::now();
    for pool in [&TUNING, &SPECULATION] {
        let tasks = std::mem::take(&mut pool.state.lock().tasks);
        drop(tasks);
        while pool.state.lock().renewed().threads != 0 && start.elapsed() < STOP_LIMIT {
            std::thread::sleep(Duration::from_micros(200));
        }
    }
}
