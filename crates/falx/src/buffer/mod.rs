//! Buffers: how they are made, and how the host reads and writes them.

pub(crate) mod memory;
#[cfg(feature = "ndarray")]
mod ndarray;

use crate::args::{Atomics, Chunks, PerGroup, Unchecked};
use crate::error::ensure;
use crate::failure::Unreported;
use crate::shape::{for_each_row, saturating_volume, volume};
use crate::{Data, DevicePtr, Error, ErrorKind, Number, Queue, Rank, Result, Shape};
use falx_core::buffer::AccessMode;
use memory::{Kind, Managed, Owner, Unified};
use std::{alloc::Layout, fmt, marker::PhantomData, slice, sync::Arc};

/// An array of `D` dimensions, from one to three, that commands can use.
///
/// It moves to whichever device needs it, and on the CPU it is never copied. A command keeps the
/// memory alive, so dropping a buffer does not wait.
///
/// The host's accesses wait for the commands that they conflict with. They fail as [`Queue::wait`]
/// would for the queue that last wrote the buffer, so a panic does not go unnoticed.
///
/// ```
/// # use falx::*;
/// let mut image = Buffer::from_slice(&[1u8, 2, 3, 4, 5, 6])?.reshape([2, 3])?;
/// Queue::new()?.for_each([2, 3], &mut image, |[row, _], pixel| *pixel *= row as u8)?;
/// assert_eq!(image.as_slice()?, [0, 0, 0, 4, 5, 6]);
/// # Ok::<(), Error>(())
/// ```
pub struct Buffer<T, const D: usize = 1> {
    pub(crate) memory: Owner,
    shape: [usize; D],
    writers_queue: Option<Arc<Unreported>>,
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
        let start = buffer.memory.on_host(AccessMode::Overwrite)?.cast::<T>();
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

    /// A buffer that the caller is about to write all of.
    fn unwritten(shape: impl Rank<D>) -> Result<Self> {
        Self::with_memory(shape, |length, _| {
            Managed::new(length, Layout::new::<T>()).map(Kind::Managed)
        })
    }

    fn with_memory(
        shape: impl Rank<D>,
        allocate: impl FnOnce(usize, Layout) -> Result<Kind>,
    ) -> Result<Self> {
        const { assert!(size_of::<T>() != 0, "the elements of a buffer must have a size") };
        let length = saturating_volume(shape.padded(1));
        let layout = Layout::array::<T>(length).map_err(|_| {
            ErrorKind::OutOfMemory.because(format!("a buffer of shape {shape:?} fits in no memory"))
        })?;
        let (memory, shape) =
            (Owner::new(allocate(length, layout)?), Shape::from_padded(shape.padded(1)));
        Ok(Self { memory, shape, writers_queue: None, element: PhantomData })
    }

    /// Gives the same elements, in the same order, another shape.
    ///
    /// ```
    /// assert_eq!(falx::Buffer::filled(6, 0)?.reshape([2, 3])?.shape(), [2, 3]);
    /// # Ok::<(), falx::Error>(())
    /// ```
    pub fn reshape<const E: usize>(self, shape: impl Rank<E>) -> Result<Buffer<T, E>> {
        self.check_length(saturating_volume(shape.padded(1)), "the new shape")?;
        let Self { memory, writers_queue, element, .. } = self;
        Ok(Buffer { memory, shape: Shape::from_padded(shape.padded(1)), writers_queue, element })
    }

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

    /// The elements, row after row, once earlier writes have ended. [`Usm::Device`] has no slice.
    ///
    /// ```
    /// assert_eq!(falx::Buffer::from_fn([2, 2], |[y, _]| y)?.as_slice()?, [0, 0, 1, 1]);
    /// # Ok::<(), falx::Error>(())
    /// ```
    pub fn as_slice(&self) -> Result<&[T]> {
        let start = self.memory.on_host(AccessMode::Read)?;
        self.report()?;
        // SAFETY: no write is under way, and none can be submitted while this is borrowed.
        Ok(unsafe { slice::from_raw_parts(start.cast(), self.len()) })
    }

    /// The elements, row after row, once all earlier uses have ended. [`Usm::Device`] has no slice.
    ///
    /// ```
    /// let mut numbers = falx::Buffer::filled(2, 0)?;
    /// numbers.as_mut_slice()?[1] = 7;
    /// assert_eq!(numbers.as_slice()?, [0, 7]);
    /// # Ok::<(), falx::Error>(())
    /// ```
    pub fn as_mut_slice(&mut self) -> Result<&mut [T]> {
        let start = self.memory.on_host(AccessMode::Write)?;
        self.report()?;
        // SAFETY: no command is under way, and none can be submitted while this is borrowed.
        Ok(unsafe { slice::from_raw_parts_mut(start.cast(), self.len()) })
    }

    /// Copies the elements to a vector.
    ///
    /// ```
    /// assert_eq!(falx::Buffer::filled(2, 1)?.to_vec()?, vec![1, 1]);
    /// # Ok::<(), falx::Error>(())
    /// ```
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let mut elements = Vec::with_capacity(self.len());
        // SAFETY: there is room for all, and the copy initialises them.
        unsafe {
            self.copy_to(elements.as_mut_ptr())?;
            elements.set_len(self.len());
        }
        Ok(elements)
    }

    /// Copies the elements to a slice of the same length.
    ///
    /// ```
    /// let mut array = [0; 2];
    /// falx::Buffer::filled(2, 1)?.copy_to_slice(&mut array)?;
    /// assert_eq!(array, [1, 1]);
    /// # Ok::<(), falx::Error>(())
    /// ```
    pub fn copy_to_slice(&self, target: &mut [T]) -> Result<()> {
        self.check_length(target.len(), "the slice")?;
        // SAFETY: there is room for all.
        unsafe { self.copy_to(target.as_mut_ptr()) }
    }

    /// Replaces the elements by those of a slice of the same length.
    ///
    /// ```
    /// let mut numbers = falx::Buffer::filled(2, 0)?;
    /// numbers.copy_from_slice(&[3, 4])?;
    /// assert_eq!(numbers.as_slice()?, [3, 4]);
    /// # Ok::<(), falx::Error>(())
    /// ```
    pub fn copy_from_slice(&mut self, source: &[T]) -> Result<()> {
        self.check_length(source.len(), "the slice")?;
        let (start, size) = (source.as_ptr(), size_of_val(source));
        // SAFETY: the lengths are equal, and the buffer's other uses end first.
        unsafe {
            match self.memory.out_of_reach() {
                Some(usm) => usm.copy_now(usm.address, start.expose_provenance(), size)?,
                None => self.memory.on_host(AccessMode::Overwrite)?.copy_from(start.cast(), size),
            }
        }
        self.report()
    }

    /// `target` must have room for all elements.
    unsafe fn copy_to(&self, target: *mut T) -> Result<()> {
        let size = self.len() * size_of::<T>();
        // SAFETY: the caller promises the room, and earlier writes end first.
        unsafe {
            match self.memory.out_of_reach() {
                Some(usm) => usm.copy_now(target.expose_provenance(), usm.address, size)?,
                None => self.memory.on_host(AccessMode::Read)?.copy_to(target.cast(), size),
            }
        }
        self.report()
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
        Some(DevicePtr::new(self.memory.unified()?.as_ptr().cast()))
    }

    /// As an argument, gives each work-item `size` elements of its own. The last may get fewer.
    ///
    /// ```
    /// # use falx::*;
    /// let mut numbers = Buffer::from_slice(&[1, 2, 3, 4, 5])?;
    /// Queue::new()?.for_each(2, numbers.chunks(3), |_, chunk| chunk.reverse())?;
    /// assert_eq!(numbers.as_slice()?, [3, 2, 1, 5, 4]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn chunks(&mut self, size: usize) -> Chunks<'_, T, D> {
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
    pub fn per_group(&mut self) -> PerGroup<'_, T, D> {
        PerGroup(self)
    }

    /// As an argument, gives each work-item all elements, as [atomics](crate::Atomic).
    ///
    /// ```
    /// # use falx::*;
    /// let mut reversed = Buffer::filled(3, 0)?;
    /// Queue::new()?.for_each(3, reversed.atomic(), |i, reversed| reversed[2 - i].store(i as u32))?;
    /// assert_eq!(reversed.as_slice()?, [2, 1, 0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn atomic(&mut self) -> Atomics<'_, T, D>
    where
        T: Number,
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
    pub fn unchecked(&mut self) -> Unchecked<'_, T, D> {
        Unchecked(self)
    }

    pub(crate) fn written_by(&mut self, queue: &Queue) {
        let unreported = &queue.shared.unreported;
        if !self.writers_queue.as_ref().is_some_and(|known| Arc::ptr_eq(known, unreported)) {
            self.writers_queue = Some(unreported.clone());
        }
    }

    fn report(&self) -> Result<()> {
        self.writers_queue.as_ref().map_or(Ok(()), |queue| queue.take())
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
}

impl<T: Data> TryFrom<&[T]> for Buffer<T> {
    type Error = Error;

    fn try_from(elements: &[T]) -> Result<Self> {
        Self::from_slice(elements)
    }
}

impl<T, const D: usize> fmt::Debug for Buffer<T, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Buffer<{}>{:?}", std::any::type_name::<T>(), self.shape)
    }
}
