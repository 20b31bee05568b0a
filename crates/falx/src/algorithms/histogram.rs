//! Counting elements in bins.

use super::{Blocks, GROUP, unrolled};
use crate::error::ensure;
use crate::{Buffer, Contiguous, Data, DeviceKind, Event, Plain, Queue, Result, Slice, SliceMut};
use crate::{Writable, local};

impl Queue {
    /// Sets each of `counts` to the number of elements for which `bin` returns its index. Elements
    /// whose bin is beyond the last are not counted.
    ///
    /// # Errors
    ///
    /// [`Shape`](crate::ErrorKind::Shape) if there are more elements than a `u32` can count.
    ///
    /// ```
    /// # use falx::*;
    /// let (samples, mut counts) = (Buffer::from_slice(&[0.1, 0.7, 0.9, 2.0])?, Buffer::filled(2, 0)?);
    /// Queue::new()?.histogram(&samples, &mut counts, |x| (x * 2.0) as usize)?;
    /// assert_eq!(counts.as_slice()?, [1, 2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn histogram<T: Data, const D: usize, const E: usize>(
        &self,
        input: &Buffer<T, D, impl Contiguous>,
        counts: &mut Buffer<u32, E, impl Writable + Contiguous>,
        bin: impl Fn(&T) -> usize + Plain,
    ) -> Result<Event> {
        let length = input.len();
        ensure!(
            u32::try_from(length).is_ok(),
            Shape,
            "a `u32` cannot count {length} elements; count them in slices"
        );
        if self.device().kind() == DeviceKind::Cpu && Blocks::new(self.device(), length).count == 1
        {
            let (size, mut counts) = (counts.len(), counts.flat_mut());
            let args = (input.flat(), counts.chunks(size.max(1)));
            return self.for_each_scalar(size.min(1), args, move |_, (input, counts)| {
                counts.fill(0);
                input
                    .iter()
                    .for_each(|value| _ = counts.get_mut(bin(value)).map(|count| *count += 1));
            });
        }
        self.fill(counts, 0)?;
        count(self, input.flat(), counts.flat_mut(), bin)
    }
}

/// The elements that a work-item loads at once.
const RUN: usize = 16;

/// Adds one to each bin that `bins` names for an element.
///
/// Each work-group counts in local memory, and then adds its table to the result.
pub(super) fn count<T: Data>(
    queue: &Queue,
    input: Slice<T>,
    mut counts: SliceMut<u32>,
    bins: impl Bins<T>,
) -> Result<Event> {
    let (device, length, size) = (queue.device(), input.len(), counts.len());
    let is_cpu = device.kind() == DeviceKind::Cpu;
    let room = device.local_memory_bytes().min(if is_cpu { usize::MAX } else { 48 << 10 }) / 4;
    if size > room || size > length {
        return queue.for_each(length, (input, counts.atomic()), move |i, (input, counts)| {
            bins.of(&input[i], |bin| _ = counts.get(bin).map(|count| count.fetch_add(1)));
        });
    }
    let (groups, items) = match is_cpu {
        true => (Blocks::new(device, length).count, 1),
        false => {
            let items = GROUP.min(device.max_group_size());
            (length.div_ceil(items * RUN).clamp(1, 8 * device.compute_units()), items)
        }
    };
    // A CPU is slow to add to a counter that it has just added to, so neighbours use different tables.
    let spare = if is_cpu && size <= 1024 && length >= 64 * size { size } else { 0 };
    let runs_each = (length / RUN).div_ceil(groups);
    let args = (input, counts.atomic(), local(size + 3 * spare, 0u32));
    queue.for_each_group(groups * items, items, args, move |group, (input, counts, mut tables)| {
        let (id, items, (runs, rest)) = (group.id(), group.size(), input.as_chunks::<RUN>());
        let runs = &runs[runs.len().min(id * runs_each)..runs.len().min((id + 1) * runs_each)];
        group.each(tables.atomic(), |item, tables| {
            let add = |value: &T, table: usize| {
                bins.of(value, |bin| {
                    if bin < size {
                        // SAFETY: there are four tables, `spare` apart.
                        unsafe { tables.get_unchecked(table * spare + bin).fetch_add(1) };
                    }
                })
            };
            let mut next = item.rank();
            while let Some(run) = runs.get(next) {
                // A copy is loaded all at once.
                let run = if const { size_of::<T>() <= 8 && cfg!(falx_devices) } {
                    &{ *run }
                } else {
                    run
                };
                unrolled(RUN, |k| add(&run[k], k % 4));
                next += items;
            }
            if item.global() == 0 {
                rest.iter().for_each(|value| add(value, 0));
            }
        });
        group.each(&counts, |item, counts| {
            let mut bin = item.rank();
            while bin < size {
                let others = if spare == 0 {
                    0
                } else {
                    (1..4).map(|table| tables[table * spare + bin]).sum()
                };
                if tables[bin] + others != 0 {
                    counts[bin].fetch_add(tables[bin] + others);
                }
                bin += items;
            }
        });
    })
}

/// Names the bins of an element.
pub(super) trait Bins<T>: Plain {
    fn of(&self, value: &T, add: impl FnMut(usize));
}

impl<T, F: Fn(&T) -> usize + Plain> Bins<T> for F {
    #[inline(always)]
    fn of(&self, value: &T, mut add: impl FnMut(usize)) {
        add(self(value));
    }
}
