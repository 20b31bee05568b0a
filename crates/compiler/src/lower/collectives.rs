//! Reduces all collectives to four on sub-groups, which each target then provides: a barrier, a
//! shuffle, a reduction and an inclusive scan.

use super::position;
use crate::Error;
use crate::builtins::{self, Combiner, Number, typed_calls};
use crate::ir::{Builder, Module, Type, Value};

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
    let [reductions, scans, broadcasts] =
        ["reduce", "scan", "broadcast"].map(|family| typed_calls(module, family));
    for (call, number) in reductions {
        let (b, group) = begin(call)?;
        let combiner = Combiner::new(call.operand(1), number).ok_or_else(|| not_constant(call))?;
        let own = on_sub_group(&b, "reduce", combiner, &[call.operand(2)]);
        call.replace(if group == Group::Work { exchange.total(&b, combiner, own) } else { own });
    }
    for (call, number) in scans {
        let (b, group) = begin(call)?;
        let combiner = Combiner::new(call.operand(1), number).ok_or_else(|| not_constant(call))?;
        let (inclusive, value) = (call.operand(2), call.operand(3));
        let through = on_sub_group(&b, "scan", combiner, &[Value::i32(1), value]);
        let lane = position::get(&b, "sub_group_local_id", Type::int(32));
        let previous = shuffle(&b, through, b.sub(lane, Value::i32(1)));
        let before = b.select(b.equal(lane, Value::i32(0)), combiner.identity(), previous);
        let mut result = b.select(b.equal(inclusive, Value::i32(0)), before, through);
        if group == Group::Work {
            let last = b.sub(position::get(&b, "sub_group_size", Type::int(32)), Value::i32(1));
            let prefix = exchange.prefix(&b, combiner, shuffle(&b, through, last));
            result = combiner.combine(&b, prefix, result);
        }
        call.replace(result);
    }
    for (call, _) in broadcasts {
        let (b, group) = begin(call)?;
        let from = call.operand(2);
        let size = position::get(&b, "sub_group_max_size", Type::int(32));
        let own = shuffle(&b, call.operand(1), b.and(from, b.sub(size, Value::i32(1))));
        let sub_group = b.binary(crate::ir::Opcode::LLVMUDiv, from, size);
        call.replace(if group == Group::Work { exchange.pick(&b, own, sub_group) } else { own });
    }
    match module.calls(builtins::BARRIER).into_iter().find(|c| Group::of(c.operand(0)).is_none()) {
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

fn on_sub_group(b: &Builder, family: &str, combiner: Combiner, rest: &[Value]) -> Value {
    let first = [Value::i32(Group::Sub as u32), Value::i32(combiner.operation as u32)];
    b.call_named(&combiner.number.builtin(family), combiner.number.ty, &[&first, rest].concat())
}

pub fn barrier(b: &Builder, group: Group) {
    convergent_call(b, builtins::BARRIER, Type::void(), &[Value::i32(group as u32)]);
}

/// The value that the sub-group's work-item `from` has, for any [`Number`].
pub fn shuffle(b: &Builder, value: Value, from: Value) -> Value {
    let is_wide = [Type::int(64), Type::double()].contains(&value.ty());
    let ty = Type::int(if is_wide { 64 } else { 32 });
    let name = Number { ty, signed: false }.builtin("shuffle");
    b.bitcast(convergent_call(b, &name, ty, &[b.bitcast(value, ty), from]), value.ty())
}

fn convergent_call(b: &Builder, name: &str, result: Type, arguments: &[Value]) -> Value {
    let call = b.call_named(name, result, arguments);
    call.callee().expect("it is a call").add_attributes("convergent nounwind");
    call
}
