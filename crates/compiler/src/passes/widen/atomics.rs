//! Widens the atomics for which lanes need not take turns.

use super::memory::Access;
use super::{Emitter, Plan};
use crate::analysis::uniformity::Shape;
use crate::ir::builtins::{Combiner, Number, Operation};
use crate::ir::{Opcode, Ordering, RmwOp, Type, Value, flow};
use crate::passes::atomics;

impl Plan<'_> {
    /// What an atomic does, if all lanes update one number with an associative operation.
    pub(super) fn shared_update(&self, atomic: Value) -> Option<Combiner> {
        use RmwOp::*;
        if !atomic.is(Opcode::LLVMAtomicRMW) || self.shapes.of(atomic.operand(0)) != Shape::UNIFORM
        {
            return None;
        }
        let (operation, signed) = match atomic.rmw_operation() {
            LLVMAtomicRMWBinOpAdd => (Operation::Add, false),
            LLVMAtomicRMWBinOpAnd => (Operation::And, false),
            LLVMAtomicRMWBinOpOr => (Operation::Or, false),
            LLVMAtomicRMWBinOpXor => (Operation::Xor, false),
            LLVMAtomicRMWBinOpMin => (Operation::Min, true),
            LLVMAtomicRMWBinOpMax => (Operation::Max, true),
            LLVMAtomicRMWBinOpUMin => (Operation::Min, false),
            LLVMAtomicRMWBinOpUMax => (Operation::Max, false),
            LLVMAtomicRMWBinOpFMin => (Operation::Min, true),
            LLVMAtomicRMWBinOpFMax => (Operation::Max, true),
            _ => return None,
        };
        let ty = Some(atomic.ty()).filter(|ty| ty.is_float() || ty.bits() <= 64)?;
        Some(Combiner { operation, number: Number { ty, signed } })
    }

    /// Whether all lanes add to one floating-point number.
    pub(super) fn is_shared_sum(&self, atomic: Value) -> bool {
        atomic.is(Opcode::LLVMAtomicRMW)
            && atomic.rmw_operation() == RmwOp::LLVMAtomicRMWBinOpFAdd
            && atomic.ordering() == Ordering::LLVMAtomicOrderingMonotonic
            && self.shapes.of(atomic.operand(0)) == Shape::UNIFORM
    }

    /// Whether the lanes update consecutive elements of local memory, and ignore what was there.
    pub(super) fn is_local_row(&self, atomic: Value) -> bool {
        let stride = || self.module.size_of(atomic.ty()) as i64;
        atomic.is(Opcode::LLVMAtomicRMW)
            && atomic.is_single_threaded()
            && atomic.users().is_empty()
            && self.shapes.of(atomic.operand(0))
                == Shape::Strided { stride: stride(), likely: false }
    }
}

impl Emitter<'_> {
    /// One thread runs the whole work-group, so this is a load and a store.
    pub(super) fn local_row(&self, atomic: Value) -> Option<Value> {
        self.plan.is_local_row(atomic).then_some(())?;
        let access = Access { of: atomic, shift: 0, ty: atomic.ty(), data: None };
        let (start, operands) = (self.start(&access), self.vector(atomic.operand(1)));
        let old = self.span(&access, start, self.mask, [1, 1])?;
        let new = atomics::updated(&self.b, atomic.rmw_operation(), old, operands)?;
        self.span(&Access { data: Some(new), ..access }, start, self.mask, [1, 1]);
        Some(old)
    }

    /// Lanes that compare one and the same word need only one exchange between them, as long as they
    /// expect something else than it leaves. They fail as if they had come right after it.
    pub(super) fn shared_exchange(&self, atomic: Value) -> Option<Value> {
        let Emitter { plan, b, .. } = self;
        (atomic.is(Opcode::LLVMAtomicCmpXchg) && plan.shapes.is_uniform(atomic.operand(0)))
            .then_some(())?;
        let [expected, desired] = [1, 2].map(|index| b.freeze(self.vector(atomic.operand(index))));
        let numbers = Value::vector((0..plan.lanes).map(Value::i32));
        let [_, found] = flow::iterate(b, [self.mask, expected], |[left, found]| {
            let [lane, _] = self.ends(left);
            let [wanted, new] = [expected, desired].map(|all| b.extract_dynamic(all, lane));
            let outcome = b.copy(atomic, &[self.base(atomic.operand(0)), wanted, new]);
            let [before, succeeded] = [0, 1].map(|index| b.extract(outcome, index));
            let after = b.splat(b.select(succeeded, new, before), plan.lanes);
            let is_own = b.equal(numbers, b.splat(b.resize(lane, Type::int(32)), plan.lanes));
            let found = b.select(is_own, b.splat(before, plan.lanes), b.select(left, after, found));
            let left = b.and(b.and(left, b.not(is_own)), b.equal(expected, after));
            ([left, found], self.any(left))
        });
        let succeeded = b.equal(found, expected);
        let pair =
            |lane| b.compose(atomic.ty(), [found, succeeded].map(|all| b.extract(all, lane)));
        Some(b.compose(self.wide_type(atomic.ty()), (0..plan.lanes).map(pair)))
    }

    /// Makes one atomic update of what the lanes bring together, and gives each lane the old value
    /// that it would have seen had they gone in turn.
    pub(super) fn shared_update(&self, atomic: Value) -> Option<Value> {
        let (b, lanes) = (&self.b, self.plan.lanes);
        let combiner = self.plan.shared_update(atomic)?;
        let [address, operand] = [0, 1].map(|index| atomic.operand(index));
        let old = b.copy(atomic, &[self.base(address), self.reduce(combiner, operand)]);
        let through = self.scan(combiner, operand);
        let before =
            b.shuffle(b.splat(combiner.identity(), lanes), through, lanes - 1..2 * lanes - 1);
        Some(combiner.combine(b, b.splat(old, lanes), before))
    }

    /// Adds the lanes' numbers in turn, so that the rounding is theirs, within one compare-exchange.
    pub(super) fn shared_sum(&self, atomic: Value) -> Option<Value> {
        self.plan.is_shared_sum(atomic).then_some(())?;
        let (b, ty, address) = (&self.b, atomic.ty(), self.base(atomic.operand(0)));
        let (bits, relaxed) =
            (Type::int(8 * self.plan.module.size_of(ty) as u32), atomic.ordering());
        let terms = self.vector(atomic.operand(1));
        let terms = b.select(self.mask, terms, terms.ty().real(-0.0));
        let [again, done] = [b.new_block(), b.new_block()];
        b.jump(again);
        b.move_to(again);
        let scope = if atomic.is_single_threaded() { "singlethread" } else { "" };
        let old = b.make_atomic(b.load(bits, address), relaxed, scope);
        let mut sums = vec![b.bitcast(old, ty)];
        for lane in 0..self.plan.lanes {
            sums.push(b.binary(Opcode::LLVMFAdd, sums[lane as usize], b.extract(terms, lane)));
        }
        let found =
            b.compare_exchange([address, old, b.bitcast(sums.pop()?, bits)], [relaxed; 2], scope);
        b.branch(b.equal(found, old), done, again);
        b.move_to(done);
        Some(b.compose(terms.ty(), sums))
    }
}
