//! Widens arithmetic, and converts between the forms that a widened value can have.

use super::{Emitter, Wide};
use crate::analysis::uniformity::{Proviso, Shape, clamp_name};
use crate::ir::{IntPredicate::*, Opcode::*, Type, Value};
use std::collections::HashMap;

/// The forms of a value of the original function.
impl Emitter<'_> {
    fn wide(&self, value: Value) -> Wide {
        match self.values.get(&value) {
            Some(&wide) => wide,
            None if value.is_instruction() => panic!("`{value}` is used before it is widened"),
            None => Wide::uniform(value),
        }
    }

    /// Its value in lane 0, if it is uniform or strided.
    pub(super) fn base(&self, value: Value) -> Value {
        self.wide(value).base.expect("the value is not varying")
    }

    /// Whether it has its stride.
    pub(super) fn holds(&self, value: Value) -> Value {
        self.wide(value).holds.unwrap_or(Value::bool(true))
    }

    /// Its value in each lane.
    pub(super) fn vector(&self, value: Value) -> Value {
        self.build_vector(value, &mut HashMap::new())
    }

    /// Strided vectors are built where they are used, which is mostly on paths that seldom run.
    fn build_vector(&self, value: Value, built: &mut HashMap<Value, Value>) -> Value {
        if let Some(vector) = self.wide(value).vector.or(built.get(&value).copied()) {
            return vector;
        }
        let vector = match self.shape(value) {
            Shape::Strided { stride, likely: false } => self.spread(self.base(value), stride),
            _ => self
                .vector_operation(value, &mut |input| self.build_vector(input, built))
                .expect("whatever can have a stride has a vector form"),
        };
        built.insert(value, vector);
        vector
    }
}

/// Vectors and masks.
impl Emitter<'_> {
    /// Vectors and structures become arrays.
    pub(super) fn wide_type(&self, ty: Type) -> Type {
        if ty.is_scalar() { ty.vector(self.plan.lanes) } else { ty.array(self.plan.lanes.into()) }
    }

    pub(super) fn advance(&self, base: Value, stride: i64, lane: u32) -> Value {
        match stride.wrapping_mul(lane.into()) {
            0 => base,
            distance if base.ty().is_pointer() => self.b.offset(base, Value::i64(distance as u64)),
            distance => self.b.add(base, base.ty().constant(distance)),
        }
    }

    fn spread(&self, base: Value, stride: i64) -> Value {
        let (b, lanes, ty) = (&self.b, self.plan.lanes, base.ty());
        let steps = |ty: Type| {
            Value::vector((0..lanes).map(|n| ty.constant(stride.wrapping_mul(n.into()))))
        };
        match stride {
            0 if ty.is_scalar() => b.splat(base, lanes),
            0 => b.compose(self.wide_type(ty), (0..lanes).map(|_| base)),
            _ if ty.is_pointer() => b.offset(base, steps(Type::int(64))),
            _ => b.add(b.splat(base, lanes), steps(ty)),
        }
    }

    /// A mask as an integer, with lane 0 in the lowest bit.
    pub(super) fn bits(&self, mask: Value) -> Value {
        self.b.bitcast(mask, Type::int(mask.ty().lanes()))
    }

    /// `new` in the lanes of `mask`, and `old` in the others.
    pub(super) fn blend(&self, mask: Value, new: Value, old: Value) -> Value {
        let b = &self.b;
        if new.ty().is_vector() {
            return b.select(mask, new, old);
        }
        let pick =
            |lane| b.select(b.extract(mask, lane), b.extract(new, lane), b.extract(old, lane));
        b.compose(new.ty(), (0..self.plan.lanes).map(pick))
    }
}

/// Instructions. None of the new ones has `nsw`, `inbounds` or the like, because what those
/// promise need not hold in lanes that are masked off.
impl Emitter<'_> {
    /// The vector form of an instruction without side effects, if it has one.
    pub(super) fn vector_operation(
        &self,
        of: Value,
        vector: &mut dyn FnMut(Value) -> Value,
    ) -> Option<Value> {
        let inputs = of.inputs();
        if !inputs.iter().chain([&of]).all(|value| value.ty().is_scalar()) {
            return None;
        }
        if of.callee().is_some() {
            return self.vector_call(of, vector);
        }
        if matches!(of.opcode()?, LLVMLoad | LLVMAtomicRMW) {
            return None;
        }
        let can_be_scalar = |index| of.is(LLVMGetElementPtr) || of.is(LLVMSelect) && index == 0;
        let form = |(index, &input): (usize, &Value)| match self.shape(input) {
            Shape::UNIFORM if can_be_scalar(index) => self.base(input),
            _ => vector(input),
        };
        let mut operands: Vec<_> = inputs.iter().enumerate().map(form).collect();
        if of.is_division() && inputs[1].as_int().is_none() {
            operands[1] = self.b.select(self.mask, operands[1], operands[1].ty().constant(1));
            return Some(self.divide(of, operands[0], operands[1]));
        }
        let result = self.operation(of, &operands, self.wide_type(of.ty()))?;
        Some(if result.ty().is_vector() { result } else { self.b.splat(result, self.plan.lanes) })
    }

    /// The same operation on other operands.
    fn operation(&self, like: Value, operands: &[Value], result: Type) -> Option<Value> {
        let (b, opcode) = (&self.b, like.opcode()?);
        let new = match (opcode, operands) {
            (_, &[x, y]) if like.is_disjoint_or() => b.add(x, y),
            (_, &[x, y]) if like.is_binary() => b.binary(opcode, x, y),
            (_, &[x]) if like.is_cast() => b.cast(opcode, x, result),
            (LLVMFNeg, &[x]) => b.negate_real(x),
            (LLVMFreeze, &[x]) => b.freeze(x),
            (LLVMICmp, &[x, y]) => b.compare(like.int_predicate(), x, y),
            (LLVMFCmp, &[x, y]) => b.compare_real(like.real_predicate(), x, y),
            (LLVMSelect, &[condition, x, y]) => b.select(condition, x, y),
            (LLVMGetElementPtr, [base, indices @ ..]) => {
                b.index(like.indexed_type(), *base, indices)
            }
            (LLVMCall, _) => b.intrinsic(clamp_name(like)?, operands),
            _ => return None,
        };
        Some(new.with_fast_math_of(like))
    }

    /// Computes lane 0 of an instruction that has a stride, and whether that stride holds.
    pub(super) fn strided(&self, of: Value) -> Wide {
        let Emitter { plan, b, .. } = self;
        let (stride, proviso) =
            plan.shapes.stride_of(plan.module, of, plan.lanes).expect("the analysis found one");
        let inputs = plan.shapes.ordered_inputs(of);
        if proviso == Proviso::Agrees {
            return self.compare_with_bound(of);
        }
        if let Proviso::Picks(arm) = proviso {
            let condition = b.freeze(self.vector(inputs[0]));
            let strays = b.and(self.mask, if arm == 1 { b.not(condition) } else { condition });
            let holds = b.select(self.any(strays), Value::bool(false), self.holds(inputs[arm]));
            return Wide { base: Some(self.base(inputs[arm])), holds: Some(holds), vector: None };
        }
        let mut operands: Vec<_> = inputs.iter().map(|&input| self.base(input)).collect();
        let scalar = |operands: &[Value]| match of.opcode() {
            // Lane 0 may be masked off and hold anything, and only signed division can overflow.
            Some(LLVMSDiv) => b.binary(LLVMUDiv, operands[0], operands[1]),
            Some(LLVMSRem) => b.binary(LLVMURem, operands[0], operands[1]),
            _ => self.operation(of, operands, of.ty()).expect("it has a stride"),
        };
        let base = scalar(&operands);
        if !self.shape(of).is_likely() && proviso == Proviso::Nothing {
            return Wide::uniform(base);
        }

        let mut tests: Vec<_> = inputs.iter().map(|&input| self.holds(input)).collect();
        if proviso != Proviso::Nothing {
            let (first, step) = (operands[0], self.shape(inputs[0]).stride().unwrap_or_default());
            let last = self.advance(first, step, plan.lanes - 1);
            let is_signed = matches!(of.opcode(), Some(LLVMSExt | LLVMAShr | LLVMSDiv | LLVMSRem))
                || matches!(clamp_name(of), Some("smin" | "smax"));
            let (low, high) = if step < 0 { (last, first) } else { (first, last) };
            tests.push(b.compare(if is_signed { LLVMIntSLE } else { LLVMIntULE }, low, high));
            if is_signed && of.is_division() {
                tests.push(b.compare(LLVMIntSGE, b.or(first, operands[1]), first.ty().zero()));
            }
            operands[0] = last;
            match proviso {
                Proviso::Ends => {
                    tests.push(
                        b.equal(scalar(&operands), self.advance(base, stride, plan.lanes - 1)),
                    );
                }
                Proviso::Unchanged => {
                    tests.extend([b.equal(base, first), b.equal(scalar(&operands), last)])
                }
                _ => {}
            }
        }
        let holds = tests.into_iter().reduce(|all, test| b.select(all, test, Value::bool(false)));
        let holds = b.freeze(holds.unwrap_or(Value::bool(true)));

        // x86 has no vector division, so this one is worth a branch, and must not be built twice.
        let slowly = || self.vector_operation(of, &mut |input| self.vector(input));
        let vector = (of.is_division() && self.shape(of).is_likely())
            .then(|| b.choose(holds, || Some(self.spread(base, stride)), slowly))
            .flatten();
        Wide { base: Some(base), holds: Some(holds), vector }
    }

    /// Compares lane 0 with a bound, and finds whether all other lanes would agree.
    pub(super) fn compare_with_bound(&self, of: Value) -> Wide {
        let (b, lanes) = (&self.b, self.plan.lanes);
        let bound_at = self.plan.shapes.bound_of(of).expect("the analysis found one");
        let (bound, stepping) = (self.base(of.operand(bound_at)), of.operand(1 - bound_at));
        let (first, step) =
            (self.base(stepping), self.shape(stepping).stride().unwrap_or_default());
        let last = self.advance(first, step, lanes - 1);
        let (low, high) = if step < 0 { (last, first) } else { (first, last) };
        let outcome = |lane: Value| match bound_at {
            0 => b.compare(of.int_predicate(), bound, lane),
            _ => b.compare(of.int_predicate(), lane, bound),
        };
        let agree =
            |order| b.and(b.compare(order, low, high), b.equal(outcome(first), outcome(last)));
        let (base, holds) = match of.int_predicate() {
            order @ (LLVMIntEQ | LLVMIntNE) => (
                Value::bool(order == LLVMIntNE),
                b.compare(LLVMIntUGT, b.sub(bound, low), b.sub(high, low)),
            ),
            LLVMIntUGT | LLVMIntUGE | LLVMIntULT | LLVMIntULE => {
                (outcome(first), agree(LLVMIntULE))
            }
            _ => (outcome(first), agree(LLVMIntSLE)),
        };
        Wide { base: Some(base), holds: Some(b.freeze(holds)), vector: None }
    }
}
