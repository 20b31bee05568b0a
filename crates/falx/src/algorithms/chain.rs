//! A scan across the tiles of one launch.
//!
//! Tiles are numbered in the order in which they start, so one only ever waits for those that are
//! running. They form batches of a work-group's size. Each tile publishes its total, and its work-items
//! each fetch one from earlier in the batch. The last of a batch publishes the total of all so far
//! instead, which is the first value of the next batch. So values are combined in an order that does
//! not depend on timing, and floating-point results are repeatable.

use super::GROUP;
use crate::group::{AtomicOutput, Group, Private};
use crate::op::Combine;
use crate::{Atomic, Buffer, Data, DeviceKind, Queue, Result, words};

/// Where the state has the number of the next tile, a flag that one has failed, and the values.
const NEXT: usize = 0;
const FAILED: usize = 1;
const VALUES: usize = 16;

/// Each word of a value is stored with this bit, so it needs no fence to show that it is there.
const IS_SET: u64 = 1 << 32;

/// What a kernel captures of a chain.
#[derive(Clone, Copy)]
pub struct Chain {
    /// How often to look for a value before its tile counts as having panicked: for many seconds.
    patience: u64,
    /// Whether work-groups start in the order of their ids, as NVIDIA's do.
    starts_in_order: bool,
}

impl Chain {
    /// A chain of values of the type `T`, with its state.
    pub fn new<T>(queue: &Queue, tiles: usize) -> Result<(Self, Buffer<u64>)> {
        // SAFETY: the fill writes it all.
        let mut state = unsafe { Buffer::uninit(VALUES + (tiles + 1) * words::count::<T>())? };
        queue.fill(&mut state, 0)?;
        let patience = if queue.device().kind() == DeviceKind::Cpu { 1 << 33 } else { 1 << 25 };
        Ok((Self { patience, starts_in_order: queue.device().backend() == "cuda" }, state))
    }

    /// The number of the group's tile.
    #[inline]
    pub fn join<'g>(self, group: &mut Group<'g, usize>, state: &AtomicOutput<'g, u64>) -> usize {
        if self.starts_in_order {
            return group.id();
        }
        let mut tile = group.private(|_| 0);
        group.each((state, &mut tile), |item, (state, tile)| {
            if item.rank() == 0 {
                *tile = state[NEXT].fetch_add(1) as u32;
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
                publish(state, tile + 1, total[item]);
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
                    publish(state, tile + 1, op.combine(before, total[item]));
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
                if seen & IS_SET != 0 {
                    return seen as u32;
                }
                looks += 1;
                if looks % 1024 == 0 && (looks >= self.patience || state[FAILED].load() != 0) {
                    state[FAILED].store(1);
                    panic!("an earlier work-group has not finished");
                }
            }
        };
        // SAFETY: a slot is written once, so these are the words of one value.
        unsafe { words::join(word) }
    }
}

#[inline]
fn publish<T: Data>(state: &[Atomic<u64>], slot: usize, value: T) {
    for index in 0..words::count::<T>() {
        let word = IS_SET | u64::from(words::get(&value, index));
        state[VALUES + slot * words::count::<T>() + index].store(word);
    }
}
