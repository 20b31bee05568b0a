//! Copies and fills.

use crate::buffer::memory::Memory;
use crate::submission::Submission;
use crate::{Buffer, Data, Event, Queue, Result};
use falx_core::buffer::AccessMode::{self, Overwrite, Read};
use falx_core::command::{CopyEnd, UsmOp};
use std::{mem::MaybeUninit, sync::Arc};

impl Queue {
    /// Copies all of one buffer to another with as many elements.
    ///
    /// ```
    /// # use falx::*;
    /// let queue = Queue::new()?;
    /// let mut on_device = Buffer::usm(&queue, Usm::Device, 2, 0)?;
    /// queue.copy(&Buffer::from_slice(&[1, 2])?, &mut on_device)?;
    /// assert_eq!(on_device.to_vec()?, [1, 2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn copy<T: Data, const D: usize, const E: usize>(
        &self,
        source: &Buffer<T, D>,
        target: &mut Buffer<T, E>,
    ) -> Result<Event> {
        source.check_length(target.len(), "the target")?;
        target.written_by(self);
        let mut submission = Submission::new(self);
        let ends =
            (submission.end(&target.memory, Overwrite)?, submission.end(&source.memory, Read)?);
        // SAFETY: both sides have this size, and the command keeps them alive.
        unsafe {
            match ends {
                (CopyEnd::Address(to), CopyEnd::Address(from)) => {
                    let size = source.len() * size_of::<T>();
                    submission.group.usm_op(UsmOp::Copy { target: to, source: from, size })?
                }
                (to, from) => submission.group.copy(to, from)?,
            }
        }
        submission.submit()
    }

    /// Sets every element of a buffer.
    ///
    /// ```
    /// # use falx::*;
    /// let mut pairs = Buffer::filled(2, (0u8, 0.0))?;
    /// Queue::new()?.fill(&mut pairs, (1, 2.5))?;
    /// assert_eq!(pairs.as_slice()?, [(1, 2.5); 2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn fill<T: Data, const D: usize>(
        &self,
        target: &mut Buffer<T, D>,
        value: T,
    ) -> Result<Event> {
        target.written_by(self);
        let (mut submission, mut value) = (Submission::new(self), MaybeUninit::new(value));
        let (pattern, size) = (bytes_of(&mut value), target.len() * size_of::<T>());
        match submission.end(&target.memory, Overwrite)? {
            CopyEnd::Accessor(accessor) => submission.group.fill(accessor, pattern)?,
            // SAFETY: the memory has this size, and the command keeps it alive.
            CopyEnd::Address(target) => unsafe {
                submission.group.usm_op(UsmOp::Fill { target, pattern, size })?
            },
        }
        submission.submit()
    }
}

impl Submission<'_> {
    /// Makes `memory` one side of an operation that reads or writes all of it.
    fn end<'m>(&mut self, memory: &'m Arc<Memory>, mode: AccessMode) -> Result<CopyEnd<'m>> {
        let address = self.require(memory, mode)?.addr();
        Ok(memory.accessor(mode).map_or(CopyEnd::Address(address), CopyEnd::Accessor))
    }
}

/// The bytes of a value, with whatever its padding holds.
fn bytes_of<T>(value: &mut MaybeUninit<T>) -> &[u8] {
    let start = value.as_mut_ptr();
    // SAFETY: assembly that is given the address may have written any bytes, so the compiler must
    // take them all as initialised.
    unsafe {
        std::arch::asm!("/* {} */", in(reg) start.cast::<u8>(), options(nostack, preserves_flags));
        std::slice::from_raw_parts(start.cast(), size_of::<T>())
    }
}
