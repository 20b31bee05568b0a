//! Turns a kernel whose work-groups only number its work-items into one over a plain range.
//!
//! Its blocks may then have any shape, and a thread may run neighbours with wide accesses. Groups that
//! are half a warp may also keep their collectives, and two of them then share a warp.

use super::{half_warps, warp};
use crate::analysis::cfg::Cfg;
use crate::ir::{Builder, Builtin, Opcode::*, Value};
use crate::passes::{Context, gpu_loops};
use falx_image::nvptx::{MAX_GRID, WARP};
use falx_image::{Attribute, KernelKind};

const TIDY: &str = "early-cse,instcombine,correlated-propagation,instcombine,loop-simplify,lcssa";

/// Work-groups that are gone.
#[derive(Clone, Copy)]
pub struct Dissolved {
    pub size: [u32; 3],
    /// Whether each still needs half a warp, with one work-item in each thread.
    pub has_lanes: bool,
}

pub fn dissolve(context: &Context) -> Option<Dissolved> {
    let Context { module, kernel, .. } = context;
    let size = context.group_size.filter(|_| kernel.kind == KernelKind::NdRange)?;
    let instructions = context.work_item().instructions();
    let has_lanes = half_warps::is_whole_group(context) && instructions.iter().any(is_of_lanes);
    let is_possible = context.size_bound(0) <= MAX_GRID[0]
        && !kernel.attributes.contains(&Attribute::HiddenGroups)
        && instructions.iter().all(|own| !needs_group(*own) || has_lanes && is_of_lanes(own))
        && !may_wait(context.work_item());
    if !is_possible {
        return None;
    }
    // Ids within a group of another size take a division, and a narrow group may be narrow for a reason.
    let divides = (module.uses(Builtin::LocalId) || module.uses(Builtin::GroupId))
        && !size.iter().all(|size| size.is_power_of_two())
        && size.iter().product::<u32>().is_multiple_of(WARP);
    let is_narrow = kernel.dimensions > 1 && size[0] < WARP / 2;
    // In a longer kernel a block's start costs little, and the assembler gains more from knowing that a
    // whole warp has one group id.
    let is_long =
        gpu_loops::has_any(context.work_item()) || instructions.iter().any(|i| i.is_atomic());
    let keeps =
        divides || is_narrow || is_long && (kernel.dimensions > 1 || module.uses(Builtin::GroupId));
    if context.choose("groups", (keeps && !has_lanes).into(), [0, 1]) == 1 {
        return None;
    }

    for (builtin, whole, opcode) in [
        (Builtin::LocalId, Builtin::GlobalId, LLVMURem),
        (Builtin::GroupId, Builtin::GlobalId, LLVMUDiv),
        (Builtin::GroupCount, Builtin::GlobalSize, LLVMUDiv),
    ] {
        for call in module.calls_of(builtin) {
            let (b, axis) = (Builder::before(call), call.operand(0));
            let size = size[axis.as_int().expect("it was checked") as usize];
            let whole = b.builtin(whole, call.ty(), &[axis]);
            call.replace(b.binary(opcode, whole, Value::i64(size.into())));
        }
    }
    for call in module.calls_of(Builtin::SubGroupLocalId) {
        let lane = "llvm.nvvm.read.ptx.sreg.laneid";
        call.replace(Builder::before(call).call_named(lane, call.ty(), &[]));
    }
    module
        .calls_of(Builtin::SubGroupSize)
        .into_iter()
        .for_each(|call| call.replace(Value::i32(WARP)));
    gpu_loops::bound_ids(context);
    context.machine().run_on(context.work_item(), TIDY);
    Some(Dissolved { size, has_lanes })
}

fn is_of_lanes(&instruction: &Value) -> bool {
    matches!(instruction.builtin(), Some(Builtin::SubGroupLocalId | Builtin::SubGroupSize))
        || warp::is_collective(instruction) && !warp::is_group_barrier(instruction)
}

fn needs_group(instruction: Value) -> bool {
    use Builtin::*;
    match instruction.builtin() {
        Some(builtin) if Builtin::BY_AXIS.contains(&builtin) => {
            !matches!(instruction.operand(0).as_int(), Some(0..3))
        }
        Some(Rsqrt | Vprintf | FaultRecord) => false,
        None => warp::is_collective(instruction) || instruction.is(LLVMFence),
        Some(_) => true,
    }
}

/// Whether a work-item may wait in a loop for another. That works only if both are running, as those
/// of one block are.
fn may_wait(work_item: Value) -> bool {
    let hears_others =
        |i: Value| (i.is_atomic() || i.is(LLVMLoad) && i.is_volatile()) && !i.users().is_empty();
    let Some(cfg) = Cfg::new(work_item) else {
        return work_item.instructions().into_iter().any(hears_others);
    };
    let in_loops = cfg.blocks.iter().zip(&cfg.loop_of).filter(|(_, header)| header.is_some());
    in_loops.flat_map(|(block, _)| block.instructions()).any(hears_others)
}
