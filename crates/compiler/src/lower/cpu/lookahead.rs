//! Prefetches `x[index[k]]` in a tight scalar loop over `k`, as in a sparse product.
//!
//! Such loops are short and end unpredictably, so the processor does not get far ahead by itself. The
//! next work-items' indices usually follow this one's, so the look ahead passes the loop's end. It may
//! pass the array's too, and therefore wraps round within the page, where no read can fault.

use crate::ir::{Block, Builder, Module, Opcode::*, Type, Value};

const PAGE_BYTES: u64 = 4096;
const DISTANCE_BYTES: u64 = 256;

/// Runs after the optimiser, to which a read beyond an array means undefined behaviour.
pub fn add(module: &Module, function: Value) {
    for block in function.blocks().into_iter().filter(|block| block.successors().contains(block)) {
        for load in block.instructions().into_iter().filter(|load| load.is(LLVMLoad)) {
            prefetch(module, block, load.operand(0));
        }
    }
}

fn prefetch(module: &Module, block: Block, address: Value) -> Option<()> {
    let (casts, index) = subscript(block, address)?;
    let is_walk = index.is(LLVMLoad)
        && index.is_plain_access()
        && u64::from(index.align()) >= module.size_of(index.ty())
        && subscript(block, index.operand(0)).is_some_and(|(_, k)| counts_up(k));
    is_walk.then_some(())?;

    let b = Builder::before(address);
    let here = b.cast(LLVMPtrToInt, index.operand(0), Type::int(64));
    let within = b.and(b.add(here, Value::i64(DISTANCE_BYTES)), Value::i64(PAGE_BYTES - 1));
    let ahead = b.or(b.and(here, Value::i64(!(PAGE_BYTES - 1))), within);
    let later = b.load(index.ty(), b.cast(LLVMIntToPtr, ahead, Type::pointer()));
    let later = casts.into_iter().rev().fold(later, |value, cast| b.copy(cast, &[value]));
    b.prefetch(b.copy(address, &[address.operand(0), later]));
    Some(())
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
