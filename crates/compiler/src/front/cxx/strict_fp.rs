//! Turns the operations of `-frounding-math` and `-ftrapping-math` into plain ones.
//!
//! Kernels always round to nearest and never trap, and GPUs have no such modes.

use crate::ir::{Builder, Module, Opcode::*, RealPredicate::*, Value};

pub fn relax(module: &Module) {
    for function in module.declarations() {
        let name = function.name();
        let Some(rest) = name.strip_prefix("llvm.experimental.constrained.") else { continue };
        for call in function.calls() {
            if let Some(plain) = plain(call, rest) {
                call.replace(plain);
            }
        }
    }
}

/// `name` is the operation and its types, such as `fadd.f32`.
fn plain(call: Value, name: &str) -> Option<Value> {
    let b = Builder::before(call);
    let (operands, modes): (Vec<_>, Vec<_>) =
        call.arguments().into_iter().partition(|argument| argument.ty().scalar().is_scalar());
    let (operation, _) = name.split_once('.')?;
    let binary = |opcode| b.binary(opcode, operands[0], operands[1]);
    let cast = |opcode| b.cast(opcode, operands[0], call.ty());
    Some(match operation {
        "fadd" => binary(LLVMFAdd),
        "fsub" => binary(LLVMFSub),
        "fmul" => binary(LLVMFMul),
        "fdiv" => binary(LLVMFDiv),
        "frem" => binary(LLVMFRem),
        "fpext" => cast(LLVMFPExt),
        "fptrunc" => cast(LLVMFPTrunc),
        "fptosi" => cast(LLVMFPToSI),
        "fptoui" => cast(LLVMFPToUI),
        "sitofp" => cast(LLVMSIToFP),
        "uitofp" => cast(LLVMUIToFP),
        "fcmp" | "fcmps" => {
            let predicates = [
                ("oeq", LLVMRealOEQ),
                ("ogt", LLVMRealOGT),
                ("oge", LLVMRealOGE),
                ("olt", LLVMRealOLT),
                ("ole", LLVMRealOLE),
                ("one", LLVMRealONE),
                ("une", LLVMRealUNE),
                ("uno", LLVMRealUNO),
            ];
            let written = modes.first()?.to_string();
            let (_, predicate) = predicates.into_iter().find(|(name, _)| written.contains(name))?;
            b.compare_real(predicate, operands[0], operands[1])
        }
        _ => b.call_named(&format!("llvm.{name}"), call.ty(), &operands),
    })
}
