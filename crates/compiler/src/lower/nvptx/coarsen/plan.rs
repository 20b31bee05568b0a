//! Which values differ between the work-items of a thread, and what to do where they part.

use crate::builtins;
use crate::cfg::{self, Cfg};
use crate::ir::{Block, Opcode::*, Value};
use crate::lower::nvptx::warp;
use std::collections::{BTreeSet, HashMap, HashSet};

/// What a thread does at a branch whose condition differs between its work-items.
pub enum Parting {
    /// They seldom disagree, and none has had an effect yet. If they do, the thread starts again
    /// and runs them one after another.
    Restart,
    /// One has panicked, after which results are unspecified. The first that does not go `onwards`
    /// takes `path`, which ends the thread.
    Abandon { path: Vec<Block>, onwards: Block },
    /// Each runs `region` by itself, and they meet again at `join`.
    InTurn {
        region: Vec<Block>,
        join: Block,
        /// Whether they agree so often that there is also code to run the region together.
        often_agree: bool,
    },
}

pub struct Plan {
    pub cfg: Cfg,
    varying: HashSet<Value>,
    pub partings: HashMap<Block, Parting>,
}

impl Plan {
    /// `ids` are the values in which the work-items differ from the start. The answer is `None` if
    /// they may leave a loop at different times, or reach a barrier apart.
    pub fn new(function: Value, ids: &[Value], may_restart: bool) -> Option<Self> {
        let instructions = function.instructions();
        let has_own_effect = |i: &Value| !i.is(LLVMStore) && has_effect(*i) || is_ordered(*i);
        let mut pending: Vec<_> = instructions.into_iter().filter(has_own_effect).collect();
        pending.extend(ids);
        let mut plan =
            Self { cfg: Cfg::new(function)?, varying: HashSet::new(), partings: HashMap::new() };
        let pristine = if may_restart { plan.pristine_blocks() } else { HashSet::new() };

        let mut branches = Vec::new();
        while let Some(value) = pending.pop() {
            let Some(number) = plan.cfg.number(value.block()) else { continue };
            if !plan.varying.insert(value) {
                continue;
            }
            pending.extend(value.users());
            if value.condition().is_none() {
                continue;
            }
            let can_restart = pristine.contains(&number);
            if let Some(parting) = abandonment(value).filter(|_| !can_restart) {
                plan.partings.insert(value.block(), parting);
            } else {
                let region = plan.region(number);
                if !(can_restart && failing_way(value).is_some()) {
                    pending.extend(escaping_values(region.as_ref()?));
                }
                branches.push((value, number, region, can_restart));
            }
        }

        let first_loop = plan.cfg.latch.keys().copied().min().unwrap_or(usize::MAX);
        for (branch, number, region, can_restart) in branches {
            let by_position = !plan.depends_on_data(branch);
            let is_check = failing_way(branch).is_some();
            let parting = if can_restart && (is_check || by_position && number < first_loop) {
                Parting::Restart
            } else {
                let (region, join) = region?;
                let inside = || region.iter().flat_map(|block| block.instructions());
                if inside().any(warp::is_group_barrier) {
                    return None;
                }
                // The threads of a warp must run a collective in the same copy of the code.
                let often_agree = (is_check || by_position) && !inside().any(warp::is_collective);
                Parting::InTurn { region, join, often_agree }
            };
            plan.partings.insert(branch.block(), parting);
        }
        Some(plan)
    }

    pub fn is_varying(&self, value: Value) -> bool {
        self.varying.contains(&value)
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

    /// The blocks by whose end nothing can have had an effect.
    fn pristine_blocks(&self) -> HashSet<usize> {
        let mut pristine: HashSet<_> = (0..self.cfg.blocks.len()).collect();
        let writes = |&n: &usize| self.cfg.blocks[n].instructions().into_iter().any(has_effect);
        let mut pending: Vec<_> = pristine.iter().copied().filter(writes).collect();
        while let Some(block) = pending.pop() {
            if pristine.remove(&block) {
                pending.extend(&self.cfg.successors[block]);
            }
        }
        pristine
    }

    /// Whether a value differs between the work-items by more than their positions.
    fn depends_on_data(&self, value: Value) -> bool {
        let (mut seen, mut pending) = (HashSet::new(), vec![value]);
        while let Some(value) = pending.pop() {
            if self.is_varying(value) && seen.insert(value) {
                if value.is(LLVMLoad) || has_effect(value) || value.ty().is_float() {
                    return true;
                }
                pending.extend(value.inputs());
            }
        }
        false
    }
}

/// The values that tell, beyond a region, which way a work-item took through it.
fn escaping_values((region, join): &(Vec<Block>, Block)) -> Vec<Value> {
    let escapes = |value: &Value| value.users().iter().any(|user| !region.contains(&user.block()));
    let inside = region.iter().flat_map(|block| block.instructions());
    // A phi's operand is read on the way to it, so the join's own phis cover theirs.
    let is_read_later =
        |value: &Value| value.users().iter().any(|user| !join.phis().contains(user));
    inside.filter(escapes).filter(is_read_later).chain(join.phis()).collect()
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
fn abandonment(branch: Value) -> Option<Parting> {
    let here = branch.block();
    let failing =
        failing_way(branch).filter(|_| here.function().has_string_attribute(builtins::PANICS))?;
    let path = cfg::reach([failing], Block::successors);
    let onwards = here.successors().into_iter().find(|next| !path.contains(next))?;
    Some(Parting::Abandon { path, onwards })
}

/// The successor of a branch that leads straight to the record of a failed assertion.
fn failing_way(branch: Value) -> Option<Block> {
    let claims_fault = |i: Value| {
        i.is(LLVMAtomicCmpXchg) && i.operand(0).callee_name().as_deref() == Some("__falx_fault")
    };
    let only_successor =
        |block: &Block| <[Block; 1]>::try_from(block.successors()).ok().map(|[next]| next);
    // Canonical loops put a few empty blocks on the way.
    let onwards = |first| std::iter::successors(Some(first), only_successor).take(4);
    let fails = |&first: &Block| onwards(first).flat_map(Block::instructions).any(claims_fault);
    branch.block().successors().into_iter().find(fails)
}
