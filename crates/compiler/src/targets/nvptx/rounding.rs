//! Settles where floating-point results are rounded, so that all forms of a kernel give the same bits.
//!
//! Afterwards each product is either part of an `llvm.fma` or may not become one, and nothing may be
//! reassociated. LLVM writes such operations with `.rn`, which also keeps NVIDIA's assembler from
//! fusing them.

use crate::ir::{Builder, Opcode::*, Value};
use crate::passes::Context;
use llvm_sys::{LLVMFastMathAllowContract, LLVMFastMathAllowReassoc, LLVMFastMathAllowReciprocal};

const FREEDOMS: u32 =
    LLVMFastMathAllowContract | LLVMFastMathAllowReassoc | LLVMFastMathAllowReciprocal;

pub fn settle(context: &Context) {
    for instruction in context.work_item().instructions() {
        let b = Builder::before(instruction);
        let (inputs, flags) = (instruction.inputs(), instruction.fast_math_flags());
        let callee = instruction.callee_name().unwrap_or_default();
        let settled = if callee.starts_with("llvm.fmuladd.") {
            b.intrinsic("fma", &inputs)
        } else if let Some(fused) = fuse(&b, instruction) {
            fused
        } else {
            continue;
        };
        instruction.replace(settled.with_fast_math_flags(flags & !FREEDOMS));
    }
    for instruction in context.work_item().instructions() {
        let flags = instruction.fast_math_flags();
        if let Some(opcode) = instruction.opcode().filter(|_| instruction.is_binary())
            && flags & FREEDOMS != 0
        {
            let [x, y] = [0, 1].map(|side| instruction.operand(side));
            let strict = Builder::before(instruction).binary(opcode, x, y);
            instruction.replace(strict.with_fast_math_flags(flags & !FREEDOMS));
        }
    }
}

/// An addition or a subtraction as one instruction with a product in it, if both allow that.
fn fuse(b: &Builder, sum: Value) -> Option<Value> {
    let contracts = |value: Value| value.fast_math_flags() & LLVMFastMathAllowContract != 0;
    if !(sum.is(LLVMFAdd) || sum.is(LLVMFSub)) || !contracts(sum) {
        return None;
    }
    let is_product = |&side: &usize| sum.operand(side).is(LLVMFMul) && contracts(sum.operand(side));
    let side = (0..2).filter(is_product).min_by_key(|&side| sum.operand(side).users().len())?;
    let signed = |side, value| match side == 1 && sum.is(LLVMFSub) {
        true => b.negate_real(value),
        false => value,
    };
    let (product, term) = (sum.operand(side), signed(1 - side, sum.operand(1 - side)));
    Some(b.intrinsic("fma", &[signed(side, product.operand(0)), product.operand(1), term]))
}
