//! Settles which products are fused with their sums, before the forms of a kernel part ways.
//!
//! Those become `llvm.fmuladd`. All others lose the freedom, so that unrolling or a folded argument
//! cannot change what is rounded.

use super::Context;
use crate::ir::{Builder, Opcode::*, Value};
use llvm_sys::{LLVMFastMathAllowContract as CONTRACT, LLVMFastMathFlags};

pub fn settle(Context { module, .. }: &Context) {
    for function in module.definitions() {
        for sum in function.instructions() {
            if let Some(fused) = fuse(sum) {
                sum.replace(fused.with_fast_math_flags(sum.fast_math_flags() & !CONTRACT));
            }
        }
        forbid(function, CONTRACT);
    }
}

/// Takes some `freedoms` from a function's arithmetic.
pub fn forbid(function: Value, freedoms: LLVMFastMathFlags) {
    for instruction in function.instructions() {
        let flags = instruction.fast_math_flags();
        if let Some(opcode) = instruction.opcode().filter(|_| instruction.is_binary())
            && flags & freedoms != 0
        {
            let [x, y] = [0, 1].map(|side| instruction.operand(side));
            let strict = Builder::before(instruction).binary(opcode, x, y);
            instruction.replace(strict.with_fast_math_flags(flags & !freedoms));
        }
    }
}

/// An addition or a subtraction as one instruction with a product in it, if both allow that.
fn fuse(sum: Value) -> Option<Value> {
    let contracts = |value: Value| value.fast_math_flags() & CONTRACT != 0;
    if !(sum.is(LLVMFAdd) || sum.is(LLVMFSub)) || !contracts(sum) {
        return None;
    }
    let is_product = |&side: &usize| {
        let product = sum.operand(side);
        product.is(LLVMFMul) && contracts(product) && product.block() == sum.block()
    };
    let side = (0..2).filter(is_product).min_by_key(|&side| sum.operand(side).users().len())?;
    let b = Builder::before(sum);
    let signed = |side, value| match side == 1 && sum.is(LLVMFSub) {
        true => b.negate_real(value),
        false => value,
    };
    let (product, term) = (sum.operand(side), signed(1 - side, sum.operand(1 - side)));
    Some(b.intrinsic("fmuladd", &[signed(side, product.operand(0)), product.operand(1), term]))
}
