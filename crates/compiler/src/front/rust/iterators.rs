//! Makes counted loops of the loops over iterators.
//!
//! `next` advances only if it has an item, and the loop goes on only then. Without threading jumps,
//! which would keep lanes apart, that leaves a counter which grows by a condition, and which no pass
//! can count. On the way back into the loop, though, the condition is known.

use crate::ir::{Builder, Opcode, Value};

pub fn simplify_counters(function: Value) {
    for block in function.blocks() {
        let (branch, targets) = (block.terminator(), block.successors());
        let Some(condition) = branch.condition().filter(|_| targets[0] != targets[1]) else {
            continue;
        };
        for (target, holds) in targets.into_iter().zip([true, false]) {
            for phi in target.phis() {
                for (index, (value, from)) in phi.incoming().into_iter().enumerate() {
                    let known = (from == block).then(|| given(value, condition, holds, branch));
                    known.flatten().inspect(|&known| phi.set_operand(index, known));
                }
            }
        }
    }
}

/// A simpler form of `value` for where `condition` is known. New instructions go before `branch`.
fn given(value: Value, condition: Value, holds: bool, branch: Value) -> Option<Value> {
    let is_step = |step: Value| {
        (step.is(Opcode::LLVMZExt) || step.is(Opcode::LLVMSExt)) && step.operand(0) == condition
    };
    match value.opcode()? {
        Opcode::LLVMSelect if value.operand(0) == condition => {
            Some(value.operand(2 - usize::from(holds)))
        }
        Opcode::LLVMAdd if is_step(value.operand(1)) => {
            let (b, step) = (Builder::before(branch), value.operand(1));
            let step = b.cast(step.opcode()?, Value::bool(holds), step.ty());
            Some(b.copy(value, &[value.operand(0), step]))
        }
        _ => None,
    }
}
