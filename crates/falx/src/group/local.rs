//! The memory that a work-group shares.

use super::{Brand, Elements, PhaseArgs, Place};
use crate::args::{Args, Bound, ForGroup};
use crate::kernel::builtins::{__falx_steady, along};
use crate::kernel::image;
use crate::sealed::Sealed;
use crate::shape::{Triple, each, linear, saturating_volume, unravel, volume};
use crate::submission::Submission;
use crate::view::check_bounds;
use crate::{Data, DevicePtr, HasAtomic, Result, Shape, is_device};
use falx_image::abi::MEMORY_ALIGN;
use std::{fmt, marker::PhantomData, mem::MaybeUninit, ops::Index, slice};

/// As an argument, gives each work-group [`Local`] memory of this shape, with one value throughout.
///
/// ```
/// # use falx::*;
/// Queue::new()?.for_each_group(1, 1, local([2, 3], 1.5), |_, tile| assert!(tile[[1, 2]] == 1.5))?.wait()?;
/// # Ok::<(), Error>(())
/// ```
pub fn local<T: Data, S: Shape>(shape: S, value: T) -> LocalMemory<T, S> {
    LocalMemory { shape, value: MaybeUninit::new(value), offset: 0 }
}

/// A request for local memory. [`local`] makes it, and has an example.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct LocalMemory<T: Copy, S, const FILLED: bool = true> {
    shape: S,
    value: MaybeUninit<T>,
    offset: usize,
}

/// As [`local`], without the pass and the barrier that give it a value.
///
/// # Safety
///
/// Nothing may read an element, or be given a reference to one, before it has been written through
/// [`Local::as_ptr`].
///
/// ```
/// # use falx::{*, group::local_uninit};
/// // SAFETY: the work-item writes the one element before anything reads it.
/// unsafe {
///     Queue::new()?.for_each_group(1, 1, local_uninit::<u8, _>(1), |group, mut tile| {
///         let start = tile.as_ptr();
///         group.each((), |_, ()| start.as_ptr().write(7));
///         assert!(tile[0] == 7);
///     })?.wait()?;
/// }
/// # Ok::<(), Error>(())
/// ```
pub unsafe fn local_uninit<T: Data, S: Shape>(shape: S) -> LocalMemory<T, S, false> {
    LocalMemory { shape, value: MaybeUninit::uninit(), offset: 0 }
}

impl<T: Data, S: Shape, const FILLED: bool> Args for LocalMemory<T, S, FILLED> {
    type Bound = Self;

    fn bind(self, to: &mut Submission<'_>) -> Result<Self> {
        const { assert!(align_of::<T>() <= MEMORY_ALIGN, "local memory cannot be aligned so far") };
        let bytes = saturating_volume(self.shape.padded(1)).saturating_mul(size_of::<T>().max(1));
        let offset = to.group.local_memory(bytes, align_of::<T>().max(8));
        // The empty trip of `loops::columns` must not seem to reach into the next array.
        let has_room = offset.saturating_add(bytes) <= to.queue.device().local_memory_bytes() / 16;
        if has_room && image::embedded().is_none() {
            to.group.local_memory(size_of::<T>(), 1);
        }
        Ok(Self { offset, ..self })
    }
}

impl<T: Data, S: Shape, const FILLED: bool> Bound for LocalMemory<T, S, FILLED> {
    const ANY_BITS: bool = T::ANY_BITS;

    fn addresses(&self, _: &mut dyn FnMut(usize)) {}
}

impl<T: Data, S: Shape, const FILLED: bool> ForGroup for LocalMemory<T, S, FILLED> {
    const HAS_LOCAL: bool = FILLED;
    type Item<'a> = Local<'a, T, S>;

    #[inline]
    unsafe fn for_group<'a>(&self, place: &Place) -> Local<'a, T, S> {
        let steady = |value| if is_device() { __falx_steady(value) } else { value };
        let shape = along(S::RANK, 1, |axis| steady(self.shape.padded(1)[2 - axis as usize]));
        // SAFETY: the launch has reserved this much here, and each element goes to one work-item.
        unsafe {
            let start = place.local_memory.add(steady(self.offset)).cast::<T>();
            if FILLED {
                place.share(volume(shape), |element| {
                    start.add(element).write(self.value.assume_init())
                });
            }
            Local { start, shape: S::from_padded(shape), brand: PhantomData }
        }
    }
}

/// Memory that a work-group shares, with indices of the type `S`. Anything may read it, and phases
/// that borrow it mutably write it.
///
/// ```
/// # use falx::*;
/// let mut out = Buffer::filled([2, 2], 0)?;
/// Queue::new()?.for_each_group([2, 2], [2, 2], (&mut out, local([2, 2], 0)), |group, (mut out, mut tile)| {
///     group.each(&mut tile, |item, element| *element = item.rank());
///     group.each(&mut out, |item, out| *out = tile[[item.local()[1], item.local()[0]]]);
/// })?;
/// assert_eq!(out.as_slice()?, [0, 2, 1, 3]);
/// # Ok::<(), Error>(())
/// ```
pub struct Local<'g, T, S> {
    start: *mut T,
    shape: S,
    brand: Brand<'g>,
}

// SAFETY: a shared reference only reads.
unsafe impl<T: Sync, S: Sync> Sync for Local<'_, T, S> {}

impl<'g, T: Data, S: Shape> Local<'g, T, S> {
    /// Its size in each dimension.
    ///
    /// ```
    /// # use falx::*;
    /// Queue::new()?.for_each_group(1, 1, local(5, 0), |_, tile| assert!(tile.shape() == 5))?.wait()?;
    /// # Ok::<(), Error>(())
    /// ```
    #[inline]
    pub fn shape(&self) -> S {
        self.shape
    }

    /// All elements, row after row.
    ///
    /// ```
    /// # use falx::*;
    /// let tile = local([2, 2], 1u8);
    /// Queue::new()?.for_each_group(1, 1, tile, |_, tile| assert!(tile.as_slice() == [1; 4]))?.wait()?;
    /// # Ok::<(), Error>(())
    /// ```
    #[inline]
    pub fn as_slice(&self) -> &[T] {
        // SAFETY: they are initialised, and a phase that writes them borrows this mutably.
        unsafe { slice::from_raw_parts(self.start, volume(self.shape.padded(1))) }
    }

    /// As a phase's argument, gives each work-item all elements, as [atomics](crate::Atomic).
    ///
    /// ```
    /// # use falx::*;
    /// Queue::new()?.for_each_group(9, 9, local(2, 0u32), |group, mut bins| {
    ///     group.each(bins.atomic(), |item, bins| _ = bins[item.local() % 2].fetch_add(1));
    ///     assert!(bins[0] == 5 && bins[1] == 4);
    /// })?.wait()?;
    /// # Ok::<(), Error>(())
    /// ```
    #[inline]
    pub fn atomic(&mut self) -> LocalAtomics<'_, 'g, T, S>
    where
        T: HasAtomic,
    {
        LocalAtomics(self)
    }

    /// As a phase's argument, gives each work-item `size` elements of its own, in the order of their
    /// [ranks](super::Item::rank). The last work-items may get fewer, or none.
    ///
    /// ```
    /// # use falx::*;
    /// Queue::new()?.for_each_group(3, 3, local(3, 0), |group, mut tile| {
    ///     group.each(tile.chunks(2), |item, chunk| chunk.fill(item.rank()));
    ///     assert!(tile.as_slice() == [0, 0, 1]);
    /// })?.wait()?;
    /// # Ok::<(), Error>(())
    /// ```
    #[inline]
    pub fn chunks(&mut self, size: usize) -> LocalChunks<'_, 'g, T, S> {
        LocalChunks(self, size)
    }

    /// Its address, for phases that write anywhere in it. Their bounds and races are then the
    /// kernel's affair. [`local_uninit`] has an example.
    #[inline]
    pub fn as_ptr(&mut self) -> DevicePtr<T> {
        DevicePtr::new(self.start)
    }
}

impl<T, S> Sealed for Local<'_, T, S> {}
impl<'g, T: Data, S: Shape, G> Elements<'g, G> for Local<'g, T, S> {
    type Index = S;
    type Element = T;

    #[inline]
    unsafe fn share(&mut self, place: &Place, visit: impl Fn(S, &mut T)) {
        let shape = self.shape.padded(1);
        place.share(volume(shape), |element| {
            let index = S::from_padded(unravel(S::RANK, shape, element));
            // SAFETY: the element exists, and is this work-item's alone.
            visit(index, unsafe { &mut *self.start.add(element) });
        });
    }
}

impl<'g, T: Data, S: Shape, G> Elements<'g, G> for &mut Local<'g, T, S> {
    type Index = S;
    type Element = T;

    #[inline]
    unsafe fn share(&mut self, place: &Place, visit: impl Fn(S, &mut T)) {
        // SAFETY: the caller promises the same.
        unsafe { Elements::<G>::share(*self, place, visit) }
    }
}

impl<T: Data, S: Shape> Index<S> for Local<'_, T, S> {
    type Output = T;

    #[inline]
    #[track_caller]
    fn index(&self, index: S) -> &T {
        check_bounds(self.shape, index);
        // SAFETY: the index has been checked, and a phase that writes borrows this mutably.
        unsafe { &*self.start.add(linear(self.shape.padded(1), index.padded(0))) }
    }
}

impl<T: Data + fmt::Debug, S: Shape> fmt::Debug for Local<'_, T, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_slice().fmt(f)
    }
}

impl<T, S> Sealed for &mut Local<'_, T, S> {}
impl<'g, T: Data, S: Shape> PhaseArgs<'g> for &mut Local<'g, T, S> {
    type Item<'a> = &'a mut T;

    #[inline]
    fn extent(&self, all: Triple) -> Triple {
        each(|d| all[d].min(self.shape.padded(1)[d]))
    }

    #[inline]
    unsafe fn item<'a>(&mut self, id: Triple, _: usize) -> &'a mut T {
        // SAFETY: the element exists, and is this work-item's alone.
        unsafe { &mut *self.start.add(linear(self.shape.padded(1), id)) }
    }
}

/// Local memory that a phase updates atomically. [`Local::atomic`] makes it, and has an example.
#[must_use]
pub struct LocalAtomics<'a, 'g, T, S>(&'a mut Local<'g, T, S>);

impl<T: Data + fmt::Debug, S: Shape> fmt::Debug for LocalAtomics<'_, '_, T, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl<T, S> Sealed for LocalAtomics<'_, '_, T, S> {}
impl<'g, T: HasAtomic, S: Shape> PhaseArgs<'g> for LocalAtomics<'_, 'g, T, S> {
    type Item<'a> = &'a [T::Atomic<true>];

    #[inline]
    unsafe fn item<'a>(&mut self, _: Triple, _: usize) -> Self::Item<'a> {
        // SAFETY: the phase has the memory to itself, and reaches it only in this way.
        unsafe { slice::from_raw_parts(self.0.start.cast(), volume(self.0.shape.padded(1))) }
    }
}

/// Local memory of which each work-item has a run. [`Local::chunks`] makes it, and has an example.
#[derive(Debug)]
#[must_use]
pub struct LocalChunks<'a, 'g, T: Data, S: Shape>(&'a mut Local<'g, T, S>, usize);

impl<T: Data, S: Shape> Sealed for LocalChunks<'_, '_, T, S> {}
impl<'g, T: Data, S: Shape> PhaseArgs<'g> for LocalChunks<'_, 'g, T, S> {
    type Item<'a> = &'a mut [T];

    #[inline]
    unsafe fn item<'a>(&mut self, _: Triple, rank: usize) -> &'a mut [T] {
        let length = volume(self.0.shape.padded(1));
        // Local memory is small, so this cannot overflow.
        let skipped = (rank * self.1.min(length)).min(length);
        // SAFETY: the chunk is within the memory, and is this work-item's alone.
        unsafe {
            slice::from_raw_parts_mut(self.0.start.add(skipped), self.1.min(length - skipped))
        }
    }
}
