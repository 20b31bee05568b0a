//! One device in one context.

use crate::query::Description;
use crate::{clock::Clock, context::Context, memory, program::ClKernel, stream::ClStream};
use falx_hal::{Device, DeviceInfo, DriverCache, Memory, MemoryKind, Program, Result, Stream};
use falx_image::{Binary, Kernel};
use std::sync::Arc;

/// Copies are cheap, and each stream, kernel and allocation has one.
#[derive(Clone)]
pub struct ClDevice {
    pub description: Arc<Description>,
    pub context: Arc<Context>,
    pub clock: Arc<Clock>,
}

impl ClDevice {
    pub fn new(description: Description, context: Arc<Context>) -> Self {
        let clock = Arc::new(Clock::new(context.platform, &description));
        Self { description: Arc::new(description), context, clock }
    }

    /// The same device in another context that has it.
    pub fn in_context(&self, context: Arc<Context>) -> Self {
        Self { context, ..self.clone() }
    }
}

impl Device for ClDevice {
    fn info(&self) -> &DeviceInfo {
        &self.description.info
    }

    fn why_no_profiling(&self) -> Option<&str> {
        self.description.why_no_profiling.as_deref()
    }

    fn allocate(&self, kind: MemoryKind, size: usize, align: usize) -> Result<Box<dyn Memory>> {
        memory::allocate(self, kind, size, align)
    }

    fn load(
        &self,
        kernel: &Kernel,
        binary: &Binary,
        cache: Option<&dyn DriverCache>,
    ) -> Result<Box<dyn Program>> {
        Ok(Box::new(ClKernel::build(self.clone(), kernel, binary, cache)?))
    }

    fn create_stream(&self, _: falx_hal::Priority) -> Result<Box<dyn Stream>> {
        Ok(Box::new(ClStream::new(self.clone())?))
    }

    fn native(&self) -> Option<&dyn falx_hal::native::Native> {
        Some(self)
    }
}
