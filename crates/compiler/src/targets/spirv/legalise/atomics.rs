//! Turns LLVM's atomics into SPIR-V's, which without extensions are only for integers.

use crate::ir::{
    Builder, IntPredicate::LLVMIntNE, Module, Opcode::*, Ordering, RmwOp, Type, Value, flow,
};
use crate::passes::atomics::{Scope as Reach, updated};
use crate::targets::spirv::instruction::{Instruction, scope};
use crate::targets::spirv::{ATOMICS, Refusal};
use spirv::{MemorySemantics, Op, Scope};

/// The operations that SPIR-V has for integers.
pub const UPDATES: [(RmwOp, Op); 10] = {
    use RmwOp::*;
    [
        (LLVMAtomicRMWBinOpXchg, Op::AtomicExchange),
        (LLVMAtomicRMWBinOpAdd, Op::AtomicIAdd),
        (LLVMAtomicRMWBinOpSub, Op::AtomicISub),
        (LLVMAtomicRMWBinOpAnd, Op::AtomicAnd),
        (LLVMAtomicRMWBinOpOr, Op::AtomicOr),
        (LLVMAtomicRMWBinOpXor, Op::AtomicXor),
        (LLVMAtomicRMWBinOpMin, Op::AtomicSMin),
        (LLVMAtomicRMWBinOpMax, Op::AtomicSMax),
        (LLVMAtomicRMWBinOpUMin, Op::AtomicUMin),
        (LLVMAtomicRMWBinOpUMax, Op::AtomicUMax),
    ]
};

/// What a device's atomics can do.
pub struct Atomics {
    /// The operand for an order.
    pub semantics: fn(MemorySemantics) -> Value,
    pub has_system_scope: bool,
    /// Without it, that order becomes the strongest other one.
    pub has_sequential_order: bool,
    /// The floating-point types that it adds.
    pub sums: Vec<Type>,
    /// Whether it also keeps the lesser or the greater of those.
    pub has_extremes: bool,
}

pub fn expand(module: &Module, old: Value, target: &Atomics) -> Result<(), Refusal> {
    if !old.is_atomic() {
        return Ok(());
    }
    let (among, order) = (scope(scope_of(old, target)), (target.semantics)(order_of(old, target)));
    if old.is(LLVMFence) {
        let fence = Instruction::Core(Op::MemoryBarrier);
        old.replace(fence.call(&Builder::before(old), Type::void(), &[among, order]));
        return Ok(());
    }
    let (address, ty) = old.access().unwrap_or_else(|| (old.operand(0), old.operand(1).ty()));
    let bits = module.bits_of(ty);
    if ![32, 64].contains(&bits) {
        let deed = format!("has an atomic operation on {bits} bits, which SPIR-V lacks");
        return Err(Refusal::new(deed, "make the atomic object 32 or 64 bits wide"));
    }
    let new = flow::before(old, |b| {
        Atomic { b, target, address, int: Type::int(bits), among, order }.build(old)
    });
    old.replace(new.ok_or_else(|| Refusal::of(old))?);
    Ok(())
}

fn scope_of(atomic: Value, target: &Atomics) -> Scope {
    let reaches = |reach| atomic.has_scope((ATOMICS.scope_name)(reach));
    if reaches(Reach::WorkGroup) || atomic.is_single_threaded() {
        Scope::Workgroup
    } else if reaches(Reach::Device) || !target.has_system_scope {
        Scope::Device
    } else {
        Scope::CrossDevice
    }
}

fn order_of(atomic: Value, target: &Atomics) -> MemorySemantics {
    match atomic.ordering() {
        Ordering::LLVMAtomicOrderingAcquire => MemorySemantics::ACQUIRE,
        Ordering::LLVMAtomicOrderingRelease => MemorySemantics::RELEASE,
        Ordering::LLVMAtomicOrderingAcquireRelease => MemorySemantics::ACQUIRE_RELEASE,
        Ordering::LLVMAtomicOrderingSequentiallyConsistent => match atomic.opcode() {
            _ if target.has_sequential_order => MemorySemantics::SEQUENTIALLY_CONSISTENT,
            Some(LLVMLoad) => MemorySemantics::ACQUIRE,
            Some(LLVMStore) => MemorySemantics::RELEASE,
            _ => MemorySemantics::ACQUIRE_RELEASE,
        },
        _ => MemorySemantics::RELAXED,
    }
}

struct Atomic<'a> {
    b: &'a Builder,
    target: &'a Atomics,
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
                let on_failure = match order_of(old, self.target) {
                    MemorySemantics::RELEASE => MemorySemantics::RELAXED,
                    MemorySemantics::ACQUIRE_RELEASE => MemorySemantics::ACQUIRE,
                    order => order,
                };
                let expected = operand(1);
                let operands =
                    [self.order, (self.target.semantics)(on_failure), operand(2), expected];
                let seen = self.call(Op::AtomicCompareExchange, &operands);
                b.compose(
                    old.ty(),
                    [self.value_of(seen, old.operand(1).ty()), b.equal(seen, expected)],
                )
            }
            _ => match self.on_floats(old) {
                Some(op) => {
                    let operands = [self.address, self.among, self.order, old.operand(1)];
                    Instruction::Core(op).call(b, old.ty(), &operands)
                }
                None => self.value_of(self.update(old.rmw_operation(), old.operand(1))?, old.ty()),
            },
        })
    }

    /// The device's own instruction for an update of a floating-point number.
    fn on_floats(&self, old: Value) -> Option<Op> {
        match old.rmw_operation() {
            _ if !self.target.sums.contains(&old.ty()) => None,
            RmwOp::LLVMAtomicRMWBinOpFAdd => Some(Op::AtomicFAddEXT),
            RmwOp::LLVMAtomicRMWBinOpFMin if self.target.has_extremes => Some(Op::AtomicFMinEXT),
            RmwOp::LLVMAtomicRMWBinOpFMax if self.target.has_extremes => Some(Op::AtomicFMaxEXT),
            _ => None,
        }
    }

    /// Returns the old bits.
    fn update(&self, operation: RmwOp, operand: Value) -> Option<Value> {
        match UPDATES.into_iter().find(|known| known.0 == operation) {
            Some((_, op)) => Some(self.call(op, &[self.order, self.bits_of(operand)])),
            None => self.retry(operand, |x| updated(self.b, operation, x, operand)),
        }
    }

    /// Exchanges the value for what `change` makes of it, until no one else has come between.
    fn retry(&self, operand: Value, change: impl FnOnce(Value) -> Option<Value>) -> Option<Value> {
        let mut is_known = true;
        let relaxed = (self.target.semantics)(MemorySemantics::RELAXED);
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
