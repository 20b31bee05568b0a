//! Removes the recursion that ordinary code has without its author's asking for it.

use super::readable;
use crate::ir::{Builder, Module, Type, Value};

/// Has the functions of `core` and `libm` that recurse take another way. It must precede inlining.
pub fn avoid_in_libraries(module: &Module) {
    let path = |function: Value| readable(&function.name()).split("::<").next().map(str::to_owned);
    let is = |function: Value, name: &str| path(function).is_some_and(|path| path == name);
    for function in module.functions() {
        match path(function).unwrap_or_default().as_str() {
            // With no bad pivots left to allow, it turns to a heapsort at once.
            "core::slice::sort::unstable::quicksort::quicksort" if !function.is_declaration() => {
                let limit = function.parameters().into_iter().find(|own| own.ty() == Type::int(32));
                limit.inspect(|limit| limit.replace_uses(Value::i32(0)));
                module.run("function(sccp,simplifycfg)");
            }
            // It has an insertion sort for short slices, as those of a work-item are.
            "core::slice::sort::select::partition_at_index_loop" => {
                let mut callees = function.instructions().into_iter().filter_map(Value::callee);
                let name = "core::slice::sort::shared::smallsort::insertion_sort_shift_left";
                let sort =
                    callees.find(|&callee| is(callee, name) && callee.parameters().len() == 4);
                for (call, sort) in
                    function.calls().into_iter().filter_map(|call| Some((call, sort?)))
                {
                    if let [start, length, _, _, is_less] = call.arguments()[..] {
                        Builder::before(call).call(sort, &[start, length, Value::i64(1), is_less]);
                        call.erase();
                    }
                }
            }
            "libm::math::frexp::frexp"
            | "libm::math::frexpf::frexpf"
            | "libm::math::frexp::frexpf" => {
                for call in
                    function.calls().into_iter().filter(|call| call.ty().members().is_some())
                {
                    let (b, x) = (Builder::before(call), call.operand(0));
                    let exponent = b.variable(Type::int(32));
                    let fraction = crate::ir::libm::call(&b, "frexp", &[x, exponent]);
                    call.replace(b.compose(call.ty(), [fraction, b.load(Type::int(32), exponent)]));
                }
            }
            _ => {}
        }
    }
}

/// Makes loops of tail calls, as rustc's optimiser would, if inlining has left any recursion.
pub fn loop_tail_calls(module: &Module) -> bool {
    let recurses =
        |function: &Value| function.calls().iter().any(|call| call.block().function() == *function);
    let is_any = module.definitions().iter().any(recurses);
    if is_any {
        module.run("function(tailcallelim)");
    }
    is_any
}
