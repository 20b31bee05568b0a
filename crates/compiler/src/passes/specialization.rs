//! Folds what a launch has chosen: specialization constants, and the steady fields of the closure.

use super::Context;
use crate::ir::{Builtin, Module, Opcode, Type, Value};
use falx_image::jit::Constants;

/// No type is aligned to more than its size, and none that a device can hold to more than this.
const MAX_ALIGN: usize = 4096;

/// Gives each constant its value in `values`, or else its default. Tells whether there was any.
pub fn fold_constants(module: &Module, values: Option<&Constants>) -> bool {
    let calls = module.calls_of(Builtin::Constant);
    for call in &calls {
        let value = call.operand(0).as_c_string().and_then(|identity| values?.get(&identity));
        call.replace(value.map_or(call.operand(1), |bytes| {
            let align = bytes.len().next_power_of_two().min(MAX_ALIGN);
            module.add_constant("falx.constant", Value::bytes(bytes)).aligned(align as u32)
        }));
    }
    !calls.is_empty()
}

pub fn fold_steady_fields(context: &Context, values: &[u64]) {
    let (module, kernel, work_item) = (&context.module, context.kernel, context.work_item());
    let closure = work_item.parameters()[0];
    for load in work_item.instructions() {
        if load.is(Opcode::LLVMLoad)
            && load.ty() == Type::int(64)
            && let Some(offset) = module.constant_offset(load.operand(0), closure)
            && let Some(field) = kernel.steady_fields.iter().position(|&f| i64::from(f) == offset)
            && let Some(&value) = values.get(field)
        {
            load.replace(Value::i64(value));
        }
    }
}
