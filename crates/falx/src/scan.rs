//! Scans of whole buffers, made of range kernels.

use crate::op::Combine;
use crate::{Buffer, Data, Event, Queue, Result};

impl Queue {
    /// Replaces each element by the combination of those up to it, in row-major order.
    ///
    /// ```
    /// # use falx::*;
    /// let mut numbers = Buffer::from_slice(&[1, 2, 3, 4])?;
    /// Queue::new()?.inclusive_scan(&mut numbers, op::Sum)?;
    /// assert_eq!(numbers.as_slice()?, [1, 3, 6, 10]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn inclusive_scan<T: Data, const D: usize>(
        &self,
        buffer: &mut Buffer<T, D>,
        op: impl Combine<T>,
    ) -> Result<Event> {
        self.scan(buffer, op, true)
    }

    /// Replaces each element by the combination of those before it, in row-major order.
    ///
    /// ```
    /// # use falx::*;
    /// let mut numbers = Buffer::from_slice(&[1, 2, 3, 4])?;
    /// Queue::new()?.exclusive_scan(&mut numbers, op::Product)?;
    /// assert_eq!(numbers.as_slice()?, [1, 1, 2, 6]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn exclusive_scan<T: Data, const D: usize>(
        &self,
        buffer: &mut Buffer<T, D>,
        op: impl Combine<T>,
    ) -> Result<Event> {
        self.scan(buffer, op, false)
    }

    /// Totals each chunk, scans the totals likewise, and then scans each chunk from its start.
    fn scan<T: Data, const D: usize, O: Combine<T>>(
        &self,
        buffer: &mut Buffer<T, D>,
        op: O,
        inclusive: bool,
    ) -> Result<Event> {
        // A GPU's threads do best with a cache line or so each, and a CPU's with a long run.
        let size = if self.device().kind() == crate::DeviceKind::Cpu { 4096 } else { 16 };
        let chunks = buffer.len().div_ceil(size);
        let queue = self.as_one_command();
        let mut starts = Buffer::filled(chunks, op.identity())?;
        if chunks > 1 {
            queue.for_each(
                chunks,
                (&mut starts, buffer.chunks(size)),
                move |_, (total, chunk)| {
                    *total = chunk.iter().fold(op.identity(), |sum, &next| op.combine(sum, next));
                },
            )?;
            queue.scan(&mut starts, op, false)?;
        }
        queue.for_each(chunks, (&starts, buffer.chunks(size)), move |i, (starts, chunk)| {
            in_place(chunk, starts[i], op, inclusive);
        })
    }
}

/// Scans some values in order, from what precedes them.
#[inline]
pub(crate) fn in_place<T: Copy>(values: &mut [T], start: T, op: impl Combine<T>, inclusive: bool) {
    values.iter_mut().fold(start, |before, value| {
        let through = op.combine(before, *value);
        *value = if inclusive { through } else { before };
        through
    });
}
