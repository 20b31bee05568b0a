//! Runs commands that are ready, and ends them.

use super::command::{Command, Commands, Route};
use super::{executors, history, tasks};
use crate::device::error::{Errc, Error, Result};
use crate::exec::{Action, GUEST, Moment, Slot, Work, kernel::KernelRun, memory, stream};
use falx_base::{os, sync::Ordering};
use falx_hal as hal;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{cell::Cell, ptr::NonNull, sync::Arc};

/// Sends commands on their way. Those that this frees in turn are handled in the same loop, so a
/// chain of any length needs no stack.
#[inline]
pub fn dispatch(mut ready: Commands) {
    while !ready.is_empty() {
        for command in std::mem::take(&mut ready) {
            match command.route {
                Route::Inline => run(&command, GUEST, &mut ready),
                Route::Executor(executor) => executor.schedule(command, &mut ready),
                Route::Task | Route::Blocking(_) => tasks::push(command),
            }
        }
    }
}

/// Runs a command unless another thread has claimed it, and adds what that frees to `ready`.
pub fn run(command: &Arc<Command>, worker: usize, ready: &mut Commands) {
    if command.claim() {
        let mut slot = command.slot.lock();
        let (work, after) = (slot.work.take(), std::mem::take(&mut slot.after));
        drop(slot);
        perform(command, work.unwrap_or_default(), after, worker, ready);
    }
}

/// Runs a command that this thread has claimed. Those in `after` are finished, or are issued on the
/// device whose stream it goes into.
pub(super) fn perform(
    command: &Arc<Command>,
    mut work: Box<Work>,
    after: Commands,
    worker: usize,
    ready: &mut Commands,
) {
    let unloaded = command.module.is_some_and(|module| !module.is_loaded());
    let intact = work.buffers.iter().try_for_each(|bound| bound.storage.check_intact());
    if unloaded || intact.is_err() || matches!(work.action, Action::Nothing) {
        stream::settle(&after);
        return end(command, work, intact, ready);
    }
    if let Route::Executor(executor) = command.route {
        let joined = matches!(work.action, Action::Native(_))
            .then(|| executor.join(&after, &mut work, command.times.is_some()));
        if let (Some(joined), Action::Native(task)) = (joined, &work.action) {
            let call = |queue| call_task(command, || task(work.closure_address(), Some(queue)));
            // Even a task that fails may have put work there, so the command still joins the stream.
            joined.and_then(call).unwrap_or_else(|error| report(command, &work, error));
        }
        return executor.execute(command, work, after, worker, ready);
    }

    drop(after);
    command.stamp(Moment::Start, hal::now);
    let outcome = match command.route {
        Route::Blocking(device) => {
            inside(command, false, || memory::run_blocking(&work, device.map(executors::of)))
        }
        _ => call_task(command, || match std::mem::take(&mut work.action) {
            Action::Task(task) => task(work.closure_address()),
            routine => {
                work.action = routine;
                work.run_routine()
            }
        }),
    };
    end(command, work, outcome, ready);
}

fn call_task(command: &Arc<Command>, task: impl FnOnce() -> Result<()>) -> Result<()> {
    let task = AssertUnwindSafe(|| os::float::with_default(task));
    let outcome = inside(command, false, || catch_unwind(task));
    outcome.unwrap_or_else(|_| Err(Errc::Runtime.because("a host task panicked")))
}

/// Reports how a command went, releases all that it holds, and finishes it.
pub fn end(command: &Arc<Command>, mut work: Box<Work>, outcome: Result<()>, ready: &mut Commands) {
    if command.times.is_some() {
        let now = hal::now();
        command.stamp(Moment::Start, || now);
        command.stamp(Moment::End, || now);
    }
    if let Some(entry) = &command.history {
        history::end(command, entry, &work);
    }
    conclude(command, &work, outcome);
    retiring(command, || work.release());
    // A host task that forks returns into a child in which its successors are not to run.
    if !command.is_stale() {
        let spent = Slot::new(Some(work));
        let links = std::mem::replace(&mut *command.slot.lock(), spent);
        drop(links);
        command.finish(ready);
    }
}

/// Prints what a command has left to print, and reports how it went.
#[inline]
pub(super) fn conclude(command: &Arc<Command>, work: &Work, outcome: Result<()>) {
    work.kernels().for_each(KernelRun::flush_output);
    match (outcome, &work.action) {
        (Err(error), Action::Transfer(_)) => work.buffers[0].storage.damage(&error),
        (Err(error), _) => report(command, work, error),
        (Ok(()), Action::Kernel(kernel)) => {
            work.outputs.iter().for_each(|output| output.print());
            check_assertions(command, kernel, work);
        }
        (Ok(()), Action::Replay(replay)) => {
            for (kernel, own) in replay.launches() {
                check_assertions(
                    command,
                    kernel,
                    if own.failure_handler.is_some() { own } else { work },
                );
            }
        }
        (Ok(()), _) => work.outputs.iter().for_each(|output| output.print()),
    }
}

#[inline]
fn check_assertions(command: &Arc<Command>, kernel: &KernelRun, work: &Work) {
    if let Some(error) = kernel.take_failed_assertion() {
        if work.failure_handler.is_none() {
            os::warn(format_args!("{error}"));
        }
        report(command, work, error);
    }
}

fn report(command: &Arc<Command>, work: &Work, error: Error) {
    match &work.failure_handler {
        Some(handler) => handler.failed(error),
        // The error may go to its handler at once, which must not wait for this command.
        None => retiring(command, || command.report(error)),
    }
}

/// The command whose code a thread is in.
struct Current<'a> {
    command: &'a Arc<Command>,
    /// Whether its captures are being destroyed.
    retiring: bool,
}

thread_local! {
    static CURRENT: Cell<Option<NonNull<Current<'static>>>> = const { Cell::new(None) };
}

/// Calls user code for `command`. No unwinding passes through here.
fn inside<R>(command: &Arc<Command>, retiring: bool, call: impl FnOnce() -> R) -> R {
    let current = Current { command, retiring };
    command.runner.store(os::thread_id(), Ordering::Relaxed);
    let outer = CURRENT.replace(Some(NonNull::from(&current).cast()));
    let result = call();
    CURRENT.set(outer);
    command.runner.store(0, Ordering::Relaxed);
    result
}

/// Destroys what `command` has captured. The command has not finished, so those destructors must
/// not wait for it: see [`retiring_command`].
pub fn retiring(command: &Arc<Command>, destroy: impl FnOnce()) {
    inside(command, true, destroy);
}

fn with_current<R>(look: impl FnOnce(&Current<'_>) -> Option<R>) -> Option<R> {
    // SAFETY: `inside` keeps the record alive for as long as it is the current one.
    look(unsafe { CURRENT.get()?.as_ref() })
}

pub fn is_in_command() -> bool {
    CURRENT.get().is_some()
}

/// The command whose code this thread is in.
pub fn current_command() -> Option<Arc<Command>> {
    with_current(|current| Some(current.command.clone()))
}

/// The command whose captures this thread is destroying.
pub fn retiring_command() -> Option<Arc<Command>> {
    with_current(|current| current.retiring.then(|| current.command.clone()))
}
