//! Streams and events. All of a device's streams go into its one queue, so none has to wait for another.

use crate::{
    clock::Timestamp, context::Context, program::VulkanProgram, queue::Recorder, transfer,
};
use falx_hal::{Event, KernelLaunch, Region, Result, Stream, Strided};
use std::any::Any;

pub struct VulkanStream {
    context: &'static Context,
    /// Whether a timed command has begun. All of it goes into one batch, or its time would include the host's.
    is_timing: bool,
}

struct VulkanEvent {
    context: &'static Context,
    value: u64,
    timestamp: Option<Timestamp>,
}

impl VulkanStream {
    pub fn new(context: &'static Context) -> Self {
        Self { context, is_timing: false }
    }

    fn finish(&self, recorder: Recorder) -> Result<()> {
        if self.is_timing { Ok(()) } else { recorder.finish() }
    }
}

impl Stream for VulkanStream {
    unsafe fn launch(&mut self, launch: KernelLaunch<'_>) -> Result<()> {
        let program = (launch.program as &dyn Any).downcast_ref::<VulkanProgram>();
        self.finish(program.expect("this device has loaded it").record(&launch)?)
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
                timestamp: None,
            }));
        }
        let recorder = context.queue.record()?;
        let (value, timestamp) = (recorder.value(), Some(Timestamp::write(context, &recorder)?));
        self.is_timing = !self.is_timing;
        self.finish(recorder)?;
        Ok(Box::new(VulkanEvent { context, value, timestamp }))
    }

    fn wait_for(&mut self, _: &dyn Event) -> Result<()> {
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
