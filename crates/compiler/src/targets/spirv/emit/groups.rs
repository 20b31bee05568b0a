//! The instructions on sub-groups.

use super::code::{Id, Operand, operands};
use super::{Emitted, Emitter, Environment};
use crate::ir::Value;
use crate::targets::spirv::Refusal;
use spirv::{Capability, GroupOperation, Op};

impl<E: Environment> Emitter<'_, E> {
    /// The operands of `call`, which stands for `op` and takes no pointer. It requires what `op` needs.
    pub(super) fn plain_operands(&mut self, op: Op, call: Value) -> Emitted<Vec<Operand>> {
        let ids = call.arguments().into_iter().map(|value| self.value(value).map(Operand::from));
        let mut operands = ids.collect::<Emitted<Vec<_>>>()?;
        let combines = [
            (Op::GroupIAdd..=Op::GroupSMax, Capability::Groups),
            (
                Op::GroupNonUniformIAdd..=Op::GroupNonUniformBitwiseXor,
                Capability::GroupNonUniformArithmetic,
            ),
        ];
        if op == Op::SubgroupShuffleINTEL {
            self.code.require(Capability::SubgroupShuffleINTEL);
            self.code.require_extension("SPV_INTEL_subgroups");
        } else if op == Op::GroupNonUniformShuffle {
            self.code.require(Capability::GroupNonUniformShuffle);
        } else if let Some((_, needed)) = combines.into_iter().find(|(ops, _)| ops.contains(&op)) {
            self.code.require(needed);
            let operation =
                call.operand(1).as_int().and_then(|n| GroupOperation::from_u32(n as u32));
            operands[1] = operation.ok_or_else(|| Refusal::of(call))?.into();
        }
        Ok(operands)
    }

    /// The low 64 of a ballot's 128 bits.
    pub(super) fn ballot(&mut self, call: Value) -> Emitted<Id> {
        self.code.require(Capability::GroupNonUniformBallot);
        self.code.require_version(3);
        let (word, long) = (self.int_type(32), self.int_type(64));
        let (words, longs) = (self.vector_type(word, 4), self.vector_type(long, 2));
        let operands = self.plain_operands(Op::GroupNonUniformBallot, call)?;
        let votes = self.add(Op::GroupNonUniformBallot, words, operands);
        let halves = self.add(Op::Bitcast, longs, operands![votes]);
        Ok(self.add(Op::CompositeExtract, long, operands![halves, 0]))
    }
}
