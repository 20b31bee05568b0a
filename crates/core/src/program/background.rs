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

static STATE: Lock<State> = Lock::new(State { tasks: VecDeque::new(), threads: 0, generation: 0 });
static IS_STOPPED: AtomicBool = AtomicBool::new(false);

struct State {
    tasks: VecDeque<os::Body>,
    threads: usize,
    /// That of the threads, which a `fork` leaves behind.
    generation: usize,
}

impl State {
    fn threads(&mut self) -> &mut usize {
        if std::mem::replace(&mut self.generation, fork::generation()) != self.generation {
            self.threads = 0;
        }
        &mut self.threads
    }
}

/// How many tasks run at once.
pub fn width() -> usize {
    (platform::cores() / 2).clamp(1, 8)
}

pub fn is_running() -> bool {
    !IS_STOPPED.load(Ordering::Relaxed)
}

/// The terms for a compiler that a task starts.
pub fn terms(niceness: i32) -> os::Background {
    os::Background { niceness, is_wanted: is_running }
}

/// Has `task` run after those before it, or never if the runtime stops or the system gives no thread.
pub fn push(task: impl FnOnce() + Send + 'static) {
    if !is_running() {
        return;
    }
    let width = width();
    let mut state = STATE.lock();
    state.tasks.push_back(Box::new(task));
    let needs_thread = *state.threads() < width;
    state.threads += usize::from(needs_thread);
    drop(state);
    if needs_thread && (os::threads_were_killed() || !os::spawn(c"falx-compile", Box::new(serve))) {
        STATE.lock().threads -= 1;
    }
}

fn serve() {
    loop {
        let mut state = STATE.lock();
        let Some(task) = is_running().then(|| state.tasks.pop_front()).flatten() else {
            state.threads -= 1;
            return;
        };
        drop(state);
        task();
    }
}

/// Drops the tasks, and ends those that are running.
pub fn stop() {
    if IS_STOPPED.swap(true, Ordering::Relaxed) {
        return;
    }
    let tasks = std::mem::take(&mut STATE.lock().tasks);
    drop(tasks);
    let start = Instant::now();
    while *STATE.lock().threads() != 0 && start.elapsed() < STOP_LIMIT {
        std::thread::sleep(Duration::from_micros(200));
    }
}
