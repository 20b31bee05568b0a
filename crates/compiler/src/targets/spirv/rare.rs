//! Has Intel's CPU runtime skip the code for NaNs, such as follows each complex product.
//!
//! It runs both sides of a branch under masks, and tests for an empty mask only before a loop. So that
//! code becomes a loop, of which the driver cannot tell that it has one round.

use crate::analysis::cfg::{self, Cfg};
use crate::ir::{
    Block, Builder, IntPredicate::LLVMIntULT, Opcode::*, RealPredicate::LLVMRealUNO, Value,
};

/// Shorter code costs less than the test.
const MIN_INSTRUCTIONS: usize = 16;

/// `zero` gives a zero that the driver cannot see to be one. Tells whether it has left variables
/// to put into registers.
pub fn make_loops(entry: Value, zero: impl Fn() -> Value) -> bool {
    let Some(cfg) = Cfg::new(entry) else { return false };
    let (mut regions, mut taken) = (Vec::new(), Vec::new());
    for &block in &cfg.blocks {
        if !taken.contains(&block) && block.terminator().condition().is_some_and(needs_nan) {
            let region = Region::at(&cfg, block.successors()[0]);
            taken.extend(region.iter().flat_map(|region| &region.blocks));
            regions.extend(region);
        }
    }
    regions.iter().for_each(|region| region.repeat(zero()));
    !regions.is_empty()
}

fn needs_nan(condition: Value) -> bool {
    let either = || [0, 1].into_iter().any(|at| needs_nan(condition.operand(at)));
    match condition.opcode() {
        Some(LLVMFCmp) => condition.real_predicate() == LLVMRealUNO,
        Some(LLVMAnd) => either(),
        Some(LLVMSelect) => condition.operand(2).is_blank() && either(),
        _ => false,
    }
}

/// Code that only computes, with one way in and one block to go on to.
struct Region {
    /// The first dominates the others.
    blocks: Vec<Block>,
    join: Block,
}

impl Region {
    fn at(cfg: &Cfg, first: Block) -> Option<Self> {
        let start = cfg
            .number(first)
            .filter(|_| first.predecessors().len() == 1 && first.phis().is_empty())?;
        let below = |&parent: &usize| {
            (parent + 1..cfg.blocks.len()).filter(move |&own| cfg.dominator[own] == parent)
        };
        let blocks: Vec<_> = cfg::reach([start], |own| below(&own).collect::<Vec<_>>())
            .into_iter()
            .map(|own| cfg.blocks[own])
            .collect();
        let exits = blocks
            .iter()
            .flat_map(|block| block.successors())
            .filter(|next| !blocks.contains(next));
        let [join] = cfg::reach(exits, |_| None)[..] else { return None };
        let instructions: Vec<_> = blocks.iter().flat_map(|block| block.instructions()).collect();
        let only_computes = !instructions.iter().any(|own| own.touches_memory() || own.is(LLVMRet));
        (only_computes && instructions.len() >= MIN_INSTRUCTIONS).then_some(Self { blocks, join })
    }

    /// Its floating-point inputs change after each round, or it would be moved out of the loop.
    fn repeat(&self, zero: Value) {
        let first = self.blocks[0];
        for phi in self.join.phis() {
            let variable = Builder::before(phi).variable(phi.ty());
            for (value, from) in phi.incoming() {
                Builder::before(from.terminator()).store(value, variable);
            }
            phi.replace(Builder::at_start(self.join).load(phi.ty(), variable));
        }
        let instructions: Vec<_> =
            self.blocks.iter().flat_map(|block| block.instructions()).collect();
        let is_input = |value: &Value| {
            value.ty().is_float() && value.is_instruction() && !instructions.contains(value)
        };
        let inputs =
            cfg::reach(instructions.iter().flat_map(|own| own.inputs()).filter(is_input), |_| None);

        let above =
            Builder::at_end(first.split_off_head(first.first().expect("it has a terminator")));
        let (head, latch) =
            (Builder::at_start(first), Builder::at_end(first.function().append_block()));
        above.jump(first);
        let carry = |start: Value, next: &dyn Fn(Value) -> Value| {
            let phi = head.phi(start.ty());
            let next = next(phi);
            phi.add_incoming(start, above.block());
            phi.add_incoming(next, latch.block());
            phi
        };
        for input in inputs {
            let own = carry(input, &|own| latch.binary(LLVMFAdd, own, own));
            for user in &instructions {
                let places = user.inputs().into_iter().enumerate().filter(|used| used.1 == input);
                places.for_each(|(at, _)| user.set_operand(at, own));
            }
        }
        let round = carry(zero.ty().zero(), &|round| latch.add(round, round.ty().constant(1)));
        latch.branch(latch.compare(LLVMIntULT, round, zero), first, self.join);
        self.blocks.iter().for_each(|block| block.redirect(self.join, latch.block()));
    }
}
