//! Filtering, partitioning and removing duplicates. Each keeps the order of the elements.

use super::chain::Chain;
use super::scan::scan_totals;
use super::{Blocks, GROUP, items, load, suits_tiles, tile_lanes, unrolled};
use crate::error::ensure;
use crate::group::local_uninit;
use crate::op::Sum;
use crate::{Buffer, Contiguous, Data, DevicePtr, Event, Plain, Queue, Reduction, Result};
use crate::{Slice, SliceMut, Writable};

impl Queue {
    /// The elements for which `keep` holds. It waits, to learn how many there are.
    ///
    /// ```
    /// # use falx::*;
    /// let odd = Queue::new()?.filter(&Buffer::from_fn(6, |i| i)?, |x| x % 2 == 1)?;
    /// assert_eq!(odd.as_slice()?, [1, 3, 5]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn filter<T: Data, const D: usize>(
        &self,
        input: &Buffer<T, D, impl Contiguous>,
        keep: impl Fn(&T) -> bool + Plain,
    ) -> Result<Buffer<T>> {
        collect(input.len(), |[kept]| self.filter_into(input, kept, keep)).map(|[kept]| kept)
    }

    /// Copies the elements for which `keep` holds to the start of `output`, and counts them. It does
    /// not wait.
    ///
    /// # Errors
    ///
    /// [`Shape`](crate::ErrorKind::Shape) if `output` is shorter than `input`.
    ///
    /// ```
    /// # use falx::*;
    /// let (all, mut odd) = (Buffer::from_fn(4, |i| i)?, Buffer::filled(4, 0)?);
    /// assert_eq!(Queue::new()?.filter_into(&all, &mut odd, |x| x % 2 == 1)?.wait()?, 2);
    /// assert_eq!(odd.as_slice()?, [1, 3, 0, 0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn filter_into<T: Data, const D: usize>(
        &self,
        input: &Buffer<T, D, impl Contiguous>,
        output: &mut Buffer<T, 1, impl Writable + Contiguous>,
        keep: impl Fn(&T) -> bool + Plain,
    ) -> Result<Reduction<usize>> {
        select::<_, false>(self, input.flat(), output.flat_mut(), None, move |_, own| keep(own))
    }

    /// The elements for which `test` holds, and the others. It waits, to learn how many there are.
    ///
    /// ```
    /// # use falx::*;
    /// let (odd, even) = Queue::new()?.partition(&Buffer::from_fn(5, |i| i)?, |x| x % 2 == 1)?;
    /// assert_eq!((odd.to_vec()?, even.to_vec()?), (vec![1, 3], vec![0, 2, 4]));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn partition<T: Data, const D: usize>(
        &self,
        input: &Buffer<T, D, impl Contiguous>,
        test: impl Fn(&T) -> bool + Plain,
    ) -> Result<(Buffer<T>, Buffer<T>)> {
        collect(input.len(), |[yes, no]| self.partition_into(input, yes, no, test)).map(Into::into)
    }

    /// As [`Queue::filter_into`], and copies the other elements to the start of `failed`.
    ///
    /// ```
    /// # use falx::*;
    /// let (all, mut odd, mut even) = (Buffer::from_fn(3, |i| i)?, Buffer::filled(3, 9)?, Buffer::filled(3, 9)?);
    /// assert_eq!(Queue::new()?.partition_into(&all, &mut odd, &mut even, |x| x % 2 == 1)?.wait()?, 1);
    /// assert_eq!((odd.to_vec()?, even.to_vec()?), (vec![1, 9, 9], vec![0, 2, 9]));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn partition_into<T: Data, const D: usize>(
        &self,
        input: &Buffer<T, D, impl Contiguous>,
        passed: &mut Buffer<T, 1, impl Writable + Contiguous>,
        failed: &mut Buffer<T, 1, impl Writable + Contiguous>,
        test: impl Fn(&T) -> bool + Plain,
    ) -> Result<Reduction<usize>> {
        let (passed, failed) = (passed.flat_mut(), Some(failed.flat_mut()));
        select::<_, true>(self, input.flat(), passed, failed, move |_, own| test(own))
    }

    /// The first of each run of equal elements, as `Vec::dedup` leaves. It waits, to learn how many
    /// there are. [Sort](Queue::sort) first to remove all duplicates.
    ///
    /// ```
    /// # use falx::*;
    /// assert_eq!(Queue::new()?.unique(&Buffer::from_slice(b"aabba")?)?.as_slice()?, b"aba");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn unique<T: Data + PartialEq, const D: usize>(
        &self,
        input: &Buffer<T, D, impl Contiguous>,
    ) -> Result<Buffer<T>> {
        collect(input.len(), |[kept]| self.unique_into(input, kept)).map(|[kept]| kept)
    }

    /// As [`Queue::filter_into`], for the first of each run of equal elements.
    ///
    /// ```
    /// # use falx::*;
    /// let (all, mut firsts) = (Buffer::from_slice(b"aab")?, Buffer::filled(3, b'.')?);
    /// assert_eq!(Queue::new()?.unique_into(&all, &mut firsts)?.wait()?, 2);
    /// assert_eq!(firsts.as_slice()?, b"ab.");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn unique_into<T: Data + PartialEq, const D: usize>(
        &self,
        input: &Buffer<T, D, impl Contiguous>,
        output: &mut Buffer<T, 1, impl Writable + Contiguous>,
    ) -> Result<Reduction<usize>> {
        let is_first = |previous: Option<&T>, own: &T| previous != Some(own);
        select::<_, false>(self, input.flat(), output.flat_mut(), None, is_first)
    }
}

/// New buffers with what a selection keeps of so many elements and, if there are two, the rest.
fn collect<T: Data, const N: usize>(
    length: usize,
    select: impl FnOnce([&mut Buffer<T>; N]) -> Result<Reduction<usize>>,
) -> Result<[Buffer<T>; N]> {
    // SAFETY: each is cut down to what the selection has written, or is dropped if that fails.
    let outputs = (0..N).map(|_| unsafe { Buffer::uninit(length) }).collect::<Result<Vec<_>>>()?;
    let mut outputs: [_; N] = outputs.try_into().expect("there are so many");
    let kept = select(outputs.each_mut())?.wait()?;
    for (output, length) in outputs.iter_mut().zip([kept, length - kept]) {
        output.truncate(length)?;
    }
    Ok(outputs)
}

/// Says whether to keep an element, given the one before it. It is asked once for each.
trait Keep<T>: Fn(Option<&T>, &T) -> bool + Plain {}
impl<T, F: Fn(Option<&T>, &T) -> bool + Plain> Keep<T> for F {}

/// Where a selection goes.
struct Outputs<'a, T> {
    kept: SliceMut<'a, T>,
    rest: Option<SliceMut<'a, T>>,
    count: &'a mut Buffer<usize>,
}

/// `BOTH` says whether there is a `rest`.
fn select<T: Data, const BOTH: bool>(
    queue: &Queue,
    input: Slice<T>,
    kept: SliceMut<T>,
    rest: Option<SliceMut<T>>,
    keep: impl Fn(Option<&T>, &T) -> bool + Plain,
) -> Result<Reduction<usize>> {
    let (length, room) =
        (input.len(), rest.iter().fold(kept.len(), |room, rest| room.min(rest.len())));
    ensure!(
        room >= length,
        Shape,
        "an output has {room} elements, and needs room for all {length} of the input"
    );
    if const { suits_tiles::<T>() }
        && tile_lanes(queue.device()).is_some()
        && (1..=u32::MAX as usize).contains(&length)
    {
        // SAFETY: the last tile writes it. If that fails, the host gets whatever the device holds.
        let mut result = unsafe { Buffer::uninit(1)? };
        let outputs = Outputs { kept, rest, count: &mut result };
        let event =
            Chain::run::<u32>(queue, length.div_ceil(GROUP * items::<T>()), |chain, state| {
                in_tiles::<T, BOTH>(queue, (chain, state), input, outputs, keep)
            })?;
        return Ok(Reduction { event, result });
    }
    let mut result = Buffer::filled(1, 0)?;
    let event =
        in_blocks::<T, BOTH>(queue, input, Outputs { kept, rest, count: &mut result }, keep)?;
    Ok(Reduction { event, result })
}

/// A bit for each of the 64 elements from `first` on, or as many as there are.
#[inline(always)]
fn mark<T>(input: &[T], first: usize, keep: impl Keep<T>) -> u64 {
    let mut marks = 0;
    match input[first.saturating_sub(1)..].first_chunk::<65>().filter(|_| first > 0) {
        Some(run) => {
            (0..64).for_each(|bit| marks |= u64::from(keep(Some(&run[bit]), &run[bit + 1])) << bit)
        }
        None => {
            for index in first..input.len().min(first + 64) {
                let previous = index.checked_sub(1).map(|previous| &input[previous]);
                marks |= u64::from(keep(previous, &input[index])) << (index - first);
            }
        }
    }
    marks
}

/// Copies those of the 64 elements from `first` on that are marked, to `outputs[0]` from `kept` on, and
/// with `BOTH` the others to `outputs[1]`.
///
/// # Safety
///
/// The marks must be those of [`mark`], and `kept` the number of all earlier ones.
#[inline(always)]
unsafe fn copy<T: Data, const BOTH: bool>(
    (input, first, marks): (&[T], usize, u64),
    (passed, failed): (DevicePtr<T>, Option<DevicePtr<T>>),
    kept: usize,
) {
    let copy = |mut marks: u64, mut target: *mut T| {
        while marks != 0 {
            // SAFETY: only elements have marks, and each output has room for all of them.
            unsafe {
                target.write(*input.get_unchecked(first + marks.trailing_zeros() as usize));
                target = target.add(1);
            }
            marks &= marks - 1;
        }
    };
    copy(marks, passed.as_ptr().wrapping_add(kept));
    if let Some(failed) = failed.filter(|_| BOTH) {
        let all = u64::MAX >> (64 - (input.len() - first).min(64));
        copy(all & !marks, failed.as_ptr().wrapping_add(first - kept));
    }
}

/// Marks and counts the elements of each block, scans the counts, and copies.
fn in_blocks<T: Data, const BOTH: bool>(
    queue: &Queue,
    input: Slice<T>,
    Outputs { mut kept, mut rest, count }: Outputs<T>,
    keep: impl Keep<T>,
) -> Result<Event> {
    let blocks = Blocks::new(queue.device(), input.len());
    let outputs = (kept.unchecked(), rest.as_mut().map(|rest| rest.unchecked()));
    if blocks.count == 1 {
        return queue.for_each_scalar(
            1,
            (input, outputs, count),
            move |_, (input, outputs, count)| {
                let mut kept = 0;
                for first in (0..input.len().div_ceil(64)).map(|word| 64 * word) {
                    let marks = mark(input, first, keep);
                    // SAFETY: the marks and the count are those that it needs.
                    unsafe { copy::<T, BOTH>((input, first, marks), outputs, kept) };
                    kept += marks.count_ones() as usize;
                }
                *count = kept;
            },
        );
    }
    // SAFETY: a block's marks are read only if they have all been written.
    let mut marks = unsafe { Buffer::<u64>::uninit(input.len().div_ceil(64))? };
    // A block whose test panics stays unmarked, and counts as keeping nothing.
    let (mut is_marked, mut starts) =
        (Buffer::filled(blocks.count, 0u8)?, Buffer::filled(blocks.count, 0)?);
    let words = move |block| blocks.range(block).start / 64..blocks.range(block).end.div_ceil(64);
    let args = (&input, marks.unchecked(), &mut is_marked, &mut starts);
    queue.for_each_scalar(blocks.count, args, move |block, (input, marks, is_marked, count)| {
        let mut kept = 0;
        for word in words(block) {
            let own = mark(input, 64 * word, keep);
            // SAFETY: the word is this block's.
            unsafe { marks.as_ptr().add(word).write(own) };
            kept += own.count_ones() as usize;
        }
        (*count, *is_marked) = (kept, 1);
    })?;
    scan_totals(queue, &mut starts, Sum)?;
    let args = (input, marks.unchecked(), (&is_marked, &starts), outputs, count.unchecked());
    queue.for_each_scalar(
        blocks.count,
        args,
        move |block, (input, marks, (is_marked, starts), outputs, count)| {
            let mut kept = starts[block];
            // SAFETY: the marks are there, and `kept` counts all earlier ones, so no two blocks write the
            // same place. One block writes the count.
            unsafe {
                for word in if is_marked[block] != 0 { words(block) } else { 0..0 } {
                    let own = marks.as_ptr().add(word).read();
                    copy::<T, BOTH>((input, 64 * word, own), outputs, kept);
                    kept += own.count_ones() as usize;
                }
                if block + 1 == blocks.count {
                    count.as_ptr().write(kept);
                }
            }
        },
    )
}

/// A tile passes through local memory twice, so that the group reads and writes densely while each
/// work-item tests a run of it. What it keeps gathers at the start there, and the rest at the end.
fn in_tiles<T: Data, const BOTH: bool>(
    queue: &Queue,
    (chain, state): (Chain, &mut Buffer<u64>),
    input: Slice<T>,
    Outputs { mut kept, mut rest, count }: Outputs<T>,
    keep: impl Keep<T>,
) -> Result<Event> {
    let tiles = input.len().div_ceil(GROUP * items::<T>());
    let outputs = (kept.unchecked(), rest.as_mut().map(|rest| rest.unchecked()), count.unchecked());
    // SAFETY: the kernel reads only what it has written, unless a work-item panics, and any bits do.
    let stage = unsafe { local_uninit::<T, _>(GROUP * items::<T>()) };
    let args = (input, outputs, state.atomic(), stage);
    queue.for_each_group(
        tiles * GROUP,
        GROUP,
        args,
        move |group, (input, (passed, failed, total), state, mut stage)| {
            let (items, size) = const { (items::<T>(), (GROUP * items::<T>()) as u32) };
            let tile = chain.join(group, &state);
            let (first, stage) = (tile * GROUP * items, stage.as_ptr());
            let count = (input.len() - first).min(size as usize) as u32;
            // SAFETY: the tile has `count` elements, and the stage has room for a whole one. In each phase a
            // work-item has places of its own. If another has panicked the counts may be any, so each place
            // is kept within its memory.
            unsafe {
                let stage = move |place: u32| stage.as_ptr().add(place as usize);
                let start = |rank: usize| (rank * items) as u32;
                group.each((), |item, ()| {
                    let own = load(input.as_ptr().add(first), count, [item.rank(), GROUP, items]);
                    unrolled(items, |k| stage((item.rank() + k * GROUP) as u32).write(own[k]));
                });
                let own =
                    group.private(|item| load(stage(start(item.rank())), u32::MAX, [0, 1, items]));
                let marks = group.private(|item| {
                    let (start, mut marks) = (start(item.rank()), 0u32);
                    let mut previous = match start {
                        0 => first.checked_sub(1).map(|index| *input.get_unchecked(index)),
                        _ => Some(*stage(start - 1)),
                    };
                    unrolled(items, |k| {
                        marks |= u32::from(
                            start + (k as u32) < count && keep(previous.as_ref(), &own[item][k]),
                        ) << k;
                        previous = Some(own[item][k]);
                    });
                    marks
                });
                let mut before = group.private(|item| marks[item].count_ones());
                group.exclusive_scan(&mut before, Sum);
                group.each((), |item, ()| {
                    let mut kept = before[item].min(start(item.rank()));
                    unrolled(items, |k| {
                        let is_kept = marks[item] >> k & 1 != 0;
                        if is_kept || BOTH {
                            let others = start(item.rank()) + k as u32 - kept;
                            stage(if is_kept { kept } else { size - 1 - others })
                                .write(own[item][k]);
                        }
                        kept += u32::from(is_kept);
                    });
                });
                let through =
                    group.private(|item| before[item].wrapping_add(marks[item].count_ones()));
                let earlier =
                    (chain.before(group, (&state, tile), &through, Sum) as usize).min(first);
                let kept = group.broadcast(&through, GROUP - 1).min(count);
                group.each((), |item, ()| {
                    let mut next = item.rank() as u32;
                    while next < if BOTH { count } else { kept } {
                        let (place, target) = match failed.filter(|_| BOTH && next >= kept) {
                            Some(failed) => (
                                size - 1 - (next - kept),
                                failed.as_ptr().add(first - earlier + (next - kept) as usize),
                            ),
                            None => (next, passed.as_ptr().add(earlier + next as usize)),
                        };
                        target.write(*stage(place));
                        next += GROUP as u32;
                    }
                    if item.rank() == 0 && first + count as usize == input.len() {
                        total.as_ptr().write(earlier + kept as usize);
                    }
                });
            }
        },
    )
}
