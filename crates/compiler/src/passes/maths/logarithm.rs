//! The logarithms, and the inverse hyperbolic functions.

use super::Processor;
use super::fits::{ATANH, ATANH_CLOSELY, LN_2_PARTS, LOG, LOG10_2_PARTS};
use super::kit::*;
use crate::ir::real::Real;
use std::f64::consts::{LN_2, LOG2_E, LOG10_E};

/// ln(1 + f) - f + `term`, for f from -¼ to ½.
fn tail<'a>(f: Real<'a>, term: Real<'a>) -> Real<'a> {
    if !f.is_double() {
        return polynomial(f, &LOG).mul_add(f * f, term);
    }
    // ln(1 + f) = 2 atanh s = f - s (f - …), which keeps the rounding of s out of the first term.
    let s = f / (f + 2.0);
    s.mul_add(ATANH.at(s * s).mul_add(s * s, -f), term)
}

/// n and ln m, for which x = 2ⁿ · m.
fn in_parts<'a>(p: &dyn Processor, x: Real<'a>) -> (Real<'a>, Real<'a>) {
    let (n, m) = split(p, x);
    (n, tail(m - 1.0, m - 1.0))
}

pub fn log<'a>(p: &dyn Processor, x: Real<'a>) -> Real<'a> {
    let (n, rest) = in_parts(p, x);
    n.mul_add(LN_2, rest)
}

pub fn log2<'a>(p: &dyn Processor, x: Real<'a>) -> Real<'a> {
    let (n, rest) = in_parts(p, x);
    rest.mul_add(LOG2_E, n)
}

pub fn log10<'a>(p: &dyn Processor, x: Real<'a>) -> Real<'a> {
    let ((n, m), parts) = (split(p, x), LOG10_2_PARTS.of(x));
    let f = m - 1.0;
    let small = tail(f, x.constant(-0.0)).mul_add(LOG10_E, n * parts[1]);
    n.mul_add(parts[0], f.mul_add(LOG10_E, small))
}

/// ln x with so many more bits that its product with an exponent is still precise.
pub fn log_closely<'a>(p: &dyn Processor, x: Real<'a>) -> Pair<'a> {
    let ((n, m), parts) = (split(p, x), LN_2_PARTS.of(x));
    let (f, inverse) = (m - 1.0, x.constant(1.0) / (m + 1.0));
    // ln m = 2 atanh s, where s = f / (2 + f), and `lost` is what rounding takes from s.
    let s = f * inverse;
    let lost = less_product(p, s.mul_add(-2.0, f), s, f) * inverse;
    let square = Pair::product(p, s, s);
    let (z, whole) = (square.high, n * parts[0]);
    let first = s.mul_add(2.0, whole);
    let small = n.mul_add(parts[1], s.mul_add(2.0, whole - first));
    let small = lost.mul_add(z.mul_add(2.0, 2.0), small);
    if !x.is_double() {
        let cubic = ATANH_CLOSELY.at(z).mul_add(z, 2.0 / 3.0);
        return Pair::sum(first, cubic.mul_add(z * s, small));
    }
    // The exponents of `double` are so large that the cubic term needs the extra bits too.
    const TWO_THIRDS_LOST: f64 = f64::EPSILON / 6.0;
    let cube = square.times(p, s);
    let factor = Pair::sum(x.constant(2.0 / 3.0), ATANH_CLOSELY.at(z).mul_add(z, TWO_THIRDS_LOST));
    let cubic = cube.times(p, factor.high);
    let second = Pair::sum(first, cubic.high);
    Pair::sum(second.high, cube.high.mul_add(factor.low, cubic.low) + (small + second.low))
}

/// ln(1 + x) + `doublings` · ln 2.
fn log1p_doubled<'a>(p: &dyn Processor, x: Real<'a>, doublings: Real<'a>) -> Real<'a> {
    let (sum, parts) = (x + 1.0, LN_2_PARTS.of(x));
    let (n, m) = split(p, sum);
    let n = n + doublings;
    let lost = ((x - (sum - 1.0)) / sum).when(is_finite(n), 0.0);
    n.mul_add(parts[0], tail(m - 1.0, n.mul_add(parts[1], lost)) + (m - 1.0))
}

pub fn log1p<'a>(p: &dyn Processor, x: Real<'a>) -> Real<'a> {
    log1p_doubled(p, x, x.constant(-0.0)).copysign(x)
}

/// ln(1 + `excess`), which for a large x is ln 2x, where `excess` may have overflowed.
fn towards_twice<'a>(p: &dyn Processor, x: Real<'a>, excess: Real<'a>) -> Real<'a> {
    let is_large = x.greater_than(two_to(60));
    log1p_doubled(p, x.when(is_large, excess), x.constant(1.0).when(is_large, 0.0))
}

pub fn asinh<'a>(p: &dyn Processor, x: Real<'a>) -> Real<'a> {
    let excess = x.abs() + x * x / (x.mul_add(x, 1.0).sqrt() + 1.0);
    towards_twice(p, x.abs(), excess).copysign(x)
}

pub fn acosh<'a>(p: &dyn Processor, x: Real<'a>) -> Real<'a> {
    let t = x - 1.0;
    towards_twice(p, x, t + t.mul_add(t, t + t).sqrt()).except(x.less_than(1.0), f64::NAN)
}

pub fn atanh<'a>(p: &dyn Processor, x: Real<'a>) -> Real<'a> {
    let size = x.abs();
    let result = (log1p(p, (size + size) / (-size + 1.0)) * 0.5).copysign(x);
    result.except(size.greater_than(1.0), f64::NAN)
}
