//! How a reduction over a whole launch ends within its one kernel.
//!
//! Each work-group combines its work-items' results and stores its own in scratch memory. The last to do so
//! combines those of all. Neither order depends on timing, so a result is repeatable.

use super::Callback;
use crate::ir::IntPredicate::LLVMIntULT;
use crate::ir::builtins::Number;
use crate::ir::{Builder, Builtin, Module, Opcode::*, Type, Value, flow};

// `builtin::atomic_op`, `builtin::order` and `builtin::scope`.
const ADD: u32 = 3;
const ACQUIRE: u32 = 1;
const ACQUIRE_RELEASE: u32 = 3;
const DEVICE: u32 = 3;

pub fn expand(module: &Module) {
    for call in module.calls_of(Builtin::ReduceSlots) {
        if let [item, slots, count, size, _, _] = call.arguments()[..] {
            flow::before(call, |b| reduce_slots(b, call, item, (slots, count, size)));
            call.erase();
        }
    }
    for call in module.calls_of(Builtin::IsLastGroup) {
        if let [item, groups] = call.arguments()[..] {
            call.replace(flow::before(call, |b| is_last_group(b, call, item, groups)));
        }
    }
    for call in module.calls_of(Builtin::FoldResults) {
        if let [item, items, results, count, size, value, _, _] = call.arguments()[..] {
            flow::before(call, |b| {
                let fold = |index| {
                    Callback::of(call).call(b, [value, b.offset(results, b.mul(index, size))])
                };
                in_turns(b, item, items, count, fold);
            });
            call.erase();
        }
    }
}

/// A tree, which leaves the result in the first slot.
fn reduce_slots(
    b: &Builder,
    site: Value,
    item: Value,
    (slots, count, size): (Value, Value, Value),
) {
    let (one, slot) = (Value::i64(1), |index| b.offset(slots, b.mul(index, size)));
    flow::when(b, b.compare(LLVMIntULT, one, count), || {
        flow::iterate(b, [count], |[left]| {
            let kept = b.binary(LLVMLShr, b.add(left, one), one);
            let other = b.add(item, kept);
            flow::when(b, b.compare(LLVMIntULT, other, left), || {
                Callback::of(site).call(b, [slot(item), slot(other)])
            });
            super::barrier(b, site);
            ([kept], b.compare(LLVMIntULT, one, kept))
        });
    });
}

/// The count of finished groups starts the scratch memory, in the part that the runtime zeroes. It has 32
/// bits, as not every device has wider atomics.
fn is_last_group(b: &Builder, site: Value, item: Value, groups: Value) -> Value {
    let number = Number { ty: Type::int(32), signed: false };
    let located = |call: Value| {
        call.set_location_of(site);
        call
    };
    let count = || {
        let [add, one, order, scope] = [ADD, 1, ACQUIRE_RELEASE, DEVICE].map(Value::i32);
        Some(located(b.builtin_for(
            Builtin::Atomic,
            number,
            &[add, b.position(Builtin::Scratch), one, order, scope],
        )))
    };
    let earlier = b
        .choose(b.equal(item, Value::i64(0)), count, || Some(Value::i32(0)))
        .expect("both have one");
    let earlier = located(b.builtin_for(
        Builtin::Broadcast,
        number,
        &[super::work_group(), earlier, Value::i32(0)],
    ));
    let is_last = b.equal(b.add(b.resize(earlier, groups.ty()), Value::i64(1)), groups);
    flow::when(b, is_last, || {
        _ = located(b.builtin(Builtin::Fence, Type::void(), &[ACQUIRE, DEVICE].map(Value::i32)))
    });
    b.resize(is_last, number.ty)
}

/// Visits a work-item's share of `count`. The rest of a GPU waits for this, so the loop has no test that
/// keeps loads from overlapping.
fn in_turns(b: &Builder, item: Value, items: Value, count: Value, visit: impl Fn(Value)) {
    let turns = b.binary(LLVMUDiv, count, items);
    let index = |turn| b.add(b.mul(turn, items), item);
    flow::count_to(b, turns, |turn| visit(index(turn)));
    let last = index(turns);
    flow::when(b, b.compare(LLVMIntULT, last, count), || visit(last));
}
