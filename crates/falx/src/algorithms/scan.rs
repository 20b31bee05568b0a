//! Scans of whole buffers, and of their segments.

use super::chain::Chain;
use super::{Blocks, GROUP, items, load, suits_tiles, tile_lanes, unrolled};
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
    fn carry<K: PartialEq, V>(keys: Option<&[K]>, index: usize, value: V) -> Carry<Self::Head, V>;

    fn is_head(head: Self::Head) -> bool;

    fn head(is_head: bool) -> Self::Head;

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
    fn carry<K, V>(_: Option<&[K]>, _: usize, value: V) -> Carry<(), V> {
        Carry((), value)
    }

    #[inline(always)]
    fn is_head((): ()) -> bool {
        false
    }

    #[inline(always)]
    fn head(_: bool) {}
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
    fn carry<K: PartialEq, V>(keys: Option<&[K]>, index: usize, value: V) -> Carry<u32, V> {
        // SAFETY: a segmented scan has a key for each element.
        let key = |index| unsafe { keys.unwrap_unchecked().get_unchecked(index) };
        Carry((key(index) != key(index.saturating_sub(1))).into(), value)
    }

    #[inline(always)]
    fn is_head(head: u32) -> bool {
        head != 0
    }

    #[inline(always)]
    fn head(is_head: bool) -> u32 {
        is_head.into()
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
        let tiles = values.len().div_ceil(GROUP * items::<T>());
        return Chain::run::<Carry<S::Head, T>>(queue, tiles, |chain, state| {
            in_tiles(queue, (chain, state), keys, values, op, inclusive)
        });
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
            // Nothing before the block's last head matters, and no block follows the last.
            let mut own = if block + 1 == blocks.count { 0..0 } else { blocks.range(block) };
            let head = own.clone().rfind(|&index| S::is_head(S::carry(keys, index, ()).0));
            own.start = head.unwrap_or(own.start);
            let add = |sum, &value| op.combine(sum, Carry(S::head(false), value));
            *total = values[own].iter().fold(Carry(S::head(head.is_some()), op.identity().1), add);
        })?;
        scan_totals(queue, totals, op)?;
    }
    let count = values.len().div_ceil(blocks.size);
    let args = (starts.as_ref(), keys, values.chunks(blocks.size));
    #[allow(
        clippy::explicit_counter_loop,
        reason = "that of an iterator has overflow checks in debug builds"
    )]
    queue.for_each_scalar(count, args, move |block, (starts, keys, values)| {
        let mut before = starts.map_or_else(|| op.identity(), |starts| starts[block]);
        let mut all = |inclusive| {
            let mut index = block * blocks.size;
            for value in &mut *values {
                *value = op.step(&mut before, S::carry(keys, index, *value), inclusive);
                index += 1;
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

/// A tile passes through local memory, so that the group reads and writes it densely while each
/// work-item scans a run of it.
fn in_tiles<K: Data + PartialEq, T: Data, S: Scan<T>>(
    queue: &Queue,
    (chain, state): (Chain, &mut Buffer<u64>),
    keys: Option<Slice<K>>,
    mut values: SliceMut<T>,
    op: S,
    inclusive: bool,
) -> Result<Event> {
    let (length, size) = (values.len(), GROUP * items::<T>());
    let tiles = length.div_ceil(size);
    // SAFETY: the first phase writes all of both.
    let stages = unsafe {
        (local_uninit::<T, _>(size), local_uninit::<u8, _>(size * usize::from(keys.is_some())))
    };
    let args = (keys, values.unchecked(), state.atomic(), stages);
    queue.for_each_group(
        tiles * GROUP,
        GROUP,
        args,
        move |group, (keys, values, state, mut stages)| {
            let (items, has_heads) = const { (items::<T>(), size_of::<S::Head>() != 0) };
            let tile = chain.join(group, &state);
            let (first, stage, heads) =
                (tile * GROUP * items, stages.0.as_ptr(), stages.1.as_ptr());
            let count = (length - first).min(GROUP * items) as u32;
            // SAFETY: the tile has `count` elements, and the stages have room for a whole one. In each phase
            // a work-item has places of its own in all: every `GROUP`th, or else a run.
            unsafe {
                let (values, stage) =
                    (move || values.as_ptr().add(first), move |place| stage.as_ptr().add(place));
                let carry = |place| {
                    Carry(S::head(has_heads && *heads.as_ptr().add(place) != 0), *stage(place))
                };
                let is_there = |place: usize| (place as u32) < count;
                group.each((), |item, ()| {
                    let own = load(values(), count, [item.rank(), GROUP, items]);
                    unrolled(items, |k| {
                        let place = item.rank() + k * GROUP;
                        stage(place).write(if is_there(place) { own[k] } else { op.identity().1 });
                    });
                    let mut are_heads = 0u32;
                    unrolled(if has_heads { items } else { 0 }, |k| {
                        let index =
                            first + ((item.rank() + k * GROUP) as u32).min(count - 1) as usize;
                        are_heads |= u32::from(S::is_head(S::carry(keys, index, ()).0)) << k;
                    });
                    unrolled(if has_heads { items } else { 0 }, |k| {
                        heads
                            .as_ptr()
                            .add(item.rank() + k * GROUP)
                            .write((are_heads >> k & 1) as u8);
                    });
                });
                let mut through = group.private(|item| {
                    let mut total = op.identity();
                    unrolled(items, |k| total = op.combine(total, carry(item.rank() * items + k)));
                    total
                });
                let mut before = group.private(|item| through[item]);
                group.exclusive_scan(&mut before, op);
                group.update(&mut through, |item, own| *own = op.combine(before[item], *own));
                let earlier = chain.before(group, (&state, tile), &through, op);
                group.each((), |item, ()| {
                    let mut before = op.combine(earlier, before[item]);
                    unrolled(items, |k| {
                        let place = item.rank() * items + k;
                        stage(place).write(op.step(&mut before, carry(place), inclusive));
                    });
                });
                group.each((), |item, ()| {
                    unrolled(items, |k| {
                        let place = item.rank() + k * GROUP;
                        if is_there(place) {
                            values().add(place).write(*stage(place));
                        }
                    });
                });
            }
        },
    )
}
