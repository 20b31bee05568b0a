//! Collectives on some of the work-items of a sub-group, which a mask of *members* names.

use super::Context;
use super::collectives::{self, Group};
use crate::analysis::{cfg::Cfg, uniformity::Shapes};
use crate::ir::{Builder, Builtin, Module, Opcode, Type, Value};
use std::collections::HashSet;

/// For a target whose sub-groups run in lockstep. The members of a group are then sure to be
/// there together, and an ordinary collective leaves out the lanes that are masked off.
///
/// It follows [`collectives::expand`], and leaves what that does. `vote` gives the mask of the
/// work-items that are there and whose predicate is not zero.
pub fn expand_for_lockstep(module: &Module, vote: impl Fn(&Builder, Value) -> Value) {
    for call in module.calls_of(Builtin::MaskedBarrier) {
        collectives::barrier(&Builder::before(call), Group::Sub);
        call.erase();
    }
    for call in module.calls_of(Builtin::MaskedShuffle) {
        call.replace(collectives::shuffle(
            &Builder::before(call),
            call.operand(1),
            call.operand(2),
        ));
    }

    for call in module.calls_of(Builtin::Ballot) {
        let b = Builder::before(call);
        let all = vote(&b, call.operand(1));
        call.replace(if names_members(call) { b.and(all, call.operand(0)) } else { all });
    }
    for call in module.calls_of(Builtin::ActiveLanes) {
        call.replace(vote(&Builder::before(call), Value::i32(1)));
    }
}

/// A vote for a target that widens, whose mask of lanes is the answer.
pub fn vote_by_lanes(b: &Builder, predicate: Value) -> Value {
    b.builtin(Builtin::Ballot, Type::int(64), &[Value::i64(0), predicate])
}

/// The work-item's own bit of a mask of type `ty`, if `predicate` is not zero.
pub fn own_bit(b: &Builder, predicate: Value, ty: Type) -> Value {
    let is_set = b.resize(b.not(b.equal(predicate, Value::i32(0))), ty);
    b.binary(Opcode::LLVMShl, is_set, b.resize(b.position(Builtin::SubGroupLocalId), ty))
}

/// Whether a ballot says who takes part. If not, that is whoever gets to it together.
pub fn names_members(ballot: Value) -> bool {
    ballot.operand(0).as_int() != Some(0)
}

/// Names the whole sub-group at each ballot that it is sure to reach as one. A GPU that is left to
/// find out who is there promises nothing.
pub fn name_whole_sub_groups(context: &Context) {
    let mut ballots = context.module.calls_of(Builtin::Ballot);
    ballots.retain(|&ballot| !names_members(ballot));
    if ballots.is_empty() {
        return;
    }
    let work_item = context.work_item();
    context.machine().run_on(work_item, "lower-switch,loop-simplify,lcssa");
    let Some(cfg) = Cfg::new(work_item) else { return };
    let differs = |value: Value| match value.builtin() {
        Some(builtin) if builtin.is_position() => {
            matches!(builtin, Builtin::GlobalId | Builtin::LocalId | Builtin::SubGroupLocalId)
        }
        Some(_) => true,
        None => {
            value.is_atomic()
                || value.is(Opcode::LLVMAlloca)
                || value.access().is_some() && !value.is_plain_access()
        }
    };
    let (_, schedule) = Shapes::without_strides(&cfg, [], differs, HashSet::new());
    for ballot in ballots {
        if cfg.number(ballot.block()).is_some_and(|block| schedule.mask_from[block] == 0) {
            ballot.set_operand(0, Value::i64(u64::MAX));
        }
    }
}
