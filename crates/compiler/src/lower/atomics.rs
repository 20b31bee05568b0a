//! Turns the atomic built-ins into LLVM's atomic instructions.

use super::collectives::not_constant;
use crate::Error;
use crate::builtins::{Number, typed_calls};
use crate::ir::{Builder, Module, Ordering, RmwOp, Value};
use Ordering::*;

/// `builtin::scope`.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Scope {
    WorkGroup,
    Device,
    System,
}

/// How a target does atomics.
pub struct Model {
    /// LLVM's name for a scope.
    pub scope_name: fn(Scope) -> &'static str,
    /// Whether to order atomics with fences around them, and leave the atomics themselves relaxed.
    pub fences: bool,
}

pub fn expand(module: &Module, model: &Model) -> Result<(), Error> {
    for call in module.calls("__falx_fence") {
        let order = order_of(call.operand(0));
        if order != LLVMAtomicOrderingMonotonic {
            Builder::before(call).fence(order, (model.scope_name)(scope_of(call.operand(1))));
        }
        call.erase();
    }
    for (call, number) in typed_calls(module, "atomic") {
        let access = Access::of(call.operand(0), number).ok_or_else(|| not_constant(call))?;
        let (address, operand) = (call.operand(1), call.operand(2));
        replace(call, address, matches!(access, Access::Update(_)), model, |b, order, scope| {
            match access {
                Access::Load => b.make_atomic(b.load(number.ty, address), for_load(order), scope),
                Access::Store => {
                    b.make_atomic(b.store(operand, address), for_store(order), scope);
                    operand
                }
                Access::Update(operation) => {
                    b.atomic_update(operation, [address, operand], order, scope)
                }
            }
        });
    }
    for (call, _) in typed_calls(module, "compare_exchange") {
        let operands = [0, 1, 2].map(|index| call.operand(index));
        replace(call, operands[0], true, model, |b, order, scope| {
            b.compare_exchange(operands, [order, for_load(order)], scope)
        });
    }
    Ok(())
}

/// Replaces a built-in whose last two arguments are its order and its scope.
fn replace(
    call: Value,
    address: Value,
    updates: bool,
    model: &Model,
    build: impl FnOnce(&Builder, Ordering, &str) -> Value,
) {
    let b = Builder::before(call);
    let order = order_of(call.operand(3));
    let is_local = address.origin().callee_name().as_deref() == Some("__falx_local_memory");
    let scope = if is_local { Scope::WorkGroup } else { scope_of(call.operand(4)) };
    let is_fenced = |order| model.fences && order != LLVMAtomicOrderingMonotonic;
    let fence = |order| {
        if is_fenced(order) {
            b.fence(order, (model.scope_name)(scope));
        }
    };
    // Beside its fences, an update costs no more for being atomic with the host's too. Programs that
    // share a counter with the host often ask only for the device's scope.
    let is_widened = updates && is_fenced(order) && scope == Scope::Device;
    let reach = if is_widened { Scope::System } else { scope };
    let own_order = if model.fences { LLVMAtomicOrderingMonotonic } else { order };
    fence(for_store(order));
    let result = build(&b, own_order, (model.scope_name)(reach));
    fence(for_load(order));
    call.replace(result);
}

#[derive(Clone, Copy)]
enum Access {
    Load,
    Store,
    Update(RmwOp),
}

impl Access {
    /// From a `builtin::atomic_op`.
    fn of(operation: Value, Number { ty, signed }: Number) -> Option<Self> {
        use RmwOp::*;
        Some(Self::Update(match (operation.as_int()?, ty.is_float(), signed) {
            (0, ..) => return Some(Self::Load),
            (1, ..) => return Some(Self::Store),
            (2, ..) => LLVMAtomicRMWBinOpXchg,
            (3, true, _) => LLVMAtomicRMWBinOpFAdd,
            (4, true, _) => LLVMAtomicRMWBinOpFMin,
            (5, true, _) => LLVMAtomicRMWBinOpFMax,
            (3, ..) => LLVMAtomicRMWBinOpAdd,
            (4, _, true) => LLVMAtomicRMWBinOpMin,
            (4, _, false) => LLVMAtomicRMWBinOpUMin,
            (5, _, true) => LLVMAtomicRMWBinOpMax,
            (5, _, false) => LLVMAtomicRMWBinOpUMax,
            (6, false, _) => LLVMAtomicRMWBinOpAnd,
            (7, false, _) => LLVMAtomicRMWBinOpOr,
            (8, false, _) => LLVMAtomicRMWBinOpXor,
            _ => return None,
        }))
    }
}

/// From a `builtin::order`. One that is known only at run time counts as the strongest.
fn order_of(argument: Value) -> Ordering {
    match argument.as_int() {
        Some(0) => LLVMAtomicOrderingMonotonic,
        Some(1) => LLVMAtomicOrderingAcquire,
        Some(2) => LLVMAtomicOrderingRelease,
        Some(3) => LLVMAtomicOrderingAcquireRelease,
        _ => LLVMAtomicOrderingSequentiallyConsistent,
    }
}

/// From a `builtin::scope`. One that is known only at run time counts as the widest.
fn scope_of(argument: Value) -> Scope {
    match argument.as_int() {
        Some(0..=2) => Scope::WorkGroup,
        Some(3) => Scope::Device,
        _ => Scope::System,
    }
}

fn for_load(order: Ordering) -> Ordering {
    match order {
        LLVMAtomicOrderingRelease => LLVMAtomicOrderingMonotonic,
        LLVMAtomicOrderingAcquireRelease => LLVMAtomicOrderingAcquire,
        _ => order,
    }
}

fn for_store(order: Ordering) -> Ordering {
    match order {
        LLVMAtomicOrderingAcquire => LLVMAtomicOrderingMonotonic,
        LLVMAtomicOrderingAcquireRelease => LLVMAtomicOrderingRelease,
        _ => order,
    }
}
