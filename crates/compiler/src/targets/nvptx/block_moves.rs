//! Copies and fills long blocks of memory in pieces as wide as their alignment. LLVM's code generator
//! would go byte by byte.

use crate::ir::{Builder, Opcode::LLVMUDiv, Type, Value, flow};
use crate::passes::Context;

/// LLVM itself splits a shorter block well.
const LONG_BYTES: i64 = 128;
const WIDEST_ACCESS_BYTES: u64 = 16;

/// Runs after the optimiser, which finds the alignments, and would undo this.
pub fn widen(Context { module, .. }: &Context) {
    for call in module.definitions().into_iter().flat_map(Value::instructions) {
        let pointers = match call.callee_name() {
            Some(name) if name.starts_with("llvm.memcpy.") => 2,
            Some(name) if name.starts_with("llvm.memset.") => 1,
            _ => continue,
        };
        let piece =
            (0..pointers).map(|at| call.argument_align(at)).fold(WIDEST_ACCESS_BYTES, u64::min);
        let (size, is_volatile) = (call.operand(2), call.operand(3) != Value::bool(false));
        if piece == 1 || is_volatile || size.as_int().is_some_and(|bytes| bytes < LONG_BYTES) {
            continue;
        }
        // One call for each piece, and the original for the rest.
        let step = size.ty().constant(piece as i64);
        let part = |b: &Builder, offset: Value, bytes: Value| {
            let mut arguments = call.arguments();
            for pointer in &mut arguments[..pointers as usize] {
                *pointer = b.offset(*pointer, b.resize(offset, Type::int(64)));
            }
            arguments[2] = bytes;
            b.copy(call, &arguments).forget_dereferenceable(pointers);
        };
        flow::before(call, |b| {
            let count = b.binary(LLVMUDiv, size, step);
            flow::count_to(b, count, |index| part(b, b.mul(index, step), step));
            let done = b.mul(count, step);
            part(b, done, b.sub(size, done));
        });
        call.erase();
    }
}
