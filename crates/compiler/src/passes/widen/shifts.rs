//! Undoes the form in which LLVM extends an `int` that was cut from a 64-bit id.
//!
//! `a[int(i) + 1]` becomes `((i << 32) + (1 << 32)) >> 32`. That hides both its stride and that it
//! lies beside `a[int(i)]`. Where LLVM has found that nothing overflows, the shifts cancel.

use crate::analysis::linear::never_wraps;
use crate::ir::{Builder, Opcode::*, Type, Value};

/// Deeper expressions keep their shifts, which bounds the code for one with shared parts.
const MAX_DEPTH: u32 = 4;

/// Leaves dead and repeated instructions, and tells whether it has changed anything.
pub fn cancel_shifts(function: Value) -> bool {
    let mut changed = false;
    for shift in function.instructions() {
        let is_right_shift =
            (shift.is(LLVMAShr) || shift.is(LLVMLShr)) && shift.ty() == Type::int(64);
        let Some(bits @ 1..=32) = is_right_shift.then(|| shift.operand(1).as_int()).flatten()
        else {
            continue;
        };
        let quotient = Quotient { b: Builder::before(shift), shift, bits };
        if quotient.cancels(shift.operand(0), MAX_DEPTH) {
            shift.replace_uses(quotient.of(shift.operand(0), MAX_DEPTH));
            changed = true;
        }
    }
    changed
}

struct Quotient {
    b: Builder,
    shift: Value,
    bits: i64,
}

impl Quotient {
    /// Whether the bits that the shift drops are zero.
    fn divides(&self, value: Value, depth: u32) -> bool {
        let is_multiple =
            |of: Value| of.as_int().is_some_and(|n| n.trailing_zeros() >= self.bits as u32);
        match value.opcode() {
            Some(LLVMShl) => {
                value.operand(1).as_int().is_some_and(|by| (self.bits..63).contains(&by))
            }
            Some(LLVMMul) => is_multiple(value.operand(1)),
            Some(LLVMAdd | LLVMSub | LLVMOr) => {
                depth > 0 && value.operands().into_iter().all(|part| self.divides(part, depth - 1))
            }
            _ => is_multiple(value),
        }
    }

    fn cancels(&self, value: Value, depth: u32) -> bool {
        self.divides(value, depth) && never_wraps(value, self.shift.is(LLVMAShr))
    }

    fn of(&self, value: Value, depth: u32) -> Value {
        let (b, part) = (&self.b, |index| self.of(value.operand(index), depth - 1));
        let shifted = |whole| {
            b.binary(self.shift.opcode().expect("it is a shift"), whole, self.shift.operand(1))
        };
        match value.opcode().filter(|_| self.cancels(value, depth)) {
            Some(LLVMShl) => {
                b.binary(LLVMShl, value.operand(0), b.sub(value.operand(1), self.shift.operand(1)))
            }
            Some(LLVMMul) => b.mul(value.operand(0), shifted(value.operand(1))),
            Some(LLVMSub) => b.sub(part(0), part(1)),
            Some(_) => b.add(part(0), part(1)),
            None => shifted(value),
        }
    }
}
