//! Rebuilds a reducible function from `if` and `do … while` alone, because a shader's branches must nest.
//!
//! A block that has one way in goes where that way leads. Any other is a *follower* of its dominator,
//! or of the outermost loop that it leaves: it comes after all that could lead to it, and runs if its
//! flag has been set. So work-items that part join again as early as they can.

use super::matrices;
use crate::analysis::cfg::Cfg;
use crate::ir::{Block, Builder, Module, Opcode, Type, Value};
use crate::passes::barriers;
use crate::targets::spirv::Refusal;
use std::collections::{BTreeSet, HashMap};

/// SPIR-V allows 1023, but lavapipe ignores what lies beyond 80, and adds a few of its own.
const MAX_DEPTH: u32 = 64;

/// Where the branches that start in a block join.
#[derive(Clone, Copy)]
pub enum Merge {
    Selection(Block),
    Loop { exit: Block, latch: Block, unrolls: bool },
}

/// Where a work-item that has come to the end of some code is bound for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Target {
    Follower(usize),
    /// The next round of the loop with this header.
    Round(usize),
    Return,
}

type Targets = BTreeSet<Target>;

struct Structure {
    b: Builder,
    cfg: Cfg,
    /// The followers of each block, and those of each loop by its header.
    within: Vec<Vec<usize>>,
    after: Vec<Vec<usize>>,
    flags: HashMap<Target, Value>,
    merges: HashMap<Block, Merge>,
    depth: u32,
    deepest: u32,
}

/// `function` is in LCSSA form, and each of its loops has one latch.
pub fn build(module: &Module, function: Value) -> Result<HashMap<Block, Merge>, Refusal> {
    for find_followers in [Structure::follow_dominators, Structure::follow_headers] {
        let cfg = Cfg::new(function).ok_or_else(|| Refusal::of("a loop with several entries"))?;
        let mut structure = Structure::new(cfg);
        find_followers(&mut structure);
        structure.add_flags();
        structure.demote_phis();
        structure.block(0);
        structure.b.ret(None);
        module.run("function(mem2reg,instsimplify,dce)");
        if structure.deepest <= MAX_DEPTH {
            return Ok(structure.merges);
        }
    }
    let deed = "has loops that nest more than 30 deep, which not every Vulkan driver can run";
    Err(Refusal::new(deed, "split the kernel"))
}

impl Structure {
    fn new(cfg: Cfg) -> Self {
        let (b, within) = (Builder::at_end(cfg.blocks[0]), vec![Vec::new(); cfg.blocks.len()]);
        let (flags, merges) = Default::default();
        Self { b, cfg, after: within.clone(), within, flags, merges, depth: 0, deepest: 0 }
    }

    fn follow_dominators(&mut self) {
        let cfg = &self.cfg;
        for block in 1..cfg.blocks.len() {
            let parent = cfg.dominator[block];
            let is_left = |header: &usize| cfg.loops_around(block).all(|other| other != *header);
            let has_one_way_in =
                cfg.predecessors[block].iter().all(|&from| from == parent || from >= block);
            match cfg.loops_around(parent).take_while(is_left).last() {
                Some(outermost) => self.after[outermost].push(block),
                None if has_one_way_in => {}
                None => self.within[parent].push(block),
            }
        }
    }

    /// Makes every block a follower of the header of its loop, so that only loops nest.
    fn follow_headers(&mut self) {
        for (number, &block) in self.cfg.blocks.iter().enumerate().skip(1) {
            let header = self.cfg.loops_around(number).find(|&header| header != number);
            self.within[header.unwrap_or(0)].push(number);
            let is_far = |user: &Value| user.block() != block || user.is(Opcode::LLVMPHI);
            let is_needed_later = |value: &Value| value.users().iter().any(is_far);
            block
                .instructions()
                .into_iter()
                .filter(is_needed_later)
                .for_each(|value| _ = barriers::demote(value));
        }
    }

    fn add_flags(&mut self) {
        let cfg = &self.cfg;
        for &block in self.within.iter().chain(&self.after).flatten() {
            self.flags.insert(Target::Follower(block), self.b.variable(Type::int(1)));
        }
        for header in (0..cfg.blocks.len()).filter(|header| cfg.latch.contains_key(header)) {
            self.flags.insert(Target::Round(header), self.b.variable(Type::int(1)));
        }
    }

    /// The targets that can be set only after `block`, each time that it runs.
    fn owned_by(&self, block: usize) -> impl Iterator<Item = Target> {
        let followers = self.within[block].iter().chain(&self.after[block]).copied();
        let round = self.cfg.latch.contains_key(&block).then_some(Target::Round(block));
        followers.map(Target::Follower).chain(round)
    }

    /// Gives each phi a variable, which holds nothing until a way to the phi has been taken.
    fn demote_phis(&self) {
        let blocks = &self.cfg.blocks;
        let variables: Vec<Vec<_>> = (blocks.iter())
            .map(|block| {
                block.phis().into_iter().map(|phi| (phi, self.b.variable(phi.ty()))).collect()
            })
            .collect();
        for (number, block) in blocks.iter().enumerate() {
            let b = Builder::before(block.terminator());
            for target in self.owned_by(number) {
                b.store(Value::bool(false), self.flags[&target]);
                let (Target::Follower(to) | Target::Round(to)) = target else { continue };
                variables[to]
                    .iter()
                    .for_each(|&(phi, variable)| _ = b.store(phi.ty().poison(), variable));
            }
        }
        for &(phi, variable) in variables.iter().flatten() {
            for (value, from) in phi.incoming() {
                Builder::before(from.terminator()).store(value, variable);
            }
        }
        for &(phi, variable) in variables.iter().flatten() {
            phi.replace(Builder::at_start(phi.block()).load(phi.ty(), variable));
        }
    }

    /// Places a block, with all that it dominates and that does not leave a loop around it.
    fn tree(&mut self, block: usize) -> Targets {
        if !self.cfg.latch.contains_key(&block) {
            self.b.jump(self.cfg.blocks[block]);
            return self.block(block);
        }
        let [head, latch, exit] = [(); 3].map(|()| self.b.new_block());
        self.merges.insert(
            head,
            Merge::Loop { exit, latch, unrolls: matrices::visits_elements(&self.cfg, block) },
        );
        self.b.jump(head);
        self.b.move_to(head);
        self.b.jump(self.cfg.blocks[block]);
        let mut targets = self.nested(latch, |own| own.block(block));
        self.b.move_to(latch);
        self.b.branch(self.is_bound_for(Target::Round(block)), head, exit);
        self.b.move_to(exit);
        targets.remove(&Target::Round(block));
        self.follow(&self.after[block].clone(), targets)
    }

    /// The same, within the loop that it is the header of, if any.
    fn block(&mut self, number: usize) -> Targets {
        let (end, mut successors) =
            (self.cfg.blocks[number].terminator(), self.cfg.successors[number].clone());
        successors.dedup();
        let condition = end.condition().filter(|_| successors.len() == 2);
        self.b.move_to(end.block());
        end.erase();

        let (mut targets, mut arms) = (Targets::new(), [None; 2]);
        for (side, &next) in successors.iter().enumerate() {
            let target = if next <= number { Target::Round(next) } else { Target::Follower(next) };
            let Some(&flag) = self.flags.get(&target) else {
                arms[side] = Some(next);
                continue;
            };
            let is_taken = condition.map(|yes| if side == 0 { yes } else { self.b.not(yes) });
            self.b.store(is_taken.unwrap_or(Value::bool(true)), flag);
            targets.insert(target);
        }
        targets.extend(match (condition, arms) {
            _ if successors.is_empty() => [Target::Return].into(),
            (_, [None, None]) => Targets::new(),
            (Some(condition), _) => self.choose(condition, arms),
            (None, [next, _]) => self.tree(next.expect("it is the one successor")),
        });
        self.follow(&self.within[number].clone(), targets)
    }

    fn follow(&mut self, followers: &[usize], mut targets: Targets) -> Targets {
        for &follower in followers {
            targets.remove(&Target::Follower(follower));
            let further = match targets.is_empty() {
                true => self.tree(follower),
                false => self
                    .choose(self.is_bound_for(Target::Follower(follower)), [Some(follower), None]),
            };
            targets.extend(further);
        }
        targets
    }

    fn choose(&mut self, condition: Value, arms: [Option<usize>; 2]) -> Targets {
        let join = self.b.new_block();
        let starts = arms.map(|arm| arm.map_or(join, |_| self.b.new_block()));
        self.merges.insert(self.b.block(), Merge::Selection(join));
        self.b.branch(condition, starts[0], starts[1]);
        let mut targets = Targets::new();
        for (arm, start) in arms.into_iter().zip(starts) {
            if let Some(arm) = arm {
                self.b.move_to(start);
                targets.extend(self.nested(join, |own| own.tree(arm)));
            }
        }
        self.b.move_to(join);
        targets
    }

    /// Places code one level further in, and goes on to `end`.
    fn nested(&mut self, end: Block, place: impl FnOnce(&mut Self) -> Targets) -> Targets {
        self.depth += 1;
        self.deepest = self.deepest.max(self.depth);
        let targets = place(self);
        self.depth -= 1;
        self.b.jump(end);
        targets
    }

    fn is_bound_for(&self, target: Target) -> Value {
        self.b.load(Type::int(1), self.flags[&target])
    }
}
