//! Reduces all collectives to four on sub-groups, which each target then provides: a barrier, a
//! shuffle, a reduction and an inclusive scan.

use super::Context;
use crate::Error;
use crate::ir::builtins::{Combiner, Number};
use crate::ir::{Builder, Builtin, Module, Opcode, Type, Value};

/// `builtin::group_kind`.
#[derive(Clone, Copy, PartialEq)]
pub enum Group {
    Sub,
    Work,
}

impl Group {
    pub fn of(argument: Value) -> Option<Self> {
        [Self::Sub, Self::Work].get(argument.as_int()? as usize).copied()
    }
}

/// How the sub-groups of a work-group exchange values. Each value is the same throughout a
/// sub-group, and each exchange is also a barrier.
pub trait Exchange {
    /// Combines the values of all sub-groups.
    fn total(&self, b: &Builder, combiner: Combiner, value: Value) -> Value;
    /// Combines the values of the sub-groups before this one.
    fn prefix(&self, b: &Builder, combiner: Combiner, value: Value) -> Value;
    /// The value of one sub-group.
    fn pick(&self, b: &Builder, value: Value, sub_group: Value) -> Value;
}

pub fn not_constant(call: Value) -> Error {
    Error::BadInput(format!("a built-in needs valid constants as arguments: {call}"))
}

pub fn expand(module: &Module, exchange: &impl Exchange) -> Result<(), Error> {
    let [reductions, scans, broadcasts] = [Builtin::Reduce, Builtin::Scan, Builtin::Broadcast]
        .map(|builtin| module.calls_of(builtin));
    for call in reductions {
        let (b, group) = begin(call)?;
        let combiner = Combiner::of(call).ok_or_else(|| not_constant(call))?;
        let own = on_sub_group(&b, Builtin::Reduce, combiner, &[call.operand(2)]);
        call.replace(if group == Group::Work { exchange.total(&b, combiner, own) } else { own });
    }
    for call in scans {
        let (b, group) = begin(call)?;
        let combiner = Combiner::of(call).ok_or_else(|| not_constant(call))?;
        let (inclusive, value) = (call.operand(2), call.operand(3));
        let through = on_sub_group(&b, Builtin::Scan, combiner, &[Value::i32(1), value]);
        let lane = b.position(Builtin::SubGroupLocalId);
        let previous = shuffle(&b, through, b.sub(lane, Value::i32(1)));
        let before = b.select(b.equal(lane, Value::i32(0)), combiner.identity(), previous);
        let mut result = b.select(b.equal(inclusive, Value::i32(0)), before, through);
        if group == Group::Work {
            let last = b.sub(b.position(Builtin::SubGroupSize), Value::i32(1));
            let prefix = exchange.prefix(&b, combiner, shuffle(&b, through, last));
            result = combiner.combine(&b, prefix, result);
        }
        call.replace(result);
    }
    for call in broadcasts {
        let (b, group) = begin(call)?;
        let from = call.operand(2);
        let size = b.position(Builtin::SubGroupMaxSize);
        let own = shuffle(&b, call.operand(1), b.and(from, b.sub(size, Value::i32(1))));
        let sub_group = b.binary(Opcode::LLVMUDiv, from, size);
        call.replace(if group == Group::Work { exchange.pick(&b, own, sub_group) } else { own });
    }
    match module.calls_of(Builtin::Barrier).into_iter().find(|c| Group::of(c.operand(0)).is_none())
    {
        Some(call) => Err(not_constant(call)),
        None => Ok(()),
    }
}

fn begin(call: Value) -> Result<(Builder, Group), Error> {
    let group = Group::of(call.operand(0)).ok_or_else(|| not_constant(call))?;
    let b = Builder::before(call);
    if group == Group::Sub {
        barrier(&b, group);
    }
    Ok((b, group))
}

pub fn on_sub_group(b: &Builder, builtin: Builtin, combiner: Combiner, rest: &[Value]) -> Value {
    let first = [Value::i32(Group::Sub as u32), Value::i32(combiner.operation as u32)];
    b.builtin_for(builtin, combiner.number, &[&first, rest].concat())
}

pub fn barrier(b: &Builder, group: Group) {
    b.builtin(Builtin::Barrier, Type::void(), &[Value::i32(group as u32)]);
}

/// The value that the sub-group's work-item `from` has, for any [`Number`].
pub fn shuffle(b: &Builder, value: Value, from: Value) -> Value {
    let is_wide = [Type::int(64), Type::double()].contains(&value.ty());
    let ty = Type::int(if is_wide { 64 } else { 32 });
    b.bitcast(
        b.builtin_for(
            Builtin::Shuffle,
            Number { ty, signed: false },
            &[b.bitcast(value, ty), from],
        ),
        value.ty(),
    )
}

/// Replaces the collectives that exchange values, where each work-item is a group of its own.
pub fn expand_for_one(function: Value) {
    for call in function.instructions() {
        let b = Builder::before(call);
        let result = match call.builtin() {
            Some(Builtin::Shuffle) => call.operand(0),
            Some(Builtin::Broadcast | Builtin::MaskedShuffle) => call.operand(1),
            Some(Builtin::Reduce) => call.operand(2),
            Some(Builtin::Scan) => {
                let Some(combiner) = Combiner::of(call) else { continue };
                b.select(
                    b.equal(call.operand(2), Value::i32(0)),
                    combiner.identity(),
                    call.operand(3),
                )
            }
            Some(Builtin::Ballot) => {
                b.resize(b.not(b.equal(call.operand(1), Value::i32(0))), call.ty())
            }
            Some(Builtin::ActiveLanes) => Value::i64(1),
            _ => continue,
        };
        call.replace(result);
    }
}

/// A kernel without work-groups counts as having groups of one, however many work-items a target
/// runs side by side. Tells whether it had any collective.
pub fn expand_without_groups(context: &Context) -> bool {
    let module = &context.module;
    let had_any = [Builtin::EXCHANGES, Builtin::NON_UNIFORM]
        .concat()
        .into_iter()
        .any(|builtin| module.uses(builtin));
    expand_for_one(context.work_item());
    for barrier in [Builtin::Barrier, Builtin::MaskedBarrier] {
        module.calls_of(barrier).into_iter().for_each(Value::erase);
    }
    for position in Builtin::OF_SUB_GROUP {
        let is_id = matches!(position, Builtin::SubGroupId | Builtin::SubGroupLocalId);
        module.answer(position, Value::i32((!is_id).into()));
    }
    had_any
}

/// Whether an instruction is a barrier for this kind of group.
pub fn is_barrier(call: Value, group: Group) -> bool {
    call.is_call_of(Builtin::Barrier) && Group::of(call.operand(0)) == Some(group)
}

/// Whether a kernel can tell how its work-items fall into sub-groups.
pub fn sees_sub_groups(module: &Module) -> bool {
    let is_on_one = |call: &Value| {
        call.is_call_of(Builtin::Shuffle) || Group::of(call.operand(0)) == Some(Group::Sub)
    };
    Builtin::OF_SUB_GROUP
        .into_iter()
        .chain(Builtin::NON_UNIFORM)
        .any(|builtin| module.uses(builtin))
        || Builtin::EXCHANGES
            .into_iter()
            .any(|exchange| module.calls_of(exchange).iter().any(is_on_one))
}
