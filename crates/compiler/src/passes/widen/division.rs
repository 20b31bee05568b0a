//! Divides vectors of integers, for which x86 has no instruction.
//!
//! The quotient of two numbers of 32 bits is never so near a whole number that rounding it to a
//! `double` would cross one.

use super::Emitter;
use crate::ir::{IntPredicate::LLVMIntNE, Opcode::*, Type, Value};

impl Emitter<'_> {
    /// What the division or remainder `like` gives for these vectors. No divisor is zero.
    pub(super) fn divide(&self, like: Value, x: Value, y: Value) -> Value {
        let (b, lanes, bits) = (&self.b, self.plan.lanes, like.ty().bits());
        let opcode = like.opcode().expect("it is an instruction");
        let by_doubles = |x: Value, y: Value, signed: bool| {
            let [to_real, to_int] =
                if signed { [LLVMSIToFP, LLVMFPToSI] } else { [LLVMUIToFP, LLVMFPToUI] };
            let [dividend, divisor] =
                [x, y].map(|int| b.cast(to_real, int, Type::double().vector(lanes)));
            let quotient = b.cast(to_int, b.binary(LLVMFDiv, dividend, divisor), x.ty());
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
        let small = || {
            let [narrow_x, narrow_y] =
                [x, y].map(|wide| b.resize(wide, Type::int(32).vector(lanes)));
            Some(b.resize(by_doubles(narrow_x, narrow_y, true), x.ty()))
        };
        b.choose(is_large, || Some(b.binary(opcode, x, y)), small).expect("both ways give one")
    }
}
