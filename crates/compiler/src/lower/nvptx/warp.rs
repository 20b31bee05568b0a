//! Collectives, from warp shuffles and shared memory.

use crate::builtins::{self, Combiner, typed_calls};
use crate::llvm::{Builder, IntPredicate::LLVMIntULT, Module, Type, Value};
use crate::lower::collectives::{Exchange, Group, barrier};
use crate::lower::{Lowering, position, shuffles};
use falx_image::abi;

pub const SIZE: u32 = 32;

/// Warps exchange values through shared memory, in which each has a slot of eight bytes.
pub struct SharedSlots {
    most_warps: u32,
}

impl SharedSlots {
    pub fn new(lowering: &Lowering) -> Self {
        let items = lowering.group_items().unwrap_or(u32::MAX).min(abi::MAX_NVPTX_GROUP_ITEMS);
        Self { most_warps: items.div_ceil(SIZE) }
    }

    fn exchange(b: &Builder, value: Value, read: impl FnOnce() -> Value) -> Value {
        b.store(value, Self::slot(b, get(b, "sub_group_id")));
        barrier(b, Group::Work);
        let result = read();
        // The next exchange must not overwrite what some warp has yet to read.
        barrier(b, Group::Work);
        result
    }

    fn slot(b: &Builder, warp: Value) -> Value {
        b.index(Type::int(64), position::get(b, "group_slots", Type::pointer()), &[warp])
    }

    fn combine_first(&self, b: &Builder, combiner: Combiner, warps: Value) -> Value {
        (0..self.most_warps).map(Value::i32).fold(combiner.identity(), |sum, warp| {
            let more = combiner.combine(b, sum, b.load(sum.ty(), Self::slot(b, warp)));
            b.select(b.compare(LLVMIntULT, warp, warps), more, sum)
        })
    }
}

impl Exchange for SharedSlots {
    fn total(&self, b: &Builder, combiner: Combiner, value: Value) -> Value {
        Self::exchange(b, value, || self.combine_first(b, combiner, get(b, "sub_group_count")))
    }

    fn prefix(&self, b: &Builder, combiner: Combiner, value: Value) -> Value {
        Self::exchange(b, value, || self.combine_first(b, combiner, get(b, "sub_group_id")))
    }

    fn pick(&self, b: &Builder, value: Value, sub_group: Value) -> Value {
        Self::exchange(b, value, || b.load(value.ty(), Self::slot(b, sub_group)))
    }
}

/// Replaces the barriers and the collectives on sub-groups by NVIDIA's instructions.
pub fn expand(module: &Module) {
    shuffles::expand(module, SIZE);
    for (call, number) in typed_calls(module, "shuffle") {
        let b = Builder::before(call);
        let words = Type::int(32).vector(number.ty.bits() / 32);
        let value = b.bitcast(call.operand(0), words);
        let moved = (0..words.lanes()).map(|word| {
            let arguments = [members(&b), b.extract(value, word), call.operand(1), Value::i32(31)];
            b.call_named("llvm.nvvm.shfl.sync.idx.i32", Type::int(32), &arguments)
        });
        call.replace(b.bitcast(b.compose(words, moved), number.ty));
    }
    for call in module.calls(builtins::BARRIER) {
        let b = Builder::before(call);
        let (name, argument) = match Group::of(call.operand(0)) {
            Some(Group::Sub) => ("llvm.nvvm.bar.warp.sync", members(&b)),
            _ => ("llvm.nvvm.barrier.cta.sync.aligned.all", Value::i32(0)),
        };
        call.replace(b.call_named(name, Type::void(), &[argument]));
    }
}

/// One bit for each thread that the warp has.
fn members(b: &Builder) -> Value {
    let absent = b.sub(Value::i32(SIZE), get(b, "sub_group_size"));
    b.binary(crate::llvm::Opcode::LLVMLShr, Value::i32(u32::MAX), absent)
}

fn get(b: &Builder, name: &str) -> Value {
    position::get(b, name, Type::int(32))
}
