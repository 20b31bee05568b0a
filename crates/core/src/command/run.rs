//! Runs commands that are ready, and ends them.

use super::kernel::Workspace;
use super::workers::{self, Ticket};
use super::{Action, Command, Commands, Moment, Route, Slot, Work, memory};
use crate::platform::Device;
use crate::sched::split::Split;
use crate::sync::{AtomicU64, Lock, Ordering};
use crate::{Errc, Error, Result, os};
use falx_hal as hal;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{cell::Cell, ops::Range, ptr::NonNull, sync::Arc};

/// The thread number of a thread that is not a worker.
pub const GUEST: usize = usize::MAX;

/// Work that takes less than this is done before other threads could be of help.
pub const BRIEF_NS: u64 = 5_000;

/// Sends commands on their way. Those that this frees in turn are handled in the same loop, so a
/// chain of any length needs no stack.
pub fn dispatch(mut ready: Commands) {
    let mut next = 0;
    while let Some(command) = ready.get(next).cloned() {
        next += 1;
        match command.route {
            Route::Inline | Route::Stream(..) => _ = run(&command, GUEST, &mut ready),
            Route::Compute(device) => workers::compute(device).push([Ticket::Run(command)]),
            Route::Task | Route::Blocking(_) => workers::tasks().push([Ticket::Run(command)]),
        }
        if next == ready.len() {
            ready.clear();
            next = 0;
        }
    }
}

/// Runs a command unless another thread has claimed it, and adds what that frees to `ready`.
pub fn run(command: &Arc<Command>, thread: usize, ready: &mut Commands) -> bool {
    if !command.claim() {
        return false;
    }
    let mut work = command.slot.lock().work.take().unwrap_or_default();
    let unloaded = command.module.is_some_and(|module| !module.is_loaded());
    let intact = work.buffers.iter().try_for_each(|bound| bound.storage.check_intact());
    if unloaded || intact.is_err() || matches!(work.action, Action::Nothing) {
        super::lane::settle_predecessors(command);
        end(command, work, intact, ready);
        return true;
    }
    if let Route::Stream(device, lane) = command.route {
        device.lanes.issue(device, lane, command, work, ready);
        return true;
    }

    command.stamp(Moment::Start, hal::now);
    let outcome = match command.route {
        Route::Compute(device) => {
            let (total, grain) = work.extent(device.info.compute_units.into());
            match work.run_alone(total, grain, device.info.compute_units) {
                Ok(done) if done < total => {
                    Job::share(command, work, device, done..total, grain).join(thread, ready);
                    return true;
                }
                outcome => outcome.map(drop),
            }
        }
        Route::Blocking(device) => inside(command, false, || memory::run_blocking(&work, device)),
        _ => {
            let closure =
                work.closure.as_ref().map_or(std::ptr::null_mut(), |closure| closure.as_ptr());
            let Action::Task(task) = std::mem::take(&mut work.action) else {
                unreachable!("a task has a task")
            };
            let outcome =
                inside(command, false, || catch_unwind(AssertUnwindSafe(|| task(closure))));
            outcome.unwrap_or_else(|_| Err(Errc::Runtime.because("a host task panicked")))
        }
    };
    end(command, work, outcome, ready);
    true
}

/// Reports how a command went, releases all that it holds, and finishes it.
pub fn end(command: &Arc<Command>, mut work: Box<Work>, outcome: Result<()>, ready: &mut Commands) {
    if command.times.is_some() {
        let now = hal::now();
        command.stamp(Moment::Start, || now);
        command.stamp(Moment::End, || now);
    }
    let outcome = outcome.and_then(|()| {
        work.outputs.iter().for_each(|output| output.print());
        if let Action::Kernel(kernel) = &work.action { kernel.check_assertions() } else { Ok(()) }
    });
    match (outcome, &work.action, &command.sink) {
        (Ok(()), ..) => {}
        (Err(error), Action::Transfer(_), _) => work.buffers[0].storage.damage(&error),
        (Err(error), _, Some(sink)) => sink.report(error),
        (Err(error), _, None) => os::warn(format_args!("{error}")),
    }

    retiring(command, || work.release());
    // A host task that forks returns into a child in which its successors are not to run.
    if !command.is_stale() {
        let spent = Slot { work: Some(work), ..Slot::default() };
        let links = std::mem::replace(&mut *command.slot.lock(), spent);
        drop(links);
        command.finish(ready);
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

impl Work {
    /// How many units of work there are for `threads`, and the multiple at which to split them.
    fn extent(&self, threads: u64) -> (u64, u64) {
        match &self.action {
            Action::Kernel(kernel) => kernel.extent(threads),
            Action::Memory(ops) => memory::extent(ops),
            _ => unreachable!("only kernels and memory operations are computed"),
        }
    }

    /// Runs as much as is not worth sharing among `threads`, and returns how many units that was.
    fn run_alone(&self, total: u64, grain: u64, threads: u32) -> Result<u64> {
        let workspace = &mut Workspace::new();
        if total <= grain || threads == 1 {
            return self.run_part(0..total, workspace).map(|()| total);
        }
        // A launch that is expected to be brief starts alone, and looks at the clock as it goes.
        let Some(pace) = self.pace().filter(|pace| total <= pace.load(Ordering::Relaxed)) else {
            return Ok(0);
        };
        let (start, step, mut done) = (hal::now(), (total / 8).max(1).next_multiple_of(grain), 0);
        while done < total {
            self.run_part(done..total.min(done + step), workspace)?;
            done += step;
            if done < total && hal::now() - start > 2 * BRIEF_NS {
                pace.store(0, Ordering::Relaxed);
                break;
            }
        }
        Ok(done)
    }

    /// How many units of this work one thread did in [`BRIEF_NS`], when that was last measured.
    fn pace(&self) -> Option<&AtomicU64> {
        if let Action::Kernel(kernel) = &self.action { Some(kernel.pace()) } else { None }
    }

    /// Runs some of the units. `workspace` is the calling thread's, from one part to the next.
    fn run_part(&self, part: Range<u64>, workspace: &mut Workspace) -> Result<()> {
        match (&self.action, &self.closure) {
            (Action::Kernel(kernel), Some(closure)) => kernel.run_on_host(closure, part, workspace),
            (Action::Memory(ops), _) => {
                memory::run_on_host(ops, &self.buffers, part);
                Ok(())
            }
            _ => unreachable!("only kernels and memory operations are computed"),
        }
    }
}

/// A command that several threads run together. The last of them ends it.
pub struct Job {
    split: Split,
    command: Arc<Command>,
    /// Shared by the threads that have a part of the split, and then owned by the last.
    work: NonNull<Work>,
    failure: Lock<Option<Error>>,
}

// SAFETY: running a part only reads plain data of the work, and the work itself is `Send`.
unsafe impl Send for Job {}
// SAFETY: as above.
unsafe impl Sync for Job {}

impl Job {
    fn share(
        command: &Arc<Command>,
        work: Box<Work>,
        device: &'static Device,
        units: Range<u64>,
        grain: u64,
    ) -> Arc<Self> {
        let job = Arc::new(Self {
            split: Split::new(units, grain, device.info.compute_units as usize),
            command: command.clone(),
            work: NonNull::from(Box::leak(work)),
            failure: Lock::default(),
        });
        command.slot.lock().job = Some(job.clone());
        command.is_shared.store(true, Ordering::Release);
        workers::compute(device)
            .push_urgent((1..job.split.width()).map(|_| Ticket::Help(job.clone())));
        job
    }

    /// Takes part for as long as there is something to take.
    pub fn join(self: &Arc<Self>, thread: usize, ready: &mut Commands) {
        let mut workspace = Workspace::new();
        let last = self.split.join(thread, |part| {
            // SAFETY: the work lives until every part, this one included, is reported done.
            let work = unsafe { self.work.as_ref() };
            // One part's time stands for all. If that is too hopeful, `run_alone` soon notices.
            let pace = work.pace().filter(|_| self.split.is_in_middle(&part));
            let (start, units) = (pace.map(|_| hal::now()), part.end - part.start);
            if let Err(error) = work.run_part(part, &mut workspace) {
                *self.failure.lock() = Some(error);
            }
            if let Some((pace, start)) = pace.zip(start) {
                pace.store(
                    units.saturating_mul(BRIEF_NS) / (hal::now() - start).max(1),
                    Ordering::Relaxed,
                );
            }
        });
        if last {
            if let Route::Compute(device) = self.command.route {
                let spent =
                    |ticket: &Ticket| matches!(ticket, Ticket::Help(job) if Arc::ptr_eq(job, self));
                while workers::compute(device).retract(spent) {}
            }
            let outcome = self.failure.lock().take().map_or(Ok(()), Err);
            // SAFETY: all parts are done, and only one thread is told so.
            end(&self.command, unsafe { Box::from_raw(self.work.as_ptr()) }, outcome, ready);
        }
    }
}
