//! The `__spirv_*` functions that code behind `__SPIR__` calls, as `sycl/detail/spirv.hpp` and
//! libraries themselves declare them.

use crate::ir::{Builder, Builtin, Module, Type, Value, builtins};

/// SPIR-V's scopes.
const WORK_GROUP: i64 = 2;
const SUB_GROUP: i64 = 3;

/// What follows `__spirv_` in the name of the function `symbol`.
pub fn name_of(symbol: &str) -> Option<&str> {
    let Some(mangled) = symbol.strip_prefix("_Z") else { return symbol.strip_prefix("__spirv_") };
    let rest = mangled.trim_start_matches(|letter: char| letter.is_ascii_digit());
    rest.get(..mangled[..mangled.len() - rest.len()].parse().ok()?)?.strip_prefix("__spirv_")
}

pub fn replace(module: &Module) {
    for function in module.declarations() {
        let symbol = function.name();
        let Some(name) = name_of(&symbol) else { continue };
        for call in function.calls() {
            replacement(module, name, call).inspect(|&result| call.replace(result));
        }
    }
}

fn replacement(module: &Module, name: &str, call: Value) -> Option<Value> {
    let b = Builder::before(call);
    let shuffle = |kind: &str, value: Value, operand: Value| {
        let is_plain =
            value.ty() == call.ty() && value.ty().is_scalar() && !value.ty().is_pointer();
        let bits = is_plain.then(|| module.bits_of(value.ty())).filter(|&bits| bits <= 64)?;
        let (i32, wide) = (Type::int(32), bits.max(32));
        let operand = b.resize(Some(operand).filter(|operand| operand.ty().is_int())?, i32);
        let lane = || b.position(Builtin::SubGroupLocalId);
        let from = match kind {
            "Shuffle" | "Broadcast" => operand,
            "ShuffleUp" => b.sub(lane(), operand),
            "ShuffleDown" => b.add(lane(), operand),
            "ShuffleXor" => b.xor(lane(), operand),
            _ => return None,
        };
        let word = b.resize(b.bitcast(value, Type::int(bits)), Type::int(wide));
        let moved = b.builtin_for(
            Builtin::Shuffle,
            builtins::Number { ty: word.ty(), signed: false },
            &[word, from],
        );
        Some(b.bitcast(b.resize(moved, Type::int(bits)), value.ty()))
    };
    // The strongest there is: sequentially consistent, for the whole system.
    let fence = || b.builtin(Builtin::Fence, Type::void(), &[Value::i32(4), Value::i32(4)]);
    match (name, &call.arguments()[..]) {
        ("SubgroupShuffleINTEL", &[value, from]) => shuffle("Shuffle", value, from),
        ("SubgroupShuffleXorINTEL", &[value, mask]) => shuffle("ShuffleXor", value, mask),
        ("MemoryBarrier", [_, _]) => Some(fence()),
        ("ControlBarrier", &[group, memory, _]) => {
            let kind = [SUB_GROUP, WORK_GROUP].iter().position(|&s| group.as_int() == Some(s))?;
            if memory.as_int().is_none_or(|scope| Some(scope) < group.as_int()) {
                fence();
            }
            Some(b.builtin(Builtin::Barrier, Type::void(), &[Value::i32(kind as u32)]))
        }
        (_, &[scope, value, operand]) if scope.as_int() == Some(SUB_GROUP) => {
            shuffle(name.strip_prefix("GroupNonUniform")?, value, operand)
        }
        _ => None,
    }
}
