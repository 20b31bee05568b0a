//! Lets work-items that have failed an assertion leave, while the others go on to barriers.
//!
//! In OpenCL every work-item of a group must reach each barrier. So such a kernel is rebuilt around
//! a single one. In each round, a work-item runs from where it stopped to its next barrier, or does
//! nothing if it has left. The rounds end when no work-item has stopped at a barrier.
//!
//! The same form keeps two drivers from many barriers. PoCL takes twice as long to compile for each
//! that may be skipped. Intel's CPU runtime 2025.3 uses freed memory when a table of the regions
//! between them grows, which it first does at 48 entries.

use super::peeling;
use crate::analysis::cfg;
use crate::ir::{
    Block, Builder, Builtin, IntPredicate::LLVMIntUGE, Module, Opcode, Ordering, Type, Value,
};
use crate::passes::barriers::{self, Cuts};
use crate::passes::collectives::{Group, barrier};
use crate::passes::{Context, WORK_ITEM};
use falx_image::spirv::{Features, Spirv};
use std::collections::HashSet;

/// Where a work-item that has left resumes.
const LEFT: u32 = u32::MAX;
const MAX_SKIPPABLE_BARRIERS: usize = 8;
const MAX_BARRIERS_ON_CPU: usize = 24;

pub fn build(context: &Context, target: Spirv) {
    let (module, function) = (&context.module, context.work_item());
    let barriers = barriers_of_work_group(module);
    let mut skippable = barriers.iter().filter(|call| can_return_without(function, call.block()));
    let is_intricate = match target.sub_group_size {
        1 if peeling::needs_barrier_loop(context, target) => !barriers.is_empty(),
        1 => skippable.nth(MAX_SKIPPABLE_BARRIERS).is_some(),
        _ => {
            target.features.contains(Features::DOUBLE_WIDTH) && barriers.len() > MAX_BARRIERS_ON_CPU
        }
    };
    if is_intricate { rebuild(function, &barriers) } else { allow_failures(module) }
}

/// Rebuilds only a kernel in which a work-item can fail before a barrier.
pub fn allow_failures(module: &Module) {
    let barriers = barriers_of_work_group(module);
    if can_fail_before(module, &barriers) {
        rebuild(module.function(WORK_ITEM).expect("it is yet to be inlined"), &barriers);
    }
}

fn barriers_of_work_group(module: &Module) -> Vec<Value> {
    let mut barriers = module.calls_of(Builtin::Barrier);
    barriers.retain(|call| Group::of(call.operand(0)) == Some(Group::Work));
    barriers
}

fn rebuild(function: Value, barriers: &[Value]) {
    // The start is a cut too, with only the variables before it.
    let first = function.entry().first().expect("blocks have an end");
    let start = Builder::before(first).builtin(Builtin::Lockstep, Type::void(), &[]);
    for variable in function.instructions().into_iter().filter(|value| value.is(Opcode::LLVMAlloca))
    {
        Builder::before(start).take(variable);
    }
    let cuts = Cuts::at(&[&[start], barriers].concat());
    // What crosses a cut must not depend on the path that it came by.
    for value in function.instructions() {
        if !value.is(Opcode::LLVMAlloca) && !cuts.crossed_by(value).is_empty() {
            barriers::demote(value);
        }
    }

    let ends = function.blocks().into_iter().map(Block::terminator);
    let returns: Vec<_> = ends.filter(|end| end.is(Opcode::LLVMRet)).collect();
    let [round, round_end, exit] = [(); 3].map(|()| function.append_block());
    let b = Builder::at_end(round);
    let (place, rounds) = (b.variable(Type::int(32)), b.variable(Type::int(32)));
    // The last round in which some work-item stopped at a barrier.
    let last_busy = |b: &Builder| b.position(Builtin::GroupSlots);
    let relaxed =
        |access| b.make_atomic(access, Ordering::LLVMAtomicOrderingMonotonic, "workgroup");
    let resumptions = cuts.finish(|number, b| {
        b.store(Value::i32(number as u32), place);
        if number == 0 {
            b.store(Value::i32(0), rounds);
            relaxed(b.store(Value::i32(0), last_busy(b)));
            barrier(b, Group::Work);
            // This is zero too. A driver that knew it would enter the loop in the middle, and Intel's
            // can then not vectorise it, and gets its sub-groups wrong.
            let busy = relaxed(b.load(Type::int(32), last_busy(b)));
            b.store(b.binary(Opcode::LLVMLShr, busy, Value::i32(31)), place);
            b.jump(round);
        } else {
            relaxed(b.store(b.load(Type::int(32), rounds), last_busy(b)));
            b.jump(round_end);
        }
    });
    for end in returns {
        b.move_to(end.block());
        end.erase();
        b.store(Value::i32(LEFT), place);
        b.jump(round_end);
    }

    b.move_to(round);
    let number = b.add(b.load(Type::int(32), rounds), Value::i32(1));
    b.store(number, rounds);
    let cases: Vec<_> = (0..).map(Value::i32).zip(resumptions).collect();
    b.switch(b.load(Type::int(32), place), round_end, &cases);
    b.move_to(round_end);
    barrier(&b, Group::Work);
    // A quick work-item may have noted the next round already.
    let busy = relaxed(b.load(Type::int(32), last_busy(&b)));
    b.branch(b.compare(LLVMIntUGE, busy, number), round, exit);
    b.move_to(exit);
    b.ret(None);
}

fn can_return_without(function: Value, avoided: Block) -> bool {
    let onwards = |block: Block| if block == avoided { Vec::new() } else { block.successors() };
    let returns = |block: &Block| *block != avoided && block.terminator().is(Opcode::LLVMRet);
    cfg::reach([function.entry()], onwards).iter().any(returns)
}

/// Whether a branch can send some work-items to record a fault, and others to a barrier.
fn can_fail_before(module: &Module, barriers: &[Value]) -> bool {
    let before_barriers = barriers.iter().flat_map(|call| call.block().predecessors());
    let leading_to_barriers: HashSet<_> =
        cfg::reach(before_barriers, Block::predecessors).into_iter().collect();

    let mut doomed: HashSet<_> =
        module.calls_of(Builtin::FaultRecord).iter().map(|c| c.block()).collect();
    let mut pending: Vec<_> = doomed.iter().flat_map(|block| block.predecessors()).collect();
    while let Some(block) = pending.pop() {
        if leading_to_barriers.contains(&block) {
            return true;
        }
        if block.successors().iter().all(|next| doomed.contains(next)) && doomed.insert(block) {
            pending.extend(block.predecessors());
        }
    }
    false
}
