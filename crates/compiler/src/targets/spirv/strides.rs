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
                let scaled = Some(bytes).filter(|&bytes| is_long(bytes)).and_then(scaled);
                scaled.map(|(index, shift)| b.index(Type::int(8 << shift), base, &[index]))
            }
            // That is an `int`, extended and scaled in one.
            [raised, by] if is_long(old) && (old.is(LLVMAShr) || old.is(LLVMLShr)) => {
                let extension = Extension { b: &b, is_signed: old.is(LLVMAShr) };
                by.as_int().filter(|by| (29..=32).contains(by)).and_then(|by| {
                    let index = extension.of_upper_half(raised, MAX_DEPTH)?;
                    Some(if by == 32 {
                        index
                    } else {
                        b.binary(LLVMShl, index, Value::i64(32 - by as u64))
                    })
                })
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
fn scaled(bytes: Value) -> Option<(Value, u32)> {
    let by = bytes.is(LLVMShl).then(|| bytes.operand(1).as_int())??;
    (1..=3).contains(&by).then(|| (bytes.operand(0), by as u32))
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

    /// The upper half of a sum whose terms have nothing in their lower halves.
    fn of_upper_half(&self, value: Value, depth: u32) -> Option<Value> {
        let term = |at| self.of_upper_half(value.operand(at), depth.checked_sub(1)?);
        let upper = match (value.opcode(), value.as_int()) {
            (_, Some(number)) if number as u32 == 0 => Value::i64((number >> 32) as u64),
            (Some(LLVMShl), _) if value.operand(1).as_int() == Some(32) => value.operand(0),
            (Some(LLVMAdd), _) => self.b.add(term(0)?, term(1)?),
            _ if value.is_disjoint_or() => self.b.add(term(0)?, term(1)?),
            _ => return None,
        };
        Some(if self.is_exact(value) {
            upper
        } else {
            self.of_leaf(self.b.resize(upper, Type::int(32)))
        })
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
