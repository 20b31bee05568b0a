//! Where values are still needed.

use crate::ir::{Block, Opcode, Value};
use std::collections::HashSet;

/// The blocks at whose start `value` is live.
pub fn live_in(value: Value) -> HashSet<Block> {
    let mut live = HashSet::new();
    let mut pending: Vec<_> =
        value.users().into_iter().flat_map(|user| using_blocks(value, user)).collect();
    while let Some(block) = pending.pop() {
        if block != value.block() && live.insert(block) {
            pending.extend(block.predecessors());
        }
    }
    live
}

/// The block in which each use of `value` by `user` happens.
fn using_blocks(value: Value, user: Value) -> Vec<Block> {
    match user.is(Opcode::LLVMPHI) {
        true => user.incoming().into_iter().filter(|(v, _)| *v == value).map(|(_, b)| b).collect(),
        false => vec![user.block()],
    }
}
