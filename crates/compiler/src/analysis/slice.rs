//! What a value is computed from.

use super::cfg;
use crate::ir::{Opcode, Value};

/// The instructions that `ends` are computed from, they included. The search goes on past those that
/// `follow` accepts.
pub fn backward(
    ends: impl IntoIterator<Item = Value>,
    follow: impl Fn(Value) -> bool,
) -> Vec<Value> {
    let inputs = |value: Value| {
        if value.is_instruction() && follow(value) { value.inputs() } else { Vec::new() }
    };
    let mut found = cfg::reach(ends, inputs);
    found.retain(|value| value.is_instruction());
    found
}

/// The same without going through memory, so that loads are where it starts.
pub fn in_registers(ends: impl IntoIterator<Item = Value>) -> Vec<Value> {
    backward(ends, |value| !value.is(Opcode::LLVMLoad))
}
