//! Notices a range kernel that walks memory across its rows, as a transposition does.

use crate::ir::{Opcode::*, Value};
use crate::lower::Lowering;
use crate::lower::origins::Origins;
use falx_image::KernelKind;
use std::collections::HashSet;

/// Eight `float`s fill a sector of a cache line, and leave a warp four rows to span.
const NARROW_BLOCK: u32 = 8;
/// A smaller factor than this picks a channel or a field, and not a row.
const SHORTEST_ROW: i64 = 16;

/// The widest that the kernel's blocks should be, if it matters.
pub fn block_width(lowering: &Lowering) -> Option<u32> {
    let Lowering { module, kernel, .. } = lowering;
    let ids =
        module.calls("__falx_global_id").into_iter().filter(|id| id.operand(0).as_int() == Some(0));
    let mut pending: Vec<_> = ids.map(|id| (id, false)).collect();
    let mut seen = HashSet::new();
    while let Some((value, picks_row)) = pending.pop() {
        for user in value.users() {
            if picks_row && Origins::address(user) == Some(value) {
                return (kernel.kind == KernelKind::Range && kernel.dimensions > 1)
                    .then_some(NARROW_BLOCK);
            }
            let state = (user, picks_row || scales_by_row(lowering, user, value));
            let is_index = user.ty().is_pointer() || user.ty().is_int() && user.ty().bits() > 1;
            if is_index && !user.is(LLVMLoad) && seen.insert(state) {
                pending.push(state);
            }
        }
    }
    None
}

fn scales_by_row(lowering: &Lowering, user: Value, index: Value) -> bool {
    match user.opcode() {
        Some(LLVMMul) => user.operand(1).as_int().is_none_or(|factor| factor >= SHORTEST_ROW),
        // Longer shifts extend the sign of an `int`.
        Some(LLVMShl) => user
            .operand(1)
            .as_int()
            .is_none_or(|bits| (SHORTEST_ROW.ilog2().into()..32).contains(&bits)),
        Some(LLVMGetElementPtr) => {
            let (_, terms) = lowering.module.offset_terms(user);
            terms.into_iter().any(|(term, bytes)| term == index && bytes >= 8 * SHORTEST_ROW)
        }
        _ => false,
    }
}
