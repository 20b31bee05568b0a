//! Which values differ between the work-items of a thread, and what to do where they diverge.

use super::{Gpu, Layout, Spacing, runs};
use crate::analysis::cfg::{self, Cfg};
use crate::analysis::divergence::Schedule;
use crate::analysis::slice;
use crate::analysis::uniformity::{Shape, Shapes};
use crate::ir::{Block, Builtin, Opcode::*, Value, builtins};
use std::collections::{BTreeSet, HashMap, HashSet};

/// What a thread does at a branch whose condition differs between its work-items.
pub enum Divergence {
    /// They seldom disagree, and none has had an effect yet. If they do, the thread starts again
    /// and runs them one after another.
    Restart,
    /// One has panicked, after which results are unspecified. The first that does not go `onwards`
    /// takes `path`, which ends the thread.
    Abandon { path: Vec<Block>, onwards: Block },
    /// Each runs `region` by itself, and they reconverge at `join`. If the branch leaves a loop, the
    /// region is the rest of that loop.
    InTurn {
        region: Vec<Block>,
        join: Block,
        /// Whether they agree so often that there is also code to run the region together.
        often_agree: bool,
    },
}

pub struct Plan {
    pub cfg: Cfg,
    shapes: Shapes,
    pub divergences: HashMap<Block, Divergence>,
}

impl Plan {
    /// The answer is `None` if the work-items may reach a barrier apart, or wait for one another.
    pub fn new(function: Value, layout: Layout, gpu: &Gpu) -> Option<Self> {
        let cfg = Cfg::new(function)?;
        let may_restart = layout.spacing != Spacing::Group;
        let pristine = if may_restart { pristine_blocks(&cfg) } else { HashSet::new() };
        let branches = || {
            cfg.blocks
                .iter()
                .map(|block| block.terminator())
                .enumerate()
                .filter(|(_, end)| end.condition().is_some())
        };
        let is_exit = |&(number, branch): &(usize, Value)| {
            failing_way(branch).is_some()
                && (pristine.contains(&number) || abandonment(branch).is_some())
        };
        let exits: HashSet<_> = branches().filter(is_exit).map(|(_, branch)| branch).collect();
        let mut shapes = Shapes::with_exits(exits.clone());
        Schedule::settle(&cfg, &mut shapes, |shapes, i| match i {
            _ if layout.differs(i) && layout.spacing == Spacing::Adjacent => runs::RUN,
            _ if layout.differs(i) || is_ordered(i) => Shape::Varying,
            _ if !i.is(LLVMStore) && has_effect(i) => Shape::Varying,
            _ if i.inputs().into_iter().all(|input| shapes.is_uniform(input)) => Shape::UNIFORM,
            _ => runs::shape(shapes, i, layout.items),
        });
        let branches: Vec<_> =
            branches().filter(|&(_, branch)| !shapes.is_uniform(branch)).collect();
        let mut plan = Self { cfg, shapes, divergences: HashMap::new() };
        let first_loop = plan.cfg.latch.keys().copied().min().unwrap_or(usize::MAX);
        for (number, branch) in branches {
            let can_restart = pristine.contains(&number);
            let region = plan.region(number).or_else(|| plan.rest_of_loop(number, gpu));
            if region.is_none() && !exits.contains(&branch) {
                return None;
            }
            let by_position = plan.seldom_differs(branch, layout);
            let is_check = failing_way(branch).is_some();
            let divergence = if can_restart && (is_check || by_position && number < first_loop) {
                Divergence::Restart
            } else if let Some(leaving) = abandonment(branch) {
                leaving
            } else {
                let (region, join) = region?;
                let inside = || region.iter().flat_map(|block| block.instructions());
                if inside().any(gpu.is_group_barrier) {
                    return None;
                }
                // The threads of a warp must run a collective in the same copy of the code.
                let often_agree = (is_check || by_position || region.contains(&branch.block()))
                    && !inside().any(gpu.is_collective);
                Divergence::InTurn { region, join, often_agree }
            };
            plan.divergences.insert(branch.block(), divergence);
        }
        Some(plan)
    }

    /// Whether each work-item needs a copy of its own.
    pub fn is_varying(&self, value: Value) -> bool {
        self.shapes.of(value) == Shape::Varying
    }

    /// Whether the first work-item's value tells those of the others. See [`runs`].
    pub fn is_run(&self, value: Value) -> bool {
        self.shapes.of(value) == runs::RUN
    }

    /// Whether the work-items may leave a loop at different times.
    pub fn splits_loops(&self) -> bool {
        self.divergences.iter().any(|(branch, divergence)| {
            matches!(divergence, Divergence::InTurn { region, .. } if region.contains(branch))
        })
    }

    /// The blocks between a branch and the first that all ways from it lead to, and that block.
    fn region(&self, branch: usize) -> Option<(Vec<Block>, Block)> {
        let cfg = &self.cfg;
        let (mut region, mut ahead, mut block) = (Vec::new(), BTreeSet::new(), branch);
        loop {
            let successors = &cfg.successors[block];
            if successors.iter().any(|&next| next <= branch)
                || cfg.blocks[block].terminator().is(LLVMRet)
            {
                return None;
            }
            ahead.extend(successors.iter().filter(|&&next| next > block));
            block = ahead.pop_first()?;
            if ahead.is_empty() && cfg.loop_of[block] == cfg.loop_of[branch] {
                return Some((region, cfg.blocks[block]));
            }
            region.push(cfg.blocks[block]);
        }
    }

    /// The same for a branch that may leave a loop, if a work-item can finish that alone.
    fn rest_of_loop(&self, branch: usize, gpu: &Gpu) -> Option<(Vec<Block>, Block)> {
        let cfg = &self.cfg;
        let before = |join: usize| {
            let onwards = move |block: usize| {
                cfg.successors[block].iter().copied().filter(move |&to| to != join)
            };
            let mut region = cfg::reach(onwards(branch), onwards);
            region.sort_unstable();
            let ends = region.iter().any(|&block| cfg.blocks[block].terminator().is(LLVMRet));
            (!ends).then_some((region, join))
        };
        let (region, join) =
            (cfg.latch[&cfg.loop_of[branch]?] + 1..cfg.blocks.len()).find_map(before)?;
        let meets_in_same_round = cfg.loops_around(join).all(|header| !region.contains(&header));
        let region: Vec<_> = region.into_iter().map(|block| cfg.blocks[block]).collect();
        let involves_others = |i: Value| {
            (gpu.is_collective)(i) || (i.is_atomic() || is_ordered(i)) && !i.users().is_empty()
        };
        let is_alone = !region.iter().flat_map(|block| block.instructions()).any(involves_others);
        (meets_in_same_round && is_alone).then_some((region, cfg.blocks[join]))
    }

    /// Whether a test is of the work-items' positions alone, and changes only at an edge of the range.
    /// One that repeats in each row would split some thread of almost every warp.
    fn seldom_differs(&self, test: Value, layout: Layout) -> bool {
        let is_data =
            |value: Value| value.is(LLVMLoad) || has_effect(value) || value.ty().is_float();
        let repeats = |value: Value| match value.opcode() {
            Some(LLVMURem | LLVMSRem | LLVMUDiv | LLVMSDiv | LLVMLShr | LLVMAShr) => true,
            Some(LLVMAnd) => value.ty().bits() > 1,
            _ => false,
        };
        let differs = |value: Value| !self.shapes.is_uniform(value);
        let sources = slice::backward([test], differs).into_iter().filter(|&value| differs(value));
        let is_in_line = layout.spacing != Spacing::Group && layout.axis == 0;
        !sources.into_iter().any(|value| is_data(value) || is_in_line && repeats(value))
    }
}

/// The blocks by whose end nothing can have had an effect.
fn pristine_blocks(cfg: &Cfg) -> HashSet<usize> {
    let writes = |&n: &usize| cfg.blocks[n].instructions().into_iter().any(has_effect);
    let touched: HashSet<_> =
        cfg::reach((0..cfg.blocks.len()).filter(writes), |n| cfg.successors[n].clone())
            .into_iter()
            .collect();
    (0..cfg.blocks.len()).filter(|block| !touched.contains(block)).collect()
}

/// Whether running an instruction twice may differ from running it once.
fn has_effect(instruction: Value) -> bool {
    match instruction.opcode() {
        Some(LLVMCall) => instruction.arguments().iter().any(|argument| argument.ty().is_pointer()),
        opcode => {
            matches!(opcode, Some(LLVMStore | LLVMAtomicRMW | LLVMAtomicCmpXchg))
                || is_ordered(instruction)
        }
    }
}

/// Whether it is an atomic or volatile load or store.
fn is_ordered(instruction: Value) -> bool {
    instruction.access().is_some() && !instruction.is_plain_access()
}

/// How to leave at a check, in a kernel whose failures are panics.
fn abandonment(branch: Value) -> Option<Divergence> {
    let here = branch.block();
    let failing =
        failing_way(branch).filter(|_| here.function().has_string_attribute(builtins::PANICS))?;
    let path = cfg::reach([failing], Block::successors);
    let onwards = here.successors().into_iter().find(|next| !path.contains(next))?;
    Some(Divergence::Abandon { path, onwards })
}

/// The successor of a branch that leads straight to the record of a failed assertion.
fn failing_way(branch: Value) -> Option<Block> {
    let claims_fault =
        |i: Value| i.is(LLVMAtomicCmpXchg) && i.operand(0).is_call_of(Builtin::FaultRecord);
    let only_successor =
        |block: &Block| <[Block; 1]>::try_from(block.successors()).ok().map(|[next]| next);
    // Canonical loops put a few empty blocks on the way.
    let onwards = |first| std::iter::successors(Some(first), only_successor).take(4);
    let fails = |&first: &Block| onwards(first).flat_map(Block::instructions).any(claims_fault);
    branch.block().successors().into_iter().find(fails)
}
