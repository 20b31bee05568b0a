//! Unified shared memory.

use crate::error::ensure;
use crate::platform::{Allocation, Device};
use crate::sync::Lock;
use crate::{Context, Errc, Result, check, reclaim};
use falx_hal::{Aspect, MemoryKind};
use std::{collections::BTreeMap, sync::Arc};

/// Every allocation, by address.
static ALLOCATIONS: Lock<BTreeMap<usize, Record>> = Lock::new(BTreeMap::new());

/// How many live allocations get a spare byte, so that the next cannot start where they end, and
/// [`owner_of`] can tell the two apart. The byte may cost a whole page of a GPU.
const SPACED_ALLOCATIONS: usize = 256;

/// What GPUs give every allocation, and so what programs count on.
const ALIGN: usize = 256;

struct Record {
    found: Found,
    /// Kept alive, so that no other context can take its address.
    context: Arc<Context>,
    allocation: Allocation,
    /// When it was made, on the clock of [`reclaim`].
    since: u64,
}

/// What is known of an allocation.
#[derive(Clone, Copy)]
pub struct Found {
    /// Its kind.
    pub kind: MemoryKind,
    /// The device that it is on; for host memory, the context's first that has such memory.
    pub device: &'static Device,
    /// The address just past it; `usize::MAX` for memory that falx has not allocated.
    pub end: usize,
}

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

    let spare = usize::from(ALLOCATIONS.lock().len() < SPACED_ALLOCATIONS);
    reclaim::make_room(device);
    let allocate = || device.allocate(kind, size.saturating_add(spare), align.max(ALIGN));
    let allocation = match reclaim::with_room(device, allocate) {
        Err(error) if error.code() == Errc::MemoryAllocation => return Ok(None),
        other => other?,
    };
    let address = allocation.address.expect("USM has an address");
    let found = Found { kind, device, end: address + size };
    let record = Record { found, context: context.clone(), allocation, since: reclaim::tick() };
    ALLOCATIONS.lock().insert(address, record);
    if check::is_on() {
        check::note_allocation(address, size, kind);
    }
    Ok(Some(address))
}

/// Frees memory once the commands so far have ended, without waiting for them.
pub fn free(address: usize) -> Result<()> {
    let record = ALLOCATIONS.lock().remove(&address);
    ensure!(
        record.is_some() || address == 0,
        Invalid,
        "cannot free {address:#x}: no USM allocation starts there, or it has been freed already"
    );
    match record {
        Some(record) if check::is_on() => check::note_free(address, Box::new(record.allocation)),
        Some(Record { found, allocation, since, .. }) => {
            reclaim::after_commands(found.device, allocation, found.end - address, since)
        }
        None => {}
    }
    Ok(())
}

/// The start of the only allocation that a pointer can belong to. It may point just past the end.
pub(crate) fn owner_of(address: usize) -> Option<usize> {
    let allocations = ALLOCATIONS.lock();
    let nearest = allocations.range(..=address).rev();
    let mut owners = nearest.take_while(|(_, record)| address <= record.found.end);
    owners.next().filter(|_| owners.next().is_none()).map(|(&start, _)| start)
}

/// The allocation that holds `address`, if it belongs to `context` or none is given.
pub fn find(context: Option<&Context>, address: usize) -> Option<Found> {
    let allocations = ALLOCATIONS.lock();
    let (_, record) = allocations.range(..=address).next_back()?;
    let visible = context.is_none_or(|context| std::ptr::eq(context, &*record.context));
    (visible && address < record.found.end).then_some(record.found)
}

/// The same, or else memory that the program has from the API of one of `devices`.
pub fn find_any(
    context: Option<&Context>,
    devices: impl IntoIterator<Item = &'static Device>,
    address: usize,
) -> Option<Found> {
    let foreign = |device: &'static Device| {
        let kind = device.call(|adapter| Ok(adapter.identify(address))).ok()??;
        Some(Found { kind, device, end: usize::MAX })
    };
    match find(None, address) {
        Some(own) if context.is_none() => Some(own),
        Some(_) => find(context, address),
        None => devices.into_iter().find_map(foreign),
    }
}
