//! A device.

use crate::memory::Allocation;
use crate::{
    clock, context::Context, physical::Physical, program::VulkanProgram, stream::VulkanStream,
};
use ash::vk;
use falx_hal::{
    Device, DeviceInfo, DriverCache, Memory, MemoryKind, Priority, Program, Result, Stream,
};
use falx_image::{Binary, Kernel};
use std::sync::{Arc, OnceLock};

pub struct VulkanDevice {
    pub physical: Arc<Physical>,
    info: DeviceInfo,
    context: OnceLock<Result<&'static Context>>,
}

impl VulkanDevice {
    pub fn new(physical: Physical, info: DeviceInfo) -> Self {
        Self { physical: Arc::new(physical), info, context: OnceLock::new() }
    }

    fn context(&self) -> Result<&'static Context> {
        self.context.get_or_init(|| Context::new(self.physical.clone())).clone()
    }

    fn opened(&self) -> Option<&'static Context> {
        self.context.get()?.as_ref().ok().copied()
    }
}

impl Device for VulkanDevice {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn why_no_profiling(&self) -> Option<&str> {
        clock::lack(&self.physical)
    }

    fn allocate(&self, kind: MemoryKind, size: usize, align: usize) -> Result<Box<dyn Memory>> {
        Ok(Box::new(Allocation::new(self.context()?, kind, size, align)?))
    }

    fn free_memory(&self) -> Result<u64> {
        let (physical, heap) = (&self.physical, self.physical.device_heap());
        let mut budget = vk::PhysicalDeviceMemoryBudgetPropertiesEXT::default();
        let mut all = vk::PhysicalDeviceMemoryProperties2::default().push_next(&mut budget);
        // SAFETY: the device has the aspect, and so the extension.
        unsafe {
            physical.instance.api.get_physical_device_memory_properties2(physical.handle, &mut all)
        };
        Ok(budget.heap_budget[heap].saturating_sub(budget.heap_usage[heap]))
    }

    fn identify(&self, address: usize) -> Option<MemoryKind> {
        self.opened()?.heaps.identify(address)
    }

    fn needs_staging(&self, address: usize) -> bool {
        self.identify(address).is_none()
    }

    fn load(
        &self,
        kernel: &Kernel,
        binary: &Binary,
        cache: Option<&dyn DriverCache>,
    ) -> Result<Box<dyn Program>> {
        Ok(Box::new(VulkanProgram::new(self.context()?, kernel, binary, cache)?))
    }

    fn create_stream(&self, _: Priority) -> Result<Box<dyn Stream>> {
        Ok(Box::new(VulkanStream::new(self.context()?)))
    }

    fn poll_output(&self) -> bool {
        self.opened().and_then(|context| context.output.get()).is_some_and(|output| output.poll())
    }

    fn flush_output(&self) {
        self.poll_output();
    }
}
