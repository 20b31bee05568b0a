//! Values: constants, instructions, functions and variables.

use super::{Block, Linkage, Opcode, Type, c_string, collect, context};
use super::{copy_bytes, copy_text, take_message};
use llvm_sys::core::*;
use llvm_sys::prelude::*;
use llvm_sys::{LLVMAttributeFunctionIndex, LLVMIntPredicate, LLVMRealPredicate, LLVMVisibility};
use std::{fmt, ptr};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Value(pub(super) LLVMValueRef);

macro_rules! kind_tests {
    ($($name:ident: $test:ident,)*) => {
        $(pub fn $name(self) -> bool { !ffi!($test(self.0)).is_null() })*
    };
}

/// Any value.
impl Value {
    kind_tests! {
        is_constant: LLVMIsAConstant,
        is_instruction: LLVMIsAInstruction,
        is_binary: LLVMIsABinaryOperator,
        is_cast: LLVMIsACastInst,
        is_global: LLVMIsAGlobalValue,
        is_function: LLVMIsAFunction,
        is_variable: LLVMIsAGlobalVariable,
        is_alias: LLVMIsAGlobalAlias,
        is_assembly: LLVMIsAInlineAsm,
        is_undefined: LLVMIsAUndefValue,
    }

    pub(super) fn nullable(raw: LLVMValueRef) -> Option<Self> {
        (!raw.is_null()).then_some(Self(raw))
    }

    pub fn ty(self) -> Type {
        Type(ffi!(LLVMTypeOf(self.0)))
    }

    pub fn name(self) -> String {
        let mut length = 0;
        copy_text(ffi!(LLVMGetValueName2(self.0, &mut length)), length)
    }

    pub fn set_name(self, name: &str) {
        ffi!(LLVMSetValueName2(self.0, name.as_ptr().cast(), name.len()));
    }

    /// The user of each use.
    pub fn users(self) -> Vec<Self> {
        collect(ffi!(LLVMGetFirstUse(self.0)), LLVMGetNextUse, |u| Self(ffi!(LLVMGetUser(u))))
    }

    pub fn replace_uses(self, with: Self) {
        ffi!(LLVMReplaceAllUsesWith(self.0, with.0));
    }

    pub fn operand(self, index: usize) -> Self {
        Self(ffi!(LLVMGetOperand(self.0, index as u32)))
    }

    /// The operands of an instruction or a constant.
    pub fn operands(self) -> Vec<Self> {
        (0..ffi!(LLVMGetNumOperands(self.0)) as usize).map(|index| self.operand(index)).collect()
    }

    pub fn set_operand(self, index: usize, value: Self) {
        ffi!(LLVMSetOperand(self.0, index as u32, value.0));
    }

    /// The alignment of a variable, an `alloca` or a memory access.
    pub fn align(self) -> u32 {
        ffi!(LLVMGetAlignment(self.0))
    }

    pub fn aligned(self, bytes: u32) -> Self {
        ffi!(LLVMSetAlignment(self.0, bytes));
        self
    }
}

/// Constants.
impl Value {
    pub fn i32(value: u32) -> Self {
        Type::int(32).constant(value.into())
    }

    pub fn i64(value: u64) -> Self {
        Type::int(64).constant(value as i64)
    }

    pub fn bool(value: bool) -> Self {
        Type::int(1).constant(value.into())
    }

    pub fn bytes(bytes: &[u8]) -> Self {
        Self(ffi!(LLVMConstStringInContext2(context(), bytes.as_ptr().cast(), bytes.len(), 1)))
    }

    pub fn vector(elements: impl IntoIterator<Item = Self>) -> Self {
        let mut elements: Vec<_> = elements.into_iter().map(|element| element.0).collect();
        Self(ffi!(LLVMConstVector(elements.as_mut_ptr(), elements.len() as u32)))
    }

    /// The value, with its sign, if this is an integer constant of up to 64 bits.
    pub fn as_int(self) -> Option<i64> {
        let is_int = !ffi!(LLVMIsAConstantInt(self.0)).is_null() && self.ty().is_int();
        (is_int && self.ty().bits() <= 64).then(|| ffi!(LLVMConstIntGetSExtValue(self.0)))
    }

    /// The value, if this is a floating-point constant.
    pub fn as_real(self) -> Option<f64> {
        let is_real = !ffi!(LLVMIsAConstantFP(self.0)).is_null();
        is_real.then(|| ffi!(LLVMConstRealGetDouble(self.0, &mut 0)))
    }

    /// The content, if this is a constant variable that holds a C string.
    pub fn as_c_string(self) -> Option<String> {
        let data = Some(self).filter(|value| value.is_variable())?.initializer()?;
        if ffi!(LLVMIsAConstantDataSequential(data.0)).is_null()
            || ffi!(LLVMIsConstantString(data.0)) == 0
        {
            return None;
        }
        let mut length = 0;
        let bytes = copy_bytes(ffi!(LLVMGetAsString(data.0, &mut length)), length);
        Some(String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next()?).into_owned())
    }
}

/// Instructions.
impl Value {
    /// The opcode, or `None` for a value that is no instruction.
    pub fn opcode(self) -> Option<Opcode> {
        self.is_instruction().then(|| super::release::opcode(self.0))
    }

    pub fn is(self, opcode: Opcode) -> bool {
        self.opcode() == Some(opcode)
    }

    pub fn block(self) -> Block {
        Block(ffi!(LLVMGetInstructionParent(self.0)))
    }

    pub fn next(self) -> Option<Self> {
        Self::nullable(ffi!(LLVMGetNextInstruction(self.0)))
    }

    pub fn erase(self) {
        ffi!(LLVMInstructionEraseFromParent(self.0));
    }

    /// Replaces the instruction by a value.
    pub fn replace(self, with: Self) {
        if !self.ty().is_void() {
            self.replace_uses(with);
        }
        self.erase();
    }

    /// What this calls, if it is a `call` or an `invoke`.
    pub fn callee(self) -> Option<Self> {
        (self.is(Opcode::LLVMCall) || self.is(Opcode::LLVMInvoke))
            .then(|| Self(ffi!(LLVMGetCalledValue(self.0))))
    }

    /// The name of the function that this calls directly.
    pub fn callee_name(self) -> Option<String> {
        self.callee().filter(|callee| callee.is_function()).map(Self::name)
    }

    pub fn arguments(self) -> Vec<Self> {
        (0..ffi!(LLVMGetNumArgOperands(self.0)) as usize).map(|index| self.operand(index)).collect()
    }

    /// The alignment that a call states for a pointer argument.
    pub fn argument_align(self, index: u32) -> u64 {
        let stated = ffi!(LLVMGetCallSiteEnumAttribute(self.0, index + 1, attribute_kind("align")));
        if stated.is_null() { 1 } else { ffi!(LLVMGetEnumAttributeValue(stated)) }
    }

    /// A call's arguments, or any other instruction's operands.
    pub fn inputs(self) -> Vec<Self> {
        if self.callee().is_some() { self.arguments() } else { self.operands() }
    }

    pub fn incoming(self) -> Vec<(Self, Block)> {
        let pair = |i| (self.operand(i as usize), Block(ffi!(LLVMGetIncomingBlock(self.0, i))));
        (0..ffi!(LLVMCountIncoming(self.0))).map(pair).collect()
    }

    pub fn add_incoming(self, mut value: Self, mut block: Block) {
        ffi!(LLVMAddIncoming(self.0, &mut value.0, &mut block.0, 1));
    }

    /// The condition, if this is a conditional branch.
    pub fn condition(self) -> Option<Self> {
        (self.is(Opcode::LLVMBr) && ffi!(LLVMIsConditional(self.0)) != 0)
            .then(|| Self(ffi!(LLVMGetCondition(self.0))))
    }

    pub fn int_predicate(self) -> LLVMIntPredicate {
        ffi!(LLVMGetICmpPredicate(self.0))
    }

    pub fn real_predicate(self) -> LLVMRealPredicate {
        ffi!(LLVMGetFCmpPredicate(self.0))
    }

    pub fn allocated_type(self) -> Type {
        Type(ffi!(LLVMGetAllocatedType(self.0)))
    }

    /// The type that a `getelementptr` indexes.
    pub fn indexed_type(self) -> Type {
        Type(ffi!(LLVMGetGEPSourceElementType(self.0)))
    }

    /// The address and the type of a load or a store.
    pub fn access(self) -> Option<(Self, Type)> {
        match self.opcode()? {
            Opcode::LLVMLoad => Some((self.operand(0), self.ty())),
            Opcode::LLVMStore => Some((self.operand(1), self.operand(0).ty())),
            _ => None,
        }
    }

    /// The pointer that a chain of `getelementptr` instructions starts from.
    pub fn origin(self) -> Self {
        let mut pointer = self;
        while pointer.is(Opcode::LLVMGetElementPtr) {
            pointer = pointer.operand(0);
        }
        pointer
    }

    pub fn marks_lifetime(self) -> bool {
        self.callee_name().is_some_and(|name| name.starts_with("llvm.lifetime."))
    }

    pub fn is_division(self) -> bool {
        use Opcode::*;
        matches!(self.opcode(), Some(LLVMUDiv | LLVMSDiv | LLVMURem | LLVMSRem))
    }

    pub fn is_disjoint_or(self) -> bool {
        self.is(Opcode::LLVMOr) && ffi!(LLVMGetIsDisjoint(self.0)) != 0
    }

    pub fn is_atomic(self) -> bool {
        ffi!(LLVMIsAtomic(self.0)) != 0
    }

    /// Whether an atomic instruction has the scope `singlethread`.
    pub fn is_single_threaded(self) -> bool {
        ffi!(LLVMIsAtomicSingleThread(self.0)) != 0
    }

    pub fn rmw_operation(self) -> llvm_sys::LLVMAtomicRMWBinOp {
        ffi!(LLVMGetAtomicRMWBinOp(self.0))
    }

    /// Whether a load or a store is neither atomic nor volatile.
    pub fn is_plain_access(self) -> bool {
        !self.is_atomic() && ffi!(LLVMGetVolatile(self.0)) == 0
    }

    /// Gives `self`, where it is a floating-point instruction, the fast-math flags of `other`.
    pub fn with_fast_math_of(self, other: Self) -> Self {
        let takes = |v: Self| v.is_instruction() && ffi!(LLVMCanValueUseFastMathFlags(v.0)) != 0;
        if takes(self) && takes(other) {
            ffi!(LLVMSetFastMathFlags(self.0, LLVMGetFastMathFlags(other.0)));
        }
        self
    }

    pub fn remove_call_attribute(self, name: &str) {
        let kind = attribute_kind(name);
        ffi!(LLVMRemoveCallSiteEnumAttribute(self.0, LLVMAttributeFunctionIndex, kind));
    }

    /// `file:line`, if there is debug information.
    pub fn source_line(self) -> Option<String> {
        let line = Some(ffi!(LLVMGetDebugLocLine(self.0))).filter(|&line| line != 0)?;
        let mut length = 0;
        let file = copy_text(ffi!(LLVMGetDebugLocFilename(self.0, &mut length)), length as usize);
        Some(format!("{file}:{line}"))
    }
}

/// Functions and variables.
impl Value {
    pub fn is_declaration(self) -> bool {
        ffi!(LLVMIsDeclaration(self.0)) != 0
    }

    /// A function's own type, or the type that a variable holds.
    pub fn content_type(self) -> Type {
        Type(ffi!(LLVMGlobalGetValueType(self.0)))
    }

    pub fn linkage(self) -> Linkage {
        ffi!(LLVMGetLinkage(self.0))
    }

    pub fn has_local_linkage(self) -> bool {
        matches!(self.linkage(), Linkage::LLVMInternalLinkage | Linkage::LLVMPrivateLinkage)
    }

    /// Sets the linkage, and drops all else that the host's linker was meant to know.
    pub fn relink(self, linkage: Linkage) {
        ffi!(LLVMSetDLLStorageClass(
            self.0,
            llvm_sys::LLVMDLLStorageClass::LLVMDefaultStorageClass
        ));
        ffi!(LLVMSetVisibility(self.0, LLVMVisibility::LLVMDefaultVisibility));
        ffi!(LLVMSetLinkage(self.0, linkage));
        if !self.is_alias() {
            ffi!(llvm_sys::comdat::LLVMSetComdat(self.0, ptr::null_mut()));
            self.set_section("");
        }
    }

    pub fn hide(self) {
        ffi!(LLVMSetVisibility(self.0, LLVMVisibility::LLVMHiddenVisibility));
    }

    pub fn set_section(self, name: &str) {
        ffi!(LLVMSetSection(self.0, c_string(name).as_ptr()));
    }

    pub fn initializer(self) -> Option<Self> {
        Self::nullable(ffi!(LLVMGetInitializer(self.0)))
    }

    pub fn is_constant_variable(self) -> bool {
        ffi!(LLVMIsGlobalConstant(self.0)) != 0
    }

    pub fn delete_variable(self) {
        ffi!(LLVMDeleteGlobal(self.0));
    }

    pub fn delete_function(self) {
        ffi!(LLVMDeleteFunction(self.0));
    }

    pub fn parameters(self) -> Vec<Self> {
        collect(ffi!(LLVMGetFirstParam(self.0)), LLVMGetNextParam, Self)
    }

    pub fn blocks(self) -> Vec<Block> {
        collect(ffi!(LLVMGetFirstBasicBlock(self.0)), LLVMGetNextBasicBlock, Block)
    }

    pub fn entry(self) -> Block {
        Block(ffi!(LLVMGetEntryBasicBlock(self.0)))
    }

    pub fn append_block(self) -> Block {
        Block(ffi!(LLVMAppendBasicBlockInContext(context(), self.0, c"".as_ptr())))
    }

    pub fn instructions(self) -> Vec<Self> {
        self.blocks().into_iter().flat_map(Block::instructions).collect()
    }

    /// The direct calls of a function.
    pub fn calls(self) -> Vec<Self> {
        self.users().into_iter().filter(|user| user.callee() == Some(self)).collect()
    }

    pub fn remove_personality(self) {
        ffi!(LLVMSetPersonalityFn(self.0, ptr::null_mut()));
    }

    /// Adds function attributes to a function or to one call. They are words with spaces between, and
    /// `memory(none)` is one.
    pub fn add_attributes(self, names: &str) -> Self {
        for name in names.split(' ') {
            // LLVM's `MemoryEffects`: two bits for each kind of memory, and this is the second.
            let (name, value) = match name {
                "memory(inaccessiblemem:read)" => ("memory", 1 << 2),
                "memory(inaccessiblemem:write)" => ("memory", 2 << 2),
                _ => (name.trim_end_matches("(none)"), 0),
            };
            let attribute = ffi!(LLVMCreateEnumAttribute(context(), attribute_kind(name), value));
            match self.is_instruction() {
                true => {
                    ffi!(LLVMAddCallSiteAttribute(self.0, LLVMAttributeFunctionIndex, attribute))
                }
                false => {
                    ffi!(LLVMAddAttributeAtIndex(self.0, LLVMAttributeFunctionIndex, attribute))
                }
            }
        }
        self
    }

    /// Says how many times 128 bits the processor's scalable vectors may have.
    pub fn set_vector_scale(self, scale: std::ops::RangeInclusive<u32>) {
        let packed = u64::from(*scale.start()) << 32 | u64::from(*scale.end());
        let attribute =
            ffi!(LLVMCreateEnumAttribute(context(), attribute_kind("vscale_range"), packed));
        ffi!(LLVMAddAttributeAtIndex(self.0, LLVMAttributeFunctionIndex, attribute));
    }

    /// Whether a function's parameter has the attribute `name`.
    pub fn parameter_has(self, index: usize, name: &str) -> bool {
        !ffi!(LLVMGetEnumAttributeAtIndex(self.0, index as u32 + 1, attribute_kind(name))).is_null()
    }

    pub fn has_string_attribute(self, key: &str) -> bool {
        let (index, length) = (LLVMAttributeFunctionIndex, key.len() as u32);
        !ffi!(LLVMGetStringAttributeAtIndex(self.0, index, key.as_ptr().cast(), length)).is_null()
    }

    pub fn set_string_attribute(self, key: &str, value: &str) {
        let (key, value) = (c_string(key), c_string(value));
        ffi!(LLVMAddTargetDependentFunctionAttr(self.0, key.as_ptr(), value.as_ptr()));
    }

    /// Removes all function attributes. Those of the parameters and the result stay.
    pub fn clear_attributes(self) {
        let index = LLVMAttributeFunctionIndex;
        let mut all = vec![ptr::null_mut(); ffi!(LLVMGetAttributeCountAtIndex(self.0, index)) as _];
        ffi!(LLVMGetAttributesAtIndex(self.0, index, all.as_mut_ptr()));
        for attribute in all {
            if ffi!(LLVMIsStringAttribute(attribute)) != 0 {
                let mut length = 0;
                let key = ffi!(LLVMGetStringAttributeKind(attribute, &mut length));
                ffi!(LLVMRemoveStringAttributeAtIndex(self.0, index, key, length));
            } else {
                let kind = ffi!(LLVMGetEnumAttributeKind(attribute));
                ffi!(LLVMRemoveEnumAttributeAtIndex(self.0, index, kind));
            }
        }
    }
}

pub(super) fn attribute_kind(name: &str) -> u32 {
    let kind = ffi!(LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len()));
    assert_ne!(kind, 0, "LLVM has no attribute `{name}`");
    kind
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(take_message(ffi!(LLVMPrintValueToString(self.0))).trim())
    }
}
