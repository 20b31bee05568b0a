//! Puts a kernel's `group_local_memory` objects in local memory, before that of its accessors.

use super::Context;
use crate::ir::{Builder, Builtin, Type, Value};

pub fn place(Context { module, kernel, .. }: &Context) {
    let Some(bytes) = kernel.needs.group_memory() else { return };
    let accessors =
        module.calls_of(Builtin::LocalMemory).into_iter().map(|call| (call, Value::i64(bytes)));
    let objects =
        module.calls_of(Builtin::GroupLocal).into_iter().map(|call| (call, call.operand(0)));
    for (call, offset) in accessors.chain(objects) {
        let b = Builder::before(call);
        call.replace(b.offset(b.builtin(Builtin::LocalMemory, Type::pointer(), &[]), offset));
    }
}
