//! The table of unified shared memory.

use super::{Allocation, Device, context::Context, pool::recycler::History};
use falx_base::sync::{AtomicUsize, Lock, Ordering};
use falx_hal::MemoryKind;
use std::{collections::BTreeMap, sync::Arc};

/// Every allocation, by address.
static ALLOCATIONS: Lock<BTreeMap<usize, Record>> = Lock::new(BTreeMap::new());

pub(crate) struct Record {
    pub found: Found,
    /// Kept alive, so that no other context can take its address.
    pub context: Arc<Context>,
    pub allocation: Allocation,
    /// Only memory that can be recycled has one.
    pub history: Option<History>,
    /// When it was made, on the clock by which freed memory waits for commands.
    pub since: u64,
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

/// How many allocations there are. It changes under their lock, and is read without.
static COUNT: AtomicUsize = AtomicUsize::new(0);

pub(crate) fn count() -> usize {
    COUNT.load(Ordering::Relaxed)
}

fn change<R>(change: impl FnOnce(&mut BTreeMap<usize, Record>) -> R) -> R {
    let mut allocations = ALLOCATIONS.lock();
    let result = change(&mut allocations);
    COUNT.store(allocations.len(), Ordering::Relaxed);
    result
}

pub(crate) fn insert(address: usize, record: Record) {
    change(|all| all.insert(address, record));
}

pub(crate) fn remove(address: usize) -> Option<Record> {
    change(|all| all.remove(&address))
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
