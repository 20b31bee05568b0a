//! Settles how floating-point arithmetic rounds, so that no later choice can change a bit.
//!
//! The source may leave LLVM free to fuse, reorder and approximate, and what LLVM then does depends on
//! the width and on the shape of the loops. This takes those freedoms once, and withdraws them.

use super::step::OPTIMISE;
use crate::analysis::slice;
use crate::ir::builtins::Number;
use crate::ir::{Builder, Builtin, Opcode::*, Type, Value};
use crate::passes::Context;
use falx_image::Isa;
use llvm_sys::{LLVMFastMathAllowContract, LLVMFastMathAllowReassoc, LLVMFastMathAllowReciprocal};

pub fn settle(context: &Context, isa: Isa) {
    let work_item = context.work_item();
    let all = || work_item.instructions().into_iter();
    if all().any(|own| allows(own, LLVMFastMathAllowReassoc)) {
        context.machine().run_on(work_item, OPTIMISE);
    }
    let divisions =
        all().filter(|&own| own.is(LLVMFDiv) && allows(own, LLVMFastMathAllowReciprocal));
    let products: Vec<_> = divisions.filter_map(|own| Some((own, as_product(own)?))).collect();
    products.iter().for_each(|&(division, product)| division.replace_uses(product));
    products.iter().for_each(|(division, _)| division.erase());
    if isa.has_fma() {
        Vec::from_iter(all().filter(|&own| own.is(LLVMFMul))).into_iter().for_each(fuse);
    }
    for old in all() {
        let (b, inputs) = (Builder::before(old), old.inputs());
        let is_loose = allows(old, !0);
        old.replace(match (old.opcode(), intrinsic(old).as_deref()) {
            (_, Some("fmuladd")) if isa.has_fma() && can_fuse(old) => b.intrinsic("fma", &inputs),
            (_, Some("fmuladd")) if !isa.has_fma() => {
                b.binary(LLVMFAdd, b.binary(LLVMFMul, inputs[0], inputs[1]), inputs[2])
            }
            (_, Some(name @ ("fmuladd" | "fma" | "sqrt"))) if is_loose => {
                b.intrinsic(name, &inputs)
            }
            (Some(opcode), _) if is_loose && old.is_binary() => {
                b.binary(opcode, inputs[0], inputs[1])
            }
            _ => continue,
        });
    }
}

fn intrinsic(call: Value) -> Option<String> {
    Some(call.callee_name()?.strip_prefix("llvm.")?.split('.').next()?.to_owned())
}

/// Whether this is arithmetic with any of these fast-math flags.
fn allows(value: Value, flags: u32) -> bool {
    (value.is_binary() || value.callee().is_some())
        && value.ty().scalar().is_float()
        && value.fast_math_flags() & flags != 0
}

/// `half` has no such instruction.
fn can_fuse(value: Value) -> bool {
    value.ty().scalar() != Type::half()
}

/// A division as a product with a reciprocal, if that is estimated or serves more than once.
fn as_product(division: Value) -> Option<Value> {
    let (b, ty, [x, y]) =
        (Builder::before(division), division.ty(), [0, 1].map(|at| division.operand(at)));
    let times = |x, y| b.binary(LLVMFMul, x, y).with_fast_math_of(division);
    let rsqrt = |root: Value| {
        let suits = intrinsic(root).as_deref() == Some("sqrt") && ty == Type::float();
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
    let closure = division.block().function().parameters()[0];
    let changes = |part: &Value| {
        part.is(LLVMPHI)
            || part.builtin().is_some_and(Builtin::is_id)
            || part.touches_memory() && !part.is_captured_in(closure)
    };
    let shares = |user: &Value| *user != division && user.is(LLVMFDiv) && user.operand(1) == y;
    let serves_again = !y.is_instruction()
        || y.users().iter().any(shares)
        || !slice::backward([y], |part| !changes(&part)).iter().any(changes);
    serves_again.then(|| times(x, b.binary(LLVMFDiv, ty.real(1.0), y)))
}

/// Joins a product with the sums that it goes into, if it is then needed no more.
fn fuse(product: Value) {
    let can_take = |sum: &Value| {
        (sum.is(LLVMFAdd) || sum.is(LLVMFSub))
            && allows(*sum, LLVMFastMathAllowContract)
            && sum.operand(0) != sum.operand(1)
    };
    let sums = product.users();
    if !allows(product, LLVMFastMathAllowContract)
        || !can_fuse(product)
        || !sums.iter().all(can_take)
    {
        return;
    }
    for sum in sums {
        let (b, is_first) = (Builder::before(sum), sum.operand(0) == product);
        let (mut factor, mut other) = (product.operand(0), sum.operand(is_first.into()));
        if sum.is(LLVMFSub) {
            let negated = if is_first { &mut other } else { &mut factor };
            *negated = b.negate_real(*negated);
        }
        sum.replace(b.intrinsic("fma", &[factor, product.operand(1), other]));
    }
}
