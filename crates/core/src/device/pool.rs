//! Keeps the memory of buffers and reductions for the next that needs as much.
//!
//! A driver takes a hundred times as long to allocate and free as to launch a kernel, and may wait
//! for the whole device as it frees. A block comes back only when no command uses it any more, so
//! any stream can have it next.

pub(crate) mod recycler;

use super::supervisor;
use crate::device::error::{Errc, Result};
use crate::device::{Allocation, Device};
use falx_base::sync::{AtomicUsize, Lock};
use falx_hal::{self as hal, MemoryKind};
use std::collections::VecDeque;

/// A pool keeps at most this fraction of a device's memory, which other libraries cannot ask back.
const SHARE_OF_MEMORY: u64 = 8;
/// What a pool keeps of the host's memory, whose own allocator is quick for large blocks.
const HOST_BYTES: u64 = 16 << 20;
const MAX_BLOCKS: usize = 128;

/// A device's unused memory.
#[derive(Default)]
pub struct MemoryPool {
    /// Oldest first.
    blocks: Lock<VecDeque<Block>>,
    pub(crate) usm: recycler::Recycler,
    /// How many downloads could have gained from a block of pinned memory.
    pub(crate) short_downloads: AtomicUsize,
}

struct Block {
    allocation: Allocation,
    kind: MemoryKind,
    size: usize,
}

impl Block {
    fn free(self, device: &'static Device) {
        supervisor().retire(device, Box::new(self.allocation), self.size);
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
            None => Block { allocation: device.allocate(kind, size, align)?, kind, size },
        };
        Ok(Self { block: Some(block), owner: Some(device) })
    }

    /// Wraps memory of the user's, which never enters a pool.
    pub fn foreign(allocation: Allocation) -> Self {
        Self { block: Some(Block { allocation, kind: MemoryKind::Buffer, size: 0 }), owner: None }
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
        let info = &device.info;
        let on_host = info.uses_host_memory || block.kind == MemoryKind::Host;
        let limit = if on_host { HOST_BYTES } else { info.global_memory_bytes / SHARE_OF_MEMORY };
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
        supervisor().free_retired(self) | self.pool.usm.clear() | !blocks.is_empty()
    }
}
