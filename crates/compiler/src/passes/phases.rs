//! The built-ins around each `parallel_for_work_item` of a hierarchical kernel.

use super::Context;
use crate::analysis::cfg;
use crate::ir::{Block, Builtin, Value};

/// Makes one thread run all of each phase.
pub fn serialise(Context { module, .. }: &Context) {
    for (builtin, result) in [
        (Builtin::PhaseBegin, 0),
        (Builtin::PhaseFirst, 0),
        (Builtin::PhaseStep, 1),
        (Builtin::PhaseEnd, 0),
    ] {
        module.answer(builtin, Value::i64(result));
    }
}

/// Whether an instruction is part of a phase.
pub fn holds(instruction: Value) -> bool {
    let begins_one = |instructions: &[Value]| {
        let builtins = instructions.iter().rev().filter_map(|call| call.builtin());
        let mut markers =
            builtins.filter(|builtin| matches!(builtin, Builtin::PhaseBegin | Builtin::PhaseEnd));
        markers.next().map(|marker| marker == Builtin::PhaseBegin)
    };
    let block = instruction.block();
    let before: Vec<_> =
        block.instructions().into_iter().take_while(|&i| i != instruction).collect();
    // Every way back meets the same kind of marker first.
    begins_one(&before).unwrap_or_else(|| {
        let earlier = cfg::reach(block.predecessors(), Block::predecessors);
        earlier.iter().find_map(|block| begins_one(&block.instructions())).unwrap_or(false)
    })
}
