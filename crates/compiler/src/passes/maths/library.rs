//! Gives maths functions their bodies, for a target that has no library of its own.

use super::{PREFIX, Processor, exact, exponential, logarithm, power, special, trigonometry};
use crate::analysis::cfg::Cfg;
use crate::ir::real::{Int, Real};
use crate::ir::{Builder, Builtin, Linkage, Module, Type, Value, flow, libm};
use std::cmp::Reverse;

const VECTOR_PREFIX: &str = "falx.vector.";
/// Starts the name of a function's cheaper form, which may be less precise.
const ROUGH: &str = "rough_";
/// How many instructions a function may gain from inlined formulas. The calls beyond that share one
/// copy of each, so that code and compile time stay in line with the kernel's size.
const MAX_INLINED_INSTRUCTIONS: usize = 1000;

type Unary = for<'a> fn(&dyn Processor, Real<'a>) -> Real<'a>;
type Binary = for<'a> fn(&dyn Processor, Real<'a>, Real<'a>) -> Real<'a>;

fn unary(name: &str) -> Option<Unary> {
    Some(match name {
        "acos" => trigonometry::acos,
        "acosh" => logarithm::acosh,
        "asin" => trigonometry::asin,
        "asinh" => logarithm::asinh,
        "atan" => trigonometry::atan,
        "atanh" => logarithm::atanh,
        "cbrt" => power::cbrt,
        "cos" => trigonometry::cos,
        "cosh" => exponential::cosh,
        "erf" => special::erf,
        "erfc" => special::erfc,
        "exp" => exponential::exp,
        "exp10" => exponential::exp10,
        "exp2" => exponential::exp2,
        "expm1" => exponential::expm1,
        "lgamma" => special::lgamma,
        "log" => logarithm::log,
        "log10" => logarithm::log10,
        "log1p" => logarithm::log1p,
        "log2" => logarithm::log2,
        "logb" => exact::logb,
        "rough_cos" => trigonometry::cos_roughly,
        "rough_sin" => trigonometry::sin_roughly,
        "rsqrt" => power::rsqrt,
        "sin" => trigonometry::sin,
        "sinh" => exponential::sinh,
        "tan" => trigonometry::tan,
        "tanh" => exponential::tanh,
        "tgamma" => special::tgamma,
        _ => return None,
    })
}

fn binary(name: &str) -> Option<Binary> {
    Some(match name {
        "atan2" => trigonometry::atan2,
        "fdim" => exact::fdim,
        "fmod" => exact::fmod,
        "hypot" => power::hypot,
        "nextafter" => exact::nextafter,
        "pow" => power::pow,
        "remainder" => exact::remainder,
        "rough_pow" => power::pow_roughly,
        _ => return None,
    })
}

/// Builds the function `name` of these arguments.
fn formula(p: &dyn Processor, b: &Builder, name: &str, arguments: &[Value]) -> Value {
    let real = |at: usize| Real { builder: b, value: arguments[at] };
    let with_output = |result: Real, output: Value| {
        b.store(output, *arguments.last().expect("it has arguments"));
        result.value
    };
    if let Some(unary) = unary(name) {
        return unary(p, real(0)).value;
    }
    if let Some(binary) = binary(name) {
        return binary(p, real(0), real(1)).value;
    }
    match name {
        "ilogb" => exact::ilogb(p, real(0)).value,
        "ldexp" | "scalbn" => {
            exact::ldexp(p, real(0), Int { builder: b, value: arguments[1] }).value
        }
        "llrint" | "llround" => real(0).with_intrinsic(&name[2..], &[]).to_integer(64).value,
        "frexp" => {
            let (fraction, exponent) = exact::frexp(p, real(0));
            with_output(fraction, exponent.value)
        }
        "modf" => {
            let (fraction, whole) = exact::modf(real(0));
            with_output(fraction, whole.value)
        }
        "remquo" => {
            let (remainder, quotient) = exact::remquo(p, real(0), real(1));
            with_output(remainder, quotient.value)
        }
        _ => {
            let intrinsic = libm::Function::named(name).and_then(libm::Function::intrinsic);
            b.intrinsic(intrinsic.expect("every other function has an intrinsic"), arguments)
        }
    }
}

/// Which formula a symbol stands for.
fn name_of<'a>(p: &dyn Processor, symbol: &'a str) -> Option<&'a str> {
    if let Some(rest) = symbol.strip_prefix(VECTOR_PREFIX) {
        return rest.split('.').next();
    }
    let name = match symbol.strip_prefix(PREFIX) {
        Some(rough) if rough.starts_with(ROUGH) => rough,
        Some(symbol) => libm::Function::named(symbol)?.name,
        None => (Builtin::named(symbol) == Some(Builtin::Rsqrt)).then_some("rsqrt")?,
    };
    Some(name).filter(|name| !p.leaves_to_library(name))
}

/// The form of the function `scalar` whose first argument is a vector of type `ty`, if it has one.
/// [`define`] gives it a body.
pub fn vector_form(p: &dyn Processor, scalar: &str, ty: Type) -> Option<String> {
    let name = name_of(p, scalar)?;
    let writes = libm::Function::named(name).is_some_and(|function| function.writes);
    (!writes).then(|| format!("{VECTOR_PREFIX}{name}.{}", ty.mangled()))
}

/// Prepares canonical calls for [`define`]. Those on `float` that allow an approximation get their
/// cheaper forms, and `frexp` and `modf` are built in place, where their outputs need no memory.
pub fn choose_forms(module: &Module, p: &dyn Processor) {
    super::expand_small_powers(module);
    for function in module.declarations() {
        let symbol = function.name();
        let Some(name) = name_of(p, &symbol) else { continue };
        let rough = format!("{ROUGH}{name}");
        let has_rough_form = unary(&rough).is_some() || binary(&rough).is_some();
        for call in function.calls() {
            let arguments = call.arguments();
            if matches!(name, "frexp" | "modf") {
                call.replace(flow::before(call, |b| formula(p, b, name, &arguments)));
            } else if has_rough_form && call.ty() == Type::float() && call.allows_approximation() {
                let cheaper = module.declare(&format!("{PREFIX}{rough}"), function.content_type());
                let cheaper = cheaper.add_attributes("memory(none) nounwind willreturn");
                call.replace(Builder::before(call).call(cheaper, &arguments));
            }
        }
    }
}

/// Gives a body to each maths function that is in use. LLVM's `always-inline` is to follow.
pub fn define(module: &Module, p: &dyn Processor) {
    let callers = module.definitions();
    let build = |function: Value, name: &str, inlining: &str| {
        let b = Builder::at_end(function.append_block());
        b.ret(Some(formula(p, &b, name, &function.parameters())));
        function.clear_attributes();
        function.add_attributes("nounwind").add_attributes(inlining);
        function.relink(Linkage::LLVMInternalLinkage);
    };
    let mut formulas = std::collections::HashMap::new();
    for function in module.declarations().into_iter().filter(|f| !f.users().is_empty()) {
        if let Some(name) = name_of(p, &function.name()) {
            build(function, name, "alwaysinline");
            formulas.insert(function, (name.to_owned(), function.instructions().len()));
        }
    }
    if !p.has_calls() || formulas.is_empty() {
        return;
    }
    for caller in callers {
        let mut room = MAX_INLINED_INSTRUCTIONS;
        for call in deepest_first(caller) {
            let function = call.callee().expect("it is a call");
            let Some((name, size)) = formulas.get(&function) else { continue };
            if let Some(left) = room.checked_sub(*size) {
                room = left;
                continue;
            }
            let shared =
                module.declare(&format!("{}.shared", function.name()), function.content_type());
            if shared.is_declaration() {
                build(shared, name, "noinline");
            }
            call.replace(Builder::before(call).call(shared, &call.arguments()));
        }
    }
}

/// A function's calls, from the most deeply nested loops outwards.
fn deepest_first(function: Value) -> Vec<Value> {
    let mut calls = function.instructions();
    calls.retain(|call| call.callee().is_some());
    if let Some(cfg) = Cfg::new(function) {
        let depth = |call: &Value| cfg.number(call.block()).map(|at| cfg.loops_around(at).count());
        calls.sort_by_cached_key(|call| Reverse(depth(call)));
    }
    calls
}
