//! The built-ins around each `parallel_for_work_item` of a hierarchical kernel.

use crate::cfg;
use crate::ir::{Block, Module, Value};

pub const BEGIN: &str = "__falx_phase_begin";
pub const FIRST: &str = "__falx_phase_first";
pub const STEP: &str = "__falx_phase_step";
pub const END: &str = "__falx_phase_end";

/// Makes one thread run all of each phase.
pub fn serialise(module: &Module) {
    for (name, result) in [(BEGIN, 0), (FIRST, 0), (STEP, 1), (END, 0)] {
        module.calls(name).into_iter().for_each(|call| call.replace(Value::i64(result)));
    }
}

/// Whether an instruction is part of a phase.
pub fn holds(instruction: Value) -> bool {
    let begins_one = |instructions: &[Value]| {
        let names = instructions.iter().rev().filter_map(|call| call.callee_name());
        names.filter(|name| name == BEGIN || name == END).map(|name| name == BEGIN).next()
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
