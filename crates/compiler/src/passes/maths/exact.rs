//! The functions that have no error: remainders, and those on the parts of a number.

use super::Processor;
use super::kit::*;
use crate::ir::flow;
use crate::ir::real::{Int, Real};

pub fn fmod<'a>(p: &dyn Processor, x: Real<'a>, y: Real<'a>) -> Real<'a> {
    let (b, dividend, divisor) = (x.builder, x.abs(), y.abs());
    let is_defined = b.and(is_finite(x), divisor.greater_than(0.0));
    let mut is_long = b.and(is_defined, dividend.reaches(divisor));
    let mut rest = x.constant(f64::NAN);
    if p.fuses() {
        let quotient = dividend / divisor;
        is_long = b.and(is_long, quotient.reaches(two_to(fraction_bits(x) - 2)));
        rest = (-nearest(quotient, 1.0).0).with_intrinsic("fma", &[divisor, dividend]);
        rest = rest.except(rest.less_than(0.0), rest + divisor);
    }
    let rest = rest.except(dividend.less_than(divisor), dividend);
    lane_by_lane(p, "fmod", is_long, rest, [dividend, divisor], long_division).copysign(x)
}

/// The remainder for one finite dividend that is at least its divisor, which is above zero.
fn long_division<'a>(_: &dyn Processor, [dividend, divisor]: [Real<'a>; 2]) -> Real<'a> {
    let places = fraction_bits(dividend);
    let parts = |x: Real<'a>| {
        let exponent = x.bits() >> places;
        let exponent = exponent.except(exponent.equals(0), 1);
        (exponent, x.bits() - ((exponent - 1) << places))
    };
    let ((high, first), (low, modulus)) = (parts(dividend), parts(divisor));
    let [rest, _] = flow::iterate(first.builder, [first.value, (high - low).value], |state| {
        let [rest, left] = state.map(|value| first.with(value));
        let step = left.at_most(i64::from(dividend.width()) - places - 1);
        ([((rest << step) % modulus).value, (left - step).value], left.greater_than(step))
    });
    divisor.with_integer(first.with(rest)) * two_to(-places) * divisor.with_bits(low << places)
}

/// The remainder, and the three low bits of the quotient with its sign.
pub fn remquo<'a>(p: &dyn Processor, x: Real<'a>, y: Real<'a>) -> (Real<'a>, Int<'a>) {
    let (b, divisor) = (x.builder, y.abs());
    let (mut rest, mut quotient) = (fmod(p, x.abs(), divisor * 8.0), x.constant(0.0));
    for times in [4.0, 2.0, 1.0] {
        let fits = rest.reaches(divisor * times);
        rest = rest.except(fits, rest - divisor * times);
        quotient = quotient.except(fits, quotient + times);
    }
    let is_tie_up = b.and(rest.equals(divisor - rest), is_odd(quotient));
    let rounds_up = b.or(rest.greater_than(divisor - rest), is_tie_up);
    let quotient = quotient.except(rounds_up, (quotient + 1.0).when(quotient.less_than(7.0), 0.0));
    let quotient = flip(quotient, x.bits() ^ y.bits()).to_integer(32);
    (flip(rest.except(rounds_up, rest - divisor), x.bits()), quotient)
}

pub fn remainder<'a>(p: &dyn Processor, x: Real<'a>, y: Real<'a>) -> Real<'a> {
    remquo(p, x, y).0
}

pub fn logb<'a>(p: &dyn Processor, x: Real<'a>) -> Real<'a> {
    let (n, m) = split(p, x.abs());
    n.except(m.less_than(1.0), n - 1.0)
}

/// Zero and NaN give the lowest `int`, and infinity the highest.
pub fn ilogb<'a>(p: &dyn Processor, x: Real<'a>) -> Int<'a> {
    let n = logb(p, x);
    let exponent = n.to_integer(32).when(is_finite(n), i64::from(i32::MIN));
    exponent.except(is_infinite(x), i64::from(i32::MAX))
}

pub fn frexp<'a>(p: &dyn Processor, x: Real<'a>) -> (Real<'a>, Int<'a>) {
    let (n, m) = split(p, x.abs());
    let (is_small, is_ordinary) = (m.less_than(1.0), is_finite(n));
    let exponent = n.when(is_small, n + 1.0).when(is_ordinary, 0.0);
    (m.when(is_small, m * 0.5).copysign(x).when(is_ordinary, x), exponent.to_integer(32))
}

pub fn ldexp<'a>(p: &dyn Processor, x: Real<'a>, by: Int<'a>) -> Real<'a> {
    let (n, m) = split(p, x.abs());
    let exponent = clamp(n + x.with_integer(by), 1.5 * (bias(x) + 1) as f64);
    scale(p, m, exponent).copysign(x).when(is_finite(n), x)
}

/// The fraction and the whole part.
pub fn modf(x: Real<'_>) -> (Real<'_>, Real<'_>) {
    let nearest = rint(x.abs());
    let whole = nearest.except(nearest.greater_than(x.abs()), nearest - 1.0).copysign(x);
    ((x - whole).except(is_infinite(x), 0.0).copysign(x), whole)
}

pub fn nextafter<'a>(_: &dyn Processor, x: Real<'a>, y: Real<'a>) -> Real<'a> {
    let (b, bits) = (x.builder, x.bits());
    let grows = b.xor(y.greater_than(x), has_sign(x));
    let smallest = x.with_bits(bits.constant(1)).copysign(y);
    let next = x.with_bits((bits + 1).when(grows, bits - 1)).except(x.equals(0.0), smallest);
    next.except(x.equals(y), y).except(b.or(x.is_nan(), y.is_nan()), x + y)
}

pub fn fdim<'a>(_: &dyn Processor, x: Real<'a>, y: Real<'a>) -> Real<'a> {
    (x - y).except(y.reaches(x), 0.0)
}
