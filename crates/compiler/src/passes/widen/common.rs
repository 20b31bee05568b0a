//! Finds what all the sub-groups of a work-group have in common.
//!
//! Sub-groups diverge within a work-group as lanes do within a sub-group, so the same analysis
//! serves, on the function that is already widened.

use super::is_plain;
use crate::analysis::cfg::Cfg;
use crate::analysis::uniformity::Shapes;
use crate::ir::{Block, Builtin, Module, Opcode, Value};
use crate::passes::step::{Parameters, RESULT_OFFSET};
use std::collections::HashSet;

/// The values that are the same in every sub-group, if all are sure to reach the same barriers.
///
/// `function` has no `switch`, and its loops are in LCSSA and simplified form.
pub fn common_values(module: &Module, function: Value) -> Option<HashSet<Value>> {
    let cfg = Cfg::new(function).filter(is_plain)?;
    let parameters = Parameters::of(function);

    // One sub-group may see another's write only after a barrier. Exchanges alone do so sooner.
    let is_in_flux = |load: Value| {
        let (slots, address) = (parameters.group_slots, load.operand(0));
        !load.is_plain_access()
            || address.origin().is(Opcode::LLVMAlloca)
            || address.origin() == slots
                && module.constant_offset(address, slots) != Some(RESULT_OFFSET as i64)
    };
    let is_own = |instruction: Value| {
        instruction.is_atomic()
            || instruction.is(Opcode::LLVMLoad) && is_in_flux(instruction)
            || instruction.is_call_of(Builtin::Vprintf)
    };
    let (shapes, schedule) =
        Shapes::without_strides(&cfg, parameters.of_sub_group(), is_own, HashSet::new());

    let is_barrier = |call: &Value| call.is_call_of(Builtin::Barrier);
    let has_all = |(block, &mask_from): (&Block, &usize)| {
        mask_from == 0 || !block.instructions().iter().any(is_barrier)
    };
    cfg.blocks.iter().zip(&schedule.mask_from).all(has_all).then(|| {
        let instructions = function.instructions().into_iter();
        instructions.filter(|&value| shapes.is_uniform(value)).collect()
    })
}
