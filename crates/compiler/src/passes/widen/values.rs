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
        if let (true, Shape::Strided { stride, likely: true }) =
            (value.is(LLVMPHI), self.shape(value))
        {
            let kept =
                self.wide(value).vector.expect("a phi keeps its vector where its stride fails");
            return self.b.select(self.holds(value), self.spread(self.base(value), stride), kept);
        }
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
        // LLVM would make integers of the mask, and convert those.
        if of.is(LLVMUIToFP) && inputs[0].ty() == Type::int(1) {
            let ty = self.wide_type(of.ty());
            return Some(self.b.select(vector(inputs[0]), ty.real(1.0), ty.zero()));
        }
        let can_be_scalar = |index| of.is(LLVMGetElementPtr) || of.is(LLVMSelect) && index == 0;
        let form = |(index, &input): (usize, &Value)| match self.shape(input) {
            Shape::UNIFORM if can_be_scalar(index) => self.base(input),
            _ => vector(input),
        };
        let operands: Vec<_> = inputs.iter().enumerate().map(form).collect();
        // LLVM divides by a constant with a product's high half, which vectors lack for 64 bits.
        let is_quick = |divisor: i64| of.ty().bits() != 64 || divisor.count_ones() == 1;
        if of.is_division() && !inputs[1].as_int().is_some_and(is_quick) {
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
                Proviso::Ends if of.is_division() => {
                    let rest = b.binary(LLVMURem, first, operands[1]);
                    tests.push(b.compare(
                        LLVMIntULT,
                        self.advance(rest, 1, plan.lanes - 1),
                        operands[1],
                    ));
                }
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

    /// A scalar test that passes only if a comparison with a bound has this outcome in all lanes.
    pub(super) fn all_compare(&self, of: Value, outcome: bool) -> Value {
        let b = &self.b;
        let all = b.and(self.holds(of), b.equal(self.base(of), Value::bool(outcome)));
        b.intrinsic("expect", &[all, Value::bool(true)])
    }

    /// Compares in lane 0, and finds whether all other lanes would agree.
    fn compare_with_bound(&self, of: Value) -> Wide {
        let (b, order) = (&self.b, of.int_predicate());
        let steps = [0, 1].map(|index| self.shape(of.operand(index)).stride().unwrap_or_default());
        let first = [0, 1].map(|index| self.base(of.operand(index)));
        let last =
            [0, 1].map(|index| self.advance(first[index], steps[index], self.plan.lanes - 1));
        let range =
            |at: usize| if steps[at] < 0 { (last[at], first[at]) } else { (first[at], last[at]) };
        let outcome = |[x, y]: [Value; 2]| b.compare(order, x, y);
        let agree = |within| {
            let stepping = (0..2).filter(|&at| steps[at] != 0).map(range);
            let never_wraps = stepping.map(|(low, high)| b.compare(within, low, high));
            never_wraps.fold(b.equal(outcome(first), outcome(last)), |all, one| b.and(all, one))
        };
        let holds = match order {
            LLVMIntEQ | LLVMIntNE if steps[0] == steps[1] => Value::bool(true),
            LLVMIntEQ | LLVMIntNE => {
                let (bound, (low, high)) =
                    if steps[0] == 0 { (first[0], range(1)) } else { (first[1], range(0)) };
                b.compare(LLVMIntUGT, b.sub(bound, low), b.sub(high, low))
            }
            LLVMIntUGT | LLVMIntUGE | LLVMIntULT | LLVMIntULE => agree(LLVMIntULE),
            _ => agree(LLVMIntSLE),
        };
        let holds =
            of.operands().into_iter().fold(b.freeze(holds), |all, own| b.and(all, self.holds(own)));
        Wide { base: Some(b.freeze(outcome(first))), holds: Some(holds), vector: None }
    }
}
