//! Queues.

use crate::backlog::Backlog;
use crate::command::{Command, Route, graph::Graph, lane::Lane, lanes::Lease, wait::Waiter};
use crate::error::{ErrorSink, ensure};
use crate::platform::Device;
use crate::sync::{AtomicBool, AtomicUsize, Lock, Ordering};
use crate::watch::Awaited;
use crate::{AsyncErrors, Context, Deliver, Object, Result, lifecycle, os};
use falx_hal::{self as hal, Stream};
use std::sync::{Arc, Weak};

pub(crate) use crate::backlog::unfinished;

/// How a queue behaves.
#[derive(Clone, Copy, Debug, Default)]
pub struct QueueOptions {
    /// Each command waits for the one before.
    pub in_order: bool,
    /// Commands record their times.
    pub profiling: bool,
    /// How its commands rank beside those of other queues.
    pub priority: hal::Priority,
}

/// Takes commands for one device. Dropping it does not wait for them.
pub struct Queue {
    /// Its device.
    pub device: &'static Device,
    /// How it behaves.
    pub options: QueueOptions,
    /// Counts queues from 1.
    pub(crate) number: u64,
    pub(crate) sink: Arc<ErrorSink>,
    /// Its own stream. An out-of-order queue uses others too, unless it is confined to this.
    pub(crate) lane: &'static Lane,
    is_confined: AtomicBool,
    pub(crate) lease: Option<Arc<Lease>>,
    pub(crate) backlog: Arc<Backlog>,
    /// The graph that it is recording to, and a flag that is quicker to ask.
    graph: Lock<Weak<Graph>>,
    is_recording: AtomicBool,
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
        Self::on_stream(context, device, options, handler, None)
    }

    /// The same, with all its commands in a stream of the user's if one is given. That is dropped
    /// when the queue and its commands have gone.
    pub(crate) fn on_stream(
        context: Option<Arc<Context>>,
        device: &'static Device,
        options: QueueOptions,
        handler: Option<Object>,
        stream: Option<Box<dyn Stream>>,
    ) -> Result<Arc<Self>> {
        let context = context.unwrap_or_else(|| device.platform().default_context().clone());
        let device = context.working_device(device)?;
        device.check()?;
        if options.profiling {
            device.check_profiling()?;
        }
        let lease = stream.map(|stream| Arc::new(device.lanes.adopt(device, stream)));
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        Ok(Arc::new_cyclic(|queue| Self {
            device,
            options,
            number: COUNT.fetch_add(1, Ordering::Relaxed) as u64 + 1,
            sink: ErrorSink::new(queue.clone(), context, handler),
            lane: lease
                .as_ref()
                .map_or_else(|| device.lanes.assign(options.priority), |lease| lease.lane),
            is_confined: AtomicBool::new(
                options.in_order || lease.is_some() || options.priority == hal::Priority::High,
            ),
            lease,
            backlog: Backlog::new(),
            graph: Lock::default(),
            is_recording: AtomicBool::new(false),
            follow_ups: AtomicUsize::new(0),
        }))
    }

    /// Lends its stream, which from now on gets all its commands.
    pub(crate) fn with_stream<R>(
        &self,
        call: impl FnOnce(&mut dyn Stream) -> hal::Result<R>,
    ) -> Result<R> {
        self.is_confined.store(true, Ordering::Relaxed);
        self.lane.expose(self.device, call)
    }

    /// Whether its independent commands may go into different streams.
    pub(crate) fn overlaps(&self) -> bool {
        !self.is_confined.load(Ordering::Relaxed)
    }

    /// The way of its kernels.
    pub(crate) fn route(&self) -> Route {
        let device = self.device;
        if device.info.is_host { Route::Compute(device) } else { Route::Stream(device, self.lane) }
    }

    pub(crate) fn is_recording(&self) -> bool {
        self.is_recording.load(Ordering::Relaxed)
    }

    /// The graph that it is recording to.
    pub fn recorded_graph(&self) -> Option<Arc<Graph>> {
        self.graph.lock().upgrade()
    }

    /// Returns false if it is recording already.
    pub(crate) fn start_recording(&self, graph: &Arc<Graph>) -> bool {
        let mut own = self.graph.lock();
        let is_free = !self.is_recording.swap(true, Ordering::Relaxed);
        if is_free {
            *own = Arc::downgrade(graph);
        }
        is_free
    }

    pub(crate) fn stop_recording(&self) {
        let mut own = self.graph.lock();
        *own = Weak::new();
        self.is_recording.store(false, Ordering::Relaxed);
    }

    /// Its context.
    pub fn context(&self) -> &Arc<Context> {
        &self.sink.context
    }

    /// Whether every command has finished.
    pub fn is_empty(&self) -> bool {
        let awaited = Awaited::queue(self);
        let is_empty = self.backlog.all(|command| command.is_finished() || command.is_stale());
        is_empty.then(|| awaited.seen()).is_some()
    }

    /// Waits for the commands that have been submitted so far.
    pub fn wait(&self) -> Result<()> {
        ensure!(
            !self.is_recording(),
            Invalid,
            "a queue cannot be waited for while it records to a graph; call `end_recording` first"
        );
        let (mut waiter, awaited) = (Waiter::new(), Awaited::queue(self));
        let mut follow_ups = self.follow_ups.load(Ordering::Acquire);
        let mut commands = self.backlog.unfinished(|_| true);
        if !self.device.info.is_host {
            // One wait for the newest command covers its whole stream.
            commands.reverse();
            commands.iter().for_each(|command| command.note_bystander());
        }
        let mut outcome = Ok(());
        loop {
            outcome = outcome.and(waiter.wait_all(&commands));
            let before =
                std::mem::replace(&mut follow_ups, self.follow_ups.load(Ordering::Acquire));
            if before == follow_ups {
                break;
            }
            commands = self.backlog.unfinished(|command| command.is_follow_up);
        }
        awaited.waited("a queue");
        outcome.map_err(|never| {
            self.backlog.prune(|command| command.is_stale());
            never.explain()
        })
    }

    /// Takes the asynchronous errors that have arisen so far.
    pub fn take_errors(&self) -> Option<AsyncErrors> {
        self.sink.take()
    }

    /// Says that the program's last reference is going, and takes the errors to deliver now. During
    /// exit, those for the default handler are only printed, as it would change the exit status.
    /// Errors that arise later go to `deliver`.
    pub fn abandon(&self, deliver: Option<Deliver>) -> Option<AsyncErrors> {
        let mut errors = self.take_errors();
        let unhandled =
            errors.take_if(|errors| errors.handler().is_none() && lifecycle::is_exiting());
        self.sink.abandon(deliver);
        for error in unhandled.iter().flat_map(|unhandled| &unhandled.errors) {
            os::warn(format_args!("asynchronous error: {error}"));
        }
        errors
    }

    /// Lays out a reduction over `items` work-items that each need some local memory.
    pub fn reduction_shape(&self, items: usize, local_bytes_per_item: usize) -> ReductionShape {
        let info = &self.device.info;
        let is_cpu = info.device_type == hal::DeviceType::Cpu;
        let (preferred, groups_per_unit) = if is_cpu { (32, 16) } else { (256, 8) };
        let fitting = info.local_memory_bytes as usize / local_bytes_per_item.max(1);
        let group_size =
            1 << fitting.min(info.max_group_items as usize).clamp(1, preferred).ilog2();
        let units = info.compute_units as usize;
        let filling = items.div_ceil(group_size).clamp(1, units * groups_per_unit);
        // A GPU deals further groups to the multiprocessors that finish first, which pays while
        // each work-item still has a few dozen indices.
        let balancing = if is_cpu { 0 } else { (items / (32 * group_size)).min(units * 96) };
        let groups = filling.max(balancing);
        ReductionShape { group_size, groups, contiguous: is_cpu }
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        // Finished commands would keep the handler and the context alive.
        self.backlog.prune(|_| false);
    }
}

/// Adds a command that completes the work of one from `queue`, so that waits and drains cover it.
pub(crate) fn add_follow_up(queue: Option<Arc<Queue>>, command: &Arc<Command>) {
    if let Some(queue) = queue {
        queue.backlog.prepend(command);
        queue.follow_ups.fetch_add(1, Ordering::Release);
    } else {
        Backlog::new().prepend(command);
    }
}
