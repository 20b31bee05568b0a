//! Buffers that take over a `Vec`, and give it back.

use super::memory::{Kind, Managed, Span};
use crate::failure::lock;
use crate::{Buffer, Data, Error, Result};
use falx_core::buffer::AccessMode;
use std::alloc::Layout;
use std::sync::{Arc, Mutex};

impl<T: Data> Buffer<T> {
    /// Makes a buffer in a vector's own memory, without a copy.
    ///
    /// ```
    /// # use falx::*;
    /// let numbers = vec![1, 2, 3];
    /// let (address, mut numbers) = (numbers.as_ptr(), Buffer::from_vec(numbers)?);
    /// Queue::new()?.for_each(3, &mut numbers, |_, number| *number *= 2)?;
    /// let numbers = numbers.into_vec()?;
    /// assert_eq!((&numbers[..], numbers.as_ptr()), (&[2, 4, 6][..], address));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn from_vec(mut elements: Vec<T>) -> Result<Self> {
        Self::with_memory(elements.len(), |length, _| {
            let host = (elements.as_mut_ptr().cast(), Arc::new(Mutex::new(elements)) as _);
            // SAFETY: the vector has this length, and only `into_vec` reaches it.
            unsafe { Managed::new(length, Layout::new::<T>(), Some(host)) }.map(Kind::Managed)
        })
    }
}

impl<T: Data, const D: usize> Buffer<T, D> {
    /// The elements, row after row, once all uses have ended. If the buffer was made
    /// [from a vector](Buffer::from_vec), which has an example, and no graph has it, this is that
    /// vector. Otherwise it is a copy.
    pub fn into_vec(self) -> Result<Vec<T>> {
        let lender = self.span.memory.managed().and_then(|managed| managed.lender.as_ref());
        let Some(vector) = lender.and_then(|any| any.downcast_ref::<Mutex<Vec<T>>>()) else {
            return self.to_vec();
        };
        // A truncated buffer does not wait for the commands that use only the rest.
        let address = Span::whole(self.span.memory.clone(), 0).wait(AccessMode::Write)?.address;
        self.address(AccessMode::Read)?;
        // The span and the owner have a share each. Commands have let go of theirs.
        if Arc::strong_count(&self.span.memory) != 2 || lock(vector).as_ptr() != address.cast() {
            return self.to_vec();
        }
        let mut elements = std::mem::take(&mut *lock(vector));
        elements.truncate(self.len());
        Ok(elements)
    }
}

impl<T: Data> TryFrom<Vec<T>> for Buffer<T> {
    type Error = Error;

    fn try_from(elements: Vec<T>) -> Result<Self> {
        Self::from_vec(elements)
    }
}
