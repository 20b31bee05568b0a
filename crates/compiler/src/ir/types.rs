//! Types and their constants.

use super::{Value, context, take_message};
use llvm_sys::LLVMTypeKind::*;
use llvm_sys::core::*;
use llvm_sys::prelude::*;
use std::fmt;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Type(pub(super) LLVMTypeRef);

impl Type {
    pub fn void() -> Self {
        Self(ffi!(LLVMVoidTypeInContext(context())))
    }

    pub fn int(bits: u32) -> Self {
        Self(ffi!(LLVMIntTypeInContext(context(), bits)))
    }

    pub fn half() -> Self {
        Self(ffi!(LLVMHalfTypeInContext(context())))
    }

    pub fn float() -> Self {
        Self(ffi!(LLVMFloatTypeInContext(context())))
    }

    pub fn double() -> Self {
        Self(ffi!(LLVMDoubleTypeInContext(context())))
    }

    pub fn pointer() -> Self {
        Self::pointer_in(0)
    }

    pub fn pointer_in(address_space: u32) -> Self {
        Self(ffi!(LLVMPointerTypeInContext(context(), address_space)))
    }

    pub fn structure(fields: &[Self]) -> Self {
        let (start, count) = (fields.as_ptr().cast_mut().cast(), fields.len() as u32);
        Self(ffi!(LLVMStructTypeInContext(context(), start, count, 0)))
    }

    pub fn vector(self, length: u32) -> Self {
        Self(ffi!(LLVMVectorType(self.0, length)))
    }

    pub fn array(self, length: u64) -> Self {
        Self(ffi!(LLVMArrayType2(self.0, length)))
    }

    /// The type of a function that returns `self`.
    pub fn function(self, parameters: &[Self]) -> Self {
        let count = parameters.len() as u32;
        Self(ffi!(LLVMFunctionType(self.0, parameters.as_ptr().cast_mut().cast(), count, 0)))
    }

    fn kind(self) -> llvm_sys::LLVMTypeKind {
        super::release::type_kind(self.0)
    }

    pub fn is_void(self) -> bool {
        self.kind() == LLVMVoidTypeKind
    }

    pub fn is_int(self) -> bool {
        self.kind() == LLVMIntegerTypeKind
    }

    pub fn is_float(self) -> bool {
        matches!(self.kind(), LLVMHalfTypeKind | LLVMFloatTypeKind | LLVMDoubleTypeKind)
    }

    /// Whether it is `long double` or another float of more than 64 bits.
    pub fn is_extended_float(self) -> bool {
        matches!(self.kind(), LLVMX86_FP80TypeKind | LLVMFP128TypeKind)
    }

    pub fn is_pointer(self) -> bool {
        self.kind() == LLVMPointerTypeKind
    }

    pub fn is_vector(self) -> bool {
        self.kind() == LLVMVectorTypeKind
    }

    /// Whether it can be the element of a vector.
    pub fn is_scalar(self) -> bool {
        self.is_int() || self.is_float() || self.is_pointer()
    }

    /// The width of an integer type.
    pub fn bits(self) -> u32 {
        ffi!(LLVMGetIntTypeWidth(self.0))
    }

    /// The length of a vector type.
    pub fn lanes(self) -> u32 {
        ffi!(LLVMGetVectorSize(self.0))
    }

    /// A vector's element type, or any other type itself.
    pub fn scalar(self) -> Self {
        if self.is_vector() { Self(ffi!(LLVMGetElementType(self.0))) } else { self }
    }

    /// The element type of an array.
    pub fn element(self) -> Self {
        Self(ffi!(LLVMGetElementType(self.0)))
    }

    /// The type of a structure's field, or `None` if this is no structure.
    pub fn field(self, index: u32) -> Option<Self> {
        (self.kind() == LLVMStructTypeKind)
            .then(|| Self(ffi!(LLVMStructGetTypeAtIndex(self.0, index))))
    }

    /// What a function type returns.
    pub fn result(self) -> Self {
        Self(ffi!(LLVMGetReturnType(self.0)))
    }

    /// How the names of overloaded intrinsics spell it.
    pub fn mangled(self) -> String {
        match self.kind() {
            LLVMVectorTypeKind => format!("v{}{}", self.lanes(), self.scalar().mangled()),
            LLVMHalfTypeKind => "f16".into(),
            LLVMFloatTypeKind => "f32".into(),
            LLVMDoubleTypeKind => "f64".into(),
            LLVMPointerTypeKind => "p0".into(),
            _ => self.to_string(),
        }
    }

    pub fn zero(self) -> Value {
        Value(ffi!(LLVMConstNull(self.0)))
    }

    pub fn poison(self) -> Value {
        Value(ffi!(LLVMGetPoison(self.0)))
    }

    /// An integer constant, wrapped to this type, or a vector of them.
    pub fn constant(self, value: i64) -> Value {
        let element = self.scalar();
        let spare = 64 - element.bits().min(64);
        let wrapped = (value << spare) >> spare;
        self.repeat(Value(ffi!(LLVMConstInt(element.0, wrapped as u64, 1))))
    }

    /// A floating-point constant, or a vector of them.
    pub fn real(self, value: f64) -> Value {
        self.repeat(Value(ffi!(LLVMConstReal(self.scalar().0, value))))
    }

    fn repeat(self, element: Value) -> Value {
        if self.is_vector() { Value::vector((0..self.lanes()).map(|_| element)) } else { element }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&take_message(ffi!(LLVMPrintTypeToString(self.0))))
    }
}
