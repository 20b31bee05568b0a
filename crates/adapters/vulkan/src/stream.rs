//! Streams and events. All of a device's streams go into its one queue, so a barrier there is all
//! that it takes for one to wait for another.

use crate::{
    clock::Timestamp, context::Context, program::VulkanProgram, queue::Recorder, transfer,
};
use falx_hal::{Event, KernelLaunch, Region, Result, Stream, Strided};
use std::any::Any;

pub struct VulkanStream {
    context: &'static Context,
    /// Whether a timed command has begun. All of it goes into one batch, or its time would include the host's.
    is_timing: bool,
    /// The queue's latest epoch that has an operation which its next one must follow.
    after: u64,
}

struct VulkanEvent {
    context: &'static Context,
    value: u64,
    epoch: u64,
    timestamp: Option<Timestamp>,
}

impl VulkanStream {
    pub fn new(context: &'static Context) -> Self {
        Self { context, is_timing: false, after: 0 }
    }

    fn finish(&mut self, recorder: Recorder) -> Result<()> {
        self.after = recorder.epoch();
        if self.is_timing { Ok(()) } else { recorder.finish() }
    }
}

impl Stream for VulkanStream {
    unsafe fn launch(&mut self, launch: KernelLaunch<'_>) -> Result<()> {
        let program = (launch.program as &dyn Any).downcast_ref::<VulkanProgram>();
        // A timestamp is taken when all that came before it has ended.
        let after = if self.is_timing { u64::MAX } else { self.after };
        self.finish(program.expect("this device has loaded it").record(&launch, after)?)
    }

    unsafe fn copy(
        &mut self,
        target: Strided<'_>,
        source: Strided<'_>,
        region: Region,
    ) -> Result<()> {
        // SAFETY: the caller vouches for both sides.
        unsafe { transfer::copy(self.context, target, source, region) }?
            .map_or(Ok(()), |last| self.finish(last))
    }

    unsafe fn fill(&mut self, target: Strided<'_>, pattern: &[u8], region: Region) -> Result<()> {
        self.finish(transfer::fill(self.context, target, pattern, region)?)
    }

    fn record(&mut self, timed: bool) -> Result<Box<dyn Event>> {
        let context = self.context;
        if !timed {
            return Ok(Box::new(VulkanEvent {
                context,
                value: context.queue.end(),
                epoch: self.after,
                timestamp: None,
            }));
        }
        let recorder = context.queue.record()?;
        let (value, timestamp) = (recorder.value(), Some(Timestamp::write(context, &recorder)?));
        self.is_timing = !self.is_timing;
        self.finish(recorder)?;
        Ok(Box::new(VulkanEvent { context, value, epoch: self.after, timestamp }))
    }

    fn wait_for(&mut self, event: &dyn Event) -> Result<()> {
        let event = (event as &dyn Any).downcast_ref::<VulkanEvent>();
        self.after = self.after.max(event.expect("this device has recorded it").epoch);
        Ok(())
    }
}

impl Event for VulkanEvent {
    fn is_complete(&self) -> Result<bool> {
        self.context.queue.has_reached(self.value)
    }

    fn wait(&self) -> Result<()> {
        self.context.queue.wait(self.value)
    }

    fn time(&self) -> Result<u64> {
        self.timestamp.as_ref().expect("the event is timed").read()
    }
}
