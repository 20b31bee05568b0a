//! Modules.

use super::release::explain_unreadable;
use super::{Linkage, Type, Value, c_string, check, collect, context, take_buffer, take_message};
use llvm_sys::analysis::{LLVMVerifierFailureAction, LLVMVerifyModule};
use llvm_sys::core::*;
use llvm_sys::prelude::*;
use llvm_sys::target::*;
use std::ffi::CStr;
use std::{fmt, ptr};

pub struct Module(pub(super) LLVMModuleRef);

impl Module {
    /// Reads bitcode or IR text.
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        let (start, name) = (bytes.as_ptr().cast(), c"falx".as_ptr());
        let buffer = ffi!(LLVMCreateMemoryBufferWithMemoryRangeCopy(start, bytes.len(), name));
        let (mut module, mut message) = (ptr::null_mut(), ptr::null_mut());
        let parse = llvm_sys::ir_reader::LLVMParseIRInContext2;
        let failed = ffi!(parse(context(), buffer, &mut module, &mut message)) != 0;
        ffi!(LLVMDisposeMemoryBuffer(buffer));
        if failed { Err(explain_unreadable(take_message(message))) } else { Ok(Self(module)) }
    }

    /// Reads the function `name` and what it reaches, and no other function's body, from bitcode.
    pub fn extract(bitcode: &[u8], name: &str) -> Result<Self, String> {
        let (start, label) = (bitcode.as_ptr().cast(), c"falx".as_ptr());
        let buffer = ffi!(LLVMCreateMemoryBufferWithMemoryRangeCopy(start, bitcode.len(), label));
        let mut whole = ptr::null_mut();
        let read_lazily = llvm_sys::bit_reader::LLVMGetBitcodeModuleInContext2;
        check(ffi!(read_lazily(context(), buffer, &mut whole)) != 0).map_err(explain_unreadable)?;
        let whole = Self(whole);
        // The linker reads an internal function only if something uses it.
        whole.internalize(|symbol| symbol == name);
        let part = Self(ffi!(LLVMModuleCreateWithNameInContext(label, context())));
        ffi!(LLVMSetModuleDataLayout(part.0, whole.layout()));
        part.link(whole).map(|()| part).map_err(explain_unreadable)
    }

    pub fn bitcode(&self) -> Vec<u8> {
        take_buffer(ffi!(llvm_sys::bit_writer::LLVMWriteBitcodeToMemoryBuffer(self.0)))
    }

    pub fn verify(&self) -> Result<(), String> {
        let mut message = ptr::null_mut();
        let action = LLVMVerifierFailureAction::LLVMReturnStatusAction;
        let failed = ffi!(LLVMVerifyModule(self.0, action, &mut message)) != 0;
        let message = take_message(message);
        if failed { Err(message) } else { Ok(()) }
    }

    /// Links `other` in, as if it had been made for this module's target.
    pub fn link(&self, other: Self) -> Result<(), String> {
        ffi!(LLVMSetTarget(other.0, LLVMGetTarget(self.0)));
        ffi!(LLVMSetModuleDataLayout(other.0, self.layout()));
        let other = std::mem::ManuallyDrop::new(other);
        check(ffi!(llvm_sys::linker::LLVMLinkModules2(self.0, other.0)) != 0)
    }

    /// Links in IR that the compiler itself has written.
    pub fn link_text(&self, text: &str) {
        let layout = ffi!(CStr::from_ptr(LLVMGetDataLayoutStr(self.0))).to_string_lossy();
        let text = format!("target datalayout = \"{layout}\"\n{text}");
        let linked = Self::parse(text.as_bytes()).and_then(|other| self.link(other));
        linked.unwrap_or_else(|error| panic!("{error}\nin generated IR:\n{text}"));
    }

    pub fn triple(&self) -> String {
        ffi!(CStr::from_ptr(LLVMGetTarget(self.0))).to_string_lossy().into_owned()
    }

    pub fn strip_debug_info(&self) {
        ffi!(llvm_sys::debuginfo::LLVMStripModuleDebugInfo(self.0));
    }

    pub fn append_assembly(&self, line: &str) {
        ffi!(LLVMAppendModuleInlineAsm(self.0, line.as_ptr().cast(), line.len()));
    }

    pub fn remove_assembly(&self) {
        ffi!(LLVMSetModuleInlineAsm2(self.0, c"".as_ptr(), 0));
    }

    pub fn functions(&self) -> Vec<Value> {
        collect(ffi!(LLVMGetFirstFunction(self.0)), LLVMGetNextFunction, Value)
    }

    pub fn definitions(&self) -> Vec<Value> {
        self.functions().into_iter().filter(|function| !function.is_declaration()).collect()
    }

    pub fn declarations(&self) -> Vec<Value> {
        self.functions().into_iter().filter(|function| function.is_declaration()).collect()
    }

    pub fn variables(&self) -> Vec<Value> {
        collect(ffi!(LLVMGetFirstGlobal(self.0)), LLVMGetNextGlobal, Value)
    }

    pub fn aliases(&self) -> Vec<Value> {
        collect(ffi!(LLVMGetFirstGlobalAlias(self.0)), LLVMGetNextGlobalAlias, Value)
    }

    pub fn function(&self, name: &str) -> Option<Value> {
        let (start, length) = (name.as_ptr().cast(), name.len());
        Value::nullable(ffi!(LLVMGetNamedFunctionWithLength(self.0, start, length)))
    }

    pub fn variable(&self, name: &str) -> Option<Value> {
        let (start, length) = (name.as_ptr().cast(), name.len());
        Value::nullable(ffi!(LLVMGetNamedGlobalWithLength(self.0, start, length)))
    }

    /// The direct calls of the function `name`.
    pub fn calls(&self, name: &str) -> Vec<Value> {
        self.function(name).map(Value::calls).unwrap_or_default()
    }

    /// The function `name`, which is declared with `signature` if it is new.
    pub fn declare(&self, name: &str, signature: Type) -> Value {
        let add = || Value(ffi!(LLVMAddFunction(self.0, c_string(name).as_ptr(), signature.0)));
        self.function(name).unwrap_or_else(add)
    }

    /// A new private constant.
    pub fn add_constant(&self, name: &str, content: Value) -> Value {
        let variable = ffi!(LLVMAddGlobal(self.0, content.ty().0, c_string(name).as_ptr()));
        ffi!(LLVMSetInitializer(variable, content.0));
        ffi!(LLVMSetGlobalConstant(variable, 1));
        ffi!(LLVMSetLinkage(variable, Linkage::LLVMPrivateLinkage));
        Value(variable)
    }

    pub fn add_c_string(&self, text: &str) -> Value {
        self.add_constant("falx.text", Value::bytes(format!("{text}\0").as_bytes()))
    }

    /// Makes every definition internal unless `keep` wants it, and drops lists such as
    /// `llvm.used`, so that `globaldce` leaves only what the kept ones reach.
    pub fn internalize(&self, keep: impl Fn(&str) -> bool) {
        for global in [self.functions(), self.variables(), self.aliases()].concat() {
            if global.linkage() == Linkage::LLVMAppendingLinkage {
                global.delete_variable();
            } else if global.is_declaration() || keep(&global.name()) {
                global.relink(Linkage::LLVMExternalLinkage);
            } else {
                global.relink(Linkage::LLVMInternalLinkage);
            }
        }
    }

    fn layout(&self) -> LLVMTargetDataRef {
        ffi!(LLVMGetModuleDataLayout(self.0))
    }

    /// The distance in bytes between the elements of an array of `ty`.
    pub fn size_of(&self, ty: Type) -> u64 {
        ffi!(LLVMABISizeOfType(self.layout(), ty.0))
    }

    /// How many bytes a load or a store of `ty` touches.
    pub fn stored_size_of(&self, ty: Type) -> u64 {
        ffi!(LLVMStoreSizeOfType(self.layout(), ty.0))
    }

    /// Whether values of `ty` fill their place in an array, as they do in a vector.
    pub fn is_dense(&self, ty: Type) -> bool {
        ffi!(LLVMSizeOfTypeInBits(self.layout(), ty.0)) == 8 * self.size_of(ty)
    }

    /// A `getelementptr`'s offset in bytes, as a constant plus scaled variable indices.
    pub fn offset_terms(&self, gep: Value) -> (i64, Vec<(Value, i64)>) {
        let (mut constant, mut terms) = (0i64, Vec::new());
        let mut within = gep.indexed_type().array(0);
        for index in gep.operands().into_iter().skip(1) {
            let position = index.as_int().unwrap_or_default();
            if let Some(field) = within.field(position as u32) {
                let offset = ffi!(LLVMOffsetOfElement(self.layout(), within.0, position as u32));
                constant = constant.wrapping_add(offset as i64);
                within = field;
                continue;
            }
            within = within.element();
            let scale = self.size_of(within) as i64;
            match index.as_int() {
                Some(index) => constant = constant.wrapping_add(index.wrapping_mul(scale)),
                None => terms.push((index, scale)),
            }
        }
        (constant, terms)
    }
}

impl Clone for Module {
    fn clone(&self) -> Self {
        Self(ffi!(LLVMCloneModule(self.0)))
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        ffi!(LLVMDisposeModule(self.0));
    }
}

impl fmt::Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&take_message(ffi!(LLVMPrintModuleToString(self.0))))
    }
}
