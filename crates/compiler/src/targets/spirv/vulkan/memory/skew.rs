//! Turns pointers into global memory into the device's addresses, where those differ.

use super::{array_of, touched};
use crate::ir::{Builder, Opcode::*, Value};
use std::collections::HashMap;

/// `skew` is added where each pointer starts, so that all the accesses from there share the addition.
pub fn add(function: Value, skew: Value) {
    let mut moved = HashMap::new();
    for access in function.instructions() {
        if let Some((address, _)) =
            touched(access).filter(|(address, _)| array_of(*address).is_none())
        {
            access.set_operand(access.is(LLVMStore).into(), skewed(address, skew, &mut moved));
        }
    }
}

fn skewed(pointer: Value, skew: Value, moved: &mut HashMap<Value, Value>) -> Value {
    if let Some(&known) = moved.get(&pointer) {
        return known;
    }
    let after = |value: Value| Builder::before(value.next().expect("it is no terminator"));
    let new = match pointer.opcode() {
        Some(LLVMGetElementPtr) => {
            let base = skewed(pointer.operand(0), skew, moved);
            after(pointer).copy(pointer, &[base])
        }
        Some(LLVMPHI) => Builder::at_start(pointer.block()).offset(pointer, skew),
        Some(_) => after(pointer).offset(pointer, skew),
        None => after(skew).offset(pointer, skew),
    };
    *moved.entry(pointer).or_insert(new)
}
