//! Tells the headers whether their unrolled loops are worth having on a target.

use crate::builtins;
use crate::ir::{Module, Value};
use falx_image::{Target, spirv::Features};

/// Intel's OpenCL compiler for CPUs takes three to twelve times as long over a kernel that has them,
/// because of the barriers that they add, and its code is no faster for them.
pub fn answer(module: &Module, target: Target) {
    let pays =
        !matches!(target, Target::Spirv(spirv) if spirv.features.contains(Features::DOUBLE_WIDTH));
    let calls = module.calls(builtins::UNROLLS);
    calls.iter().for_each(|call| call.replace(Value::bool(pays)));
    if !pays && !calls.is_empty() {
        // Later steps count barriers, and must not find those that are now out of reach.
        module.run("function(sccp,simplifycfg)");
    }
}
