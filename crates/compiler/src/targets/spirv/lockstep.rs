//! Sub-group barriers on a processor that runs a sub-group as one vector.
//!
//! Intel's driver and lavapipe take such a barrier for one of the whole work-group, and lose work-items
//! if only some sub-groups reach it. Lanes that run together need no more than a fence.

use super::instruction::{self, Instruction, scope};
use crate::ir::{Builder, Builtin, Module, Type, Value};
use crate::passes::collectives::{Group, is_barrier};
use spirv::{MemorySemantics, Op, Scope};

pub fn weaken_barriers(module: &Module, semantics: fn(MemorySemantics) -> Value) {
    replace_barriers(module, |b| {
        let operands = [scope(Scope::Subgroup), semantics(MemorySemantics::ACQUIRE_RELEASE)];
        Instruction::Core(Op::MemoryBarrier).call(b, Type::void(), &operands)
    });
}

/// Intel's driver makes a fence of any order one of the processor's, for each lane. An atomic load keeps
/// its compiler from moving accesses just as well, and costs next to nothing.
pub fn order_without_fences(module: &Module) {
    replace_barriers(module, |b| {
        let order = instruction::semantics(MemorySemantics::SEQUENTIALLY_CONSISTENT);
        let operands = [b.position(Builtin::GroupSlots), scope(Scope::Workgroup), order];
        Instruction::Core(Op::AtomicLoad).call(b, Type::int(32), &operands)
    });
}

fn replace_barriers(module: &Module, instead: impl Fn(&Builder) -> Value) {
    for call in module.calls_of(Builtin::Barrier) {
        if is_barrier(call, Group::Sub) {
            instead(&Builder::before(call));
            call.erase();
        }
    }
}
