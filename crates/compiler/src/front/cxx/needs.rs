//! What the runtime must know about a flattened kernel or exported function.

use crate::ir::{Builtin, Module, Opcode, Type, Value};
use crate::passes::link::is_helper;
use falx_image::{Need, Needs, Uses};
use std::collections::BTreeSet;

pub fn of(function: Value, importable: &BTreeSet<String>) -> Needs {
    let mut uses = Uses::default();
    let mut imports = BTreeSet::new();
    let mut items = BTreeSet::new();
    for instruction in with_helpers(function).into_iter().flat_map(Value::instructions) {
        let name = instruction.callee_name().unwrap_or_default();
        let involves = |ty: Type| {
            instruction.inputs().iter().chain([&instruction]).any(|v| v.ty().scalar() == ty)
        };
        let is_atomic = instruction.is_atomic()
            || matches!(instruction.builtin(), Some(Builtin::Atomic | Builtin::CompareExchange));
        let features = [
            (Uses::ASSERT, instruction.is_call_of(Builtin::Fail)),
            (Uses::PRINTF, instruction.is_call_of(Builtin::Vprintf)),
            (Uses::FP16, involves(Type::half())),
            (Uses::FP64, involves(Type::double()) && !only_prints_a_float(instruction)),
            (Uses::ATOMIC64, is_atomic && (involves(Type::int(64)) || involves(Type::double()))),
        ];
        for (feature, _) in features.into_iter().filter(|(_, used)| *used) {
            uses |= feature;
        }
        if instruction.is_call_of(Builtin::Constant) {
            items.extend(instruction.operand(0).as_c_string().map(Need::Constant));
        }
        if instruction.is_call_of(Builtin::Variable) {
            items.extend(instruction.operand(0).as_c_string().map(Need::Variable));
        }
        if importable.contains(&name) {
            imports.insert(name);
        }
    }
    Needs { uses, imports: imports.into_iter().collect(), items: items.into_iter().collect() }
}

fn with_helpers(function: Value) -> Vec<Value> {
    let (mut all, mut done) = (vec![function], 0);
    while let Some(next) = all.get(done) {
        for callee in next.instructions().into_iter().filter_map(Value::callee) {
            if is_helper(callee) && !all.contains(&callee) {
                all.push(callee);
            }
        }
        done += 1;
    }
    all
}

/// Whether it is part of C's promotion of a `float` argument of `printf`, which a device without
/// `double` leaves out.
fn only_prints_a_float(instruction: Value) -> bool {
    let is_packed = |store: Value| {
        let prints = |user: &Value| user.is_call_of(Builtin::Vprintf);
        store.is(Opcode::LLVMStore) && store.operand(1).origin().users().iter().any(prints)
    };
    if instruction.is(Opcode::LLVMFPExt) {
        return instruction.users().into_iter().all(is_packed);
    }
    let is_float =
        |x: Value| x.is(Opcode::LLVMFPExt) || x.as_real().is_some_and(|x| f64::from(x as f32) == x);
    is_packed(instruction) && is_float(instruction.operand(0))
}

/// The offsets of the closure's fields that go straight into `__falx_steady`.
pub fn steady_fields(module: &Module, entry: Value, closure_size: u32) -> Vec<u32> {
    let closure = entry.parameters()[0];
    let offsets: BTreeSet<u32> = (entry.instructions().into_iter())
        .filter(|call| call.is_call_of(Builtin::Steady))
        .map(|call| call.operand(0))
        .filter(|value| value.is(Opcode::LLVMLoad))
        .filter_map(|load| module.constant_offset(load.operand(0), closure)?.try_into().ok())
        .filter(|&offset| closure_size.checked_sub(offset) >= Some(8))
        .collect();
    offsets.into_iter().collect()
}
