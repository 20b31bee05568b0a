//! Keeps the memory of buffers and reductions for the next that needs as much.
//!
//! A driver takes a hundred times as long to allocate and free as to launch a kernel, and may wait
//! for the whole device as it frees. A block comes back only when no command uses it any more, so
//! any stream can have it next.

pub(crate) mod recycler;

use super::supervisor;
use crate::device::error::{Errc, Result};
use crate::device::{Allocation, Device, MIN_ALIGN};
use falx_base::sync::{AtomicUsize, Lock};
use falx_hal::{self as hal, MemoryKind};
use recycler::{Freed, History, Request};
use std::collections::VecDeque;

/// A pool keeps at most this fraction of a device's memory, which other libraries cannot ask back.
const SHARE_OF_MEMORY: u64 = 8;
/// What it keeps of the host's memory, whose own allocator is quick for large blocks, and of a device
/// whose driver can keep those.
const FEW_BYTES: u64 = 16 << 20;
const MAX_BLOCKS: usize = 128;

/// A device's unused memory.
#[derive(Default)]
pub struct MemoryPool {
    /// Oldest first.
    blocks: Lock<VecDeque<Block>>,
    recycler: recycler::Recycler,
    /// How many downloads could have gained from a block of pinned memory.
    pub(crate) short_downloads: AtomicUsize,
}

struct Block {
    allocation: Allocation,
    kind: MemoryKind,
    size: usize,
    /// It has one if the driver may keep it once there is no room here.
    history: Option<History>,
}

impl Block {
    fn new(device: &'static Device, request: Request) -> Result<Self> {
        let Request { kind, size, align } = request;
        let is_for_driver = device.driver_can_keep(kind);
        let (recycled, history) =
            is_for_driver.then(|| device.take_recycled(request)).flatten().unzip();
        let allocation =
            recycled.flatten().map_or_else(|| device.allocate(kind, size, align), Ok)?;
        Ok(Self { allocation, kind, size, history })
    }

    fn free(self, device: &'static Device) {
        let memory: Box<dyn Send> = match self.history {
            Some(history) => Box::new(Freed::new(device, self.allocation, history)),
            None => Box::new(self.allocation),
        };
        supervisor().retire(device, memory, self.size);
    }
}

/// Memory without initial content, which goes back to its device's pool when it is dropped.
pub(crate) struct Pooled {
    block: Option<Block>,
    owner: Option<&'static Device>,
}

impl Pooled {
    pub fn new(
        device: &'static Device,
        kind: MemoryKind,
        size: usize,
        align: usize,
    ) -> Result<Self> {
        let fits = |block: &Block| {
            block.kind == kind
                && (size..=size.saturating_add(size / 4)).contains(&block.size)
                && block.allocation.address.is_none_or(|at| at.is_multiple_of(align.max(1)))
        };
        let reused = {
            let mut blocks = device.pool.blocks.lock();
            blocks.iter().rposition(fits).and_then(|index| blocks.remove(index))
        };
        let block = match reused {
            Some(block) => device.check().map(|()| block)?,
            None => Block::new(device, Request { kind, size, align: align.max(MIN_ALIGN) })?,
        };
        Ok(Self { block: Some(block), owner: Some(device) })
    }

    /// Wraps memory of the user's, which never enters a pool.
    pub fn foreign(allocation: Allocation) -> Self {
        let block = Block { allocation, kind: MemoryKind::Buffer, size: 0, history: None };
        Self { block: Some(block), owner: None }
    }

    pub fn size(&self) -> usize {
        self.block().size
    }

    fn block(&self) -> &Block {
        self.block.as_ref().expect("only dropping takes it")
    }
}

impl std::ops::Deref for Pooled {
    type Target = Allocation;

    fn deref(&self) -> &Allocation {
        &self.block().allocation
    }
}

impl Drop for Pooled {
    fn drop(&mut self) {
        let Some((device, block)) = self.owner.zip(self.block.take()) else { return };
        let on_host = device.info.uses_host_memory || block.kind == MemoryKind::Host;
        let limit =
            if on_host { FEW_BYTES } else { device.room_to_keep(block.kind, SHARE_OF_MEMORY) };
        if block.size as u64 > limit {
            return block.free(device);
        }
        let (kind, mut evicted) = (block.kind, Vec::new());
        let mut blocks = device.pool.blocks.lock();
        blocks.push_back(block);
        let is_rival =
            |block: &Block| (block.kind == MemoryKind::Host) == (kind == MemoryKind::Host);
        while blocks.len() > MAX_BLOCKS
            || blocks.iter().filter(|b| is_rival(b)).map(|b| b.size as u64).sum::<u64>() > limit
        {
            let oldest = blocks.iter().position(is_rival).expect("there are too many");
            evicted.extend(blocks.remove(oldest));
        }
        drop(blocks);
        evicted.into_iter().for_each(|block| block.free(device));
    }
}

impl Device {
    /// Makes a call that needs memory. If that is short, it tries again without what is unused.
    pub(crate) fn call_for_memory<R>(
        &self,
        call: impl Fn(&dyn hal::Device) -> hal::Result<R>,
    ) -> Result<R> {
        let is_short = |outcome: &Result<R>| {
            outcome.as_ref().is_err_and(|error| error.code() == Errc::MemoryAllocation)
        };
        let mut outcome = self.call(&call);
        if is_short(&outcome) && self.release_unused_memory() {
            outcome = self.call(&call);
        }
        outcome
    }

    /// Frees the memory that it keeps for later, and returns whether there was any.
    pub fn release_unused_memory(&self) -> bool {
        let blocks = std::mem::take(&mut *self.pool.blocks.lock());
        supervisor().free_retired(self) | self.release_recycled() | !blocks.is_empty()
    }
}
