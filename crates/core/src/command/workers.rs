//! The two pools of threads: one computes, and one runs whatever may block.
//!
//! Nothing that a worker does takes the loader's lock, because a library's constructor or
//! destructor may be waiting for the worker with that lock held.

use super::{Command, Commands, Route, run};
use crate::os;
use crate::platform::Device;
use crate::sched::pool::{Config, Last, Pool, Start};
use std::ffi::CStr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize, Ordering};

/// Something for a worker to do.
pub enum Ticket {
    /// Run a command, unless a thread that waits for it was quicker.
    Run(Arc<Command>),
    /// Take part in a job.
    Help(Arc<run::Job>),
    /// End the commands of a lane as the device completes them.
    Watch(&'static Device, usize),
}

/// A pool and its threads.
pub struct Workers {
    pool: Pool<Ticket>,
    name: &'static CStr,
    body: fn(),
    started: AtomicUsize,
    /// Whether the system has refused a thread.
    short_staffed: AtomicBool,
}

static COMPUTE: AtomicPtr<Workers> = AtomicPtr::new(std::ptr::null_mut());
static TASKS: AtomicPtr<Workers> = AtomicPtr::new(std::ptr::null_mut());

/// The pool that runs the kernels of `device`, which is the host.
pub fn compute(device: &Device) -> &'static Workers {
    get(&COMPUTE).unwrap_or_else(|| {
        // The long pause lets a thread that submits and then waits get to the command first.
        let config =
            Config { width: device.info.compute_units as usize, elastic: false, poll_pauses: 64 };
        create(&COMPUTE, config, c"falx-compute", || serve(&COMPUTE))
    })
}

/// The pool that runs host tasks and waits for devices.
pub fn tasks() -> &'static Workers {
    get(&TASKS).unwrap_or_else(|| {
        let width = std::thread::available_parallelism().map_or(1, usize::from).max(4);
        create(&TASKS, Config { width, elastic: true, poll_pauses: 2 }, c"falx-task", || {
            serve(&TASKS)
        })
    })
}

/// Abandons the pools, whose threads are gone.
pub fn forget() {
    COMPUTE.store(std::ptr::null_mut(), Ordering::Release);
    TASKS.store(std::ptr::null_mut(), Ordering::Release);
}

fn get(slot: &AtomicPtr<Workers>) -> Option<&'static Workers> {
    // SAFETY: a pool that has been published is never freed.
    unsafe { slot.load(Ordering::Acquire).as_ref() }
}

fn create(
    slot: &AtomicPtr<Workers>,
    config: Config,
    name: &'static CStr,
    body: fn(),
) -> &'static Workers {
    let (started, short_staffed) = Default::default();
    let new = Box::into_raw(Box::new(Workers {
        pool: Pool::new(config),
        name,
        body,
        started,
        short_staffed,
    }));
    if slot
        .compare_exchange(std::ptr::null_mut(), new, Ordering::AcqRel, Ordering::Acquire)
        .is_err()
    {
        // SAFETY: it was never published.
        drop(unsafe { Box::from_raw(new) });
    }
    get(slot).expect("a pool has just been published")
}

impl Workers {
    pub fn push(&self, tickets: impl IntoIterator<Item = Ticket>) {
        self.start(self.pool.push(tickets));
    }

    pub fn push_urgent(&self, tickets: impl IntoIterator<Item = Ticket>) {
        self.start(self.pool.push_urgent(tickets));
    }

    /// Takes back the newest ticket if it is `unwanted`, and returns whether it did.
    pub fn retract(&self, unwanted: impl FnOnce(&Ticket) -> bool) -> bool {
        !self.pool.is_empty() && self.pool.retract(unwanted).is_some()
    }

    /// Whether a ticket may never be served.
    pub fn may_stall(&self) -> bool {
        !os::THREADS_ALWAYS_START || self.short_staffed.load(Ordering::Relaxed)
    }

    fn start(&self, Start(count): Start) {
        for _ in 0..count {
            if os::threads_were_killed() || !os::spawn(self.name, self.body) {
                self.short_staffed.store(true, Ordering::Relaxed);
                self.pool.not_started();
            }
        }
    }

    fn serves(&self, command: &Command) -> bool {
        match command.route {
            Route::Compute(device) => std::ptr::eq(self, compute(device)),
            Route::Task | Route::Blocking(_) => std::ptr::eq(self, tasks()),
            Route::Inline | Route::Stream(..) => false,
        }
    }
}

fn serve(slot: &AtomicPtr<Workers>) {
    let Some(workers) = get(slot) else { return };
    let thread = workers.started.fetch_add(1, Ordering::Relaxed) % workers.pool.width();
    let mut last = Last::Nothing;
    while let Some((mut ticket, start)) = workers.pool.next(last) {
        workers.start(start);
        let computes = std::ptr::eq(slot, &COMPUTE) && matches!(ticket, Ticket::Run(_));
        let (began, mut count) = (falx_hal::now(), 1);
        loop {
            let mut ready = Commands::new();
            match ticket {
                Ticket::Run(command) => {
                    command.prefetch();
                    run::run(&command, thread, &mut ready);
                }
                Ticket::Help(job) => job.join(thread, &mut ready),
                Ticket::Watch(device, lane) => device.lanes.watch(device, lane),
            }
            // A chain stays on this thread, as long as that keeps nothing else waiting.
            let own = ready.iter().position(|next| workers.serves(next) && workers.pool.is_empty());
            let own = own.map(|index| ready.remove(index));
            run::dispatch(ready);
            let Some(next) = own else { break };
            (ticket, count) = (Ticket::Run(next), count + 1);
        }
        let brief = computes && falx_hal::now() - began < count * 2 * run::BRIEF_NS;
        last = if brief { Last::Brief } else { Last::Work };
        // A host task has forked, and this is the child. Its one thread has nothing to return to.
        if !get(slot).is_some_and(|current| std::ptr::eq(current, workers)) {
            return;
        }
    }
}
