//! Tells a driver how many work-items of a range kernel to run side by side.

use crate::analysis::cfg::Cfg;
use crate::analysis::slice;
use crate::ir::{Opcode::*, Value};
use crate::passes::{Context, maths};
use falx_image::KernelKind;
use falx_image::spirv::{Features, Spirv};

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
    } else if context.kernel.kind != KernelKind::Range
        || !target.features.contains(Features::DOUBLE_WIDTH)
    {
        Width::SubGroups(sub_group_size)
    } else if has_uneven_loop_of_gathers(entry) {
        Width::Scalar
    } else if mostly_computes(context, entry) {
        Width::SubGroups(2 * target.sub_group_size)
    } else {
        Width::SubGroups(sub_group_size)
    }
}

/// Whether a kernel waits on chains of arithmetic, which a second vector of work-items can overlap,
/// and has no private memory to crowd the cache with.
fn mostly_computes(context: &Context, entry: Value) -> bool {
    let instructions = entry.instructions();
    let carries_real = |value: &Value| value.is(LLVMPHI) && value.ty().is_float();
    (instructions.iter().any(carries_real) || !maths::in_use(&context.module).is_empty())
        && !instructions.iter().any(|value| value.is(LLVMAlloca))
}

/// Whether data decides how long a loop runs, and where it reads. In a vector, every work-item would
/// wait for the longest, with a slow gather in each round.
fn has_uneven_loop_of_gathers(entry: Value) -> bool {
    let Some(cfg) = Cfg::new(entry) else { return false };
    let is_data = |load: &Value| load.operand(0).origin() != entry.parameters()[0];
    cfg.latch.iter().any(|(&header, &latch)| {
        let blocks = &cfg.blocks[header..=latch];
        let is_inside = |load: &Value| blocks.contains(&load.block());
        let gathers = |load: Value| {
            load.is(LLVMLoad) && loads_behind(load.operand(0), false).iter().any(is_inside)
        };
        let is_uneven = |condition: Value| loads_behind(condition, true).iter().any(is_data);
        blocks.iter().flat_map(|block| block.instructions()).any(gathers)
            && blocks[latch - header].terminator().condition().is_some_and(is_uneven)
    })
}

/// The loads that a value is computed from.
fn loads_behind(value: Value, through_phis: bool) -> Vec<Value> {
    let follow = |value: Value| !value.is(LLVMLoad) && (through_phis || !value.is(LLVMPHI));
    slice::backward([value], follow).into_iter().filter(|value| value.is(LLVMLoad)).collect()
}
