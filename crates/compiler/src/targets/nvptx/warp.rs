//! Collectives, from warp instructions and shared memory.

use crate::analysis::cost;
use crate::ir::builtins::{Combiner, Operation};
use crate::ir::{Builder, Builtin, IntPredicate::*, Module, Opcode, Type, Value};
use crate::passes::collectives::{Exchange, Group, barrier};
use crate::passes::{Context, non_uniform};
use falx_image::nvptx::WARP;

/// Two sets of slots, with eight bytes in each for every warp that a block can have.
pub const SLOT_BYTES: u32 = 2 * 8 * WARP;
const WARP_BARRIER: &str = "llvm.nvvm.bar.warp.sync";
const ACTIVE_MASK: &str = "llvm.nvvm.activemask";
pub const GROUP_BARRIER: &str = "llvm.nvvm.barrier.cta.sync.aligned.all";

pub fn is_group_barrier(instruction: Value) -> bool {
    instruction.callee_name().as_deref() == Some(GROUP_BARRIER)
}

/// Whether the threads of a warp run an instruction together.
pub fn is_collective(instruction: Value) -> bool {
    instruction.callee_name().is_some_and(|name| {
        name.starts_with("llvm.nvvm.") && (name.contains(".sync") || name == ACTIVE_MASK)
    })
}

/// The warps of one kernel.
pub struct Warps {
    sm: u32,
    /// By the number of work-items in a group, if that is known.
    items: Option<u32>,
    /// The variable that holds the offset of the set of slots that was used last.
    slot_set: Value,
}

impl Warps {
    pub fn new(context: &Context, sm: u32) -> Self {
        let work_item = context.work_item();
        let b = Builder::at_start(work_item.entry());
        let slot_set = b.variable(Type::int(32));
        b.store(Value::i32(0), slot_set);
        Self { sm, items: context.group_items(), slot_set }
    }

    /// Replaces the barriers and the collectives on sub-groups by NVIDIA's instructions.
    pub fn expand(&self, context: &Context) {
        let module = &context.module;
        let combiner = |call: Value| Combiner::of(call).expect("checked");
        for call in module.calls_of(Builtin::Reduce) {
            let b = Builder::before(call);
            call.replace(self.reduce(&b, combiner(call), call.operand(2), self.size(&b)));
        }
        for call in module.calls_of(Builtin::Scan) {
            let b = Builder::before(call);
            call.replace(distances().fold(call.operand(3), |sum, distance| {
                let earlier = shuffle(&b, "up", sum, distance, self.all(&b));
                let more = combiner(call).combine(&b, earlier, sum);
                b.select(
                    b.compare(LLVMIntULT, b.position(Builtin::SubGroupLocalId), distance),
                    sum,
                    more,
                )
            }));
        }
        for call in module.calls_of(Builtin::Shuffle) {
            let b = Builder::before(call);
            call.replace(shuffle(&b, "idx", call.operand(0), call.operand(1), self.all(&b)));
        }
        for call in module.calls_of(Builtin::Barrier) {
            let b = Builder::before(call);
            let (name, argument) = match Group::of(call.operand(0)) {
                Some(Group::Sub) => (WARP_BARRIER, self.all(&b)),
                _ => (GROUP_BARRIER, Value::i32(0)),
            };
            call.replace(b.call_named(name, Type::void(), &[argument]));
        }
        self.expand_non_uniform(module);
    }

    /// Threads do not run in lockstep, so each instruction is told whom to wait for.
    fn expand_non_uniform(&self, module: &Module) {
        let int = Type::int(32);
        let named = |b: &Builder, call: Value| b.and(b.resize(call.operand(0), int), self.all(b));
        for call in module.calls_of(Builtin::ActiveLanes) {
            let b = Builder::before(call);
            call.replace(b.resize(active(&b), call.ty()));
        }
        for call in module.calls_of(Builtin::Ballot) {
            let b = Builder::before(call);
            let members =
                if non_uniform::names_members(call) { named(&b, call) } else { active(&b) };
            let arguments = [members, b.not(b.equal(call.operand(1), int.zero()))];
            let votes = b.call_named("llvm.nvvm.vote.ballot.sync", int, &arguments);
            // Other groups may run the same instruction at the same time.
            call.replace(b.resize(b.and(votes, members), call.ty()));
        }
        for call in module.calls_of(Builtin::MaskedShuffle) {
            let b = Builder::before(call);
            call.replace(shuffle(&b, "idx", call.operand(1), call.operand(2), named(&b, call)));
        }
        for call in module.calls_of(Builtin::MaskedBarrier) {
            let b = Builder::before(call);
            call.replace(synchronise(&b, named(&b, call)));
        }
    }

    /// One bit for each thread of this warp.
    fn all(&self, b: &Builder) -> Value {
        members(b, self.size(b))
    }

    /// The number of threads in this warp.
    fn size(&self, b: &Builder) -> Value {
        match self.items {
            Some(items) if items.is_multiple_of(WARP) => Value::i32(WARP),
            _ => b.position(Builtin::SubGroupSize),
        }
    }

    fn count(&self, b: &Builder) -> Value {
        self.items.map_or_else(
            || b.position(Builtin::SubGroupCount),
            |items| Value::i32(items.div_ceil(WARP)),
        )
    }

    /// The name of the `redux.sync` that does a whole reduction, if there is one.
    fn redux(&self, Combiner { operation, number }: Combiner) -> Option<&'static str> {
        let name = match (operation, number.signed) {
            (Operation::Multiply, _) => return None,
            (Operation::Add, _) => "add",
            (Operation::Min, true) => "min",
            (Operation::Min, false) => "umin",
            (Operation::Max, true) => "max",
            (Operation::Max, false) => "umax",
            (Operation::And, _) => "and",
            (Operation::Or, _) => "or",
            (Operation::Xor, _) => "xor",
        };
        (self.sm >= 80 && number.ty == Type::int(32)).then_some(name)
    }

    /// Combines the values of a warp of `size` threads, and gives each the result.
    fn reduce(&self, b: &Builder, combiner: Combiner, value: Value, size: Value) -> Value {
        if let Some(name) = self.redux(combiner) {
            let name = format!("llvm.nvvm.redux.sync.{name}");
            return b.call_named(&name, value.ty(), &[value, members(b, size)]);
        }
        let is_full = size == Value::i32(WARP);
        let sum = distances().fold(value, |sum, distance| {
            let more =
                combiner.combine(b, sum, shuffle(b, "bfly", sum, distance, members(b, size)));
            let partner = b.xor(b.position(Builtin::SubGroupLocalId), distance);
            if is_full { more } else { b.select(b.compare(LLVMIntULT, partner, size), more, sum) }
        });
        // In a short warp, only the first thread is sure to have met all the others.
        if is_full { sum } else { shuffle(b, "idx", sum, Value::i32(0), members(b, size)) }
    }

    /// Has each warp publish a value, and returns the array of them all. Exchanges use two sets of
    /// slots in turn, so the barrier of the next one is enough to protect this one's.
    fn publish(&self, b: &Builder, value: Value) -> Value {
        let set = b.xor(b.load(Type::int(32), self.slot_set), Value::i32(SLOT_BYTES / 2));
        b.store(set, self.slot_set);
        let slots = b.offset(b.position(Builtin::GroupSlots), set);
        b.store(value, b.index(value.ty(), slots, &[b.position(Builtin::SubGroupId)]));
        barrier(b, Group::Work);
        slots
    }

    /// Combines the values of the first `warps` warps.
    fn combine_first(&self, b: &Builder, combiner: Combiner, value: Value, warps: Value) -> Value {
        let (ty, slots) = (value.ty(), self.publish(b, value));
        let slot = |b: &Builder, warp| {
            let value = b.load(ty, b.index(ty, slots, &[warp]));
            b.select(b.compare(LLVMIntULT, warp, warps), value, combiner.identity())
        };
        let count = self.count(b);
        let size = |axis| b.builtin(Builtin::LocalSize, Type::int(64), &[Value::i32(axis)]);
        let items = self.items.map_or_else(
            || b.resize(b.mul(b.mul(size(0), size(1)), size(2)), Type::int(32)),
            Value::i32,
        );
        let fewest = if self.redux(combiner).is_some() { 0 } else { cost::gpu::FEW_WARPS };
        let all_are_full = b.equal(b.and(items, Value::i32(WARP - 1)), Value::i32(0));
        let by_lanes = b.and(all_are_full, b.compare(LLVMIntUGT, count, Value::i32(fewest)));

        let result = b.freeze(ty.poison());
        let rest = result.block();
        let b = &Builder::at_end(rest.split_off_head(result));
        let together = || {
            Some(self.reduce(
                b,
                combiner,
                slot(b, b.position(Builtin::SubGroupLocalId)),
                Value::i32(WARP),
            ))
        };
        let one_by_one = || {
            Some(fold(b, count, combiner.identity(), |sum, warp| {
                combiner.combine(b, sum, slot(b, warp))
            }))
        };
        result.set_operand(0, b.choose(by_lanes, together, one_by_one).expect("both give a value"));
        b.jump(rest);
        result
    }
}

impl Exchange for Warps {
    fn total(&self, b: &Builder, combiner: Combiner, value: Value) -> Value {
        self.combine_first(b, combiner, value, self.count(b))
    }

    fn prefix(&self, b: &Builder, combiner: Combiner, value: Value) -> Value {
        self.combine_first(b, combiner, value, b.position(Builtin::SubGroupId))
    }

    fn pick(&self, b: &Builder, value: Value, sub_group: Value) -> Value {
        b.load(value.ty(), b.index(value.ty(), self.publish(b, value), &[sub_group]))
    }
}

/// Builds a loop over `0..count`, which is not empty, at the end of a block.
fn fold(
    b: &Builder,
    count: Value,
    start: Value,
    step: impl FnOnce(Value, Value) -> Value,
) -> Value {
    let [so_far, index] = [start, Value::i32(0)].map(|first| {
        let variable = b.variable(first.ty());
        b.store(first, variable);
        variable
    });
    let [body, done] = [(); 2].map(|()| b.new_block());
    b.jump(body);
    b.move_to(body);
    let current = b.load(Type::int(32), index);
    let (result, next) = (step(b.load(start.ty(), so_far), current), b.add(current, Value::i32(1)));
    b.store(result, so_far);
    b.store(next, index);
    b.branch(b.compare(LLVMIntULT, next, count), body, done);
    b.move_to(done);
    result
}

/// One bit for each thread that runs this instruction at the same time.
pub fn active(b: &Builder) -> Value {
    b.call_named(ACTIVE_MASK, Type::int(32), &[])
}

pub fn synchronise(b: &Builder, members: Value) -> Value {
    b.call_named(WARP_BARRIER, Type::void(), &[members])
}

/// Whether all `members` have the same `value`.
pub fn agrees(b: &Builder, value: Value, members: Value) -> Value {
    let first = b.intrinsic("cttz", &[members, Value::bool(true)]);
    let is_same = b.equal(shuffle(b, "idx", value, first, members), value);
    b.call_named("llvm.nvvm.vote.all.sync", Type::int(1), &[members, is_same])
}

pub fn distances() -> impl Iterator<Item = Value> {
    (0..WARP.ilog2()).map(|step| Value::i32(1 << step))
}

/// `shfl.sync.MODE` on each word of a value, among some `members` of a warp.
pub fn shuffle(b: &Builder, mode: &str, value: Value, from: Value, members: Value) -> Value {
    let is_wide = [Type::int(64), Type::double()].contains(&value.ty());
    let words = b.bitcast(value, Type::int(32).vector(if is_wide { 2 } else { 1 }));
    let last_lane = Value::i32(if mode == "up" { 0 } else { WARP - 1 });
    let moved = (0..words.ty().lanes()).map(|word| {
        let arguments = [members, b.extract(words, word), from, last_lane];
        b.call_named(&format!("llvm.nvvm.shfl.sync.{mode}.i32"), Type::int(32), &arguments)
    });
    b.bitcast(b.compose(words.ty(), moved), value.ty())
}

/// One bit for each of a warp's `size` threads.
fn members(b: &Builder, size: Value) -> Value {
    b.binary(Opcode::LLVMLShr, Value::i32(u32::MAX), b.sub(Value::i32(WARP), size))
}
