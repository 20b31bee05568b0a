//! Finds the loops in which each lane walks along a row of its own.

use super::memory::Pattern;
use super::{Plan, cost};
use crate::analysis::linear::Linear;
use crate::analysis::uniformity::Shape;
use crate::ir::{Opcode::*, Value};

impl Plan<'_> {
    /// Asks LLVM to unroll those loops, so that a lane's accesses in several rounds become one
    /// [structure](super::fields). Tells whether there are any.
    pub fn unroll_row_walks(&self) -> bool {
        let mut any = false;
        for (&header, _) in self.cfg.latch.iter().filter(|(header, latch)| header == latch) {
            let (block, instructions) =
                (self.cfg.blocks[header], self.cfg.blocks[header].instructions());
            let step = |&access: &Value| {
                let is_apart = self.pattern(access) == Some(Pattern::Scattered)
                    && self.shapes.of(access) == Shape::Varying
                    && !self.structures.contains_key(&access);
                let (address, ty) = access.access().filter(|_| is_apart)?;
                let size = self.module.size_of(ty);
                Some(size).filter(|_| self.step_of(address).map(i64::unsigned_abs) == Some(size))
            };
            let Some(size) = instructions.iter().filter_map(step).max() else { continue };
            let row =
                (4 * u64::from(self.simd.register_lanes())).min(cost::cpu::MAX_ROW_BYTES) / size;
            let room = cost::cpu::MAX_ROW_WALK_INSTRUCTIONS / instructions.len() as u64;
            let rounds = 1 << row.min(room).clamp(1, 16).ilog2();
            if rounds * size >= 8 && rounds > 1 {
                block.terminator().hint_unroll(Some(rounds as u32));
                any = true;
            }
        }
        any
    }

    /// How many bytes an address moves in each round of the loop that is its block.
    fn step_of(&self, address: Value) -> Option<i64> {
        let step = |value: Value| {
            if !value.is_instruction() || value.block() != address.block() {
                return Some(0);
            }
            let incoming = value.is(LLVMPHI).then(|| value.incoming())?;
            match incoming.into_iter().find(|&(_, from)| from == value.block())?.0 {
                next if next.ty().is_pointer() => self.module.constant_offset(next, value),
                next if next.is(LLVMAdd) && next.operand(0) == value => next.operand(1).as_int(),
                _ => None,
            }
        };
        let Linear { root, terms, .. } = Linear::of(
            self.module,
            &self.shapes,
            Some(address).filter(|own| own.is_instruction())?,
        );
        terms.iter().try_fold(step(root)?, |sum, term| {
            sum.checked_add(step(term.value)?.checked_mul(term.scale)?)
        })
    }
}
