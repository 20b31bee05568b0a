//! Sub-group barriers on a processor that runs a sub-group as one vector.
//!
//! Intel's driver and lavapipe take such a barrier for one of the whole work-group, and lose work-items
//! if only some sub-groups reach it. Lanes that run together need no more than a fence.

use super::instruction::{Instruction, scope};
use crate::ir::{Builder, Builtin, Module, Type, Value};
use crate::passes::collectives::{Group, is_barrier};
use spirv::{MemorySemantics, Op, Scope};

pub fn weaken_barriers(module: &Module, semantics: fn(MemorySemantics) -> Value) {
    for call in
        module.calls_of(Builtin::Barrier).into_iter().filter(|&it| is_barrier(it, Group::Sub))
    {
        let operands = [scope(Scope::Subgroup), semantics(MemorySemantics::ACQUIRE_RELEASE)];
        Instruction::Core(Op::MemoryBarrier).call(&Builder::before(call), Type::void(), &operands);
        call.erase();
    }
}
