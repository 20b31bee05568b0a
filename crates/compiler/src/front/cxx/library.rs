//! Replaces calls of the C and C++ libraries by what devices have.

use super::names;
use crate::ir::builtins::Number;
use crate::ir::{Builder, Builtin, Module, Opcode, Type, Value, libm};

pub fn replace_calls(module: &Module) {
    for function in module.functions() {
        let name = function.name();
        for call in function.calls() {
            if let Some(result) = replacement(module, &name, call) {
                call.replace(result);
            }
        }
    }
    for function in module.declarations() {
        if libm::Function::named(&function.name()).is_some_and(|libm| !libm.writes) {
            // Devices have no `errno`.
            function.clear_attributes();
            function.add_attributes("memory(none) nounwind willreturn");
        }
    }
}

/// Drops each `delete` of a null pointer, which is all that is left of the memory that an algorithm
/// has asked for in vain.
pub fn drop_empty_deletes(module: &Module) {
    for function in module.declarations().into_iter().filter(|f| f.name().starts_with("_Zdl")) {
        function
            .calls()
            .into_iter()
            .filter(|call| call.operand(0).is_blank())
            .for_each(Value::erase);
    }
}

fn replacement(module: &Module, name: &str, call: Value) -> Option<Value> {
    let b = Builder::before(call);
    let arguments = call.arguments();
    // libc++ has `__throw_if_…` too.
    if let Some(message) = failure(name, &arguments).filter(|_| !name.contains("__throw_if_")) {
        b.builtin(Builtin::Fail, Type::void(), &[module.add_c_string(&message)]);
        return Some(call.ty().poison());
    }
    let print = |format, values: &[Value]| Some(print(module, &b, format, values));
    // These are inline functions under MinGW and `_FORTIFY_SOURCE`.
    match (name, &arguments[..]) {
        ("printf" | "_Z6printfPKcz" | "_ZL6printfPKcz", [format, values @ ..]) => {
            return print(*format, values);
        }
        ("putchar", values) => return print(module.add_c_string("%c"), values),
        _ if !call.callee()?.is_declaration() => return None,
        _ => {}
    }
    if let Some(operation) = name.strip_prefix("__falx_native_") {
        let precise = match (operation, &arguments[..]) {
            ("divide", &[x, y]) => b.binary(Opcode::LLVMFDiv, x, y),
            ("rsqrt", _) => {
                b.builtin_for(Builtin::Rsqrt, Number { ty: call.ty(), signed: true }, &arguments)
            }
            _ => b.intrinsic(operation, &arguments),
        };
        return Some(precise.with_fast_math_of(call).allow_approximation());
    }
    let block_move = |name: &str, [to, from, size]: [Value; 3]| {
        b.call_named(name, Type::void(), &[to, from, size, Value::bool(false)]);
        Some(to)
    };
    let stem =
        name.strip_prefix("llvm.").map_or(name, |rest| rest.split('.').next().unwrap_or(rest));
    match (name, stem.trim_end_matches('f'), &arguments[..]) {
        ("__mingw_printf", _, [format, values @ ..])
        | ("__printf_chk", _, [_, format, values @ ..]) => print(*format, values),
        // Algorithms such as `std::stable_sort` work in place when they get no memory.
        _ if name.starts_with("_Znw")
            && name.ends_with("nothrow_t")
            && names::is_std(&call.block().function().name()) =>
        {
            Some(call.ty().zero())
        }
        ("puts", _, values) => print(module.add_c_string("%s\n"), values),
        ("memcpy" | "memmove" | "__memcpy_chk" | "__memmove_chk", _, &[to, from, size, ..]) => {
            block_move("llvm.memmove.p0.p0.i64", [to, from, size])
        }
        ("memset" | "__memset_chk", _, &[to, byte, size, ..]) => {
            block_move("llvm.memset.p0.i64", [to, b.resize(byte, Type::int(8)), size])
        }
        ("abs" | "labs" | "llabs", _, &[x]) => Some(b.intrinsic("abs", &[x, Value::bool(false)])),
        ("sincos" | "sincosf", _, &[x, sine, cosine]) => {
            b.store(libm::call(&b, "sin", &[x]), sine);
            Some(b.store(libm::call(&b, "cos", &[x]), cosine))
        }
        (_, rounding @ ("lrint" | "llrint" | "lround" | "llround"), &[x]) => {
            let whole = b.intrinsic(rounding.trim_start_matches('l'), &[x]);
            let convert = format!("llvm.fptosi.sat.{}.{}", call.ty().mangled(), x.ty().mangled());
            Some(b.call_named(&convert, call.ty(), &[whole]))
        }
        _ => {
            let intrinsic = libm::Function::named(name)?.intrinsic()?;
            Some(b.intrinsic(intrinsic, &arguments).with_fast_math_of(call))
        }
    }
}

/// What to report, if the function `name` ends a program that has gone wrong.
fn failure(name: &str, arguments: &[Value]) -> Option<String> {
    let text = |index: usize| arguments.get(index).and_then(|argument| argument.as_c_string());
    let assertion = |condition, file, line: usize| {
        let line = arguments.get(line)?.as_int()?;
        Some(format!("{}:{line}: assertion `{}` failed", text(file)?, text(condition)?))
    };
    let vague = || "an assertion failed".to_owned();
    let in_std = name.strip_prefix("_ZSt").or_else(|| name.strip_prefix("_ZNSt3__1"));
    let in_std = in_std.unwrap_or_default();
    match (name, in_std.trim_start_matches(|letter: char| letter.is_ascii_digit())) {
        ("__assert_fail" | "_assert" | "_wassert", _) => {
            Some(assertion(0, 1, 2).unwrap_or_else(vague))
        }
        ("abort" | "llvm.trap" | "llvm.debugtrap" | "llvm.ubsantrap", _) | (_, "terminatev") => {
            Some("the kernel aborted".to_owned())
        }
        (_, rest) if rest.starts_with("__glibcxx_assert_fail") => {
            Some(assertion(3, 0, 1).unwrap_or_else(vague))
        }
        (_, rest) if rest.starts_with("__libcpp_verbose_abort") => Some(vague()),
        (_, rest) if rest.starts_with("__throw_") => {
            let function = names::readable(name).replace("__throw_", "").replace("::__1", "");
            let exception = function.split(['(', '[']).next()?.trim_end_matches("_fmt");
            Some(format!("the standard library would throw {exception}"))
        }
        _ => None,
    }
}

/// Packs the values as `vprintf` wants them on CUDA, which suits every target.
fn print(module: &Module, b: &Builder, format: Value, values: &[Value]) -> Value {
    let mut size = 0u64;
    let mut place = |value: &Value| {
        let width = module.size_of(value.ty()).max(1);
        let offset = size.next_multiple_of(width);
        size = offset + width;
        offset
    };
    let offsets: Vec<_> = values.iter().map(&mut place).collect();
    let packed = b.variable(Type::int(8).array(size.max(8))).aligned(16);
    for (&value, offset) in values.iter().zip(offsets) {
        b.store(value, b.offset(packed, Value::i64(offset)));
    }
    b.builtin(Builtin::Vprintf, Type::int(32), &[format, packed])
}
