//! The sort of a CPU. One pass deals the rows into buckets by the highest bits that differ. Each
//! bucket then fits in a core's cache, where one work-item sorts it.

use super::key::{SortKey, varying_bits};
use super::{Columns, Rows};
use crate::algorithms::{Blocks, scan::in_place};
use crate::op::Sum;
use crate::{Buffer, Data, Event, Queue, Result};

/// Up to so many rows are one bucket.
const FEW: usize = 1 << 15;

pub fn sort<K: SortKey, V: Data, const PAIRS: bool>(
    queue: &Queue,
    mut own: Columns<K, V>,
    mut spare: Columns<K, V>,
) -> Result<Event> {
    let length = own.keys.len();
    let mut starts = None;
    if length > FEW {
        starts = Some(deal::<K, V, PAIRS>(queue, &mut own, &mut spare)?);
    }
    let buckets = starts.as_ref().map_or(1, |starts| starts.len() - 1);
    let args = (own.unchecked(), spare.unchecked(), starts.as_ref());
    queue.for_each_scalar(buckets, args, move |bucket, (own, spare, starts)| {
        let rows = starts.map_or(0..length, |starts| starts[bucket]..starts[bucket + 1]);
        let (own, spare) =
            (Rows::<K, V, PAIRS>::new(own, rows.start), Rows::new(spare, rows.start));
        let (from, to) = if starts.is_some() { (spare, own) } else { (own, spare) };
        // SAFETY: the bucket has these rows of both to itself, and they are in `from`.
        unsafe {
            let sorted = sort_bucket(from, to, rows.len());
            if sorted.keys != own.keys {
                (0..rows.len()).for_each(|row| own.set(row, spare.get(row)));
            }
        }
    })
}

/// Moves the rows to their buckets in `to`, and returns where each starts, and the last ends.
fn deal<K: SortKey, V: Data, const PAIRS: bool>(
    queue: &Queue,
    from: &mut Columns<K, V>,
    to: &mut Columns<K, V>,
) -> Result<Buffer<usize>> {
    let length = from.keys.len();
    let blocks = Blocks::about(length, Blocks::new(queue.device(), length).count.min(256));
    let bits = (length.ilog2() - 9).min(11);
    let buckets = 1 << bits;
    let bucket = move |varying: &[u32]| {
        let shift = varying.iter().fold(0, |most, &own| own.max(most)).saturating_sub(bits);
        move |key: K| key.digits(shift) & (buckets - 1)
    };

    let mut varying = Buffer::filled(blocks.count, 0)?;
    queue.for_each_scalar(
        blocks.count,
        (&mut varying, &from.keys),
        move |block, (varying, keys)| {
            *varying = varying_bits(&keys[blocks.range(block)], keys[0]);
        },
    )?;
    // For each block, the number of its rows in each bucket, and then where they go.
    let mut places = Buffer::filled(blocks.count * buckets, 0)?;
    let args = (places.chunks(buckets), &from.keys, &varying);
    queue.for_each_scalar(blocks.count, args, move |block, (counts, keys, varying)| {
        let bucket = bucket(varying);
        keys[blocks.range(block)].iter().for_each(|&key| counts[bucket(key)] += 1);
    })?;
    let mut starts = Buffer::filled(buckets + 1, 0)?;
    let args = (places.chunks(blocks.count * buckets), starts.chunks(buckets + 1));
    queue.for_each_scalar(1, args, move |_, (places, starts)| {
        for bucket in 0..buckets {
            starts[bucket + 1] = (0..blocks.count).fold(starts[bucket], |next, block| {
                next + std::mem::replace(&mut places[block * buckets + bucket], next)
            });
        }
    })?;
    let args = (places.chunks(buckets), from.unchecked(), to.unchecked(), &varying);
    queue.for_each_scalar(blocks.count, args, move |block, (places, from, to, varying)| {
        let (rows, bucket) = (blocks.range(block), bucket(varying));
        let (from, to) = (Rows::<K, V, PAIRS>::new(from, rows.start), Rows::new(to, 0));
        // SAFETY: the places are from counts of the same keys, so each row has one to itself.
        unsafe { scatter(from, to, rows.len(), places, bucket) }
    })?;
    Ok(starts)
}

/// Moves each row to the next of the places of its digit.
#[inline(always)]
unsafe fn scatter<K: Data, V: Data, const PAIRS: bool>(
    from: Rows<K, V, PAIRS>,
    to: Rows<K, V, PAIRS>,
    count: usize,
    places: &mut [usize],
    digit: impl Fn(K) -> usize,
) {
    for row in 0..count {
        // SAFETY: the caller promises the rows, and a place for each.
        unsafe {
            let row = from.get(row);
            let place = places.get_unchecked_mut(digit(row.0));
            to.set(std::mem::replace(place, *place + 1), row);
        }
    }
}

/// Sorts the rows of `from`, with `to` as room, and returns whichever then has them.
///
/// It passes over only as many of the highest bytes as make most keys differ, and has an insertion
/// sort do the rest. If that turns out to be much, it passes over all.
#[inline(always)]
unsafe fn sort_bucket<K: SortKey, V: Data, const PAIRS: bool>(
    mut from: Rows<K, V, PAIRS>,
    mut to: Rows<K, V, PAIRS>,
    count: usize,
) -> Rows<K, V, PAIRS> {
    // SAFETY: the caller promises the rows. The places of a pass are from counts of the same keys.
    unsafe {
        if count < 2 {
            return from;
        }
        let high = varying_bits(from.keys(count), from.get(0).0);
        let telling = if count <= 16 { 0 } else { (count.ilog2() + 4).next_multiple_of(8) };
        let mut low = high.saturating_sub(telling);
        loop {
            for shift in (0..(high - low).div_ceil(8)).map(|pass| low + 8 * pass) {
                let (digit, mut places) = (|key: K| key.digits(shift) & 255, [0; 256]);
                from.keys(count).iter().for_each(|&key| places[digit(key)] += 1);
                if places[digit(from.get(0).0)] != count {
                    in_place(&mut places, 0, Sum, false);
                    scatter(from, to, count, &mut places, digit);
                    (from, to) = (to, from);
                }
            }
            if low == 0 || insert(from, count, 2 * count + 128) {
                return from;
            }
            low = 0;
        }
    }
}

/// An insertion sort, which gives up after about so many `moves`. It returns whether it has finished.
#[inline(always)]
unsafe fn insert<K: SortKey, V: Data, const PAIRS: bool>(
    rows: Rows<K, V, PAIRS>,
    count: usize,
    mut moves: usize,
) -> bool {
    for next in 1..count {
        // SAFETY: the caller promises the rows.
        unsafe {
            let (row, mut place) = (rows.get(next), next);
            let is_after = |place: usize| rows.get(place - 1).0.ordinal() > row.0.ordinal();
            if !is_after(place) {
                continue;
            }
            while place > 0 && is_after(place) {
                rows.set(place, rows.get(place - 1));
                place -= 1;
            }
            rows.set(place, row);
            let Some(left) = moves.checked_sub(next - place) else { return false };
            moves = left;
        }
    }
    true
}
