//! Divisions and floating-point conversions of integers beyond 64 bits, from simpler operations.

use super::intrinsics;
use crate::ir::real::fraction_bits;
use crate::ir::{Builder, IntPredicate::*, Module, Opcode::*, Type, Value, flow};

/// For LLVM's code generators, which divide such integers but call a library to convert them.
pub fn expand_conversions(module: &Module, function: Value) {
    let saturates = |call: &Value| {
        is_wide(*call) && call.callee_name().is_some_and(|name| name.starts_with("llvm.fpto"))
    };
    for call in function.instructions().into_iter().filter(saturates) {
        intrinsics::expand(module, call);
    }
    function
        .instructions()
        .into_iter()
        .filter(|old| old.is_cast())
        .for_each(|old| _ = expand(module, old));
}

fn is_wide(value: Value) -> bool {
    value.ty().is_int() && value.ty().bits() > 64
}

/// The number of fraction bits of a floating-point type, and the bias of its exponent.
fn format_of(module: &Module, real: Type) -> (i64, i64) {
    let width = module.bits_of(real);
    (fraction_bits(width).into(), (1 << (width - fraction_bits(width) - 2)) - 1)
}

/// Returns whether it has replaced the instruction.
pub fn expand(module: &Module, old: Value) -> bool {
    let new = match old.opcode() {
        _ if old.is_division() && is_wide(old) => flow::before(old, |b| divide(b, old)),
        Some(LLVMUIToFP | LLVMSIToFP) if is_wide(old.operand(0)) => {
            to_real(module, &Builder::before(old), old)
        }
        Some(LLVMFPToUI | LLVMFPToSI) if is_wide(old) => {
            from_real(module, &Builder::before(old), old)
        }
        _ => return false,
    };
    old.replace(new);
    true
}

fn negate_if(b: &Builder, condition: Value, x: Value) -> Value {
    b.select(condition, b.sub(x.ty().zero(), x), x)
}

/// Whether a number is negative, and its magnitude.
fn sign_and_size(b: &Builder, x: Value, is_signed: bool) -> (Value, Value) {
    let is_negative = b.and(Value::bool(is_signed), b.compare(LLVMIntSLT, x, x.ty().zero()));
    (is_negative, negate_if(b, is_negative, x))
}

/// Long division, in which the dividend's bits leave at the top as the quotient's come in.
fn divide(b: &Builder, old: Value) -> Value {
    let (ty, is_signed) = (old.ty(), old.is(LLVMSDiv) || old.is(LLVMSRem));
    let [(x_sign, x), (y_sign, y)] = [0, 1].map(|i| sign_and_size(b, old.operand(i), is_signed));
    let top = |value| b.compare(LLVMIntSLT, value, ty.zero());
    let push = |value, bit| b.or(b.binary(LLVMShl, value, ty.constant(1)), b.resize(bit, ty));
    let first = [x, ty.zero(), Value::i32(ty.bits())];
    let [quotient, remainder, _] = flow::iterate(b, first, |[x, rest, left]| {
        let more = push(rest, top(x));
        let fits = b.or(top(rest), b.compare(LLVMIntUGE, more, y));
        let left = b.sub(left, Value::i32(1));
        let next = [push(x, fits), b.select(fits, b.sub(more, y), more), left];
        (next, b.compare(LLVMIntNE, left, Value::i32(0)))
    });
    match old.is(LLVMUDiv) || old.is(LLVMSDiv) {
        true => negate_if(b, b.xor(x_sign, y_sign), quotient),
        false => negate_if(b, x_sign, remainder),
    }
}

/// Converts the top 64 bits and scales. The lowest of them stands for all below, so it rounds once.
fn to_real(module: &Module, b: &Builder, old: Value) -> Value {
    let (is_negative, x) = sign_and_size(b, old.operand(0), old.is(LLVMSIToFP));
    let (ty, real) = (x.ty(), old.ty());
    let zeros = b.intrinsic("ctlz", &[x, Value::bool(false)]);
    let dropped = b.intrinsic("usub.sat", &[ty.constant((ty.bits() - 64).into()), zeros]);
    let kept = b.binary(LLVMLShr, x, dropped);
    let is_inexact = b.compare(LLVMIntNE, b.binary(LLVMShl, kept, dropped), x);
    let top = b.or(b.resize(kept, Type::int(64)), b.resize(is_inexact, Type::int(64)));
    // Where the scale is capped, the product overflows anyway.
    let ((fraction_bits, bias), int) = (format_of(module, real), Type::int(module.bits_of(real)));
    let exponent = b.resize(b.intrinsic("umin", &[dropped, ty.constant(bias)]), int);
    let scale = b.binary(LLVMShl, b.add(exponent, int.constant(bias)), int.constant(fraction_bits));
    let size = b.binary(LLVMFMul, b.cast(LLVMUIToFP, top, real), b.bitcast(scale, real));
    b.select(is_negative, b.negate_real(size), size)
}

fn from_real(module: &Module, b: &Builder, old: Value) -> Value {
    let (ty, mut x) = (old.ty(), old.operand(0));
    if x.ty() == Type::half() {
        x = b.cast(LLVMFPExt, x, Type::float());
    }
    let (fraction_bits, bias) = format_of(module, x.ty());
    let int = Type::int(module.bits_of(x.ty()));
    let bits = b.bitcast(x, int);
    let exponent =
        b.and(b.binary(LLVMLShr, bits, int.constant(fraction_bits)), int.constant(2 * bias + 1));
    let one = 1 << fraction_bits;
    let digits = b.resize(b.or(b.and(bits, int.constant(one - 1)), int.constant(one)), ty);
    let point = int.constant(bias + fraction_bits);
    let large = b.binary(LLVMShl, digits, b.resize(b.sub(exponent, point), ty));
    let small = b.resize(b.cast(LLVMFPToUI, b.intrinsic("fabs", &[x]), int), ty);
    let size = b.select(b.compare(LLVMIntUGE, exponent, point), large, small);
    negate_if(b, b.compare(LLVMIntSLT, bits, int.zero()), size)
}
