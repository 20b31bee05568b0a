//! Pointers, loads and stores.
//!
//! In memory and as an integer, a pointer is its generic address if the device has those. For global
//! memory that is the address which the host sees.

use super::super::code::{Id, Operand, Section, operands};
use super::{Emitted, Emitter, Kernel};
use crate::ir::{Type, Value};
use spirv::{Decoration, MemoryAccess, Op, StorageClass};

impl Emitter<'_, Kernel> {
    pub fn private_variable(&mut self, slot: Value) -> Emitted {
        let bytes = self.module.variable_bytes(slot);
        // An array keeps its element's size, which lets a driver interleave it across work-items.
        let mut element = slot.allocated_type();
        while let Some(&first) = element.members().as_deref().and_then(<[Type]>::first) {
            element = first;
        }
        let size = 1u64 << (self.module.size_of(element) | bytes | 8).trailing_zeros();
        let element = match element.is_float() && self.module.size_of(element) == size {
            true => self.plain_type(element)?,
            false => self.int_type(8 * size as u32),
        };
        let array = self.array_type(element, bytes / size);
        let ty = self.pointer_type(StorageClass::Function, array);
        let id = self.add(Op::Variable, ty, operands![StorageClass::Function]);
        self.code.decorate(id, Decoration::Alignment, operands![slot.align()]);
        Ok(id)
    }

    /// A pointer in its own space, or in the generic one.
    pub fn pointer_in(&mut self, pointer: Value, class: StorageClass) -> Emitted {
        let (own, ty) = (self.own.spaces.class(pointer), self.byte_pointer_type(class));
        if pointer.is_blank() {
            return Ok(self.code.global(Op::ConstantNull, Some(ty), vec![]));
        }
        let id = self.value(pointer)?;
        Ok(match class {
            _ if class == own => id,
            StorageClass::Generic => self.add(Op::PtrCastToGeneric, ty, operands![id]),
            // It was made from a number, so it had no space of its own.
            _ => {
                let address = self.address(pointer, own)?;
                self.pointer_from(address, class)
            }
        })
    }

    /// The space in which a pointer of `class` is a number.
    fn numbering(&self, class: StorageClass) -> StorageClass {
        let is_narrow = matches!(class, StorageClass::Function | StorageClass::Workgroup);
        if is_narrow && self.own.spaces.has_generic { StorageClass::Generic } else { class }
    }

    /// A pointer into `class` as a number.
    pub fn address(&mut self, pointer: Value, class: StorageClass) -> Emitted {
        let (pointer, ty) = (self.pointer_in(pointer, self.numbering(class))?, self.int_type(64));
        Ok(self.add(Op::ConvertPtrToU, ty, operands![pointer]))
    }

    pub fn pointer_from(&mut self, address: Id, class: StorageClass) -> Id {
        let [numbered, ty] = [self.numbering(class), class].map(|c| self.byte_pointer_type(c));
        let pointer = self.add(Op::ConvertUToPtr, numbered, operands![address]);
        if numbered == ty {
            pointer
        } else {
            self.add(Op::GenericCastToPtr, ty, operands![pointer])
        }
    }

    fn cast(&mut self, pointer: Id, class: StorageClass, from: Id, to: Id) -> Id {
        let ty = self.pointer_type(class, to);
        if from == to { pointer } else { self.add(Op::Bitcast, ty, operands![pointer]) }
    }

    pub fn typed_pointer(&mut self, pointer: Value, class: StorageClass, pointee: Id) -> Emitted {
        let (bytes, byte) = (self.pointer_in(pointer, class)?, self.int_type(8));
        Ok(self.cast(bytes, class, byte, pointee))
    }

    pub fn element_address(&mut self, gep: Value) -> Emitted {
        let (class, (constant, terms)) =
            (self.own.spaces.class(gep), self.module.offset_terms(gep));
        let op = if gep.is_in_bounds() { Op::InBoundsPtrAccessChain } else { Op::PtrAccessChain };
        let (byte, long) = (self.int_type(8), self.int_type(64));
        let mut steps = Vec::new();
        for (index, scale) in terms.into_iter().filter(|&(_, scale)| scale != 0) {
            let mut count = self.value(index)?;
            if index.ty() != Type::int(64) {
                count = self.add(Op::SConvert, long, operands![count]);
            }
            steps.push(match scale {
                1 | 2 | 4 | 8 => (self.int_type(8 * scale as u32), count),
                _ => (self.array_type(byte, scale as u64), count),
            });
        }
        if constant != 0 {
            steps.push((byte, self.number(64, constant as u64)));
        }
        let (mut pointer, mut pointee) = (self.pointer_in(gep.operand(0), class)?, byte);
        for (element, count) in steps {
            let (start, ty) =
                (self.cast(pointer, class, pointee, element), self.pointer_type(class, element));
            (pointer, pointee) = (self.add(op, ty, operands![start, count]), element);
        }
        Ok(self.cast(pointer, class, pointee, byte))
    }

    /// The type in memory, the pointer, and the last operands of a load or a store.
    fn access(&mut self, access: Value) -> Emitted<(Id, Id, Vec<Operand>)> {
        let (address, ty) = access.access().expect("it is a load or a store");
        let ty = self.plain_type(if ty.is_pointer() { Type::int(64) } else { ty })?;
        let pointer = self.typed_pointer(address, self.own.spaces.class(address), ty)?;
        // The closure's own alignment is lost on its way into the kernel.
        let most = if self.own.spaces.is_in_arguments(address) { 8 } else { u32::MAX };
        let (flags, names) = match access.is_volatile() || self.own.pinned.contains(&access) {
            true => (MemoryAccess::VOLATILE | MemoryAccess::ALIGNED, "Volatile|Aligned"),
            false => (MemoryAccess::ALIGNED, "Aligned"),
        };
        Ok((
            ty,
            pointer,
            operands![Operand::Named(flags.bits(), names.into()), access.align().min(most)],
        ))
    }

    pub fn load(&mut self, load: Value) -> Emitted {
        let (ty, pointer, rest) = self.access(load)?;
        let id = self.add(Op::Load, ty, [operands![pointer], rest].concat());
        Ok(if load.ty().is_pointer() {
            self.pointer_from(id, self.own.spaces.class(load))
        } else {
            id
        })
    }

    pub fn store(&mut self, store: Value) -> Emitted<()> {
        let ((_, pointer, rest), value) = (self.access(store)?, store.operand(0));
        let value = match value.ty().is_pointer() {
            true => self.address(value, self.own.spaces.class(value))?,
            false => self.value(value)?,
        };
        self.code.state(Section::Function, Op::Store, [operands![pointer, value], rest].concat());
        Ok(())
    }
}
