//! What the driver says about a GPU.

use crate::driver::Driver;
use crate::sys::{DeviceAttribute as Attribute, Failure};
use falx_hal::{Aspect, Aspects, DeviceInfo, DeviceType, MemoryModel};
use falx_image::nvptx::HALF_WARP;
use falx_image::{Target, abi};
use std::ffi::{CStr, c_int};

pub const VENDOR: &str = "NVIDIA Corporation";
const VENDOR_ID: u32 = 0x10de;

/// Shared memory that is kept back from local memory, for what lowering declares statically.
pub const RESERVED_SHARED_BYTES: u32 = 1024;

/// The questions about a device that need no context.
pub struct Query {
    driver: &'static Driver,
    pub device: c_int,
}

type Answer<T> = std::result::Result<T, Failure>;

/// Programs take a GPU that lists one size for one whose warps have that size. So sub-groups of half a
/// warp are offered only on request.
fn half_warp() -> Option<u32> {
    let is_wanted = std::env::var_os("FALX_CUDA_HALF_WARPS").is_some_and(|value| value == "1");
    is_wanted.then_some(HALF_WARP)
}

impl Query {
    pub fn new(driver: &'static Driver, ordinal: c_int) -> Answer<Self> {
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

    /// Whether the host may touch managed memory while kernels run. On Windows and WSL it faults.
    pub fn has_concurrent_managed_memory(&self) -> Answer<bool> {
        Ok(self.has(Attribute::ManagedMemory)? && self.has(Attribute::ConcurrentManagedAccess)?)
    }

    pub fn has_pools(&self) -> Answer<bool> {
        self.has(Attribute::MemoryPoolsSupported)
    }

    fn pci_address(&self) -> Answer<String> {
        let (domain, bus) = (self.number(Attribute::PciDomain)?, self.number(Attribute::PciBus)?);
        Ok(format!("{domain:04x}:{bus:02x}:{:02x}.0", self.number(Attribute::PciDevice)?))
    }

    fn aspects(&self) -> Answer<Aspects> {
        use Aspect::*;
        let host_atomics = self.has(Attribute::HostNativeAtomicSupported)?;
        let optional = [
            (UsmAtomicSharedAllocations, host_atomics || self.has_concurrent_managed_memory()?),
            (UsmAtomicHostAllocations, host_atomics),
            (UsmSystemAllocations, self.has(Attribute::PageableMemoryAccess)?),
        ];
        let always = [
            Gpu,
            Fp16,
            Fp64,
            Atomic64,
            QueueProfiling,
            UsmDeviceAllocations,
            UsmHostAllocations,
            UsmSharedAllocations,
            ExtIntelFreeMemory,
        ];
        Ok(optional
            .into_iter()
            .filter_map(|(aspect, has)| has.then_some(aspect))
            .chain(always)
            .collect())
    }

    /// Returns the device's description, its shared memory, and whether it has unified addressing.
    pub fn describe(&self) -> Answer<(DeviceInfo, u32, bool)> {
        use Attribute::*;
        let (mut name, mut memory_bytes, mut uuid) = ([0u8; 256], 0, [0; 16]);
        // SAFETY: the pointers are to locals, and the name's last byte is left as its end.
        unsafe {
            self.driver.api.cuDeviceGetName(name.as_mut_ptr().cast(), 255, self.device)?;
            self.driver.api.cuDeviceTotalMem_v2(&mut memory_bytes, self.device)?;
            self.driver.api.cuDeviceGetUuid_v2(&mut uuid, self.device)?;
        }
        let sm = self.number(ComputeCapabilityMajor)? * 10 + self.number(ComputeCapabilityMinor)?;
        let target = Target::Nvptx { sm };
        let shared_bytes = self.number(MaxSharedMemoryPerBlockOptin)?;
        let aspects = self.aspects()?;
        let mut memory_model = MemoryModel::all();
        memory_model.set(MemoryModel::SYSTEM, aspects.has(Aspect::UsmAtomicSharedAllocations));
        let info = DeviceInfo {
            name: CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into(),
            vendor: VENDOR.into(),
            vendor_id: VENDOR_ID,
            version: target.to_string(),
            driver_version: format!("CUDA {}", self.driver.version),
            aspects,
            compute_units: self.number(MultiprocessorCount)?,
            clock_mhz: self.number(ClockRateKhz).unwrap_or(0) / 1000,
            max_group_items: self.number(MaxThreadsPerBlock)?.min(abi::MAX_NVPTX_GROUP_ITEMS),
            max_group_size: [
                self.number(MaxBlockDimX)?,
                self.number(MaxBlockDimY)?,
                self.number(MaxBlockDimZ)?,
            ],
            sub_group_sizes: half_warp().into_iter().chain([self.number(WarpSize)?]).collect(),
            sub_group_size_on_request: Some((HALF_WARP, "set FALX_CUDA_HALF_WARPS=1")),

            max_closure_bytes: abi::MAX_NVPTX_CLOSURE_BYTES,
            local_memory_bytes: shared_bytes.saturating_sub(RESERVED_SHARED_BYTES).into(),
            global_memory_bytes: memory_bytes as u64,
            max_allocation_bytes: memory_bytes as u64,
            cache_bytes: self.number(L2CacheSize)?.into(),
            // The driver does not report these two. NVIDIA's manuals give them for every GPU.
            cache_line_bytes: 128,
            timer_resolution_ns: 500,
            error_correction: self.has(EccEnabled)?,
            atomics: memory_model,
            fences: memory_model,
            uuid: Some(uuid),
            pci_address: self.pci_address().ok(),
            device_id: self.number(PciDevice).ok(),
            memory_clock_mhz: self.number(MemoryClockRateKhz).ok().map(|khz| khz / 1000),
            memory_bus_bits: self.number(MemoryBusWidth).ok(),
            ..DeviceInfo::new(DeviceType::Gpu, target)
        };
        Ok((info, shared_bytes, self.has(UnifiedAddressing)?))
    }
}
