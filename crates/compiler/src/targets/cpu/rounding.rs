//! Settles the rest of how floating-point arithmetic rounds, so that no later choice can change a bit.
//!
//! The source may leave LLVM free to reorder and approximate, and what LLVM then does depends on
//! the width, the shape of the loops and the folded arguments. This turns divisions into products where
//! that is allowed and pays, and then withdraws those freedoms.

use crate::analysis::slice;
use crate::ir::builtins::Number;
use crate::ir::{Builder, Builtin, Opcode::*, Type, Value};
use crate::passes::{Context, contraction};
use falx_image::Isa;
use llvm_sys::LLVMFastMathAllowReciprocal;

pub fn settle(context: &Context, isa: Isa) {
    context.module.definitions().into_iter().for_each(|function| settle_in(function, isa));
    // Fused products would still count towards the length of the kernel.
    context.module.run("function(dce)");
}

fn settle_in(function: Value, isa: Isa) {
    let all = || function.instructions().into_iter();
    let divisions =
        all().filter(|&own| own.is(LLVMFDiv) && allows(own, LLVMFastMathAllowReciprocal));
    let products: Vec<_> = divisions.filter_map(|own| Some((own, as_product(own)?))).collect();
    products.iter().for_each(|&(division, product)| division.replace_uses(product));
    products.iter().for_each(|(division, _)| division.erase());
    for old in all() {
        let (b, inputs) = (Builder::before(old), old.inputs());
        old.replace(match old.intrinsic_name().as_deref() {
            // `half` has no such instruction, and its products are exact as `float`s.
            Some("fmuladd") if old.ty() == Type::half() => {
                let [x, y, z] = [0, 1, 2].map(|at| b.cast(LLVMFPExt, inputs[at], Type::float()));
                let sum = if isa.has_fma() {
                    b.intrinsic("fma", &[x, y, z])
                } else {
                    b.binary(LLVMFAdd, b.binary(LLVMFMul, x, y), z)
                };
                b.cast(LLVMFPTrunc, sum, old.ty())
            }
            Some("fmuladd") if !isa.has_fma() || old.ty().scalar() == Type::half() => {
                b.binary(LLVMFAdd, b.binary(LLVMFMul, inputs[0], inputs[1]), inputs[2])
            }
            Some("fmuladd") => b.intrinsic("fma", &inputs),
            Some(name @ ("fma" | "sqrt")) if allows(old, !0) => b.intrinsic(name, &inputs),
            // Out of range these are undefined, and vectors may saturate where the host wraps.
            _ if (old.is(LLVMFPToUI) || old.is(LLVMFPToSI))
                && old.ty().is_int()
                && old.ty().bits() < 32 =>
            {
                b.resize(b.cast(LLVMFPToSI, inputs[0], Type::int(32)), old.ty())
            }
            _ => continue,
        });
    }
    contraction::forbid(function, !0);
}

fn allows(value: Value, flags: u32) -> bool {
    value.fast_math_flags() & flags != 0
}

/// A division as a product with a reciprocal, if that is estimated or serves more than once.
fn as_product(division: Value) -> Option<Value> {
    let (b, ty, [x, y]) =
        (Builder::before(division), division.ty(), [0, 1].map(|at| division.operand(at)));
    let times = |x, y| b.binary(LLVMFMul, x, y);
    let rsqrt = |root: Value| {
        let suits = root.intrinsic_name().as_deref() == Some("sqrt") && ty == Type::float();
        let number = Number { ty, signed: true };
        (suits && root.allows_approximation())
            .then(|| b.builtin_for(Builtin::Rsqrt, number, &[root.operand(0)]))
    };
    if let Some(reciprocal) = rsqrt(y) {
        return Some(times(x, reciprocal));
    }
    let is_cubed = |&root: &usize| {
        y.is(LLVMFMul)
            && y.operand(root).is(LLVMCall)
            && y.operand(root).operand(0) == y.operand(1 - root)
    };
    if let Some(reciprocal) = (0..2).find(is_cubed).and_then(|root| rsqrt(y.operand(root))) {
        return Some(times(times(x, reciprocal), times(reciprocal, reciprocal)));
    }
    let closure = division.block().function().parameters().first().copied();
    let changes = |part: &Value| {
        part.is(LLVMPHI)
            || part.builtin().is_some_and(Builtin::is_id)
            || part.touches_memory() && !closure.is_some_and(|own| part.is_captured_in(own))
    };
    let shares = |user: &Value| *user != division && user.is(LLVMFDiv) && user.operand(1) == y;
    let serves_again = !y.is_instruction()
        || y.users().iter().any(shares)
        || !slice::backward([y], |part| !changes(&part)).iter().any(changes);
    serves_again.then(|| times(x, b.binary(LLVMFDiv, ty.real(1.0), y)))
}
