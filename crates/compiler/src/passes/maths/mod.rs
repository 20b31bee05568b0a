//! Brings every way of asking for a maths function to one: a call of `falx.libm.SYMBOL`.
//!
//! LLVM knows nothing of that name, so no later pass turns it back into something else. At the
//! end, a target binds the names to its own library, or has [`define`] build them from formulas.

mod exact;
mod exponential;
mod fits;
mod kit;
mod library;
mod logarithm;
mod piecewise;
mod power;
mod processor;
mod special;
mod trigonometry;

pub use kit::less_product;
pub use library::{choose_forms, define, vector_form};
pub use processor::{Processor, TABLE_LENGTH};

use super::Context;
use crate::ir::real::Real;
use crate::ir::{Builder, Module, Opcode, Type, Value, libm};

pub const PREFIX: &str = "falx.libm.";

pub fn canonicalise(Context { module, .. }: &Context) {
    for instruction in module.definitions().into_iter().flat_map(Value::instructions) {
        if let Some(result) = replacement(instruction) {
            instruction.replace(result);
        }
    }
    for function in module.declarations() {
        let name = function.name();
        if let Some(libm) = libm::Function::named(&name) {
            let opaque = module.declare(&format!("{PREFIX}{name}"), function.content_type());
            opaque.add_attributes("nounwind willreturn");
            if !libm.writes {
                opaque.add_attributes("memory(none)");
            }
            function.replace_uses(opaque);
            function.delete_function();
        }
    }
}

/// Multiplies out the canonical calls of `pow` whose exponents are small constants.
pub fn expand_small_powers(module: &Module) {
    for call in ["pow", "powf"].iter().flat_map(|name| module.calls(&format!("{PREFIX}{name}"))) {
        let x = Real { builder: &Builder::before(call), value: call.operand(0) };
        if let Some(result) = call.operand(1).as_real().and_then(|y| power::pow_of_constant(x, y)) {
            call.replace(result.value);
        }
    }
}

/// The maths functions that are still called, with their symbols in libm.
pub fn in_use(module: &Module) -> Vec<(Value, String)> {
    let used = module.declarations().into_iter().filter(|function| !function.users().is_empty());
    used.filter_map(|f| Some((f, f.name().strip_prefix(PREFIX)?.to_owned()))).collect()
}

fn replacement(instruction: Value) -> Option<Value> {
    let callee = instruction.callee_name().unwrap_or_default();
    let name = match callee.strip_prefix("llvm.") {
        Some(rest) => rest.split('.').next()?,
        None => Some("fmod").filter(|_| instruction.is(Opcode::LLVMFRem))?,
    };
    let needs_library = libm::Function::named(name).is_some_and(|f| f.intrinsic().is_none());
    let ty = instruction.inputs().first()?.ty();
    if !ty.is_float() || !(needs_library || matches!(name, "powi" | "sincos")) {
        return None;
    }

    // libm has nothing for `half`.
    let b = Builder::before(instruction);
    let is_half = ty == Type::half();
    let widen = |x: Value| match x.ty() == Type::half() {
        true => b.cast(Opcode::LLVMFPExt, x, Type::float()),
        false => x,
    };
    let narrow = |x: Value| if is_half { b.cast(Opcode::LLVMFPTrunc, x, ty) } else { x };
    let inputs: Vec<_> = instruction.inputs().into_iter().map(widen).collect();
    let call = |name, arguments: &[Value]| {
        narrow(libm::call(&b, name, arguments).with_fast_math_of(instruction))
    };
    let with_output = |output: Type| {
        let slot = b.variable(output);
        (call(name, &[inputs[0], slot]), b.load(output, slot))
    };
    let pair = |(first, second)| b.compose(instruction.ty(), [first, second]);
    Some(match name {
        "powi" => call("pow", &[inputs[0], b.cast(Opcode::LLVMSIToFP, inputs[1], inputs[0].ty())]),
        "sincos" => pair((call("sin", &inputs), call("cos", &inputs))),
        "frexp" => pair(with_output(Type::int(32))),
        "modf" => {
            let (fraction, whole) = with_output(inputs[0].ty());
            pair((fraction, narrow(whole)))
        }
        _ => call(name, &inputs),
    })
}
