//! The exponential and the hyperbolic functions.

use super::Processor;
use super::fits::{EXP, EXP2, LN_2_PARTS, LN_10_PARTS};
use super::kit::*;
use crate::ir::real::Real;
use std::f64::consts::{LN_2, LN_10, LOG2_E};

/// Beyond ± this, eˣ is zero or infinite even after a small factor.
pub fn limit(like: Real) -> f64 {
    by_precision(like, 110.0, 760.0)
}

/// n and r for which eˣ = 2ⁿ · eʳ.
fn reduced(x: Real<'_>) -> (Real<'_>, Real<'_>) {
    let (n, _) = nearest(x, LOG2_E);
    (n, reduce(x, n, LN_2_PARTS.of(x)))
}

/// n, and eʳ - 1 as an exact part and a small one.
fn reduced_closely<'a>(x: Real<'a>, low: Option<Real<'a>>) -> (Real<'a>, Pair<'a>) {
    let ((n, _), parts) = (nearest(x, LOG2_E), LN_2_PARTS.of(x));
    let high = reduce(x, n, &parts[..1]);
    let low = low.map_or(n * -parts[1], |low| reduce(low, n, &parts[1..]));
    let r = high + low;
    (n, Pair { high, low: EXP.at(r).mul_add(r * r, low) })
}

pub fn exp<'a>(p: &dyn Processor, x: Real<'a>) -> Real<'a> {
    let (n, r) = reduced(clamp(x, limit(x)));
    scale(p, EXP.at(r).mul_add(r, 1.0).mul_add(r, 1.0), n)
}

pub fn exp2<'a>(p: &dyn Processor, x: Real<'a>) -> Real<'a> {
    let (n, rest) = exp2_in_parts(clamp(x, limit(x) / LN_2));
    scale(p, rest, n)
}

/// n and m for which 2ˣ = 2ⁿ · m, where x is small.
pub fn exp2_in_parts(x: Real<'_>) -> (Real<'_>, Real<'_>) {
    let (n, _) = nearest(x, 1.0);
    (n, EXP2.at(x - n).mul_add(x - n, 1.0))
}

/// n and m for which eˣ = 2ⁿ · m, where x is within the [`limit`]. Before its last rounding m is so
/// close that it comes out exactly where it can.
pub fn exp_in_parts(x: Pair<'_>) -> (Real<'_>, Real<'_>) {
    let (n, rest) = reduced_closely(x.high, Some(x.low));
    let sum = Pair::sum(n.constant(1.0), rest.high);
    (n, sum.high + (sum.low + rest.low))
}

pub fn exp10<'a>(p: &dyn Processor, x: Real<'a>) -> Real<'a> {
    let [high, low] = [0, 1].map(|part| x.constant(LN_10_PARTS.of(x)[part]));
    let (n, m) = exp_in_parts(Pair { high, low }.times(p, clamp(x, limit(x) / LN_10)));
    scale(p, m, n)
}

/// 2⁻ⁿ, or something as negligible beside 1.
fn shrinking(n: Real) -> Real {
    power_of_two(-n.at_most(64.0))
}

pub fn expm1<'a>(p: &dyn Processor, x: Real<'a>) -> Real<'a> {
    let (n, rest) = reduced_closely(x.at_most(limit(x)).at_least(-40.0), None);
    let m = (rest.high + (x.constant(1.0) - shrinking(n))) + rest.low;
    scale(p, m, n).except(x.abs().less_than(two_to(-60)), x)
}

/// (eˣ + `sign` · e⁻ˣ) / 2, for x ≥ 0. From the parts of eʳ, it needs no division.
fn hyperbolic<'a>(p: &dyn Processor, x: Real<'a>, sign: f64) -> Real<'a> {
    let (n, r) = reduced(x.at_most(limit(x)));
    let (square, mirrored) = (r * r, shrinking(n + n));
    let (even, odd) = even_and_odd(square, EXP.of(x));
    let [of_cosh, of_sinh] = [sign, -sign].map(|sign| mirrored.mul_add(sign, 1.0));
    let small = (even * of_cosh + odd * r * of_sinh) * square;
    scale(p, r.mul_add(of_sinh, small) + of_cosh, n - 1.0)
}

pub fn cosh<'a>(p: &dyn Processor, x: Real<'a>) -> Real<'a> {
    hyperbolic(p, x.abs(), 1.0)
}

pub fn sinh<'a>(p: &dyn Processor, x: Real<'a>) -> Real<'a> {
    hyperbolic(p, x.abs(), -1.0).copysign(x).except(x.abs().less_than(two_to(-60)), x)
}

pub fn tanh<'a>(_: &dyn Processor, x: Real<'a>) -> Real<'a> {
    let (n, r) = reduced((x.abs() * 2.0).at_most(40.0));
    let factor = power_of_two(n);
    let growth = EXP.at(r).mul_add(r * r, r).mul_add(factor, factor - 1.0);
    (growth / (growth + 2.0)).copysign(x)
}
