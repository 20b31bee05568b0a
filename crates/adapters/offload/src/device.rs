//! One GPU.

use crate::sys::{self, Api};
use crate::{memory::Allocation, program::Loader, stream::OffloadStream};
use falx_cuda::Assembler;
use falx_hal::{Device, DeviceInfo, Memory, MemoryKind, PlatformInfo, Program, Result, Stream};
use falx_image::Binary;

/// A device of the library, to ask about.
#[derive(Clone, Copy)]
pub struct Query {
    pub api: &'static Api,
    pub device: sys::Device,
}

impl Query {
    fn value<T: Default>(&self, what: sys::DeviceInfo) -> Result<T> {
        // SAFETY: the library is given the size of the place, and checks it.
        sys::value(|size, at| unsafe { self.api.olGetDeviceInfo(self.device, what, size, at) })
    }

    pub fn name(&self) -> Result<String> {
        let (Self { api, device }, what) = (*self, sys::DeviceInfo::ProductName);
        // SAFETY: as in `value`.
        unsafe {
            sys::text(
                |size| api.olGetDeviceInfoSize(device, what, size),
                |size, at| api.olGetDeviceInfo(device, what, size, at),
            )
        }
    }

    /// The `ol_platform_backend_t` of its platform.
    pub fn backend(&self) -> Result<u32> {
        let (platform, what) = (self.value(sys::DeviceInfo::Platform)?, sys::PlatformInfo::Backend);
        // SAFETY: as in `value`.
        sys::value(|size, at| unsafe { self.api.olGetPlatformInfo(platform, what, size, at) })
    }

    pub fn platform_info(&self) -> Result<PlatformInfo> {
        let platform = self.value(sys::DeviceInfo::Platform)?;
        // SAFETY: as in `value`.
        let text = |what| unsafe {
            sys::text(
                |size| self.api.olGetPlatformInfoSize(platform, what, size),
                |size, at| self.api.olGetPlatformInfo(platform, what, size, at),
            )
        };
        Ok(PlatformInfo {
            name: format!("LLVM Offload for {}", text(sys::PlatformInfo::Name)?),
            vendor: "LLVM".into(),
            version: text(sys::PlatformInfo::Version)?,
        })
    }
}

pub struct Gpu {
    query: Query,
    host: sys::Device,
    info: DeviceInfo,
    loader: Loader,
}

impl Gpu {
    /// The library lists NVIDIA's GPUs in the driver's order, which gives the `ordinal`.
    pub fn open(query: &Query, ordinal: i32, host: sys::Device) -> Result<Self> {
        use sys::DeviceInfo::*;
        let assembler = Assembler::open(ordinal)?;
        let driver = assembler.gpu().info();
        let (memory, local): (u64, u64) =
            (query.value(GlobalMemorySize)?, query.value(LocalMemorySize)?);
        let info = DeviceInfo {
            name: query.name()?,
            compute_units: query.value(ComputeUnits)?,
            max_group_items: driver.max_group_items.min(query.value(MaxWorkGroupSize)?),
            max_group_size: query.value(MaxWorkGroupSizePerDimension)?,
            local_memory_bytes: local.saturating_sub(Assembler::STATIC_LOCAL_BYTES),
            global_memory_bytes: memory,
            max_allocation_bytes: memory,
            timer_resolution_ns: 1,

            ..driver.clone()
        };
        Ok(Self { query: *query, host, info, loader: Loader::new(*query, assembler) })
    }
}

impl Device for Gpu {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn allocate(&self, kind: MemoryKind, size: usize, align: usize) -> Result<Box<dyn Memory>> {
        Ok(Box::new(Allocation::new(self.query, kind, size, align)?))
    }

    fn load(
        &self,
        kernel: &falx_image::Kernel,
        binary: &Binary,
        _: Option<&dyn falx_hal::DriverCache>,
    ) -> Result<Box<dyn Program>> {
        Ok(Box::new(self.loader.load(&self.info, kernel, binary)?))
    }

    fn free_memory(&self) -> Result<u64> {
        self.loader.assembler.gpu().free_memory()
    }

    fn poll_output(&self) -> bool {
        self.loader.assembler.gpu().poll_output()
    }

    fn flush_output(&self) {
        self.loader.assembler.gpu().flush_output();
    }

    fn create_stream(&self, _: falx_hal::Priority) -> Result<Box<dyn Stream>> {
        Ok(Box::new(OffloadStream::new(self.query, self.host)?))
    }
}
