//! Inlines the helpers that the outliner has kept out of line, with one copy for many calls.
//!
//! Drivers inline every call, so their time would grow exponentially with the layers of helpers.
//! Here many calls of a helper jump to the same code, which goes on where a number says.

use crate::analysis::cfg;
use crate::ir::{Builder, Opcode::LLVMAlloca, Type, Value};
use crate::passes::Context;
use crate::passes::barriers::{self, Cuts};
use crate::passes::link::is_helper;
use std::collections::{HashMap, HashSet};

pub const TIDY: &str = "globaldce,function(sroa,simplifycfg)";

/// Tells whether the kernel has had any.
pub fn inline(context: &Context) -> bool {
    let work_item = context.work_item();
    let has_any = !callees(work_item).is_empty();
    while let Some(helper) = outermost(&callees(work_item)) {
        // Every call must be reached, since none that is left would ever go.
        context.module.run("function(unreachableblockelim)");
        calls_by_stretch(work_item, helper).iter().for_each(|calls| share(calls, helper));
        context.module.run("always-inline");
    }
    has_any
}

/// The helpers that `function` calls itself.
fn callees(function: Value) -> Vec<Value> {
    let all = function.instructions().into_iter().filter_map(Value::callee);
    cfg::reach(all.filter(|&callee| is_helper(callee)), |_| None)
}

/// One of `functions` that none of the others leads to.
fn outermost(functions: &[Value]) -> Option<Value> {
    let inner = cfg::reach(functions.iter().copied().flat_map(callees), callees);
    functions.iter().copied().find(|function| !inner.contains(function))
}

/// Groups the calls of `helper` by *stretch*: a part of `function` that has one way in, and in which
/// work-items do not cooperate. If other calls shared their code, a barrier would end up in a loop that
/// work-items go round unequally often, or an atomic operation in what looks like a spin lock.
fn calls_by_stretch(function: Value, helper: Value) -> Vec<Vec<Value>> {
    let cooperates = |i: Value| i.is_atomic() || i.builtin().is_some() && i.touches_memory();
    let blocks = cfg::reverse_postorder(function.entry());
    // A stretch is known by the instruction or the block that it starts at.
    let (mut at_end, mut joins) = (HashMap::new(), HashSet::new());
    loop {
        let (mut calls, mut is_settled) = (Vec::new(), true);
        for &block in &blocks {
            let mut before = block.predecessors().into_iter().filter_map(|from| at_end.get(&from));
            let common = before.next().filter(|&first| before.all(|other| other == first));
            let kept = common.copied().filter(|_| !joins.contains(&block));
            joins.extend(kept.is_none().then_some(block));
            let mut stretch = kept.unwrap_or(block.as_value());
            for instruction in block.instructions() {
                if cooperates(instruction) {
                    stretch = instruction;
                } else if instruction.callee() == Some(helper) {
                    calls.push((stretch, instruction));
                }
            }
            is_settled &= at_end.insert(block, stretch) == Some(stretch);
        }
        if is_settled {
            let within =
                |stretch| calls.iter().filter(|own| own.0 == stretch).map(|own| own.1).collect();
            return cfg::reach(calls.iter().map(|own| own.0), |_| None)
                .into_iter()
                .map(within)
                .collect();
        }
    }
}

/// Replaces some calls of `helper` by one, which is to be inlined.
fn share(calls: &[Value], helper: Value) {
    let host = calls[0].block().function();
    let shared = Builder::at_end(host.append_block());
    let (site, result) = (shared.variable(Type::int(32)), shared.variable(calls[0].ty()));
    let inputs: Vec<_> = helper.parameters().iter().map(|own| shared.variable(own.ty())).collect();
    for (number, &call) in (0..).zip(calls) {
        let b = Builder::before(call);
        b.store(Value::i32(number), site);
        inputs.iter().zip(call.arguments()).for_each(|(&input, value)| _ = b.store(value, input));
        let after = Builder::before(call.next().expect("it is no terminator"));
        call.replace_uses(after.load(call.ty(), result));
    }

    let cuts = Cuts::at(calls);
    let mut waiting = host.instructions();
    waiting.retain(|&value| !value.is(LLVMAlloca) && !cuts.crossed_by(value).is_empty());
    waiting.into_iter().for_each(|value| _ = barriers::demote(value));
    let resumes = cuts.finish(|_, b| b.jump(shared.block()));

    let read = |variable: &Value| shared.load(variable.allocated_type(), *variable);
    let arguments: Vec<_> = inputs.iter().map(read).collect();
    shared.store(shared.call(helper, &arguments).add_attributes("alwaysinline"), result);
    let cases: Vec<_> = (0..).map(Value::i32).zip(resumes).collect();
    shared.switch(read(&site), cases[0].1, &cases[1..]);
}
