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
        let (b, whole, piece) =
            (Builder::before(access), Type::int(8 * bytes as u32), Type::int(8 * align));
        let places = (0..bytes)
            .step_by(align as usize)
            .map(|at| (b.offset(address, Value::i64(at)), whole.constant(8 * at as i64)));
        if access.is(LLVMStore) {
            let bits = b.bitcast(access.operand(0), whole);
            places.for_each(|(place, shift)| {
                _ = b.store(b.resize(b.binary(LLVMLShr, bits, shift), piece), place)
            });
            access.erase();
        } else {
            let read =
                |(place, shift)| b.binary(LLVMShl, b.resize(b.load(piece, place), whole), shift);
            let bits = places.map(read).fold(whole.zero(), |all, part| b.or(part, all));
            access.replace(b.bitcast(bits, ty));
        }
    }
}
