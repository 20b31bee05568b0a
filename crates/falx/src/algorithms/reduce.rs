//! Reductions of segments, and those that find an element.

use super::scan::{Carry, Unbroken};
use super::{GROUP, suits_tiles, tile_lanes, unrolled};
use crate::error::ensure;
use crate::op::{ArgMax, ArgMin, Combine};
use crate::{Buffer, Contiguous, Data, Event, Plain, Queue, Reduction, Result, Writable};

impl Queue {
    /// The index and the value of the least element, as [`ArgMin`] picks it, counting row after row.
    ///
    /// # Errors
    ///
    /// [`Shape`](crate::ErrorKind::Shape) if there is none.
    ///
    /// ```
    /// # use falx::*;
    /// assert_eq!(Queue::new()?.arg_min(&Buffer::from_slice(&[3, 1, 1])?)?.wait()?, (1, 1));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn arg_min<T: Data + PartialOrd, const D: usize>(
        &self,
        input: &Buffer<T, D, impl Contiguous>,
    ) -> Result<Reduction<(usize, T)>>
    where
        ArgMin: Combine<(usize, T)>,
    {
        self.pick(input, ArgMin, |own, other| own < other)
    }

    /// As [`Queue::arg_min`], for the greatest.
    ///
    /// ```
    /// # use falx::*;
    /// assert_eq!(Queue::new()?.arg_max(&Buffer::from_slice(&[f32::NAN, 2.0])?)?.wait()?, (1, 2.0));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn arg_max<T: Data + PartialOrd, const D: usize>(
        &self,
        input: &Buffer<T, D, impl Contiguous>,
    ) -> Result<Reduction<(usize, T)>>
    where
        ArgMax: Combine<(usize, T)>,
    {
        self.pick(input, ArgMax, |own, other| own > other)
    }

    fn pick<T: Data + PartialOrd, const D: usize>(
        &self,
        input: &Buffer<T, D, impl Contiguous>,
        op: impl Combine<(usize, T)>,
        beats: impl Fn(T, T) -> bool + Plain,
    ) -> Result<Reduction<(usize, T)>> {
        ensure!(!input.is_empty(), Shape, "an empty buffer has no least or greatest element");
        if !cfg!(falx_devices) {
            // Scalar code branches, and only a comparison with the best so far is predictable.
            return self.reduce(input.len(), input.flat(), op, |i, input| (i, input[i]));
        }
        // Among four neighbours the order is known, which makes comparing them cheap.
        self.reduce(input.len().div_ceil(4), input.flat(), op, move |run, input| {
            // SAFETY: each index is in the input, which is not empty.
            let get = |index: usize| unsafe { *input.get_unchecked(index) };
            let values = match 4 * run + 4 <= input.len() {
                true => [0, 1, 2, 3].map(|k| get(4 * run + k)),
                false => [0, 1, 2, 3].map(|k| get((4 * run + k).min(input.len() - 1))),
            };
            let (is_nan, mut best) =
                (|value: T| value.partial_cmp(&value).is_none(), (0u32, values[0]));
            unrolled(4, |k| {
                if beats(values[k], best.1) | (is_nan(best.1) & !is_nan(values[k])) {
                    best = (k as u32, values[k]);
                }
            });
            (4 * run + best.0 as usize, best.1)
        })
    }

    /// Sets each of `results` to the combination of a segment: `results[i]` to that of
    /// `values[offsets[i]..offsets[i + 1]]`. The operation must be commutative.
    ///
    /// # Errors
    ///
    /// [`Shape`](crate::ErrorKind::Shape) unless there is one more offset than results. A segment that
    /// is not within the values is a panic.
    ///
    /// ```
    /// # use falx::*;
    /// let (values, offsets) = (Buffer::from_slice(&[1, 2, 3, 4])?, Buffer::from_slice(&[0u32, 3, 3, 4])?);
    /// let mut sums = Buffer::filled(3, 0)?;
    /// Queue::new()?.segmented_reduce(&values, &offsets, &mut sums, op::Sum)?;
    /// assert_eq!(sums.as_slice()?, [6, 0, 4]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn segmented_reduce<T: Data, I: Data + TryInto<usize>>(
        &self,
        values: &Buffer<T, 1, impl Contiguous>,
        offsets: &Buffer<I, 1, impl Contiguous>,
        results: &mut Buffer<T, 1, impl Writable + Contiguous>,
        op: impl Combine<T>,
    ) -> Result<Event> {
        let (count, given) = (results.len(), offsets.len());
        ensure!(
            given == count + 1,
            Shape,
            "{count} segments need {} offsets, not {given}",
            count + 1
        );
        let (inputs, mut results) = ((values.flat(), offsets.flat()), results.flat_mut());
        let mean = values.len() / count.max(1);
        if const { suits_tiles::<T>() } && mean >= 16 && tile_lanes(self.device()).is_some() {
            // Small groups waste the least, unless they are too few to fill the device.
            let filling = (1024 * self.device().compute_units() / count.max(1)).min(mean);
            let size = (mean / 32).max(filling).next_power_of_two().clamp(32, GROUP);
            let args = (inputs, results.per_group());
            return self.for_each_group(
                count * size,
                size,
                args,
                move |group, ((values, offsets), mut result)| {
                    let (values, size) = (segment(values, offsets, group.id()), group.size());
                    let own =
                        group.private(|item| Carry((), strided(values, item.rank(), size, op)));
                    let Carry((), total) = group.reduce(&own, Unbroken(op));
                    group.each(&mut result, |_, result| *result = total);
                },
            );
        }
        self.for_each_scalar(count, (inputs, results), move |i, ((values, offsets), result)| {
            // So many running values fill a vector, and keep a core busy.
            let (runs, rest) = segment(values, offsets, i).as_chunks::<8>();
            let mut running = [op.identity(); 8];
            runs.iter()
                .for_each(|run| unrolled(8, |k| running[k] = op.combine(running[k], run[k])));
            let running = if runs.is_empty() { &running[..0] } else { &running };
            let total = |start, values: &[T]| values.iter().fold(start, |a, &b| op.combine(a, b));
            *result = total(total(op.identity(), running), rest);
        })
    }
}

#[inline]
fn segment<'a, T, I: Copy + TryInto<usize>>(
    values: &'a [T],
    offsets: &[I],
    index: usize,
) -> &'a [T] {
    let offset = |index: usize| offsets[index].try_into().unwrap_or(usize::MAX);
    values
        .get(offset(index)..offset(index + 1))
        .expect("a segment's offsets are out of order, or beyond the values")
}

/// Combines every `step`th value from `next` on, with several loads in flight.
#[inline]
fn strided<T: Copy>(values: &[T], mut next: usize, step: usize, op: impl Combine<T>) -> T {
    let mut total = op.identity();
    while next < values.len() {
        let mut own = [op.identity(); 8];
        unrolled(8, |k| own[k] = values.get(next + k * step).map_or(own[k], |value| *value));
        unrolled(8, |k| total = op.combine(total, own[k]));
        next += 8 * step;
    }
    total
}
