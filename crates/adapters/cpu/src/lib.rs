//! The CPU back end. It describes the processor, allocates, and loads kernels; the core's threads
//! run them.

mod loader;
mod processor;
mod ranks;

use falx_hal::{self as hal, DeviceInfo, DeviceType, Error, ErrorKind, HostMemory, MemoryKind};
use falx_image::{Binary, Kernel, abi};
use std::{ops::Range, sync::Arc};

/// The CPU back end.
pub const BACKEND: hal::Backend = hal::Backend {
    names: &["cpu", "native_cpu"],
    device_types: &[DeviceType::Cpu],
    resident: true,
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

    fn load(&self, _: &Kernel, binary: &Binary) -> hal::Result<Box<dyn hal::Program>> {
        let program = loader::Program::load(binary);
        Ok(Box::new(program.map_err(|error| Error::new(ErrorKind::Build, error.to_string()))?))
    }
}

impl hal::Program for loader::Program {
    fn steps(&self) -> Option<u32> {
        self.steps
    }

    unsafe fn run(
        &self,
        closure: *const u8,
        launch: &abi::Launch,
        part: Range<u64>,
        local: *mut u8,
        frame: *mut u8,
    ) {
        // SAFETY: the caller promises what the entry needs, and `self` keeps its code mapped.
        unsafe { self.entry()(closure, launch, part.start, part.end, local, frame) }
    }
}
