//! Device, pinned and managed memory.

use crate::sys::{self, Address, AllocationType, Api};
use crate::{device::Query, lock};
use falx_hal::{Error, ErrorKind, Memory, MemoryKind, Result};
use std::{collections::BTreeMap, sync::Mutex};

/// The alignment that the driver gives every allocation.
const DRIVER_ALIGN: usize = 256;

/// The size and the device of each allocation, by address. The library knows them too, but it
/// answers for plain memory with an error, and its table of errors is not safe to share.
static ALLOCATIONS: Mutex<BTreeMap<Address, (usize, sys::Device)>> = Mutex::new(BTreeMap::new());

/// The device that allocated the memory at `address`, if any did.
pub fn owner(address: Address) -> Option<sys::Device> {
    let (&base, &(size, device)) = lock(&ALLOCATIONS).range(..=address).next_back()?;
    (address - base < size).then_some(device)
}

pub struct Allocation {
    api: &'static Api,
    /// What the library returned, which may lie before the first aligned address.
    base: Address,
    align: usize,
}

impl Allocation {
    pub fn new(
        Query { api, device }: Query,
        kind: MemoryKind,
        size: usize,
        align: usize,
    ) -> Result<Self> {
        let kind = match kind {
            MemoryKind::Host => AllocationType::Host,
            MemoryKind::Device | MemoryKind::Buffer => AllocationType::Device,
            MemoryKind::Shared => AllocationType::Managed,
        };
        let (bytes, mut base) = (size.saturating_add(align.saturating_sub(DRIVER_ALIGN)), 0);
        // SAFETY: the pointer is to a local.
        unsafe { api.olMemAlloc(device, kind, bytes, &mut base) }.map_err(|error| {
            // The size is the only argument that can be invalid, by being far too large.
            let is_too_large = error.message.contains("invalid argument");
            Error { kind: if is_too_large { ErrorKind::OutOfMemory } else { error.kind }, ..error }
        })?;
        lock(&ALLOCATIONS).insert(base, (bytes, device));
        Ok(Self { api, base, align })
    }
}

impl Memory for Allocation {
    fn address(&self) -> Option<usize> {
        Some(self.base.next_multiple_of(self.align))
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        lock(&ALLOCATIONS).remove(&self.base);
        // SAFETY: the core drops memory only when nothing uses it.
        _ = unsafe { self.api.olMemFree(self.base) };
    }
}
