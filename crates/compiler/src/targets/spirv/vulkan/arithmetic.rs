//! Brings a shader's arithmetic within SYCL's bounds.
//!
//! Vulkan lets a quotient be 2.5 ulp off, or anything for a huge divisor, lets `Fma` round twice, and
//! asks no more of `double` than of `float`. Its maths functions are looser still, and serve only
//! where the kernel allows approximations.

use super::fma;
use crate::ir::real::{Real, fraction_bits};
use crate::ir::{Builder, Builtin, Module, Opcode::*, RealPredicate::*, Type, Value};
use crate::passes::approximate::{self, Hardware, Quick};
use crate::passes::{Context, contraction, maths};
use crate::targets::spirv::instruction::Instruction;
use falx_image::vulkan::Features;
use llvm_sys::{LLVMFastMathAllowReassoc, LLVMFastMathAllowReciprocal, LLVMFastMathApproxFunc};
use spirv::GlslStd450Op as Glsl;
use std::f64::consts::TAU;

impl maths::Processor for Features {
    fn fuses(&self) -> bool {
        self.contains(Self::FUSED_FMA)
    }

    fn has_calls(&self) -> bool {
        false
    }
}

/// Uses the freedoms of fast maths, and then takes them away, so that all forms of a kernel give the
/// same bits.
pub fn approximate(context: &Context) {
    approximate::substitute(context, Hardware { quick, tanh: None });
    for function in context.module.definitions() {
        contraction::forbid(function, LLVMFastMathAllowReassoc | LLVMFastMathAllowReciprocal);
    }
}

fn quick(operation: Quick, x: Real) -> Real {
    // Vulkan bounds the error only between -π and π. Adding this number rounds to an integer.
    const SHIFT: f64 = (3 << 22) as f64;
    let angle = || {
        let turns = x.mul_add(f64::from(1.0 / TAU as f32), SHIFT) - SHIFT;
        turns.mul_add(f64::from(-TAU as f32), x)
    };
    match operation {
        Quick::Exp2 => shading(Glsl::Exp2, x),
        Quick::Log2 => shading(Glsl::Log2, x),
        Quick::Sin => shading(Glsl::Sin, angle()),
        Quick::Cos => shading(Glsl::Cos, angle()),
        Quick::Root => shading(Glsl::Sqrt, x),
        Quick::InverseRoot => shading(Glsl::InverseSqrt, x),
        Quick::Reciprocal => {
            x.with((x.constant(1.0) / x).value.with_fast_math_flags(LLVMFastMathApproxFunc))
        }
    }
}

/// Gives the maths functions their formulas.
pub fn define_functions(module: &Module, features: Features) {
    // The instruction is within SYCL's 2 ulp, but need not take subnormal numbers.
    for call in
        module.calls_of(Builtin::Rsqrt).into_iter().filter(|call| call.ty() == Type::float())
    {
        let x = Real { builder: &Builder::before(call), value: call.operand(0) };
        let is_tiny = match features.contains(Features::SUBNORMAL_FLOAT) {
            true => x.less_than(x.constant(f32::MIN_POSITIVE.into())),
            false => Value::bool(false),
        };
        let root = shading(Glsl::InverseSqrt, (x * 2f64.powi(24)).when(is_tiny, x));
        call.replace((root * 2f64.powi(12)).when(is_tiny, root).value);
    }
    maths::choose_forms(module, &features);
    maths::define(module, &features);
    module.run("always-inline");
}

pub fn refine(module: &Module, function: Value, features: Features) {
    for old in function.instructions().into_iter().filter(|value| value.ty().is_float()) {
        let (b, ty) = (&Builder::before(old), old.ty());
        let (exact, subnormal) = match module.bits_of(ty) {
            64 => (Features::EXACT_DOUBLE_DIVISION, Features::SUBNORMAL_DOUBLE),
            _ => (Features::EXACT_FLOAT_DIVISION, Features::SUBNORMAL_FLOAT),
        };
        let is_good_enough =
            features.contains(exact) || old.allows_approximation() && ty != Type::double();
        // `float` has twice the digits of `half` and two more, so a second rounding does no harm.
        let wide = if ty == Type::half() { Type::float() } else { ty };
        let input = |index| Real { builder: b, value: convert(b, old.operand(index), wide) };
        let format = Format::of(module, wide, features, subnormal);
        let name = old.callee_name().unwrap_or_default();
        let new = if old.is(LLVMFDiv) {
            match is_good_enough {
                true if ty == wide => continue,
                true => (input(0) / input(1)).value,
                false => format.quotient(input(0), input(1)).value,
            }
        } else if name.starts_with("llvm.sqrt.") {
            match is_good_enough {
                true => input(0).with_intrinsic("sqrt", &[]).value,
                false => format.root(input(0)).value,
            }
        } else if name.starts_with("llvm.fma.") && !features.contains(Features::FUSED_FMA) {
            fma::in_integers(module, b, [0, 1, 2].map(|index| old.operand(index)))
        } else if old.is(LLVMFAdd) && old.operand(1) == ty.zero() {
            // This turns -0 into +0, but lavapipe would drop it.
            let int = Type::int(module.bits_of(ty));
            let is_negative_zero = b
                .equal(b.bitcast(old.operand(0), int), int.constant(i64::MIN >> (64 - int.bits())));
            b.select(is_negative_zero, ty.zero(), old.operand(0))
        } else if old.is(LLVMFPTrunc) && ty == Type::half() && old.operand(0).ty() == Type::double()
        {
            round_to_odd(Real { builder: b, value: old.operand(0) })
        } else if old.is(LLVMFPExt) && ty == Type::double() && !features.contains(Features::DOUBLE)
        {
            promote(b, convert(b, old.operand(0), Type::float()))
        } else {
            continue;
        };
        old.replace(convert(b, new, ty));
    }
}

/// Between `half` and `float`.
fn convert(b: &Builder, value: Value, to: Type) -> Value {
    b.cast(if to == Type::half() { LLVMFPTrunc } else { LLVMFPExt }, value, to)
}

fn shading(op: Glsl, x: Real) -> Real {
    x.with(Instruction::Shading(op).call(x.builder, x.value.ty(), &[x.value]))
}

/// `float` or `double`.
struct Format {
    /// The exponent of the smallest normal number.
    lowest: i32,
    digits: i32,
    has_subnormals: bool,
    features: Features,
}

impl Format {
    fn of(module: &Module, ty: Type, features: Features, subnormal: Features) -> Self {
        let (bits, fraction) = (module.bits_of(ty), fraction_bits(module.bits_of(ty)));
        Self {
            lowest: 2 - (1 << (bits - fraction - 2)),
            digits: fraction as i32 + 1,
            has_subnormals: features.contains(subnormal),
            features,
        }
    }

    /// How many steps of Newton's method take an estimate in `float` to all the digits.
    fn steps(&self) -> std::ops::Range<i32> {
        0..self.digits / 26
    }

    /// `from` - x · y, without rounding the product.
    fn remainder<'a>(&self, from: Real<'a>, x: Real<'a>, y: Real<'a>) -> Real<'a> {
        maths::less_product(&self.features, from, x, y)
    }

    /// Corrects the product with the reciprocal by its remainder. The result is correctly
    /// rounded, unless it is subnormal or all but halfway between two numbers.
    fn quotient<'a>(&self, x: Real<'a>, y: Real<'a>) -> Real<'a> {
        let (b, power) = (x.builder, |exponent| x.constant(2f64.powi(exponent)));
        let size = y.with_intrinsic("fabs", &[]);
        let mut scale = power(-2).when(power(-self.lowest).less_than(size), power(0));
        if self.has_subnormals {
            scale = power(self.digits).when(size.less_than(power(self.lowest)), scale);
        }
        let (x, y) = (x * scale, y * scale);
        let estimate = power(0) / y;
        let reciprocal =
            self.steps().fold(estimate, |r, _| r.mul_add((-y).mul_add(r, power(0)), r));
        let rough = x * reciprocal;
        let corrected = self.remainder(x, y, rough).mul_add(reciprocal, rough);
        // With an infinity or a zero anywhere, the correction is no number or loses a sign.
        let is_sound = b.compare_real(LLVMRealONE, corrected.value, x.constant(0.0).value);
        corrected.when(is_sound, x * estimate)
    }

    /// Corrects the product with the inverse root in the same way.
    fn root<'a>(&self, x: Real<'a>) -> Real<'a> {
        let power = |exponent| x.constant(2f64.powi(exponent));
        // The remainder must not underflow, and the square, if it is rounded, not overflow.
        let is_tiny = x.less_than(power(self.lowest + 2 * self.digits + 2));
        let scaled = x * power(4 * self.digits).when(is_tiny, power(-2));
        let step = |r: Real<'a>, _| (r * 0.5).mul_add((-(scaled * r)).mul_add(r, power(0)), r);
        let inverse = self.steps().fold(shading(Glsl::InverseSqrt, scaled), step);
        let rough = scaled * inverse;
        let root = self.remainder(scaled, rough, rough).mul_add(inverse * 0.5, rough);
        let root = root * power(-2 * self.digits).when(is_tiny, power(1));
        let is_own_root =
            x.builder.or(x.equals(x.constant(0.0)), x.equals(x.constant(f64::INFINITY)));
        x.when(is_own_root, x.constant(f64::NAN).when(x.less_than(x.constant(0.0)), root))
    }
}

/// A `float` that rounds to the same `half` as `x`. A driver may go by way of the nearest one.
fn round_to_odd(x: Real) -> Value {
    let (b, int) = (x.builder, Type::int(32));
    let nearest = b.cast(LLVMFPTrunc, x.value, Type::float());
    let back = x.with(b.cast(LLVMFPExt, nearest, x.value.ty()));
    let is_beyond = x.with_intrinsic("fabs", &[]).less_than(back.with_intrinsic("fabs", &[]));
    let is_inexact = b.compare_real(LLVMRealONE, x.value, back.value);
    let within = b.sub(b.bitcast(nearest, int), b.resize(is_beyond, int));
    b.bitcast(b.or(within, b.resize(is_inexact, int)), Type::float())
}

/// The bits of a `float` as a `double`, which is all that `printf` needs on a device without those.
fn promote(b: &Builder, x: Value) -> Value {
    let (long, number) = (Type::int(64), Value::i64);
    let bits = b.resize(b.bitcast(x, Type::int(32)), long);
    let (sign, size) = (b.and(bits, number(1 << 31)), b.and(bits, number(i32::MAX as u64)));
    // A subnormal number moves up until its first digit is where the exponent starts.
    let zeros = b.intrinsic("ctlz", &[size, Value::bool(false)]);
    let shift = b.intrinsic("usub.sat", &[zeros, number(63 - 23)]);
    let is_special = b.equal(b.binary(LLVMLShr, size, number(23)), number(0xff));
    let bias = b.select(is_special, number(0x7ff - 0xff), b.sub(number(1023 - 127), shift));
    let moved = b.binary(LLVMShl, size, b.add(shift, number(52 - 23)));
    let size =
        b.select(b.equal(size, number(0)), size, b.add(moved, b.binary(LLVMShl, bias, number(52))));
    b.bitcast(b.or(b.binary(LLVMShl, sign, number(32)), size), Type::double())
}
