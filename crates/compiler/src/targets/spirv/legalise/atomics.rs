//! Turns LLVM's atomics into SPIR-V's, which without extensions are only for integers.

use crate::ir::{
    Builder, IntPredicate::LLVMIntNE, Module, Opcode::*, Ordering, RmwOp, Type, Value, flow,
};
use crate::passes::atomics::{Scope as Reach, updated};
use crate::targets::spirv::instruction::{Instruction, scope, semantics};
use crate::targets::spirv::{ATOMICS, Refusal};
use falx_image::spirv::{Features, Spirv};
use spirv::{MemorySemantics, Op, Scope};

pub fn expand(module: &Module, old: Value, target: Spirv) -> Result<(), Refusal> {
    if !old.is_atomic() {
        return Ok(());
    }
    let (among, order) = (scope(scope_of(old, target)), semantics(order_of(old.ordering())));
    if old.is(LLVMFence) {
        let fence = Instruction::Core(Op::MemoryBarrier);
        old.replace(fence.call(&Builder::before(old), Type::void(), &[among, order]));
        return Ok(());
    }
    let (address, ty) = old.access().unwrap_or_else(|| (old.operand(0), old.operand(1).ty()));
    let bits = module.bits_of(ty);
    if ![32, 64].contains(&bits) {
        let deed = format!("has an atomic operation on {bits} bits, which OpenCL lacks");
        return Err(Refusal::new(deed, "make the atomic object 32 or 64 bits wide"));
    }
    let new =
        flow::before(old, |b| Atomic { b, address, int: Type::int(bits), among, order }.build(old));
    old.replace(new.ok_or_else(|| Refusal::of(old))?);
    Ok(())
}

fn scope_of(atomic: Value, target: Spirv) -> Scope {
    let reaches = |reach| atomic.has_scope((ATOMICS.scope_name)(reach));
    if reaches(Reach::WorkGroup) || atomic.is_single_threaded() {
        Scope::Workgroup
    } else if reaches(Reach::Device) || !target.features.contains(Features::SYSTEM_ATOMICS) {
        Scope::Device
    } else {
        Scope::CrossDevice
    }
}

fn order_of(order: Ordering) -> MemorySemantics {
    match order {
        Ordering::LLVMAtomicOrderingAcquire => MemorySemantics::ACQUIRE,
        Ordering::LLVMAtomicOrderingRelease => MemorySemantics::RELEASE,
        Ordering::LLVMAtomicOrderingAcquireRelease => MemorySemantics::ACQUIRE_RELEASE,
        Ordering::LLVMAtomicOrderingSequentiallyConsistent => {
            MemorySemantics::SEQUENTIALLY_CONSISTENT
        }
        _ => MemorySemantics::RELAXED,
    }
}

struct Atomic<'a> {
    b: &'a Builder,
    address: Value,
    int: Type,
    among: Value,
    order: Value,
}

impl Atomic<'_> {
    fn build(&self, old: Value) -> Option<Value> {
        let b = self.b;
        let operand = |index| self.bits_of(old.operand(index));
        Some(match old.opcode()? {
            LLVMLoad => self.value_of(self.call(Op::AtomicLoad, &[self.order]), old.ty()),
            LLVMStore => self.call(Op::AtomicStore, &[self.order, operand(0)]),
            LLVMAtomicCmpXchg => {
                // A failure orders as much as a load can.
                let on_failure = match order_of(old.ordering()) {
                    MemorySemantics::RELEASE => MemorySemantics::RELAXED,
                    MemorySemantics::ACQUIRE_RELEASE => MemorySemantics::ACQUIRE,
                    order => order,
                };
                let expected = operand(1);
                let operands = [self.order, semantics(on_failure), operand(2), expected];
                let seen = self.call(Op::AtomicCompareExchange, &operands);
                b.compose(
                    old.ty(),
                    [self.value_of(seen, old.operand(1).ty()), b.equal(seen, expected)],
                )
            }
            _ => self.value_of(self.update(old.rmw_operation(), old.operand(1))?, old.ty()),
        })
    }

    /// Returns the old bits.
    fn update(&self, operation: RmwOp, operand: Value) -> Option<Value> {
        use RmwOp::*;
        let b = self.b;
        let native = |op| Some(self.call(op, &[self.order, self.bits_of(operand)]));
        match operation {
            LLVMAtomicRMWBinOpXchg => native(Op::AtomicExchange),
            LLVMAtomicRMWBinOpAdd => native(Op::AtomicIAdd),
            LLVMAtomicRMWBinOpSub => native(Op::AtomicISub),
            LLVMAtomicRMWBinOpAnd => native(Op::AtomicAnd),
            LLVMAtomicRMWBinOpOr => native(Op::AtomicOr),
            LLVMAtomicRMWBinOpXor => native(Op::AtomicXor),
            LLVMAtomicRMWBinOpMin => native(Op::AtomicSMin),
            LLVMAtomicRMWBinOpMax => native(Op::AtomicSMax),
            LLVMAtomicRMWBinOpUMin => native(Op::AtomicUMin),
            LLVMAtomicRMWBinOpUMax => native(Op::AtomicUMax),
            _ => self.retry(operand, |x| updated(b, operation, x, operand)),
        }
    }

    /// Exchanges the value for what `change` makes of it, until no one else has come between.
    fn retry(&self, operand: Value, change: impl FnOnce(Value) -> Option<Value>) -> Option<Value> {
        let mut is_known = true;
        let relaxed = semantics(MemorySemantics::RELAXED);
        let [old] = flow::iterate(self.b, [self.call(Op::AtomicLoad, &[relaxed])], |[expected]| {
            let changed = change(self.value_of(expected, operand.ty()));
            is_known = changed.is_some();
            let desired = changed.map_or(expected, |value| self.bits_of(value));
            let seen =
                self.call(Op::AtomicCompareExchange, &[self.order, relaxed, desired, expected]);
            ([seen], self.b.compare(LLVMIntNE, seen, expected))
        });
        is_known.then_some(old)
    }

    fn call(&self, op: Op, rest: &[Value]) -> Value {
        let result = if op == Op::AtomicStore { Type::void() } else { self.int };
        Instruction::Core(op).call(self.b, result, &[&[self.address, self.among], rest].concat())
    }

    fn bits_of(&self, value: Value) -> Value {
        self.b.cast(
            if value.ty().is_pointer() { LLVMPtrToInt } else { LLVMBitCast },
            value,
            self.int,
        )
    }

    fn value_of(&self, bits: Value, ty: Type) -> Value {
        self.b.cast(if ty.is_pointer() { LLVMIntToPtr } else { LLVMBitCast }, bits, ty)
    }
}
