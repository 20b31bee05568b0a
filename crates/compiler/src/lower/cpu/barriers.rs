//! Cuts a step at its barriers.
//!
//! The step starts with a switch on `%region`, and returns at each barrier the number of the region
//! that follows it. Values that cross a barrier are computed again if that is cheap, and are
//! otherwise kept: once, if the whole work-group has the same, and else in the sub-group's private
//! memory. The driver calls the step with constant
//! regions, so inlining leaves each call with only its own code.

use super::recipe;
use super::step::Parameters;
use crate::builtins;
use crate::ir::{Block, Builder, Module, Opcode, Value};
use std::collections::{HashMap, HashSet};

/// A barrier: the step leaves at the end of `before`, and comes back at the start of `after`.
pub struct Cut {
    pub before: Block,
    pub after: Block,
}

/// The sizes of the memory in which values cross barriers.
#[derive(Clone, Copy, Default)]
pub struct Kept {
    pub private_bytes: u64,
    pub common_bytes: u64,
}

pub fn all(function: Value) -> Vec<Value> {
    let is_barrier = |call: &Value| call.callee_name().as_deref() == Some(builtins::BARRIER);
    function.instructions().into_iter().filter(is_barrier).collect()
}

/// Returns the number of regions, and adds to `sizes`. `common` are the same in all sub-groups.
pub fn cut(module: &Module, function: Value, common: &HashSet<Value>, sizes: &mut Kept) -> u32 {
    let cuts: Vec<_> = all(function).into_iter().map(split).collect();
    if cuts.is_empty() {
        return 1;
    }
    let Parameters { private, region, common_in, common_out, .. } = Parameters::of(function);

    let start = function.entry();
    let top = Builder::at_end(start.insert_before());
    top.jump(start);
    let jump = top.block().terminator();
    let crossing = |value: Value| {
        let live = live_in(value);
        (0..cuts.len()).filter(|&cut| live.contains(&cuts[cut].after)).collect::<Vec<_>>()
    };
    for value in function.instructions().into_iter().filter(|&value| !crossing(value).is_empty()) {
        let recipe = recipe::of(module, value, top.block(), |_| false);
        recipe.into_iter().flatten().for_each(|part| Builder::before(jump).take(part));
    }
    let kept: Vec<_> = (function.instructions().into_iter())
        .filter(|value| value.block() != top.block())
        .map(|value| (value, crossing(value)))
        .filter(|(_, cuts)| !cuts.is_empty())
        .collect();

    let resumes: Vec<_> = cuts.iter().map(|_| Builder::at_end(top.new_block())).collect();
    for (value, crossed) in kept {
        let size = module.size_of(value.ty());
        let align = size.next_power_of_two().min(64);
        let (used, memory) = match common.contains(&value) {
            true => (&mut sizes.common_bytes, [common_in, common_out]),
            false => (&mut sizes.private_bytes, [private; 2]),
        };
        let offset = used.next_multiple_of(align);
        *used = offset + size;
        let [from, to] =
            memory.map(|start| Builder::before(jump).offset(start, Value::i64(offset)));
        let variable = demote(value);
        for cut in crossed {
            let (leave, resume) = (Builder::before(cuts[cut].before.terminator()), &resumes[cut]);
            leave.store(leave.load(value.ty(), variable), to).aligned(align as u32);
            resume.store(resume.load(value.ty(), from).aligned(align as u32), variable);
        }
    }

    let mut cases = Vec::new();
    for ((cut, resume), number) in cuts.iter().zip(resumes).zip((1..).map(Value::i32)) {
        cut.before.terminator().erase();
        Builder::at_end(cut.before).ret(Some(number));
        resume.jump(cut.after);
        cases.push((number, resume.block()));
    }
    jump.erase();
    top.switch(region, start, &cases);
    cuts.len() as u32 + 1
}

pub fn split(barrier: Value) -> Cut {
    // The second split gives `after` a block of its own, which later splits leave alone.
    let rest = barrier.block();
    let before = rest.split_off_head(barrier);
    Builder::at_end(before).jump(rest);
    let after = rest.split_off_head(barrier);
    Builder::at_end(after).jump(rest);
    barrier.erase();
    Cut { before, after }
}

/// The block in which each use of `value` by `user` happens.
fn using_blocks(value: Value, user: Value) -> Vec<Block> {
    match user.is(Opcode::LLVMPHI) {
        true => user.incoming().into_iter().filter(|(v, _)| *v == value).map(|(_, b)| b).collect(),
        false => vec![user.block()],
    }
}

/// The blocks at whose start `value` is live.
pub fn live_in(value: Value) -> HashSet<Block> {
    let mut live = HashSet::new();
    let mut pending: Vec<_> =
        value.users().into_iter().flat_map(|user| using_blocks(value, user)).collect();
    while let Some(block) = pending.pop() {
        if block != value.block() && live.insert(block) {
            pending.extend(block.predecessors());
        }
    }
    live
}

/// Makes every use of `value` go through a new stack variable, which is returned.
pub fn demote(value: Value) -> Value {
    let users: HashSet<_> = value.users().into_iter().collect();
    let after = match value.is(Opcode::LLVMPHI) {
        true => Builder::at_start(value.block()),
        false => Builder::before(value.next().expect("a terminator has no value")),
    };
    let variable = after.variable(value.ty());
    let mut at_ends = HashMap::new();
    let mut loads = Vec::new();
    for user in users {
        for (index, _) in user.operands().into_iter().enumerate().filter(|(_, v)| *v == value) {
            loads.push((user, index));
        }
    }
    after.store(value, variable);
    for (user, index) in loads {
        let load = |before| Builder::before(before).load(value.ty(), variable);
        user.set_operand(
            index,
            match user.is(Opcode::LLVMPHI) {
                true => {
                    let from = user.incoming()[index].1;
                    *at_ends.entry(from).or_insert_with(|| load(from.terminator()))
                }
                false => load(user),
            },
        );
    }
    variable
}
