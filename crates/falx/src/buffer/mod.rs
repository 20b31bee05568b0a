//! Buffers, and how they are made.

mod access;
#[cfg(feature = "cudarc")]
mod cudarc;
mod host;
pub(crate) mod memory;
#[cfg(feature = "ndarray")]
mod ndarray;
pub(crate) mod unified;
mod vec;
mod views;

pub use access::{Access, Contiguous, Slice, SliceMut, Tile, TileMut, Writable};
pub(crate) use access::{Dense, Layout, Mut, Owned, Shifted, Strided, Whole};

use crate::error::ensure;
use crate::shape::{for_each_row, saturating_volume, volume};
use crate::{Data, DevicePtr, Error, ErrorKind, Queue, Rank, Result, Shape};
use falx_core::buffer::AccessMode;
use memory::{Kind, Managed, Memory, Span};
use std::{alloc, fmt, marker::PhantomData};
use unified::Unified;

/// An array of `D` dimensions, from one to three, that commands can use.
///
/// It moves to whichever device needs it, and on the CPU it is never copied. A command keeps the
/// memory alive, so dropping a buffer does not wait. The host's accesses wait for the commands that
/// they conflict with.
///
/// ```
/// # use falx::*;
/// let mut image = Buffer::from_slice(&[1u8, 2, 3, 4, 5, 6])?.reshape([2, 3])?;
/// Queue::new()?.for_each([2, 3], &mut image, |[row, _], pixel| *pixel *= row as u8)?;
/// assert_eq!(image.as_slice()?, [0, 0, 0, 4, 5, 6]);
/// # Ok::<(), Error>(())
/// ```
///
/// # Views
///
/// `A` says whether it owns its elements, or is a [`Slice`], [`SliceMut`], [`Tile`] or [`TileMut`] of
/// another buffer's. Commands take a view as they take a buffer.
///
/// # Poison
///
/// A command that fails poisons the buffers that it was to write, and so does one that uses a poisoned
/// buffer. Every read of those by the host fails with the first command's error. A buffer is cured when
/// it is overwritten by [`Queue::fill`], [`Queue::copy`] or [`Buffer::copy_from_slice`]. After a panic
/// that has been reported, any later write cures it, and so does [`Buffer::clear_poison`].
///
/// ```
/// # use falx::*;
/// let (queue, mut x, mut y) = (Queue::new()?, Buffer::filled(4, 0)?, Buffer::filled(4, 0)?);
/// queue.for_each(4, &mut x, |i, x| *x = 6 / i)?;
/// queue.for_each(4, (&mut y, &x), |i, (y, x)| *y = x[i])?;
/// assert!(y.to_vec().is_err() && x.to_vec().is_err());
/// queue.for_each(4, &mut x, |i, x| *x = 6 / i.max(1))?;
/// assert_eq!(x.to_vec()?, [6, 6, 3, 2]);
/// # Ok::<(), Error>(())
/// ```
pub struct Buffer<T, const D: usize = 1, A = Owned> {
    pub(crate) span: Span,
    shape: [usize; D],
    pub(crate) access: A,
    element: PhantomData<T>,
}

/// A kind of unified shared memory, which stays at one address and belongs to one device.
///
/// ```
/// # use falx::*;
/// let queue = Queue::new()?;
/// let mut shared = Buffer::usm(&queue, Usm::Shared, 3, 1)?;
/// shared.as_mut_slice()?[0] = 5;
/// assert_eq!(queue.sum(3, &shared, |i, shared| shared[i])?.wait()?, 7);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Usm {
    /// In the device's memory. The host only copies to and from it.
    Device,
    /// In the host's memory, where the device reaches it too.
    Host,
    /// It migrates to the side that uses it.
    Shared,
}

impl<T: Data, const D: usize> Buffer<T, D> {
    /// Makes a buffer with one value throughout.
    ///
    /// ```
    /// assert_eq!(falx::Buffer::filled([2, 2], 0.5)?.as_slice()?, [0.5; 4]);
    /// # Ok::<(), falx::Error>(())
    /// ```
    pub fn filled(shape: impl Rank<D>, value: T) -> Result<Self> {
        Self::from_fn(shape, |_| value)
    }

    /// Makes a buffer from a function of the index, which the host calls in order.
    ///
    /// ```
    /// let identity = falx::Buffer::from_fn([2, 2], |[y, x]| u8::from(y == x))?;
    /// assert_eq!(identity.as_slice()?, [1, 0, 0, 1]);
    /// # Ok::<(), falx::Error>(())
    /// ```
    pub fn from_fn<S: Rank<D>>(shape: S, mut element: impl FnMut(S) -> T) -> Result<Self> {
        let buffer = Self::unwritten(shape)?;
        let start = buffer.span.hold(AccessMode::Overwrite)?.address.cast::<T>();
        for_each_row(D, shape.padded(1), 0..buffer.len(), |[slice, row], first, columns| {
            for column in columns {
                let value = element(S::from_padded([slice, row, column]));
                // SAFETY: the element is in the buffer, which nothing else has.
                unsafe { start.add(first + column).write(value) };
            }
        });
        Ok(buffer)
    }

    /// Makes a buffer in [unified shared memory](Usm) of the queue's device, with one value
    /// throughout. Commands take it like any other, and its borrows order them.
    ///
    /// ```
    /// # use falx::*;
    /// let queue = Queue::new()?;
    /// let mut numbers = Buffer::usm(&queue, Usm::Device, 3, 10)?;
    /// queue.for_each(3, &mut numbers, |i, number| *number += i)?;
    /// assert_eq!(numbers.to_vec()?, [10, 11, 12]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn usm(queue: &Queue, kind: Usm, shape: impl Rank<D>, value: T) -> Result<Self> {
        let allocate = |_, layout| Unified::new(queue, kind, layout).map(Kind::Unified);
        let mut buffer = Self::with_memory(shape, allocate)?;
        queue.shared.aside()?.fill(&mut buffer, value)?.wait()?;
        Ok(buffer)
    }

    /// Makes a buffer without contents, which costs neither a pass over it nor a transfer.
    ///
    /// # Safety
    ///
    /// Nothing may read an element, or be given a reference to one, before it has been written: by a
    /// fill, by a copy, or through [`Buffer::unchecked`].
    ///
    /// ```
    /// # use falx::*;
    /// // SAFETY: the fill writes all elements.
    /// let mut sevens = unsafe { Buffer::uninit(2)? };
    /// Queue::new()?.fill(&mut sevens, 7)?;
    /// assert_eq!(sevens.as_slice()?, [7, 7]);
    /// # Ok::<(), Error>(())
    /// ```
    pub unsafe fn uninit(shape: impl Rank<D>) -> Result<Self> {
        Self::unwritten(shape)
    }

    /// A buffer that the caller is about to write all of.
    pub(crate) fn unwritten(shape: impl Rank<D>) -> Result<Self> {
        Self::with_memory(shape, |length, _| {
            // SAFETY: it is given no memory.
            unsafe { Managed::new(length, alloc::Layout::new::<T>(), None) }.map(Kind::Managed)
        })
    }

    fn with_memory(
        shape: impl Rank<D>,
        allocate: impl FnOnce(usize, alloc::Layout) -> Result<Kind>,
    ) -> Result<Self> {
        const { assert!(size_of::<T>() != 0, "the elements of a buffer must have a size") };
        let length = saturating_volume(shape.padded(1));
        let layout = alloc::Layout::array::<T>(length).map_err(|_| {
            ErrorKind::OutOfMemory.because(format!("a buffer of shape {shape:?} fits in no memory"))
        })?;
        let (memory, shape) =
            (Memory::new(allocate(length, layout)?), Shape::from_padded(shape.padded(1)));
        let (span, access) = (Span::whole(memory.clone(), layout.size()), Owned(memory));
        Ok(Self { span, shape, access, element: PhantomData })
    }

    /// The address, if the buffer is in unified shared memory.
    ///
    /// ```
    /// # use falx::*;
    /// assert!(Buffer::usm(&Queue::new()?, Usm::Device, 1, 0)?.usm_ptr().is_some());
    /// assert!(Buffer::filled(1, 0)?.usm_ptr().is_none());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn usm_ptr(&self) -> Option<DevicePtr<T>> {
        Some(DevicePtr::new(self.span.memory.unified()?.as_ptr().cast()))
    }
}

impl<T: Data, const D: usize, A: Contiguous> Buffer<T, D, A> {
    /// Gives the same elements, in the same order, another shape.
    ///
    /// ```
    /// assert_eq!(falx::Buffer::filled(6, 0)?.reshape([2, 3])?.shape(), [2, 3]);
    /// # Ok::<(), falx::Error>(())
    /// ```
    pub fn reshape<const E: usize>(self, shape: impl Rank<E>) -> Result<Buffer<T, E, A>> {
        self.check_length(saturating_volume(shape.padded(1)), "the new shape")?;
        let Self { span, access, element, .. } = self;
        Ok(Buffer { span, shape: Shape::from_padded(shape.padded(1)), access, element })
    }
}

impl<T: Data, const D: usize, A: Access> Buffer<T, D, A> {
    /// Its size in each dimension.
    ///
    /// ```
    /// assert_eq!(falx::Buffer::filled(5, 0)?.shape(), [5]);
    /// # Ok::<(), falx::Error>(())
    /// ```
    pub fn shape(&self) -> [usize; D] {
        self.shape
    }

    /// The number of elements.
    ///
    /// ```
    /// assert_eq!(falx::Buffer::filled([2, 3], 0)?.len(), 6);
    /// # Ok::<(), falx::Error>(())
    /// ```
    pub fn len(&self) -> usize {
        volume(self.shape.padded(1))
    }

    /// Whether it has no elements.
    ///
    /// ```
    /// assert!(falx::Buffer::filled([2, 0], 0)?.is_empty());
    /// # Ok::<(), falx::Error>(())
    /// ```
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The mode of a use that writes all its elements. A view leaves the rest of its buffer as it was.
    pub(crate) fn overwrite(&self) -> AccessMode {
        if self.span.is_view { AccessMode::Write } else { AccessMode::Overwrite }
    }

    pub(crate) fn check_length(&self, length: usize, other: &str) -> Result<()> {
        let own = self.len();
        ensure!(own == length, Shape, "the buffer has {own} elements, but {other} has {length}");
        Ok(())
    }
}

impl<T: Data> Buffer<T> {
    /// Makes a buffer with a copy of a slice.
    ///
    /// ```
    /// assert_eq!(falx::Buffer::from_slice(b"falx")?.len(), 4);
    /// # Ok::<(), falx::Error>(())
    /// ```
    pub fn from_slice(elements: &[T]) -> Result<Self> {
        let mut buffer = Self::unwritten(elements.len())?;
        buffer.copy_from_slice(elements).map(|()| buffer)
    }

    /// Keeps the first `length` elements, if it has more. As with a `Vec`, no memory is freed.
    ///
    /// ```
    /// let mut numbers = falx::Buffer::from_slice(&[1, 2, 3])?;
    /// numbers.truncate(2)?;
    /// assert_eq!(numbers.as_slice()?, [1, 2]);
    /// # Ok::<(), falx::Error>(())
    /// ```
    pub fn truncate(&mut self, length: usize) -> Result<()> {
        if length < self.len() {
            self.span.truncate(length, size_of::<T>())?;
            self.shape = [length];
        }
        Ok(())
    }
}

impl<T: Data> TryFrom<&[T]> for Buffer<T> {
    type Error = Error;

    fn try_from(elements: &[T]) -> Result<Self> {
        Self::from_slice(elements)
    }
}

impl<T, const D: usize, A> fmt::Debug for Buffer<T, D, A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Buffer<{}>{:?}", std::any::type_name::<T>(), self.shape)
    }
}

/// Nothing implements it. It has the compiler say what to write in place of `buffer[i]`.
#[diagnostic::on_unimplemented(
    message = "a `Buffer` cannot be indexed, because its elements may be on a device",
    label = "this needs a slice",
    note = "in a kernel, pass the buffer as an argument instead of capturing it: \
            `queue.for_each(n, (&mut out, &buffer), |i, (out, buffer)| *out = buffer[i])`",
    note = "on the host, write `buffer.as_slice()?[i]`"
)]
pub trait IndexOfBuffer {}

impl<T, const D: usize, A, I: IndexOfBuffer> std::ops::Index<I> for Buffer<T, D, A> {
    type Output = T;

    fn index(&self, _: I) -> &T {
        unreachable!("no type is an index of a buffer")
    }
}
