//! Widens calls: collectives and atomics on the sub-group, intrinsics and maths functions.

use super::{Emitter, Plan, Wide};
use crate::analysis::uniformity::Shape;
use crate::ir::builtins::{Combiner, Number, Operation};
use crate::ir::{Builtin, Opcode, Ordering, RmwOp, Type, Value};

/// The intrinsics that work on vectors element by element, with how many of their arguments do.
/// The others are flags.
const ELEMENTWISE: [(usize, &str); 3] = [
    (
        1,
        "abs bitreverse bswap canonicalize ceil ctlz ctpop cttz fabs floor fptosi.sat fptoui.sat \
         is.fpclass nearbyint rint round roundeven sqrt trunc",
    ),
    (
        2,
        "copysign maximum maximumnum maxnum minimum minimumnum minnum sadd.sat scmp smax smin \
         ssub.sat uadd.sat ucmp umax umin usub.sat",
    ),
    (3, "fma fmuladd fshl fshr"),
];

impl Plan<'_> {
    /// What an atomic does, if all lanes update one integer with an associative operation.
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
            _ => return None,
        };
        let ty = Some(atomic.ty()).filter(|ty| ty.bits() <= 64)?;
        Some(Combiner { operation, number: Number { ty, signed } })
    }

    /// Whether all lanes add to one floating-point number, which other threads may add to.
    pub(super) fn is_shared_sum(&self, atomic: Value) -> bool {
        atomic.is(Opcode::LLVMAtomicRMW)
            && atomic.rmw_operation() == RmwOp::LLVMAtomicRMWBinOpFAdd
            && atomic.ordering() == Ordering::LLVMAtomicOrderingMonotonic
            && !atomic.is_single_threaded()
            && self.shapes.of(atomic.operand(0)) == Shape::UNIFORM
    }

    /// The function that does for vectors what `call` does, and how many vectors it takes.
    pub(super) fn vector_callee(&self, call: Value) -> Option<(String, usize)> {
        let name = call.callee_name()?;
        let Some(rest) = name.strip_prefix("llvm.") else {
            let ty = call.ty().is_float().then(|| call.ty().vector(self.lanes))?;
            return Some((self.simd.vector_function(&name, ty)?, call.arguments().len()));
        };
        ELEMENTWISE.into_iter().find_map(|(count, stems)| {
            stems.split_whitespace().find_map(|stem| {
                let types = rest.strip_prefix(stem).filter(|types| types.starts_with('.'))?;
                let types = types.replace('.', &format!(".v{}", self.lanes));
                Some((format!("llvm.{stem}{types}"), count))
            })
        })
    }
}

impl Emitter<'_> {
    pub(super) fn vector_call(
        &self,
        call: Value,
        vector: &mut dyn FnMut(Value) -> Value,
    ) -> Option<Value> {
        let (name, vectors) = self.plan.vector_callee(call)?;
        let mut arguments = call.arguments();
        for argument in &mut arguments[..vectors] {
            let is_uniform = self.shape(*argument) == Shape::UNIFORM;
            *argument = vector(*argument);
            if !name.starts_with("llvm.") && !is_uniform && argument.ty().scalar().is_float() {
                // What idle lanes hold could send a formula down its rare path.
                *argument = self.b.select(self.mask, *argument, argument.ty().real(1.0));
            }
        }
        Some(
            self.b.call_named(&name, self.wide_type(call.ty()), &arguments).with_fast_math_of(call),
        )
    }

    /// Widens the built-ins through which lanes see themselves and each other.
    pub(super) fn lane_builtin(&self, call: Value) -> Option<Wide> {
        let combiner = match call.builtin()? {
            Builtin::Lane => return Some(Wide::uniform(Value::i64(0))),
            Builtin::Check => return Some(Wide::uniform(self.check(call))),
            Builtin::Shuffle => return Some(self.shuffle(call)),
            Builtin::Reduce | Builtin::Scan => Combiner::of(call)?,
            _ => return None,
        };
        let value = call.arguments().pop()?;
        Some(match self.shape(call) {
            Shape::UNIFORM => Wide::uniform(self.reduce(combiner, value)),
            _ => Wide::varying(self.scan(combiner, value)),
        })
    }

    /// Checks whether any lane fails, and names the first that does.
    fn check(&self, call: Value) -> Value {
        let (b, failed) = (&self.b, call.operand(0));
        let none = Value::i64(64);
        let first_failing = || {
            let failing = self.bits(b.and(self.mask, b.freeze(self.vector(failed))));
            Some(b.intrinsic("cttz", &[b.resize(failing, Type::int(64)), Value::bool(false)]))
        };
        let shapes = &self.plan.shapes;
        let lane = if shapes.bound_of(failed).is_some() && !shapes.is_assumed(failed) {
            let Wide { base, holds, .. } = self.compare_with_bound(failed);
            let tests = failed.operands().into_iter().map(|operand| self.holds(operand));
            let passes = b.not(b.freeze(base.expect("it has one")));
            let all_pass = tests.chain(holds).fold(passes, |all, test| b.and(all, test));
            b.choose(
                b.intrinsic("expect", &[all_pass, Value::bool(true)]),
                || Some(none),
                first_failing,
            )
        } else {
            first_failing()
        };
        let lane = lane.expect("every way gives one");
        let any = if self.shape(failed) == Shape::UNIFORM {
            self.base(failed)
        } else {
            b.not(b.equal(lane, none))
        };
        b.copy(call, &[any, call.operand(1), lane])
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
        let old = b.make_atomic(b.load(bits, address), relaxed, "");
        let mut sums = vec![b.bitcast(old, ty)];
        for lane in 0..self.plan.lanes {
            sums.push(b.binary(Opcode::LLVMFAdd, sums[lane as usize], b.extract(terms, lane)));
        }
        let found =
            b.compare_exchange([address, old, b.bitcast(sums.pop()?, bits)], [relaxed; 2], "");
        b.branch(b.equal(found, old), done, again);
        b.move_to(done);
        Some(b.compose(terms.ty(), sums))
    }

    /// The identity, and `value` with that in the lanes that are masked off.
    fn padded(&self, combiner: Combiner, value: Value) -> (Value, Value) {
        let identity = self.b.splat(combiner.identity(), self.plan.lanes);
        (identity, self.b.select(self.mask, self.vector(value), identity))
    }

    fn reduce(&self, combiner: Combiner, value: Value) -> Value {
        let halves = (0..self.plan.lanes.ilog2()).rev().map(|step| 1 << step);
        let last = halves.fold(self.padded(combiner, value).1, |values, half| {
            let part = |first| self.b.shuffle(values, values.ty().poison(), first..first + half);
            combiner.combine(&self.b, part(0), part(half))
        });
        self.b.extract(last, 0)
    }

    /// Inclusive.
    fn scan(&self, combiner: Combiner, value: Value) -> Value {
        let (lanes, (identity, values)) = (self.plan.lanes, self.padded(combiner, value));
        (0..lanes.ilog2()).map(|step| 1 << step).fold(values, |values, distance| {
            let earlier = self.b.shuffle(identity, values, lanes - distance..2 * lanes - distance);
            combiner.combine(&self.b, earlier, values)
        })
    }

    fn shuffle(&self, call: Value) -> Wide {
        let (b, value, from) = (&self.b, call.operand(0), call.operand(1));
        if self.shape(value) == Shape::UNIFORM {
            return Wide::uniform(self.base(value));
        }
        let values = b.freeze(self.vector(value));
        let in_range =
            |from: Value| b.and(from, from.ty().constant(i64::from(self.plan.lanes) - 1));
        if self.shape(call) == Shape::UNIFORM {
            return Wide::uniform(b.extract_dynamic(values, in_range(self.base(from))));
        }
        let sources = in_range(b.freeze(self.vector(from)));
        let picks =
            (0..self.plan.lanes).map(|lane| b.extract_dynamic(values, b.extract(sources, lane)));
        Wide::varying(b.compose(values.ty(), picks))
    }
}
