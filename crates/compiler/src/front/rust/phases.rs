//! Settles which of the barriers around a work-group's phases are needed.

use crate::ir::{Builder, Builtin, Opcode, Type, Value, builtins};
use std::collections::HashSet;

/// `void ()`, at the start of each phase. A barrier ends each.
const PHASE: &str = "__falx_phase";

pub fn place_barriers(entry: Value) {
    let calls = |name| entry.instructions().into_iter().filter(move |call| is_call(*call, name));
    // What the group reads between phases must be read by all before the next phase writes it.
    for start in calls(PHASE) {
        if follows_shared_read(start, entry.parameters()[0]) {
            Builder::before(start).builtin(Builtin::Barrier, Type::void(), &[Value::i32(1)]);
        }
        start.erase();
    }
    let is_last = |barrier: &Value| {
        let mut rest = std::iter::successors(barrier.next(), |instruction| instruction.next());
        rest.all(|next| next.is(Opcode::LLVMRet) || is_hint(next))
    };
    calls(Builtin::Barrier.symbol()).filter(is_last).for_each(Value::erase);
}

fn is_call(instruction: Value, name: &str) -> bool {
    instruction.callee_name().as_deref() == Some(name)
}

/// Whether it is a barrier or a collective of the whole work-group.
fn waits_for_group(instruction: Value) -> bool {
    use Builtin::*;
    matches!(instruction.builtin(), Some(Barrier | Reduce | Scan | Broadcast))
        && instruction.operand(0).as_int() == Some(1)
}

fn is_hint(instruction: Value) -> bool {
    let hints = ["llvm.lifetime.", "llvm.assume", "llvm.experimental.noalias."];
    instruction.callee_name().is_some_and(|name| hints.iter().any(|hint| name.starts_with(hint)))
}

/// Whether some way leads to `start` from a read of memory that phases may write, without a barrier.
fn follows_shared_read(start: Value, closure: Value) -> bool {
    let is_shared = |address: Value| {
        let origin = address.origin();
        // What a kernel can read of the buffers whose addresses are in its closure never changes.
        !(origin == closure
            || origin.is(Opcode::LLVMAlloca)
            || origin.is_constant()
            || origin.is_captured_in(closure))
    };
    let reads = |instruction: Value| match instruction.callee_name() {
        Some(name) if name.starts_with(builtins::PREFIX) || is_hint(instruction) => false,
        Some(_) => {
            instruction.arguments().into_iter().any(|a| a.ty() == Type::pointer() && is_shared(a))
        }
        None => instruction.access().is_some_and(|(address, _)| is_shared(address)),
    };
    let before = start.block().instructions().into_iter().take_while(|&other| other != start);
    let (mut pending, mut seen) =
        (vec![(start.block(), before.collect::<Vec<_>>())], HashSet::new());
    while let Some((block, instructions)) = pending.pop() {
        match instructions.into_iter().rfind(|&i| waits_for_group(i) || reads(i)) {
            Some(found) if waits_for_group(found) => {}
            Some(_) => return true,
            None => {
                let new = block.predecessors().into_iter().filter(|&earlier| seen.insert(earlier));
                pending.extend(new.map(|earlier| (earlier, earlier.instructions())));
            }
        }
    }
    false
}
