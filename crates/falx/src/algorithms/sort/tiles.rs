//! The sort of a GPU, after Adinets and Merrill's Onesweep.
//!
//! One kernel counts every digit of every key. Then there is one for each byte, from the lowest. A tile
//! sorts its rows by that digit in local memory, learns from the tiles before it how many rows have
//! each digit, and writes each digit's rows as one run.

use super::key::SortKey;
use super::{Columns, Rows};
use crate::algorithms::histogram::{self, Bins};
use crate::algorithms::{GROUP, MOST, load, tile_lanes, unrolled};
use crate::group::{Group, Item, Private, local_uninit};
use crate::op::Sum;
use crate::{Atomic, Buffer, Data, Device, DevicePtr, Event, Queue, Result, local};

/// A work-item sees to each.
const DIGITS: usize = GROUP;

/// A tile publishes a count for each digit: first its own, and then that of all tiles so far.
const OWN: u32 = 1 << 30;
const SO_FAR: u32 = 1 << 31;

const fn row_size<K, V, const PAIRS: bool>() -> usize {
    size_of::<K>() + if PAIRS { size_of::<V>() } else { 0 }
}

/// How many rows a work-item has.
const fn items<K, V, const PAIRS: bool>() -> usize {
    let fitting = 144usize.div_ceil(row_size::<K, V, PAIRS>());
    if fitting > MOST { MOST } else { fitting }
}

/// The size of the device's sub-groups, if it can sort so many rows in tiles.
pub fn lanes<K, V, const PAIRS: bool>(device: Device, length: usize) -> Option<usize> {
    let stage = GROUP * items::<K, V, PAIRS>() * row_size::<K, V, PAIRS>();
    let fits =
        |lanes: &usize| stage + 4 * DIGITS * (GROUP / lanes + 2) <= device.local_memory_bytes();
    tile_lanes(device)
        .filter(|lanes| fits(lanes) && (1..OWN as usize - GROUP * MOST).contains(&length))
}

/// The bins of a key: one for each of its digits.
#[derive(Clone, Copy)]
struct EveryDigit;

impl<K: SortKey> Bins<K> for EveryDigit {
    #[inline(always)]
    fn of(&self, key: &K, mut add: impl FnMut(usize)) {
        unrolled(K::BITS.div_ceil(8) as usize, |pass| {
            add(pass * DIGITS + key.digits(8 * pass as u32) % DIGITS)
        });
    }
}

/// Where one pass has its things in the state that all share.
#[derive(Clone, Copy)]
struct Pass {
    shift: u32,
    /// The count of each digit in all keys, and the number of the next tile.
    totals: usize,
    next_tile: usize,
    /// The counts that tiles publish, and those that they clear for the next pass.
    counts: usize,
    later_counts: usize,
}

pub fn sort<'a, K: SortKey, V: Data, const PAIRS: bool>(
    queue: &Queue,
    mut from: Columns<'a, K, V>,
    mut to: Columns<'a, K, V>,
    lanes: usize,
) -> Result<Event> {
    let (length, passes) = (from.keys.len(), K::BITS.div_ceil(8) as usize);
    let tiles = length.div_ceil(GROUP * items::<K, V, PAIRS>());
    let counts = |pass: usize| (passes + 1 + pass % 2 * tiles) * DIGITS;
    // SAFETY: the fill writes it all.
    let mut state = unsafe { Buffer::uninit(counts(1) + tiles * DIGITS)? };
    queue.fill(&mut state, 0)?;
    let mut event =
        histogram::count(queue, from.keys.flat(), state.slice_mut(..passes * DIGITS)?, EveryDigit)?;
    for pass in 0..passes {
        let (totals, next_tile) = (pass * DIGITS, passes * DIGITS + pass);
        let pass = Pass {
            shift: 8 * pass as u32,
            totals,
            next_tile,
            counts: counts(pass),
            later_counts: counts(pass + 1),
        };
        event = pass.run::<K, V, PAIRS>(queue, (&mut from, &mut to), &mut state, [tiles, lanes])?;
        std::mem::swap(&mut from, &mut to);
    }
    if passes % 2 == 1 {
        event = queue.for_each(length, (from.unchecked(), to.unchecked()), |row, (from, to)| {
            // SAFETY: each work-item has its own row.
            unsafe {
                Rows::<K, V, PAIRS>::new(to, 0).set(row, Rows::<K, V, PAIRS>::new(from, 0).get(row))
            }
        })?;
    }
    Ok(event)
}

impl Pass {
    fn run<K: SortKey, V: Data, const PAIRS: bool>(
        self,
        queue: &Queue,
        (from, to): (&mut Columns<K, V>, &mut Columns<K, V>),
        state: &mut Buffer<u32>,
        [tiles, lanes]: [usize; 2],
    ) -> Result<Event> {
        let (length, size) = (from.keys.len(), GROUP * items::<K, V, PAIRS>());
        // SAFETY: the kernel reads only what it has written of these.
        let stage = unsafe {
            (
                local_uninit::<K, _>(size),
                local_uninit::<V, _>(if PAIRS { size } else { 0 }),
                local_uninit::<u32, _>(DIGITS + 1),
            )
        };
        let args = (
            from.unchecked(),
            to.unchecked(),
            state.atomic(),
            stage,
            local(GROUP / lanes * DIGITS, 0u32),
        );
        queue.for_each_group(
            tiles * GROUP,
            GROUP,
            args,
            move |group, (from, to, state, mut stage, mut counters)| {
                let (items, lanes) = (const { items::<K, V, PAIRS>() }, group.sub_groups().size());
                assert!(
                    counters.shape() * lanes >= GROUP * DIGITS,
                    "the sub-groups are smaller than the device said"
                );
                let (counters, shifts) = (counters.as_ptr(), stage.2.as_ptr());
                let stage = (stage.0.as_ptr(), Some(stage.1.as_ptr()));
                let rows = |addresses, first| Rows::<K, V, PAIRS>::new(addresses, first);
                let start = move |item: Item<usize>| item.sub_group() * lanes * items + item.lane();

                // SAFETY: the tile has `count` rows, and the stage room for a whole one. The counters give
                // each row a place of its own there, and the counts of all tiles one in the output. A
                // barrier parts each write of local memory from the reads of other work-items.
                unsafe {
                    group.each(&state, |item, state| {
                        if item.rank() == 0 {
                            shifts.as_ptr().add(DIGITS).write(state[self.next_tile].fetch_add(1));
                        }
                    });
                    let tile = shifts.as_ptr().add(DIGITS).read() as usize;
                    let first = tile * GROUP * items;
                    let count = (length - first).min(GROUP * items);
                    let keys = group.private(|item| {
                        load(rows(from, first).keys, count as u32, [start(item), lanes, items])
                    });
                    // The rows beyond the end come last.
                    let digit =
                        |item, k: usize| match ((start(item) + k * lanes) as u32) < count as u32 {
                            true => keys[item][k].digits(self.shift) as u32 % DIGITS as u32,
                            false => DIGITS as u32 - 1,
                        };
                    let counter = |sub_group: usize, digit: usize| {
                        counters.as_ptr().add(sub_group * DIGITS + digit)
                    };

                    let mut ranks = group.private(|_| [0; MOST]);
                    unrolled(items, |k| {
                        let digits = group.private(|item| digit(item, k));
                        let rank = count_peers(group, &digits, counters);
                        group.update(&mut ranks, |item, ranks| ranks[k] = rank[item]);
                    });
                    group.each((), |_, ()| ());

                    // From here on, work-item `d` sees to the digit `d`.
                    let own = group.private(|item| {
                        (0..GROUP / lanes).map(|sub| *counter(sub, item.rank())).sum::<u32>()
                    });
                    let mut before = group.private(|_| 0);
                    if tile == 0 {
                        group.each((&state, &mut before), |item, (state, all)| {
                            *all = state[self.totals + item.rank()].load()
                        });
                        group.exclusive_scan(&mut before, Sum);
                    }
                    let mut in_tile = group.private(|item| own[item]);
                    group.exclusive_scan(&mut in_tile, Sum);
                    group.each(&state, |item, state| {
                        let published = if tile == 0 {
                            SO_FAR | (before[item] + own[item])
                        } else {
                            OWN | own[item]
                        };
                        state[self.counts + tile * DIGITS + item.rank()].store(published);
                        state[self.later_counts + tile * DIGITS + item.rank()].store(0);
                        (0..GROUP / lanes).fold(in_tile[item], |next, sub| {
                            next + counter(sub, item.rank()).replace(next)
                        });
                    });
                    group.each((&state, &mut before), |item, (state, before)| {
                        let values = PAIRS.then(|| {
                            load(
                                rows(from, first).values,
                                count as u32,
                                [start(item), lanes, items],
                            )
                        });
                        unrolled(items, |k| {
                            let place = *counter(item.sub_group(), digit(item, k) as usize)
                                + ranks[item][k];
                            rows(stage, 0).set(
                                place as usize,
                                (keys[item][k], values.as_ref().map(|values| values[k])),
                            );
                        });
                        if tile != 0 {
                            let counts = &state[self.counts + item.rank()..];
                            *before = look_back(counts, tile);
                            counts[tile * DIGITS].store(SO_FAR | (*before + own[item]));
                        }
                        shifts.as_ptr().add(item.rank()).write(before.wrapping_sub(in_tile[item]));
                    });
                    group.each((), |item, ()| {
                        unrolled(items, |k| {
                            let place = item.rank() + k * GROUP;
                            let row = rows(stage, 0).get(place);
                            let shift =
                                shifts.as_ptr().add(row.0.digits(self.shift) % DIGITS).read();
                            if (place as u32) < count as u32 {
                                rows(to, 0).set(shift.wrapping_add(place as u32) as usize, row);
                            }
                        });
                    });
                }
            },
        )
    }
}

/// Counts one more row for each work-item, in its sub-group's counter for its digit, and gives it the
/// number of those that came before.
///
/// # Safety
///
/// There must be [`DIGITS`] counters for each sub-group, which nothing else is using.
#[inline(always)]
unsafe fn count_peers<'g>(
    group: &mut Group<'g, usize>,
    digits: &Private<'g, u32>,
    counters: DevicePtr<u32>,
) -> Private<'g, u32> {
    let all = u32::MAX >> (32 - group.sub_groups().size());
    let mut peers = group.private(|_| all);
    unrolled(8, |bit| {
        let votes = group.private(|item| digits[item] & 1 << bit != 0);
        let masks = group.sub_groups().ballot(&votes);
        group.update(&mut peers, |item, peers| {
            *peers &= if votes[item] { masks[item] } else { !masks[item] }
        });
    });
    // SAFETY: the last of the peers alone writes their counter, between two barriers.
    unsafe {
        let counter = |item: Item<usize>| {
            counters.as_ptr().add(item.sub_group() * DIGITS + digits[item] as usize)
        };
        let mut rank = group.private(|item| {
            *counter(item) + (peers[item] & !(u32::MAX << item.lane())).count_ones()
        });
        group.sub_groups().barrier();
        group.update(&mut rank, |item, rank| {
            if peers[item] >> item.lane() == 1 {
                *counter(item) = *rank + 1;
            }
        });
        group.sub_groups().barrier();
        rank
    }
}

/// The number of rows with one digit in all tiles before `tile`, whose counts are [`DIGITS`] apart. It
/// waits for those that have published none yet.
#[inline(always)]
fn look_back(counts: &[Atomic<u32>], mut tile: usize) -> u32 {
    /// So many loads are in flight at once.
    const AHEAD: usize = 4;
    let mut sum = 0;
    loop {
        let mut seen = [0; AHEAD];
        unrolled(AHEAD, |k| {
            // SAFETY: every tile has a count.
            seen[k] = unsafe { counts.get_unchecked(tile.saturating_sub(k + 1) * DIGITS).load() }
        });
        // The first tile publishes only a count so far, so this ends there at the latest.
        let (mut goes_on, mut is_done) = (true, false);
        unrolled(AHEAD, |k| {
            goes_on &= seen[k] != 0 && !is_done;
            sum += if goes_on { seen[k] % OWN } else { 0 };
            tile -= usize::from(goes_on);
            is_done |= goes_on && seen[k] >= SO_FAR;
        });
        if is_done {
            return sum;
        }
    }
}
