//! Shares a range of work among threads.
//!
//! The range is cut into one *partition* for each thread. A thread asks for the same partition on every launch,
//! so it meets the same pages, and takes chunks from it through a counter that is its own until
//! others run out of work and come to steal.

use super::Padded;
use crate::sync::{AtomicBool, AtomicU64, Ordering};
use std::ops::Range;

/// More chunks even out uneven work, and fewer cost less to hand out.
const CHUNKS_PER_PARTITION: u64 = 64;

/// A range that is being worked through.
pub struct Split {
    partitions: Box<[Partition]>,
    range: Range<u64>,
    grain: u64,
    /// The size of a chunk, in grains.
    chunk: u64,
    /// How many grains are not done. Each thread updates this once.
    remaining: Padded<AtomicU64>,
}

/// Aligned so that no two share a pair of cache lines.
#[repr(align(128))]
struct Partition {
    next: AtomicU64,
    end: u64,
    taken: AtomicBool,
}

impl Split {
    /// Splits `range`, which is not empty, at multiples of `grain` for at most `threads`.
    pub fn new(range: Range<u64>, grain: u64, threads: usize) -> Self {
        let grains = (range.end - range.start).div_ceil(grain);
        let count = grains.min(threads as u64);
        let start = |partition: u64| partition * (grains / count) + partition.min(grains % count);
        let partition = |partition| Partition {
            next: AtomicU64::new(start(partition)),
            end: start(partition + 1),
            taken: AtomicBool::new(false),
        };
        Self {
            partitions: (0..count).map(partition).collect(),
            range,
            grain,
            chunk: (grains / count / CHUNKS_PER_PARTITION).max(1),
            remaining: Padded(AtomicU64::new(grains)),
        }
    }

    /// How many threads can take part.
    pub fn width(&self) -> usize {
        self.partitions.len()
    }

    /// Whether `part` is the one part that holds the middle of the range.
    pub fn is_in_middle(&self, part: &Range<u64>) -> bool {
        part.contains(&self.range.start.midpoint(self.range.end))
    }

    /// Whether all of it is done.
    pub fn is_done(&self) -> bool {
        self.remaining.load(Ordering::Relaxed) == 0
    }

    /// Takes part, if there is room. Thread number `thread` starts with its own partition, or if it has
    /// none with the last that is free. Returns true for the one caller that sees all the work done.
    pub fn join(&self, thread: usize, mut run: impl FnMut(Range<u64>)) -> bool {
        let from = |first: usize| (first..self.width()).chain(0..first);
        let free =
            |&partition: &usize| !self.partitions[partition].taken.swap(true, Ordering::Relaxed);
        let homes = if thread < self.width() { thread..thread + 1 } else { 0..self.width() };
        let Some(home) = homes.rev().find(free) else { return false };

        let mut done = 0;
        for partition in from(home).map(|partition| &self.partitions[partition]) {
            while partition.next.load(Ordering::Relaxed) < partition.end {
                let begin = partition.next.fetch_add(self.chunk, Ordering::Relaxed);
                let end = (begin + self.chunk).min(partition.end);
                if begin < end {
                    let unit =
                        |grains: u64| (self.range.start + grains * self.grain).min(self.range.end);
                    run(unit(begin)..unit(end));
                    done += end - begin;
                }
            }
        }
        done != 0 && self.remaining.fetch_sub(done, Ordering::AcqRel) == done
    }
}
