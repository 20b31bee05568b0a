//! Queues.

use crate::command::{Command, Commands, wait::Waiter};
use crate::error::{ErrorSink, ensure};
use crate::platform::Device;
use crate::sync::{AtomicUsize, Lock, Ordering, push_pruning};
use crate::{AsyncErrors, Context, Object, Result, lifecycle};
use falx_hal::Aspect;
use std::collections::VecDeque;
use std::sync::Arc;

/// The commands of a queue, oldest first. Finished ones are dropped lazily, so that finishing a
/// command does not touch its queue.
type Backlog = Lock<VecDeque<Arc<Command>>>;

/// For drains: the backlog of every queue that exists or has left unfinished commands.
static BACKLOGS: Lock<Vec<Arc<Backlog>>> = Lock::new(Vec::new());

/// How a queue behaves.
#[derive(Clone, Copy, Debug, Default)]
pub struct QueueOptions {
    /// Each command waits for the one before.
    pub in_order: bool,
    /// Commands record their times.
    pub profiling: bool,
}

/// Takes commands for one device. Dropping it does not wait for them.
pub struct Queue {
    /// Its device.
    pub device: &'static Device,
    /// How it behaves.
    pub options: QueueOptions,
    pub(crate) sink: Arc<ErrorSink>,
    /// Which of the device's streams it uses.
    pub(crate) lane: usize,
    backlog: Arc<Backlog>,
    /// How many follow-ups it has had.
    follow_ups: AtomicUsize,
}

/// How to lay out a reduction over a range as work-groups.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ReductionShape {
    /// The size of a work-group: a power of two.
    pub group_size: usize,
    /// The number of work-groups: at least 1.
    pub groups: usize,
    /// Whether each work-group should take a contiguous chunk, rather than stride over the range.
    pub contiguous: bool,
}

impl Queue {
    /// Makes a queue, in the platform's default context unless another is given.
    pub fn new(
        context: Option<Arc<Context>>,
        device: &'static Device,
        options: QueueOptions,
        handler: Option<Object>,
    ) -> Result<Arc<Self>> {
        let context = context.unwrap_or_else(|| device.platform().default_context().clone());
        context.check_has(device)?;
        device.check()?;
        let can_profile = device.info.aspects.has(Aspect::QueueProfiling);
        ensure!(
            can_profile || !options.profiling,
            FeatureNotSupported,
            "{} cannot profile",
            device.info.name
        );
        let backlog = Arc::<Backlog>::default();
        let queue = Arc::new_cyclic(|queue| Self {
            device,
            options,
            sink: ErrorSink::new(queue.clone(), context, handler),
            lane: device.lanes.assign(),
            backlog: backlog.clone(),
            follow_ups: AtomicUsize::new(0),
        });
        register(backlog);
        Ok(queue)
    }

    /// Its context.
    pub fn context(&self) -> &Arc<Context> {
        &self.sink.context
    }

    /// Adds a command, and gives the one that it must follow.
    pub(crate) fn append(&self, command: &Arc<Command>) -> Option<Arc<Command>> {
        let mut backlog = self.backlog.lock();
        while backlog.front().is_some_and(|old| old.is_finished()) {
            backlog.pop_front();
        }
        if backlog.len() == backlog.capacity() {
            backlog.retain(|old| !old.is_finished());
            let length = backlog.len();
            backlog.reserve(length);
        }
        let previous =
            backlog.back().filter(|old| self.options.in_order && !old.is_stale()).cloned();
        backlog.push_back(command.clone());
        previous
    }

    /// Whether every command has finished.
    pub fn is_empty(&self) -> bool {
        self.backlog.lock().iter().rev().all(|command| command.is_finished() || command.is_stale())
    }

    /// Waits for the commands that have been submitted so far.
    pub fn wait(&self) -> Result<()> {
        let mut waiter = Waiter::new();
        let mut follow_ups = self.follow_ups.load(Ordering::Acquire);
        let mut commands = unfinished_in(&self.backlog, |_| true);
        if !self.device.info.is_host {
            // One wait for the newest event covers the whole stream.
            commands.reverse();
        }
        let mut outcome = Ok(());
        loop {
            outcome = outcome.and(waiter.wait_all(&commands));
            let before =
                std::mem::replace(&mut follow_ups, self.follow_ups.load(Ordering::Acquire));
            if before == follow_ups {
                break;
            }
            commands = unfinished_in(&self.backlog, |command| command.is_follow_up);
        }
        outcome.or_else(|never| {
            self.backlog.lock().retain(|command| !command.is_stale());
            never.explain()
        })
    }

    /// Takes the asynchronous errors that have arisen so far.
    pub fn take_errors(&self) -> Option<AsyncErrors> {
        self.sink.take()
    }

    /// Takes the errors to deliver as the user's last reference goes. During exit there are none
    /// for the default handler, which would change the exit status.
    pub fn take_last_errors(&self) -> Option<AsyncErrors> {
        self.take_errors().filter(|errors| errors.handler().is_some() || !lifecycle::is_exiting())
    }

    /// Lays out a reduction over `items` work-items that each need some local memory.
    pub fn reduction_shape(&self, items: usize, local_bytes_per_item: usize) -> ReductionShape {
        let info = &self.device.info;
        let (preferred, groups_per_unit) = if info.is_host { (32, 16) } else { (256, 8) };
        let fitting = info.local_memory_bytes as usize / local_bytes_per_item.max(1);
        let group_size =
            1 << fitting.min(info.max_group_items as usize).clamp(1, preferred).ilog2();
        let groups =
            items.div_ceil(group_size).clamp(1, info.compute_units as usize * groups_per_unit);
        ReductionShape { group_size, groups, contiguous: info.is_host }
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        // Finished commands would keep the handler and the context alive.
        self.backlog.lock().retain(|command| !command.is_finished());
    }
}

fn register(backlog: Arc<Backlog>) {
    let in_use = |old: &Arc<Backlog>| {
        Arc::strong_count(old) > 1 || old.lock().iter().rev().any(|command| !command.is_finished())
    };
    push_pruning(&mut BACKLOGS.lock(), backlog, in_use);
}

/// Adds a command that completes the work of one from `queue`, so that waits and drains cover it.
pub(crate) fn add_follow_up(queue: Option<Arc<Queue>>, command: &Arc<Command>) {
    if let Some(queue) = queue {
        queue.backlog.lock().push_front(command.clone());
        queue.follow_ups.fetch_add(1, Ordering::Release);
    } else {
        register(Arc::new(Lock::new([command.clone()].into())));
    }
}

fn unfinished_in(backlog: &Backlog, wanted: impl Fn(&Command) -> bool) -> Commands {
    let mut backlog = backlog.lock();
    backlog.retain(|command| !command.is_finished());
    backlog.iter().filter(|command| wanted(command)).cloned().collect()
}

/// The `wanted` commands of all queues that have not finished.
pub(crate) fn unfinished(wanted: impl Fn(&Command) -> bool) -> Vec<Arc<Command>> {
    let backlogs = BACKLOGS.lock().clone();
    let wanted = |command: &Command| !command.is_stale() && wanted(command);
    backlogs.iter().flat_map(|backlog| unfinished_in(backlog, wanted)).collect()
}
