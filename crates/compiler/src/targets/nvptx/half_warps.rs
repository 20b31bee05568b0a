//! Sub-groups of 16, for kernels that require them: each warp holds two.
//!
//! All that concerns a sub-group is rewritten in terms of its warp, with a mask for its half.

use crate::Error;
use crate::ir::builtins::{Combiner, Number};
use crate::ir::{Builder, Builtin, Opcode::*, Type, Value};
use crate::passes::collectives::{self, Exchange, Group};
use crate::passes::{Context, non_uniform, shuffles};
use falx_image::nvptx::{HALF_WARP, WARP};

/// The size of the kernel's sub-groups.
pub fn sub_group_size(context: &Context) -> u32 {
    let required = context.kernel.sub_group_size().filter(|_| context.kernel.has_visible_groups());
    if required == Some(HALF_WARP) { HALF_WARP } else { WARP }
}

/// Whether a work-group is one such sub-group, so that it would leave half of its warp idle.
pub fn is_whole_group(context: &Context) -> bool {
    sub_group_size(context) == HALF_WARP && context.group_size == Some([HALF_WARP, 1, 1])
}

pub fn split(context: &Context) -> Result<(), Error> {
    let module = &context.module;
    if sub_group_size(context) == WARP {
        return Ok(());
    }
    if is_whole_group(context) {
        // Nothing then concerns the other half of the warp, which another group may get.
        for builtin in [Builtin::Reduce, Builtin::Scan, Builtin::Broadcast] {
            let narrow = |call: Value| call.set_operand(0, Value::i32(Group::Sub as u32));
            module.calls_of(builtin).into_iter().for_each(narrow);
        }
    }
    collectives::expand(module, &ThroughWarps)?;
    shuffles::expand(module, HALF_WARP);
    for instruction in context.work_item().instructions() {
        let Some(builtin) = instruction.builtin() else { continue };
        if let Some(replacement) = in_warp(context, instruction, builtin) {
            instruction.replace(replacement);
        }
    }
    Ok(())
}

/// What stands for `call`, if that concerns a sub-group.
fn in_warp(context: &Context, call: Value, builtin: Builtin) -> Option<Value> {
    let (b, half, long) = (&Builder::before(call), Value::i32(HALF_WARP), Type::int(64));
    let lane = || b.position(Builtin::SubGroupLocalId);
    let first = || b.and(lane(), half);
    let own = long.constant((1 << HALF_WARP) - 1);
    let raise = |mask| b.binary(LLVMShl, b.and(mask, own), b.resize(first(), long));
    let lower = |mask| b.and(b.binary(LLVMLShr, mask, b.resize(first(), long)), own);
    let shuffle = |members, value, from| {
        let from = b.or(first(), b.and(from, Value::i32(HALF_WARP - 1)));
        b.builtin_for(Builtin::MaskedShuffle, call.number(), &[raise(members), value, from])
    };
    let barrier = |members| b.builtin(Builtin::MaskedBarrier, Type::void(), &[raise(members)]);
    Some(match builtin {
        Builtin::SubGroupLocalId => b.and(lane(), Value::i32(HALF_WARP - 1)),
        Builtin::SubGroupId if is_whole_group(context) => Value::i32(0),
        Builtin::SubGroupId => {
            let upper = b.binary(LLVMUDiv, lane(), half);
            b.add(b.mul(b.position(Builtin::SubGroupId), Value::i32(2)), upper)
        }
        Builtin::SubGroupMaxSize => half,
        Builtin::SubGroupSize if context.group_items().is_some_and(|n| n % HALF_WARP == 0) => half,
        Builtin::SubGroupSize => {
            b.intrinsic("umin", &[half, b.sub(b.position(Builtin::SubGroupSize), first())])
        }
        Builtin::SubGroupCount => {
            let size = |axis| b.builtin(Builtin::LocalSize, long, &[Value::i32(axis)]);
            let items = b.resize(b.mul(b.mul(size(0), size(1)), size(2)), half.ty());
            b.binary(LLVMUDiv, b.add(items, Value::i32(HALF_WARP - 1)), half)
        }
        Builtin::Shuffle => shuffle(own, call.operand(0), call.operand(1)),
        Builtin::MaskedShuffle => shuffle(call.operand(0), call.operand(1), call.operand(2)),
        Builtin::Barrier if collectives::is_barrier(call, Group::Sub) => barrier(own),
        Builtin::MaskedBarrier => barrier(call.operand(0)),
        Builtin::ActiveLanes => lower(b.builtin(builtin, long, &[])),
        Builtin::Ballot => {
            let members = call.operand(0);
            let members = if non_uniform::names_members(call) { raise(members) } else { members };
            lower(b.builtin(builtin, long, &[members, call.operand(1)]))
        }
        _ => return None,
    })
}

/// The first work-item of each sub-group speaks for it in a collective on the whole work-group,
/// which is later built from whole warps.
struct ThroughWarps;

impl ThroughWarps {
    fn combine(
        b: &Builder,
        how: Builtin,
        combiner: Combiner,
        flags: &[Value],
        value: Value,
    ) -> Value {
        let is_first = b.equal(b.position(Builtin::SubGroupLocalId), Value::i32(0));
        let head = [Group::Work as u32, combiner.operation as u32].map(Value::i32);
        let value = b.select(is_first, value, combiner.identity());
        b.builtin_for(how, combiner.number, &[&head, flags, &[value]].concat())
    }
}

impl Exchange for ThroughWarps {
    fn total(&self, b: &Builder, combiner: Combiner, value: Value) -> Value {
        Self::combine(b, Builtin::Reduce, combiner, &[], value)
    }

    fn prefix(&self, b: &Builder, combiner: Combiner, value: Value) -> Value {
        let exclusive = Self::combine(b, Builtin::Scan, combiner, &[Value::i32(0)], value);
        collectives::shuffle(b, exclusive, Value::i32(0))
    }

    fn pick(&self, b: &Builder, value: Value, sub_group: Value) -> Value {
        let from = b.mul(sub_group, Value::i32(HALF_WARP));
        let arguments = [Value::i32(Group::Work as u32), value, from];
        b.builtin_for(Builtin::Broadcast, Number { ty: value.ty(), signed: false }, &arguments)
    }
}
