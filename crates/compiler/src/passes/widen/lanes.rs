//! Runs an instruction that has no vector form for one lane after another.

use super::Emitter;
use super::memory::Pattern;
use crate::analysis::uniformity::Shape;
use crate::ir::{Opcode::*, Type, Value, flow};
use crate::passes::step::Parameters;
use std::collections::HashMap;

/// The widened forms of some values.
type Vectors = HashMap<Value, Value>;

impl Emitter<'_> {
    pub(super) fn lane_by_lane(&self, instruction: Value) -> Value {
        let b = &self.b;
        let mut vectors = HashMap::new();
        instruction
            .inputs()
            .into_iter()
            .for_each(|input| self.prepare(input, instruction, &mut vectors));
        let is_void = instruction.ty().is_void();
        let is_harmless = match instruction.callee_name() {
            Some(name) => {
                name.starts_with("llvm.") && !is_void && !name.starts_with("llvm.masked.")
            }
            None => !instruction.touches_memory() && !instruction.is_division(),
        };
        // Local counters take so few instructions that a loop would double them.
        let local_memory = Parameters::of(self.plan.function).local_memory;
        let is_brief = self.mask.is_constant()
            && instruction.is(LLVMAtomicRMW)
            && instruction.operand(0).origin() == local_memory;
        let is_stored = |vector: &Value| {
            !vector.ty().is_vector() || self.plan.module.is_dense(vector.ty().scalar())
        };
        let result = (!is_void).then(|| self.wide_type(instruction.ty()).zero());
        if !is_harmless && !is_brief && vectors.values().chain(&result).all(is_stored) {
            return self.in_a_loop(instruction, &vectors).unwrap_or(self.mask);
        }
        let empty = if is_void { self.mask } else { self.wide_type(instruction.ty()).zero() };
        (0..self.plan.lanes).fold(empty, |results, lane| {
            let run = || {
                let take = |value| vectors.get(&value).map(|&vector| b.extract(vector, lane));
                let result = self.copy_for_lane(instruction, Value::i64(lane.into()), &take);
                (!is_void).then(|| b.insert(results, lane, result))
            };
            let is_active = b.extract(self.mask, lane);
            let ran = if is_harmless { run() } else { b.choose(is_active, run, || Some(results)) };
            ran.unwrap_or(results)
        })
    }

    /// Takes one copy of the code, and no branch on each lane.
    fn in_a_loop(&self, of: Value, vectors: &Vectors) -> Option<Value> {
        let b = &self.b;
        let sources = of.inputs().into_iter().flat_map(|input| self.sources(input, vectors));
        let kept: HashMap<_, _> =
            sources.map(|value| (value, self.keep(vectors[&value]))).collect();
        let results = (!of.users().is_empty()).then(|| self.keep(self.wide_type(of.ty()).zero()));
        self.for_each_lane(self.mask, |lane| {
            let take = |value: Value| {
                Some(b.load(value.ty(), b.index(value.ty(), *kept.get(&value)?, &[lane])))
            };
            let result = self.copy_for_lane(of, lane, &take);
            results.inspect(|&results| _ = b.store(result, b.index(of.ty(), results, &[lane])));
        });
        results.map(|results| b.load(results.allocated_type(), results))
    }

    /// Goes through the lanes of a mask, which is not empty.
    pub(super) fn for_each_lane(&self, mask: Value, body: impl FnOnce(Value)) {
        let b = &self.b;
        flow::iterate(b, [b.resize(self.bits(mask), Type::int(64))], |[left]| {
            body(b.intrinsic("cttz", &[left, Value::bool(true)]));
            let left = b.and(left, b.sub(left, Value::i64(1)));
            ([left], b.not(b.equal(left, Value::i64(0))))
        });
    }

    /// Puts a vector on the stack, where a loop can index it.
    pub(super) fn keep(&self, vector: Value) -> Value {
        let variable = self.b.variable(vector.ty());
        self.b.store(vector, variable);
        variable
    }

    /// The values in `vectors` that a lane's `value` is made from.
    fn sources(&self, value: Value, vectors: &Vectors) -> Vec<Value> {
        match self.shape(value).stride() {
            _ if vectors.contains_key(&value) => vec![value],
            Some(_) => Vec::new(),
            None => {
                value.inputs().into_iter().flat_map(|input| self.sources(input, vectors)).collect()
            }
        }
    }

    /// Builds the vectors from which each lane's `value` is taken. Forming an address costs a scalar
    /// instruction nothing, and taking lanes out of a vector costs more than loading them.
    fn prepare(&self, value: Value, user: Value, vectors: &mut Vectors) {
        let is_free = matches!(value.opcode(), Some(LLVMGetElementPtr | LLVMZExt | LLVMSExt));
        match self.shape(value) {
            Shape::Strided { likely: false, .. } => {}
            Shape::Varying
                if is_free && value.ty().is_scalar() || self.can_load_again(value, user) =>
            {
                value.inputs().into_iter().for_each(|input| self.prepare(input, user, vectors));
            }
            _ => _ = vectors.insert(value, self.vector(value)),
        }
    }

    /// Whether `load` reads an array of the closure's, which nothing changes until all lanes have run
    /// `user`, an access to local memory.
    fn can_load_again(&self, load: Value, user: Value) -> bool {
        let Parameters { closure, local_memory, .. } = Parameters::of(self.plan.function);
        let is_near = || {
            let after = std::iter::successors(load.next(), |between| between.next());
            after.take(16).find(|&next| next == user || next.touches_memory() && !next.is(LLVMLoad))
                == Some(user)
        };
        load.is(LLVMLoad)
            && matches!(self.plan.pattern(load), Some(Pattern::Spaced(_)))
            && !self.shape(load.operand(0)).is_likely()
            && load.operand(0).origin().is_captured_in(closure)
            && user.is(LLVMAtomicRMW)
            && user.operand(0).origin() == local_memory
            && is_near()
    }

    /// `take` gives the lane's part of the values that have vectors.
    fn copy_for_lane(
        &self,
        of: Value,
        lane: Value,
        take: &impl Fn(Value) -> Option<Value>,
    ) -> Value {
        let b = &self.b;
        let input = |value: Value| match (take(value), self.shape(value).stride()) {
            (Some(own), _) => own,
            (None, Some(0)) => self.base(value),
            (None, Some(stride)) => match b.mul(lane, Value::i64(stride as u64)) {
                bytes if value.ty().is_pointer() => b.offset(self.base(value), bytes),
                distance => b.add(self.base(value), b.resize(distance, value.ty())),
            },
            (None, None) => self.copy_for_lane(value, lane, take),
        };
        b.copy(of, &of.inputs().into_iter().map(input).collect::<Vec<_>>())
    }
}
