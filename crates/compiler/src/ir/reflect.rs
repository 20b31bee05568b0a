//! What a pass must know to translate IR into another language, or to rebuild it in other types.

use super::{Builder, Module, Opcode, Ordering, Type, Value, context};
use llvm_sys::LLVMTypeKind::*;
use llvm_sys::core::*;
use llvm_sys::target::{LLVMGetModuleDataLayout, LLVMOffsetOfElement, LLVMSizeOfTypeInBits};

impl Type {
    /// The types of the elements, if this is a vector, an array or a structure.
    pub fn members(self) -> Option<Vec<Self>> {
        match ffi!(LLVMGetTypeKind(self.0)) {
            LLVMVectorTypeKind => Some(vec![self.scalar(); self.lanes() as usize]),
            LLVMArrayTypeKind => {
                Some(vec![self.element(); ffi!(LLVMGetArrayLength2(self.0)) as usize])
            }
            LLVMStructTypeKind => {
                (0..ffi!(LLVMCountStructElementTypes(self.0))).map(|i| self.field(i)).collect()
            }
            _ => None,
        }
    }
}

impl Module {
    /// Where an element of a vector, an array or a structure starts, in bytes.
    pub fn member_offset(&self, ty: Type, index: u32) -> u64 {
        match ty.field(index) {
            Some(_) => ffi!(LLVMOffsetOfElement(LLVMGetModuleDataLayout(self.0), ty.0, index)),
            None => u64::from(index) * self.size_of(ty.element()),
        }
    }

    pub fn bits_of(&self, ty: Type) -> u32 {
        ffi!(LLVMSizeOfTypeInBits(LLVMGetModuleDataLayout(self.0), ty.0)) as u32
    }

    /// The width of C's `long` on the host that the module was compiled for.
    pub fn long_bits(&self) -> u32 {
        let layout = ffi!(std::ffi::CStr::from_ptr(LLVMGetDataLayoutStr(self.0)));
        if layout.to_string_lossy().contains("-m:w-") { 32 } else { 64 }
    }
}

/// Constants.
impl Value {
    /// An element of a constant vector, array or structure.
    pub fn member(self, index: u32) -> Option<Self> {
        Self::nullable(ffi!(LLVMGetAggregateElement(self.0, index)))
    }

    /// Whether all its bits are zero or undefined.
    pub fn is_blank(self) -> bool {
        self.is_undefined() || (self.is_constant() && ffi!(LLVMIsNull(self.0)) != 0)
    }

    /// The bits of an integer or floating-point constant that has up to 64.
    pub fn as_bits(self, module: &Module) -> Option<u64> {
        let is_number = self.is_constant() && (self.ty().is_int() || self.ty().is_float());
        let bits = is_number.then(|| module.bits_of(self.ty()))?;
        let signed = Self(ffi!(LLVMConstBitCast(self.0, Type::int(bits).0))).as_int()?;
        Some(signed as u64 & u64::MAX >> (64 - bits))
    }

    /// The bytes of an integer or floating-point constant of any width, lowest first.
    pub fn as_bytes(self, module: &Module) -> Option<Vec<u8>> {
        let bits = module.bits_of(self.ty());
        if bits <= 64 {
            return Some(self.as_bits(module)?.to_le_bytes()[..bits.div_ceil(8) as usize].to_vec());
        }
        // A builder folds constants, and needs no place for that.
        let b = Builder::new();
        let byte = |index: u32| {
            let shifted = b.binary(Opcode::LLVMLShr, self, self.ty().constant((8 * index).into()));
            Some(b.resize(shifted, Type::int(8)).as_int()? as u8)
        };
        let is_int = !ffi!(LLVMIsAConstantInt(self.0)).is_null();
        is_int.then(|| (0..bits.div_ceil(8)).map(byte).collect())?
    }

    /// The opcode of an instruction or of a constant expression.
    pub fn operation(self) -> Option<Opcode> {
        let is_expression = !ffi!(LLVMIsAConstantExpr(self.0)).is_null();
        if is_expression { Some(ffi!(LLVMGetConstOpcode(self.0))) } else { self.opcode() }
    }
}

/// Instructions.
impl Value {
    /// The indices of an `extractvalue` or an `insertvalue`.
    pub fn indices(self) -> Vec<u32> {
        ffi!(std::slice::from_raw_parts(LLVMGetIndices(self.0), LLVMGetNumIndices(self.0) as usize))
            .to_vec()
    }

    /// Which element a `shufflevector` puts in each lane, if any.
    pub fn picks(self) -> Vec<Option<usize>> {
        let pick = |lane| usize::try_from(ffi!(LLVMGetMaskValue(self.0, lane))).ok();
        (0..self.ty().lanes()).map(pick).collect()
    }

    /// Whether an addition, a subtraction, a product or a left shift promises not to wrap: as a
    /// signed number, and as an unsigned one.
    pub fn wrap_promises(self) -> [bool; 2] {
        ffi!([LLVMGetNSW(self.0) != 0, LLVMGetNUW(self.0) != 0])
    }

    /// Whether a `zext` promises that its operand's highest bit is clear.
    pub fn is_non_negative(self) -> bool {
        ffi!(LLVMGetNNeg(self.0)) != 0
    }

    pub fn is_in_bounds(self) -> bool {
        ffi!(LLVMIsInBounds(self.0)) != 0
    }

    pub fn make_volatile(self) -> Self {
        ffi!(LLVMSetVolatile(self.0, 1));
        self
    }

    pub fn is_volatile(self) -> bool {
        ffi!(LLVMGetVolatile(self.0)) != 0
    }

    /// None, unless it is a floating-point instruction.
    pub fn fast_math_flags(self) -> llvm_sys::LLVMFastMathFlags {
        if self.takes_fast_math_flags() { ffi!(LLVMGetFastMathFlags(self.0)) } else { 0 }
    }

    /// Adds to its flags, if it is a floating-point instruction. LLVM offers no way to clear them.
    pub fn with_fast_math_flags(self, flags: llvm_sys::LLVMFastMathFlags) -> Self {
        if self.takes_fast_math_flags() {
            ffi!(LLVMSetFastMathFlags(self.0, flags));
        }
        self
    }

    /// Drops what a call says of how far its first `count` arguments may be read.
    pub fn forget_dereferenceable(self, count: u32) {
        let kind = super::value::attribute_kind("dereferenceable");
        (1..=count).for_each(|index| ffi!(LLVMRemoveCallSiteEnumAttribute(self.0, index, kind)));
    }

    fn takes_fast_math_flags(self) -> bool {
        self.is_instruction() && ffi!(LLVMCanValueUseFastMathFlags(self.0)) != 0
    }

    /// The ordering of an atomic instruction, when it succeeds.
    pub fn ordering(self) -> Ordering {
        if self.is(Opcode::LLVMAtomicCmpXchg) {
            ffi!(LLVMGetCmpXchgSuccessOrdering(self.0))
        } else {
            ffi!(LLVMGetOrdering(self.0))
        }
    }

    /// Whether an atomic instruction has the scope of this name.
    pub fn has_scope(self, name: &str) -> bool {
        let id = ffi!(LLVMGetSyncScopeID(context(), name.as_ptr().cast(), name.len()));
        ffi!(LLVMGetAtomicSyncScopeID(self.0)) == id
    }
}

impl Builder {
    /// A phi without inputs yet.
    pub fn phi(&self, ty: Type) -> Value {
        Value(ffi!(LLVMBuildPhi(self.0, ty.0, c"".as_ptr())))
    }
}
