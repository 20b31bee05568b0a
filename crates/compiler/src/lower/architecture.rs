//! Tells `if_architecture_is` what the kernel is lowered for.

use crate::builtins::ARCHITECTURE;
use crate::ir::{Module, Value};
use falx_image::Target;

/// The numbers are those of `builtin::__falx_architecture`.
pub fn answer(module: &Module, target: Target) {
    let number = match target {
        Target::Spirv(_) => 0,
        Target::Cpu { .. } => 1,
        Target::Nvptx { sm } => sm,
    };
    let calls = module.calls(ARCHITECTURE);
    calls.iter().for_each(|call| call.replace(Value::i32(number)));
    if !calls.is_empty() {
        module.run("function(sccp,simplifycfg)");
    }
}
