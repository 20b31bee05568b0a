//! What an access promises about the memory that it touches.

use super::{Value, context};
use llvm_sys::core::*;
use llvm_sys::prelude::*;

fn node(operands: &[LLVMMetadataRef]) -> LLVMMetadataRef {
    ffi!(LLVMMDNodeInContext2(context(), operands.as_ptr().cast_mut(), operands.len()))
}

fn id(kind: &str) -> u32 {
    ffi!(LLVMGetMDKindIDInContext(context(), kind.as_ptr().cast(), kind.len() as u32))
}

fn text(text: &str) -> LLVMMetadataRef {
    ffi!(LLVMMDStringInContext2(context(), text.as_ptr().cast(), text.len()))
}

impl Value {
    fn set_metadata(self, kind: &str, operands: &[LLVMMetadataRef]) {
        ffi!(LLVMSetMetadata(self.0, id(kind), LLVMMetadataAsValue(context(), node(operands))));
    }

    pub fn remove_metadata(self, kind: &str) {
        ffi!(LLVMSetMetadata(self.0, id(kind), std::ptr::null_mut()));
    }

    /// Leaves a note for a later pass of ours.
    pub fn mark(self, kind: &str) {
        self.set_metadata(kind, &[]);
    }

    pub fn is_marked(self, kind: &str) -> bool {
        !ffi!(LLVMGetMetadata(self.0, id(kind))).is_null()
    }

    /// Says that what this store writes will not be read soon.
    pub fn bypass_caches(self) {
        self.set_metadata("nontemporal", &[ffi!(LLVMValueAsMetadata(Self::i32(1).0))]);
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
