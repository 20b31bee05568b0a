//! An in-order command queue.

use crate::event::{ClEvent, Command, Opening, Tail};
use crate::sys::{self, Owned, Status};
use crate::{device::ClDevice, error::foreign, platform::Version, program::ClKernel, query::Usm};
use falx_hal::{Event, KernelLaunch, Region, Result, Stream, Strided};
use opencl_sys::*;
use std::{any::Any, ptr, sync::Arc};

pub struct ClStream {
    pub device: ClDevice,
    queue: Owned<sys::Queue>,
    /// The user's out-of-order queue, if this works beside one.
    pub stands_for: Option<Owned<sys::Queue>>,
    /// The span that a timed event has opened, and that the next one closes.
    span: Option<Span>,
}

struct Span {
    first: Opening,
    last: Option<Arc<Command>>,
}

impl ClStream {
    pub fn new(device: ClDevice) -> Status<Self> {
        let (api, context, id) =
            (device.context.api, device.context.handle()?, device.description.id);
        // Queues with and without profiling share a stream.
        let can_profile = device.description.why_no_profiling.is_none();
        let flags = if can_profile { CL_QUEUE_PROFILING_ENABLE } else { 0 };
        // SAFETY: the device is in the context and has these flags, and the list ends with zero.
        let queue = unsafe {
            let queue = if device.description.version >= Version(2, 0) {
                let properties = [CL_QUEUE_PROPERTIES.into(), flags, 0];
                api.clCreateCommandQueueWithProperties(context, id, properties.as_ptr())
            } else {
                api.clCreateCommandQueue(context, id, flags)
            };
            Owned::new(api, queue?)
        };
        Ok(Self::adopt(device, queue))
    }

    /// Uses an in-order queue of the device in its context.
    pub fn adopt(device: ClDevice, queue: Owned<sys::Queue>) -> Self {
        Self { device, queue, stands_for: None, span: None }
    }

    pub fn handle(&self) -> sys::Queue {
        self.queue.handle()
    }

    /// Makes one `clEnqueue…` call, given the queue and where to put an event.
    pub fn enqueue(&mut self, call: impl FnOnce(sys::Queue, *mut sys::Event) -> Status) -> Status {
        if self.span.is_none() {
            return call(self.handle(), ptr::null_mut());
        }
        let command = self.command(true, call)?;
        if let Some(span) = &mut self.span {
            span.first.get_or_init(|| command.clone());
            span.last = Some(command);
        }
        Ok(())
    }

    fn command(
        &self,
        timed: bool,
        call: impl FnOnce(sys::Queue, *mut sys::Event) -> Status,
    ) -> Status<Arc<Command>> {
        let mut event = sys::Event::default();
        call(self.handle(), &mut event)?;
        // SAFETY: the call has made the event.
        let event = unsafe { Owned::new(self.queue.api, event) };
        Ok(Command::new(event, timed.then_some(&self.device.clock)))
    }

    /// A driver may hold commands back until this.
    fn flush(&self) -> Result<()> {
        // SAFETY: the queue is alive.
        Ok(unsafe { self.queue.api.clFlush(self.handle()) }?)
    }

    fn mark(&mut self, timed: bool) -> Status<ClEvent> {
        let span = self.span.take_if(|_| timed);
        let opens = (timed && span.is_none()).then(Opening::default);
        let api = self.queue.api;
        let command = match span.and_then(|span| span.last) {
            Some(last) => last,
            // SAFETY: without a list, a marker follows all earlier commands.
            None => self.command(timed, |queue, event| unsafe {
                api.clEnqueueMarkerWithWaitList(queue, 0, ptr::null(), event)
            })?,
        };
        if let Some(first) = opens.clone() {
            self.span = Some(Span { first, last: None });
        }
        Ok(ClEvent::new(command, opens))
    }
}

impl Stream for ClStream {
    unsafe fn launch(&mut self, launch: KernelLaunch<'_>) -> Result<()> {
        let kernel = (launch.program as &dyn Any).downcast_ref::<ClKernel>();
        // SAFETY: the caller keeps the same contract.
        unsafe { kernel.ok_or_else(|| foreign("the kernel"))?.launch(&launch, self) }?;
        self.flush()
    }

    unsafe fn copy(&mut self, target: Strided, source: Strided, region: Region) -> Result<()> {
        // SAFETY: the caller keeps the same contract.
        unsafe { self.copy_region(target, source, region) }?;
        self.flush()
    }

    unsafe fn fill(&mut self, target: Strided<'_>, pattern: &[u8], region: Region) -> Result<()> {
        // SAFETY: the caller keeps the same contract.
        unsafe { self.fill_region(target, pattern, region) }?;
        self.flush()
    }

    unsafe fn prefetch(&mut self, address: usize, bytes: usize) -> Result<()> {
        if self.device.description.usm == Usm::Intel {
            let intel = &self.device.context.platform.extensions;
            // SAFETY: the driver checks the range. This is a hint, which it may lack or refuse.
            let _ = self.enqueue(|queue, event| unsafe {
                intel.clEnqueueMigrateMemINTEL(queue, address, bytes, 0, 0, ptr::null(), event)
            });
        }
        self.flush()
    }

    fn record(&mut self, timed: bool) -> Result<Box<dyn Event>> {
        let event = self.mark(timed);
        if event.is_err() {
            // Nothing else could tell when the memory that earlier operations use may be freed.
            // SAFETY: the queue is alive.
            unsafe { self.queue.api.clFinish(self.handle()) }?;
        }
        self.flush()?;
        Ok(Box::new(event?))
    }

    fn wait_for(&mut self, event: &dyn Event) -> Result<()> {
        let event = (event as &dyn Any).downcast_ref::<ClEvent>();
        let event = event.ok_or_else(|| foreign("the event"))?.handle();
        let (api, queue) = (self.queue.api, self.handle());
        // SAFETY: the event is alive and of this context, and the driver keeps it for the marker.
        Ok(unsafe { api.clEnqueueMarkerWithWaitList(queue, 1, &event, ptr::null_mut()) }?)
    }

    fn tail(&mut self) -> Option<Box<dyn Event>> {
        // SAFETY: the queue is alive.
        Some(Box::new(Tail(unsafe { Owned::retain(self.queue.api, self.handle()) }.ok()?)))
    }
}
