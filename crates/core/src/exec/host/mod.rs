//! Runs commands on the host's own cores.

mod job;
mod spread;

pub(super) use job::Job;
pub(crate) use job::run_whole;

use super::kernel::KernelRun;
use super::{Client, Command, Executor, GUEST, Moment, Work, follow, state};
use crate::device::{Device, error::Result};
use crate::exec::node::Nodes;
use falx_base::sched::Start;
use falx_base::sched::compute_pool::{ComputePool, Duty};
use falx_base::thread_group::ThreadGroup;
use falx_hal::{self as hal, Priority};
use job::BRIEF_NS;
use std::sync::Arc;

type Pool<C> = ComputePool<Command<C>, job::Invitation<C>>;

/// A pool of threads, which those that wait for its commands join.
pub(crate) struct HostThreads<C: 'static> {
    device: &'static Device,
    threads: ThreadGroup<Pool<C>>,
}

impl<C: Client> HostThreads<C> {
    pub fn new(device: &'static Device) -> &'static Self {
        Box::leak(Box::new(Self { device, threads: ThreadGroup::new(c"falx-compute") }))
    }

    fn with_pool(&'static self, call: impl FnOnce(&Pool<C>) -> Start) {
        let pool =
            self.threads.get_or(|| ComputePool::new(self.device.info.compute_units as usize));
        self.staff(pool, call(pool));
    }

    fn staff(&'static self, pool: &'static Pool<C>, start: Start) {
        self.threads.start(start, move || self.work(pool), || pool.not_started());
    }

    fn work(&'static self, pool: &'static Pool<C>) {
        let (worker, mut dozes) = (pool.arrive(), false);
        while self.threads.serves(pool)
            && let Some((duty, start)) = pool.next(worker, dozes)
        {
            self.staff(pool, start);
            let mut ready = Nodes::new();
            let began = matches!(duty, Duty::Run(_)).then(hal::now);
            match duty {
                Duty::Run(command) => {
                    state::prefetch(&command);
                    C::run(&command, worker, &mut ready);
                }
                Duty::Help(invitation) => invitation.0.help(worker, &mut ready),
            }
            // A chain stays on this thread, as long as that keeps nothing else waiting.
            let stays = |next: &C| {
                next.executor().is_some_and(|own| std::ptr::addr_eq(own, self)) && pool.is_empty()
            };
            let count = 1 + follow(ready, worker, stays);
            dozes = began.is_some_and(|began| hal::now() - began < count * 2 * BRIEF_NS);
        }
    }
}

impl<C: Client> Executor<C> for HostThreads<C> {
    fn device(&self) -> &'static Device {
        self.device
    }

    fn for_queue(&'static self, _: Priority) -> &'static dyn Executor<C> {
        self
    }

    fn issues_ahead(&self) -> bool {
        false
    }

    /// Its launches run side by side, so they cannot share scratch memory.
    fn prepare(&self, kernel: &mut KernelRun) -> Result<()> {
        kernel.begin_probe(self.device.info.compute_units.into(), || true);
        kernel.allocate_scratch()
    }

    fn schedule(&'static self, command: Command<C>, _: &mut Nodes<C>) {
        self.with_pool(|pool| pool.push(command));
    }

    fn retract(&self, command: &Command<C>) {
        self.threads.get().and_then(|pool| pool.retract(|queued| Arc::ptr_eq(queued, command)));
    }

    fn execute(
        &'static self,
        command: &Command<C>,
        work: Box<Work>,
        after: Nodes<C>,
        worker: usize,
        ready: &mut Nodes<C>,
    ) {
        drop(after);
        command.stamp(Moment::Start, hal::now);
        job::run(self, command, (work, 0), worker, ready);
    }

    fn assist(&self, command: &Command<C>, has_news: bool, ready: &mut Nodes<C>) {
        let job = has_news.then(|| command.slot.lock().job.clone());
        job.flatten().inspect(|job| job.help(GUEST, ready));
    }

    fn stop(&self) {
        self.threads.take().inspect(|pool| pool.stop());
    }
}
