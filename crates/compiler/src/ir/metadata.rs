//! Nodes of metadata, and what they promise about an access or ask of a loop.

use super::{Value, context};
use llvm_sys::core::*;
use llvm_sys::debuginfo::{LLVMMetadataReplaceAllUsesWith, LLVMTemporaryMDNode};
use llvm_sys::prelude::*;

pub(super) fn node(operands: &[LLVMMetadataRef]) -> LLVMMetadataRef {
    ffi!(LLVMMDNodeInContext2(context(), operands.as_ptr().cast_mut(), operands.len()))
}

pub(super) fn as_value(node: LLVMMetadataRef) -> Value {
    Value(ffi!(LLVMMetadataAsValue(context(), node)))
}

/// The C API has no accessors for most fields, such as the scope around a lexical block, or a function's compile unit.
pub(super) fn operand(node: LLVMMetadataRef, index: usize) -> Option<LLVMMetadataRef> {
    Some(ffi!(LLVMValueAsMetadata(Value::nullable(as_value(node).operand(index).0)?.0)))
}

/// Those that are not null.
pub(super) fn operands(node: LLVMMetadataRef) -> impl Iterator<Item = LLVMMetadataRef> {
    let count = ffi!(LLVMGetMDNodeNumOperands(as_value(node).0)) as usize;
    (0..count).filter_map(move |index| operand(node, index))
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

    /// Says that the integer which this call gives is below `end`.
    pub fn promise_below(self, end: u64) {
        let bounds = [0, end as i64].map(|n| ffi!(LLVMValueAsMetadata(self.ty().constant(n).0)));
        self.set_metadata("range", &bounds);
    }

    /// Whether the loop that this branch closes has been told how to unroll.
    pub fn has_unroll_hint(self) -> bool {
        self.has_loop_hint("llvm.loop.unroll.")
    }

    fn has_loop_hint(self, prefix: &str) -> bool {
        let hints = Self::nullable(ffi!(LLVMGetMetadata(self.0, id("llvm.loop"))));
        let hints =
            hints.into_iter().flat_map(|all| operands(ffi!(LLVMValueAsMetadata(all.0))).skip(1));
        hints.flat_map(|hint| operands(hint).next()).any(|name| {
            let mut length = 0;
            let start = ffi!(LLVMGetMDString(as_value(name).0, &mut length));
            super::copy_text(start, length as usize).starts_with(prefix)
        })
    }

    /// Has the loop that this branch closes unrolled some `times`, or else in full.
    pub fn hint_unroll(self, times: Option<u32>) {
        match times {
            Some(times) => self.hint_unroll_in_steps(&[times]),
            None => self.set_loop_hints(vec![node(&[text("llvm.loop.unroll.full")])]),
        }
    }

    /// Has it unrolled by the first of `counts`, and the loop for the remaining rounds by the next.
    pub fn hint_unroll_in_steps(self, counts: &[u32]) {
        let hints = counts.iter().rev().fold(Vec::new(), |remainder: Vec<_>, &count| {
            let count = ffi!(LLVMValueAsMetadata(Self::i32(count).0));
            let then = [&[text("llvm.loop.unroll.followup_remainder")], &remainder[..]].concat();
            let then = (!remainder.is_empty()).then(|| node(&then));
            [node(&[text("llvm.loop.unroll.count"), count])].into_iter().chain(then).collect()
        });
        self.set_loop_hints(hints);
    }

    fn set_loop_hints(self, hints: Vec<LLVMMetadataRef>) {
        // A loop's node names itself first.
        let stand_in = ffi!(LLVMTemporaryMDNode(context(), std::ptr::null_mut(), 0));
        // Only a loop that is known to end has a count of rounds when its step is a variable.
        const ENDS: &str = "llvm.loop.mustprogress";
        let ends = self.has_loop_hint(ENDS).then(|| node(&[text(ENDS)]));
        let own = node(&[stand_in].into_iter().chain(hints).chain(ends).collect::<Vec<_>>());
        ffi!(LLVMMetadataReplaceAllUsesWith(stand_in, own));
        ffi!(LLVMSetMetadata(self.0, id("llvm.loop"), LLVMMetadataAsValue(context(), own)));
    }

    /// Gives this branch the hints for the loop that `other` closes.
    pub fn copy_loop_hints(self, other: Self) {
        ffi!(LLVMSetMetadata(self.0, id("llvm.loop"), LLVMGetMetadata(other.0, id("llvm.loop"))));
    }

    /// Says that nothing changes what this load reads.
    pub fn promise_invariance(self) {
        self.set_metadata("invariant.load", &[]);
    }

    pub fn forget_invariance(self) {
        self.remove_metadata("invariant.load");
    }

    pub fn is_invariant(self) -> bool {
        self.is_marked("invariant.load")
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
