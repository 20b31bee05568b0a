//! Finds what a plan does lane by lane or under masks, for `falx explain`.

use super::Plan;
use super::memory::Pattern;
use crate::analysis::uniformity::Shape;
use crate::ir::{Opcode, Value};

impl Plan<'_> {
    pub fn remarks(&self) -> Vec<(Value, Remark)> {
        let mut remarks = Vec::new();
        for (number, block) in self.cfg.blocks.iter().enumerate() {
            let accesses = block.instructions().into_iter();
            remarks.extend(accesses.filter_map(|access| Some((access, self.remark_on(access)?))));
            let branch = block.terminator();
            // The test for lanes beyond the end of the range is the lowering's own.
            if self.schedule.is_divergent_branch[number]
                && !(number == 0 && self.is_presence(branch))
            {
                let leaves = |header| {
                    self.cfg.successors[number].iter().any(|&to| to > self.cfg.latch[&header])
                };
                let is_exit = self.cfg.loop_of[number].is_some_and(leaves);
                remarks.push((
                    branch,
                    if is_exit { Remark::DivergentLoop } else { Remark::DivergentBranch },
                ));
            }
        }
        remarks
    }

    fn is_presence(&self, branch: Value) -> bool {
        branch.condition().is_some_and(|test| test.name().starts_with("present"))
    }

    fn remark_on(&self, access: Value) -> Option<Remark> {
        if self.shapes.of(access) != Shape::Varying || self.structures.contains_key(&access) {
            return None;
        }
        match self.pattern(access) {
            Some(Pattern::Scattered) if access.is(Opcode::LLVMLoad) => Some(Remark::Gather),
            Some(Pattern::Scattered) => Some(Remark::Scatter),
            Some(Pattern::Spaced(spacing)) if spacing.abs() > 1 => Some(Remark::Strided),
            None if access.is_atomic()
                && self.shared_update(access).is_none()
                && !self.is_local_row(access) =>
            {
                Some(Remark::Atomic)
            }
            _ => None,
        }
    }
}

/// Something that an instruction does, and that costs time.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Remark {
    Gather,
    Scatter,
    Strided,
    Atomic,
    DivergentBranch,
    DivergentLoop,
    Barrier,
    LocalMemory,
}
