//! The USM allocations that checks are made against, with those that have been freed lately.

use super::report::Location;
use falx_base::sync::Lock;
use falx_hal::MemoryKind;
use std::collections::{BTreeMap, VecDeque};

/// Freed memory is kept from being used again until this much more has been freed, or this many
/// allocations.
const QUARANTINE_BYTES: usize = 256 << 20;
const QUARANTINE_BLOCKS: usize = 1 << 16;

static ALL: Lock<Allocations> = Lock::new(Allocations {
    count: 0,
    blocks: BTreeMap::new(),
    quarantine: VecDeque::new(),
    quarantined_bytes: 0,
});

struct Allocations {
    count: u64,
    blocks: BTreeMap<usize, Block>,
    /// Oldest first, each with the latest command at the time, and with what keeps its memory.
    quarantine: VecDeque<(Block, u64, Box<dyn Send>)>,
    quarantined_bytes: usize,
}

#[derive(Clone, Copy)]
pub struct Block {
    pub start: usize,
    pub end: usize,
    pub is_freed: bool,
    kind: MemoryKind,
    /// Counts the program's allocations from 1.
    number: u64,
}

impl Block {
    pub fn locate(&self, address: usize) -> Location {
        let Self { start, end, kind, number, .. } = self;
        let kind = format!("{kind:?}").to_lowercase();
        let name = format!("{kind} USM allocation #{number} ({} bytes at {start:#x})", end - start);
        Location { name, offset: address.wrapping_sub(*start) as isize }
    }
}

pub fn add(start: usize, size: usize, kind: MemoryKind) {
    let mut all = ALL.lock();
    all.count += 1;
    let number = all.count;
    all.blocks.insert(start, Block { start, end: start + size, is_freed: false, kind, number });
}

/// Marks an allocation as freed, and keeps its `memory` for a while.
pub fn quarantine(start: usize, latest_command: u64, memory: Box<dyn Send>) -> Option<Block> {
    let mut released = Vec::new();
    let mut all = ALL.lock();
    while (all.quarantined_bytes > QUARANTINE_BYTES || all.quarantine.len() >= QUARANTINE_BLOCKS)
        && let Some((oldest, _, memory)) = all.quarantine.pop_front()
    {
        all.quarantined_bytes -= oldest.end - oldest.start;
        all.blocks.remove(&oldest.start);
        released.push(memory);
    }
    let block = all.blocks.get_mut(&start)?;
    block.is_freed = true;
    let block = *block;
    all.quarantined_bytes += block.end - block.start;
    all.quarantine.push_back((block, latest_command, memory));
    Some(block)
}

/// The allocation that a pointer is in, or just past.
pub fn around(pointer: usize) -> Option<Block> {
    ALL.lock()
        .blocks
        .range(..=pointer)
        .next_back()
        .map(|(_, &block)| block)
        .filter(|block| pointer <= block.end)
}

/// The allocation that holds an address.
pub fn holding(address: usize) -> Option<Block> {
    around(address).filter(|block| address < block.end)
}

/// Those that have been freed since a command was submitted.
pub fn freed_since(command: u64) -> Vec<Block> {
    let all = ALL.lock();
    all.quarantine
        .iter()
        .rev()
        .take_while(|freed| freed.1 >= command)
        .map(|freed| freed.0)
        .collect()
}
