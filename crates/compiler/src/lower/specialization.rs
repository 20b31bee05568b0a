//! Makes specialization constants real constants.

use crate::builtins;
use crate::ir::{Module, Value};
use falx_image::jit::Constants;

/// No type is aligned to more than its size, and none that a device can hold to more than this.
const MAX_ALIGN: usize = 4096;

/// Gives each constant its value in `values`, or else its default.
pub fn fold(module: &Module, values: Option<&Constants>) {
    let calls = module.calls(builtins::CONSTANT);
    for call in &calls {
        let value = call.operand(0).as_c_string().and_then(|identity| values?.get(&identity));
        call.replace(value.map_or(call.operand(1), |bytes| {
            let align = bytes.len().next_power_of_two().min(MAX_ALIGN);
            module.add_constant("falx.constant", Value::bytes(bytes)).aligned(align as u32)
        }));
    }
    if !calls.is_empty() {
        module.run("function(instcombine,sroa,sccp,simplifycfg),globaldce");
    }
}
