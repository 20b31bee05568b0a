//! NVIDIA's approximate instructions.

use crate::ir::{Type, builtins, real::Real};
use crate::passes::Context;
use crate::passes::approximate::{self, Hardware, Quick};

/// The first architecture with `tanh.approx`.
const TANH_SM: u32 = 75;

pub fn substitute(context: &Context) {
    let has_tanh = context.capabilities.architecture >= TANH_SM;
    approximate::substitute(context, Hardware { quick, tanh: has_tanh.then_some(tanh) });
}

fn quick(operation: Quick, x: Real) -> Real {
    let name = match operation {
        Quick::Exp2 => return x.with_intrinsic("nvvm.ex2.approx.ftz", &[]),
        Quick::Log2 => "lg2",
        Quick::Sin => "sin",
        Quick::Cos => "cos",
        Quick::Root => "sqrt",
        Quick::InverseRoot => "rsqrt",
        Quick::Reciprocal => "rcp",
    };
    let name = format!("llvm.nvvm.{name}.approx.ftz.f");
    x.with(x.builder.call_named(&name, Type::float(), &[x.value]))
}

fn tanh(x: Real) -> Real {
    let call = x.builder.call_named("falx.tanh.approx", Type::float(), &[x.value]);
    call.callee().expect("it is called by name").add_attributes(builtins::PURE);
    x.with(call)
}
