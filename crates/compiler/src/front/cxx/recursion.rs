//! Turns the recursion of the standard library's algorithms into loops with a stack.
//!
//! `std::sort` and its kin go no deeper than twice the logarithm of their length. The user's own
//! recursion has no such bound, and is refused.

use super::names;
use crate::ir::{Block, Builder, Builtin, Module, Opcode, Type, Value};
use std::collections::HashSet;

const DEEPEST: u32 = 64;

/// Returns whether a flattened module had any, and must be flattened again.
pub fn remove(module: &Module) -> bool {
    let mut functions = module.definitions();
    functions.retain(|&f| names::is_std(&f.name()) && !own_calls(f).is_empty());
    if functions.is_empty() {
        return false;
    }
    let cuts: Vec<_> = functions.into_iter().map(|function| Cut::new(module, function)).collect();
    module.run("function(reg2mem)");
    cuts.into_iter().for_each(|cut| cut.join(module));
    true
}

fn own_calls(function: Value) -> Vec<Value> {
    function.calls().into_iter().filter(|call| call.block().function() == function).collect()
}

fn variables(function: Value) -> Vec<Value> {
    function.entry().instructions().into_iter().filter(|i| i.is(Opcode::LLVMAlloca)).collect()
}

/// A function whose calls of itself have become edges between blocks, with its arguments and its
/// result in variables.
struct Cut {
    function: Value,
    /// Where each activation begins.
    start: Block,
    /// The block before each call.
    sites: Vec<Block>,
    result: Option<Value>,
    /// The variables that it had, of which each activation needs its own.
    locals: Vec<Value>,
    /// Those and the new ones.
    known: HashSet<Value>,
}

impl Cut {
    fn new(module: &Module, function: Value) -> Self {
        let mut locals = variables(function);
        let start = function.entry();
        let body = start.instructions().into_iter().find(|i| !i.is(Opcode::LLVMAlloca));
        let entry = Builder::at_end(start.split_off_head(body.expect("a block has an end")));
        let b = Builder::at_start(start);
        let mut receive = |(index, parameter): (usize, Value)| {
            let slot = b.variable(parameter.ty());
            let mut value = b.load(parameter.ty(), slot);
            if let Some(ty) = function.passed_by_value(index) {
                let (copy, size) = (b.variable(ty).aligned(64), Value::i64(module.size_of(ty)));
                let arguments = [copy, value, size, Value::bool(false)];
                b.call_named("llvm.memcpy.p0.p0.i64", Type::void(), &arguments);
                locals.push(copy);
                value = copy;
            }
            parameter.replace_uses(value);
            entry.store(parameter, slot);
            slot
        };
        let slots: Vec<_> =
            function.parameters().into_iter().enumerate().map(&mut receive).collect();
        let first = entry.block();
        entry.jump(start);

        let ty = function.content_type().result();
        let result = (!ty.is_void()).then(|| b.variable(ty));
        let cut = |call: Value| {
            let rest = call.block();
            let before = Builder::at_end(rest.split_off_head(call));
            for (argument, &slot) in call.arguments().into_iter().zip(&slots) {
                before.store(argument, slot);
            }
            before.jump(rest);
            match result {
                Some(result) => call.replace(Builder::before(call).load(ty, result)),
                None => call.erase(),
            }
            before.block().terminator()
        };
        let jumps: Vec<_> = own_calls(function).into_iter().map(cut).collect();
        let sites = jumps.into_iter().map(Value::block).collect();
        let known = variables(function).into_iter().collect();
        Self { function, start: first.successors()[0], sites, result, locals, known }
    }

    /// Makes calls and returns of the edges, once every value that crosses one is in a variable.
    fn join(self, module: &Module) {
        let Self { function, start, result, .. } = self;
        let mut spilled = variables(function);
        spilled.retain(|variable| !self.known.contains(variable));
        let live_after = |site: &Block| -> Vec<_> {
            spilled.iter().copied().filter(|&slot| is_live(slot, site.successors()[0])).collect()
        };
        let live: Vec<_> = self.sites.iter().map(live_after).collect();
        let ends = function.blocks().into_iter().map(Block::terminator);
        let returns: Vec<_> = ends.filter(|end| end.is(Opcode::LLVMRet)).collect();

        let (b, i32) = (Builder::before(function.entry().terminator()), Type::int(32));
        let depth = b.variable(i32);
        b.store(i32.zero(), depth);
        let stack_of = |ty: Type| (ty, b.variable(ty.array(u64::from(DEEPEST) + 1)));
        let top =
            |b: &Builder, (ty, stack): (Type, Value)| b.index(ty, stack, &[b.load(i32, depth)]);
        for &local in &self.locals {
            let size =
                module.size_of(local.allocated_type()).next_multiple_of(local.align().into());
            let stack = stack_of(Type::int(8).array(size));
            stack.1.aligned(local.align());
            for user in local.users().into_iter().collect::<HashSet<_>>() {
                if user.marks_lifetime() {
                    user.erase();
                    continue;
                }
                for (index, _) in user.operands().iter().enumerate().filter(|used| *used.1 == local)
                {
                    user.set_operand(index, top(&Builder::before(user), stack));
                }
            }
        }

        let callers = stack_of(Type::int(8));
        let overflow = Builder::at_end(function.append_block());
        let message = module.add_c_string("an algorithm of the standard library went too deep");
        overflow.builtin(Builtin::Fail, Type::void(), &[message]);
        overflow.unreachable();
        let mut resumptions = Vec::new();
        for ((&site, live), number) in self.sites.iter().zip(live).zip(0..) {
            let (number, rest) = (Type::int(8).constant(number), site.successors()[0]);
            site.terminator().erase();
            let (call, resume) = (Builder::at_end(site), Builder::at_end(function.append_block()));
            for slot in live {
                let stack = stack_of(slot.allocated_type());
                call.store(call.load(stack.0, slot), top(&call, stack));
                resume.store(resume.load(stack.0, top(&resume, stack)), slot);
            }
            call.store(number, top(&call, callers));
            let level = call.load(i32, depth);
            call.store(call.add(level, Value::i32(1)), depth);
            call.branch(call.equal(level, Value::i32(DEEPEST)), overflow.block(), start);
            resume.jump(rest);
            resumptions.push((number, resume.block()));
        }

        let [leave, pop, done] = [(); 3].map(|()| Builder::at_end(function.append_block()));
        for end in returns {
            let b = Builder::before(end);
            result.map(|result| b.store(end.operand(0), result));
            b.jump(leave.block());
            end.erase();
        }
        let level = leave.load(i32, depth);
        leave.branch(leave.equal(level, i32.zero()), done.block(), pop.block());
        done.ret(result.map(|result| done.load(result.allocated_type(), result)));
        pop.store(pop.sub(level, Value::i32(1)), depth);
        pop.switch(pop.load(callers.0, top(&pop, callers)), resumptions[0].1, &resumptions[1..]);
    }
}

/// Whether a path from `block` reads the variable before it writes it.
fn is_live(slot: Value, block: Block) -> bool {
    let (mut pending, mut seen) = (vec![block], HashSet::from([block]));
    while let Some(block) = pending.pop() {
        let accesses = |i: &Value| i.access().is_some_and(|(address, _)| address == slot);
        match block.instructions().into_iter().find(accesses) {
            Some(first) if first.is(Opcode::LLVMLoad) => return true,
            Some(_) => {}
            None => pending.extend(block.successors().into_iter().filter(|&to| seen.insert(to))),
        }
    }
    false
}
