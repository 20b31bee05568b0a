//! Turns the atomic built-ins into LLVM's atomic instructions.

use super::Context;
use super::collectives::not_constant;
use crate::Error;
use crate::analysis::provenance::{Provenance, Region};
use crate::ir::builtins::Number;
use crate::ir::{Builder, Builtin, Opcode, Ordering, RmwOp, Value};
use Ordering::*;

/// `builtin::scope`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    WorkGroup,
    Device,
    System,
}

/// How a target does atomics.
#[derive(Clone, Copy)]
pub struct Model {
    /// LLVM's name for a scope.
    pub scope_name: fn(Scope) -> &'static str,
    /// Whether to order atomics with fences around them, and leave the atomics themselves relaxed.
    pub fences: bool,
}

pub fn expand(context: &Context) -> Result<(), Error> {
    let model = &context.capabilities.atomics;
    let (module, provenance) = (&context.module, context.provenance());
    for call in module.calls_of(Builtin::Fence) {
        let order = order_of(call.operand(0));
        if order != LLVMAtomicOrderingMonotonic {
            Builder::before(call).fence(order, (model.scope_name)(scope_of(call.operand(1))));
        }
        call.erase();
    }
    for call in module.calls_of(Builtin::Atomic) {
        let number = call.number();
        let access = Access::of(call.operand(0), number).ok_or_else(|| not_constant(call))?;
        let (address, operand) = (call.operand(1), call.operand(2));
        let (sharers, updates) =
            (Sharers::of(&provenance, address), matches!(access, Access::Update(_)));
        replace(call, sharers, updates, model, |b, order, scope| match access {
            Access::Load => b.make_atomic(b.load(number.ty, address), for_load(order), scope),
            Access::Store => {
                b.make_atomic(b.store(operand, address), for_store(order), scope);
                operand
            }
            Access::Update(operation) => {
                b.atomic_update(operation, [address, operand], order, scope)
            }
        });
    }
    for call in module.calls_of(Builtin::CompareExchange) {
        let operands = [0, 1, 2].map(|index| call.operand(index));
        replace(call, Sharers::of(&provenance, operands[0]), true, model, |b, order, scope| {
            b.compare_exchange(operands, [order, for_load(order)], scope)
        });
    }
    let is_private = |atomic: &Value| {
        let address = Provenance::address(*atomic).filter(|_| atomic.is_atomic());
        address.is_some_and(|address| Sharers::of(&provenance, address) == Sharers::None)
    };
    context
        .work_item()
        .instructions()
        .into_iter()
        .filter(is_private)
        .for_each(|atomic| _ = demote(atomic));
    Ok(())
}

/// Who else may touch an atomic object. Only its address can tell: programs that name too narrow a
/// scope work on every GPU, and libraries rely on that.
#[derive(Clone, Copy, PartialEq)]
enum Sharers {
    None,
    WorkGroup,
    Anyone,
}

impl Sharers {
    fn of(provenance: &Provenance, address: Value) -> Self {
        let regions = provenance.of(address);
        let is_within = |own: &[Region]| {
            regions.as_ref().is_some_and(|all| all.iter().all(|region| own.contains(region)))
        };
        if is_within(&[Region::Private]) {
            Self::None
        } else if is_within(&[Region::Private, Region::Local]) {
            Self::WorkGroup
        } else {
            Self::Anyone
        }
    }
}

/// Replaces an atomic instruction by plain ones, and returns the one that reads, if any does.
pub fn demote(atomic: Value) -> Option<Value> {
    let b = Builder::before(atomic);
    if atomic.access().is_some() {
        return Some(b.make_atomic(atomic, LLVMAtomicOrderingNotAtomic, ""))
            .filter(|own| own.is(Opcode::LLVMLoad));
    }
    let (address, operand) = (atomic.operand(0), atomic.operand(1));
    let old = b.load(operand.ty(), address);
    if atomic.is(Opcode::LLVMAtomicCmpXchg) {
        let matches = b.equal(old, operand);
        b.store(b.select(matches, atomic.operand(2), old), address);
        atomic.replace(b.compose(atomic.ty(), [old, matches]));
    } else {
        b.store(updated(&b, atomic.rmw_operation(), old, operand)?, address);
        atomic.replace(old);
    }
    Some(old)
}

/// What an `atomicrmw` leaves in memory.
pub fn updated(b: &Builder, operation: RmwOp, old: Value, operand: Value) -> Option<Value> {
    use RmwOp::*;
    let intrinsic = |name| b.intrinsic(name, &[old, operand]);
    Some(match operation {
        LLVMAtomicRMWBinOpXchg => operand,
        LLVMAtomicRMWBinOpAdd => b.add(old, operand),
        LLVMAtomicRMWBinOpSub => b.sub(old, operand),
        LLVMAtomicRMWBinOpNand => b.not(b.and(old, operand)),
        LLVMAtomicRMWBinOpFSub => b.binary(Opcode::LLVMFSub, old, operand),
        LLVMAtomicRMWBinOpAnd => b.and(old, operand),
        LLVMAtomicRMWBinOpOr => b.or(old, operand),
        LLVMAtomicRMWBinOpXor => b.xor(old, operand),
        LLVMAtomicRMWBinOpFAdd => b.binary(Opcode::LLVMFAdd, old, operand),
        LLVMAtomicRMWBinOpMin => intrinsic("smin"),
        LLVMAtomicRMWBinOpMax => intrinsic("smax"),
        LLVMAtomicRMWBinOpUMin => intrinsic("umin"),
        LLVMAtomicRMWBinOpUMax => intrinsic("umax"),
        LLVMAtomicRMWBinOpFMin => intrinsic("minnum"),
        LLVMAtomicRMWBinOpFMax => intrinsic("maxnum"),
        _ => return None,
    })
}

/// Replaces a built-in whose last two arguments are its order and its scope.
fn replace(
    call: Value,
    sharers: Sharers,
    updates: bool,
    model: &Model,
    build: impl FnOnce(&Builder, Ordering, &str) -> Value,
) {
    let b = Builder::before(call);
    let order = order_of(call.operand(3));
    let scope =
        if sharers == Sharers::Anyone { scope_of(call.operand(4)) } else { Scope::WorkGroup };
    let is_fenced = |order| model.fences && order != LLVMAtomicOrderingMonotonic;
    let fence = |order| {
        if is_fenced(order) {
            b.fence(order, (model.scope_name)(scope));
        }
    };
    // Beside its fences, an update costs no more for being atomic with the host's too. Programs that
    // share a counter with the host often ask only for the device's scope.
    let is_widened = updates && is_fenced(order) && scope == Scope::Device;
    let reach = match sharers {
        _ if is_widened => Scope::System,
        Sharers::Anyone => scope.max(Scope::Device),
        _ => scope,
    };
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
