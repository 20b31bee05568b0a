//! Spreads the phases of a hierarchical kernel over a *team* of threads, which stand for its one work-item.
//!
//! Every thread runs the code between the phases, and so computes the same values, but only the
//! first has its effects. The variables of that code that stay in memory move to memory that they share.

use super::Context;
use super::collectives::{Group, barrier};
use crate::analysis::provenance::{Provenance, Region};
use crate::ir::{Block, Builder, Builtin, Opcode::*, Value};
use falx_image::abi;
use std::collections::HashSet;

/// What a target makes a team of.
pub trait Threads {
    /// Which thread this is along an axis, in 32 bits.
    fn id(&self, b: &Builder, axis: u32) -> Value;
    /// How many there are along it.
    fn count(&self, b: &Builder, axis: u32) -> Value;
    /// An address in the memory that they share.
    fn shared(&self, b: &Builder, offset: u64) -> Value;
}

/// The size of a hierarchical kernel's groups as its user sees them, along the axes where that is known.
pub fn logical_size(Context { module, .. }: &Context) -> Option<[Option<u32>; 3]> {
    module.calls_of(Builtin::PhaseBegin).first()?;
    module.run("function(sroa,instsimplify,adce)");
    let sizes = module.calls_of(Builtin::PhaseBegin).first()?.arguments();
    Some([0, 1, 2].map(|axis| sizes[axis].as_int().and_then(|size| u32::try_from(size).ok())))
}

/// Phases that can be spread.
pub struct Phases {
    pub blocks: HashSet<Block>,
    pub shared_bytes: u64,
    items: u32,
    effects: Vec<Value>,
    /// With their offsets in the shared memory.
    pub variables: Vec<(Value, u64)>,
}

impl Phases {
    /// A group has up to `items` work-items.
    pub fn find(context: &Context, items: u32) -> Option<Self> {
        let blocks = phase_blocks(context)?;
        let effects = group_effects(context, &blocks)?;
        let (variables, shared_bytes) = group_variables(context, &blocks, items)?;
        Some(Self { blocks, shared_bytes, items, effects, variables })
    }

    pub fn spread(self, Context { module, .. }: &Context, threads: &impl Threads) {
        for (variable, offset) in self.variables {
            variable
                .users()
                .into_iter()
                .filter(|user| user.marks_lifetime())
                .for_each(Value::erase);
            variable.replace(threads.shared(&Builder::before(variable), offset));
        }
        module.answer(Builtin::GroupArrayLength, Value::i64(self.items.into()));
        self.effects.into_iter().for_each(|effect| leave_to_first_thread(effect, threads));
        let answer = |builtin, read: &dyn Fn(&Builder, u32) -> Value| {
            for call in module.calls_of(builtin) {
                let b = Builder::before(call);
                let along = |others, axis| {
                    b.select(b.equal(call.operand(0), Value::i32(axis)), read(&b, axis), others)
                };
                call.replace(b.resize((1..3).fold(read(&b, 0), along), call.ty()));
            }
        };
        answer(Builtin::PhaseFirst, &|b, axis| threads.id(b, axis));
        answer(Builtin::PhaseStep, &|b, axis| threads.count(b, axis));
        for call in
            [Builtin::PhaseBegin, Builtin::PhaseEnd].map(|name| module.calls_of(name)).concat()
        {
            barrier(&Builder::before(call), Group::Work);
            call.erase();
        }
    }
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

/// Lays out the variables that outlive a work-item, and gives their size in all. `None` if it cannot tell
/// which they are.
fn group_variables(
    context: &Context,
    in_phases: &HashSet<Block>,
    items: u32,
) -> Option<(Vec<(Value, u64)>, u64)> {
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
            .filter(|&end| end <= u32::MAX.into() && align <= abi::MEMORY_ALIGN as u64)?;
        places.push((value, offset));
    }
    Some((places, bytes.next_multiple_of(abi::MEMORY_ALIGN as u64)))
}

/// The barriers keep the effect from threads that have yet to read the old value, and show it to all.
fn leave_to_first_thread(effect: Value, threads: &impl Threads) {
    let rest = effect.block();
    let b = Builder::at_end(rest.split_off_head(effect));
    barrier(&b, Group::Work);
    let ids = b.or(b.or(threads.id(&b, 0), threads.id(&b, 1)), threads.id(&b, 2));
    let run = || {
        b.take(effect);
        None
    };
    b.choose(b.equal(ids, Value::i32(0)), run, || None);
    barrier(&b, Group::Work);
    b.jump(rest);
}
