//! Waiting for a command.
//!
//! A waiting thread walks back from its target to a command that can make progress, and helps with
//! that. So a round trip needs no thread switch, work gets done when no worker can start, and the
//! walk notices a wait that could never end. It runs nothing that its target does not depend on.

use super::command::{Command, Commands, Route};
use super::{run, tasks};
use crate::device::error::{Errc, Error};
use crate::exec::GUEST;
use crate::exec::node::Stage;
use falx_base::os;
use falx_base::process::{self, Phase};
use falx_base::sync::{Ordering, spin_until};
use std::{collections::BTreeMap, sync::Arc, time::Duration};

/// A sleeping thread looks up now and then, because a wait can turn out to be endless later on.
const FIRST_SLEEP: Duration = Duration::from_millis(4);
const LONGEST_SLEEP: Duration = Duration::from_millis(250);
/// How long an exiting thread waits for another thread's host accessor.
const GRACE_AT_EXIT: Duration = Duration::from_secs(1);
/// How long a thread waits for its own host accessor before it says so.
const SUSPICIOUS: Duration = Duration::from_secs(5);

pub const FORKED: &str = "a command was still unfinished at `fork`, and runs only in the parent; \
                          wait for it before forking";

/// Why a command will never finish.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Never {
    /// It depends on the waiting thread, or on a host accessor that counts as never released.
    Stuck,
    /// It belongs to the parent process.
    Forked,
}

impl Never {
    /// The error for the user.
    pub fn explain(self) -> Error {
        let error = match self {
            Self::Forked => Errc::Runtime.because(FORKED),
            Self::Stuck => Errc::Invalid.because(
                "this wait would never end: a host task is waiting for itself, or for a command \
                 that depends on it; wait outside the task, or use `depends_on`",
            ),
        };
        let is_in_destructor = process::is_exiting() || run::retiring_command().is_some();
        if is_in_destructor { error.in_destructor() } else { error }
    }
}

/// Waits for commands, one after another.
#[derive(Default)]
pub struct Waiter {
    /// Whether every live host accessor counts as never released.
    draining: bool,
    /// Remembered so that a backlog behind one obstacle is walked once.
    stuck: BTreeMap<*const Command, Arc<Command>>,
}

enum Step {
    Passed,
    Descend(Arc<Command>),
}

impl Waiter {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn draining() -> Self {
        Self { draining: true, ..Self::default() }
    }

    pub fn found_stuck(&self, command: &Command) -> bool {
        self.stuck.contains_key(&std::ptr::from_ref(command))
    }

    pub fn wait(&mut self, target: &Arc<Command>) -> std::result::Result<(), Never> {
        self.wait_before(target, &[])
    }

    /// Waits for all that can finish, and gives the reason of the first that cannot.
    pub fn wait_all(&mut self, targets: &[Arc<Command>]) -> std::result::Result<(), Never> {
        let mut outcome = Ok(());
        for (target, next) in targets.iter().zip(1..) {
            outcome = outcome.and(self.wait_before(target, &targets[next..]));
        }
        outcome
    }

    fn wait_before(
        &mut self,
        target: &Arc<Command>,
        later: &[Arc<Command>],
    ) -> std::result::Result<(), Never> {
        if target.is_finished() {
            return Ok(());
        }
        let task = run::current_command().filter(|task| !task.is_stale());
        let note = |blocked_on| {
            task.iter().for_each(|task| task.slot.lock().blocked_on = Option::clone(blocked_on))
        };
        let blocked_on = task.as_ref().map(|_| target.clone());
        note(&blocked_on);

        let mut path = Commands::new();
        path.push(target.clone());
        let mut outcome = Ok(());
        while !target.is_finished() && outcome.is_ok() {
            match self.step(&path, later) {
                Ok(Step::Passed) => _ = path.pop(),
                Ok(Step::Descend(next)) => {
                    next.note_bystander();
                    path.push(next);
                }
                Err(never) => outcome = Err(never),
            }
        }
        if outcome == Err(Never::Stuck) {
            self.stuck.extend(path.into_iter().map(|command| (Arc::as_ptr(&command), command)));
        }
        note(&None);
        outcome
    }

    /// Sees to the last command of `path` until it is out of the way, or turns out to wait for another.
    fn step(
        &self,
        path: &[Arc<Command>],
        later: &[Arc<Command>],
    ) -> std::result::Result<Step, Never> {
        let (target, command) = (&path[0], &path[path.len() - 1]);
        let (mut slept, mut sleep) = (Duration::ZERO, FIRST_SLEEP);
        let mut news = 0;
        loop {
            let stage = command.stage();
            let successor = path.iter().rev().nth(1);
            if successor.is_some_and(|next| command.frees(next)) || target.is_finished() {
                return Ok(Step::Passed);
            }
            if command.is_stale() {
                return Err(Never::Forked);
            }
            if self.found_stuck(command) || self.is_obstacle(command, slept) {
                return Err(Never::Stuck);
            }

            let mut ready = Commands::new();
            match (stage, command.route) {
                (Stage::Waiting, _) => {
                    if let Some(predecessor) = hindrance(command) {
                        return Ok(Step::Descend(predecessor));
                    }
                }
                (Stage::Ready, Route::Executor(executor)) => {
                    executor.retract(command);
                    run::run(command, GUEST, &mut ready);
                    // A chain that this thread waits for anyway need not go through the pool.
                    for next in path.iter().rev().skip(1).chain(later) {
                        let freed = |other: &Arc<Command>| Arc::ptr_eq(other, next);
                        let Some(index) = ready
                            .iter()
                            .position(freed)
                            .filter(|_| matches!(next.route, Route::Executor(_)))
                        else {
                            break;
                        };
                        ready.remove(index);
                        run::dispatch(std::mem::take(&mut ready));
                        run::run(next, GUEST, &mut ready);
                    }
                }
                // The user's code gets a thread of its own if there can be one: this thread may
                // hold a recursive lock, or have destroyed its thread-locals.
                (Stage::Ready, Route::Task) if !takes_over_tasks(slept) => {}
                (Stage::Ready, _) => run::run(command, GUEST, &mut ready),
                (Stage::Running | Stage::Issued, Route::Executor(executor)) => {
                    let seen = std::mem::replace(&mut news, command.news());
                    executor.assist(command, seen != news, &mut ready);
                }
                (Stage::Running, Route::Task) if !slept.is_zero() => {
                    let blocked_on = command.slot.lock().blocked_on.clone();
                    let is_new = |next: &Arc<Command>| {
                        !next.is_finished() && !path.iter().any(|c| Arc::ptr_eq(c, next))
                    };
                    if let Some(next) = blocked_on.filter(is_new) {
                        return Ok(Step::Descend(next));
                    }
                }

                _ => {}
            }
            run::dispatch(ready);

            let moved = || command.stage() != stage || news != command.news();
            if moved() || (slept.is_zero() && spin_until(2, moved)) {
                continue;
            }
            if let Some(signal) = command.signal() {
                command.hasten();
                signal.wait(sleep);
            }
            if command.holder() == os::thread_id() && (slept..slept + sleep).contains(&SUSPICIOUS) {
                os::warn(format_args!(
                    "this thread is waiting for a host_accessor that it made itself; destroy the \
                     accessor before waiting for other work on its buffer"
                ));
            }
            slept += sleep;
            sleep = (sleep * 2).min(LONGEST_SLEEP);
        }
    }

    fn is_obstacle(&self, command: &Command, slept: Duration) -> bool {
        if command.holder() != 0 {
            // `exit` unwinds no stack, so the exiting thread's accessors stay for good. Another
            // thread may be about to release its own, or may be dead or blocked.
            let for_good = command.holder() == os::thread_id() || slept > GRACE_AT_EXIT;
            return self.draining || (for_good && os::is_inside_exit());
        }
        command.runner.load(Ordering::Relaxed) == os::thread_id()
    }
}

fn takes_over_tasks(slept: Duration) -> bool {
    tasks::may_stall() && (!slept.is_zero() || process::phase() >= Phase::Alone)
}

/// A predecessor that holds a command back.
fn hindrance(command: &Command) -> Option<Arc<Command>> {
    loop {
        let mut slot = command.slot.lock();
        if !slot.after.last()?.is_finished() {
            return slot.after.iter().rev().find(|other| !other.frees(command)).cloned();
        }
        let finished = slot.after.pop();
        drop(slot);
        drop(finished);
    }
}
