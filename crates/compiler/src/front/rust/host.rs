//! Replaces what code has for the host's processor and for the host's debug builds.

use super::{is_from, neon, readable, sse};
use crate::ir::{Builder, Module, Opcode, Value};

/// Answers `falx::is_device` before anything is inlined, so that no time goes on the host's branches.
pub fn choose_device_code(module: &Module) {
    let is_it =
        |function: &Value| readable(&function.name()) == "falx::kernel::builtins::is_device";
    for call in module.functions().into_iter().filter(is_it).flat_map(Value::calls) {
        if call.is(Opcode::LLVMCall) {
            call.replace(Value::bool(true));
        }
    }
}

/// In debug builds, rustc and the standard library check what unsafe code promises them. That takes
/// the address of nearly every variable, and would keep them all in memory.
pub fn drop_checks_of_unsafe_code(module: &Module) {
    let checks =
        module.functions().into_iter().filter(|function| is_check_of_unsafe_code(&function.name()));
    checks.flat_map(Value::calls).for_each(Value::erase);
}

pub fn is_check_of_unsafe_code(symbol: &str) -> bool {
    const CHECKS: [&str; 4] = [
        "::precondition_check",
        "::panic_misaligned_pointer_dereference",
        "::panic_null_pointer_dereference",
        "::panic_invalid_enum_construction",
    ];
    let name = readable(symbol);
    is_from(&name, &["core"]) && CHECKS.iter().any(|check| name.ends_with(check))
}

/// Gives flattened code portable forms of intrinsics, and has the detection of the processor's
/// features find none. It returns whether there was anything to do.
pub fn replace_processor(module: &Module) -> bool {
    let mut changed = false;
    for instruction in module.definitions().into_iter().flat_map(Value::instructions) {
        if let Some(value) = replacement(module, instruction) {
            match instruction.ty().is_void() {
                true => instruction.erase(),
                false => instruction.replace(value),
            }
            changed = true;
        }
    }
    changed
}

fn replacement(module: &Module, instruction: Value) -> Option<Value> {
    if instruction.is(Opcode::LLVMLoad) && instruction.is_atomic() {
        return no_features(module, instruction.operand(0))
            .map(|bits| instruction.ty().constant(bits));
    }
    let callee = instruction.callee()?;
    if callee.is_assembly() {
        return replace_assembly(instruction, &callee.to_string());
    }
    let name = callee.name();
    let (b, arguments) = (Builder::before(instruction), instruction.arguments());
    match name.strip_prefix("llvm.")?.split_once('.')? {
        ("x86", "sse2.pause") | ("aarch64", "isb") => Some(instruction),
        ("x86", name) => sse::portable(&b, name, &arguments, instruction.ty()),
        ("aarch64", name) => neon::portable(&b, name, &arguments),
        _ => None,
    }
}

/// Knows the empty assembly of `black_box`, and the instructions that `libm` inlines in optimised builds.
fn replace_assembly(call: Value, assembly: &str) -> Option<Value> {
    let words: Vec<_> =
        assembly.split('"').nth(1)?.split([' ', ',']).filter(|word| !word.is_empty()).collect();
    match (&words[..], &call.arguments()[..]) {
        ([], _) if call.ty().is_void() => Some(call),
        ([instruction, to, first, rest @ ..], operands)
            if to == first
                && operands.len() == rest.len() + 1
                && rest.is_sorted_by(|a, b| a < b && to < a)
                && operands.iter().all(|x| x.ty() == call.ty() && x.ty().is_float()) =>
        {
            let intrinsic = match (*instruction, operands.len()) {
                ("sqrtss" | "sqrtsd" | "fsqrt", 1) => "sqrt",
                ("frintn", 1) => "rint",
                ("fmadd", 3) => "fma",
                _ => return None,
            };
            Some(Builder::before(call).intrinsic(intrinsic, operands))
        }
        _ => None,
    }
}

/// If `address` is in a cache of the processor's features, what that holds once it has found none.
fn no_features(module: &Module, mut address: Value) -> Option<i64> {
    while address.operation() == Some(Opcode::LLVMGetElementPtr) {
        address = address.operand(0);
    }
    let name = readable(&Some(address).filter(|address| address.is_variable())?.name());
    if name == "std_detect::detect::cache::CACHE" {
        return Some(i64::MIN);
    }
    // The macro of the crate `cpufeatures` makes these two in a module of its caller's.
    let detector = format!("{}::init_get::init_inner", name.strip_suffix("::STORAGE")?);
    module.functions().iter().any(|function| readable(&function.name()) == detector).then_some(0)
}
