//! Spells out the read-modify-write operations whose scope is the system. LLVM drops the scope of all
//! but a compare-and-exchange, and so would leave them atomic only within the GPU.

use crate::ir::{Builder, Linkage::LLVMInternalLinkage, Opcode, RmwOp, Value};
use crate::passes::Context;

/// Runs after the optimiser, which understands an `atomicrmw` but no assembly. Tells whether it has
/// left calls to inline.
pub fn expand(Context { module, .. }: &Context) -> bool {
    let updates = module.definitions().into_iter().flat_map(Value::instructions);
    let updates = updates.filter(|update| update.is(Opcode::LLVMAtomicRMW) && update.has_scope(""));
    let mut changed = false;
    for update in updates {
        let (address, operand) = (update.operand(0), update.operand(1));
        let (pointer, ty) = (address.ty(), operand.ty());
        let bits = 8 * module.size_of(ty);
        let is_in_reach = ["ptr", "ptr addrspace(1)"].contains(&&*pointer.to_string())
            && !address.origin().is(Opcode::LLVMAlloca);
        let Some(operation) = operation(update).filter(|_| is_in_reach && bits >= 32) else {
            continue;
        };
        let space = if pointer.to_string() == "ptr" { "" } else { ".global" };
        let instruction = format!("atom.relaxed.sys{space}.{operation}{bits}");
        let name = format!("falx.{instruction}.{}", ty.mangled());
        if module.function(&name).is_none() {
            let register = if bits == 32 { 'r' } else { 'l' };
            module.link_text(&format!(
                r#"define {ty} @{name}({pointer} %address, {ty} %operand) alwaysinline {{
                  %bits = bitcast {ty} %operand to i{bits}
                  %old = call i{bits} asm sideeffect "{instruction} $0, [$1], $2;",
                    "={register},l,{register},~{{memory}}"({pointer} %address, i{bits} %bits)
                  %result = bitcast i{bits} %old to {ty}
                  ret {ty} %result
                }}"#
            ));
            module.function(&name).expect("it was just linked").relink(LLVMInternalLinkage);
        }
        update.replace(Builder::before(update).call_named(&name, ty, &[address, operand]));
        changed = true;
    }
    changed
}

/// The operation and the kind of its type. LLVM makes the others of compare-and-exchange.
fn operation(update: Value) -> Option<&'static str> {
    use RmwOp::*;
    Some(match update.rmw_operation() {
        LLVMAtomicRMWBinOpAdd => "add.u",
        LLVMAtomicRMWBinOpFAdd => "add.f",
        LLVMAtomicRMWBinOpXchg => "exch.b",
        LLVMAtomicRMWBinOpAnd => "and.b",
        LLVMAtomicRMWBinOpOr => "or.b",
        LLVMAtomicRMWBinOpXor => "xor.b",
        LLVMAtomicRMWBinOpMin => "min.s",
        LLVMAtomicRMWBinOpMax => "max.s",
        LLVMAtomicRMWBinOpUMin => "min.u",
        LLVMAtomicRMWBinOpUMax => "max.u",
        _ => return None,
    })
}
