//! Finds the loads that a driver must not repeat.
//!
//! To save keeping a value across a barrier, PoCL 7.1 computes it again, even if that repeats a load
//! from memory that has changed since. It leaves volatile loads alone.

use super::instruction::Instruction;
use crate::ir::{Opcode, Value};
use std::collections::{HashMap, HashSet};

/// The loads whose values, or what is computed from them, may be used past a barrier.
pub fn loads_across_barriers(function: Value) -> HashSet<Value> {
    let instructions = function.instructions();
    if !instructions.iter().copied().any(Instruction::is_barrier) {
        return HashSet::new();
    }
    // The instructions of a stretch have no barrier and no branch between them.
    let (mut stretches, mut stretch) = (HashMap::new(), 0);
    for &instruction in &instructions {
        stretches.insert(instruction, stretch);
        stretch +=
            usize::from(Instruction::is_barrier(instruction) || instruction.next().is_none());
    }
    // Within a stretch, users come after what they use. A phi is never computed again.
    let mut escaping = HashSet::new();
    for &value in instructions.iter().rev().filter(|value| !value.is(Opcode::LLVMPHI)) {
        let takes_it_out =
            |user: &Value| stretches[user] != stretches[&value] || escaping.contains(user);
        if value.users().iter().any(takes_it_out) {
            escaping.insert(value);
        }
    }
    let is_variable = |load: &Value| load.operand(0).origin() != function.parameters()[0];
    escaping.retain(|value| value.is(Opcode::LLVMLoad) && is_variable(value));
    escaping
}
