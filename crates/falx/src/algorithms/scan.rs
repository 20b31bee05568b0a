//! Scans of whole buffers, and of their segments.

use super::chain::Chain;
use super::{Blocks, GROUP, load, suits_tiles, tile_lanes, unrolled};
use crate::group::local_uninit;
use crate::number::BuiltIn;
use crate::op::Combine;
use crate::{Buffer, Contiguous, Data, Event, Queue, Result, Slice, SliceMut, Writable};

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
        buffer: &mut Buffer<T, D, impl Writable + Contiguous>,
        op: impl Combine<T>,
    ) -> Result<Event> {
        scan(self, None::<Slice<u8>>, buffer.flat_mut(), Unbroken(op), true)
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
        buffer: &mut Buffer<T, D, impl Writable + Contiguous>,
        op: impl Combine<T>,
    ) -> Result<Event> {
        scan(self, None::<Slice<u8>>, buffer.flat_mut(), Unbroken(op), false)
    }

    /// As [`Queue::inclusive_scan`], within each segment: each run of equal keys.
    ///
    /// ```
    /// # use falx::*;
    /// let (keys, mut numbers) = (Buffer::from_slice(b"aabbb")?, Buffer::filled(5, 1)?);
    /// Queue::new()?.segmented_inclusive_scan(&keys, &mut numbers, op::Sum)?;
    /// assert_eq!(numbers.as_slice()?, [1, 2, 1, 2, 3]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn segmented_inclusive_scan<K: Data + PartialEq, T: Data>(
        &self,
        keys: &Buffer<K, 1, impl Contiguous>,
        values: &mut Buffer<T, 1, impl Writable + Contiguous>,
        op: impl Combine<T>,
    ) -> Result<Event> {
        values.check_length(keys.len(), "that of the keys")?;
        scan(self, Some(keys.flat()), values.flat_mut(), Segmented(op), true)
    }

    /// As [`Queue::exclusive_scan`], within each segment: each run of equal keys.
    ///
    /// ```
    /// # use falx::*;
    /// let (keys, mut numbers) = (Buffer::from_slice(b"aabbb")?, Buffer::filled(5, 1)?);
    /// Queue::new()?.segmented_exclusive_scan(&keys, &mut numbers, op::Sum)?;
    /// assert_eq!(numbers.as_slice()?, [0, 1, 0, 1, 2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn segmented_exclusive_scan<K: Data + PartialEq, T: Data>(
        &self,
        keys: &Buffer<K, 1, impl Contiguous>,
        values: &mut Buffer<T, 1, impl Writable + Contiguous>,
        op: impl Combine<T>,
    ) -> Result<Event> {
        values.check_length(keys.len(), "that of the keys")?;
        scan(self, Some(keys.flat()), values.flat_mut(), Segmented(op), false)
    }
}

/// Scans some values in order, from what precedes them, and returns the combination of all.
#[inline]
pub(crate) fn in_place<T: Copy>(
    values: &mut [T],
    start: T,
    op: impl Combine<T>,
    inclusive: bool,
) -> T {
    values.iter_mut().fold(start, |before, value| {
        let through = op.combine(before, *value);
        *value = if inclusive { through } else { before };
        through
    })
}

/// A value, and a `Head` that says whether a segment starts among those that it combines.
#[derive(Clone, Copy)]
pub(super) struct Carry<Head, T>(pub Head, pub T);

// SAFETY: it is made of `Data`. Collectives compile only for `ANY_BITS`, even where they never run,
// and `suits_tiles` keeps them from running otherwise. Blocks write each of these in one lane, and
// after all that can panic.
unsafe impl<Head: Data, T: Data> Data for Carry<Head, T> {}

/// An operation on carries.
trait Scan<T>: Combine<Carry<Self::Head, T>> {
    type Head: Data;

    /// The carry of the element `index`.
    fn carry<K: PartialEq>(keys: Option<&[K]>, index: usize, value: T) -> Carry<Self::Head, T>;

    fn is_head(head: Self::Head) -> bool;

    /// Moves `before` past an element, and gives the element's result.
    #[inline(always)]
    fn step(
        &self,
        before: &mut Carry<Self::Head, T>,
        own: Carry<Self::Head, T>,
        inclusive: bool,
    ) -> T
    where
        T: Copy,
    {
        let earlier = std::mem::replace(before, self.combine(*before, own));
        match inclusive {
            true => before.1,
            false if Self::is_head(own.0) => self.identity().1,
            false => earlier.1,
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Unbroken<O>(pub O);

impl<T, O: Combine<T>> Combine<Carry<(), T>> for Unbroken<O> {
    const BUILT_IN: Option<BuiltIn> = O::BUILT_IN;

    #[inline]
    fn identity(&self) -> Carry<(), T> {
        Carry((), self.0.identity())
    }

    #[inline]
    fn combine(&self, a: Carry<(), T>, b: Carry<(), T>) -> Carry<(), T> {
        Carry((), self.0.combine(a.1, b.1))
    }
}

impl<T, O: Combine<T>> Scan<T> for Unbroken<O> {
    type Head = ();

    #[inline(always)]
    fn carry<K>(_: Option<&[K]>, _: usize, value: T) -> Carry<(), T> {
        Carry((), value)
    }

    #[inline(always)]
    fn is_head((): ()) -> bool {
        false
    }
}

#[derive(Clone, Copy)]
struct Segmented<O>(O);

impl<T, O: Combine<T>> Combine<Carry<u32, T>> for Segmented<O> {
    #[inline]
    fn identity(&self) -> Carry<u32, T> {
        Carry(0, self.0.identity())
    }

    #[inline]
    fn combine(&self, a: Carry<u32, T>, b: Carry<u32, T>) -> Carry<u32, T> {
        Carry(a.0 | b.0, if b.0 != 0 { b.1 } else { self.0.combine(a.1, b.1) })
    }
}

impl<T, O: Combine<T>> Scan<T> for Segmented<O> {
    type Head = u32;

    #[inline(always)]
    fn carry<K: PartialEq>(keys: Option<&[K]>, index: usize, value: T) -> Carry<u32, T> {
        // SAFETY: a segmented scan has a key for each element.
        let key = |index| unsafe { keys.unwrap_unchecked().get_unchecked(index) };
        Carry((key(index) != key(index.saturating_sub(1))).into(), value)
    }

    #[inline(always)]
    fn is_head(head: u32) -> bool {
        head != 0
    }
}

fn scan<K: Data + PartialEq, T: Data, S: Scan<T>>(
    queue: &Queue,
    keys: Option<Slice<K>>,
    values: SliceMut<T>,
    op: S,
    inclusive: bool,
) -> Result<Event> {
    if const { suits_tiles::<T>() } && tile_lanes(queue.device()).is_some() {
        return in_tiles(queue, keys, values, op, inclusive);
    }
    in_blocks(queue, keys, values, op, inclusive)
}

/// Totals each block, scans the totals, and then scans each block from its start.
fn in_blocks<K: Data + PartialEq, T: Data, S: Scan<T>>(
    queue: &Queue,
    keys: Option<Slice<K>>,
    mut values: SliceMut<T>,
    op: S,
    inclusive: bool,
) -> Result<Event> {
    let (blocks, mut starts) = (Blocks::new(queue.device(), values.len()), None);
    if blocks.count > 1 {
        let totals = starts.insert(Buffer::filled(blocks.count, op.identity())?);
        let args = (&mut *totals, keys.as_ref(), &values);
        queue.for_each_scalar(blocks.count, args, move |block, (total, keys, values)| {
            let (first, values) = (blocks.range(block).start, &values[blocks.range(block)]);
            let add = |sum, (index, &value)| op.combine(sum, S::carry(keys, index, value));
            *total = (first..).zip(values).fold(op.identity(), add);
        })?;
        scan_totals(queue, totals, op)?;
    }
    let count = values.len().div_ceil(blocks.size);
    let args = (starts.as_ref(), keys, values.chunks(blocks.size));
    queue.for_each_scalar(count, args, move |block, (starts, keys, values)| {
        let mut before = starts.map_or_else(|| op.identity(), |starts| starts[block]);
        let mut all = |inclusive| {
            for (value, offset) in values.iter_mut().zip(0..) {
                *value = op.step(
                    &mut before,
                    S::carry(keys, block * blocks.size + offset, *value),
                    inclusive,
                );
            }
        };
        if inclusive { all(true) } else { all(false) }
    })
}

/// The exclusive scan of the totals of blocks, of which a GPU has many.
pub(super) fn scan_totals<T: Data>(
    queue: &Queue,
    totals: &mut Buffer<T>,
    op: impl Combine<T>,
) -> Result<Event> {
    let (blocks, mut starts) = (Blocks::new(queue.device(), totals.len()), None);
    if blocks.count > 1 {
        let starts = starts.insert(Buffer::filled(blocks.count, op.identity())?);
        queue.for_each_scalar(
            blocks.count,
            (&mut *starts, &*totals),
            move |block, (total, all)| {
                *total =
                    all[blocks.range(block)].iter().fold(op.identity(), |a, &b| op.combine(a, b));
            },
        )?;
        scan_totals(queue, starts, op)?;
    }
    let args = (starts.as_ref(), totals.chunks(blocks.size));
    queue.for_each_scalar(blocks.count, args, move |block, (starts, totals)| {
        in_place(totals, starts.map_or_else(|| op.identity(), |starts| starts[block]), op, false);
    })
}

/// How many elements a work-item has. An odd number keeps those of a sub-group in different banks of
/// local memory.
const fn items<C>() -> usize {
    let fitting = 92 / size_of::<C>();
    if fitting > 23 { 23 } else { fitting.saturating_sub(1) | 1 }
}

/// A tile passes through local memory, so that the group reads and writes it densely while each
/// work-item scans a run of it.
fn in_tiles<K: Data + PartialEq, T: Data, S: Scan<T>>(
    queue: &Queue,
    keys: Option<Slice<K>>,
    mut values: SliceMut<T>,
    op: S,
    inclusive: bool,
) -> Result<Event> {
    let (length, size) = (values.len(), GROUP * items::<Carry<S::Head, T>>());
    let tiles = length.div_ceil(size);
    let (chain, mut state) = Chain::new::<Carry<S::Head, T>>(queue, tiles)?;
    // SAFETY: the first phase writes all of it.
    let stage = unsafe { local_uninit::<Carry<S::Head, T>, _>(size) };
    let args = (keys, values.unchecked(), state.atomic(), stage);
    queue.for_each_group(
        tiles * GROUP,
        GROUP,
        args,
        move |group, (keys, values, state, mut stage)| {
            let items = const { items::<Carry<S::Head, T>>() };
            let tile = chain.join(group, &state);
            let (first, stage) = (tile * GROUP * items, stage.as_ptr());
            let count = (length - first).min(GROUP * items);
            // SAFETY: the tile has `count` elements, and the stage has room for a whole one. In each phase a
            // work-item has places of its own in both: every `GROUP`th, or else a run.
            unsafe {
                let (values, stage) =
                    (move || values.as_ptr().add(first), move |index| stage.as_ptr().add(index));
                group.each((), |item, ()| {
                    let own = load(values(), count as u32, [item.rank(), GROUP, items]);
                    let mut carries = [op.identity(); super::MOST];
                    unrolled(items, |k| {
                        let index = item.rank() + k * GROUP;
                        let carry = S::carry(keys, first + index.min(count - 1), own[k]);
                        carries[k] = if index < count { carry } else { op.identity() };
                    });
                    unrolled(items, |k| stage(item.rank() + k * GROUP).write(carries[k]));
                });
                let mut through = group.private(|item| {
                    let mut total = op.identity();
                    unrolled(items, |k| {
                        total = op.combine(total, stage(item.rank() * items + k).read())
                    });
                    total
                });
                let mut before = group.private(|item| through[item]);
                group.exclusive_scan(&mut before, op);
                group.update(&mut through, |item, own| *own = op.combine(before[item], *own));
                let earlier = chain.before(group, (&state, tile), &through, op);
                group.each((), |item, ()| {
                    let mut before = op.combine(earlier, before[item]);
                    unrolled(items, |k| {
                        let own = &mut *stage(item.rank() * items + k);
                        own.1 = op.step(&mut before, *own, inclusive);
                    });
                });
                group.each((), |item, ()| {
                    unrolled(items, |k| {
                        let index = item.rank() + k * GROUP;
                        if index < count {
                            values().add(index).write((*stage(index)).1);
                        }
                    });
                });
            }
        },
    )
}
