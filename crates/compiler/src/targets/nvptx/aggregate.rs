//! Has a warp combine its atomic updates of one address, and make one.
//!
//! The GPU makes updates of an address one after another, and in shared memory most of them are loops
//! of compare-and-exchange. NVIDIA's assembler combines only 32-bit integers, and only where it can
//! prove that there is one address.

use crate::analysis::slice;
use crate::ir::{Builder, Builtin, Opcode::*, RmwOp, Type, Value, flow};
use crate::passes::{Context, atomics};

use super::warp;

const MARK: &str = "falx.contended";

/// Marks the updates that nothing waits for or looks at, and whose address a warp may well share.
pub fn mark(context: &Context) {
    let instructions = context.work_item().instructions();
    // A fence would order a thread's own update, and not the one that another makes for it.
    if instructions.iter().any(|i| i.is(LLVMFence)) {
        return;
    }
    let mut updates = instructions;
    updates.retain(|&update| is_combinable(update) && may_be_shared(update));
    if !updates.is_empty() && context.choose("aggregate", 1, [0]) == 1 {
        updates.into_iter().for_each(|update| update.mark(MARK));
    }
}

/// Whether it is an update that nothing looks at, and two of which can be made as one.
pub fn is_combinable(update: Value) -> bool {
    use RmwOp::*;
    update.is(LLVMAtomicRMW)
        && update.users().is_empty()
        && !update.is_volatile()
        && [Type::int(32), Type::int(64), Type::float(), Type::double()].contains(&update.ty())
        && matches!(
            update.rmw_operation(),
            LLVMAtomicRMWBinOpAdd
                | LLVMAtomicRMWBinOpFAdd
                | LLVMAtomicRMWBinOpMin
                | LLVMAtomicRMWBinOpMax
                | LLVMAtomicRMWBinOpUMin
                | LLVMAtomicRMWBinOpUMax
                | LLVMAtomicRMWBinOpFMin
                | LLVMAtomicRMWBinOpFMax
        )
}

fn may_be_shared(update: Value) -> bool {
    let is_lane = |id: &Value| match id.builtin() {
        Some(Builtin::GlobalId | Builtin::LocalId) => id.operand(0).as_int() == Some(0),
        builtin => builtin == Some(Builtin::SubGroupLocalId),
    };
    let has_lane = |follow: &dyn Fn(Value) -> bool| {
        slice::backward([update.operand(0)], follow).iter().any(is_lane)
    };
    let divides = |i: Value| matches!(i.opcode(), Some(LLVMUDiv | LLVMSDiv | LLVMLShr | LLVMAShr));
    if update.ty().is_float() {
        // An index that is loaded may name the segment that a run of elements belongs to.
        return !has_lane(&|i| !divides(i) && !i.is(LLVMLoad));
    }
    // The assembler sees to these, and a histogram would only pay for the test.
    let is_provable = update.ty() == Type::int(32) && !has_lane(&|_| true);
    let is_loaded = slice::in_registers([update.operand(0)])
        .into_iter()
        .any(|load| load.is(LLVMLoad) && slice::backward([load], |_| true).iter().any(is_lane));
    !is_provable && !is_loaded && !has_lane(&|i| !divides(i))
}

/// Runs after the optimiser, so that the branches hinder nothing.
pub fn expand(Context { module, .. }: &Context) {
    let instructions = module.definitions().into_iter().flat_map(Value::instructions);
    for update in instructions.filter(|&i| i.is_marked(MARK) && is_combinable(i)) {
        flow::before(update, |b| {
            let members = warp::active(b);
            let address = b.cast(LLVMPtrToInt, update.operand(0), Type::int(64));
            let together = || {
                let total = combine(b, update, members);
                let earlier =
                    b.call_named("llvm.nvvm.read.ptx.sreg.lanemask.lt", members.ty(), &[]);
                let is_first = b.equal(b.and(members, earlier), Value::i32(0));
                flow::when(b, is_first, || _ = b.copy(update, &[update.operand(0), total]));
                // Each thread goes on to see its own update.
                warp::synchronise(b, members);
                None
            };
            let alone = || {
                b.copy(update, &[]);
                None
            };
            b.choose(warp::agrees(b, address, members), together, alone);
        });
        update.erase();
    }
}

/// The operands of all `members` as one.
fn combine(b: &Builder, update: Value, members: Value) -> Value {
    let (own, int) = (update.operand(1), Type::int(32));
    let join = |x, y| atomics::updated(b, update.rmw_operation(), x, y).expect("it is combinable");
    let butterfly = || {
        let step = |sum, distance| join(sum, warp::shuffle(b, "bfly", sum, distance, members));
        Some(warp::distances().fold(own, step))
    };
    let lowest = |lanes: Value| {
        let lane = b.intrinsic("cttz", &[lanes, Value::bool(true)]);
        (warp::shuffle(b, "idx", own, lane, members), b.and(lanes, b.sub(lanes, int.constant(1))))
    };
    let one_by_one = || {
        let (first, others) = lowest(members);
        let rest = || {
            let [sum, _] = flow::iterate(b, [first, others], |[sum, lanes]| {
                let (next, lanes) = lowest(lanes);
                ([join(sum, next), lanes], b.not(b.equal(lanes, int.zero())))
            });
            Some(sum)
        };
        b.choose(b.equal(others, int.zero()), || Some(first), rest)
    };
    b.choose(b.equal(members, int.constant(-1)), butterfly, one_by_one).expect("both give a value")
}
