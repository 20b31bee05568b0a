//! Turns atomics that only one work-group shares into plain loads and stores.
//!
//! This must follow widening, which runs an atomic for one lane after another.

use crate::ir::{Builder, Opcode, RmwOp, Value};

/// Marks the loads that this makes, which no other sub-group's store may overtake.
pub const IN_TURN: &str = "falx.in_turn";

pub fn lower(step: Value) {
    lower_with(step, super::step::Parameters::of(step).local_memory);
}

/// The same for any function, given where its local memory starts.
pub fn lower_with(function: Value, local_memory: Value) {
    for atomic in function.instructions() {
        let is_update = atomic.is(Opcode::LLVMAtomicRMW);
        let is_local = || atomic.is_single_threaded() || atomic.operand(0).origin() == local_memory;
        if !(is_update || atomic.is(Opcode::LLVMAtomicCmpXchg)) || !is_local() {
            continue;
        }
        let b = Builder::before(atomic);
        let (address, operand) = (atomic.operand(0), atomic.operand(1));
        let old = b.load(operand.ty(), address);
        old.mark(IN_TURN);
        if !is_update {
            let matches = b.equal(old, operand);
            b.store(b.select(matches, atomic.operand(2), old), address);
            atomic.replace(b.compose(atomic.ty(), [old, matches]));
        } else if let Some(new) = updated(&b, atomic.rmw_operation(), old, operand) {
            b.store(new, address);
            atomic.replace(old);
        }
    }
}

fn updated(b: &Builder, operation: RmwOp, old: Value, operand: Value) -> Option<Value> {
    use RmwOp::*;
    let intrinsic = |name| b.intrinsic(name, &[old, operand]);
    Some(match operation {
        LLVMAtomicRMWBinOpXchg => operand,
        LLVMAtomicRMWBinOpAdd => b.add(old, operand),
        LLVMAtomicRMWBinOpAnd => b.and(old, operand),
        LLVMAtomicRMWBinOpOr => b.or(old, operand),
        LLVMAtomicRMWBinOpXor => b.xor(old, operand),
        LLVMAtomicRMWBinOpFAdd => b.binary(Opcode::LLVMFAdd, old, operand),
        LLVMAtomicRMWBinOpMin => intrinsic("smin"),
        LLVMAtomicRMWBinOpMax => intrinsic("smax"),
        LLVMAtomicRMWBinOpUMin => intrinsic("umin"),
        LLVMAtomicRMWBinOpUMax => intrinsic("umax"),
        LLVMAtomicRMWBinOpFMin => intrinsic("minnum"),
        LLVMAtomicRMWBinOpFMax => intrinsic("maxnum"),
        _ => return None,
    })
}
