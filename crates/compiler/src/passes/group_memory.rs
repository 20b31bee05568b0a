//! Puts a kernel's `group_local_memory` objects in local memory, before that of its accessors.

use crate::ir::{Builder, Builtin, Module, Type, Value};

/// `bytes` is the size of them all.
pub fn place(module: &Module, bytes: u64) {
    if bytes == 0 {
        return;
    }
    let accessors =
        module.calls_of(Builtin::LocalMemory).into_iter().map(|call| (call, Value::i64(bytes)));
    let objects =
        module.calls_of(Builtin::GroupLocal).into_iter().map(|call| (call, call.operand(0)));
    for (call, offset) in accessors.chain(objects) {
        let b = Builder::before(call);
        call.replace(b.offset(b.builtin(Builtin::LocalMemory, Type::pointer(), &[]), offset));
    }
}
