//! Copies a small aligned object, such as a `float4`, 16 bytes at a time. LLVM would take 8.

use crate::ir::{Builder, Opcode::LLVMAlloca, Type, Value};
use crate::passes::Context;

const WIDEST_ACCESS: u64 = 16;
const MOST_ACCESSES: u64 = 4;

pub fn widen(context: &Context) {
    for call in context.work_item().instructions() {
        let is_copy = call.callee_name().is_some_and(|name| name.starts_with("llvm.memcpy."));
        // A variable is better left for LLVM to take apart.
        let suits = |side: u32| {
            call.argument_align(side) >= WIDEST_ACCESS
                && !call.operand(side as usize).origin().is(LLVMAlloca)
        };
        if !is_copy || !suits(0) || !suits(1) || call.operand(3).as_int() != Some(0) {
            continue;
        }
        let fits = |size: &u64| {
            size.is_multiple_of(WIDEST_ACCESS) && size / WIDEST_ACCESS <= MOST_ACCESSES
        };
        let Some(size) = call.operand(2).as_int().map(|size| size as u64).filter(fits) else {
            continue;
        };
        let b = Builder::before(call);
        for offset in (0..size).step_by(WIDEST_ACCESS as usize).map(Value::i64) {
            let [to, from] = [0, 1].map(|side| b.offset(call.operand(side), offset));
            let words = b.load(Type::int(32).vector(4), from).aligned(WIDEST_ACCESS as u32);
            b.store(words, to).aligned(WIDEST_ACCESS as u32);
        }
        call.erase();
    }
}
