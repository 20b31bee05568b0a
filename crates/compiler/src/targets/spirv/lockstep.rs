//! Sub-group barriers on a processor that runs a sub-group as one vector.
//!
//! Intel's driver takes such a barrier for one of the whole work-group, and loses work-items if only
//! some sub-groups reach it. Lanes that run together need no more than a fence.

use super::instruction::{Instruction, scope, semantics};
use crate::ir::{Builder, Builtin, Module, Type};
use crate::passes::collectives::{Group, is_barrier};
use falx_image::spirv::{Features, Spirv};
use spirv::{MemorySemantics, Op, Scope};

pub fn weaken_barriers(module: &Module, target: Spirv) {
    if !target.features.contains(Features::DOUBLE_WIDTH) {
        return;
    }
    for call in
        module.calls_of(Builtin::Barrier).into_iter().filter(|&it| is_barrier(it, Group::Sub))
    {
        let operands = [scope(Scope::Subgroup), semantics(MemorySemantics::ACQUIRE_RELEASE)];
        Instruction::Core(Op::MemoryBarrier).call(&Builder::before(call), Type::void(), &operands);
        call.erase();
    }
}
