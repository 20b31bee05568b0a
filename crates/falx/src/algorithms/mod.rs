//! Sorting, scanning, selecting and counting, written as kernels that a user could write.
//!
//! Most have two forms. On a CPU, each of a few work-items takes a long *block* of elements. On a GPU,
//! each work-group takes a *tile*, and the tiles pass their results along in one launch. Blocks serve
//! for whatever tiles cannot.

pub(crate) mod chain;
mod histogram;
mod reduce;
pub(crate) mod scan;
mod select;
mod sort;

pub use sort::SortKey;

use crate::{Device, DeviceKind};

/// The work-items of a tile.
const GROUP: usize = 256;

/// The most bytes that an element of a tile may have.
const LARGEST: usize = 16;

/// Whether this build can have tiles, of this type. A work-item that panics gives the others of its
/// tile any bits.
const fn suits_tiles<T: crate::Data>() -> bool {
    cfg!(falx_devices) && T::ANY_BITS && size_of::<T>() <= LARGEST
}

/// The size of the device's sub-groups, if it can run tiles.
fn tile_lanes(device: Device) -> Option<usize> {
    let is_gpu = device.kind() != DeviceKind::Cpu || cfg!(feature = "test-tiles");
    let is_able = is_gpu && device.has_atomic64() && device.max_group_size() >= GROUP;
    device.sub_group_size().filter(|lanes| is_able && (8..=32).contains(lanes))
}

/// How some elements are cut into blocks.
#[derive(Clone, Copy)]
struct Blocks {
    /// It is 1 even if there are no elements.
    count: usize,
    /// A multiple of 64.
    size: usize,
    length: usize,
}

impl Blocks {
    fn new(device: Device, length: usize) -> Self {
        /// Less than this is done before another thread could be of help.
        const SMALLEST: usize = 1 << 14;
        Self::about(
            length,
            match device.kind() {
                DeviceKind::Cpu => (length / SMALLEST).min(4 * device.compute_units()),
                // A GPU's threads do best with a few cache lines each.
                _ => length / 64,
            },
        )
    }

    fn about(length: usize, count: usize) -> Self {
        let size = length.div_ceil(count.max(1)).max(1).next_multiple_of(64);
        Self { count: length.div_ceil(size).max(1), size, length }
    }

    #[inline]
    fn range(self, block: usize) -> std::ops::Range<usize> {
        block * self.size..self.length.min((block + 1) * self.size)
    }
}

/// How many elements a work-item of a tile has. An odd number keeps those of a sub-group in different banks of
/// local memory.
const fn items<T>() -> usize {
    let fitting = 92 / size_of::<T>();
    if fitting > 23 { 23 } else { fitting.saturating_sub(1) | 1 }
}

/// The most that [`unrolled`] can count to.
const MOST: usize = 24;

/// A loop of a constant length that is sure to be unrolled, so that the arrays which it indexes stay
/// in registers.
#[inline(always)]
pub(crate) fn unrolled(count: usize, mut visit: impl FnMut(usize)) {
    macro_rules! steps {
        ($($step:literal)*) => {$(
            if $step < count {
                visit($step);
            }
        )*};
    }
    assert!(count <= MOST);
    steps!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23);
}

/// A work-item's elements of a tile: `count` of them, from `first` on and `step` apart. In place of
/// those beyond the end it has the last, so that no load waits for a branch.
///
/// # Safety
///
/// The tile must have `length` elements, which is not zero.
#[inline(always)]
unsafe fn load<T: Copy>(
    tile: *const T,
    length: u32,
    [first, step, count]: [usize; 3],
) -> [T; MOST] {
    // SAFETY: the index is in the tile.
    let get =
        |k: usize| unsafe { tile.add(((first + k * step) as u32).min(length - 1) as usize).read() };
    let mut own = [get(0); MOST];
    unrolled(count, |k| own[k] = get(k));
    own
}
