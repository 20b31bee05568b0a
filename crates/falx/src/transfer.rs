//! Copies and fills.

use crate::buffer::{Access, Writable, memory::Span};
use crate::shape::{linear, unravel};
use crate::submission::Submission;
use crate::words::bytes_of;
use crate::{Buffer, Data, Event, Queue, Result, Shape};
use falx_core::buffer::AccessMode::{self, Overwrite, Read};
use falx_core::command::{CopyEnd, UsmOp};
use std::mem::MaybeUninit;

impl Queue {
    /// Copies all of one buffer or view to another with as many elements, row after row.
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
        source: &Buffer<T, D, impl Access>,
        target: &mut Buffer<T, E, impl Writable>,
    ) -> Result<Event> {
        source.check_length(target.len(), "the target")?;
        self.copy_checked(source, target)
    }

    fn copy_checked<T: Data, const D: usize, const E: usize, A: Access, B: Writable>(
        &self,
        source: &Buffer<T, D, A>,
        target: &mut Buffer<T, E, B>,
    ) -> Result<Event> {
        if const { is_view::<A>() || is_view::<B>() } {
            let (from, to) = (source.shape().padded(1), target.shape().padded(1));
            let args = (source.tile(source.shape().map(|size| 0..size))?, &mut *target);
            return self.for_each(
                <[usize; E]>::from_padded(to),
                args,
                move |at, (source, target)| {
                    let index = unravel(D, from, linear(to, at.padded(0)));
                    *target = source[if from == to {
                        Shape::from_padded(at.padded(0))
                    } else {
                        Shape::from_padded(index)
                    }];
                },
            );
        }
        let mut submission = Submission::new(self);
        let ends = (submission.end(&target.span, Overwrite)?, submission.end(&source.span, Read)?);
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
        target: &mut Buffer<T, D, impl Writable>,
        value: T,
    ) -> Result<Event> {
        self.fill_any(target, value)
    }

    fn fill_any<T: Data, const D: usize, A: Writable>(
        &self,
        target: &mut Buffer<T, D, A>,
        value: T,
    ) -> Result<Event> {
        if const { is_view::<A>() } {
            let value = Buffer::filled(1, value)?;
            return self
                .for_each(target.shape(), (target, &value), |_, (own, value)| *own = value[0]);
        }
        let (mut submission, mut value) = (Submission::new(self), MaybeUninit::new(value));
        let (pattern, size) = (bytes_of(&mut value), target.len() * size_of::<T>());
        match submission.end(&target.span, Overwrite)? {
            CopyEnd::Accessor(accessor) => submission.group.fill(accessor, pattern)?,
            // SAFETY: the memory has this size, and the command keeps it alive.
            CopyEnd::Address(target) => unsafe {
                submission.group.usm_op(UsmOp::Fill { target, pattern, size })?
            },
        }
        submission.submit()
    }
}

/// The runtime's own operations cover only whole buffers, so views get kernels.
const fn is_view<A: Access>() -> bool {
    size_of::<A::Layout>() != 0
}

impl Submission<'_> {
    /// Makes `span` one side of an operation that reads or writes all of it.
    fn end<'m>(&mut self, span: &'m Span, mode: AccessMode) -> Result<CopyEnd<'m>> {
        let address = self.require(span, mode)?.addr();
        Ok(span.accessor(mode).map_or(CopyEnd::Address(address), CopyEnd::Accessor))
    }
}
