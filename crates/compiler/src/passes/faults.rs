//! Makes each failed assertion fill in the launch's [`abi::Fault`] and leave the kernel. A trap would
//! poison a CUDA context, and on the CPU it would end the process.

use super::{Context, atomics::Scope};
use crate::ir::{Builder, Builtin, Ordering, Type, Value};
use falx_image::abi;

/// Gives each failure its number in place of its message, and returns the messages.
pub fn number(Context { module, .. }: &Context) -> Vec<String> {
    let mut messages = Vec::new();
    for call in module.calls_of(Builtin::Fail) {
        messages.push(call.operand(0).as_c_string().unwrap_or_else(|| "a check failed".into()));
        let site = Value::i32(messages.len() as u32);
        Builder::before(call).builtin(Builtin::Fault, Type::void(), &[site]);
        call.erase();
    }
    messages
}

/// Has the work-item that fails record itself and leave, while the others go on.
pub fn leave_alone(Context { module, capabilities, .. }: &Context) {
    let calls = module.calls_of(Builtin::Fault);
    let Some(first) = calls.first() else { return };

    let b = Builder::at_end(first.block().function().append_block());
    let (exit, site) = (b.block(), b.variable(Type::int(32)));
    for call in calls {
        let (block, number) = (call.block(), call.operand(0));
        let rest: Vec<_> = std::iter::successors(Some(call), |i| i.next()).collect();
        rest.into_iter().rev().for_each(Value::erase);
        b.move_to(block);
        b.store(number, site);
        b.jump(exit);
    }

    b.move_to(exit);
    let id = |axis| b.builtin(Builtin::GlobalId, Type::int(64), &[Value::i32(axis)]);
    let fault = b.position(Builtin::FaultRecord);
    // The host reads it only afterwards, and a GPU may lack atomics that reach the host's memory.
    let scope = (capabilities.atomics.scope_name)(Scope::Device);
    record_within(&b, scope, fault, b.load(Type::int(32), site), [0, 1, 2].map(id));
    b.ret(None);
}

/// Fills in the record at `fault`, unless another work-item has.
pub fn record(b: &Builder, fault: Value, site: Value, global_id: [Value; 3]) {
    record_within(b, "", fault, site, global_id);
}

fn record_within(b: &Builder, scope: &str, fault: Value, site: Value, global_id: [Value; 3]) {
    let relaxed = [Ordering::LLVMAtomicOrderingMonotonic; 2];
    let was = b.compare_exchange([fault, Value::i32(0), site], relaxed, scope);
    let note_work_item = || {
        for (id, axis) in global_id.into_iter().zip(0..) {
            let offset = std::mem::offset_of!(abi::Fault, global_id) as u64 + 8 * axis;
            b.store(id, b.offset(fault, Value::i64(offset)));
        }
        None
    };
    b.choose(b.equal(was, Value::i32(0)), note_work_item, || None);
}
