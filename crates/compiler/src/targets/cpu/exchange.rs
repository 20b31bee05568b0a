//! How the sub-groups of a work-group exchange values on the CPU.

use crate::ir::builtins::Combiner;
use crate::ir::{Builder, Builtin, Type, Value};
use crate::passes::collectives::{Exchange, Group, barrier};
use crate::passes::step::RESULT_OFFSET;

/// Sub-groups run one after another, so each can add to a running value.
///
/// The last copies that to a second slot. The first may then start the next exchange before the
/// others have read the result of this one, and a single barrier is enough.
pub struct InTurn;

impl InTurn {
    /// Replaces the running value by `update(value)`, and returns both.
    fn advance(b: &Builder, ty: Type, update: impl FnOnce(Value) -> Value) -> (Value, Value) {
        let slot = b.position(Builtin::GroupSlots);
        let before = b.load(ty, slot);
        let after = update(before);
        b.store(after, slot);
        (before, after)
    }

    /// Gives every sub-group the last one's `value`.
    fn publish(b: &Builder, value: Value) -> Value {
        let slot = b.offset(b.position(Builtin::GroupSlots), Value::i64(RESULT_OFFSET));
        let last = b.sub(b.position(Builtin::SubGroupCount), Value::i32(1));
        b.store(b.select(is_sub_group(b, last), value, b.load(value.ty(), slot)), slot);
        barrier(b, Group::Work);
        b.load(value.ty(), slot)
    }

    /// The values combined before this sub-group's, and with it.
    fn accumulate(b: &Builder, combiner: Combiner, value: Value) -> (Value, Value) {
        let so_far = |stale| b.select(is_sub_group(b, Value::i32(0)), combiner.identity(), stale);
        let (stale, with) = Self::advance(b, value.ty(), |v| combiner.combine(b, so_far(v), value));
        (so_far(stale), with)
    }
}

impl Exchange for InTurn {
    fn total(&self, b: &Builder, combiner: Combiner, value: Value) -> Value {
        Self::publish(b, Self::accumulate(b, combiner, value).1)
    }

    fn prefix(&self, b: &Builder, combiner: Combiner, value: Value) -> Value {
        let (before, _) = Self::accumulate(b, combiner, value);
        barrier(b, Group::Work);
        before
    }

    fn pick(&self, b: &Builder, value: Value, sub_group: Value) -> Value {
        let keep = |old| b.select(is_sub_group(b, sub_group), value, old);
        Self::publish(b, Self::advance(b, value.ty(), keep).1)
    }
}

fn is_sub_group(b: &Builder, id: Value) -> Value {
    b.equal(b.position(Builtin::SubGroupId), id)
}
