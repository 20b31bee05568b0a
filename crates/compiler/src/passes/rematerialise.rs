//! Finds the values that a step can compute at its very top, from its parameters alone.

use super::step::Parameters;
use crate::analysis::cost;
use crate::analysis::uniformity::clamp_name;
use crate::ir::{Block, Builtin, Module, Opcode, Value};
use std::collections::HashSet;

/// The instructions, in order, that compute `value` from parameters and what is already in `top`,
/// if they are few and can run anywhere. `also` admits those that the caller makes safe itself.
pub fn of(
    module: &Module,
    value: Value,
    top: Block,
    also: impl Fn(Value) -> bool,
) -> Option<Vec<Value>> {
    use Opcode::*;
    let Parameters { closure, launch, .. } = Parameters::of(top.function());
    let can_move = |part: Value| match part.opcode() {
        Some(LLVMLoad) => {
            let is_in = |base| module.constant_offset(part.operand(0), base).is_some();
            is_in(closure) || is_in(launch)
        }
        Some(LLVMCall) => clamp_name(part).is_some() || part.is_call_of(Builtin::Lane),
        _ if part.is_division() => part.operand(1).as_int().is_some_and(|divisor| divisor > 0),
        Some(LLVMFDiv | LLVMFRem) => false,
        Some(LLVMGetElementPtr | LLVMICmp | LLVMFCmp | LLVMSelect | LLVMFreeze | LLVMFNeg) => true,
        Some(LLVMInsertElement | LLVMExtractElement | LLVMShuffleVector) => true,
        _ => part.is_binary() || part.is_cast(),
    };
    let (mut parts, mut seen) = (Vec::new(), HashSet::new());
    let mut pending = vec![(value, false)];
    while let Some((part, has_inputs)) = pending.pop() {
        if has_inputs {
            parts.push(part);
        } else if part.is_instruction() && part.block() != top && seen.insert(part) {
            if !(can_move(part) || also(part))
                || seen.len() > cost::cpu::MAX_REMATERIALISED_INSTRUCTIONS
            {
                return None;
            }
            pending.push((part, true));
            pending.extend(part.operands().into_iter().map(|input| (input, false)));
        }
    }
    Some(parts)
}
