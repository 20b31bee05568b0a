//! The commonest functions, as formulas without branches or tables in memory.
//!
//! Inlined into a kernel they are faster than libmvec, whose calls spill every vector register, and
//! more accurate than its `logf`. Coefficients are lowest power first: minimax fits for `float`,
//! and series for `double`.

use super::{avx512, piecewise};
use crate::ir::real::Real;
use crate::ir::{Opcode, Type, Value};
use falx_image::Isa;
use std::f64::consts::{FRAC_2_SQRT_PI, LN_2, LOG2_E, SQRT_2};

/// The formula for a libm function of one argument, if it has one for this type.
pub fn named(name: &str, ty: Type) -> Option<fn(Isa, Real) -> Real> {
    Some(match (name, ty.scalar() == Type::double()) {
        ("erf", false) => erf,
        ("exp", false) => exp,
        ("exp", true) => exp_double,
        ("exp2", false) => exp2,
        ("log", false) => |isa, x| logarithm(isa, x, |n, rest| n.mul_add(n.constant(LN_2), rest)),
        ("log", true) => log_double,
        ("log2", false) => {
            |isa, x| logarithm(isa, x, |n, rest| rest.mul_add(n.constant(LOG2_E), n))
        }
        _ => return None,
    })
}

/// ln 2 in two parts, the first of which has so few bits that its product with an exponent is exact.
const LN_2_PARTS: [f64; 2] = [0.693_147_180_369_123_8, 1.908_214_929_270_587_7e-10];

fn exp_double(isa: Isa, x: Real) -> Real {
    let x = clamped(x, 800.0);
    let (n, whole) = nearest(x * LOG2_E);
    let r = LN_2_PARTS.into_iter().fold(x, |rest, part| n.mul_add(x.constant(-part), rest));
    scaled(isa, polynomial(r, &exp_series(1.0, 14)[2..]).mul_add(r * r, r) + 1.0, (n, whole))
}

/// The first terms of the series for e^(`factor` · x).
fn exp_series(factor: f64, terms: u32) -> Vec<f64> {
    let later = (1..terms).scan(1.0, |term, power| {
        *term *= factor / f64::from(power);
        Some(*term)
    });
    std::iter::once(1.0).chain(later).collect()
}

fn log_double(isa: Isa, x: Real) -> Real {
    let (n, f) = exponent_and_rest(isa, x);
    let [high, low] = LN_2_PARTS.map(|part| x.constant(part));
    // ln(1 + f) = 2 atanh s = f - s (f - tail), which keeps the rounding of s out of the first term.
    let s = f / (f + 2.0);
    let tail = polynomial(s * s, &atanh_series(2.0, 11)[1..]) * (s * s);
    within_domain(isa, x, n.mul_add(high, s.mul_add(tail - f, n * low) + f))
}

/// The first terms of the series for `factor` · atanh(s) / s, in terms of s².
fn atanh_series(factor: f64, terms: u32) -> Vec<f64> {
    (0..terms).map(|term| factor / f64::from(2 * term + 1)).collect()
}

/// Whether [`pow`] is right for these arguments: both are finite, and x is above zero.
pub fn suits_pow(x: Real, y: Real) -> Value {
    let is_finite =
        |real: Real| real.with_intrinsic("fabs", &[]).less_than(x.constant(f64::INFINITY));
    x.builder.and(x.constant(0.0).less_than(x), x.builder.and(is_finite(x), is_finite(y)))
}

/// xʸ for `float`. It works in `double`, so that a power that is a `float` comes out exactly.
pub fn pow<'a>(isa: Isa, x: Real<'a>, y: Real<'a>) -> Real<'a> {
    let (b, ty) = (x.builder, x.value.ty());
    let wide = |real: Real| {
        x.with(b.cast(Opcode::LLVMFPExt, real.value, Type::double().vector(ty.lanes())))
    };
    let (n, f) = exponent_and_rest(isa, x);
    let (inverse, f) = (wide(x.constant(1.0) / (f + 2.0)), wide(f));
    let rough = f * inverse;
    let s = (-rough).mul_add(f + 2.0, f).mul_add(inverse, rough);
    let log2 = polynomial(s * s, &atanh_series(2.0 * LOG2_E, 6)).mul_add(s, wide(n));
    let power = clamped(log2 * wide(y), 200.0);
    let (n, whole) = nearest(power);
    let result = polynomial(power - n, &exp_series(LN_2, 9)) * power_of_two(power, whole);
    x.with(b.cast(Opcode::LLVMFPTrunc, result.value, ty))
}

fn exp(isa: Isa, x: Real) -> Real {
    /// Has so few bits that its product with an exponent is exact.
    const LN_2_HIGH: f64 = 0.693359375;
    /// (eʳ - 1 - r) / r², for |r| ≤ ln 2 / 2.
    const TAIL: [f64; 5] = [0.499999934, 0.166665205, 0.0416683899, 0.00836873558, 0.00138145597];
    let x = clamped(x, 110.0);
    let (n, whole) = nearest(x * LOG2_E);
    let r = n.mul_add(x.constant(LN_2_HIGH - LN_2), n.mul_add(x.constant(-LN_2_HIGH), x));
    scaled(isa, polynomial(r, &TAIL).mul_add(r * r, r) + 1.0, (n, whole))
}

fn exp2(isa: Isa, x: Real) -> Real {
    let x = clamped(x, 160.0);
    let (n, whole) = nearest(x);
    scaled(isa, exp2_near_zero(x - n), (n, whole))
}

/// 2ʳ, for |r| ≤ ½.
fn exp2_near_zero(r: Real) -> Real {
    let fit = [1.0, LN_2, 0.240226479, 0.0555033247, 0.00961843736, 0.00133988744, 0.000153533618];
    polynomial(r, &fit)
}

/// Splits x into 2ⁿ · m with m near 1, and gives n and ln m to `combine`.
fn logarithm<'a>(isa: Isa, x: Real<'a>, combine: fn(Real<'a>, Real<'a>) -> Real<'a>) -> Real<'a> {
    /// (ln(1 + f) - f) / f², for 1 + f between √½ and √2.
    const TAIL: [f64; 9] = [
        -0.499999883,
        0.333333256,
        -0.250015833,
        0.200019766,
        -0.166090777,
        0.141817788,
        -0.13242976,
        0.129046905,
        -0.0762210897,
    ];
    let (n, f) = exponent_and_rest(isa, x);
    within_domain(isa, x, combine(n, polynomial(f, &TAIL).mul_add(f * f, f)))
}

/// n and f for which x = 2ⁿ (1 + f), with 1 + f between √½ and √2.
fn exponent_and_rest(isa: Isa, x: Real<'_>) -> (Real<'_>, Real<'_>) {
    if isa == Isa::Avx512 {
        let (n, m) = avx512::exponent_and_mantissa(x);
        let is_large = x.constant(SQRT_2).less_than(m);
        return ((n + 1.0).when(is_large, n), (m * 0.5).when(is_large, m) - 1.0);
    }
    let (b, ty, ints, places) = (x.builder, x.value.ty(), integers_like(x), fraction_bits(x));
    let is_subnormal = x.less_than(x.constant(2f64.powi(1 - bias(x))));
    let bits = b.bitcast((x * 2f64.powi(places)).when(is_subnormal, x).value, ints);
    let root_half = b.bitcast(x.constant(std::f64::consts::FRAC_1_SQRT_2).value, ints);
    let exponent = b.binary(Opcode::LLVMAShr, b.sub(bits, root_half), ints.constant(places.into()));
    let f = x.with(b.bitcast(b.sub(bits, b.mul(exponent, ints.constant(1 << places))), ty)) - 1.0;
    let exponent = b.resize(exponent, Type::int(32).vector(ty.lanes()));
    let n = x.with(b.cast(Opcode::LLVMSIToFP, exponent, ty));
    ((n - f64::from(places)).when(is_subnormal, n), f)
}

/// The logarithm of x, given its `result` for a positive, finite x.
fn within_domain<'a>(isa: Isa, x: Real<'a>, result: Real<'a>) -> Real<'a> {
    // There, the exponent and the mantissa have carried the special values into the result.
    if isa == Isa::Avx512 {
        return result;
    }
    let zero = x.constant(0.0);
    let undefined = x.constant(f64::NEG_INFINITY).when(x.equals(zero), x.constant(f64::NAN));
    result.when(x.less_than(x.constant(f64::INFINITY)), x).when(zero.less_than(x), undefined)
}

fn erf(isa: Isa, x: Real) -> Real {
    /// erf(x) / x - 1 in terms of x², for |x| ≤ 0.92.
    const NEAR: [f64; 6] =
        [0.128379152, -0.376125056, 0.11281926, -0.026770187, 0.00499793314, -0.000601303905];
    /// log₂ erfc(x), from there to 4, where erf rounds to 1.
    const FAR: [f64; 7] = [
        -0.000282299261,
        -1.62689204,
        -0.919259661,
        -0.149941607,
        0.0320666714,
        -0.00439043562,
        0.000282677787,
    ];
    if isa == Isa::Avx512 {
        /// Puts the middle of the last piece where erf rounds to 1.
        const WIDTH: f64 = 17.0 / 64.0;
        let (size, last) = (x.with_intrinsic("fabs", &[]), x.constant(15.0 * WIDTH));
        let size = last.when(last.less_than(size), size);
        return piecewise::evaluate(exact_erf, WIDTH, size).with_intrinsic("copysign", &[x]);
    }
    let size = clamped(x, 4.0).with_intrinsic("fabs", &[]);
    let power = polynomial(size, &FAR);
    let (n, whole) = nearest(power);
    let far = (-exp2_near_zero(power - n)).mul_add(power_of_two(x, whole), x.constant(1.0));
    let near = polynomial(x * x, &NEAR).mul_add(x, x);
    far.with_intrinsic("copysign", &[x]).when(x.constant(0.92).less_than(size), near)
}

/// From the series that has no cancellation, for |x| below 5.
fn exact_erf(x: f64) -> f64 {
    let terms = (1..200).scan(x, |term, n| {
        *term *= 2.0 * x * x / f64::from(2 * n + 1);
        Some(*term)
    });
    FRAC_2_SQRT_PI * (-x * x).exp() * (x + terms.sum::<f64>())
}

fn polynomial<'a>(x: Real<'a>, coefficients: &[f64]) -> Real<'a> {
    let terms = coefficients.iter().rev().map(|&coefficient| x.constant(coefficient));
    terms.reduce(|higher, term| higher.mul_add(x, term)).expect("it has coefficients")
}

/// Within ±`limit`. A NaN stays a NaN.
fn clamped(x: Real, limit: f64) -> Real {
    let (low, high) = (x.constant(-limit), x.constant(limit));
    let x = high.when(high.less_than(x), x);
    low.when(x.less_than(low), x)
}

/// The nearest whole number to a small x, as a float and as an integer.
fn nearest(x: Real<'_>) -> (Real<'_>, Value) {
    // At this size, the last place of a float is 1.
    let offset = x.constant(1.5 * 2f64.powi(fraction_bits(x)));
    let bits = |real: Real| x.builder.bitcast(real.value, integers_like(x));
    let shifted = x + offset;
    (shifted - offset, x.builder.sub(bits(shifted), bits(offset)))
}

/// x · 2ⁿ. Two factors reach the subnormal numbers and infinity.
fn scaled<'a>(isa: Isa, x: Real<'a>, (real, n): (Real<'a>, Value)) -> Real<'a> {
    if isa == Isa::Avx512 {
        return avx512::scaled(x, real);
    }
    let half = x.builder.binary(Opcode::LLVMAShr, n, n.ty().constant(1));
    x * power_of_two(x, half) * power_of_two(x, x.builder.sub(n, half))
}

fn power_of_two(like: Real, n: Value) -> Real {
    let (b, ints) = (like.builder, n.ty());
    let bits =
        b.mul(b.add(n, ints.constant(bias(like).into())), ints.constant(1 << fraction_bits(like)));
    like.with(b.bitcast(bits, like.value.ty()))
}

fn is_double(x: Real) -> bool {
    x.value.ty().scalar() == Type::double()
}

fn fraction_bits(x: Real) -> i32 {
    if is_double(x) { 52 } else { 23 }
}

fn bias(x: Real) -> i32 {
    if is_double(x) { 1023 } else { 127 }
}

fn integers_like(x: Real) -> Type {
    Type::int(if is_double(x) { 64 } else { 32 }).vector(x.value.ty().lanes())
}
