//! What instructions do to memory.

use super::value::attribute_kind;
use super::{Module, Opcode, Value};
use llvm_sys::LLVMAttributeFunctionIndex;
use llvm_sys::core::*;

impl Value {
    /// Whether this instruction may read or write memory.
    pub fn touches_memory(self) -> bool {
        let Some(callee) = self.callee() else {
            return self.access().is_some() || self.is_atomic();
        };
        if !callee.is_function() {
            return true;
        }
        let (index, kind) = (LLVMAttributeFunctionIndex, attribute_kind("memory"));
        let effects = ffi!(LLVMGetEnumAttributeAtIndex(callee.0, index, kind));
        effects.is_null() || ffi!(LLVMGetEnumAttributeValue(effects)) != 0
    }

    /// Whether this is read from `closure`, as a pointer that a kernel captured is.
    pub fn is_captured_in(self, closure: Self) -> bool {
        self.is(Opcode::LLVMLoad) && self.operand(0).origin() == closure
    }
}

impl Module {
    /// The size of an `alloca`. The outliner refuses one whose size is not a constant.
    pub fn variable_bytes(&self, variable: Value) -> u64 {
        self.size_of(variable.allocated_type()) * variable.operand(0).as_int().unwrap_or(1) as u64
    }

    /// An address as another and a constant offset from it.
    pub fn split_offset(&self, mut address: Value) -> (Value, i64) {
        let mut offset = 0i64;
        while address.is(Opcode::LLVMGetElementPtr) {
            let (constant, terms) = self.offset_terms(address);
            if !terms.is_empty() {
                break;
            }
            (address, offset) = (address.operand(0), offset.wrapping_add(constant));
        }
        (address, offset)
    }

    /// How far `pointer` is from `base`, if that is a constant.
    pub fn constant_offset(&self, pointer: Value, base: Value) -> Option<i64> {
        let ((root, offset), (base_root, start)) =
            (self.split_offset(pointer), self.split_offset(base));
        offset.checked_sub(start).filter(|_| root == base_root)
    }
}
