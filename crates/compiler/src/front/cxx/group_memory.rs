//! What a kernel needs of local memory: room for its `group_local_memory` objects, and its size.

use crate::ir::{Builtin, Value};
use falx_image::{Kernel, KernelKind, Need, abi};

/// Replaces the size that each call of [`Builtin::GroupLocal`] in a flattened kernel or export gives by an
/// offset.
pub fn lay_out(entry: Value) -> Option<Need> {
    let mut end = 0u64;
    for call in entry.instructions() {
        if call.is_call_of(Builtin::GroupLocal) {
            let [size, align] = [0, 1].map(|at| call.operand(at).as_int().unwrap_or(1) as u64);
            // An array that starts on a vector's boundary is faster to load.
            let offset = end.next_multiple_of(align.max(if size >= 64 { 64 } else { 1 }));
            call.set_operand(0, Value::i64(offset));
            end = offset + size;
        }
    }
    (end > 0).then(|| Need::GroupMemory(end.next_multiple_of(abi::MEMORY_ALIGN as u64)))
}

/// Makes room for the size of local memory in a kernel that asks which address space a pointer is
/// in, or whose imports may.
pub fn add_size(entry: Value, kernel: &mut Kernel) {
    let asks = |call: &Value| call.is_call_of(Builtin::AddressSpaces);
    if kernel.kind == KernelKind::NdRange
        && (!kernel.needs.imports.is_empty() || entry.instructions().iter().any(asks))
    {
        kernel.needs.items.push(Need::LocalBytes);
        kernel.closure_size += 8;
    }
}
