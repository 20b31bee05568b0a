//! Divides vectors of integers, for which x86 has no instruction.
//!
//! The quotient of two numbers of 32 bits is never so near a whole number that rounding it to a
//! `double` would cross one. With a half added to the dividend, that holds even for the product with
//! a reciprocal.

use super::Emitter;
use crate::ir::{IntPredicate::*, Opcode, Opcode::*, Type, Value};

impl Emitter<'_> {
    /// What the division or remainder `like` gives for these vectors.
    pub(super) fn divide(&self, like: Value, x: Value, y: Value) -> Value {
        let (b, lanes, bits) = (&self.b, self.plan.lanes, like.ty().bits());
        let opcode = like.opcode().expect("it is an instruction");
        let by_doubles = |x: Value, y: Value, signed: bool| {
            let [to_real, to_int] =
                if signed { [LLVMSIToFP, LLVMFPToSI] } else { [LLVMUIToFP, LLVMFPToUI] };
            let (double, doubles) = (Type::double(), Type::double().vector(lanes));
            let dividend = b.cast(to_real, x, doubles);
            let quotient = if self.plan.shapes.is_uniform(like.operand(1)) {
                let divisor = b.cast(to_real, b.extract(y, 0), double);
                let reciprocal = b.splat(b.binary(LLVMFDiv, double.real(1.0), divisor), lanes);
                let half = b.intrinsic("copysign", &[doubles.real(0.5), dividend]);
                b.binary(LLVMFMul, b.binary(LLVMFAdd, dividend, half), reciprocal)
            } else {
                b.binary(LLVMFDiv, dividend, b.cast(to_real, y, doubles))
            };
            let quotient = b.cast(to_int, quotient, x.ty());
            if matches!(opcode, LLVMUDiv | LLVMSDiv) {
                quotient
            } else {
                b.sub(x, b.mul(quotient, y))
            }
        };
        if bits <= 32 {
            return by_doubles(x, y, matches!(opcode, LLVMSDiv | LLVMSRem));
        }
        // Sizes and indices have 64 bits, and seldom need more than 31.
        let high = b.binary(LLVMLShr, b.freeze(b.or(x, y)), x.ty().constant(31));
        let is_large = self.any(b.and(self.mask, b.compare(LLVMIntNE, high, high.ty().zero())));
        let large = || {
            if bits == 64 && self.plan.simd.has_long_integers() {
                return Some(self.divide_long(opcode, x, y));
            }
            let safe = if y.is_constant() { y } else { b.select(self.mask, y, y.ty().constant(1)) };
            Some(b.binary(opcode, b.select(self.mask, x, x.ty().zero()), safe))
        };
        let small = || {
            let [narrow_x, narrow_y] =
                [x, y].map(|wide| b.resize(wide, Type::int(32).vector(lanes)));
            Some(b.resize(by_doubles(narrow_x, narrow_y, true), x.ty()))
        };
        b.choose(is_large, large, small).expect("both ways give one")
    }

    /// Each step takes a quotient that is too small by at most one part in 2^49, and one. So after two the
    /// remainder is less than twice the divisor.
    fn divide_long(&self, opcode: Opcode, x: Value, y: Value) -> Value {
        /// It outweighs the five roundings of a step.
        const LESS: f64 = 1.0 - 4.0 * f64::EPSILON;
        let (b, ty, doubles) = (&self.b, x.ty(), Type::double().vector(self.plan.lanes));
        let is_signed = matches!(opcode, LLVMSDiv | LLVMSRem);
        let sign =
            |x: Value| if is_signed { b.binary(LLVMAShr, x, ty.constant(63)) } else { ty.zero() };
        let negate_if = |sign, x| b.sub(b.binary(LLVMXor, x, sign), sign);
        let (mut rest, divisor) = (negate_if(sign(x), x), negate_if(sign(y), y));
        let reciprocal =
            b.binary(LLVMFDiv, doubles.real(LESS), b.cast(LLVMUIToFP, divisor, doubles));
        let mut quotient = ty.zero();
        for _ in 0..2 {
            let part = b.binary(LLVMFMul, b.cast(LLVMUIToFP, rest, doubles), reciprocal);
            let part = b.cast(LLVMFPToUI, part, ty);
            (quotient, rest) = (b.add(quotient, part), b.sub(rest, b.mul(part, divisor)));
        }
        let is_short = b.compare(LLVMIntUGE, rest, divisor);
        match opcode {
            LLVMUDiv | LLVMSDiv => {
                let quotient = b.add(quotient, b.resize(is_short, ty));
                negate_if(b.binary(LLVMXor, sign(x), sign(y)), quotient)
            }
            _ => negate_if(sign(x), b.select(is_short, b.sub(rest, divisor), rest)),
        }
    }
}
