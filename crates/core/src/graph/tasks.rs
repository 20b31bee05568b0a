//! The pool of threads that run whatever may block: host tasks, and copies that wait for a driver.

use super::command::{Command, Commands, Record, Route};
use super::run;
use crate::device::platform;
use crate::exec::{self, GUEST};
use falx_base::{sched::task_pool::TaskPool, thread_group::ThreadGroup};
use std::sync::Arc;

static THREADS: ThreadGroup<TaskPool<Arc<Command>>> = ThreadGroup::new(c"falx-task");

pub fn push(command: Arc<Command>) {
    THREADS.push(
        || platform::cores().max(4),
        command,
        |pool, command| {
            let mut ready = Commands::new();
            run::run(&command, GUEST, &mut ready);
            drop(command);
            let stays = |next: &Record| {
                matches!(next.route, Route::Task | Route::Blocking(_)) && pool.is_empty()
            };
            exec::follow(ready, GUEST, stays);
        },
    );
}

/// Whether a task may never get a thread.
pub fn may_stall() -> bool {
    THREADS.may_stall()
}

pub fn stop() {
    THREADS.take().inspect(|pool| pool.stop());
}
