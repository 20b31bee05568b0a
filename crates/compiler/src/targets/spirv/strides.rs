//! Writes addresses in the forms in which Intel's CPU runtime sees that they are consecutive: as
//! 64-bit sums, scaled by the type of the element. It gathers and scatters through most others.

use crate::analysis::slice;
use crate::ir::{Builder, Opcode::*, Type, Value};
use falx_image::{abi::Launch, spirv::Arguments};

/// How deep a sum is followed.
const MAX_DEPTH: u32 = 8;

pub fn reveal(entry: Value, arguments: Arguments) {
    widen_indices(entry);
    hide_row_starts(entry, arguments);
}

fn widen_indices(entry: Value) {
    for old in entry.instructions() {
        let b = Builder::before(old);
        let is_signed = old.is(LLVMSExt) || old.is(LLVMZExt) && old.is_non_negative();
        let is_long = |value: Value| value.ty() == Type::int(64);
        let new = match old.operands()[..] {
            [base, bytes] if old.is(LLVMGetElementPtr) && old.indexed_type() == Type::int(8) => {
                let scaled = is_long(bytes).then(|| scaled(&b, bytes)).flatten();
                scaled.map(|(index, shift)| b.index(Type::int(8 << shift), base, &[index]))
            }
            [narrow] if is_long(old) && (is_signed || old.is(LLVMZExt)) => {
                let extension = Extension { b: &b, is_signed };
                Some(match extension.reaches_a_long_value(narrow, MAX_DEPTH) {
                    true => extension.distribute(narrow, MAX_DEPTH),
                    false => extension.of_leaf(narrow),
                })
            }
            _ => None,
        };
        new.into_iter().for_each(|new| old.replace(new));
    }
}

/// The driver turns a row's start plus a column into an `or` if it knows that they have no bit in
/// common. So each start is combined with a zero that it cannot see to be one.
fn hide_row_starts(entry: Value, arguments: Arguments) {
    /// A smaller factor picks a field, which the driver can still load without a gather.
    const MIN_ROW_ELEMENTS: i64 = 16;
    let is_sum = |value: Value| {
        value.is_disjoint_or()
            || matches!(value.opcode(), Some(LLVMAdd | LLVMSub | LLVMSExt | LLVMZExt))
    };
    let is_start = |value: &Value| {
        let factor = match value.opcode() {
            Some(LLVMShl) => value.operand(1).as_int().and_then(|by| 1i64.checked_shl(by as u32)),
            Some(LLVMMul) => value.operand(1).as_int(),
            _ => None,
        };
        factor.is_some_and(|factor| factor % MIN_ROW_ELEMENTS == 0)
    };
    let instructions = entry.instructions();
    let addresses = instructions.iter().filter(|address| address.is(LLVMGetElementPtr));
    let terms =
        slice::backward(addresses.flat_map(|address| address.operands().split_off(1)), is_sum);

    let zero = hidden_zero(entry, arguments);
    for &start in instructions.iter().filter(|&value| is_start(value) && terms.contains(value)) {
        let b = Builder::before(start);
        start.replace(b.xor(b.copy(start, &start.inputs()), b.resize(zero, start.ty())));
    }
}

/// A zero of 64 bits that the driver cannot see to be one: the sign of a work-group's size.
pub fn hidden_zero(entry: Value, arguments: Arguments) -> Value {
    let top = Builder::at_start(entry.entry());
    let size = 8 * arguments.launch + std::mem::offset_of!(Launch, local);
    let size = top.load(Type::int(64), top.offset(entry.parameters()[0], Value::i64(size as u64)));
    top.binary(LLVMAShr, size, Value::i64(63))
}

/// An index and a shift of up to three places that give this number of bytes.
fn scaled(b: &Builder, bytes: Value) -> Option<(Value, u32)> {
    let places = |shift: Value| shift.is_binary().then(|| shift.operand(1).as_int()).flatten();
    let (by, inner) = (places(bytes)?, bytes.operand(0));
    match (bytes.opcode()?, by) {
        (LLVMShl, 1..=3) => Some((inner, by as u32)),
        // That is an `int`, extended and scaled in one.
        (LLVMAShr, 29..=31) if inner.is(LLVMShl) && places(inner) == Some(32) => {
            let narrow = b.resize(inner.operand(0), Type::int(32));
            Some((b.cast(LLVMSExt, narrow, bytes.ty()), 32 - by as u32))
        }
        _ => None,
    }
}

/// Extends a narrow integer to 64 bits.
struct Extension<'a> {
    b: &'a Builder,
    is_signed: bool,
}

impl Extension<'_> {
    fn is_exact(&self, value: Value) -> bool {
        let can_wrap =
            matches!(value.opcode(), Some(LLVMAdd | LLVMSub | LLVMMul | LLVMShl | LLVMTrunc));
        value.is_disjoint_or() || can_wrap && value.wrap_promises()[usize::from(!self.is_signed)]
    }

    /// Whether it is computed from something like an id. Other indices are better off narrow.
    fn reaches_a_long_value(&self, value: Value, depth: u32) -> bool {
        let reaches = |operand: Value| self.reaches_a_long_value(operand, depth - 1);
        depth != 0
            && self.is_exact(value)
            && (value.is(LLVMTrunc) || value.operands().into_iter().any(reaches))
    }

    fn distribute(&self, value: Value, depth: u32) -> Value {
        if !self.reaches_a_long_value(value, depth) {
            return self.of_leaf(value);
        }
        if value.is(LLVMTrunc) {
            return self.of_leaf(value.operand(0));
        }
        let [x, y] = [0, 1].map(|at| self.distribute(value.operand(at), depth - 1));
        match value.opcode().expect("it is an instruction") {
            LLVMOr => self.b.add(x, y),
            opcode => self.b.binary(opcode, x, y),
        }
    }

    fn of_leaf(&self, value: Value) -> Value {
        match value.ty().bits() {
            ..64 => {
                self.b.cast(if self.is_signed { LLVMSExt } else { LLVMZExt }, value, Type::int(64))
            }
            _ => self.b.resize(value, Type::int(64)),
        }
    }
}
