//! How values and addresses change along each axis of a launch.

use super::cfg::Cfg;
use super::divergence::Schedule;
use super::provenance::Provenance;
use super::uniformity::{Shape, Shapes};
use super::{cost, slice};
use crate::ir::{Block, Builtin, Module, Opcode::*, Value};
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

/// How a load or a store moves from one work-item to the next.
pub struct Walk {
    /// For each axis, by how many bytes. `None` is by a whole row, or at random.
    pub strides: [Option<i64>; 3],
    /// How many loops it is in.
    pub depth: usize,
}

impl Walk {
    /// Whether neighbours along an axis share cache lines, but not elements.
    pub fn runs_along(&self, axis: usize) -> bool {
        self.strides[axis].is_some_and(|bytes| (1..=cost::MAX_RUN_BYTES).contains(&bytes.abs()))
    }

    pub fn jumps_along(&self, axis: usize) -> bool {
        self.strides[axis] != Some(0) && !self.runs_along(axis)
    }
}

/// The accesses of a work-item to memory that others share. `steps` tells whether a call gives an id
/// that grows by one along an axis.
pub fn walks(module: &Module, work_item: Value, steps: impl Fn(Value, usize) -> bool) -> Vec<Walk> {
    let Some(cfg) = Cfg::new(work_item) else { return Vec::new() };
    let shapes = [0, 1, 2].map(|axis| {
        let mut shapes = Shapes::assuming(Vec::new());
        Schedule::settle(&cfg, &mut shapes, |shapes: &Shapes, own| match steps(own, axis) {
            true => Shape::Strided { stride: 1, likely: false },
            false => shapes.of_operation(module, own, cost::NEIGHBOURS),
        });
        shapes
    });
    let in_block = |(number, block): (usize, &Block)| {
        let addresses = block.instructions().into_iter().filter_map(Provenance::address);
        let (shapes, depth) = (&shapes, cfg.loops_around(number).count());
        addresses.filter(|address| !address.origin().is(LLVMAlloca)).map(move |address| Walk {
            strides: shapes.each_ref().map(|along| along.of(address).stride()),
            depth,
        })
    };
    cfg.blocks.iter().enumerate().flat_map(in_block).collect()
}
