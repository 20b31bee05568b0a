//! Demotes atomics: turns those that only one work-group shares into plain loads and stores.
//!
//! This must follow widening, which runs an atomic for one lane after another.

use crate::ir::{Opcode, Value};
use crate::passes::atomics;
use crate::passes::step::Parameters;

/// Marks the loads that this makes, which no other sub-group's store may overtake.
pub const IN_TURN: &str = "falx.in_turn";

pub fn lower(step: Value) {
    lower_with(step, Parameters::of(step).local_memory);
}

/// The same for any function, given where its local memory starts.
pub fn lower_with(function: Value, local_memory: Value) {
    for atomic in function.instructions() {
        let is_update = atomic.is(Opcode::LLVMAtomicRMW);
        let is_local = || atomic.is_single_threaded() || atomic.operand(0).origin() == local_memory;
        if !(is_update || atomic.is(Opcode::LLVMAtomicCmpXchg)) || !is_local() {
            continue;
        }
        atomics::demote(atomic).inspect(|load| load.mark(IN_TURN));
    }
}
