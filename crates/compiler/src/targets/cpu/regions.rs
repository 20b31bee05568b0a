//! Cuts a step at its barriers.
//!
//! The step starts with a switch on `%region`, and returns at each barrier the number of the region
//! that follows it. Values that cross a barrier are computed again if that is cheap, and are
//! otherwise kept: once, if the whole work-group has the same, and else in the sub-group's private
//! memory. The driver mostly calls the step with constant
//! regions, so inlining leaves each call with only its own code.

use crate::analysis::cost;
use crate::ir::{Block, Builder, Module, Opcode, Value};
use crate::passes::barriers::{self, Cuts};
use crate::passes::rematerialise;
use crate::passes::step::Parameters;
use std::collections::{HashMap, HashSet};

/// The sizes of the memory in which values cross barriers.
#[derive(Clone, Copy, Default)]
pub struct Kept {
    pub private_bytes: u64,
    pub common_bytes: u64,
}

/// Returns the number of regions, and adds to `sizes`. `common` are the same in all sub-groups.
pub fn cut(module: &Module, function: Value, common: &HashSet<Value>, sizes: &mut Kept) -> u32 {
    let barriers = barriers::all(function);
    if barriers.is_empty() {
        return 1;
    }
    let (cuts, is_shared) = (Cuts::at(&barriers), share_one_loop(barriers.len() as u32 + 1));
    let Parameters { private, region, common_in, common_out, .. } = Parameters::of(function);

    let start = function.entry();
    let top = Builder::at_end(start.insert_before());
    top.jump(start);
    let jump = top.block().terminator();
    let crossing = |value: Value| cuts.crossed_by(value);
    for value in function.instructions().into_iter().filter(|&value| !crossing(value).is_empty()) {
        let parts = rematerialise::of(module, value, top.block(), |_| false);
        parts.into_iter().flatten().for_each(|part| Builder::before(jump).take(part));
    }
    let kept: Vec<_> = (function.instructions().into_iter())
        .filter(|value| value.block() != top.block())
        .map(|value| (value, crossing(value)))
        .filter(|(_, cuts)| !cuts.is_empty())
        .collect();

    for (value, crossed) in kept {
        let size = module.size_of(value.ty());
        let align = size.next_power_of_two().min(64);
        let is_common = !is_shared && common.contains(&value);
        let (used, memory) = match is_common {
            true => (&mut sizes.common_bytes, [common_in, common_out]),
            false => (&mut sizes.private_bytes, [private; 2]),
        };
        let offset = used.next_multiple_of(align);
        *used = offset + size;
        let [from, to] =
            memory.map(|start| Builder::before(jump).offset(start, Value::i64(offset)));
        let variable = barriers::demote(value);
        if !is_common {
            // It lives in the frame throughout, which takes no code at a cut and no register after it.
            variable.users().into_iter().for_each(|access| _ = access.aligned(align as u32));
            variable.replace(from);
        } else {
            cuts.save(variable, &crossed, to, align as u32);
            cuts.restore(variable, &crossed, from, align as u32);
        }
    }

    let resumes = cuts.finish(|cut, b| b.ret(Some(Value::i32(cut as u32 + 1))));
    let cases: Vec<_> = (1..).map(Value::i32).zip(resumes).collect();
    jump.erase();
    top.switch(region, start, &cases);
    if is_shared {
        sink(top.block());
    }
    cases.len() as u32 + 1
}

/// Whether the driver calls the step with a region that it knows only at run time.
pub fn share_one_loop(regions: u32) -> bool {
    regions > cost::cpu::MAX_SEPARATE_REGIONS
}

/// Copies what `top` computes to the blocks that use it, so that each region pays only for its own.
fn sink(top: Block) {
    let movable = |value: &Value| !value.is(Opcode::LLVMAlloca) && *value != top.terminator();
    for value in top.instructions().into_iter().filter(movable).rev() {
        let mut copies = HashMap::new();
        for user in value.users() {
            for (index, _) in
                user.operands().into_iter().enumerate().filter(|operand| operand.1 == value)
            {
                let block =
                    if user.is(Opcode::LLVMPHI) { user.incoming()[index].1 } else { user.block() };
                let copy = copies
                    .entry(block)
                    .or_insert_with(|| Builder::at_start(block).copy(value, &[]));
                user.set_operand(index, *copy);
            }
        }
        value.erase();
    }
}
