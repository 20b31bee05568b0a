//! Plans a second, *optimistic* form of a step, for the sub-groups that are away from every edge.
//!
//! Tests such as `i < n` or `x == 0` have one outcome in nearly all sub-groups, and nearly all
//! likely strides hold. Where they follow from ids and the closure alone, the optimistic step checks
//! them all at its top with scalar instructions, and declines if one fails. The rest of it then has
//! no masks, tests or gathers on their account.

use super::Plan;
use crate::analysis::uniformity::Shape;
use crate::ir::{Builder, Opcode::*, Value};
use crate::passes::rematerialise;

/// What an optimistic step returns, having done nothing, if its assumptions fail.
pub const DECLINED: i32 = -1;

impl<'a> Plan<'a> {
    /// Moves what can be assumed to the top of the function. `None` if there is nothing.
    pub fn optimistic(mut self) -> Option<Plan<'a>> {
        let start = self.function.entry();
        let top = Builder::at_end(start.insert_before());
        top.jump(start);
        let b = Builder::before(top.block().terminator());
        // A signed division with a stride is made with unsigned instructions, which never overflow.
        let is_safe_division = |part: Value| match part.opcode() {
            Some(LLVMUDiv | LLVMURem) => self.shapes.of(part) != Shape::Varying,
            _ => {
                part.is_division()
                    && self.shapes.of(part.operand(0)).stride() == Some(1)
                    && self.shapes.of(part).is_likely()
            }
        };
        for value in self.cfg.blocks.iter().flat_map(|block| block.instructions()) {
            if !self.shapes.of(value).is_likely() && !self.shapes.may_agree(value) {
                continue;
            }
            for part in rematerialise::of(self.module, value, top.block(), is_safe_division)
                .into_iter()
                .flatten()
            {
                if part.is_division() && part.operand(1).is_instruction() {
                    let divisor = b.freeze(part.operand(1));
                    part.set_operand(1, b.intrinsic("umax", &[divisor, divisor.ty().constant(1)]));
                }
                b.take(part);
            }
        }
        let assumed = top.block().instructions();
        (assumed.len() > 1).then_some(())?;
        let near = std::mem::take(&mut self.near);
        Some(Self { near, ..self.again(assumed)?.with_structures() })
    }
}
