//! Prefetches `x[index[k]]` in a tight scalar loop over `k`, as in a sparse product.
//!
//! Such loops are short and end unpredictably, so the processor does not get far ahead by itself.
//! The next work-items' indices usually follow this one's, so the look ahead passes the loop's end.
//! It never passes the highest index that the thread has really read, and so stays within the
//! array. To make that limit a far one, the driver runs the last few work-items of its share first,
//! as *scouts*.

use crate::analysis::cost;
use crate::ir::{Block, Builder, Builtin, IntPredicate::LLVMIntULT, Opcode::*, Type, Value};
use crate::passes::Context;
use std::collections::HashMap;

/// Whether a step has such a loop, and nothing that could tell in which order work-items run.
pub fn wants_scouts(step: Value) -> bool {
    let sees_order = |instruction: &Value| {
        instruction.is_atomic()
            || instruction.access().is_some() && !instruction.is_plain_access()
            || instruction.is_call_of(Builtin::Vprintf)
    };
    !gathers(step).is_empty() && !step.instructions().iter().any(sees_order)
}

/// Runs on the driver after the optimiser, which would take the loops apart. Tells whether it has
/// changed anything.
pub fn add(Context { module, .. }: &Context) -> bool {
    let Some(driver) = module.function(super::driver::ENTRY) else { return false };
    let mut limits = HashMap::new();
    for Gather { address, casts, index } in gathers(driver) {
        let (b, here) = (Builder::before(address), index.operand(0));
        // Only a field at a fixed place in the closure is sure to be the same array each time.
        let field = module.constant_offset(here.origin().operand(0), driver.parameters()[0]);
        let Some(array) = field else { continue };
        let [limit, latest] = *limits
            .entry((array, index.ty()))
            .or_insert_with(|| [(); 2].map(|()| null_variable(&b)));
        // The loop counts up, so its last index is its highest.
        b.store(here, latest);
        let block = address.block();
        for before in block.predecessors().into_iter().filter(|&before| before != block) {
            let b = Builder::before(before.terminator());
            let [known, last] = [limit, latest].map(|variable| b.load(Type::pointer(), variable));
            b.store(b.select(b.compare(LLVMIntULT, known, last), last, known), limit);
        }
        let wanted = b.offset(here, Value::i64(cost::cpu::INDEX_AHEAD_BYTES));
        let is_safe = b.compare(LLVMIntULT, wanted, b.load(Type::pointer(), limit));
        let ahead = b.select(is_safe, wanted, here);
        let later = b.load(index.ty(), ahead).aligned(1);
        let later = casts.into_iter().rev().fold(later, |value, cast| b.copy(cast, &[value]));
        b.prefetch(b.index(address.indexed_type(), address.operand(0), &[later]));
    }
    !limits.is_empty()
}

fn null_variable(b: &Builder) -> Value {
    let variable = b.variable(Type::pointer());
    Builder::before(variable.next().expect("it is no terminator"))
        .store(Type::pointer().zero(), variable);
    variable
}

/// The `address` of `x[casts(index)]`, where `index` is loaded from an array that the kernel
/// captured.
struct Gather {
    address: Value,
    casts: Vec<Value>,
    index: Value,
}

fn gathers(function: Value) -> Vec<Gather> {
    let closure = function.parameters()[0];
    let loops = function.blocks().into_iter().filter(|block| block.successors().contains(block));
    let loads = loops.flat_map(Block::instructions).filter(|load| load.is(LLVMLoad));
    let gather = |load: Value| {
        let (block, address) = (load.block(), load.operand(0));
        let (casts, index) = subscript(block, address)?;
        let is_walk = index.is(LLVMLoad)
            && index.is_plain_access()
            && index.operand(0).origin().is_captured_in(closure)
            && subscript(block, index.operand(0)).is_some_and(|(_, k)| counts_up(k));
        is_walk.then_some(Gather { address, casts, index })
    };
    loads.filter_map(gather).collect()
}

/// For an element of an array that is the same in each round of the loop `block`: the casts that give
/// its subscript, outermost first, and what in the loop they start from.
fn subscript(block: Block, address: Value) -> Option<(Vec<Value>, Value)> {
    let is_inside = |value: Value| value.is_instruction() && value.block() == block;
    (address.is(LLVMGetElementPtr) && is_inside(address)).then_some(())?;
    let [array, mut value] = address.operands()[..] else { return None };
    (!is_inside(array)).then_some(())?;
    let mut casts = Vec::new();
    while value.is(LLVMZExt) || value.is(LLVMSExt) {
        casts.push(value);
        value = value.operand(0);
    }
    is_inside(value).then_some((casts, value))
}

fn counts_up(k: Value) -> bool {
    let is_step = |(next, _): &(Value, _)| {
        next.is(LLVMAdd) && next.operand(0) == k && next.operand(1).as_int() == Some(1)
    };
    k.is(LLVMPHI) && k.incoming().iter().any(is_step)
}
