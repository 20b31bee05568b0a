//! Runs an instruction that has no vector form for one lane after another.

use super::Emitter;
use super::memory::Pattern;
use crate::analysis::uniformity::Shape;
use crate::ir::{Opcode::*, Value};
use crate::passes::step::Parameters;
use std::collections::HashMap;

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
        let empty = if is_void { self.mask } else { self.wide_type(instruction.ty()).zero() };
        (0..self.plan.lanes).fold(empty, |results, lane| {
            let run = || {
                let result = self.copy_for_lane(instruction, lane, &vectors);
                (!is_void).then(|| b.insert(results, lane, result))
            };
            let is_active = b.extract(self.mask, lane);
            let ran = if is_harmless { run() } else { b.choose(is_active, run, || Some(results)) };
            ran.unwrap_or(results)
        })
    }

    /// Builds the vectors from which each lane's `value` is taken. Forming an address costs a scalar
    /// instruction nothing, and taking lanes out of a vector costs more than loading them.
    fn prepare(&self, value: Value, user: Value, vectors: &mut HashMap<Value, Value>) {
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

    fn copy_for_lane(&self, of: Value, lane: u32, vectors: &HashMap<Value, Value>) -> Value {
        let input = |value: Value| match (vectors.get(&value), self.shape(value).stride()) {
            (Some(&vector), _) => self.b.extract(vector, lane),
            (None, Some(stride)) => self.advance(self.base(value), stride, lane),
            (None, None) => self.copy_for_lane(value, lane, vectors),
        };
        self.b.copy(of, &of.inputs().into_iter().map(input).collect::<Vec<_>>())
    }
}
