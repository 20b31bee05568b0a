//! Splits `memcpy`, `memmove` and `memset` of a known size into loads and stores, which widen.

use crate::analysis::cost;
use crate::ir::{Builder, Type, Value};

pub fn split_small(function: Value) {
    for call in function.instructions() {
        if let Some(piece) =
            [4, 2, 1].into_iter().find(|&piece| can_split(call, piece, cost::cpu::MAX_COPY_PIECES))
        {
            split(call, piece);
        }
    }
}

/// Whether `call` is a block move that makes up to `most` pieces of this size.
pub fn can_split(call: Value, piece: u64, most: u64) -> bool {
    let name = call.callee_name().unwrap_or_default();
    ["llvm.memcpy.", "llvm.memmove.", "llvm.memset."].iter().any(|known| name.starts_with(known))
        && piece <= 8
        && call
            .operand(2)
            .as_int()
            .is_some_and(|size| (size as u64).is_multiple_of(piece) && size as u64 / piece <= most)
}

pub fn split(call: Value, piece: u64) {
    let b = Builder::before(call);
    let ty = Type::int(8 * piece as u32);
    let (to, from) = (call.operand(0), call.operand(1));
    let size = call.operand(2).as_int().expect("`can_split` holds") as u64;
    let offsets = || (0..size).step_by(piece as usize).map(Value::i64);
    let read = |offset| match from.ty().is_pointer() {
        true => b.load(ty, b.offset(from, offset)).aligned(1),
        false => b.mul(b.resize(from, ty), ty.constant(0x0101_0101_0101_0101)),
    };
    // All loads come first, in case the blocks overlap.
    let pieces: Vec<_> = offsets().map(read).collect();
    for (offset, piece) in offsets().zip(pieces) {
        b.store(piece, b.offset(to, offset)).aligned(1);
    }
    call.erase();
}
