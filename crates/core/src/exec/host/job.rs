//! Runs a command on the host's own cores: on one thread, or as a job that several share.

use super::{HostThreads, spread::Spread};
use crate::device::error::{Error, Result};
use crate::exec::node::Nodes;
use crate::exec::{Client, Command, Work, kernel::Workspace, operation::Operation};
use falx_base::sched::{compute_pool, split::Split};
use falx_base::sync::{Ordering, SpinLock};
use falx_hal as hal;
use std::{ptr::NonNull, sync::Arc};

/// Work that takes less than this is done before other threads could be of help.
pub const BRIEF_NS: u64 = 5_000;

/// Runs the operations of a claimed command from `first` on, and ends it. If one is shared, the
/// thread that completes it carries on with the rest.
pub(super) fn run<C: Client>(
    host: &'static HostThreads<C>,
    command: &Command<C>,
    (mut work, first): (Box<Work>, usize),
    thread: usize,
    ready: &mut Nodes<C>,
) {
    let threads = host.device.info.compute_units;
    let (mut index, mut outcome) = (first, Ok(()));
    while outcome.is_ok()
        && let Some(operation) = work.operation(index)
    {
        let (total, grain) = operation.begin_on_host(threads.into());
        match run_alone(operation, total, grain, threads) {
            Ok(done) if done < total => {
                let split = Split::new(done..total, grain, threads as usize);
                let job = Job::share(host, command, (work, index), split, thread);
                let Some(rest) = job.join(thread) else { return };
                (_, work, outcome) = rest;
            }
            alone => outcome = alone.map(drop),
        }
        index += 1;
    }
    C::end(command, work, outcome, ready);
}

/// Runs all of an operation on this thread.
pub fn run_whole(operation: Operation<'_>) -> Result<()> {
    let (total, _) = operation.begin_on_host(1);
    operation.run_part(0..total, &mut Workspace::new())
}

/// Runs as much as is not worth sharing among `threads`, and returns how many units that was.
fn run_alone(operation: Operation<'_>, total: u64, grain: u64, threads: u32) -> Result<u64> {
    let workspace = &mut Workspace::new();
    if total <= grain || threads == 1 {
        return operation.run_part(0..total, workspace).map(|()| total);
    }
    // A launch that is expected to be brief starts alone, and looks at the clock as it goes.
    let Some(pace) = operation.pace().filter(|pace| total <= pace.load(Ordering::Relaxed)) else {
        return Ok(0);
    };
    let (start, step, mut done) = (hal::now(), (total / 8).max(1).next_multiple_of(grain), 0);
    while done < total {
        operation.run_part(done..total.min(done + step), workspace)?;
        done += step;
        if done < total && hal::now() - start > 2 * BRIEF_NS {
            pace.store(0, Ordering::Relaxed);
            break;
        }
    }
    Ok(done)
}

/// An operation that several threads run together.
pub(crate) struct Job<C: 'static> {
    host: &'static HostThreads<C>,
    split: Split,
    spread: Spread,
    /// Shared by the threads that have a part of the split, and then owned by the last.
    work: NonNull<Work>,
    /// Which of the work's operations it is.
    index: usize,
    /// The last thread takes both, so that a late invitation keeps nothing alive.
    command: SpinLock<Option<Command<C>>>,
    failure: SpinLock<Option<Error>>,
}

// SAFETY: running a part only reads plain data of the work, and the work itself is `Send`.
unsafe impl<C: Client> Send for Job<C> {}
// SAFETY: as above.
unsafe impl<C: Client> Sync for Job<C> {}

/// Asks a worker to take part in a job.
pub(super) struct Invitation<C: 'static>(pub Arc<Job<C>>);

impl<C> Clone for Invitation<C> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<C> compute_pool::Job for Invitation<C> {
    fn is_over(&self) -> bool {
        self.0.split.is_done()
    }
}

impl<C: Client> Job<C> {
    fn share(
        host: &'static HostThreads<C>,
        command: &Command<C>,
        (work, index): (Box<Work>, usize),
        split: Split,
        thread: usize,
    ) -> Arc<Self> {
        // A thread without a partition of its own stands in for the last worker.
        let workers = 0..split.width() - usize::from(thread >= split.width());
        let job = Arc::new(Self {
            host,
            split,
            spread: Spread::new(thread),
            work: NonNull::from(Box::leak(work)),
            index,
            command: SpinLock::new(Some(command.clone())),
            failure: SpinLock::default(),
        });
        command.slot.lock().job = Some(job.clone());
        command.jobs.fetch_add(1, Ordering::Release);
        host.with_pool(|pool| pool.invite(&Invitation(job.clone()), workers));
        job
    }

    /// Takes part for as long as there is something to take, and carries on if that completes it.
    pub fn help(&self, thread: usize, ready: &mut Nodes<C>) {
        match self.join(thread) {
            Some((command, work, Ok(()))) => {
                run(self.host, &command, (work, self.index + 1), thread, ready)
            }
            Some((command, work, failure)) => C::end(&command, work, failure, ready),
            None => {}
        }
    }

    /// Takes part. The one thread that sees all done gets the command, its work and the outcome.
    fn join(&self, thread: usize) -> Option<(Command<C>, Box<Work>, Result<()>)> {
        let mut workspace = Workspace::new();
        let is_last = self.split.join(thread, |part| {
            self.spread.check(thread);
            // SAFETY: the work lives until every part, this one included, is reported done.
            let work = unsafe { self.work.as_ref() };
            let operation = work.operation(self.index).expect("a job has an operation");
            // One part's time stands for all. If that is too hopeful, `run_alone` soon notices.
            let pace = operation.pace().filter(|_| self.split.is_in_middle(&part));
            let (start, units) = (pace.map(|_| hal::now()), part.end - part.start);
            if let Err(error) = operation.run_part(part, &mut workspace) {
                self.failure.lock().get_or_insert(error);
            }
            if let Some((pace, start)) = pace.zip(start) {
                pace.store(
                    units.saturating_mul(BRIEF_NS) / (hal::now() - start).max(1),
                    Ordering::Relaxed,
                );
            }
        });
        let command = is_last.then(|| self.command.lock().take())??;
        let outcome = self.failure.lock().take().map_or(Ok(()), Err);
        // SAFETY: all parts are done, and only one thread is told so.
        Some((command, unsafe { Box::from_raw(self.work.as_ptr()) }, outcome))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use falx_base::sched::compute_pool::{ComputePool, Duty};

    const THREADS: usize = 128;

    #[derive(Clone)]
    struct Endless;

    impl compute_pool::Job for Endless {
        fn is_over(&self) -> bool {
            false
        }
    }

    #[test]
    fn each_worker_starts_on_the_same_partition_whoever_comes_first() {
        for thread in (0..THREADS).chain([crate::exec::GUEST]) {
            let mut parts = Vec::new();
            Split::new(0..1 << 27, 64, THREADS).join(thread, |part| parts.push(part));
            assert_eq!(parts[0].start, (thread.min(THREADS - 1) as u64) << 20);
            // It takes thousands of work-groups at a time, and all of its own before any others.
            assert!(parts[..64].windows(2).all(|pair| pair[0].end == pair[1].start));
            assert_eq!(parts[63].end - parts[0].start, 1 << 20);
        }
    }

    #[test]
    fn an_invitation_reaches_every_worker_and_no_thread_passes_it_to_many() {
        let pool = ComputePool::<(), Endless>::new(THREADS);
        let (mut starts, mut workers) = (vec![pool.invite(&Endless, 0..THREADS).0], Vec::new());
        while workers.len() < starts.iter().sum() {
            workers.push(pool.arrive());
            let Some((Duty::Help(Endless), start)) = pool.next(workers[workers.len() - 1], false)
            else {
                panic!("a thread was started for nothing")
            };
            starts.push(start.0);
        }
        workers.sort_unstable();
        assert_eq!(workers, Vec::from_iter(0..THREADS));
        assert!(starts.iter().all(|&count| count <= 12));
    }
}
