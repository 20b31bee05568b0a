//! How the host reads and writes a buffer.

use super::{Access, Buffer, Layout, Writable};
use crate::shape::{for_each_row, linear};
use crate::{Data, Result, Shape};
use falx_core::buffer::AccessMode;
use std::slice;

impl<T: Data, const D: usize> Buffer<T, D> {
    /// The elements, row after row, once earlier writes have ended. [`Usm::Device`](super::Usm) has no slice.
    ///
    /// ```
    /// assert_eq!(falx::Buffer::from_fn([2, 2], |[y, _]| y)?.as_slice()?, [0, 0, 1, 1]);
    /// # Ok::<(), falx::Error>(())
    /// ```
    pub fn as_slice(&self) -> Result<&[T]> {
        let start = self.address(AccessMode::Read)?;
        // SAFETY: no write is under way, and none can be submitted while this is borrowed.
        Ok(unsafe { slice::from_raw_parts(start.cast(), self.len()) })
    }

    /// The elements, row after row, once all earlier uses have ended. [`Usm::Device`](super::Usm) has no slice.
    ///
    /// ```
    /// let mut numbers = falx::Buffer::filled(2, 0)?;
    /// numbers.as_mut_slice()?[1] = 7;
    /// assert_eq!(numbers.as_slice()?, [0, 7]);
    /// # Ok::<(), falx::Error>(())
    /// ```
    pub fn as_mut_slice(&mut self) -> Result<&mut [T]> {
        let start = self.address(AccessMode::Write)?;
        // SAFETY: no command is under way, and none can be submitted while this is borrowed.
        Ok(unsafe { slice::from_raw_parts_mut(start.cast(), self.len()) })
    }

    /// Waits for the buffer's commands, and lets the host read what a panic has left in it: valid
    /// values, but unspecified ones. See [poison](Buffer#poison).
    ///
    /// ```
    /// # use falx::*;
    /// let mut numbers = Buffer::filled(1, 0)?;
    /// Queue::new()?.host_task(&mut numbers, |_| panic!())?;
    /// numbers.clear_poison()?;
    /// assert_eq!(numbers.as_slice()?, [0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn clear_poison(&mut self) -> Result<()> {
        self.span
            .wait(AccessMode::Write)
            .and_then(|_| self.span.memory.writers.forgive(&self.span.bytes))
    }

    /// Waits until the host may read, or write. The borrow of the buffer keeps conflicting commands
    /// from being submitted, so nothing needs to be held. That is not so for a view, whose neighbour's
    /// command may move a few of its bytes.
    pub(super) fn address(&self, mode: AccessMode) -> Result<*mut u8> {
        self.span.memory.unified().map_or(Ok(()), |unified| unified.check_host_can_reach())?;
        Ok(self.span.hold(mode)?.address)
    }
}

impl<T: Data, const D: usize, A: Access> Buffer<T, D, A> {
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
            self.exchange(elements.as_mut_ptr(), AccessMode::Read)?;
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
        unsafe { self.exchange(target.as_mut_ptr(), AccessMode::Read) }
    }

    /// Replaces the elements by those of a slice of the same length.
    ///
    /// ```
    /// let mut numbers = falx::Buffer::filled(2, 0)?;
    /// numbers.copy_from_slice(&[3, 4])?;
    /// assert_eq!(numbers.as_slice()?, [3, 4]);
    /// # Ok::<(), falx::Error>(())
    /// ```
    pub fn copy_from_slice(&mut self, source: &[T]) -> Result<()>
    where
        A: Writable,
    {
        self.check_length(source.len(), "the slice")?;
        // SAFETY: the lengths are equal, and in this mode the slice is only read.
        unsafe { self.exchange(source.as_ptr().cast_mut(), self.overwrite()) }
    }

    /// Copies all elements to `host` if `mode` is to read, and otherwise from it.
    ///
    /// # Safety
    ///
    /// `host` must be valid for that many elements.
    unsafe fn exchange(&self, host: *mut T, mode: AccessMode) -> Result<()> {
        let (hold, mut outcome) = (self.span.hold(mode)?, Ok(()));
        let (shape, pitch) = match self.access.layout().pitch() {
            Some(pitch) => (self.shape.padded(1), pitch),
            None => ([1, 1, self.len()], [1, 1, self.len()]),
        };
        for_each_row(3, shape, 0..self.len(), |[slice, row], first, columns| {
            let own = hold.address.wrapping_add(linear(pitch, [slice, row, 0]) * size_of::<T>());
            let (other, size) = (host.wrapping_add(first).cast(), columns.len() * size_of::<T>());
            let (target, source) =
                if mode == AccessMode::Read { (other, own) } else { (own, other) };
            // SAFETY: the row is in both, and the hold has waited for the buffer's other uses.
            unsafe {
                match self.span.out_of_reach() {
                    Some(usm) if outcome.is_ok() => outcome = usm.copy_now(target, source, size),
                    Some(_) => {}
                    None => target.copy_from(source, size),
                }
            }
        });
        outcome
    }
}
