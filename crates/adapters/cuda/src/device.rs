//! One GPU.

use crate::sys::{DeviceAttribute as Attribute, Failure};
use crate::{context::Context, driver::Driver, event::Events};
use crate::{memory::Allocation, program::Function, stream::CudaStream};
use falx_hal::{
    Aspect, Device, DeviceInfo, DeviceType, Error, ErrorKind, Memory, MemoryKind, Program, Result,
    Stream,
};
use falx_image::{Binary, Kernel, Target, abi};
use std::{ffi::CStr, ffi::c_int, sync::Arc, sync::OnceLock};

pub const VENDOR: &str = "NVIDIA Corporation";
const VENDOR_ID: u32 = 0x10de;

pub struct Gpu {
    info: DeviceInfo,
    /// The most shared memory that a block can have, static and dynamic together.
    shared_bytes: u32,
    pub context: Arc<Context>,
    pub events: Arc<Events>,
    /// An event that is never recorded, to stand for commands that have finished.
    pub unrecorded: OnceLock<crate::sys::Event>,
}

/// Shared memory that is kept back from local memory, for what lowering declares statically.
pub const RESERVED_SHARED_BYTES: u32 = 1024;

impl Gpu {
    /// Asks about a GPU, without starting it. The error says why falx cannot use it.
    pub fn open(driver: &'static Driver, ordinal: c_int) -> Result<Self> {
        let query = Query::new(driver, ordinal).map_err(|failure| driver.explain(failure))?;
        let (info, shared_bytes, unified) =
            query.describe().map_err(|failure| driver.explain(failure))?;
        if info.target < (Target::Nvptx { sm: Target::MIN_SM }) || !unified {
            let (name, version, oldest) = (info.name, info.version, Target::MIN_SM);
            let why = format!(
                "{name} ({version}) is too old: falx needs sm_{oldest} and unified addressing"
            );
            return Err(Error::new(ErrorKind::Unsupported, why));
        }
        let context = Arc::new(Context::new(driver, query.device));
        let events = Arc::new(Events::new(context.clone()));
        Ok(Self { info, shared_bytes, context, events, unrecorded: OnceLock::new() })
    }
}

impl Device for Gpu {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn allocate(&self, kind: MemoryKind, size: usize, align: usize) -> Result<Box<dyn Memory>> {
        Ok(Box::new(Allocation::new(self.context.clone(), kind, size, align)?))
    }

    fn load(&self, kernel: &Kernel, binary: &Binary) -> Result<Box<dyn Program>> {
        let (context, units) = (self.context.clone(), self.info.compute_units);
        Ok(Box::new(Function::load(context, kernel, binary, self.shared_bytes, units)?))
    }

    fn create_stream(&self) -> Result<Box<dyn Stream>> {
        Ok(Box::new(CudaStream::new(self.context.clone(), self.events.clone())?))
    }

    fn native(&self) -> Option<&dyn falx_hal::native::Native> {
        Some(self)
    }
}

/// The questions about a device that need no context.
struct Query {
    driver: &'static Driver,
    device: c_int,
}

type Answer<T> = std::result::Result<T, Failure>;

impl Query {
    fn new(driver: &'static Driver, ordinal: c_int) -> Answer<Self> {
        let mut device = 0;
        // SAFETY: the pointer is to a local.
        unsafe { driver.api.cuDeviceGet(&mut device, ordinal) }?;
        Ok(Self { driver, device })
    }

    fn number(&self, attribute: Attribute) -> Answer<u32> {
        let mut value = 0;
        // SAFETY: the pointer is to a local.
        unsafe { self.driver.api.cuDeviceGetAttribute(&mut value, attribute, self.device) }?;
        Ok(value as u32)
    }

    fn has(&self, attribute: Attribute) -> Answer<bool> {
        Ok(self.number(attribute)? != 0)
    }

    fn aspects(&self) -> Answer<impl Iterator<Item = Aspect>> {
        use Aspect::*;
        let host_atomics = self.has(Attribute::HostNativeAtomicSupported)?;
        let optional = [
            (UsmSharedAllocations, self.has(Attribute::ManagedMemory)?),
            (UsmAtomicSharedAllocations, self.has(Attribute::ConcurrentManagedAccess)?),
            (UsmAtomicHostAllocations, host_atomics),
            (UsmSystemAllocations, self.has(Attribute::PageableMemoryAccess)?),
        ];
        let always =
            [Gpu, Fp16, Fp64, Atomic64, QueueProfiling, UsmDeviceAllocations, UsmHostAllocations];
        Ok(optional.into_iter().filter_map(|(aspect, has)| has.then_some(aspect)).chain(always))
    }

    /// Returns the device's description, its shared memory, and whether it has unified addressing.
    fn describe(&self) -> Answer<(DeviceInfo, u32, bool)> {
        use Attribute::*;
        let (mut name, mut memory_bytes) = ([0u8; 256], 0);
        // SAFETY: the pointers are to locals, and the name's last byte is left as its end.
        unsafe {
            self.driver.api.cuDeviceGetName(name.as_mut_ptr().cast(), 255, self.device)?;
            self.driver.api.cuDeviceTotalMem_v2(&mut memory_bytes, self.device)?;
        }
        let sm = self.number(ComputeCapabilityMajor)? * 10 + self.number(ComputeCapabilityMinor)?;
        let target = Target::Nvptx { sm };
        let shared_bytes = self.number(MaxSharedMemoryPerBlockOptin)?;
        let info = DeviceInfo {
            name: CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into(),
            vendor: VENDOR.into(),
            vendor_id: VENDOR_ID,
            version: target.to_string(),
            driver_version: format!("CUDA {}", self.driver.version),
            device_type: DeviceType::Gpu,
            aspects: self.aspects()?.collect(),
            target,
            is_host: false,
            compute_units: self.number(MultiprocessorCount)?,
            clock_mhz: self.number(ClockRateKhz).unwrap_or(0) / 1000,
            max_group_items: self.number(MaxThreadsPerBlock)?.min(abi::MAX_NVPTX_GROUP_ITEMS),
            max_group_size: [
                self.number(MaxBlockDimX)?,
                self.number(MaxBlockDimY)?,
                self.number(MaxBlockDimZ)?,
            ],
            sub_group_sizes: vec![self.number(WarpSize)?],
            vector_bytes: 0,
            max_closure_bytes: abi::MAX_NVPTX_CLOSURE_BYTES,
            local_memory_bytes: shared_bytes.saturating_sub(RESERVED_SHARED_BYTES).into(),
            global_memory_bytes: memory_bytes as u64,
            max_allocation_bytes: memory_bytes as u64,
            cache_bytes: self.number(L2CacheSize)?.into(),
            // The driver does not report these two. NVIDIA's manuals give them for every GPU.
            cache_line_bytes: 128,
            timer_resolution_ns: 500,
            error_correction: self.has(EccEnabled)?,
        };
        Ok((info, shared_bytes, self.has(UnifiedAddressing)?))
    }
}
