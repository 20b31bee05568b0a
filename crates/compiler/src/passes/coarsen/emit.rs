//! Writes the function that runs a thread's work-items together.
//!
//! Each value lives in a variable, one for each work-item if it varies, so that blocks can be copied
//! freely. LLVM turns the variables back into registers.

use super::plan::{Divergence, Plan};
use super::{Layout, WORK_ITEMS};
use crate::analysis::slice;
use crate::ir::{Block, Builder, Module, Opcode::*, Type, Value};
use std::collections::HashMap;
use std::ops::Range;

/// Adds `i1 WORK_ITEMS(ptr closure)`, which returns false if the work-items have yet to be run in turn.
/// A trial lacks the code for the rare case that they disagree, and is only for looking at.
pub fn emit(module: &Module, source: Value, plan: &Plan, layout: Layout, is_trial: bool) -> Value {
    let function = module.declare(WORK_ITEMS, Type::int(1).function(&[Type::pointer()]));
    function.add_attributes("alwaysinline convergent nounwind");
    let mut emitter = Emitter {
        b: Builder::at_end(function.append_block()),
        plan,
        layout,
        is_trial,
        closure: (source.parameters()[0], function.parameters()[0]),
        variables: HashMap::new(),
    };
    let together = emitter.new_blocks(&plan.cfg.blocks);
    emitter.b.jump(together[&source.entry()]);
    for &block in &plan.cfg.blocks {
        emitter.copy_together(block, &together);
    }
    function
}

/// The copy of each block.
type Copies = HashMap<Block, Block>;
/// Some of a thread's work-items.
type Items = Range<u32>;

struct Emitter<'a> {
    b: Builder,
    plan: &'a Plan,
    layout: Layout,
    is_trial: bool,
    /// The parameter of the source, and that of the copy.
    closure: (Value, Value),
    variables: HashMap<(Value, u32), Value>,
}

impl Emitter<'_> {
    fn new_blocks(&self, blocks: &[Block]) -> Copies {
        blocks.iter().map(|&block| (block, self.b.new_block())).collect()
    }

    fn copy_together(&mut self, block: Block, together: &Copies) {
        let all = 0..self.layout.items;
        self.b.move_to(together[&block]);
        self.copy_body(block, &all);
        let Some(divergence) = self.plan.divergences.get(&block) else {
            return self.copy_terminator(block, &all, together);
        };
        if !matches!(divergence, Divergence::InTurn { often_agree: false, .. }) {
            let condition = block.terminator().condition().expect("work-items diverge at branches");
            let picks: Vec<_> = all.clone().map(|item| self.read(condition, item)).collect();
            let [every, any] = [Builder::and, Builder::or].map(|combine| {
                picks[1..].iter().fold(picks[0], |so_far, &pick| combine(&self.b, so_far, pick))
            });
            let [not_every, apart] = [(); 2].map(|()| self.b.new_block());
            let [yes, no] = [0, 1].map(|way| self.edge(block, way, &all, together));
            self.b.branch(every, yes, not_every);
            self.b.move_to(not_every);
            self.b.branch(any, apart, no);
            self.b.move_to(apart);
            if self.is_trial {
                return self.b.ret(Some(Value::bool(false)));
            }
        }
        match divergence {
            Divergence::Restart => self.b.ret(Some(Value::bool(false))),
            Divergence::Abandon { path, onwards } => {
                all.for_each(|item| self.copy_alone(block, path, *onwards, item));
                self.b.unreachable();
            }
            Divergence::InTurn { region, join, .. } => {
                // Each goes on from the round of the loop in which they part.
                let in_loop = region.iter().filter(|_| region.contains(&block));
                let shared: Vec<_> = (in_loop.flat_map(|block| block.instructions()))
                    .filter(|&value| !value.ty().is_void() && !self.plan.is_varying(value))
                    .collect();
                let saved: Vec<_> = shared.iter().map(|&value| self.read(value, 0)).collect();
                for item in all {
                    shared.iter().zip(&saved).for_each(|(&value, &old)| self.write(value, 0, old));
                    self.copy_alone(block, region, *join, item);
                }
                self.b.jump(together[join]);
            }
        }
    }

    /// Takes one work-item from the end of `branch` to the start of `join`.
    fn copy_alone(&mut self, branch: Block, region: &[Block], join: Block, item: u32) {
        let (alone, copies) = (item..item + 1, self.new_blocks(&[region, &[join]].concat()));
        self.copy_terminator(branch, &alone, &copies);
        for &block in region {
            self.b.move_to(copies[&block]);
            self.copy_body(block, &alone);
            self.copy_terminator(block, &alone, &copies);
        }
        self.b.move_to(copies[&join]);
    }

    /// The copies of an instruction are adjacent, so all their loads start before any is waited for.
    fn copy_body(&mut self, block: Block, items: &Items) {
        for instruction in block.instructions() {
            let is_hint = instruction.callee_name().as_deref() == Some("llvm.assume");
            if instruction.is(LLVMPHI) || instruction == block.terminator() || is_hint {
                continue;
            }
            if let Some((address, _)) = instruction.access().filter(|_| items.len() > 1) {
                self.show_alignment(address);
            }
            for item in self.distinct(instruction, items) {
                let inputs: Vec<_> =
                    instruction.inputs().into_iter().map(|input| self.read(input, item)).collect();
                let copy = self.layout.place(&self.b, self.b.copy(instruction, &inputs), item);
                if !copy.ty().is_void() {
                    self.write(instruction, item, copy);
                }
            }
        }
    }

    /// Tells LLVM where the runs behind an address start. That is safe to assume only at an access,
    /// where they cannot be poison.
    fn show_alignment(&mut self, address: Value) {
        let is_arithmetic = |i: Value| i.is_binary() || i.is_cast() || i.is(LLVMGetElementPtr);
        let mut runs = slice::backward([address], |i| self.plan.is_varying(i) && is_arithmetic(i));
        runs.retain(|&value| self.plan.is_run(value));
        for run in runs {
            let (first, ty) = (self.read(run, 0), run.ty());
            let low = self.b.and(first, ty.constant((self.layout.items - 1).into()));
            self.b.call_named("llvm.assume", Type::void(), &[self.b.equal(low, ty.zero())]);
        }
    }

    fn copy_terminator(&mut self, block: Block, items: &Items, copies: &Copies) {
        let end = block.terminator();
        let ways: Vec<_> =
            (0..block.successors().len()).map(|way| self.edge(block, way, items, copies)).collect();
        match (end.condition(), &ways[..]) {
            (Some(condition), &[yes, no]) => {
                let condition = self.read(condition, items.start);
                self.b.branch(condition, yes, no);
            }
            (_, &[next]) => self.b.jump(next),
            _ if end.is(LLVMRet) => self.b.ret(Some(Value::bool(true))),
            _ => self.b.unreachable(),
        }
    }

    /// A new block that sets the phis of one of a block's successors, and goes on to its copy.
    fn edge(&mut self, from: Block, way: usize, items: &Items, copies: &Copies) -> Block {
        let (here, edge, to) = (self.b.block(), self.b.new_block(), from.successors()[way]);
        self.b.move_to(edge);
        let mut moves = Vec::new();
        for phi in to.phis() {
            let (value, _) =
                phi.incoming().into_iter().find(|way| way.1 == from).expect("it is valid");
            moves.extend(self.distinct(phi, items).map(|item| (phi, item, self.read(value, item))));
        }
        for (phi, item, value) in moves {
            self.write(phi, item, value);
        }
        self.b.jump(copies[&to]);
        if self.plan.cfg.number(to) <= self.plan.cfg.number(from) {
            edge.terminator().copy_loop_hints(from.terminator());
        }
        self.b.move_to(here);
        edge
    }

    /// Those of `items` that need a copy of their own of a value.
    fn distinct(&self, value: Value, items: &Items) -> Items {
        if self.plan.is_varying(value) { items.clone() } else { items.start..items.start + 1 }
    }

    fn variable(&mut self, value: Value, item: u32) -> Value {
        let key = (value, if self.plan.is_varying(value) { item } else { 0 });
        *self.variables.entry(key).or_insert_with(|| self.b.variable(value.ty()))
    }

    fn read(&mut self, value: Value, item: u32) -> Value {
        if !value.is_instruction() {
            return if value == self.closure.0 { self.closure.1 } else { value };
        }
        let variable = self.variable(value, item);
        let held = self.b.load(value.ty(), variable);
        if self.plan.is_run(value) {
            self.b.add(held, value.ty().constant(item.into()))
        } else {
            held
        }
    }

    fn write(&mut self, value: Value, item: u32, copy: Value) {
        let (variable, is_run) = (self.variable(value, item), self.plan.is_run(value));
        let held = if is_run { self.b.sub(copy, value.ty().constant(item.into())) } else { copy };
        self.b.store(held, variable);
    }
}
