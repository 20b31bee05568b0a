//! Finds what all the sub-groups of a work-group have in common.
//!
//! Sub-groups diverge within a work-group as lanes do within a sub-group, so the same analysis
//! serves, on the function that is already widened.

use super::schedule::Schedule;
use super::shape::{Shape, Shapes};
use crate::builtins;
use crate::cfg::Cfg;
use crate::ir::{Module, Value};
use crate::lower::cpu::exchange::RESULT_OFFSET;
use crate::lower::cpu::step::Parameters;
use std::collections::HashSet;

/// The values that are the same in every sub-group, if all are sure to reach the same barriers.
///
/// `function` has no `switch`, and its loops are in LCSSA and simplified form.
pub fn common_values(module: &Module, function: Value) -> Option<HashSet<Value>> {
    let cfg = Cfg::new(function).filter(super::is_plain)?;
    let parameters = Parameters::of(function);
    let mut shapes = Shapes::varying(parameters.of_sub_group());
    // One sub-group may see another's write only after a barrier. Exchanges alone do so sooner.
    let is_in_flux = |load: Value| {
        let (slots, address) = (parameters.group_slots, load.operand(0));
        !load.is_plain_access()
            || address.origin() == slots
                && module.constant_offset(address, slots) != Some(RESULT_OFFSET as i64)
    };
    let schedule = Schedule::settle(&cfg, &mut shapes, |shapes, instruction| {
        let is_own = instruction.is_atomic()
            || instruction.is(crate::ir::Opcode::LLVMLoad) && is_in_flux(instruction)
            || instruction.callee_name().as_deref() == Some(builtins::VPRINTF)
            || instruction.inputs().into_iter().any(|input| shapes.of(input) != Shape::UNIFORM);
        if is_own { Shape::Varying } else { Shape::UNIFORM }
    });

    let is_barrier = |call: &Value| call.callee_name().as_deref() == Some(builtins::BARRIER);
    let has_all = |(block, &mask_from): (&crate::ir::Block, &usize)| {
        mask_from == 0 || !block.instructions().iter().any(is_barrier)
    };
    cfg.blocks.iter().zip(&schedule.mask_from).all(has_all).then(|| {
        let instructions = function.instructions().into_iter();
        instructions.filter(|&value| shapes.of(value) == Shape::UNIFORM).collect()
    })
}
