//! Device, pinned and managed memory.

use crate::{context::Context, pool::Pool, sys};
use falx_hal::{Memory, MemoryKind, Result};
use std::sync::Arc;

/// The alignment that the driver gives every allocation.
const DRIVER_ALIGN: usize = 256;

pub struct Allocation {
    context: Arc<Context>,
    kind: MemoryKind,
    /// What the driver returned, which may lie before the first aligned address.
    base: sys::Address,
    align: usize,
    /// The pool that it is from, if any.
    pool: Option<Pool>,
}

impl Allocation {
    /// How many bytes to ask the driver for.
    pub fn padded(size: usize, align: usize) -> usize {
        size.saturating_add(align.saturating_sub(DRIVER_ALIGN))
    }

    pub fn in_pool(context: Arc<Context>, pool: Pool, base: sys::Address, align: usize) -> Self {
        Self { context, kind: MemoryKind::Device, base, align, pool: Some(pool) }
    }

    pub fn new(context: Arc<Context>, kind: MemoryKind, size: usize, align: usize) -> Result<Self> {
        const PINNED: u32 = sys::HOST_ALLOC_PORTABLE | sys::HOST_ALLOC_DEVICE_MAP;
        let bytes = Self::padded(size, align);
        let mut base = 0;
        context.call(|api| {
            // SAFETY: the pointer is to a local.
            let allocated = unsafe {
                match kind {
                    MemoryKind::Device | MemoryKind::Buffer => api.cuMemAlloc_v2(&mut base, bytes),
                    MemoryKind::Host => api.cuMemHostAlloc(&mut base, bytes, PINNED),
                    MemoryKind::Shared => {
                        api.cuMemAllocManaged(&mut base, bytes, sys::MEM_ATTACH_GLOBAL)
                    }
                }
            };
            // The size is the only argument that can be invalid, by being far too large.
            allocated.map_err(|failure| match failure.code {
                sys::code::INVALID_VALUE => {
                    sys::Failure { code: sys::code::OUT_OF_MEMORY, ..failure }
                }
                _ => failure,
            })
        })?;
        Ok(Self { context, kind, base, align, pool: None })
    }
}

impl Memory for Allocation {
    fn address(&self) -> Option<usize> {
        Some(self.base.next_multiple_of(self.align))
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: the core drops memory only when nothing uses it. This can fail only on a lost
        // device, whose memory the driver takes back at exit.
        let _ = self.context.call(|api| unsafe {
            match (&self.pool, self.kind) {
                (Some(pool), _) => pool.free(api, self.base),
                (None, MemoryKind::Host) => api.cuMemFreeHost(self.base),
                _ => api.cuMemFree_v2(self.base),
            }
        });
    }
}
