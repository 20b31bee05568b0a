//! Which values differ between the work-items of a thread, and what to do where they diverge.

use super::Gpu;
use crate::analysis::cfg::{self, Cfg};
use crate::analysis::slice;
use crate::analysis::uniformity::Shapes;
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
    /// Each runs `region` by itself, and they reconverge at `join`.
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
    /// `ids` are the values in which the work-items differ from the start. The answer is `None` if
    /// they may leave a loop at different times, or reach a barrier apart.
    pub fn new(function: Value, ids: &[Value], may_restart: bool, gpu: &Gpu) -> Option<Self> {
        let cfg = Cfg::new(function)?;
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
        let is_source =
            |i: Value| !i.is(LLVMStore) && has_effect(i) || is_ordered(i) || ids.contains(&i);
        let (shapes, _) = Shapes::without_strides(&cfg, [], is_source, exits.clone());
        let branches: Vec<_> =
            branches().filter(|&(_, branch)| !shapes.is_uniform(branch)).collect();
        let mut plan = Self { cfg, shapes, divergences: HashMap::new() };
        let first_loop = plan.cfg.latch.keys().copied().min().unwrap_or(usize::MAX);
        for (number, branch) in branches {
            let (can_restart, region) = (pristine.contains(&number), plan.region(number));
            if region.is_none() && !exits.contains(&branch) {
                return None;
            }
            let by_position = !plan.depends_on_data(branch);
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
                let often_agree = (is_check || by_position) && !inside().any(gpu.is_collective);
                Divergence::InTurn { region, join, often_agree }
            };
            plan.divergences.insert(branch.block(), divergence);
        }
        Some(plan)
    }

    pub fn is_varying(&self, value: Value) -> bool {
        !self.shapes.is_uniform(value)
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

    /// Whether a value differs between the work-items by more than their positions.
    fn depends_on_data(&self, value: Value) -> bool {
        let is_data =
            |value: Value| value.is(LLVMLoad) || has_effect(value) || value.ty().is_float();
        slice::backward([value], |value| self.is_varying(value))
            .into_iter()
            .any(|value| self.is_varying(value) && is_data(value))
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
