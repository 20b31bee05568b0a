//! The error functions and the gamma functions.

use super::exponential::{exp_in_parts, exp2_in_parts};
use super::fits::{ERF_FAR, ERF_NEAR, ERFC, INVERSE_GAMMA, LOG_GAMMA, SIN_WIDELY, STIRLING};
use super::kit::*;
use super::logarithm::log;
use super::{Processor, piecewise};
use crate::ir::flow;
use crate::ir::real::Real;
use std::f64::consts::{FRAC_1_PI, FRAC_2_SQRT_PI, PI, TAU};

pub fn erf<'a>(p: &dyn Processor, x: Real<'a>) -> Real<'a> {
    /// Puts the middle of the last piece where a `float` erf rounds to 1.
    const WIDTH: f64 = 17.0 / 64.0;
    let by_pieces = || piecewise::evaluate(p, exact_erf, WIDTH, x.abs().at_most(15.0 * WIDTH));
    if let Some(result) = (!x.is_double()).then(by_pieces).flatten() {
        return result.copysign(x);
    }
    let (n, m) = exp2_in_parts(ERF_FAR.at(x.abs().at_most(by_precision(x, 4.0, 6.0)) - 1.0));
    let far = (-m).mul_add(power_of_two(n), 1.0).copysign(x);
    far.when(x.abs().greater_than(1.0), ERF_NEAR.at(x * x).mul_add(x, x))
}

/// From the series that has no cancellation, for |x| below 5.
fn exact_erf(x: f64) -> f64 {
    let terms = (1..100).scan(x, |term, n| {
        *term *= 2.0 * x * x / f64::from(2 * n + 1);
        Some(*term)
    });
    FRAC_2_SQRT_PI * (-x * x).exp() * (x + terms.sum::<f64>())
}

pub fn erfc<'a>(p: &dyn Processor, x: Real<'a>) -> Real<'a> {
    let size = x.abs().at_most(by_precision(x, 10.4, 27.5));
    let inverse = x.constant(1.0) / (size + 3.0);
    let (n, m) = exp_in_parts(Pair::product(p, -size, size));
    let tail = scale(p, ERFC.at(size.mul_add(inverse, -0.5)) * inverse * m, n);
    tail.except(x.less_than(0.0), -tail + 2.0).except(size.less_than(two_to(-60)), 1.0)
}

/// From Γ(1 + f) by the recurrence, whose product is kept so closely that factorials are exact.
pub fn tgamma<'a>(p: &dyn Processor, x: Real<'a>) -> Real<'a> {
    let (b, n) = (x.builder, rint(x));
    let (f, rises) = (x.when(n.equals(0.0), x - n), n.greater_than(0.0));
    // With so many factors the result is infinite or zero, and the shift keeps their product finite.
    let (most, shift) = by_precision(x, (45.0, 70), (190.0, 400));
    let count = (n - 1.0).when(rises, -n).at_most(most);
    let start = x.constant(two_to(-shift)).when(count.greater_than(20.0), 1.0);
    let first = [f.when(rises, -f) + 1.0, count, start, x.constant(0.0)].map(|real| real.value);
    let [.., high, low] = flow::iterate(b, first, |state| {
        let [factor, left, high, low] = state.map(|value| x.with(value));
        let next = Pair { high, low }.times(p, factor.when(left.greater_than(0.0), 1.0));
        let state = [factor + 1.0, left - 1.0, next.high, next.low];
        (state.map(|real| real.value), any(b, left.greater_than(1.0)))
    });
    let (product, inverse) = (x.with(high) + x.with(low), INVERSE_GAMMA.at(f).mul_add(f, 1.0));
    let fallen = start / (product * inverse * f).except(is_odd(n), -(product * inverse * f));
    let is_pole = b.and(f.equals(0.0), n.less_than(0.0));
    let result = (product / inverse / start).when(rises, fallen.except(is_pole, f64::NAN));
    result.except(x.equals(f64::INFINITY), x)
}

/// Beside its roots below zero, only its absolute error is small.
pub fn lgamma<'a>(p: &dyn Processor, x: Real<'a>) -> Real<'a> {
    const STIRLING_FROM: f64 = 7.5;
    let is_reflected = x.less_than(-0.5);
    let a = (-x).when(is_reflected, x);
    let (n, is_large) = (rint(a), a.reaches(STIRLING_FROM));
    let f = a - n;

    // The recurrence leads from Γ(2 + f) up or down to Γ(a).
    let factors =
        (2..STIRLING_FROM as i32).map(f64::from).map(|k| (f + k).when(n.greater_than(k), 1.0));
    let up = factors.reduce(|product, factor| product * factor).expect("there are factors");
    let (falls, down) = (n.less_than(2.0), a.except(n.equals(0.0), a.mul_add(a, a).abs()));
    let logarithm = log(p, a.when(is_large, down.when(falls, up)));
    let small = LOG_GAMMA.at(f).mul_add(f, (-logarithm).when(falls, logarithm));

    let inverse = x.constant(1.0) / a;
    let rest = STIRLING.at(inverse * inverse).mul_add(inverse, (TAU.ln() - 1.0) / 2.0);
    let direct = (a - 0.5).mul_add(logarithm - 1.0, rest).when(is_large, small);
    let [result] = rarely(p, is_reflected, [direct], || {
        let sine = odd_function(f.abs() * PI, &SIN_WIDELY);
        let reflected = -log(p, sine * FRAC_1_PI * a) - direct;
        [reflected.except(n.equals(a), f64::INFINITY).when(is_reflected, direct)]
    });
    result
}
