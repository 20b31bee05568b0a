//! The steps that formulas are made of. Each works on `float` and on `double`, alone or in vectors.

use super::Processor;
use crate::ir::real::{self, Int, Real};
use crate::ir::{Builder, Linkage, Type, Value, flow};

/// Constants for each precision.
pub struct Table {
    pub float: &'static [f64],
    pub double: &'static [f64],
}

impl Table {
    pub fn of(&self, like: Real) -> &'static [f64] {
        if like.is_double() { self.double } else { self.float }
    }

    /// The polynomial that has these coefficients.
    pub fn at<'a>(&self, x: Real<'a>) -> Real<'a> {
        polynomial(x, self.of(x))
    }
}

/// The even and the odd terms of a long one run side by side, which halves the wait for it.
pub fn polynomial<'a>(x: Real<'a>, coefficients: &[f64]) -> Real<'a> {
    if coefficients.len() <= 7 {
        return horner(x, coefficients.iter());
    }
    let (even, odd) = even_and_odd(x * x, &coefficients[1..]);
    odd.mul_add(x, even).mul_add(x, coefficients[0])
}

/// E and O for which a polynomial in x is E + x · O.
pub fn even_and_odd<'a>(square: Real<'a>, coefficients: &[f64]) -> (Real<'a>, Real<'a>) {
    let every_other = |first: usize| horner(square, coefficients[first..].iter().step_by(2));
    (every_other(0), every_other(1))
}

fn horner<'a, 'b>(x: Real<'a>, terms: impl DoubleEndedIterator<Item = &'b f64>) -> Real<'a> {
    let terms = terms.rev().map(|&coefficient| x.constant(coefficient));
    terms.reduce(|higher, term| higher.mul_add(x, term)).expect("it has coefficients")
}

/// x + x³ · tail(x²).
pub fn odd_function<'a>(x: Real<'a>, tail: &Table) -> Real<'a> {
    let square = x * x;
    tail.at(square).mul_add(square * x, x)
}

pub fn by_precision<T>(like: Real, float: T, double: T) -> T {
    if like.is_double() { double } else { float }
}

pub fn fraction_bits(like: Real) -> i64 {
    real::fraction_bits(like.width()).into()
}

pub fn bias(like: Real) -> i64 {
    by_precision(like, 127, 1023)
}

pub fn two_to(power: i64) -> f64 {
    2f64.powi(power as i32)
}

pub fn clamp(x: Real, limit: f64) -> Real {
    x.at_most(limit).at_least(-limit)
}

pub fn is_finite(x: Real) -> Value {
    x.abs().less_than(f64::INFINITY)
}

pub fn is_infinite(x: Real) -> Value {
    x.abs().equals(f64::INFINITY)
}

/// Whether its sign bit is set.
pub fn has_sign(x: Real) -> Value {
    (x.bits() >> i64::from(x.width() - 1)).equals(1)
}

/// x, negated where the highest bit of `sign` is set.
pub fn flip<'a>(x: Real<'a>, sign: Int<'a>) -> Real<'a> {
    x.with_bits(x.bits() ^ (sign & (1 << (x.width() - 1))))
}

/// The nearest whole number to any x.
pub fn rint(x: Real) -> Real {
    x.with_intrinsic("rint", &[])
}

pub fn is_odd(x: Real) -> Value {
    rint(x * 0.5).mul_add(-2.0, x).abs().equals(1.0)
}

/// A small number that is added to this is rounded to a whole one, which shows in the low bits.
pub fn rounder(like: Real) -> f64 {
    1.5 * two_to(fraction_bits(like))
}

/// The nearest whole number to a small x · `factor`, and an integer with the same low bits.
pub fn nearest(x: Real<'_>, factor: f64) -> (Real<'_>, Int<'_>) {
    let shifted = x.mul_add(factor, rounder(x));
    (shifted - rounder(x), shifted.bits())
}

/// x less n times a constant that comes in parts.
pub fn reduce<'a>(x: Real<'a>, n: Real<'a>, parts: &[f64]) -> Real<'a> {
    parts.iter().fold(x, |rest, part| n.mul_add(-part, rest))
}

/// 2ⁿ, for a whole n that makes it a normal number.
pub fn power_of_two(n: Real) -> Real {
    n.with_bits((n + (rounder(n) + bias(n) as f64)).bits() << fraction_bits(n))
}

/// x · 2ⁿ, for x near 1 and a whole n of less than twice the largest exponent.
pub fn scale<'a>(p: &dyn Processor, x: Real<'a>, n: Real<'a>) -> Real<'a> {
    p.scale(x, n).unwrap_or_else(|| {
        // Two factors reach the subnormal numbers and infinity.
        let both = (n + (rounder(x) + 2.0 * bias(x) as f64)).bits();
        let factor = |exponent: Int| x.with_bits(exponent << fraction_bits(x));
        x * factor(both >> 1) * factor(both - (both >> 1))
    })
}

/// n and m for which x = 2ⁿ · m, with m from ¾ to 1½. For zero and infinity n is infinite and m is
/// finite, and for a NaN or a negative x one of them is NaN.
pub fn split<'a>(p: &dyn Processor, x: Real<'a>) -> (Real<'a>, Real<'a>) {
    if let Some(parts) = p.split(x) {
        return parts;
    }
    let (places, smallest) = (fraction_bits(x), x.constant(two_to(1 - bias(x))));
    let of_normal = |x: Real<'a>| {
        let (lowest, whole) = (x.constant(0.75).bits(), x.constant(two_to(places)));
        let raised = x.bits() + (x.constant(1.0).bits() - lowest);
        let n = x.with_bits((raised >> places) | whole.bits()) - (whole + bias(x) as f64);
        [n, x.with_bits((raised & ((1 << places) - 1)) + lowest)]
    };
    let of_any = || {
        let is_subnormal = x.less_than(smallest);
        let [n, m] = of_normal(x.except(is_subnormal, x * two_to(places)));
        let n = n.except(is_subnormal, n - places as f64).when(x.less_than(f64::INFINITY), x);
        let undefined = x.constant(f64::NEG_INFINITY).when(x.equals(0.0), f64::NAN);
        [n.when(x.greater_than(0.0), undefined), m]
    };
    // Without a branch, a loop around one lane's code can still be vectorised.
    let [n, m] = if x.value.ty().is_vector() {
        let is_normal = x.builder.and(x.reaches(smallest), x.less_than(f64::INFINITY));
        rarely(p, x.builder.not(is_normal), of_normal(x), of_any)
    } else {
        of_any()
    };
    (n, m)
}

/// A number with twice the precision, as the sum of two.
#[derive(Clone, Copy)]
pub struct Pair<'a> {
    pub high: Real<'a>,
    pub low: Real<'a>,
}

impl<'a> Pair<'a> {
    /// It is exact if `large` is zero, or its exponent is not below that of `small`.
    pub fn sum(large: Real<'a>, small: Real<'a>) -> Self {
        let high = large + small;
        Self { high, low: (large - high) + small }
    }

    pub fn product(p: &dyn Processor, x: Real<'a>, y: Real<'a>) -> Self {
        let high = x * y;
        if p.fuses() {
            return Self { high, low: x.with_intrinsic("fma", &[y, -high]) };
        }
        // The products of half-length numbers are exact, whether or not a driver fuses them.
        let halves = |x: Real<'a>| {
            let upper = x.with_bits(x.bits() & (-1 << (fraction_bits(x) / 2 + 1)));
            (upper, x - upper)
        };
        let ((a, b), (c, d)) = (halves(x), halves(y));
        Self { high, low: b.mul_add(d, b.mul_add(c, a.mul_add(d, a.mul_add(c, -high)))) }
    }

    pub fn times(self, p: &dyn Processor, factor: Real<'a>) -> Self {
        let Self { high, low } = Self::product(p, self.high, factor);
        Self { high, low: self.low.mul_add(factor, low) }
    }
}

/// `from` - x · y, where the two are so close that no bit of the product may be lost.
pub fn less_product<'a>(p: &dyn Processor, from: Real<'a>, x: Real<'a>, y: Real<'a>) -> Real<'a> {
    if p.fuses() {
        return (-x).with_intrinsic("fma", &[y, from]);
    }
    let product = Pair::product(p, x, y);
    (from - product.high) - product.low
}

/// Whether `condition` holds in any lane.
pub fn any(b: &Builder, condition: Value) -> Value {
    let condition = b.freeze(condition);
    if !condition.ty().is_vector() {
        return condition;
    }
    let bits = b.bitcast(condition, Type::int(condition.ty().lanes()));
    b.not(b.equal(bits, bits.ty().zero()))
}

/// `usual`, unless `is_rare` holds in some lane. In the other lanes `mended` must give the same.
pub fn rarely<'a, const N: usize>(
    p: &dyn Processor,
    is_rare: Value,
    usual: [Real<'a>; N],
    mended: impl FnOnce() -> [Real<'a>; N],
) -> [Real<'a>; N] {
    let b = usual[0].builder;
    let mut is_needed = any(b, is_rare);
    if p.has_calls() {
        is_needed = b.intrinsic("expect", &[is_needed, Value::bool(false)]);
    }
    let (above, rare, join) = (b.block(), b.new_block(), b.new_block());
    b.branch(is_needed, rare, join);
    b.move_to(rare);
    let (mended, rare) = (mended(), b.block());
    b.jump(join);
    b.move_to(join);
    std::array::from_fn(|index| {
        let phi = b.phi(usual[index].value.ty());
        phi.add_incoming(usual[index].value, above);
        phi.add_incoming(mended[index].value, rare);
        usual[index].with(phi)
    })
}

/// `usual`, but `formula` of the arguments in the lanes of `is_rare`. Those go one by one, in a
/// function of this name that all callers share.
pub fn lane_by_lane<'a, const N: usize>(
    p: &dyn Processor,
    name: &str,
    is_rare: Value,
    usual: Real<'a>,
    arguments: [Real<'a>; N],
    formula: for<'b> fn(&dyn Processor, [Real<'b>; N]) -> Real<'b>,
) -> Real<'a> {
    let ty = usual.value.ty();
    let alone = |b: &Builder, arguments: [Value; N]| {
        shared(p, b, name, ty.scalar(), &arguments, |builder, parameters| {
            formula(p, std::array::from_fn(|at| Real { builder, value: parameters[at] })).value
        })
    };
    let in_turn = |b: &Builder, parameters: &[Value]| {
        let [_, all] = flow::iterate(b, [Value::i32(0), ty.zero()], |[lane, all]| {
            let own = |at: usize| b.extract_dynamic(parameters[at], lane);
            let result = || Some(b.splat(alone(b, std::array::from_fn(own)), ty.lanes()));
            let result = b.choose(own(N), result, || Some(all)).expect("both ways give one");
            let lanes = Value::vector((0..ty.lanes()).map(Value::i32));
            let all = b.select(b.equal(lanes, b.splat(lane, ty.lanes())), result, all);
            let next = b.add(lane, Value::i32(1));
            ([next, all], b.not(b.equal(next, Value::i32(ty.lanes()))))
        });
        all
    };
    let (b, arguments) = (usual.builder, arguments.map(|real| real.value));
    let [result] = rarely(p, is_rare, [usual], || {
        if !ty.is_vector() {
            return [usual.with(alone(b, arguments))];
        }
        let arguments = [&arguments[..], &[b.freeze(is_rare)]].concat();
        [usual.with(shared(p, b, name, ty, &arguments, in_turn)).when(is_rare, usual)]
    });
    result
}

/// Calls a function that seldom runs, and that `body` defines the first time.
fn shared(
    p: &dyn Processor,
    b: &Builder,
    name: &str,
    result: Type,
    arguments: &[Value],
    body: impl FnOnce(&Builder, &[Value]) -> Value,
) -> Value {
    let call = b.call_named(&format!("falx.rare.{name}.{}", result.mangled()), result, arguments);
    let function = call.callee().expect("it is a call");
    if function.is_declaration() {
        let b = Builder::at_end(function.append_block());
        b.ret(Some(body(&b, &function.parameters())));
        function.relink(Linkage::LLVMInternalLinkage);
        function.add_attributes("memory(none) nounwind willreturn");
        function.add_attributes(if p.has_calls() { "noinline cold" } else { "alwaysinline" });
    }
    call
}
