//! Memory, and the parts of it that operations name.

use std::any::Any;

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
