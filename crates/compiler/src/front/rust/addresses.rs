//! Finds where the code between a work-group's phases uses the address of a variable as a number.
//!
//! Each work-item has its own copy of that code's variables, so their addresses are all that can differ
//! there. A branch on one would make a barrier diverge.

use super::readable;
use crate::analysis::cfg::reach;
use crate::ir::{Opcode::*, Value};

/// The function of the `falx` crate that is around all code in which work-items may differ.
const APART: &str = "falx::kernel::builtins::apart";

/// An instruction outside the phases of a flattened kernel that depends on such a number.
pub fn first_between_phases(entry: Value) -> Option<Value> {
    let is_number = |value: &Value| value.is(LLVMPtrToInt) && may_be_private(value.operand(0));
    // The distance between two is the same in every work-item.
    let is_distance = |user: &Value| user.is(LLVMSub) && user.operands().iter().all(is_number);
    let users = |value: Value| value.users().into_iter().filter(|user| !is_distance(user));
    let instructions = entry.instructions();
    let differing = reach(instructions.iter().copied().filter(is_number).flat_map(users), users);
    instructions.into_iter().filter(|instruction| differing.contains(instruction)).find(
        |instruction| {
            let chain = instruction.inlining_chain();
            let is_placed =
                chain.last().is_some_and(|place| place.line != 0) && !instruction.is(LLVMPHI);
            is_placed && !chain.iter().any(|place| readable(&place.function).starts_with(APART))
        },
    )
}

/// A pointer that has been kept in a variable counts as private too.
fn may_be_private(pointer: Value) -> bool {
    let sources = |value: Value| match value.opcode() {
        Some(LLVMGetElementPtr | LLVMLoad | LLVMFreeze) => vec![value.operand(0)],
        Some(LLVMPHI) => value.operands(),
        Some(LLVMSelect) => value.operands()[1..].to_vec(),
        _ => Vec::new(),
    };
    reach([pointer], sources).iter().any(|value| value.is(LLVMAlloca))
}
