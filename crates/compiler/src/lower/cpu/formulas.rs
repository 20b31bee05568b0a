//! The commonest `float` functions, as formulas without branches or tables.
//!
//! Inlined into a kernel they are faster than libmvec, whose calls spill every vector register, and
//! more accurate than its `logf`. The coefficients are minimax fits, lowest power first.

use crate::llvm::{Opcode, Type, Value};
use crate::real::Real;
use std::f64::consts::{LN_2, LOG2_E};

/// The formula for a libm function, if it has one.
pub fn named(name: &str) -> Option<fn(Real) -> Real> {
    Some(match name {
        "erf" => erf,
        "exp" => exp,
        "exp2" => exp2,
        "log" => |x| logarithm(x, |n, rest| n.mul_add(n.constant(LN_2), rest)),
        "log2" => |x| logarithm(x, |n, rest| rest.mul_add(n.constant(LOG2_E), n)),
        _ => return None,
    })
}

fn exp(x: Real) -> Real {
    /// Has so few bits that its product with an exponent is exact.
    const LN_2_HIGH: f64 = 0.693359375;
    /// (eʳ - 1 - r) / r², for |r| ≤ ln 2 / 2.
    const TAIL: [f64; 5] = [0.499999934, 0.166665205, 0.0416683899, 0.00836873558, 0.00138145597];
    let x = clamped(x, 110.0);
    let (n, whole) = nearest(x * LOG2_E);
    let r = n.mul_add(x.constant(LN_2_HIGH - LN_2), n.mul_add(x.constant(-LN_2_HIGH), x));
    scaled(polynomial(r, &TAIL).mul_add(r * r, r) + 1.0, whole)
}

fn exp2(x: Real) -> Real {
    let x = clamped(x, 160.0);
    let (n, whole) = nearest(x);
    scaled(exp2_near_zero(x - n), whole)
}

/// 2ʳ, for |r| ≤ ½.
fn exp2_near_zero(r: Real) -> Real {
    let fit = [1.0, LN_2, 0.240226479, 0.0555033247, 0.00961843736, 0.00133988744, 0.000153533618];
    polynomial(r, &fit)
}

/// Splits x into 2ⁿ · m with m near 1, and gives n and ln m to `combine`.
fn logarithm<'a>(x: Real<'a>, combine: fn(Real<'a>, Real<'a>) -> Real<'a>) -> Real<'a> {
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
    let (b, ty) = (x.builder, x.value.ty());
    let ints = integers_like(x);
    let is_subnormal = x.less_than(x.constant(f32::MIN_POSITIVE.into()));
    let bits = b.bitcast((x * 2f64.powi(23)).when(is_subnormal, x).value, ints);
    let root_half = ints.constant(std::f32::consts::FRAC_1_SQRT_2.to_bits().into());
    let exponent = b.binary(Opcode::LLVMAShr, b.sub(bits, root_half), ints.constant(23));
    let f = x.with(b.bitcast(b.sub(bits, b.mul(exponent, ints.constant(1 << 23))), ty)) - 1.0;
    let n = x.with(b.cast(Opcode::LLVMSIToFP, exponent, ty));
    let result = combine((n - 23.0).when(is_subnormal, n), polynomial(f, &TAIL).mul_add(f * f, f));

    let zero = x.constant(0.0);
    let undefined = x.constant(f64::NEG_INFINITY).when(x.equals(zero), x.constant(f64::NAN));
    result.when(x.less_than(x.constant(f64::INFINITY)), x).when(zero.less_than(x), undefined)
}

fn erf(x: Real) -> Real {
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
    let size = clamped(x, 4.0).with_intrinsic("fabs", &[]);
    let power = polynomial(size, &FAR);
    let (n, whole) = nearest(power);
    let far = (-exp2_near_zero(power - n)).mul_add(power_of_two(x, whole), x.constant(1.0));
    let near = polynomial(x * x, &NEAR).mul_add(x, x);
    far.with_intrinsic("copysign", &[x]).when(x.constant(0.92).less_than(size), near)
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
    let offset = x.constant(1.5 * 2f64.powi(23));
    let bits = |real: Real| x.builder.bitcast(real.value, integers_like(x));
    let shifted = x + offset;
    (shifted - offset, x.builder.sub(bits(shifted), bits(offset)))
}

/// x · 2ⁿ. Two factors reach the subnormal numbers and infinity.
fn scaled(x: Real, n: Value) -> Real {
    let half = x.builder.binary(Opcode::LLVMAShr, n, n.ty().constant(1));
    x * power_of_two(x, half) * power_of_two(x, x.builder.sub(n, half))
}

fn power_of_two(like: Real, n: Value) -> Real {
    let (b, ints) = (like.builder, n.ty());
    let bits = b.mul(b.add(n, ints.constant(127)), ints.constant(1 << 23));
    like.with(b.bitcast(bits, like.value.ty()))
}

fn integers_like(x: Real) -> Type {
    Type::int(32).vector(x.value.ty().lanes())
}
