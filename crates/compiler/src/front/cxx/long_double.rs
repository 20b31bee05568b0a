//! Computes in `double` what the standard library computes in `long double` for its own ends, as
//! the distributions of `<random>` do. The user's own `long double` is refused.

use super::{attributes::callees, names};
use crate::ir::{Builder, Module, Opcode, RealPredicate, Type, Value, libm};

fn involves(instruction: Value) -> bool {
    instruction.inputs().iter().chain([&instruction]).any(|value| value.ty().is_extended_float())
}

/// `module` is `as_written` after flattening. Returns whether anything has changed.
pub fn narrow(module: &Module, as_written: &Module) -> bool {
    let is_users = |function: &Value| {
        !names::is_std(&function.name()) && function.instructions().into_iter().any(involves)
    };
    let mut has_changed = false;
    for function in module.definitions() {
        for call in function.instructions() {
            has_changed |= next_toward(call).inspect(|&result| call.replace(result)).is_some();
        }
        let wide: Vec<_> = function.instructions().into_iter().filter(|&i| involves(i)).collect();
        let written = as_written.function(&function.name());
        if !wide.is_empty() && written.is_some_and(|f| !callees(f, |_| true).iter().any(is_users)) {
            wide.into_iter().for_each(narrow_instruction);
            has_changed = true;
        }
    }
    has_changed
}

/// Does the work in `double`, between conversions that then cancel out.
fn narrow_instruction(instruction: Value) {
    let (b, double) = (Builder::before(instruction), Type::double());
    let inputs = || -> Vec<_> {
        let narrowed = |x: Value| match x.ty().is_extended_float() {
            true => b.cast(Opcode::LLVMFPTrunc, x, double),
            false => x,
        };
        instruction.inputs().into_iter().map(narrowed).collect()
    };
    let Some(opcode) = instruction.opcode() else { return };
    let result = match opcode {
        _ if instruction.is_binary() => {
            let inputs = inputs();
            b.binary(opcode, inputs[0], inputs[1])
        }
        Opcode::LLVMFNeg => b.negate_real(inputs()[0]),
        Opcode::LLVMFCmp | Opcode::LLVMFPToSI | Opcode::LLVMFPToUI => {
            b.copy(instruction, &inputs())
        }
        Opcode::LLVMSIToFP | Opcode::LLVMUIToFP => b.cast(opcode, inputs()[0], double),
        Opcode::LLVMSelect => {
            let inputs = inputs();
            b.select(inputs[0], inputs[1], inputs[2])
        }
        Opcode::LLVMPHI => {
            let phi = b.phi(double);
            for (input, block) in instruction.incoming() {
                let end = Builder::before(block.terminator());
                phi.add_incoming(end.cast(Opcode::LLVMFPTrunc, input, double), block);
            }
            phi
        }
        Opcode::LLVMCall => {
            let name = instruction.callee_name().unwrap_or_default();
            let ty = if instruction.ty().is_extended_float() { double } else { instruction.ty() };
            let in_libm =
                name.strip_suffix('l').filter(|&name| libm::Function::named(name).is_some());
            match in_libm {
                Some(name) => b.call_named(name, ty, &inputs()),
                None if name.starts_with("llvm.") => {
                    b.call_named(&name.replace("f80", "f64").replace("f128", "f64"), ty, &inputs())
                }
                None => return,
            }
        }
        _ => return,
    };
    if !instruction.ty().is_extended_float() {
        return instruction.replace(result);
    }
    let place =
        std::iter::successors(Some(instruction), |i| i.next()).find(|i| !i.is(Opcode::LLVMPHI));
    let after = Builder::before(place.expect("a block has an end"));
    instruction.replace(after.cast(Opcode::LLVMFPExt, result, instruction.ty()));
}

/// The result of a call of `nexttoward`, if its `long double` has been a narrower number.
fn next_toward(call: Value) -> Option<Value> {
    call.callee_name().filter(|name| name == "nexttoward" || name == "nexttowardf")?;
    let (b, [x, y]) = (Builder::before(call), <[_; 2]>::try_from(call.arguments()).ok()?);
    let to = |ty: Type, value: Value| match value.ty() {
        same if same == ty => value,
        other if other == Type::float() => b.cast(Opcode::LLVMFPExt, value, ty),
        _ => b.cast(Opcode::LLVMFPTrunc, value, ty),
    };
    let y = match y.opcode() {
        Some(Opcode::LLVMFPExt) => y.operand(0),
        _ => Some(y.is_constant().then(|| to(Type::double(), y))?)
            .filter(|&narrow| b.cast(Opcode::LLVMFPExt, narrow, y.ty()) == y)?,
    };
    let common = if y.ty() == Type::double() { y.ty() } else { x.ty() };
    let less = |a, c| b.compare_real(RealPredicate::LLVMRealOLT, to(common, a), to(common, c));
    let down = b.select(less(y, x), x.ty().real(f64::NEG_INFINITY), to(x.ty(), y));
    Some(libm::call(&b, "nextafter", &[x, b.select(less(x, y), x.ty().real(f64::INFINITY), down)]))
}
