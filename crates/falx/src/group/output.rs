//! What a work-group has of the buffers that it writes.

use super::{Brand, Elements, PhaseArgs, Place};
use crate::sealed::Sealed;
use crate::shape::{Triple, each, linear};
use crate::{Data, HasAtomic};
use std::{fmt, marker::PhantomData, slice};

/// The elements of a buffer that belong to a group's work-items. Only phases reach them.
///
/// ```
/// # use falx::*;
/// let mut numbers = Buffer::filled(3, 10)?;
/// Queue::new()?.for_each_group(3, 2, &mut numbers, |group, mut numbers| {
///     group.each(&mut numbers, |item, number| *number += item.global());
/// })?;
/// assert_eq!(numbers.as_slice()?, [10, 11, 12]);
/// # Ok::<(), Error>(())
/// ```
pub struct Output<'g, T> {
    first: *mut T,
    /// The shape whose rows the elements are in.
    pitch: Triple,
    extent: Triple,
    brand: Brand<'g>,
}

impl<T> Output<'_, T> {
    /// The part `id` of a buffer that is cut into parts of `size`. It must start in the buffer.
    #[inline]
    pub(crate) unsafe fn new(
        start: *mut T,
        [shape, pitch]: [Triple; 2],
        id: Triple,
        size: Triple,
    ) -> Self {
        let corner = each(|d| id[d] * size[d]);
        // SAFETY: the caller promises this.
        let first = unsafe { start.add(linear(pitch, corner)) };
        Self { first, pitch, extent: extent(shape, corner, size), brand: PhantomData }
    }
}

/// How much is within `shape` of a part of `size`, which starts in it.
#[inline]
fn extent(shape: Triple, corner: Triple, size: Triple) -> Triple {
    each(|d| if shape[d] == 1 { 1 } else { size[d].min(shape[d] - corner[d]) })
}

impl<T> Sealed for &mut Output<'_, T> {}
impl<'g, T: Data> PhaseArgs<'g> for &mut Output<'g, T> {
    type Item<'a> = &'a mut T;

    #[inline]
    fn extent(&self, all: Triple) -> Triple {
        each(|d| all[d].min(self.extent[d]))
    }

    #[inline]
    unsafe fn item<'a>(&mut self, id: Triple, _: usize) -> &'a mut T {
        // SAFETY: the element is in the group's part, and is this work-item's alone.
        unsafe { &mut *self.first.add(linear(self.pitch, id)) }
    }
}

impl<T> fmt::Debug for Output<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Output").finish_non_exhaustive()
    }
}

/// The chunks of a buffer that belong to a group's work-items. Only phases reach them.
///
/// ```
/// # use falx::*;
/// let mut numbers = Buffer::from_slice(&[1, 2, 3, 4, 5])?;
/// Queue::new()?.for_each_group(3, 2, numbers.chunks(2), |group, mut numbers| {
///     group.each(&mut numbers, |_, chunk| chunk.reverse());
///     group.each_element(&mut numbers, |i, number| *number += 10 * i);
/// })?;
/// assert_eq!(numbers.as_slice()?, [2, 11, 24, 33, 45]);
/// # Ok::<(), Error>(())
/// ```
pub struct ChunkOutput<'g, T> {
    /// Those of the whole buffer.
    first: *mut T,
    length: usize,
    /// That of a chunk.
    size: usize,
    /// The range, and the group's part of it.
    items: Triple,
    corner: Triple,
    extent: Triple,
    brand: Brand<'g>,
}

impl<T> ChunkOutput<'_, T> {
    /// The buffer must have a chunk for each of `items`, and the group start among those.
    #[inline]
    pub(crate) unsafe fn new(
        first: *mut T,
        [length, size]: [usize; 2],
        items: Triple,
        place: &Place,
    ) -> Self {
        let corner = each(|d| place.id[d] * place.size[d]);
        Self {
            first,
            length,
            size,
            items,
            corner,
            extent: extent(items, corner, place.size),
            brand: PhantomData,
        }
    }
}

impl<T> Sealed for &mut ChunkOutput<'_, T> {}
impl<'g, T: Data> PhaseArgs<'g> for &mut ChunkOutput<'g, T> {
    type Item<'a> = &'a mut [T];

    #[inline]
    fn extent(&self, all: Triple) -> Triple {
        each(|d| all[d].min(self.extent[d]))
    }

    #[inline]
    unsafe fn item<'a>(&mut self, id: Triple, _: usize) -> &'a mut [T] {
        let skipped = linear(self.items, each(|d| self.corner[d] + id[d])) * self.size;
        // SAFETY: the work-item is in the range, so its chunk starts in the buffer, and is its alone.
        unsafe {
            slice::from_raw_parts_mut(self.first.add(skipped), self.size.min(self.length - skipped))
        }
    }
}

impl<T> Sealed for ChunkOutput<'_, T> {}
impl<'g, T: Data> Elements<'g, usize> for ChunkOutput<'g, T> {
    type Index = usize;
    type Element = T;

    #[inline]
    unsafe fn share(&mut self, place: &Place, visit: impl Fn(usize, &mut T)) {
        let skipped = self.corner[2] * self.size;
        let count = self.extent[2].saturating_mul(self.size).min(self.length - skipped);
        // SAFETY: in one dimension a group's chunks are consecutive. Each element goes to one work-item.
        place.share(count, |i| visit(skipped + i, unsafe { &mut *self.first.add(skipped + i) }));
    }
}

impl<T> fmt::Debug for ChunkOutput<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ChunkOutput").finish_non_exhaustive()
    }
}

/// A buffer that work-items update atomically. Only phases reach it.
///
/// ```
/// # use falx::*;
/// let mut count = Buffer::filled(1, 0)?;
/// Queue::new()?.for_each_group(8, 4, count.atomic(), |group, count| {
///     group.each(&count, |_, count| _ = count[0].fetch_add(1));
/// })?;
/// assert_eq!(count.as_slice()?, [8]);
/// # Ok::<(), Error>(())
/// ```
pub struct AtomicOutput<'g, T: HasAtomic>(pub(crate) &'g [T::Atomic<false>]);

impl<T: HasAtomic> Sealed for &AtomicOutput<'_, T> {}
impl<'g, T: HasAtomic> PhaseArgs<'g> for &AtomicOutput<'g, T> {
    type Item<'a> = &'a [T::Atomic<false>];

    #[inline]
    unsafe fn item<'a>(&mut self, _: Triple, _: usize) -> Self::Item<'a> {
        // SAFETY: the buffer outlives the phase.
        unsafe { &*std::ptr::from_ref(self.0) }
    }
}

impl<T: HasAtomic> fmt::Debug for AtomicOutput<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AtomicOutput").finish_non_exhaustive()
    }
}
