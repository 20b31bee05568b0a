//! Copies and fills, on the host and in streams.

use super::{Action, Bound, Client, Executor, Work, operation::Operation, staging::StagedCopy};
use crate::device::{Device, error::Result};
use falx_hal::{self as hal, Place, Region, Stream, Strided};
use std::ops::Range;

/// How much of a large copy or fill one thread takes at a time.
const GRAIN_BYTES: usize = 256 << 10;

/// What an operation's offsets count from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    Address(usize),
    /// The first element of one of the command's buffers, wherever that turns out to be.
    Buffer(usize),
}

/// Where the rows of a region lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spot {
    pub base: Base,
    pub offset: usize,
    pub row_pitch: usize,
    pub slice_pitch: usize,
}

/// Some memory, with its shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Area(pub Spot, pub Region);

#[derive(Debug, PartialEq, Eq)]
pub enum MemoryOp {
    Copy { target: Area, source: Spot },
    Fill { target: Area, pattern: Box<[u8]> },
    Prefetch { address: usize, size: usize },
    Advise { address: usize, size: usize, advice: i32 },
}

impl std::fmt::Display for Base {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Address(address) => write!(f, "{address:#x}"),
            Self::Buffer(_) => f.write_str("a buffer"),
        }
    }
}

impl MemoryOp {
    /// How many bytes it is about.
    pub fn bytes(&self) -> usize {
        match *self {
            Self::Copy { target, .. } | Self::Fill { target, .. } => target.1.bytes(),
            Self::Prefetch { size, .. } | Self::Advise { size, .. } => size,
        }
    }
}

impl Spot {
    /// The rows of `region`, one after another.
    fn packed(base: Base, offset: usize, region: Region) -> Self {
        Self {
            base,
            offset,
            row_pitch: region.row_bytes,
            slice_pitch: region.row_bytes * region.rows,
        }
    }

    fn resolve(self, buffers: &[Bound]) -> Strided<'_> {
        let start = match self.base {
            Base::Address(address) => Place::Address(address + self.offset),
            Base::Buffer(index) => buffers[index].place(self.offset),
        };
        Strided { start, row_pitch: self.row_pitch, slice_pitch: self.slice_pitch }
    }

    pub fn row(self, region: Region, index: usize) -> usize {
        self.offset + index / region.rows * self.slice_pitch + index % region.rows * self.row_pitch
    }
}

impl Area {
    pub fn contiguous(base: Base, offset: usize, bytes: usize) -> Self {
        let region = Region::contiguous(bytes);
        Self(Spot::packed(base, offset, region), region)
    }

    /// The same bytes as one row, if they have no gaps.
    pub fn simplified(self) -> Self {
        let Self(spot, region) = self;
        let last_row = (region.rows * region.slices).saturating_sub(1);
        let packed = region.bytes() == 0
            || spot.row(region, last_row) - spot.offset == last_row * region.row_bytes;
        if packed { Self::contiguous(spot.base, spot.offset, region.bytes()) } else { self }
    }

    fn is_one_row(self) -> bool {
        self.1.rows * self.1.slices == 1
    }

    /// The operations that copy all of this area, in order, to the start of one that is no smaller.
    pub fn copy_to(self, target: Self) -> Vec<MemoryOp> {
        let (Self(from, shape), Self(to, target_shape)) = (self, target);
        let copy = |to, shape, source| MemoryOp::Copy { target: Self(to, shape), source };
        if shape.bytes() == 0 {
            return Vec::new();
        } else if shape == target_shape {
            return vec![copy(to, shape, from)];
        } else if target.is_one_row() {
            return vec![copy(Spot::packed(to.base, to.offset, shape), shape, from)];
        } else if self.is_one_row() && shape.bytes() == target_shape.bytes() {
            return vec![copy(
                to,
                target_shape,
                Spot::packed(from.base, from.offset, target_shape),
            )];
        }

        // The shapes differ, so each piece goes as far as the nearer end of a row.
        let rest_of_row = |Self(spot, region): Self, done: usize| {
            let column = done % region.row_bytes;
            (spot.row(region, done / region.row_bytes) + column, region.row_bytes - column)
        };
        let (mut ops, mut done) = (Vec::new(), 0);
        while done < shape.bytes() {
            let ((source, readable), (offset, writable)) =
                (rest_of_row(self, done), rest_of_row(target, done));
            let piece = Region::contiguous(readable.min(writable));
            ops.push(copy(
                Spot::packed(to.base, offset, piece),
                piece,
                Spot::packed(from.base, source, piece),
            ));
            done += piece.row_bytes;
        }
        ops
    }
}

/// The bytes of a lone operation can be split among threads. Anything else is one unit.
pub(super) fn extent(ops: &[MemoryOp]) -> (u64, u64) {
    let (bytes, grain) = match ops {
        [MemoryOp::Copy { target, .. }] => (target.1.bytes(), GRAIN_BYTES),
        [MemoryOp::Fill { target, pattern }] => {
            (target.1.bytes(), GRAIN_BYTES.next_multiple_of(pattern.len()))
        }
        _ => (usize::MAX, usize::MAX),
    };
    (bytes as u64, grain as u64)
}

/// Does the bytes in `part` of each operation, counted along its rows.
pub(super) fn run_on_host(ops: &[MemoryOp], buffers: &[Bound], part: Range<u64>) {
    let address = |spot: Spot, region, row, column| {
        let spot = Spot { offset: spot.row(region, row) + column, ..spot };
        std::ptr::with_exposed_provenance_mut::<u8>(
            spot.resolve(buffers).start.address().expect("host memory has an address"),
        )
    };
    for op in ops {
        let (MemoryOp::Copy { target, .. } | MemoryOp::Fill { target, .. }) = op else { continue };
        let Area(spot, region) = *target;
        let (mut at, end) = (part.start as usize, (part.end as usize).min(region.bytes()));
        while at < end {
            let (row, column) = (at / region.row_bytes, at % region.row_bytes);
            let length = (region.row_bytes - column).min(end - at);
            let target = address(spot, region, row, column);
            // SAFETY: whoever submitted the operation vouched for its addresses, accessors are
            // within their buffers, and the graph orders other commands around this one.
            unsafe {
                match op {
                    MemoryOp::Copy { source, .. } => {
                        target.copy_from(address(*source, region, row, column), length)
                    }
                    MemoryOp::Fill { pattern, .. } => repeat(pattern, target, length),
                    _ => {}
                }
            }
            at += length;
        }
    }
}

/// Fills `length` writable bytes, a multiple of the pattern's size, by doubling a stretch that
/// stays in the first cache.
unsafe fn repeat(pattern: &[u8], target: *mut u8, length: usize) {
    // SAFETY: every write is within the `length` bytes, and every read is of bytes written before.
    unsafe {
        if pattern.iter().all(|&byte| byte == pattern[0]) {
            return target.write_bytes(pattern[0], length);
        }
        target.copy_from_nonoverlapping(pattern.as_ptr(), pattern.len());
        let (mut done, longest) = (pattern.len(), 8192usize.next_multiple_of(pattern.len()));
        while done < length {
            let step = done.min(longest).min(length - done);
            target.add(done).copy_from_nonoverlapping(target, step);
            done += step;
        }
    }
}

pub(super) fn enqueue(
    ops: &[MemoryOp],
    buffers: &[Bound],
    stream: &mut dyn Stream,
) -> hal::Result<()> {
    // SAFETY: as on the host; and the command's work is kept until the stream has passed it.
    ops.iter().try_for_each(|op| unsafe {
        match *op {
            MemoryOp::Copy { target: Area(target, region), source } => {
                stream.copy(target.resolve(buffers), source.resolve(buffers), region)
            }
            MemoryOp::Fill { target: Area(target, region), ref pattern } => {
                stream.fill(target.resolve(buffers), pattern, region)
            }
            MemoryOp::Prefetch { address, size } => stream.prefetch(address, size),
            MemoryOp::Advise { address, size, advice } => stream.advise(address, size, advice),
        }
    })
}

/// The operations as a staged copy, if they are one copy of one row that gains from that.
fn staged(device: &Device, ops: &[MemoryOp], buffers: &[Bound]) -> Option<StagedCopy> {
    let &[MemoryOp::Copy { target, source }] = ops else { return None };
    let [to, from] = [target.0, source].map(|spot| spot.resolve(buffers).start.address());
    StagedCopy::new(device, to.filter(|_| target.is_one_row())?, from?, target.1.bytes())
}

/// Does a command's memory operations to the end, through `executor` or else on the host.
pub(crate) fn run_blocking<C: Client>(
    work: &Work,
    executor: Option<&'static dyn Executor<C>>,
) -> Result<()> {
    let run = |ops: &[MemoryOp], buffers: &[Bound]| {
        let Some(executor) = executor else {
            run_on_host(ops, buffers, 0..u64::MAX);
            return Ok(());
        };
        match staged(executor.device(), ops, buffers) {
            Some(copy) => copy.run(executor),
            None => executor.run_blocking(&mut |stream| enqueue(ops, buffers, stream)),
        }
    };
    match (work.operation(0), &work.action) {
        (Some(Operation::Memory(ops, buffers)), _) => run(ops, buffers),
        (_, &Action::Transfer(bytes)) => {
            let [target, source] =
                [0, 1].map(|index| Area::contiguous(Base::Buffer(index), 0, bytes));
            let guarded = work.buffers.iter().find(|bound| bound.is_users);
            guarded.inspect(|bound| bound.storage.set_locked(true));
            let outcome = run(&source.copy_to(target), &work.buffers);
            guarded.inspect(|bound| bound.storage.set_locked(false));
            outcome
        }
        _ => unreachable!("only memory operations block"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::{prelude::*, test_runner::RngSeed};

    /// A box in an array of 4 x 4 x 4 bytes, and the indices that it covers.
    fn boxed(memory: &mut [u8; 64], [slices, rows, row_bytes]: [usize; 3]) -> (Area, Vec<usize>) {
        let offset = (4 - slices) * 16 + (4 - row_bytes);
        let base = Base::Address(memory.as_mut_ptr().expose_provenance());
        let area = Area(
            Spot { base, offset, row_pitch: 4, slice_pitch: 16 },
            Region { row_bytes, rows, slices },
        );
        let inside = |i: &usize| i / 16 >= 4 - slices && i / 4 % 4 < rows && i % 4 >= 4 - row_bytes;
        (area.simplified(), (0..64).filter(inside).collect())
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn a_copy_between_any_two_shapes_keeps_the_order_however_it_is_split(
            a in [1..5usize, 1..5usize, 1..5usize], b in [1..5usize, 1..5usize, 1..5usize], cut in 0..64u64,
        ) {
            let (small, large) = if a.iter().product::<usize>() <= b.iter().product() { (a, b) } else { (b, a) };
            let (mut source, mut target) = (std::array::from_fn(|i| i as u8 + 1), [0; 64]);
            let ((from, read), (to, written)) = (boxed(&mut source, small), boxed(&mut target, large));
            let ops = from.copy_to(to);
            run_on_host(&ops, &[], cut..u64::MAX);
            run_on_host(&ops, &[], 0..cut);
            let mut expected = [0; 64];
            read.iter().zip(written).for_each(|(&read, written)| expected[written] = source[read]);
            prop_assert_eq!(target, expected);
        }
    }

    #[test]
    fn a_pattern_of_odd_size_repeats_without_a_seam() {
        let mut memory = vec![0; 30_001];
        // SAFETY: the vector is longer than the fill.
        unsafe { repeat(&[1, 2, 3], memory.as_mut_ptr(), 30_000) };
        assert!(memory[..30_000].chunks(3).all(|chunk| chunk == [1, 2, 3]));
        assert_eq!(memory[30_000], 0);
    }
}
