//! Emits the blocks of a widened function, with their masks and phis.
//!
//! Masks and phis pass through stack variables, which LLVM turns back into SSA form. Every other
//! value is used directly, because the schedule keeps each definition dominating its uses.

use super::masks::MaskVariable;
use super::{DECLINED, Emitter, Plan, Wide, cost};
use crate::analysis::divergence::{Next, Place};
use crate::analysis::uniformity::Shape;
use crate::ir::{Block, Builder, Builtin, Opcode, Type, Value, flow};
use std::collections::HashMap;

pub fn emit(emitter: &mut Emitter) {
    let plan = emitter.plan;
    let mut control = Control::new(emitter);
    control.masks.insert(0, emitter.mask);
    emitter.b.jump(control.place(Some(Place::start_of(0))));
    for (number, block) in plan.cfg.blocks.iter().enumerate() {
        control.enter(emitter, number);
        let end = block.terminator();
        for instruction in block.instructions() {
            if instruction != end
                && !instruction.is(Opcode::LLVMPHI)
                && !emitter.structure_access(instruction)
            {
                let mut wide = emitter.instruction(instruction);
                if plan.shapes.is_assumed(instruction) {
                    assume(emitter, instruction, &mut wide);
                }
                emitter.values.insert(instruction, wide);
            }
        }
        control.leave(emitter, number);
    }
}

/// Leaves the step unless the likely shape of `instruction` holds, and any check of it passes.
fn assume(Emitter { plan, b, .. }: &Emitter, instruction: Value, wide: &mut Wide) {
    wide.holds.take().into_iter().for_each(|holds| decline_unless(b, holds));
    let is_check = |user: &Value| user.is_call_of(Builtin::Check);
    if plan.shapes.may_agree(instruction)
        && instruction.users().iter().any(is_check)
        && let Some(fails) = wide.base
    {
        decline_unless(b, b.not(b.freeze(fails)));
        *wide = Wide::uniform(Value::bool(false));
    }
}

fn decline_unless(b: &Builder, holds: Value) {
    let [onward, out] = [b.new_block(), b.new_block()];
    b.branch(b.intrinsic("expect", &[holds, Value::bool(true)]), onward, out);
    Builder::at_end(out).ret(Some(Type::int(32).constant(DECLINED.into())));
    b.move_to(onward);
}

impl Plan<'_> {
    /// What a phi takes from the block with this number.
    fn incoming(&self, phi: Value, from: usize) -> Value {
        let mut incoming = phi.incoming().into_iter();
        let edge = incoming.find(|&(_, block)| self.cfg.number(block) == Some(from));
        edge.expect("a phi has a value for each edge").0
    }

    /// Whether a block computes so little that a test of its mask would take longer, and may be left
    /// out. No other block may count on that test.
    fn runs_for_no_lanes(&self, number: usize) -> bool {
        let Plan { cfg, schedule, shapes, .. } = self;
        let mut instructions = cfg.blocks[number].instructions();
        let end = instructions.pop().expect("a block has a terminator");
        let only_computes = |own: &Value| match own.is(Opcode::LLVMPHI) {
            true => shapes.of(*own) == Shape::Varying,
            false => {
                !own.touches_memory() && own.callee().is_none() && cost::throughput(*own) <= 1.0
            }
        };
        instructions.len() <= cost::cpu::MAX_UNTESTED_INSTRUCTIONS
            && instructions.iter().all(only_computes)
            && (end.condition().is_none() || schedule.is_divergent_branch[number])
            && cfg.successors[number].iter().all(|&to| to > number && !cfg.latch.contains_key(&to))
            && !schedule.mask_from[number + 1..].contains(&number)
    }
}

struct Control {
    places: HashMap<Next, Block>,
    /// For each block with a mask of its own, the variable with the lanes that wait there.
    waiting: HashMap<usize, MaskVariable>,
    /// The masks of those blocks, once they have been entered.
    masks: HashMap<usize, Value>,
    /// For each phi, a variable for each part of its widened form.
    phis: HashMap<Value, Wide>,
}

impl Control {
    fn new(emitter: &Emitter) -> Self {
        let Emitter { plan, b, .. } = emitter;
        let exit = b.new_block();
        Builder::at_end(exit).ret(Some(Value::i32(0)));
        let mut control = Self {
            places: HashMap::from([(None, exit)]),
            waiting: HashMap::new(),
            masks: HashMap::new(),
            phis: HashMap::new(),
        };
        for (number, block) in plan.cfg.blocks.iter().enumerate() {
            control.places.insert(Some(Place::start_of(number)), b.new_block());
            if plan.schedule.is_divergent_loop[number] {
                let end = Place::end_of_loop(plan.cfg.latch[&number]);
                control.places.insert(Some(end), b.new_block());
            }
            if number != 0 && plan.schedule.mask_from[number] == number {
                control.waiting.insert(number, MaskVariable::new(emitter));
            }
            for phi in block.phis() {
                let shape = emitter.shape(phi);
                let has_vector = shape == Shape::Varying || shape.is_likely();
                let parts = Wide {
                    base: shape.stride().map(|_| b.variable(phi.ty())),
                    holds: shape.is_likely().then(|| b.variable(Type::int(1))),
                    vector: has_vector.then(|| b.variable(emitter.wide_type(phi.ty()))),
                };
                control.phis.insert(phi, parts);
            }
        }
        control
    }

    fn place(&self, next: Next) -> Block {
        self.places[&next]
    }

    /// Finds the block's mask and phis, and skips the block if no lane waits there.
    fn enter(&mut self, emitter: &mut Emitter, number: usize) {
        let (plan, b) = (emitter.plan, &emitter.b);
        b.move_to(self.place(Some(Place::start_of(number))));
        for phi in plan.cfg.blocks[number].phis() {
            // Clearing a variable keeps it from seeming live around an enclosing loop.
            let take = |variable: Option<Value>| {
                let value = b.load(variable?.allocated_type(), variable?);
                b.store(value.ty().poison(), variable?);
                Some(value)
            };
            let Wide { base, holds, vector } = self.phis[&phi];
            let wide = Wide { base: take(base), holds: take(holds), vector: take(vector) };
            emitter.values.insert(phi, wide);
        }
        if let Some(variable) = self.waiting.get(&number) {
            let mask = variable.load(emitter);
            variable.clear(emitter);
            self.masks.insert(number, mask);
            if !plan.schedule.is_divergent_loop[number] && !plan.runs_for_no_lanes(number) {
                let body = b.new_block();
                b.branch(emitter.any(mask), body, self.place(plan.schedule.skip[number]));
                b.move_to(body);
            }
        }
        emitter.mask = self.masks[&plan.schedule.mask_from[number]];
    }

    fn leave(&self, emitter: &Emitter, number: usize) {
        let Emitter { plan, b, mask, .. } = emitter;
        let (successors, next) = (&plan.cfg.successors[number], &plan.schedule.next[number]);
        let send = |edge: usize, lanes| self.send(emitter, number, successors[edge], lanes);
        match plan.cfg.blocks[number].terminator().condition() {
            Some(condition) if plan.schedule.is_divergent_branch[number] => {
                self.repeat_if_all_agree(emitter, number, condition);
                let taken = b.freeze(emitter.vector(condition));
                send(0, b.and(*mask, taken));
                send(1, b.and(*mask, b.not(taken)));
                self.keep_results_in_place(emitter, number, condition);
                b.jump(self.place(next[0]));
            }
            Some(condition) => {
                let edges = [b.new_block(), b.new_block()];
                b.branch(emitter.base(condition), edges[0], edges[1]);
                for (edge, block) in edges.into_iter().enumerate() {
                    b.move_to(block);
                    send(edge, *mask);
                    b.jump(self.place(next[edge]));
                }
            }
            None => {
                (0..successors.len()).for_each(|edge| send(edge, *mask));
                b.jump(self.place(next[0]));
            }
        }

        if let Some(&end) = self.places.get(&Some(Place::end_of_loop(number))) {
            let header = plan.cfg.loop_of[number].expect("a latch is in its loop");
            b.move_to(end);
            let again = emitter.any(self.waiting[&header].load(emitter));
            let after = self.place(plan.schedule.after_loop[number]);
            b.branch(again, self.place(Some(Place::start_of(header))), after);
        }
    }

    /// At a latch that tests `i < n`, all lanes go round again in most rounds. Scalar instructions
    /// can tell, and then no mask changes and nothing is blended for the exit.
    fn repeat_if_all_agree(&self, emitter: &Emitter, latch: usize, condition: Value) {
        let Emitter { plan, b, .. } = emitter;
        let successors = &plan.cfg.successors[latch];
        let Some(edge) = successors.iter().position(|&to| to <= latch) else { return };
        if !plan.shapes.may_agree(condition) {
            return;
        }
        let [again, otherwise] = [b.new_block(), b.new_block()];
        b.branch(emitter.all_compare(condition, edge == 0), again, otherwise);
        b.move_to(again);
        self.send(emitter, latch, successors[edge], emitter.mask);
        b.jump(self.place(Some(Place::start_of(successors[edge]))));
        b.move_to(otherwise);
    }

    /// A loop that lanes leave one by one mostly hands on the last of what it carries, such as a sum. If the
    /// lanes that have left keep that in the loop's own variable, it needs one register and not two.
    fn keep_results_in_place(&self, emitter: &Emitter, latch: usize, condition: Value) {
        let (Emitter { plan, b, .. }, cfg) = (emitter, &emitter.plan.cfg);
        let [header, exit] = match cfg.successors[latch][..] {
            [header, exit] | [exit, header] if header <= latch && exit > latch => [header, exit],
            _ => return,
        };
        // Otherwise lanes may wait there while the loop starts anew, or go round without a blend.
        let follows = cfg.predecessors[exit] == [latch]
            && cfg.loops_around(exit).eq(cfg.loops_around(header).skip(1));
        if !follows || plan.shapes.may_agree(condition) {
            return;
        }
        for result in cfg.blocks[exit].phis() {
            let value = plan.incoming(result, latch);
            let carries = |&phi: &Value| {
                emitter.shape(phi) == Shape::Varying && plan.incoming(phi, latch) == value
            };
            let Some(carried) = cfg.blocks[header].phis().into_iter().find(carries) else {
                continue;
            };
            let kept = emitter.blend(emitter.mask, emitter.vector(value), emitter.vector(carried));
            for variable in [carried, result].into_iter().filter_map(|phi| self.phis[&phi].vector) {
                b.store(kept, variable);
            }
        }
    }

    /// Has `lanes` wait at the block `to`, with the values that its phis take from `from`.
    fn send(&self, emitter: &Emitter, from: usize, to: usize, lanes: Value) {
        let Emitter { plan, b, .. } = emitter;
        if let Some(variable) = self.waiting.get(&to) {
            variable.add(emitter, lanes);
        }
        for phi in plan.cfg.blocks[to].phis() {
            let value = plan.incoming(phi, from);
            let variables = self.phis[&phi];
            if let Some(variable) = variables.base {
                b.store(emitter.base(value), variable);
            }
            let Some(variable) = variables.vector else { continue };
            if let Some(holds) = variables.holds {
                // As long as its stride holds, a loop does not have to keep the vector up to date.
                b.store(emitter.holds(value), holds);
                let fails =
                    b.intrinsic("expect", &[b.not(emitter.holds(value)), Value::bool(false)]);
                flow::when(b, fails, || _ = b.store(emitter.vector(value), variable));
            } else {
                let mut vector = emitter.vector(value);
                if plan.schedule.is_join[to] {
                    // The lanes that go elsewhere overwrite this if they ever arrive.
                    vector = emitter.blend(emitter.mask, vector, b.load(vector.ty(), variable));
                }
                b.store(vector, variable);
            }
        }
    }
}
