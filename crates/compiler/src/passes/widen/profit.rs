//! Guesses whether the widened function will be faster than one lane at a time.

use super::Plan;
use super::memory::Pattern;
use crate::analysis::cost;
use crate::analysis::uniformity::Shape;
use crate::ir::{Opcode, RmwOp, Value};

impl Plan<'_> {
    /// Widening loses where most of the work is done lane by lane anyway, above all in loops whose
    /// length differs between lanes.
    pub fn pays_off(&self) -> bool {
        let lanes = f64::from(self.lanes);
        let (mut scalar, mut wide) = (0.0, 0.0);
        for (number, block) in self.cfg.blocks.iter().enumerate() {
            let loops = || self.cfg.loops_around(number);
            let rounds = cost::cpu::LOOP_ROUNDS.powi(loops().count() as i32);
            let diverges = loops().any(|header| self.schedule.is_divergent_loop[header]);
            for instruction in block.instructions() {
                let cost = cost::throughput(instruction) * rounds;
                scalar += cost * lanes;
                wide += match self.vectors(instruction) {
                    Some(vectors) => cost * vectors,
                    None if self.lanes > cost::cpu::MAX_GATHERING_LANES && rounds > 1.0 => {
                        return false;
                    }
                    None => (cost + cost::cpu::LANE_MOVE_INSTRUCTIONS * rounds) * lanes,
                } * if diverges { cost::cpu::DIVERGENT_LOOP_FACTOR } else { 1.0 };
            }
        }
        wide < scalar && !self.takes_spin_lock()
    }

    /// Whether a loop repeats one and the same atomic exchange. In lockstep, the lane that gets the
    /// lock would wait for the others to leave the loop, and so would never release it.
    fn takes_spin_lock(&self) -> bool {
        let is_exchange = |atomic: &Value| {
            atomic.is(Opcode::LLVMAtomicCmpXchg)
                || atomic.is(Opcode::LLVMAtomicRMW)
                    && atomic.rmw_operation() == RmwOp::LLVMAtomicRMWBinOpXchg
        };
        self.cfg.blocks.iter().zip(&self.cfg.loop_of).any(|(block, header)| {
            let Some(header) = header.filter(|&h| self.schedule.is_divergent_loop[h]) else {
                return false;
            };
            let is_fixed =
                |v: &Value| !v.is_instruction() || self.cfg.number(v.block()) < Some(header);
            let mut exchanges = block.instructions().into_iter().filter(is_exchange);
            exchanges.any(|exchange| exchange.operands().iter().all(is_fixed))
        })
    }

    /// How many instructions stand for this one, or `None` if it is one for each lane.
    fn vectors(&self, instruction: Value) -> Option<f64> {
        if self.shapes.of(instruction) != Shape::Varying {
            return Some(1.0);
        }
        let registers = f64::from(self.lanes.div_ceil(self.simd.register_lanes()));
        let is_wide = match self.pattern(instruction) {
            Some(pattern) => pattern != Pattern::Scattered,
            None if self.shared_update(instruction).is_some()
                || self.is_shared_sum(instruction) =>
            {
                true
            }
            None if instruction.callee().is_some() => self.vector_callee(instruction).is_some(),
            None => instruction.access().is_none() && !instruction.is_atomic(),
        };
        is_wide.then_some(registers)
    }
}
