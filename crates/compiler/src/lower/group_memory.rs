//! Puts a kernel's `group_local_memory` objects in local memory, before that of its accessors.

use crate::builtins::{self, GROUP_LOCAL};
use crate::ir::{Builder, Module, Type, Value};
use falx_image::Kernel;

const LOCAL_MEMORY: &str = "__falx_local_memory";

pub fn place(module: &Module, kernel: &Kernel) {
    let Some(bytes) = kernel.needs.group_memory() else { return };
    let accessors = module.calls(LOCAL_MEMORY).into_iter().map(|call| (call, Value::i64(bytes)));
    let objects = module.calls(GROUP_LOCAL).into_iter().map(|call| (call, call.operand(0)));
    for (call, offset) in accessors.chain(objects) {
        let b = Builder::before(call);
        call.replace(b.offset(b.call_named(LOCAL_MEMORY, Type::pointer(), &[]), offset));
    }
    builtins::describe(module);
}
