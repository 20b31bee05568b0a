//! Powers and roots.

use super::exponential::{exp_in_parts, exp2_in_parts, limit};
use super::fits::INVERSE_CBRT;
use super::kit::*;
use super::{Processor, logarithm};
use crate::ir::Value;
use crate::ir::real::Real;
use std::f64::consts::LN_2;

/// A power that the type can hold comes out exactly.
pub fn pow<'a>(p: &dyn Processor, x: Real<'a>, y: Real<'a>) -> Real<'a> {
    let power = logarithm::log_closely(p, x.abs()).times(p, y);
    let (n, m) = exp_in_parts(power);
    with_special_cases(p, x, y, scale(p, m, n), power.high.abs().less_than(limit(x)))
}

/// Its error grows with the logarithm of the result, by less than 2 ulp for each doubling.
pub fn pow_roughly<'a>(p: &dyn Processor, x: Real<'a>, y: Real<'a>) -> Real<'a> {
    let power = logarithm::log2(p, x.abs()) * y;
    let (n, m) = exp2_in_parts(power);
    with_special_cases(p, x, y, scale(p, m, n), power.abs().less_than(limit(x) / LN_2))
}

/// xʸ, given a `size` that is |x|ʸ wherever `is_moderate` holds.
fn with_special_cases<'a>(
    p: &dyn Processor,
    x: Real<'a>,
    y: Real<'a>,
    size: Real<'a>,
    is_moderate: Value,
) -> Real<'a> {
    let b = x.builder;
    let [result] = rarely(p, b.not(b.and(is_moderate, x.greater_than(0.0))), [size], || {
        let trend = (x.abs() - 1.0) * y;
        let extreme = x.constant(f64::INFINITY).when(trend.greater_than(0.0), 0.0);
        let is_one = b.or(y.equals(0.0), b.and(x.abs().equals(1.0), b.not(y.is_nan())));
        let size = size.when(is_moderate, extreme.except(trend.is_nan(), f64::NAN));
        let size = size.except(b.or(is_one, x.equals(1.0)), 1.0);
        let is_negative = b.and(x.less_than(0.0), is_finite(x));
        let is_complex = b.and(is_negative, b.not(rint(y).equals(y)));
        [size.except(is_odd(y), size.copysign(x)).except(is_complex, f64::NAN)]
    });
    result
}

/// xʸ by multiplying, if `y` is such that this is within the bounds of `pow`.
pub fn pow_of_constant(x: Real, y: f64) -> Option<Real> {
    /// Each factor adds up to an ulp, and twice that if it is a rounded reciprocal.
    const EXPONENTS: std::ops::RangeInclusive<f64> = -4.0..=8.0;
    fn repeated(x: Real, times: u32) -> Real {
        match times {
            1 => x,
            _ if times % 2 == 1 => repeated(x, times - 1) * x,
            _ => repeated(x * x, times / 2),
        }
    }
    if y == 0.0 || !EXPONENTS.contains(&y) || (2.0 * y).fract() != 0.0 {
        return None;
    }
    let whole_power = |x, times: f64| match times as i32 {
        times @ 1.. => repeated(x, times as u32),
        times => repeated(Real::constant(x, 1.0) / x, times.unsigned_abs()),
    };
    if y.fract() == 0.0 {
        return Some(whole_power(x, y));
    }
    // As bases, -0 and -∞ count as +0 and +∞.
    let x = (x + 0.0).except(x.equals(f64::NEG_INFINITY), f64::INFINITY);
    Some(match y {
        0.5 => x.sqrt(),
        0.0.. => whole_power(x, y) * x.sqrt(),
        -0.5 => x.constant(1.0) / x.sqrt(),
        _ => whole_power(x, y) / x.sqrt(),
    })
}

pub fn rsqrt<'a>(p: &dyn Processor, x: Real<'a>) -> Real<'a> {
    /// The series for (1 / √(1 - e) - 1) / e.
    const SERIES: [f64; 4] = [1.0 / 2.0, 3.0 / 8.0, 5.0 / 16.0, 35.0 / 128.0];
    let Some((y, right_bits)) = p.estimate_rsqrt(x) else { return x.constant(1.0) / x.sqrt() };
    let error = (-(x * y)).mul_add(y, 1.0);
    // For zero and infinity the estimate is exact and the error is NaN. Any number keeps them.
    let error = error.when(error.less_than(0.5), 0.5);
    let terms = (fraction_bits(x) as u32 + 3) / right_bits;
    (y * polynomial(error, &SERIES[..terms as usize])).mul_add(error, y)
}

pub fn cbrt<'a>(p: &dyn Processor, x: Real<'a>) -> Real<'a> {
    let (n, m) = split(p, x.abs());
    let (third, _) = nearest(n, 1.0 / 3.0);
    let spare = third.mul_add(-3.0, n);
    let (cube, step) = (m * power_of_two(spare), 2f64.cbrt());
    // The parabola through the inverse roots of ½, 1 and 2.
    let of_spare =
        polynomial(spare, &[1.0, (1.0 / step - step) / 2.0, (1.0 / step + step) / 2.0 - 1.0]);
    let mut inverse = INVERSE_CBRT.at(m - 1.0) * of_spare;
    if x.is_double() {
        let error = (-(cube * inverse)).mul_add(inverse * inverse, 1.0);
        inverse = (inverse * (1.0 / 3.0)).mul_add(error, inverse);
    }
    // With an exact remainder, the last step of Newton's method finds an exact root.
    let root = cube * (inverse * inverse);
    let square = Pair::product(p, root, root);
    let remainder = (-square.low).mul_add(root, less_product(p, cube, square.high, root));
    let root = remainder.mul_add(inverse * inverse * (1.0 / 3.0), root);
    (root * power_of_two(third)).copysign(x).when(is_finite(n), x).except(x.is_nan(), x)
}

pub fn hypot<'a>(_: &dyn Processor, x: Real<'a>, y: Real<'a>) -> Real<'a> {
    let (size, shift) = (x.abs() + y.abs(), by_precision(x, 90, 600));
    let safe = by_precision(x, 48, 480);
    let (is_large, is_small) = (size.greater_than(two_to(safe)), size.less_than(two_to(-safe)));
    let factor = |shift: i64| {
        x.constant(1.0).except(is_large, two_to(-shift)).except(is_small, two_to(shift))
    };
    let (u, v) = (x * factor(shift), y * factor(shift));
    let result = u.mul_add(u, v * v).sqrt() * factor(-shift);
    result.except(x.builder.or(is_infinite(x), is_infinite(y)), f64::INFINITY)
}
