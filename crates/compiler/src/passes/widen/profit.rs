//! Guesses which number of lanes will be fastest.

use super::memory::Pattern;
use super::{Plan, cost};
use crate::analysis::latency;
use crate::analysis::uniformity::Shape;
use crate::ir::{Opcode, Value};

impl Plan<'_> {
    /// At most as many as the plan has.
    pub fn advice(&self) -> u32 {
        if !self.pays_off() {
            return 1;
        }
        let instructions = self.function.instructions();
        let varying = instructions.iter().filter(|&&own| self.shapes.of(own) == Shape::Varying);
        let length: f64 = varying.map(|&own| cost::throughput(own)).sum();
        // The longer a vector is, the more often it spans the end of a row.
        let is_row_end = |own: &Value| own.is_division() && self.shapes.of(*own).is_likely();
        let registers = match () {
            _ if self.structures.values().any(|own| own.period.is_none() && own.words > 1) => 1,

            _ if latency::is_one_chain(self.function) && self.near.is_empty() => 4,
            _ if length > cost::cpu::MAX_TWO_REGISTER_INSTRUCTIONS => 1,
            _ if 4 * self.carried_words() > self.simd.registers() => 2,
            _ if length > cost::cpu::MAX_FOUR_REGISTER_INSTRUCTIONS => 2,
            _ if self.structures.values().any(|own| own.words > 1) => 2,
            _ if !self.near.is_empty() || instructions.iter().any(is_row_end) => 2,
            _ => 4,
        };
        self.lanes.min(registers * self.simd.register_lanes())
    }

    /// The most 32-bit words that a lane carries round an innermost loop. A divergent one keeps them
    /// twice, for the lanes that have left.
    fn carried_words(&self) -> u32 {
        let of_loop = |(&header, &latch): (&usize, &usize)| {
            let phis = self.cfg.blocks[header].phis().into_iter();
            let varying = phis.filter(|&phi| self.shapes.of(phi) == Shape::Varying);
            let words: u64 = varying.map(|phi| self.module.size_of(phi.ty()).div_ceil(4)).sum();
            let is_innermost =
                (header..=latch).all(|block| self.cfg.loop_of[block] == Some(header));
            is_innermost.then_some(
                words as u32 * if self.schedule.is_divergent_loop[header] { 2 } else { 1 },
            )
        };
        self.cfg.latch.iter().filter_map(of_loop).max().unwrap_or(0)
    }

    /// Whether lanes have addresses or numbers of rounds of their own, so that one lane may be faster.
    pub fn is_uneven(&self) -> bool {
        self.goes_lane_by_lane() || self.has_uneven_loop()
    }

    fn goes_lane_by_lane(&self) -> bool {
        self.function
            .instructions()
            .into_iter()
            .any(|own| self.pattern(own) == Some(Pattern::Scattered) || self.vectors(own).is_none())
    }

    fn has_uneven_loop(&self) -> bool {
        self.cfg.latch.iter().any(|(&header, &latch)| {
            let test = self.cfg.blocks[latch].terminator().condition();
            self.schedule.is_divergent_loop[header]
                && !test.is_some_and(|test| self.shapes.may_agree(test))
        })
    }

    /// Widening loses where most of the work is done lane by lane anyway, above all in loops whose
    /// length differs between lanes.
    fn pays_off(&self) -> bool {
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
                    None => (cost + cost::cpu::LANE_MOVE_INSTRUCTIONS * rounds) * lanes,
                } * if diverges { cost::cpu::DIVERGENT_LOOP_FACTOR } else { 1.0 };
            }
        }
        wide < scalar
    }

    /// How many instructions stand for this one, or `None` if it is one for each lane.
    fn vectors(&self, instruction: Value) -> Option<f64> {
        if self.shapes.of(instruction) != Shape::Varying {
            return Some(1.0);
        }
        let registers = f64::from(self.lanes.div_ceil(self.simd.register_lanes()));
        if let Some(structure) = self.structures.get(&instruction) {
            let own = if structure.period.is_some() { registers } else { f64::from(self.lanes) };
            let shuffles = registers * f64::from(structure.words.ilog2() + 1);
            return Some(
                shuffles + cost::cpu::LANE_MOVE_INSTRUCTIONS * own / structure.fields.len() as f64,
            );
        }
        if self.near.contains(&instruction) {
            return Some(registers * cost::cpu::NEAR_INSTRUCTIONS);
        }
        let is_wide = match self.pattern(instruction) {
            Some(pattern) => pattern != Pattern::Scattered,
            None if instruction.is(Opcode::LLVMAtomicRMW) => {
                self.shared_update(instruction).is_some()
                    || self.is_shared_sum(instruction)
                    || self.is_local_row(instruction)
            }
            None if instruction.callee().is_some() => self.vector_callee(instruction).is_some(),
            None => instruction.access().is_none() && !instruction.is_atomic(),
        };
        is_wide.then_some(registers)
    }
}
