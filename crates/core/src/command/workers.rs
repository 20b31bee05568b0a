//! The runtime's threads: a crew that computes, a pool that runs whatever may block, and a pool
//! that watches devices.
//!
//! Nothing that a worker does takes the loader's lock, because a library's constructor or
//! destructor may be waiting for the worker with that lock held.

use super::compute::{BRIEF_NS, Job};
use super::{Command, Commands, Route, lane::Lane, run};
use crate::os;
use crate::platform::Device;
use crate::sched::crew::{Crew, Duty};
use crate::sched::{Start, pool::Pool};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering};
use std::{ffi::CStr, ops::Range};

type Compute = Crew<Arc<Command>, Arc<Job>>;

static COMPUTE: Team<Compute> = Team::new(c"falx-compute", compute);
static TASKS: Team<Pool<Arc<Command>>> = Team::new(c"falx-task", run_tasks);
static WATCHERS: Team<Pool<(&Device, &Lane)>> = Team::new(c"falx-watch", watch_lanes);

/// Every lane that is in use gets a watcher at once.
const WATCHERS_WIDTH: usize = 64;

/// Some threads, and the queue that they serve. The queue is made on first use.
struct Team<Q> {
    queue: AtomicPtr<Q>,
    name: &'static CStr,
    body: fn(),
    /// Whether the system has refused a thread.
    short_staffed: AtomicBool,
}

impl<Q: 'static> Team<Q> {
    const fn new(name: &'static CStr, body: fn()) -> Self {
        let queue = AtomicPtr::new(std::ptr::null_mut());
        Self { queue, name, body, short_staffed: AtomicBool::new(false) }
    }

    fn get(&self) -> Option<&'static Q> {
        // SAFETY: a queue that has been published is never freed.
        unsafe { self.queue.load(Ordering::Acquire).as_ref() }
    }

    fn get_or(&self, make: impl FnOnce() -> Q) -> &'static Q {
        self.get().unwrap_or_else(|| {
            let (none, new) = (std::ptr::null_mut(), Box::into_raw(Box::new(make())));
            if self.queue.compare_exchange(none, new, Ordering::AcqRel, Ordering::Acquire).is_err()
            {
                // SAFETY: it was never published.
                drop(unsafe { Box::from_raw(new) });
            }
            self.get().expect("a queue has just been published")
        })
    }

    /// False in the child of a worker that has forked. Its one thread has nothing to return to.
    fn serves(&self, queue: &Q) -> bool {
        self.get().is_some_and(|current| std::ptr::eq(current, queue))
    }

    fn start(&self, Start(count): Start, not_started: impl Fn()) {
        for _ in 0..count {
            if os::threads_were_killed() || !os::spawn(self.name, self.body) {
                self.short_staffed.store(true, Ordering::Relaxed);
                not_started();
            }
        }
    }

    fn forget(&self) {
        self.queue.store(std::ptr::null_mut(), Ordering::Release);
    }
}

impl<T: 'static> Team<Pool<T>> {
    fn push(&self, width: impl FnOnce() -> usize, ticket: T) {
        let pool = self.get_or(|| Pool::new(width()));
        self.start(pool.push(ticket), || pool.not_started());
    }

    fn serve(&self, serve: impl Fn(&Pool<T>, T)) {
        let Some(pool) = self.get() else { return };
        let mut has_served = false;
        while self.serves(pool)
            && let Some((ticket, start)) = pool.next(std::mem::replace(&mut has_served, true))
        {
            self.start(start, || pool.not_started());
            serve(pool, ticket);
        }
    }
}

/// Abandons the queues, whose threads are gone.
pub fn forget() {
    COMPUTE.forget();
    TASKS.forget();
    WATCHERS.forget();
}

/// Abandons the queues, and has each of their threads end as soon as it is idle.
pub fn stop() {
    let (compute, tasks, watchers) = (COMPUTE.get(), TASKS.get(), WATCHERS.get());
    forget();
    compute.inspect(|crew| crew.stop());
    tasks.inspect(|pool| pool.stop());
    watchers.inspect(|pool| pool.stop());
}

fn with_crew(device: &Device, call: impl FnOnce(&Compute) -> Start) {
    let crew = COMPUTE.get_or(|| Crew::new(device.info.compute_units as usize));
    COMPUTE.start(call(crew), || crew.not_started());
}

/// Has a command run on `device`, which is the host, unless a thread that waits for it is quicker.
pub fn push_compute(device: &Device, command: Arc<Command>) {
    with_crew(device, |crew| crew.push(command));
}

/// Says that no worker need wake up for a command.
pub fn retract_compute(command: &Arc<Command>) {
    COMPUTE.get().and_then(|crew| crew.retract(|queued| Arc::ptr_eq(queued, command)));
}

/// Asks some of the threads of `device`, which is the host, to take part in a job.
pub fn invite(device: &Device, job: &Arc<Job>, seats: Range<usize>) {
    with_crew(device, |crew| crew.invite(job, seats));
}

/// Has a command run that may block.
pub fn push_task(command: Arc<Command>) {
    TASKS.push(|| crate::platform::cores().max(4), command);
}

/// Whether a task may never get a thread.
pub fn tasks_may_stall() -> bool {
    !os::THREADS_ALWAYS_START || TASKS.short_staffed.load(Ordering::Relaxed)
}

/// Has the commands of a lane ended as the device completes them.
pub fn watch(device: &'static Device, lane: &'static Lane) {
    WATCHERS.push(|| WATCHERS_WIDTH, (device, lane));
}

/// Sends `ready` on its way, but runs a chain of commands that `stay` on this thread. It returns
/// how many it ran.
fn follow(mut ready: Commands, thread: usize, stays: impl Fn(&Command) -> bool) -> u64 {
    let mut count = 0;
    loop {
        let own = ready.iter().position(|next| stays(next)).map(|index| ready.remove(index));
        run::dispatch(std::mem::take(&mut ready));
        let Some(command) = own else { return count };
        command.prefetch();
        run::run(&command, thread, &mut ready);
        count += 1;
    }
}

fn compute() {
    let Some(crew) = COMPUTE.get() else { return };
    let (seat, mut dozes) = (crew.arrive(), false);
    while COMPUTE.serves(crew)
        && let Some((duty, start)) = crew.next(seat, dozes)
    {
        COMPUTE.start(start, || crew.not_started());
        let mut ready = Commands::new();
        let began = matches!(duty, Duty::Run(_)).then(falx_hal::now);
        match duty {
            Duty::Run(command) => {
                command.prefetch();
                run::run(&command, seat, &mut ready);
            }
            Duty::Help(job) => job.help(seat, &mut ready),
        }
        // A chain stays on this thread, as long as that keeps nothing else waiting.
        let stays = |next: &Command| matches!(next.route, Route::Compute(_)) && crew.is_empty();
        let count = 1 + follow(ready, seat, stays);
        dozes = began.is_some_and(|began| falx_hal::now() - began < count * 2 * BRIEF_NS);
    }
}

fn run_tasks() {
    TASKS.serve(|pool, command| {
        let mut ready = Commands::new();
        run::run(&command, run::GUEST, &mut ready);
        drop(command);
        follow(ready, run::GUEST, |next| {
            matches!(next.route, Route::Task | Route::Blocking(_)) && pool.is_empty()
        });
    });
}

fn watch_lanes() {
    WATCHERS.serve(|_, (device, lane)| lane.watch(device));
}
