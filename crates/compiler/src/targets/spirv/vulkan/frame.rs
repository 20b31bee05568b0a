//! Moves large private variables to global memory, where each work-item of a dispatch has a *frame*.
//! NVIDIA's driver refuses a shader that has 20,000 bytes of its own.

use super::entry;
use crate::ir::{Builder, Opcode::LLVMAlloca, Type, Value};
use crate::passes::Context;
use crate::targets::spirv::instruction::Instruction;
use falx_image::vulkan::Dispatch;
use spirv::BuiltIn;
use std::mem::offset_of;

/// How much stays in private memory, which is quicker. That driver is known to take this much.
const MAX_PRIVATE_BYTES: u64 = 14_400;

/// Gives the size of a frame, which is a multiple of its alignment.
pub fn add(context: &Context, function: Value) -> u64 {
    let bytes = |variable: &Value| context.module.variable_bytes(*variable);
    let mut variables = function.instructions();
    variables.retain(|value| value.is(LLVMAlloca));
    variables.sort_by_key(bytes);
    let sums = variables.iter().scan(0, |sum, variable| {
        *sum += bytes(variable);
        Some(*sum)
    });
    let large = &variables[sums.take_while(|&sum| sum <= MAX_PRIVATE_BYTES).count()..];
    let Some(align) = large.iter().map(|variable| u64::from(variable.align())).max() else {
        return 0;
    };
    let size = large.iter().map(|variable| bytes(variable).next_multiple_of(align)).sum();

    let (b, int) = (Builder::at_start(function.entry()), Type::int(32));
    let read = |name, axis: &[Value]| Instruction::Read(name).call(&b, int, axis);
    let group = (0..3).rev().map(|axis| [Value::i32(axis)]).fold(int.zero(), |outer, axis| {
        b.add(b.mul(outer, read(BuiltIn::NumWorkgroups, &axis)), read(BuiltIn::WorkgroupId, &axis))
    });
    let items = entry::read_dispatched(context, &b, int, offset_of!(Dispatch, group_items));
    let number = b.add(b.mul(group, items), read(BuiltIn::LocalInvocationIndex, &[]));
    let frames = entry::read_dispatched(context, &b, Type::pointer(), offset_of!(Dispatch, frames));
    let mut place = b.index(Type::int(8).array(size), frames, &[b.resize(number, Type::int(64))]);
    for variable in large {
        variable.replace_uses(place);
        place = b.offset(place, Value::i64(bytes(variable).next_multiple_of(align)));
    }
    large.iter().for_each(|variable| variable.erase());
    size
}
