//! What an access promises about the memory that it touches.

use super::{Value, context};
use llvm_sys::core::*;
use llvm_sys::prelude::*;

fn node(operands: &[LLVMMetadataRef]) -> LLVMMetadataRef {
    ffi!(LLVMMDNodeInContext2(context(), operands.as_ptr().cast_mut(), operands.len()))
}

fn text(text: &str) -> LLVMMetadataRef {
    ffi!(LLVMMDStringInContext2(context(), text.as_ptr().cast(), text.len()))
}

impl Value {
    fn set_metadata(self, kind: &str, operands: &[LLVMMetadataRef]) {
        let id = ffi!(LLVMGetMDKindIDInContext(context(), kind.as_ptr().cast(), kind.len() as u32));
        ffi!(LLVMSetMetadata(self.0, id, LLVMMetadataAsValue(context(), node(operands))));
    }

    /// Says that the pointer which this load gives has an alignment.
    pub fn promise_alignment(self, bytes: u64) {
        self.set_metadata("align", &[ffi!(LLVMValueAsMetadata(Self::i64(bytes).0))]);
    }

    /// Says that nothing changes what this load reads.
    pub fn promise_invariance(self) {
        self.set_metadata("invariant.load", &[]);
    }

    /// Says that this access stays `inside` some regions of memory and `outside` others. Regions
    /// with different names do not overlap.
    pub fn promise_regions(self, inside: &[String], outside: &[String]) {
        let domain = node(&[text("falx.regions")]);
        for (kind, names) in [("alias.scope", inside), ("noalias", outside)] {
            let scopes: Vec<_> = names.iter().map(|name| node(&[text(name), domain])).collect();
            self.set_metadata(kind, &scopes);
        }
    }
}
