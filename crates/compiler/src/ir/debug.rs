//! What debug information says of inlined code, and the constants that describe a panic.

use super::{Value, context, copy_bytes, copy_text};
use llvm_sys::core::*;
use llvm_sys::debuginfo::*;
use llvm_sys::prelude::*;

/// A place in a function's source.
pub struct SourcePlace {
    /// The function's symbol, or its plain name if it has none.
    pub function: String,
    pub file: String,
    pub line: u32,
    pub column: u32,
}

impl Value {
    /// The calls that were inlined on the way to this instruction, outermost first, and then itself.
    pub fn inlining_chain(self) -> Vec<SourcePlace> {
        let present = |location: LLVMMetadataRef| (!location.is_null()).then_some(location);
        let caller = |&location: &_| present(ffi!(LLVMDILocationGetInlinedAt(location)));
        let locations =
            std::iter::successors(present(ffi!(LLVMInstructionGetDebugLoc(self.0))), caller);
        let mut chain: Vec<_> = locations.map(place).collect();
        chain.reverse();
        chain
    }

    /// The content, if this is a constant array of bytes.
    pub fn as_byte_array(self) -> Option<Vec<u8>> {
        let is_bytes = !ffi!(LLVMIsAConstantDataSequential(self.0)).is_null()
            && ffi!(LLVMIsConstantString(self.0)) != 0;
        let mut length = 0;
        is_bytes.then(|| copy_bytes(ffi!(LLVMGetAsString(self.0, &mut length)), length))
    }
}

fn place(location: LLVMMetadataRef) -> SourcePlace {
    let scope = ffi!(LLVMDILocationGetScope(location));
    let (file, mut length) = (ffi!(LLVMDIScopeGetFile(scope)), 0);
    let name = (!file.is_null()).then(|| ffi!(LLVMDIFileGetFilename(file, &mut length)));
    SourcePlace {
        function: function_name(Value(ffi!(LLVMMetadataAsValue(context(), scope)))),
        file: name.map_or(String::new(), |name| copy_text(name, length as usize)),
        line: ffi!(LLVMDILocationGetLine(location)),
        column: ffi!(LLVMDILocationGetColumn(location)),
    }
}

/// The C API has no accessors for these. A scope's second operand is its parent, and a subprogram's
/// next two are its name and its symbol.
fn function_name(mut scope: Value) -> String {
    let kind = |scope: Value| ffi!(LLVMGetMetadataKind(LLVMValueAsMetadata(scope.0)));
    while !matches!(kind(scope), LLVMMetadataKind::LLVMDISubprogramMetadataKind) {
        scope = scope.operand(1);
    }
    let text = |index| {
        let (text, mut length) = (Value::nullable(scope.operand(index).0)?, 0);
        Some(copy_text(ffi!(LLVMGetMDString(text.0, &mut length)), length as usize))
    };
    text(3).or_else(|| text(2)).unwrap_or_default()
}
