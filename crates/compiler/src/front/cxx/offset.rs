//! Tells `this_nd_item` the offset of its kernel's nd-range, which only the closure holds.

use crate::builtins::PURE;
use crate::ir::{Module, Value};
use std::collections::HashMap;

/// `void (i64, i64, i64)`, by axis: the first thing that an nd-range kernel does.
const SET: &str = "__falx_set_offset";
/// `i64 (i32 axis)`.
const GET: &str = "__falx_offset";

/// Keeps the calls from bearing on how the module is flattened.
pub fn prepare(module: &Module) {
    match module.function(GET) {
        None => module.calls(SET).into_iter().for_each(Value::erase),
        Some(get) => {
            get.clear_attributes();
            get.add_attributes(PURE);
        }
    }
}

/// Answers in flattened code. A `SYCL_EXTERNAL` function does not know its kernel, and gets zero.
pub fn answer(module: &Module) {
    let owner = |call: Value| call.block().function();
    let offsets: HashMap<_, _> = module.calls(SET).into_iter().map(|c| (owner(c), c)).collect();
    for call in module.calls(GET) {
        let axis = call.operand(0).as_int().zip(offsets.get(&owner(call)));
        call.replace(axis.map_or(Value::i64(0), |(axis, set)| set.operand(axis as usize)));
    }
    if !offsets.is_empty() {
        offsets.into_values().for_each(Value::erase);
        module.run("function(dce)");
    }
}
