//! Memory, and the parts of it that operations name.

use crate::{Error, ErrorKind, Result};
use std::alloc::{self, Layout};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{any::Any, ptr::NonNull};

/// What an allocation is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryKind {
    /// USM in the host's memory, which every device of the platform can reach.
    Host,
    /// USM in the device's memory.
    Device,
    /// USM that migrates between the two.
    Shared,
    /// The device's copy of a buffer. It alone may have no address.
    Buffer,
}

/// An allocation. Dropping it frees it.
pub trait Memory: Any + Send + Sync {
    /// Its address as kernels see it, or `None` if it is an opaque object of the driver.
    fn address(&self) -> Option<usize>;
}

/// A driver's own store of device memory. That keeps what is dropped, and so allocates quickly, but gives
/// it up to any allocation in the process that would fail.
pub trait MemoryPool: Send + Sync {
    /// As [`crate::Device::allocate`], for a device's USM or its copy of a buffer.
    fn allocate(&self, size: usize, align: usize) -> Result<Box<dyn Memory>>;

    /// Frees what it keeps, for other processes.
    fn trim(&self) -> Result<()>;
}

/// Where an operation starts to read or write.
#[derive(Clone, Copy)]
pub enum Place<'a> {
    /// An address in USM of any kind, or in plain host memory.
    Address(usize),
    /// An offset in bytes into one of this device's allocations.
    Memory(&'a dyn Memory, usize),
}

impl Place<'_> {
    /// Its address, unless it is in an opaque object.
    pub fn address(self) -> Option<usize> {
        match self {
            Self::Address(address) => Some(address),
            Self::Memory(memory, offset) => Some(memory.address()? + offset),
        }
    }
}

/// The shape of a copy or a fill: slices of rows of bytes. No number is zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region {
    /// The size of a row in bytes.
    pub row_bytes: usize,
    /// The number of rows in a slice.
    pub rows: usize,
    /// The number of slices.
    pub slices: usize,
}

impl Region {
    /// One row of `bytes` bytes.
    pub fn contiguous(bytes: usize) -> Self {
        Self { row_bytes: bytes, rows: 1, slices: 1 }
    }

    /// The number of bytes that it covers.
    pub fn bytes(self) -> usize {
        self.row_bytes * self.rows * self.slices
    }
}

/// Where the rows of a [`Region`] lie. The pitches mean nothing for a region of one row.
#[derive(Clone, Copy)]
pub struct Strided<'a> {
    /// The start of the first row.
    pub start: Place<'a>,
    /// The distance between rows in bytes; at least the size of a row.
    pub row_pitch: usize,
    /// The distance between slices in bytes; a multiple of `row_pitch`.
    pub slice_pitch: usize,
}

impl<'a> Strided<'a> {
    /// One row of `bytes` bytes.
    pub fn row(start: Place<'a>, bytes: usize) -> Self {
        Self { start, row_pitch: bytes, slice_pitch: bytes }
    }
}

/// Plain memory of the host, without initial content.
pub struct HostMemory {
    block: NonNull<u8>,
    layout: Layout,
    /// Where in the block the memory starts.
    offset: usize,
}

// SAFETY: it owns its block, and gives out only raw pointers.
unsafe impl Send for HostMemory {}
// SAFETY: as above.
unsafe impl Sync for HostMemory {}

impl HostMemory {
    const HUGE_PAGE: usize = 2 << 20;

    /// Allocates `size` bytes at a multiple of `align`, which is a power of two.
    pub fn new(size: usize, align: usize) -> Result<Self> {
        let short = || {
            Error::new(
                ErrorKind::OutOfMemory,
                format!("cannot allocate {size} bytes of host memory"),
            )
        };
        let huge = cfg!(target_os = "linux") && size >= 2 * Self::HUGE_PAGE;
        let (offset, align) = if huge {
            (Self::stagger().next_multiple_of(align), align.max(Self::HUGE_PAGE))
        } else {
            (0, align)
        };
        let layout = Layout::from_size_align(size.max(1).saturating_add(offset), align)
            .map_err(|_| short())?;
        // SAFETY: the layout is not empty.
        let block = NonNull::new(unsafe { alloc::alloc(layout) }).ok_or_else(short)?;
        #[cfg(target_os = "linux")]
        if huge {
            // SAFETY: the range is this block, and the advice changes no content.
            unsafe { libc::madvise(block.as_ptr().cast(), layout.size(), libc::MADV_HUGEPAGE) };
        }
        Ok(Self { block, layout, offset })
    }

    /// Arrays that all start on a huge page would compete for the same cache sets, element by
    /// element, so each starts at a different offset.
    fn stagger() -> usize {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        COUNT.fetch_add(1, Ordering::Relaxed) % 16 * (4096 + 5 * 64)
    }

    /// Its first byte.
    pub fn as_ptr(&self) -> *mut u8 {
        self.block.as_ptr().wrapping_add(self.offset)
    }

    /// Its size in bytes; at least 1.
    pub fn size(&self) -> usize {
        self.layout.size() - self.offset
    }
}

impl Memory for HostMemory {
    fn address(&self) -> Option<usize> {
        Some(self.as_ptr().expose_provenance())
    }
}

impl Drop for HostMemory {
    fn drop(&mut self) {
        // SAFETY: `new` allocated the block with this layout.
        unsafe { alloc::dealloc(self.block.as_ptr(), self.layout) };
    }
}
