//! The circular functions and their inverses.
//!
//! `sin`, `cos` and `tan` differ only in their last steps, so LLVM shares the rest between them.

use super::Processor;
use super::fits::{
    ASIN, ATAN, COS, HALF_PI_PARTS, HALF_PI_SHORT_PARTS, SIN, SIN_WIDELY, TWO_OVER_PI,
};
use super::kit::*;
use crate::ir::Value;
use crate::ir::real::{Int, Real};
use std::f64::consts::{FRAC_1_PI, FRAC_2_PI, FRAC_PI_2, FRAC_PI_4, PI};

/// An angle, as a number of quarter turns and the sine and the cosine of the rest.
#[derive(Clone, Copy)]
struct Angle<'a> {
    quarters: Int<'a>,
    sine: Real<'a>,
    cosine: Real<'a>,
}

impl<'a> Angle<'a> {
    fn new(quarters: Int<'a>, rest: Real<'a>) -> Self {
        let square = rest * rest;
        let cosine = COS.at(square).mul_add(square, 1.0);
        Self { quarters, sine: odd_function(rest, &SIN), cosine }
    }

    /// By Cody and Waite's method, for x ≥ 0. It also tells where x is too large for that.
    fn near(p: &dyn Processor, x: Real<'a>) -> (Self, Value) {
        let (n, quarters) = nearest(x, FRAC_2_PI);
        let limit = if p.fuses() { by_precision(x, 20, 40) } else { by_precision(x, 12, 22) };
        (Self::new(quarters, reduce(x, n, half_pi(p, x))), x.reaches(two_to(limit)))
    }

    /// By Payne and Hanek's method, for one x that is too large for the other.
    fn far(p: &dyn Processor, x: Real<'a>) -> Self {
        const LOW_HALF: i64 = 0xffff_ffff;
        let (bits, places) = (x.bits().resized(64), fraction_bits(x));
        let mantissa = (bits & ((1 << places) - 1)) | (1 << places);
        // Earlier bits of 2/π only give whole turns, and later ones are negligible.
        let start = (bits >> places) + (30 - bias(x) - places);
        let (length, skips) = by_precision(x, (3, &[4, 2, 1][..]), (6, &[16, 8, 4, 2, 1][..]));
        let mut words: Vec<_> = TWO_OVER_PI.map(|word| bits.constant(word.into())).into();
        for &skip in skips {
            let stays = ((start >> 5) & skip as i64).equals(0);
            words = (0..length + skip).map(|at| words[at].when(stays, words[at + skip])).collect();
        }
        let window = |at: usize| (((words[at] << 32) | words[at + 1]) << (start & 31)) >> 32;

        // The product, in words from the lowest up. The highest has the quarter turns in two bits.
        let (mut product, mut carry) = (Vec::new(), bits.constant(0));
        for word in (0..length).rev().map(window) {
            let low = (mantissa & LOW_HALF) * word + (carry & LOW_HALF);
            carry = (mantissa >> 32) * word + (carry >> 32) + (low >> 32);
            product.push(low & LOW_HALF);
        }
        let rounded = ((product[length - 1] << 32) | product[length - 2]) + (1 << 61);
        let fraction = (rounded & ((1 << 62) - 1)) - (1 << 61);
        let below = (product[length - 3] << 30) | (product[length.saturating_sub(4)] >> 2);

        let high = x.with_integer(fraction);
        let low = x.with_integer(fraction - high.to_integer(64));
        let low = x.with_integer(below).mul_add(two_to(-62), low);
        let parts = HALF_PI_PARTS.of(x);
        let rest = Pair { high, low }.times(p, x.constant(parts[0]));
        let rest = (rest.high + high.mul_add(parts[1], rest.low)) * two_to(-62);
        Self::new((rounded >> 62).resized(x.width()), rest.when(is_finite(x), f64::NAN))
    }

    fn is_even(self) -> Value {
        (self.quarters & 1).equals(0)
    }

    /// The sine, `further` quarter turns on.
    fn sin(self, further: Int<'a>) -> Real<'a> {
        let turned = Self { quarters: self.quarters + further, ..self };
        let size = self.sine.when(turned.is_even(), self.cosine);
        flip(size, turned.quarters << i64::from(size.width() - 2))
    }
}

fn half_pi(p: &dyn Processor, like: Real) -> &'static [f64] {
    if p.fuses() { HALF_PI_PARTS.of(like) } else { HALF_PI_SHORT_PARTS.of(like) }
}

/// sin(|x| + `further` · π/2).
fn sine_of_size<'a>(p: &dyn Processor, x: Real<'a>, further: i64) -> Real<'a> {
    let (angle, is_far) = Angle::near(p, x.abs());
    let further = x.bits().constant(further);
    let arguments = [x.abs(), x.with_integer(further)];
    lane_by_lane(p, "sin", is_far, angle.sin(further), arguments, |p, [x, further]| {
        Angle::far(p, x).sin(further.to_integer(x.width()))
    })
}

pub fn sin<'a>(p: &dyn Processor, x: Real<'a>) -> Real<'a> {
    flip(sine_of_size(p, x, 0), x.bits())
}

pub fn cos<'a>(p: &dyn Processor, x: Real<'a>) -> Real<'a> {
    sine_of_size(p, x, 1)
}

pub fn tan<'a>(p: &dyn Processor, x: Real<'a>) -> Real<'a> {
    fn quotient(angle: Angle) -> Real {
        let Angle { sine, cosine, .. } = angle;
        sine.when(angle.is_even(), -cosine) / cosine.when(angle.is_even(), sine)
    }
    let (angle, is_far) = Angle::near(p, x.abs());
    let of_size = lane_by_lane(p, "tan", is_far, quotient(angle), [x.abs()], |p, [x]| {
        quotient(Angle::far(p, x))
    });
    flip(of_size, x.bits())
}

/// sin(x + `half_turns` · π) from one polynomial and with no branch. Beyond the range of
/// [`Angle::near`] it loses precision, but stays between -1 and 1.
fn sine_roughly<'a>(p: &dyn Processor, x: Real<'a>, half_turns: f64) -> Real<'a> {
    let (n, whole) = match half_turns {
        0.0 => nearest(x, FRAC_1_PI),
        _ => nearest(x.mul_add(FRAC_1_PI, half_turns), 1.0),
    };
    let parts = half_pi(p, x);
    let doubled: Vec<_> = parts[..parts.len() - 1].iter().map(|part| 2.0 * part).collect();
    let sine = odd_function(reduce(x, n - half_turns, &doubled), &SIN_WIDELY);
    flip(clamp(sine, 1.0), whole << i64::from(x.width() - 1))
}

pub fn sin_roughly<'a>(p: &dyn Processor, x: Real<'a>) -> Real<'a> {
    sine_roughly(p, x, 0.0)
}

pub fn cos_roughly<'a>(p: &dyn Processor, x: Real<'a>) -> Real<'a> {
    sine_roughly(p, x, 0.5)
}

/// Whether |x| is over ½, and there asin √((1 - |x|) / 2), but elsewhere asin |x|.
fn small_arcsine(x: Real<'_>) -> (Value, Real<'_>) {
    let is_steep = x.abs().greater_than(0.5);
    let square = x.abs().mul_add(-0.5, 0.5).when(is_steep, x * x);
    let root = square.sqrt().when(is_steep, x.abs());
    (is_steep, ASIN.at(square).mul_add(square * root, root))
}

/// `quarters` · π/2 - x.
fn short_of(quarters: f64, x: Real) -> Real {
    let parts = HALF_PI_PARTS.of(x);
    x.constant(quarters * parts[0]) - (x - quarters * parts[1])
}

pub fn asin<'a>(_: &dyn Processor, x: Real<'a>) -> Real<'a> {
    let (is_steep, angle) = small_arcsine(x);
    short_of(1.0, angle + angle).when(is_steep, angle).copysign(x)
}

pub fn acos<'a>(_: &dyn Processor, x: Real<'a>) -> Real<'a> {
    let (is_steep, angle) = small_arcsine(x);
    let steep = (angle + angle).except(x.less_than(0.0), short_of(2.0, angle + angle));
    steep.when(is_steep, short_of(1.0, angle.copysign(x)))
}

/// The angle of a point in the first quadrant.
fn first_quadrant<'a>(y: Real<'a>, x: Real<'a>) -> Real<'a> {
    let is_steep = y.greater_than(x);
    let angle = odd_function(x.when(is_steep, y) / y.when(is_steep, x), &ATAN);
    (-angle + FRAC_PI_2).when(is_steep, angle).except(y.equals(x), FRAC_PI_4)
}

pub fn atan<'a>(_: &dyn Processor, x: Real<'a>) -> Real<'a> {
    first_quadrant(x.abs(), x.constant(1.0)).copysign(x)
}

pub fn atan2<'a>(_: &dyn Processor, y: Real<'a>, x: Real<'a>) -> Real<'a> {
    let angle = first_quadrant(y.abs(), x.abs()).except((y.abs() + x.abs()).equals(0.0), 0.0);
    angle.except(has_sign(x), -angle + PI).copysign(y)
}
