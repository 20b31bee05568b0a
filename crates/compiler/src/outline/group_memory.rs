//! Lays out the objects that kernels make with `group_local_memory`.

use crate::Error;
use crate::builtins::GROUP_LOCAL;
use crate::llvm::{Module, Value};
use falx_image::{Need, abi};

/// Replaces the size that each call of [`GROUP_LOCAL`] in a flattened kernel gives by an offset.
pub fn lay_out(entry: Value) -> Option<Need> {
    let mut end = 0u64;
    for call in entry.instructions() {
        if call.callee_name().as_deref() == Some(GROUP_LOCAL) {
            let [size, align] = [0, 1].map(|at| call.operand(at).as_int().unwrap_or(1) as u64);
            // An array that starts on a vector's boundary is faster to load.
            let offset = end.next_multiple_of(align.max(if size >= 64 { 64 } else { 1 }));
            call.set_operand(0, Value::i64(offset));
            end = offset + size;
        }
    }
    (end > 0).then(|| Need::GroupMemory(end.next_multiple_of(abi::MEMORY_ALIGN as u64)))
}

/// The layout is each kernel's own, so a function that other files call can have no part in it.
pub fn check_exports(module: &Module) -> Result<(), Error> {
    let mut users = module.calls(GROUP_LOCAL).into_iter().map(|call| call.block().function());
    users.find(|function| !function.name().starts_with("falx.entry.")).map_or(Ok(()), |export| {
        Err(Error::Unsupported(format!(
            "the SYCL_EXTERNAL function `{}` calls group_local_memory\n\
             help: call that in the kernel, and pass the pointer",
            super::readable(&export.name())
        )))
    })
}
