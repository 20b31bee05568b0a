//! How values and addresses change along each axis of a launch.

use super::provenance::Provenance;
use super::{cost, slice};
use crate::ir::{Builtin, Module, Opcode::*, Value};
use std::collections::HashSet;

/// Along which axes a value differs between work-groups.
pub fn between_groups(value: Value) -> [bool; 3] {
    let mut ids = slice::backward([value], |_| true);
    ids.retain(|id| matches!(id.builtin(), Some(Builtin::GroupId | Builtin::GlobalId)));
    [0, 1, 2].map(|axis| ids.iter().any(|id| id.operand(0).as_int() == Some(axis)))
}

/// Whether the fastest id picks a row of some array, as it does in a transposition.
pub fn walks_across_rows(module: &Module) -> bool {
    let ids = module
        .calls_of(Builtin::GlobalId)
        .into_iter()
        .filter(|id| id.operand(0).as_int() == Some(0));
    let mut pending: Vec<_> = ids.map(|id| (id, false)).collect();
    let mut seen = HashSet::new();
    while let Some((value, picks_row)) = pending.pop() {
        for user in value.users() {
            if picks_row && Provenance::address(user) == Some(value) {
                return true;
            }
            let state = (user, picks_row || scales_by_row(module, user, value));
            let is_index = user.ty().is_pointer() || user.ty().is_int() && user.ty().bits() > 1;
            if is_index && !user.is(LLVMLoad) && seen.insert(state) {
                pending.push(state);
            }
        }
    }
    false
}

fn scales_by_row(module: &Module, user: Value, index: Value) -> bool {
    match user.opcode() {
        Some(LLVMMul) => {
            user.operand(1).as_int().is_none_or(|factor| factor >= cost::gpu::MIN_ROW_ELEMENTS)
        }
        // Longer shifts extend the sign of an `int`.
        Some(LLVMShl) => user
            .operand(1)
            .as_int()
            .is_none_or(|bits| (cost::gpu::MIN_ROW_ELEMENTS.ilog2().into()..32).contains(&bits)),
        Some(LLVMGetElementPtr) => {
            let (_, terms) = module.offset_terms(user);
            terms
                .into_iter()
                .any(|(term, bytes)| term == index && bytes >= 8 * cost::gpu::MIN_ROW_ELEMENTS)
        }
        _ => false,
    }
}
