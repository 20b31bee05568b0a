//! Splits a branch on `uniform && varying` in two, so that the uniform half needs no mask.

use super::Plan;
use crate::analysis::uniformity::Shape;
use crate::ir::{Builder, Opcode, Value};

impl Plan<'_> {
    /// Does so where a loop is left, as at `count < limit && !escaped`. Tells whether it has
    /// changed the function, which then needs another plan.
    pub(super) fn split_exit_conditions(&self) -> bool {
        let mut changed = false;
        for (number, block) in self.cfg.blocks.iter().enumerate() {
            let branch = block.terminator();
            let Some((uniform, varying, settled)) =
                branch.condition().and_then(|test| self.halves(test))
            else {
                continue;
            };
            let (exit, header) = (self.cfg.successors[number][settled], self.cfg.loop_of[number]);
            if header.is_none_or(|header| exit <= self.cfg.latch[&header]) {
                continue;
            }
            let (head, exit) = (block.split_off_head(branch), self.cfg.blocks[exit]);
            let (yes, no) = if settled == 0 { (exit, *block) } else { (*block, exit) };
            let b = Builder::at_end(head);
            b.branch(b.freeze(uniform), yes, no);
            branch.set_operand(0, varying);
            for phi in exit.phis() {
                let same = phi.incoming().into_iter().find(|(_, from)| from == block);
                phi.add_incoming(same.expect("a phi has a value for each edge").0, head);
            }
            changed = true;
        }
        changed
    }

    /// The halves of an `and` or an `or`, and the successor that the uniform one can decide on alone.
    fn halves(&self, test: Value) -> Option<(Value, Value, usize)> {
        let (first, second, settled) = match (test.opcode()?, &test.operands()[..]) {
            (Opcode::LLVMAnd, &[x, y]) => (x, y, 1),
            (Opcode::LLVMOr, &[x, y]) => (x, y, 0),
            (Opcode::LLVMSelect, &[x, y, no]) if no == Value::bool(false) => (x, y, 1),
            (Opcode::LLVMSelect, &[x, yes, y]) if yes == Value::bool(true) => (x, y, 0),
            _ => return None,
        };
        match [first, second].map(|half| self.shapes.of(half) == Shape::UNIFORM) {
            [true, false] => Some((first, second, settled)),
            [false, true] => Some((second, first, settled)),
            _ => None,
        }
    }
}
