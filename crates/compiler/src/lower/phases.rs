//! The built-ins around each `parallel_for_work_item` of a hierarchical kernel.

use crate::llvm::{Module, Value};

pub const BEGIN: &str = "__falx_phase_begin";
pub const FIRST: &str = "__falx_phase_first";
pub const STEP: &str = "__falx_phase_step";
pub const END: &str = "__falx_phase_end";

/// Makes one thread run all of each phase.
pub fn serialise(module: &Module) {
    for (name, result) in [(BEGIN, 0), (FIRST, 0), (STEP, 1), (END, 0)] {
        module.calls(name).into_iter().for_each(|call| call.replace(Value::i64(result)));
    }
}
