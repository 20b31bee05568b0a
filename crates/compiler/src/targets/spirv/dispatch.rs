//! Stands in for the generic address space on a device that lacks it.
//!
//! `std::max(tile[i], best)` already gives a pointer that may be local or private. It becomes one
//! pointer for each space and a tag, and each access branches on the tag.

use super::spaces::Spaces;
use crate::analysis::provenance::{self, Shadows};
use crate::ir::{Builder, Opcode::*, Type, Value, flow};
use std::collections::HashMap;

/// Leaves alone a pointer whose space is lost, as when it is loaded from memory that holds several
/// kinds. Tells whether it has left dead code.
pub fn by_space(function: Value, spaces: &Spaces) -> bool {
    let (mut tags, mut pointers) = (Shadows::new(Type::int(32)), HashMap::new());
    let is_mixed = |pointer: Value| pointer.ty().is_pointer() && spaces.each(pointer).len() > 1;
    let can_follow =
        |pointer: Value| provenance::roots(pointer).into_iter().all(|root| !is_mixed(root));
    for access in function.instructions() {
        let operand = match access.opcode() {
            Some(LLVMLoad) => Some(0),
            Some(LLVMStore) => Some(1),
            Some(LLVMCall) => access.arguments().into_iter().position(is_mixed),
            _ => None,
        };
        let Some(operand) =
            operand.filter(|&at| is_mixed(access.operand(at)) && can_follow(access.operand(at)))
        else {
            continue;
        };
        let address = access.operand(operand);
        let space_of = |leaf: Value| spaces.each(leaf).first().copied().unwrap_or_default();
        let tag = tags.of(address, &|leaf| Value::i32(space_of(leaf).into()));
        let ways: Vec<_> = spaces
            .each(address)
            .into_iter()
            .map(|space| {
                let own =
                    |leaf: Value| if space_of(leaf) == space { leaf } else { leaf.ty().zero() };
                (space, pointers.entry(space).or_insert_with(Shadows::moving).of(address, &own))
            })
            .collect();
        let result = flow::before(access, |b| branch(b, access, operand, tag, &ways));
        access.replace(result.unwrap_or(access));
    }
    !pointers.is_empty()
}

/// Copies `access` for each space and its pointer.
fn branch(
    b: &Builder,
    access: Value,
    operand: usize,
    tag: Value,
    ways: &[(u8, Value)],
) -> Option<Value> {
    let (&(space, pointer), others) = ways.split_first()?;
    let here = || {
        let copy = b.copy(access, &[]);
        copy.set_operand(operand, pointer);
        Some(copy).filter(|copy| !copy.ty().is_void())
    };
    if others.is_empty() {
        return here();
    }
    b.choose(b.equal(tag, Value::i32(space.into())), here, || {
        branch(b, access, operand, tag, others)
    })
}
