//! All that differs between the releases of LLVM that falx works with.
//!
//! The bindings are those of the oldest, and what a newer one answers is translated here. The
//! linked library decides, so nothing is compiled conditionally.

use super::{Builder, Opcode, RmwOp, Value};
use llvm_sys::core::{LLVMGetVersion, LLVMSetAtomicRMWBinOp};
use llvm_sys::{LLVMTypeKind, prelude::*};
use std::ops::RangeInclusive;

/// The functions whose answers may be missing from the bindings' enums.
#[allow(clashing_extern_declarations, reason = "a number that is no variant is undefined as one")]
mod numbered {
    use super::*;

    unsafe extern "C" {
        pub fn LLVMGetInstructionOpcode(instruction: LLVMValueRef) -> u32;
        pub fn LLVMGetTypeKind(ty: LLVMTypeRef) -> u32;
    }
}

fn numbers() -> [u32; 3] {
    let [mut major, mut minor, mut patch] = [0; 3];
    ffi!(LLVMGetVersion(&mut major, &mut minor, &mut patch));
    [major, minor, patch]
}

/// The version of the LLVM library in use.
pub fn version() -> String {
    let [major, minor, patch] = numbers();
    format!("{major}.{minor}.{patch}")
}

/// Keeps LLVM 23 from making a loop of each atomic addition of `float`s on NVIDIA GPUs, for the sake
/// of subnormal numbers. A pass of falx's has seen to those.
pub(super) fn configure_nvptx() {
    if numbers()[0] >= 23 {
        let words = [c"falx".as_ptr(), c"-nvptx-allow-ftz-atomics".as_ptr()];
        ffi!(llvm_sys::support::LLVMParseCommandLineOptions(2, words.as_ptr(), c"".as_ptr()));
    }
}

/// A list of passes as this release spells it.
pub(super) fn spell_passes(passes: String) -> String {
    if numbers()[0] < 23 {
        return passes;
    }
    // LLVM 23 leaves the merging of returns to `simplifycfg`, which must come first in such a list.
    passes.replace("gvn<no-pre", "gvn<no-scalar-pre").replace(",mergereturn", "")
}

/// Undoes what only later releases' passes do, so that falx's own meet the same forms with each.
pub(super) fn after_passes(functions: impl FnOnce() -> Vec<Value>) {
    if numbers()[0] < 23 {
        return;
    }
    for instruction in functions().into_iter().flat_map(Value::instructions) {
        match instruction.opcode() {
            Some(Opcode::LLVMAtomicRMW) => restore_addition(instruction),
            Some(Opcode::LLVMShl | Opcode::LLVMLShr | Opcode::LLVMAShr) => bound_shift(instruction),
            _ => {}
        }
    }
}

/// LLVM 23 turns the atomic addition of a negated value into a subtraction.
fn restore_addition(update: Value) {
    let (b, amount) = (Builder::before(update), update.operand(1));
    let (addition, negated) = match update.rmw_operation() {
        RmwOp::LLVMAtomicRMWBinOpSub => {
            (RmwOp::LLVMAtomicRMWBinOpAdd, b.sub(amount.ty().zero(), amount))
        }
        RmwOp::LLVMAtomicRMWBinOpFSub => (RmwOp::LLVMAtomicRMWBinOpFAdd, b.negate_real(amount)),
        _ => return,
    };
    update.set_operand(1, negated);
    ffi!(LLVMSetAtomicRMWBinOp(update.0, addition));
}

/// LLVM 23 shifts a vector's unused lanes by more than their width. Its code generator for x86-64
/// then takes them for zero, although it fills them with the sign, and so gives wrong results.
fn bound_shift(shift: Value) {
    let (amounts, ty) = (shift.operand(1), shift.ty());
    if !ty.is_vector() || !amounts.is_constant() {
        return;
    }
    let lanes = (0..ty.lanes()).map(|lane| amounts.member(lane)).collect::<Option<Vec<_>>>();
    let is_beyond = |amount: i64| !(0..ty.scalar().bits().into()).contains(&amount);
    let bound = |amount: Value| match amount.as_int().is_some_and(is_beyond) {
        true => amount.ty().zero(),
        false => amount,
    };
    if let Some(lanes) = lanes {
        shift.set_operand(1, Value::vector(lanes.into_iter().map(bound)));
    }
}

/// Whether the code generator may abort on an instruction, if it knows that SVE's vectors are longer than
/// NEON's. LLVM 22 does where it has narrowed lanes to 8 or 16 bits, as it does a mask's, and extends them again.
pub fn may_fail_with_long_sve(instruction: Value) -> bool {
    let has_lanes_of = |value: Value, bits: RangeInclusive<u32>| {
        let lane = value.ty().scalar();
        value.ty().is_vector() && lane.is_int() && bits.contains(&lane.bits())
    };
    let converts_mask =
        instruction.is(Opcode::LLVMUIToFP) && has_lanes_of(instruction.operand(0), 1..=1);
    (converts_mask || has_lanes_of(instruction, 2..=16)) && numbers()[0] < 23
}

pub(super) fn opcode(instruction: LLVMValueRef) -> Opcode {
    match ffi!(numbered::LLVMGetInstructionOpcode(instruction)) {
        // LLVM 23 has one opcode for a branch with a condition, and one for a branch without.
        70 | 71 => Opcode::LLVMBr,
        known @ (1..=5 | 7..=69) => ffi!(std::mem::transmute::<u32, Opcode>(known)),
        other => panic!("{other} is no opcode; the instruction may have been erased"),
    }
}

pub(super) fn type_kind(ty: LLVMTypeRef) -> LLVMTypeKind {
    match ffi!(numbered::LLVMGetTypeKind(ty)) {
        // LLVM 23's type for raw bytes, which no front end of falx emits, has no operations here.
        21 => LLVMTypeKind::LLVMTargetExtTypeKind,
        known => ffi!(std::mem::transmute::<u32, LLVMTypeKind>(known)),
    }
}

/// Adds the remedy to the reader's complaint, if that is about bitcode from a later release. Those
/// of earlier releases are upgraded as they are read.
pub(super) fn explain_unreadable(complaint: String) -> String {
    let major = |text: &str| text.split('.').next()?.trim().parse::<u32>().ok();
    let producer = complaint.split_once("Producer: 'LLVM").and_then(|(_, rest)| major(rest));
    match producer.filter(|&theirs| theirs > numbers()[0]) {
        Some(theirs) => format!(
            "it comes from LLVM {theirs}, and this falx has LLVM {}; use a falx that was built \
             with LLVM {theirs}, or compile the code again with this one",
            version()
        ),
        None => complaint,
    }
}

#[test]
fn only_bitcode_from_a_later_release_gets_the_remedy() {
    let complaint = |llvm| format!("Invalid record (Producer: 'LLVM{llvm}' Reader: 'LLVM 22.1.8')");
    assert!(explain_unreadable(complaint("99.1.0")).starts_with("it comes from LLVM 99"));
    assert_eq!(explain_unreadable(complaint("21.1.0")), complaint("21.1.0"));
}
