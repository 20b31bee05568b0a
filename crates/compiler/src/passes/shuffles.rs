//! Reductions and scans on a sub-group, for targets that have only shuffles.

use super::collectives::{Group, shuffle};
use crate::ir::builtins::Combiner;
use crate::ir::{Builder, Builtin, IntPredicate::LLVMIntULT, Module, Value};

/// `size` is that of a full sub-group, and a power of two.
pub fn expand(module: &Module, size: u32) {
    let distances = || (0..size.ilog2()).map(|step| Value::i32(1 << step));
    let combiner = |call: Value| Combiner::of(call).expect("checked");
    let is_on_sub_group = |call: &Value| Group::of(call.operand(0)) == Some(Group::Sub);

    for call in module.calls_of(Builtin::Reduce).into_iter().filter(is_on_sub_group) {
        let b = Builder::before(call);
        let first = distances().fold(call.operand(2), |sum, distance| {
            let from = b.add(b.position(Builtin::SubGroupLocalId), distance);
            let more = combiner(call).combine(&b, sum, shuffle(&b, sum, from));
            b.select(b.compare(LLVMIntULT, from, b.position(Builtin::SubGroupSize)), more, sum)
        });
        call.replace(shuffle(&b, first, Value::i32(0)));
    }
    for call in module.calls_of(Builtin::Scan).into_iter().filter(is_on_sub_group) {
        let b = Builder::before(call);
        call.replace(distances().fold(call.operand(3), |sum, distance| {
            let lane = b.position(Builtin::SubGroupLocalId);
            let earlier = shuffle(&b, sum, b.sub(lane, distance));
            let more = combiner(call).combine(&b, earlier, sum);
            b.select(b.compare(LLVMIntULT, lane, distance), sum, more)
        }));
    }
}
