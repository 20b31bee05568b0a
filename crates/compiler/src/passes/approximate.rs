//! Gives the approximate instructions to the `float` operations that allow them: those of
//! `-ffast-math`, `sycl::native` and `sycl::half_precision`. They take subnormal numbers for zero.

use super::Context;
use crate::ir::real::Real;
use crate::ir::{Builder, Builtin, Opcode::*, Type, Value};
use Quick::*;
use std::f64::consts::{LN_2, LOG2_10, LOG2_E, LOG10_2};

/// What every GPU has an approximate instruction for.
#[derive(Clone, Copy)]
pub enum Quick {
    Exp2,
    Log2,
    Sin,
    Cos,
    Root,
    InverseRoot,
    Reciprocal,
}

/// How a target writes its instructions.
#[derive(Clone, Copy)]
pub struct Hardware {
    pub quick: fn(Quick, Real) -> Real,
    pub tanh: Option<fn(Real) -> Real>,
}

pub fn substitute(context: &Context, hardware: Hardware) {
    // Backwards, so that a division still sees the root that it divides by.
    for instruction in context.module.definitions().into_iter().flat_map(Value::instructions).rev()
    {
        if is_approximate(instruction) {
            let builder = &Builder::before(instruction);
            let inputs = instruction.inputs().into_iter().map(|value| Real { builder, value });
            if let Some(result) = formula(instruction, &inputs.collect::<Vec<_>>(), hardware) {
                instruction.replace(result.value);
            }
        } else if instruction.is(LLVMFDiv)
            && instruction.ty() == Type::double()
            && instruction.fast_math_flags() & llvm_sys::LLVMFastMathAllowReciprocal != 0
        {
            // There is no quicker instruction, but divisions by one number can share its reciprocal.
            let builder = &Builder::before(instruction);
            let [x, y] = [0, 1].map(|side| Real { builder, value: instruction.operand(side) });
            instruction.replace((x * (y.constant(1.0) / y)).value.with_fast_math_of(instruction));
        }
    }
}

fn is_approximate(instruction: Value) -> bool {
    instruction.ty() == Type::float() && instruction.allows_approximation()
}

/// What an instruction computes, by the name of libm's `double` function if there is one.
fn operation(instruction: Value) -> Option<String> {
    if instruction.is(LLVMFDiv) {
        return Some("divide".into());
    }
    if instruction.is_call_of(Builtin::Rsqrt) {
        return Some("rsqrt".into());
    }
    let callee = instruction.callee_name()?;
    match callee.strip_prefix("llvm.") {
        Some(intrinsic) => intrinsic.split('.').next().map(str::to_owned),
        None => callee.strip_suffix('f').map(str::to_owned),
    }
}

fn formula<'a>(instruction: Value, inputs: &[Real<'a>], hardware: Hardware) -> Option<Real<'a>> {
    let quick = hardware.quick;
    let scaled = |x: Real<'a>, factor: f64| x * f64::from(factor as f32);
    Some(match (operation(instruction)?.as_str(), inputs) {
        ("exp2", &[x]) => quick(Exp2, x),
        ("exp", &[x]) => quick(Exp2, scaled(x, LOG2_E)),
        ("exp10", &[x]) => quick(Exp2, scaled(x, LOG2_10)),
        ("log2", &[x]) => quick(Log2, x),
        ("log", &[x]) => scaled(quick(Log2, x), LN_2),
        ("log10", &[x]) => scaled(quick(Log2, x), LOG10_2),
        ("sin", &[x]) => quick(Sin, x),
        ("cos", &[x]) => quick(Cos, x),
        ("sqrt", &[x]) => quick(Root, x),
        ("rsqrt", &[x]) => quick(InverseRoot, x),
        ("tan", &[x]) => quick(Sin, x) * quick(Reciprocal, quick(Cos, x)),
        ("tanh", &[x]) => hardware.tanh?(x),
        ("pow", &[x, y]) => pow(hardware, x, y),
        ("powi", &[x, n]) => match n.value.as_int() {
            Some(n @ 1..) => product(x, n.unsigned_abs()),
            Some(n @ ..=-1) => quick(Reciprocal, product(x, n.unsigned_abs())),
            _ => pow(hardware, x, x.with(x.builder.cast(LLVMSIToFP, n.value, Type::float()))),
        },
        ("divide", &[x, y]) => x * reciprocal(hardware, y),
        _ => return None,
    })
}

/// By itself, so that divisions by one number share it.
fn reciprocal(Hardware { quick, .. }: Hardware, x: Real) -> Real {
    match operation(x.value).as_deref() {
        Some("sqrt") if is_approximate(x.value) => quick(InverseRoot, x.with(x.value.operand(0))),
        _ => quick(Reciprocal, x),
    }
}

/// A negative base and an exponent of zero are ordinary arguments, even in fast maths.
fn pow<'a>(Hardware { quick, .. }: Hardware, x: Real<'a>, y: Real<'a>) -> Real<'a> {
    let size = quick(Exp2, y * quick(Log2, x.with_intrinsic("fabs", &[])));
    let half = y * 0.5;
    let is_even = half.with_intrinsic("floor", &[]).equals(half);
    // With `copysign`, lavapipe on LLVM 15 miscompiles this for AVX-512.
    let power = size.when(x.builder.or(is_even, (x.bits() >> 31).equals(0)), -size);
    x.constant(1.0).when(y.equals(y.constant(0.0)), power)
}

fn product(x: Real, factors: u64) -> Real {
    if factors == 1 {
        return x;
    }
    let root = product(x, factors / 2);
    if factors.is_multiple_of(2) { root * root } else { root * root * x }
}
