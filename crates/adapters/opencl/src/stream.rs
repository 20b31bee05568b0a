//! An in-order command queue.

use crate::event::{ClEvent, Command, Opening, Progress, Tail};
use crate::sys::{self, Owned, Status};
use crate::{device::ClDevice, error::foreign, platform::Version, program::ClKernel, query::Usm};
use falx_hal::{DeviceType, Event, KernelLaunch, Region, Result, Stream, Strided};
use falx_image::spirv::Features;
use opencl_sys::*;
use std::{any::Any, cell::Cell, ptr, sync::Arc};

pub struct ClStream {
    pub device: ClDevice,
    queue: Arc<Owned<sys::Queue>>,
    /// The user's out-of-order queue, if this works beside one.
    pub stands_for: Option<Owned<sys::Queue>>,
    /// Whether others may put commands into the queue.
    is_shared: Cell<bool>,
    /// The last command, if it has an event.
    last: Option<Arc<Command>>,
    /// Whether an event was asked for since then. The next command probably needs one too, and its
    /// own is much cheaper than a marker.
    was_marked: bool,
    /// Profiling slows every command of a queue, so timed commands have one of their own.
    timed_queue: Option<Owned<sys::Queue>>,
    /// The span that a timed event has opened, and that the next one closes.
    span: Option<Span>,
    progress: Arc<Progress>,
}

struct Span {
    queue: sys::Queue,
    first: Opening,
    last: Option<Arc<Command>>,
}

fn create_queue(device: &ClDevice, flags: u64) -> Status<Owned<sys::Queue>> {
    let (api, context, id) = (device.context.api, device.context.handle()?, device.description.id);
    // SAFETY: the device is in the context, and the list ends with zero.
    unsafe {
        let queue = if device.description.version >= Version(2, 0) {
            let properties = [CL_QUEUE_PROPERTIES.into(), flags, 0];
            api.clCreateCommandQueueWithProperties(context, id, properties.as_ptr())
        } else {
            api.clCreateCommandQueue(context, id, flags)
        };
        Ok(Owned::new(api, queue?))
    }
}

impl ClStream {
    pub fn new(device: ClDevice) -> Status<Self> {
        let queue = create_queue(&device, 0)?;
        Ok(Self { is_shared: Cell::new(false), ..Self::adopt(device, queue) })
    }

    /// Uses an in-order queue of the device in its context.
    pub fn adopt(device: ClDevice, queue: Owned<sys::Queue>) -> Self {
        let (stands_for, last, was_marked, timed_queue, span, progress) = Default::default();
        let (queue, is_shared) = (Arc::new(queue), Cell::new(true));
        Self { device, queue, stands_for, is_shared, last, was_marked, timed_queue, span, progress }
    }

    /// The queue, for others to use too.
    pub fn handle(&self) -> sys::Queue {
        self.is_shared.set(true);
        self.queue.handle()
    }

    /// Makes one `clEnqueue…` call, given the queue and where to put an event.
    pub fn enqueue(&mut self, call: impl FnOnce(sys::Queue, *mut sys::Event) -> Status) -> Status {
        let outcome = self.enqueue_in_span(call);
        self.progress.count();
        outcome
    }

    fn enqueue_in_span(
        &mut self,
        call: impl FnOnce(sys::Queue, *mut sys::Event) -> Status,
    ) -> Status {
        self.last = None;
        let Some(span) = &mut self.span else {
            let queue = self.queue.handle();
            if !std::mem::take(&mut self.was_marked) {
                return call(queue, ptr::null_mut());
            }
            self.last = Some(command(&self.device, false, |event| call(queue, event))?);
            return Ok(());
        };
        let command = command(&self.device, true, |event| call(span.queue, event))?;
        span.first.get_or_init(|| command.clone());
        span.last = Some(command);
        Ok(())
    }

    /// Whether all its commands are known to be complete.
    pub fn is_idle(&self) -> bool {
        let is_complete = |last: &Command| last.is_complete().unwrap_or(false);
        !self.is_shared.get()
            && self.span.is_none()
            && (self.progress.is_idle() || self.last.as_deref().is_some_and(is_complete))
    }

    /// Sends the commands to a device, whose driver may otherwise hold them back. One that runs
    /// them on threads starts them anyway, and would only wake more threads.
    fn start(&self) -> Result<()> {
        if self.device.description.info.device_type != DeviceType::Cpu {
            // SAFETY: the queue is alive.
            unsafe { self.queue.api.clFlush(self.queue.handle()) }?;
        }
        Ok(())
    }

    /// A command that follows `after` and all of `queue`, and that any queue can wait for.
    fn marker(&self, queue: sys::Queue, after: Option<&Command>) -> Status<Arc<Command>> {
        let (api, after) = (self.queue.api, after.map(Command::handle));
        let (count, list) = after.as_ref().map_or((0, ptr::null()), |event| (1, event));
        // SAFETY: the queue and the event are alive and of one context.
        command(&self.device, queue != self.queue.handle(), |event| unsafe {
            api.clEnqueueMarkerWithWaitList(queue, count, list, event)?;
            api.clFlush(queue)
        })
    }

    fn mark(&mut self) -> Status<Arc<Command>> {
        self.was_marked = !self.is_shared.get();
        let known = self.last.take().filter(|_| !self.is_shared.get());
        let marker = known.map_or_else(|| self.marker(self.queue.handle(), None), Ok)?;
        Ok(self.last.insert(marker).clone())
    }

    fn open_span(&mut self) -> Status<ClEvent> {
        let queue = match &self.timed_queue {
            Some(queue) => queue,
            None => self.timed_queue.insert(create_queue(&self.device, CL_QUEUE_PROFILING_ENABLE)?),
        };
        let (queue, before, first) = (queue.handle(), self.mark()?, Opening::default());
        // SAFETY: the queue is alive.
        unsafe { self.queue.api.clFlush(self.queue.handle()) }?;
        let start = self.marker(queue, Some(&before))?;
        (self.last, self.span) = (None, Some(Span { queue, first: first.clone(), last: None }));
        Ok(ClEvent::new(start, Some(first)))
    }

    fn close_span(&mut self, Span { queue, last, .. }: Span) -> Status<ClEvent> {
        let last = match last {
            Some(last) => last,
            // The work may have gone straight into the shared queue.
            None => self.mark().and_then(|work| self.marker(queue, Some(&work)))?,
        };
        // SAFETY: the queue is alive.
        unsafe { self.queue.api.clFlush(queue) }?;
        self.last = Some(self.marker(self.queue.handle(), Some(&last))?);
        self.progress.count();
        Ok(ClEvent::new(last, None))
    }
}

/// Makes a `clEnqueue…` call that gives an event.
fn command(
    device: &ClDevice,
    timed: bool,
    call: impl FnOnce(*mut sys::Event) -> Status,
) -> Status<Arc<Command>> {
    let mut event = sys::Event::default();
    call(&mut event)?;
    // SAFETY: the call has made the event.
    let event = unsafe { Owned::new(device.context.api, event) };
    Ok(Command::new(event, timed.then_some(&device.clock)))
}

impl Stream for ClStream {
    unsafe fn launch(&mut self, launch: KernelLaunch<'_>) -> Result<()> {
        let kernel = (launch.program as &dyn Any).downcast_ref::<ClKernel>();
        // SAFETY: the caller keeps the same contract.
        unsafe { kernel.ok_or_else(|| foreign("the kernel"))?.launch(&launch, self) }?;
        self.start()
    }

    unsafe fn copy(&mut self, target: Strided, source: Strided, region: Region) -> Result<()> {
        // SAFETY: the caller keeps the same contract.
        unsafe { self.copy_region(target, source, region) }?;
        self.start()
    }

    unsafe fn fill(&mut self, target: Strided<'_>, pattern: &[u8], region: Region) -> Result<()> {
        // SAFETY: the caller keeps the same contract.
        unsafe { self.fill_region(target, pattern, region) }?;
        self.start()
    }

    unsafe fn prefetch(&mut self, address: usize, bytes: usize) -> Result<()> {
        if self.device.description.usm == Usm::Intel {
            let intel = &self.device.context.platform.extensions;
            // SAFETY: the driver checks the range. This is a hint, which it may lack or refuse.
            let _ = self.enqueue(|queue, event| unsafe {
                intel.clEnqueueMigrateMemINTEL(queue, address, bytes, 0, 0, ptr::null(), event)
            });
        }
        self.start()
    }

    fn record(&mut self, timed: bool) -> Result<Box<dyn Event>> {
        let event = match self.span.take_if(|_| timed) {
            Some(span) => self.close_span(span),
            None if timed => self.open_span(),
            None => self.mark().map(|last| ClEvent::unflushed(last, self.queue.clone())),
        };
        if event.is_err() {
            // Nothing else could tell when the memory that earlier operations use may be freed.
            for queue in self.timed_queue.iter().chain([&*self.queue]) {
                // SAFETY: the queue is alive.
                unsafe { queue.api.clFinish(queue.handle()) }?;
            }
        }
        Ok(Box::new(event?))
    }

    fn tail(&mut self) -> Option<Box<dyn Event>> {
        let is_intels_cpu =
            self.device.description.target.features.contains(Features::DOUBLE_WIDTH);
        is_intels_cpu.then(|| Box::new(Tail(self.queue.clone(), self.progress.clone())) as _)
    }

    fn wait_for(&mut self, event: &dyn Event) -> Result<()> {
        let event = (event as &dyn Any).downcast_ref::<ClEvent>();
        let (api, after) = (self.queue.api, event.ok_or_else(|| foreign("the event"))?.handle());
        // SAFETY: the event is alive and of this context, and the driver keeps it for the marker.
        Ok(self.enqueue(|queue, event| unsafe {
            api.clEnqueueMarkerWithWaitList(queue, 1, &after, event)
        })?)
    }
}
