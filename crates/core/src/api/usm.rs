//! Allocating and freeing unified shared memory.

pub use crate::device::usm::{Found, find, find_any};

use crate::device::error::{Errc, Result, ensure};
use crate::device::pool::recycler::{Freed, Request};
use crate::device::usm::{self, Record};
use crate::device::{Device, context::Context};
use crate::graph::{observer, reclaim};
use falx_hal::{Aspect, MemoryKind};
use std::sync::Arc;

/// How many live allocations get a spare byte, so that the next cannot start where they end, and
/// [`usm::owner_of`] can tell the two apart. The byte may cost a whole page of a GPU.
const SPACED_ALLOCATIONS: usize = 256;

/// What GPUs give every allocation, and so what programs count on.
const ALIGN: usize = 256;

/// Allocates memory. `None` means that the size or the alignment is bad, or that memory is short.
pub fn allocate(
    context: &Arc<Context>,
    device: Option<&'static Device>,
    kind: MemoryKind,
    size: usize,
    align: usize,
) -> Result<Option<usize>> {
    let aspect = match kind {
        MemoryKind::Host => Aspect::UsmHostAllocations,
        MemoryKind::Shared => Aspect::UsmSharedAllocations,
        MemoryKind::Device | MemoryKind::Buffer => Aspect::UsmDeviceAllocations,
    };
    // Host memory needs only some device of the context to have it.
    let capable = || context.devices().iter().copied().find(|own| own.info.aspects.has(aspect));
    let device = device.filter(|_| kind != MemoryKind::Host).or_else(capable);
    let device = context.working_device(device.unwrap_or(context.devices()[0]))?;
    let (name, supported) = (&device.info.name, device.info.aspects.has(aspect));
    ensure!(
        supported,
        FeatureNotSupported,
        "{name} has no {kind:?} USM; use another kind, or a buffer"
    );
    if size == 0 || !(align == 0 || align.is_power_of_two()) {
        return Ok(None);
    }

    let spare = usize::from(usm::count() < SPACED_ALLOCATIONS);
    reclaim::make_room(device);
    let request = Request { kind, size: size.saturating_add(spare), align: align.max(ALIGN) };
    let (recycled, history) = device.take_recycled(request).unzip();
    let allocation = match recycled.flatten() {
        Some(allocation) => device.check().map(|()| allocation),
        None => reclaim::with_room(device, || device.allocate(kind, request.size, request.align)),
    };
    let allocation = match allocation {
        Err(error) if error.code() == Errc::MemoryAllocation => return Ok(None),
        other => other?,
    };
    let address = allocation.address.expect("USM has an address");
    let found = Found { kind, device, end: address + size };
    let (context, since) = (context.clone(), reclaim::tick());
    usm::insert(address, Record { found, context, allocation, history, since });
    observer::all().iter().for_each(|observer| observer.allocated(address, size, kind));
    Ok(Some(address))
}

/// Frees memory once the commands so far have ended, without waiting for them.
pub fn free(address: usize) -> Result<()> {
    let record = usm::remove(address);
    ensure!(
        record.is_some() || address == 0,
        Invalid,
        "cannot free {address:#x}: no USM allocation starts there, or it has been freed already"
    );
    if let Some(Record { found, allocation, history, since, .. }) = record {
        let unclaimed = observer::all()
            .iter()
            .try_fold(allocation, |memory, observer| observer.freed(address, memory));
        let (device, bytes) = (found.device, found.end - address);
        match (unclaimed, history) {
            (None, _) => {}
            (Some(memory), None) => reclaim::after_commands(device, memory, bytes, since),
            (Some(memory), Some(history)) => {
                reclaim::after_commands(device, Freed::new(device, memory, history), bytes, since)
            }
        }
    }
    Ok(())
}
