//! Guesses whether the widened function will be faster than one lane at a time.

use super::Plan;
use super::memory::Pattern;
use crate::analysis::uniformity::Shape;
use crate::analysis::{cost, locks};
use crate::ir::Value;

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
        wide < scalar && !locks::spins(&self.cfg)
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
