//! Reductions and scans on a sub-group, for targets that have only shuffles.

use super::collectives::shuffle;
use super::position;
use crate::builtins::{Combiner, typed_calls};
use crate::ir::{Builder, IntPredicate::LLVMIntULT, Module, Type, Value};

/// `size` is that of a full sub-group, and a power of two.
pub fn expand(module: &Module, size: u32) {
    let distances = || (0..size.ilog2()).map(|step| Value::i32(1 << step));
    let combiner = |call: Value, number| Combiner::new(call.operand(1), number).expect("checked");
    let get = |b: &Builder, name| position::get(b, name, Type::int(32));
    for (call, number) in typed_calls(module, "reduce") {
        let b = Builder::before(call);
        let first = distances().fold(call.operand(2), |sum, distance| {
            let from = b.add(get(&b, "sub_group_local_id"), distance);
            let more = combiner(call, number).combine(&b, sum, shuffle(&b, sum, from));
            b.select(b.compare(LLVMIntULT, from, get(&b, "sub_group_size")), more, sum)
        });
        call.replace(shuffle(&b, first, Value::i32(0)));
    }
    for (call, number) in typed_calls(module, "scan") {
        let b = Builder::before(call);
        call.replace(distances().fold(call.operand(3), |sum, distance| {
            let lane = get(&b, "sub_group_local_id");
            let earlier = shuffle(&b, sum, b.sub(lane, distance));
            let more = combiner(call, number).combine(&b, earlier, sum);
            b.select(b.compare(LLVMIntULT, lane, distance), sum, more)
        }));
    }
}
