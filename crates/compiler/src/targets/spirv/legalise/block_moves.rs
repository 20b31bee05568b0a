//! Turns `memcpy`, `memmove` and `memset` into loads and stores, which can be in any address space.

use crate::ir::{Builder, IntPredicate::LLVMIntULT, Opcode, Type, Value, flow};

/// Up to this many accesses are written out instead of a loop.
const MAX_UNROLLED: i64 = 8;

/// Returns whether it has replaced the instruction.
pub fn expand(call: Value) -> bool {
    let name = call.callee_name().unwrap_or_default();
    let kind = name.strip_prefix("llvm.mem").and_then(|rest| rest.split('.').next());
    let Some(kind @ ("cpy" | "move" | "set")) = kind else { return false };
    let [target, source, size] = [0, 1, 2].map(|index| call.operand(index));
    let source_align = if kind == "set" { 8 } else { call.argument_align(1) };
    let alignments = call.argument_align(0) | source_align | size.as_int().unwrap_or(1) as u64 | 8;
    let bytes = 1 << alignments.trailing_zeros();
    let unit = Type::int(8 * bytes);

    flow::before(call, |b| {
        let count =
            b.binary(Opcode::LLVMUDiv, b.resize(size, Type::int(64)), Value::i64(bytes.into()));
        let read = |index| match kind {
            "set" => b.mul(b.resize(source, unit), unit.constant(0x0101_0101_0101_0101)),
            _ => b.load(unit, b.index(unit, source, &[index])).aligned(bytes),
        };
        let write =
            |index, value| _ = b.store(value, b.index(unit, target, &[index])).aligned(bytes);
        if let Some(count @ 0..=MAX_UNROLLED) = count.as_int() {
            let indices = (0..count as u64).map(Value::i64);
            let values: Vec<_> = indices.clone().map(read).collect();
            return indices.zip(values).for_each(|(index, value)| write(index, value));
        }
        let backwards = (kind == "move").then(|| b.compare(LLVMIntULT, source, target));
        flow::count_to(b, count, |step| {
            let index =
                backwards.map_or(step, |backwards| from_either_end(b, backwards, step, count));
            write(index, read(index));
        });
    });
    call.erase();
    true
}

fn from_either_end(b: &Builder, backwards: Value, step: Value, count: Value) -> Value {
    b.select(backwards, b.add(count, b.not(step)), step)
}
