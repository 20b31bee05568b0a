//! Barriers and collectives.
//!
//! Where a device has no sub-groups of a size that can be asked for, each work-item is one.

use super::instruction::{Instruction, scope};
use crate::Error;
use crate::ir::builtins::{Combiner, Operation};
use crate::ir::{Builder, Builtin, IntPredicate::LLVMIntULT, Module, Type, Value, flow};
use crate::passes::collectives::{self, Exchange, Group, barrier};
use crate::passes::{Context, non_uniform, shuffles};
use falx_image::KernelKind;
use spirv::{GroupOperation, Op, Scope};
use std::cell::Cell;

/// The words at the start of `group_slots` that are not for collectives. The loop around barriers has
/// the first four bytes, and sequentially consistent operations on Vulkan the next.
const RESERVED_SLOTS: u32 = 1;

#[derive(Default)]
pub struct Groups {
    /// It is 1 for a kernel that cannot tell, which leaves the driver free to choose.
    pub sub_group_size: u32,
    /// How many words of local memory `group_slots` needs.
    pub slots: u32,
}

/// Which of SPIR-V's two families of instructions a device has for its sub-groups.
#[derive(Clone, Copy, PartialEq)]
pub enum Family {
    /// OpenCL's, with Intel's shuffle.
    Uniform,
    NonUniform,
}

/// Replaces all collectives. Only barriers are left. `usual` is the device's size of a sub-group.
pub fn expand(context: &Context, usual: u32, family: Family) -> Result<Groups, Error> {
    let module = &context.module;
    let has_groups = context.kernel.kind == KernelKind::NdRange;
    // The runtime refuses a size that the device lacks.
    let required = context.kernel.sub_group_size().filter(|size| size.is_power_of_two());
    let wanted = required.unwrap_or(usual);
    let sub_group_size = if has_groups && needs_sub_groups(context) { wanted } else { 1 };
    let items = context.group_items().unwrap_or(context.capabilities.max_group_items);
    let most = items.div_ceil(sub_group_size);
    let is_one_each = family == Family::NonUniform
        && most <= sub_group_size
        && context.group_items().is_some_and(|items| items.is_multiple_of(sub_group_size));
    let slots = LocalSlots { module, most, is_one_each, used: Cell::new(false) };
    collectives::expand(module, &slots)?;
    non_uniform::expand_for_lockstep(module, if sub_group_size == 1 { vote_alone } else { vote });
    if sub_group_size == 1 {
        collectives::expand_for_one(context.work_item());
    } else {
        use_instructions(module, sub_group_size, family);
    }
    let slots = RESERVED_SLOTS + if slots.used.get() { 2 * slots.most } else { 0 };
    Ok(Groups { sub_group_size, slots })
}

/// Collectives on a work-group start with its sub-groups, so they count too.
fn needs_sub_groups(context: &Context) -> bool {
    let module = &context.module;
    let is_on_matrices = |call| matches!(Instruction::of(call), Some(Instruction::Matrix(_)));
    collectives::sees_sub_groups(module)
        || context.work_item().instructions().into_iter().any(is_on_matrices)
        || Builtin::EXCHANGES.into_iter().any(|exchange| module.uses(exchange))
        || module
            .calls_of(Builtin::Barrier)
            .into_iter()
            .any(|call| collectives::is_barrier(call, Group::Sub))
}

/// The device may run work-items in lockstep all the same. A lock that is built on ballots then
/// works only while its critical section stays inside the loop, so the optimiser must not see
/// through the vote.
fn vote_alone(b: &Builder, predicate: Value) -> Value {
    let variable = b.variable(predicate.ty());
    b.store(predicate, variable).make_volatile();
    non_uniform::own_bit(b, b.load(predicate.ty(), variable).make_volatile(), Type::int(64))
}

/// A reduction would not do: Intel's CPU runtime gets it wrong in a loop that lanes leave.
fn vote(b: &Builder, predicate: Value) -> Value {
    let operands = [scope(Scope::Subgroup), b.not(b.equal(predicate, Value::i32(0)))];
    Instruction::Core(Op::GroupNonUniformBallot).call(b, Type::int(64), &operands)
}

fn use_instructions(module: &Module, sub_group_size: u32, family: Family) {
    let kinds = [
        (Builtin::Reduce, GroupOperation::Reduce, 2),
        (Builtin::Scan, GroupOperation::InclusiveScan, 3),
    ];
    for (builtin, operation, operand) in kinds {
        for call in module.calls_of(builtin) {
            let Some(op) = Combiner::of(call).and_then(|combiner| instruction(combiner, family))
            else {
                continue;
            };
            let operands =
                [scope(Scope::Subgroup), Value::i32(operation as u32), call.operand(operand)];
            call.replace(Instruction::Core(op).call(&Builder::before(call), call.ty(), &operands));
        }
    }
    shuffles::expand(module, sub_group_size);
    for call in module.calls_of(Builtin::Shuffle) {
        let b = Builder::before(call);
        // The built-in allows any lane number, and a driver may use it as an index.
        let from = b.and(call.operand(1), Value::i32(sub_group_size - 1));
        let operands = [scope(Scope::Subgroup), call.operand(0), from];
        let (op, operands) = match family {
            Family::Uniform => (Op::SubgroupShuffleINTEL, &operands[1..]),
            Family::NonUniform => (Op::GroupNonUniformShuffle, &operands[..]),
        };
        call.replace(Instruction::Core(op).call(&b, call.ty(), operands));
    }
}

fn instruction(Combiner { operation, number }: Combiner, family: Family) -> Option<Op> {
    use {Family::*, Op::*, Operation::*};
    let [float, signed, unsigned] = match (family, operation) {
        (Uniform, Add) => [GroupFAdd, GroupIAdd, GroupIAdd],
        (Uniform, Min) => [GroupFMin, GroupSMin, GroupUMin],
        (Uniform, Max) => [GroupFMax, GroupSMax, GroupUMax],
        (Uniform, _) => return None,
        (NonUniform, Add) => [GroupNonUniformFAdd, GroupNonUniformIAdd, GroupNonUniformIAdd],
        (NonUniform, Multiply) => [GroupNonUniformFMul, GroupNonUniformIMul, GroupNonUniformIMul],
        (NonUniform, Min) => [GroupNonUniformFMin, GroupNonUniformSMin, GroupNonUniformUMin],
        (NonUniform, Max) => [GroupNonUniformFMax, GroupNonUniformSMax, GroupNonUniformUMax],
        (NonUniform, And) => [GroupNonUniformBitwiseAnd; 3],
        (NonUniform, Or) => [GroupNonUniformBitwiseOr; 3],
        (NonUniform, Xor) => [GroupNonUniformBitwiseXor; 3],
    };
    Some(match (number.ty.is_float(), number.signed) {
        (true, _) => float,
        (_, true) => signed,
        _ => unsigned,
    })
}

/// `semantics` tells how each orders memory.
pub fn expand_barriers(module: &Module, groups: &Groups, semantics: impl Fn(Value) -> Value) {
    for call in module.calls_of(Builtin::Barrier) {
        let among = match Group::of(call.operand(0)) {
            Some(Group::Sub) => (groups.sub_group_size > 1).then_some(Scope::Subgroup),
            _ => Some(Scope::Workgroup),
        };
        if let Some(among) = among.map(scope) {
            let operands = [among, among, semantics(call)];
            Instruction::Core(Op::ControlBarrier).call(
                &Builder::before(call),
                Type::void(),
                &operands,
            );
        }
        call.erase();
    }
}

/// Each sub-group leaves its value in local memory, and the first work-item combines them all. That
/// is the least work in all, which is what counts where one thread runs a whole work-group.
///
/// Values and results have an array each, so the next exchange can start without a third barrier.
struct LocalSlots<'a> {
    module: &'a Module,
    /// How many sub-groups there can be.
    most: u32,
    /// Whether every sub-group has a work-item for each, and so combines the values for itself.
    is_one_each: bool,
    used: Cell<bool>,
}

impl LocalSlots<'_> {
    /// The arrays of values and of results.
    fn arrays(&self, b: &Builder) -> [Value; 2] {
        self.used.set(true);
        let start = b.position(Builtin::GroupSlots);
        [0, self.most]
            .map(|skip| b.index(Type::int(64), start, &[Value::i32(RESERVED_SLOTS + skip)]))
    }

    fn exchange(&self, b: &Builder, combiner: Combiner, value: Value, prefixes: bool) -> Value {
        let ([values, results], ty) = (self.arrays(b), value.ty());
        let own = b.resize(b.position(Builtin::SubGroupId), Type::int(64));
        b.store(value, b.index(ty, values, &[own]));
        barrier(b, Group::Work);
        if self.is_one_each {
            let lane = b.resize(b.position(Builtin::SubGroupLocalId), Type::int(64));
            let count = Value::i64(self.most.into());
            let counts = b.compare(LLVMIntULT, lane, if prefixes { own } else { count });
            let value = b.load(ty, b.index(ty, values, &[b.select(counts, lane, own)]));
            barrier(b, Group::Work);
            let value = b.select(counts, value, combiner.identity());
            return collectives::on_sub_group(b, Builtin::Reduce, combiner, &[value]);
        }
        b.call(self.combine_all(combiner, prefixes), &[]);
        barrier(b, Group::Work);
        b.load(ty, if prefixes { b.index(ty, results, &[own]) } else { results })
    }

    /// A function in which the first work-item writes the total, or what comes before each value.
    fn combine_all(&self, combiner: Combiner, prefixes: bool) -> Value {
        let (ty, name) =
            (combiner.number.ty, format!("falx.combine.{}.{prefixes}", combiner.name()));
        let function = self.module.declare(&name, Type::void().function(&[]));
        if !function.is_declaration() {
            return function;
        }
        let b = Builder::at_end(function.add_attributes("alwaysinline").append_block());
        let [values, results] = self.arrays(&b);
        let count = b.resize(b.position(Builtin::SubGroupCount), Type::int(64));
        let position = b.or(b.position(Builtin::SubGroupId), b.position(Builtin::SubGroupLocalId));
        flow::when(&b, b.equal(position, Value::i32(0)), || {
            let [_, total] =
                flow::iterate(&b, [Value::i64(0), combiner.identity()], |[index, sum]| {
                    if prefixes {
                        b.store(sum, b.index(ty, results, &[index]));
                    }
                    let sum = combiner.combine(&b, sum, b.load(ty, b.index(ty, values, &[index])));
                    let next = b.add(index, Value::i64(1));
                    ([next, sum], b.compare(LLVMIntULT, next, count))
                });
            if !prefixes {
                b.store(total, results);
            }
        });
        b.ret(None);
        function
    }
}

impl Exchange for LocalSlots<'_> {
    fn total(&self, b: &Builder, combiner: Combiner, value: Value) -> Value {
        self.exchange(b, combiner, value, false)
    }

    fn prefix(&self, b: &Builder, combiner: Combiner, value: Value) -> Value {
        self.exchange(b, combiner, value, true)
    }

    fn pick(&self, b: &Builder, value: Value, sub_group: Value) -> Value {
        let [values, _] = self.arrays(b);
        let slot = |sub_group| b.index(value.ty(), values, &[b.resize(sub_group, Type::int(64))]);
        b.store(value, slot(b.position(Builtin::SubGroupId)));
        barrier(b, Group::Work);
        let picked = b.load(value.ty(), slot(sub_group));
        barrier(b, Group::Work);
        picked
    }
}
