//! Splits a load or a store into pieces that are aligned.
//!
//! Mesa's llvmpipe rounds an address in local or private memory down to the size of the access, so
//! the copy of a structure of two `int`s, as one 64-bit number, would take the wrong bytes.

use super::spaces::Spaces;
use crate::ir::{Builder, Module, Opcode::*, Type, Value};
use spirv::StorageClass;

pub fn split(module: &Module, function: Value, spaces: &Spaces) {
    for access in function.instructions() {
        let Some((address, ty)) = access.access().filter(|(_, ty)| !ty.is_pointer()) else {
            continue;
        };
        let (bytes, align) = (module.stored_size_of(ty), access.align());
        if u64::from(align) >= bytes || spaces.class(address) == StorageClass::CrossWorkgroup {
            continue;
        }
        let b = Builder::before(access);
        let place = |at| b.offset(address, Value::i64(at));
        let loaded = in_pieces(module, &b, access, align, |at, ty, stored| match stored {
            Some(piece) => b.store(piece, place(at)),
            None => b.load(ty, place(at)),
        });
        access.replace(loaded.unwrap_or(access));
    }
}

/// Does what a load or a store does with integers of `size` bytes, and gives what it has loaded.
/// `touch` gets each piece's offset and type, and stores the value if it is given one, or else loads.
pub fn in_pieces(
    module: &Module,
    b: &Builder,
    access: Value,
    size: u32,
    mut touch: impl FnMut(u64, Type, Option<Value>) -> Value,
) -> Option<Value> {
    let (_, ty) = access.access()?;
    let bytes = module.stored_size_of(ty);
    let (whole, piece) = (Type::int(8 * bytes as u32), Type::int(8 * size));
    let (to_bits, from_bits) =
        if ty.is_pointer() { (LLVMPtrToInt, LLVMIntToPtr) } else { (LLVMBitCast, LLVMBitCast) };
    let places = (0..bytes).step_by(size as usize).map(|at| (at, whole.constant(8 * at as i64)));
    if access.is(LLVMStore) {
        let bits = b.cast(to_bits, access.operand(0), whole);
        for (at, shift) in places {
            touch(at, piece, Some(b.resize(b.binary(LLVMLShr, bits, shift), piece)));
        }
        return None;
    }
    let read = |(at, shift)| b.binary(LLVMShl, b.resize(touch(at, piece, None), whole), shift);
    let bits = places.map(read).reduce(|all, part| b.or(part, all))?;
    Some(b.cast(from_bits, bits, ty))
}
