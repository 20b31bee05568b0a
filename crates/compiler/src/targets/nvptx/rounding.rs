//! Settles the rest of where floating-point results are rounded, so that all forms of a kernel give the
//! same bits.
//!
//! Afterwards each product is either part of an `llvm.fma` or may not become one, and nothing may be
//! reassociated. LLVM writes such operations with `.rn`, which also keeps NVIDIA's assembler from
//! fusing them.

use crate::ir::Builder;
use crate::passes::{Context, contraction};
use llvm_sys::{LLVMFastMathAllowContract, LLVMFastMathAllowReassoc, LLVMFastMathAllowReciprocal};

const FREEDOMS: u32 =
    LLVMFastMathAllowContract | LLVMFastMathAllowReassoc | LLVMFastMathAllowReciprocal;

pub fn settle(context: &Context) {
    for function in context.module.definitions() {
        for call in function.instructions() {
            if call.callee_name().is_some_and(|name| name.starts_with("llvm.fmuladd.")) {
                let fused = Builder::before(call).intrinsic("fma", &call.arguments());
                call.replace(fused.with_fast_math_flags(call.fast_math_flags() & !FREEDOMS));
            }
        }
        contraction::forbid(function, FREEDOMS);
    }
}
