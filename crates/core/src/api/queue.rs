//! Queues.

use super::replay::Graph;
use crate::device::error::{Result, ensure};
use crate::device::{Device, context::Context, module::Object};
use crate::graph::queue::{CommandQueue, QueueOptions};
use falx_base::sync::{AtomicBool, Lock, Ordering};
use falx_hal::Stream;
use std::sync::{Arc, Weak};

/// Takes commands for one device. Dropping it does not wait for them.
pub struct Queue {
    commands: CommandQueue,
    /// The graph that it is recording to, and a flag that is quicker to ask.
    graph: Lock<Weak<Graph>>,
    is_recording: AtomicBool,
}

impl std::ops::Deref for Queue {
    type Target = CommandQueue;

    fn deref(&self) -> &CommandQueue {
        &self.commands
    }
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
        // A device that has kernels by now gets the queue's stream ready too.
        crate::program::preload::start(device);
        let commands = CommandQueue::new(context, device, options, handler, stream)?;
        Ok(Arc::new(Self {
            commands,
            graph: Lock::default(),
            is_recording: AtomicBool::new(false),
        }))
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

    /// Waits for the commands that have been submitted so far.
    pub fn wait(&self) -> Result<()> {
        ensure!(
            !self.is_recording(),
            Invalid,
            "a queue cannot be waited for while it records to a graph; call `end_recording` first"
        );
        self.commands.wait()
    }

    /// Lays out a reduction over `items` work-items that each need some local memory.
    pub fn reduction_shape(&self, items: usize, local_bytes_per_item: usize) -> ReductionShape {
        let info = &self.device.info;
        let has_few_threads = info.has_few_threads();
        let (preferred, groups_per_unit) = if has_few_threads { (32, 16) } else { (256, 8) };
        let fitting = info.local_memory_bytes as usize / local_bytes_per_item.max(1);
        let group_size =
            1 << fitting.min(info.max_group_items as usize).clamp(1, preferred).ilog2();
        let units = info.compute_units as usize;
        let filling = items.div_ceil(group_size).clamp(1, units * groups_per_unit);
        // A GPU deals further groups to the multiprocessors that finish first, which pays while
        // each work-item still has a few dozen indices.
        let balancing =
            if has_few_threads { 0 } else { (items / (32 * group_size)).min(units * 96) };
        let groups = filling.max(balancing);
        ReductionShape { group_size, groups, contiguous: has_few_threads }
    }
}
