//! Spreads the phases of a hierarchical kernel over the threads of a block.
//!
//! Every thread runs the code between the phases, and so computes the same values, but only the
//! first has its effects. The variables of that code that stay in memory move to shared memory.

use crate::analysis::provenance::{Provenance, Region};
use crate::ir::{Block, Builder, Builtin, Opcode::*, Type, Value};
use crate::passes::Context;
use crate::passes::collectives::{Group, barrier};
use falx_image::abi;
use falx_image::nvptx::{MAX_BLOCK_Z, Team};
use std::collections::HashSet;

/// No GPU has more shared memory for one block.
const MAX_SHARED_BYTES: u64 = 227 << 10;
/// By the number of dimensions, for groups of unknown size.
const USUAL_BLOCKS: [[u32; 3]; 3] = [[128, 1, 1], [16, 16, 1], [8, 8, 4]];

/// Returns how to launch the kernel. Any smaller block gives the same results. If the answer
/// is `None`, the kernel means what it did, and still has its phases.
pub fn spread(context: &Context) -> Option<Team> {
    let module = &context.module;
    module.calls_of(Builtin::PhaseBegin).first()?;
    module.run("function(sroa,instsimplify,adce)");
    let sizes = module.calls_of(Builtin::PhaseBegin).first()?.arguments();
    let size = [0, 1, 2].map(|axis| sizes[axis].as_int().and_then(|size| u32::try_from(size).ok()));
    let items = size.into_iter().try_fold(1, |all: u32, size| all.checked_mul(size?));
    let block = match (size, items) {
        (_, Some(0 | 1)) => return None,
        ([Some(x), Some(y), Some(z)], Some(..=abi::MAX_NVPTX_GROUP_ITEMS))
            if u64::from(z) <= MAX_BLOCK_Z =>
        {
            [x, y, z]
        }
        _ => USUAL_BLOCKS[usize::from(context.kernel.dimensions) - 1],
    };

    let in_phases = phase_blocks(context)?;
    let effects = group_effects(context, &in_phases)?;
    let shared_bytes =
        share_variables(context, &in_phases, items.unwrap_or(abi::MAX_NVPTX_GROUP_ITEMS))?;
    effects.into_iter().for_each(leave_to_first_thread);
    for (name, register) in [(Builtin::PhaseFirst, "tid"), (Builtin::PhaseStep, "ntid")] {
        for call in module.calls_of(name) {
            let b = Builder::before(call);
            let along = |others, axis| {
                b.select(
                    b.equal(call.operand(0), Value::i32(axis)),
                    read(&b, register, axis),
                    others,
                )
            };
            call.replace(b.resize((1..3).fold(read(&b, register, 0), along), call.ty()));
        }
    }
    for call in
        [Builtin::PhaseBegin, Builtin::PhaseEnd].into_iter().flat_map(|name| module.calls_of(name))
    {
        barrier(&Builder::before(call), Group::Work);
        call.erase();
    }
    Some(Team { block, shared_bytes })
}

fn read(b: &Builder, register: &str, axis: u32) -> Value {
    let name = format!("llvm.nvvm.read.ptx.sreg.{register}.{}", ["x", "y", "z"][axis as usize]);
    b.call_named(&name, Type::int(32), &[])
}

/// The blocks that only work-items run, or `None` if a phase gives the group a value in a register,
/// which would be in one thread alone.
fn phase_blocks(context: &Context) -> Option<HashSet<Block>> {
    let [begins, ends] =
        [Builtin::PhaseBegin, Builtin::PhaseEnd].map(|name| context.module.calls_of(name));
    for &marker in begins.iter().chain(&ends) {
        Builder::at_end(marker.block().split_off_head(marker)).jump(marker.block());
    }
    let marked: HashSet<_> = begins.iter().chain(&ends).map(|marker| marker.block()).collect();
    let mut all = HashSet::new();
    for start in begins.iter().map(|begin| begin.block()) {
        let (mut phase, mut pending) = (HashSet::new(), start.successors());
        while let Some(block) = pending.pop() {
            if !marked.contains(&block) && phase.insert(block) {
                pending.extend(block.successors());
            } else if begins.iter().any(|nested| nested.block() == block) {
                return None;
            }
        }
        let mut values = phase.iter().flat_map(|block| block.instructions());
        if values.any(|value| value.users().iter().any(|user| !phase.contains(&user.block()))) {
            return None;
        }
        all.extend(phase);
    }
    Some(all)
}

/// The instructions between the phases that must run once, or `None` if all threads would need the
/// result of one, or if the kernel counts on a group having one thread.
fn group_effects(context: &Context, in_phases: &HashSet<Block>) -> Option<Vec<Value>> {
    let module = &context.module;
    let is_for_group = |call: &Value| {
        Group::of(call.operand(0)) == Some(Group::Work) && !in_phases.contains(&call.block())
    };

    if Builtin::EXCHANGES
        .into_iter()
        .chain(Builtin::NON_UNIFORM)
        .any(|exchange| module.uses(exchange))
        || !module.calls_of(Builtin::Barrier).iter().all(is_for_group)
    {
        return None;
    }
    let provenance = context.provenance();
    let has_effect = |&i: &Value| match Provenance::address(i) {
        Some(address) if provenance.of(address) == Some([Region::Launch].into()) => false,
        Some(_) => !i.is(LLVMLoad) || !i.is_plain_access(),
        None => {
            i.callee().is_some()
                && !i.marks_lifetime()
                && i.arguments().iter().any(|a| a.ty().is_pointer())
        }
    };
    let outside =
        context.work_item().instructions().into_iter().filter(|i| !in_phases.contains(&i.block()));
    let effects: Vec<_> = outside.filter(has_effect).collect();
    effects.iter().all(|effect| effect.users().is_empty()).then_some(effects)
}

/// Moves the variables that outlive a work-item to shared memory, unless they are too large or it
/// cannot tell which they are. A group has up to `items` work-items. Returns the bytes that they
/// take, before the local memory of the kernel.
fn share_variables(context: &Context, in_phases: &HashSet<Block>, items: u32) -> Option<u32> {
    let module = &context.module;
    let (mut places, mut bytes) = (Vec::new(), 0u64);
    for value in context.work_item().instructions() {
        let (size, align) = if value.is(LLVMAlloca) {
            let start = value.users().into_iter().find(|user| user.marks_lifetime())?;
            if in_phases.contains(&start.block()) {
                continue;
            }
            (module.size_of(value.allocated_type()), value.align().into())
        } else if value.is_call_of(Builtin::GroupArray) {
            (
                (value.operand(0).as_int()? as u64).checked_mul(items.into())?,
                value.operand(1).as_int()? as u64,
            )
        } else {
            continue;
        };
        let offset = bytes.next_multiple_of(align.max(16));
        bytes = offset
            .checked_add(size)
            .filter(|&end| end <= MAX_SHARED_BYTES && align <= abi::MEMORY_ALIGN as u64)?;
        places.push((value, offset));
    }
    let bytes = bytes.next_multiple_of(abi::MEMORY_ALIGN as u64);
    let at = |b: &Builder, offset| b.offset(b.position(Builtin::LocalMemory), Value::i64(offset));
    for call in module.calls_of(Builtin::LocalMemory) {
        call.replace(at(&Builder::before(call), bytes));
    }
    for &(variable, offset) in &places {
        variable.users().into_iter().filter(|user| user.marks_lifetime()).for_each(Value::erase);
        variable.replace(at(&Builder::before(variable), offset));
    }
    module.answer(Builtin::GroupArrayLength, Value::i64(items.into()));
    Some(bytes as u32)
}

/// The barriers keep the effect from threads that have yet to read the old value, and show it to all.
fn leave_to_first_thread(effect: Value) {
    let rest = effect.block();
    let b = Builder::at_end(rest.split_off_head(effect));
    barrier(&b, Group::Work);
    let ids = b.or(b.or(read(&b, "tid", 0), read(&b, "tid", 1)), read(&b, "tid", 2));
    let run = || {
        b.take(effect);
        None
    };
    b.choose(b.equal(ids, Value::i32(0)), run, || None);
    barrier(&b, Group::Work);
    b.jump(rest);
}
