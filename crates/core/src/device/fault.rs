//! The records in which kernels note failed assertions.

use crate::device::error::Result;
use crate::device::{Allocation, Device};
use falx_base::sync::{Lock, Ordering};
use falx_hal::MemoryKind;
use falx_image::abi::Fault;

/// Pinning memory is slow, so records are made many at a time and reused.
const RECORDS_PER_SLAB: usize = 256;

/// A device's records, in host memory that its kernels can write to.
#[derive(Default)]
pub struct FaultPool(Lock<Slabs>);

#[derive(Default)]
struct Slabs {
    allocations: Vec<Allocation>,
    free: Vec<usize>,
}

/// The record of one launch.
pub struct FaultRecord {
    device: &'static Device,
    pub address: usize,
}

impl FaultRecord {
    pub fn new(device: &'static Device) -> Result<Self> {
        let reused = device.faults.0.lock().free.pop();
        let address = if let Some(address) = reused {
            address
        } else {
            let slab = device.allocate(
                MemoryKind::Host,
                RECORDS_PER_SLAB * size_of::<Fault>(),
                align_of::<Fault>(),
            )?;
            let first = slab.address.expect("USM has an address");
            let mut slabs = device.faults.0.lock();
            slabs
                .free
                .extend((1..RECORDS_PER_SLAB).map(|index| first + index * size_of::<Fault>()));
            slabs.allocations.push(slab);
            first
        };
        // SAFETY: the record is in a slab, which is never freed, and nothing else uses it.
        device.backend.call(|| unsafe {
            std::ptr::with_exposed_provenance_mut::<Fault>(address).write(Fault::default())
        })?;
        Ok(Self { device, address })
    }

    /// The index of the site that failed and the work-item's id, once the launch has ended. The
    /// record is then ready for another.
    pub fn take(&self) -> Option<(usize, [u64; 3])> {
        let read = || {
            // SAFETY: the record is initialised, and the driver that maps it is still open.
            let fault = unsafe { &*std::ptr::with_exposed_provenance::<Fault>(self.address) };
            let site = fault.site.load(Ordering::Acquire).checked_sub(1)?;
            let id = fault.global_id;
            fault.site.store(0, Ordering::Release);
            Some((site as usize, id))
        };
        self.device.backend.call(read).ok()?
    }
}

impl Drop for FaultRecord {
    fn drop(&mut self) {
        self.device.faults.0.lock().free.push(self.address);
    }
}
