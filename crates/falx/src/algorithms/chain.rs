//! A scan across the tiles of one launch.
//!
//! Tiles are numbered in the order in which they start, so one only ever waits for those that are
//! running. They form batches of a work-group's size. Each tile publishes its total, and its work-items
//! each fetch one from earlier in the batch. The last of a batch publishes the total of all so far
//! instead, which is the first value of the next batch. So values are combined in an order that does
//! not depend on timing, and floating-point results are repeatable.
//!
//! Each word of a value is stored with its launch's *stamp*, so it needs no fence to show that it is
//! there, and a later launch can use the same memory without a fill.

use super::GROUP;
use crate::failure::lock;
use crate::group::{AtomicOutput, Group, Private};
use crate::op::Combine;
use crate::outcome::Outcome;
use crate::{Atomic, Buffer, Data, DeviceKind, Event, Queue, Result, words};
use std::sync::{Arc, Mutex};

/// Where the state has the number of the next tile, a flag that one has failed, and the values.
const NEXT: usize = 0;
const FAILED: usize = 1;
const VALUES: usize = 16;

/// Stamps are large and odd, so that no kernel is compiled for one of them.
const FIRST_STAMP: u32 = 1 << 31 | 1;

/// A queue keeps so many states, of so many words. A launch that needs more dwarfs its fill.
const SPARES: usize = 4;
const SPARE_WORDS: usize = 1 << 15;

/// The states of a queue's earlier chains.
#[derive(Default)]
pub struct Spares(Mutex<Vec<Spare>>);

struct Spare {
    state: Buffer<u64>,
    next_stamp: u32,
    user: Arc<Outcome>,
}

impl Spares {
    /// One whose launch has succeeded, so that neither a wait nor a failure passes to the next.
    fn take(&self) -> Option<(Buffer<u64>, u32)> {
        let mut all = lock(&self.0);
        let ended = all.iter().position(|spare| spare.user.has_succeeded().is_some())?;
        let Spare { state, next_stamp, user } = all.swap_remove(ended);
        drop(all);
        user.has_succeeded()?.then_some((state, next_stamp))
    }

    fn keep(&self, spare: Spare) {
        let mut all = lock(&self.0);
        if all.len() < SPARES {
            all.push(spare);
        }
    }
}

/// What a kernel captures of a chain.
#[derive(Clone, Copy)]
pub struct Chain {
    /// How often to look for a value before its tile counts as having panicked: for many seconds.
    patience: u64,
    /// Whether work-groups start in the order of their ids, as NVIDIA's do.
    starts_in_order: bool,
    stamp: u32,
}

impl Chain {
    /// Gives `launch` a chain of values of the type `T`, with its state.
    pub fn run<T>(
        queue: &Queue,
        tiles: usize,
        launch: impl FnOnce(Self, &mut Buffer<u64>) -> Result<Event>,
    ) -> Result<Event> {
        let size = (VALUES + (tiles + 1) * words::count::<T>()).max(SPARE_WORDS);
        // A graph's replays all have one stamp, so it must record the fill.
        let spares = Some(&queue.shared.chains)
            .filter(|_| size == SPARE_WORDS && queue.shared.recording.is_none());
        let (mut state, stamp) = match spares.and_then(Spares::take) {
            Some(spare) => spare,
            None => {
                // SAFETY: the fill writes it all.
                let mut state = unsafe { Buffer::uninit(size)? };
                queue.fill(&mut state, 0).map(|_| (state, FIRST_STAMP))?
            }
        };
        let device = queue.device();
        let patience = if device.kind() == DeviceKind::Cpu { 1 << 33 } else { 1 << 25 };
        let chain = Self { patience, starts_in_order: device.backend() == "cuda", stamp };
        let event = launch(chain, &mut state)?;
        if let (Some(spares), Some(next_stamp)) = (spares, stamp.checked_add(2)) {
            spares.keep(Spare { state, next_stamp, user: event.outcome.clone() });
        }
        Ok(event)
    }

    /// The number of the group's tile.
    #[inline]
    pub fn join<'g>(self, group: &mut Group<'g, usize>, state: &AtomicOutput<'g, u64>) -> usize {
        if self.starts_in_order {
            return group.id();
        }
        let (mut tile, tiles) = (group.private(|_| 0), group.count());
        group.each((state, &mut tile), |item, (state, tile)| {
            if item.rank() == 0 {
                *tile = state[NEXT].fetch_add(1) as u32;
                if *tile as usize + 1 == tiles {
                    state[NEXT].store(0);
                }
            }
        });
        group.broadcast(&tile, 0) as usize
    }

    /// The combination of the totals of all earlier tiles. This one's is the last work-item's value.
    #[inline]
    pub fn before<'g, T: Data>(
        self,
        group: &mut Group<'g, usize>,
        (state, tile): (&AtomicOutput<'g, u64>, usize),
        total: &Private<'g, T>,
        op: impl Combine<T>,
    ) -> T {
        const LAST: usize = GROUP - 1;
        let (place, mut earlier) = (tile % GROUP, group.private(|_| op.identity()));
        group.each((state, &mut earlier), |item, (state, earlier)| {
            if item.rank() == LAST && place != LAST {
                self.publish(state, tile + 1, total[item]);
            }
            let slot = tile - place + item.rank();
            if slot != 0 && slot <= tile {
                *earlier = self.fetch(state, slot);
            }
        });
        let before = group.reduce(&earlier, op);
        if place == LAST {
            group.each(state, |item, state| {
                if item.rank() == LAST {
                    self.publish(state, tile + 1, op.combine(before, total[item]));
                }
            });
        }
        before
    }

    #[inline]
    fn fetch<T: Data>(self, state: &[Atomic<u64>], slot: usize) -> T {
        let word = |index: usize| {
            let (word, mut looks) = (&state[VALUES + slot * words::count::<T>() + index], 0u64);
            loop {
                let seen = word.load();
                if (seen >> 32) as u32 == self.stamp {
                    return seen as u32;
                }
                looks += 1;
                if looks % 1024 == 0 && (looks >= self.patience || state[FAILED].load() != 0) {
                    state[FAILED].store(1);
                    panic!("an earlier work-group has not finished");
                }
            }
        };
        // SAFETY: a launch writes a slot once, so these are the words of one value.
        unsafe { words::join(word) }
    }

    #[inline]
    fn publish<T: Data>(self, state: &[Atomic<u64>], slot: usize, value: T) {
        for index in 0..words::count::<T>() {
            let word = u64::from(self.stamp) << 32 | u64::from(words::get(&value, index));
            state[VALUES + slot * words::count::<T>() + index].store(word);
        }
    }
}
