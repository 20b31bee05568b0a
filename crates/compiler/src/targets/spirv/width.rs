//! Tells a driver how many work-items of a kernel to run side by side.

use super::instruction::Instruction;
use crate::analysis::cfg::Cfg;
use crate::analysis::slice;
use crate::ir::{Block, Opcode::*, Value};
use crate::passes::{Context, maths};
use falx_image::KernelKind;
use falx_image::spirv::{Features, Spirv};
use spirv::BuiltIn;

#[derive(Clone, Copy)]
pub enum Width {
    /// Sub-groups of this size. With 1 the driver chooses.
    SubGroups(u32),
    /// One work-item at a time.
    Scalar,
    /// Work-groups of one work-item, which no driver can run in lockstep with another.
    Alone,
}

/// `sub_group_size` is what the kernel itself needs, and `spins` whether it takes a spin lock.
pub fn choose(
    context: &Context,
    entry: Value,
    target: Spirv,
    sub_group_size: u32,
    spins: bool,
) -> Width {
    if context.kernel.kind == KernelKind::Range && spins {
        Width::Alone
    } else if sub_group_size > 1 || !target.features.contains(Features::DOUBLE_WIDTH) {
        Width::SubGroups(sub_group_size)
    } else if is_independent(context, entry) && has_uneven_loop_of_gathers(entry) {
        Width::Scalar
    } else if context.kernel.kind == KernelKind::Range && mostly_computes(context, entry) {
        Width::SubGroups(2 * target.sub_group_size)
    } else {
        Width::SubGroups(sub_group_size)
    }
}

/// Whether work-items have nothing to do with the others of their group. Programs with local memory
/// may count on lockstep, even without barriers.
fn is_independent(context: &Context, entry: Value) -> bool {
    let has_groups = context.kernel.kind == KernelKind::NdRange;
    !has_groups
        || entry.parameters()[1].users().is_empty()
            && !entry.instructions().into_iter().any(Instruction::is_barrier)
}

/// Whether a kernel waits on chains of arithmetic, which a second vector of work-items can overlap,
/// and has no private memory to crowd the cache with.
fn mostly_computes(context: &Context, entry: Value) -> bool {
    let instructions = entry.instructions();
    let carries_real = |value: &Value| value.is(LLVMPHI) && value.ty().is_float();
    (instructions.iter().any(carries_real) || !maths::in_use(&context.module).is_empty())
        && !instructions.iter().any(|value| value.is(LLVMAlloca))
}

/// Whether data decides how long a loop runs, and it reads where data says or along a row of its own. In
/// a vector, every work-item would wait for the longest, with a slow gather in each round.
fn has_uneven_loop_of_gathers(entry: Value) -> bool {
    let Some(cfg) = Cfg::new(entry) else { return false };
    let is_data = |load: &Value| load.operand(0).origin() != entry.parameters()[0];
    cfg.latch.iter().any(|(&header, &latch)| {
        let blocks = &cfg.blocks[header..=latch];
        let is_inside = |load: &Value| blocks.contains(&load.block());
        let gathers = |load: Value| {
            load.is(LLVMLoad)
                && (loads_behind(load.operand(0), false).iter().any(is_inside)
                    || walks_own_row(load.operand(0), blocks[0]))
        };
        let is_uneven = |condition: Value| loads_behind(condition, true).iter().any(is_data);
        blocks.iter().flat_map(|block| block.instructions()).any(gathers)
            && blocks[latch - header].terminator().condition().is_some_and(is_uneven)
    })
}

/// Whether an address goes on from a pointer that starts at a place for each work-item, and takes constant
/// steps in the loop that `header` starts.
fn walks_own_row(address: Value, header: Block) -> bool {
    let pointer = address.origin();
    let is_id = |value| {
        matches!(Instruction::of(value), Some(Instruction::Read(BuiltIn::GlobalInvocationId)))
    };
    let is_step = |value: Value| {
        value.is(LLVMGetElementPtr)
            && value.operand(0) == pointer
            && value.operands()[1..].iter().all(|by| by.is_constant())
    };
    pointer.is(LLVMPHI)
        && pointer.block() == header
        && pointer.operands().into_iter().any(is_step)
        && slice::in_registers([pointer]).into_iter().any(is_id)
}

/// The loads that a value is computed from.
fn loads_behind(value: Value, through_phis: bool) -> Vec<Value> {
    let follow = |value: Value| !value.is(LLVMLoad) && (through_phis || !value.is(LLVMPHI));
    slice::backward([value], follow).into_iter().filter(|value| value.is(LLVMLoad)).collect()
}
