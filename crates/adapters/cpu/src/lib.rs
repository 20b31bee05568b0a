//! The CPU back end. It describes the processor, allocates, and loads kernels; the core's threads
//! run them.

#[cfg_attr(lowers_kernels, path = "lowered.rs")]
mod architecture;
#[cfg(lowers_kernels)]
mod loader;
pub mod native;
mod processor;
mod ranks;

use falx_hal::{self as hal, DeviceInfo, DeviceType, HostMemory, MemoryKind};
use falx_image::{Binary, Kernel};
use std::sync::Arc;

/// The CPU back end.
pub const BACKEND: hal::Backend = hal::Backend {
    names: &["cpu", "native_cpu"],
    device_types: &[DeviceType::Cpu],
    resident: true,
    library: None,
    open: || Ok(Box::new(Adapter(Arc::new(Cpu(processor::describe()?))))),
};

struct Adapter(Arc<Cpu>);

impl hal::Adapter for Adapter {
    fn platforms(&self) -> Vec<(hal::PlatformInfo, Vec<Arc<dyn hal::Device>>)> {
        let version = env!("CARGO_PKG_VERSION").to_owned();
        let info = hal::PlatformInfo { name: "falx CPU".into(), vendor: "falx".into(), version };
        vec![(info, vec![self.0.clone()])]
    }
}

struct Cpu(DeviceInfo);

impl hal::Device for Cpu {
    fn info(&self) -> &DeviceInfo {
        &self.0
    }

    fn allocate(
        &self,
        _: MemoryKind,
        size: usize,
        align: usize,
    ) -> hal::Result<Box<dyn hal::Memory>> {
        Ok(Box::new(HostMemory::new(size, align)?))
    }

    fn load(
        &self,
        kernel: &Kernel,
        binary: &Binary,
        _: Option<&dyn hal::DriverCache>,
    ) -> hal::Result<Box<dyn hal::Program>> {
        native::load(binary).map_or_else(|| architecture::load(&kernel.name, binary), Ok)
    }
}
