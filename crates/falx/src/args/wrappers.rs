//! The arguments through which a kernel writes more than its own element.

use super::buffers::{Region, Trusted, Updating, WritingByGroup};
use super::{Args, At, Bound, ForGroup, ForItem, give};
use crate::buffer::{Contiguous, Dense, Owned, Writable};
use crate::error::ensure;
use crate::group::{AtomicOutput, ChunkOutput, Output, Place};
use crate::shape::{Triple, saturating_volume};
use crate::submission::{Extent, Submission};
use crate::{Buffer, Data, DevicePtr, HasAtomic, Result, Shape};
use falx_core::buffer::AccessMode::Write;
use std::{fmt, slice};

impl<T: Data, const D: usize, A: Writable + Contiguous> Buffer<T, D, A> {
    /// As an argument, gives each work-item `size` elements of its own. The last may get fewer.
    ///
    /// ```
    /// # use falx::*;
    /// let mut numbers = Buffer::from_slice(&[1, 2, 3, 4, 5])?;
    /// Queue::new()?.for_each(2, numbers.chunks(3), |_, chunk| chunk.reverse())?;
    /// assert_eq!(numbers.as_slice()?, [3, 2, 1, 5, 4]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn chunks(&mut self, size: usize) -> Chunks<'_, T, D, A> {
        Chunks(self, size)
    }

    /// As an argument, gives each work-group one element, which its first work-item has.
    ///
    /// ```
    /// # use falx::*;
    /// let mut sums = Buffer::filled(2, 0)?;
    /// Queue::new()?.for_each_group(8, 4, sums.per_group(), |group, mut sums| {
    ///     let ids = group.private(|item| item.global() as u32);
    ///     let total = group.reduce(&ids, op::Sum);
    ///     group.each(&mut sums, |_, sum| *sum = total);
    /// })?;
    /// assert_eq!(sums.as_slice()?, [6, 22]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn per_group(&mut self) -> PerGroup<'_, T, D, A> {
        PerGroup(self)
    }

    /// As an argument, gives each work-item all elements, as [atomics](crate::Atomic). An element
    /// may also be an array of numbers.
    ///
    /// ```
    /// # use falx::*;
    /// let mut reversed = Buffer::filled(3, 0)?;
    /// Queue::new()?.for_each(3, reversed.atomic(), |i, reversed| reversed[2 - i].store(i as u32))?;
    /// assert_eq!(reversed.as_slice()?, [2, 1, 0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn atomic(&mut self) -> Atomics<'_, T, D, A>
    where
        T: HasAtomic,
    {
        Atomics(self)
    }

    /// As an argument, gives a kernel the address. The command is still ordered and keeps the memory
    /// alive, but bounds and races among its work-items are the kernel's affair.
    ///
    /// ```
    /// # use falx::*;
    /// let mut reversed = Buffer::filled(3, 0u8)?;
    /// Queue::new()?.for_each(3, reversed.unchecked(), |i, start| {
    ///     // SAFETY: the index is in bounds, and no two work-items have the same.
    ///     unsafe { start.as_ptr().add(2 - i).write(i as u8) }
    /// })?;
    /// assert_eq!(reversed.as_slice()?, [2, 1, 0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn unchecked(&mut self) -> Unchecked<'_, T, D, A> {
        Unchecked(self)
    }
}

/// Defines the arguments that wrap `&mut Buffer`.
macro_rules! wrappers {
    ($($(#[doc = $doc:literal])* $name:ident $(($extra:ty))?;)*) => {$(
        $(#[doc = $doc])*
        #[must_use]
        pub struct $name<'a, T, const D: usize, A = Owned>(&'a mut Buffer<T, D, A> $(, $extra)?);

        impl<T, const D: usize, A> fmt::Debug for $name<'_, T, D, A> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_tuple(stringify!($name)).field(self.0).finish()
            }
        }
    )*};
}
wrappers! {
    /// A buffer of which each work-item has a run. [`Buffer::chunks`] makes it, and has an example.
    Chunks(usize);
    /// A buffer with an element for each work-group. [`Buffer::per_group`] makes it, and has an example.
    PerGroup;
    /// A buffer that work-items update atomically. [`Buffer::atomic`] makes it, and has an example.
    Atomics;
    /// A buffer that a kernel gets the address of. [`Buffer::unchecked`] makes it, and has an example.
    Unchecked;
}

#[derive(Clone, Copy)]
pub struct Chunked<T, L> {
    region: Region<T, 1, Trusted, L>,
    size: usize,
    /// The range, which has a work-item for each chunk.
    items: Triple,
}

impl<T: Data, L: Dense> Bound for Chunked<T, L> {
    const ANY_BITS: bool = T::ANY_BITS;

    fn addresses(&self, visit: &mut dyn FnMut(usize)) {
        self.region.addresses(visit);
    }
}

impl<T: Data, const D: usize, A: Writable + Contiguous> Args for Chunks<'_, T, D, A> {
    type Bound = Chunked<T, A::Layout>;

    fn bind(self, to: &mut Submission<'_>) -> Result<Self::Bound> {
        let (Self(buffer, size), items) = (self, to.range.map_or([0; 3], |range| range.padded));
        let (length, count) = (buffer.len(), saturating_volume(items));
        ensure!(size != 0, Shape, "a chunk cannot be empty");
        ensure!(
            length.div_ceil(size) == count,
            Shape,
            "{length} elements make {} chunks of {size}, but the kernel has {count} work-items",
            length.div_ceil(size)
        );
        Ok(Chunked { region: buffer.region(to, Write)?.flat(), size, items })
    }
}

impl<T: Data, const D: usize, A: Writable + Contiguous> Args for PerGroup<'_, T, D, A> {
    type Bound = Region<T, D, WritingByGroup, A::Layout>;

    fn bind(self, to: &mut Submission<'_>) -> Result<Self::Bound> {
        to.groups
            .map_or(Ok(()), |groups| groups.check(Extent::of(self.0.shape()), "work-groups"))?;
        self.0.region(to, Write)
    }
}

impl<T: HasAtomic, const D: usize, A: Writable + Contiguous> Args for Atomics<'_, T, D, A> {
    type Bound = Region<T, 1, Updating, A::Layout>;

    fn bind(self, to: &mut Submission<'_>) -> Result<Self::Bound> {
        self.0.region(to, Write).map(Region::flat)
    }
}

impl<T: Data, const D: usize, A: Writable + Contiguous> Args for Unchecked<'_, T, D, A> {
    type Bound = Region<T, 1, Trusted, A::Layout>;

    fn bind(self, to: &mut Submission<'_>) -> Result<Self::Bound> {
        self.0.region(to, Write).map(Region::flat)
    }
}

give! {
    ForItem::for_item(self, at: At)
    [T: HasAtomic, L: Dense] Region<T, 1, Updating, L> => &'a [T::Atomic<false>], self.elements();
    [T: Data, L: Dense] Region<T, 1, Trusted, L> => DevicePtr<T>, DevicePtr::new(self.first());
    [T: Data, L: Dense] Chunked<T, L> => &'a mut [T], {
        let skipped = at.linear * self.size;
        slice::from_raw_parts_mut(self.region.first().add(skipped), self.size.min(self.region.shape[0] - skipped))
    };
}

give! {
    ForGroup::for_group(self, place: &Place)
    [T: Data, const D: usize, L: Dense] Region<T, D, WritingByGroup, L> => Output<'a, T>,
        Output::new(self.first(), [self.shape.padded(1); 2], place.id, [1; 3]);
    [T: HasAtomic, L: Dense] Region<T, 1, Updating, L> => AtomicOutput<'a, T>, AtomicOutput(self.elements());
    [T: Data, L: Dense] Region<T, 1, Trusted, L> => DevicePtr<T>, DevicePtr::new(self.first());
    [T: Data, L: Dense] Chunked<T, L> => ChunkOutput<'a, T>,
        ChunkOutput::new(self.region.first(), [self.region.shape[0], self.size], self.items, place);
}
