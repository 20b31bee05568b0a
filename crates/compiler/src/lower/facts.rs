//! Finds the closure's fields that are worth knowing, and folds in what a launch knows of them.

use super::origins::{Origins, Region};
use super::{Lowering, WORK_ITEM};
use crate::ir::{Builder, Module, Opcode::*, Value};
use crate::libm;
use falx_image::facts::{Fact, Facts, Field, FieldKind, Survey};
use falx_image::{Kernel, KernelKind};
use std::collections::{BTreeSet, HashSet};

fn work_item(module: &Module) -> Value {
    module.function(WORK_ITEM).expect("it is yet to be inlined")
}

/// The work-item's loads of pointers and integers from the closure.
pub fn field_loads(module: &Module) -> Vec<(Value, Field)> {
    let work_item = work_item(module);
    let closure = work_item.parameters()[0];
    let describe = |load: Value| {
        let offset = module.constant_offset(load.operand(0), closure)?.try_into().ok()?;
        let kind = match load.ty() {
            ty if ty.is_pointer() => FieldKind::Pointer,
            ty if ty.is_int() && [8, 16, 32, 64].contains(&ty.bits()) => {
                FieldKind::Integer { bytes: ty.bits() as u8 / 8 }
            }
            _ => return None,
        };
        Some((load, Field { offset, kind }))
    };
    work_item.instructions().into_iter().filter(|i| i.is(LLVMLoad)).filter_map(describe).collect()
}

pub fn survey(module: &Module, kernel: &Kernel) -> Survey {
    let instructions = work_item(module).instructions();
    let steering = sources(instructions.iter().flat_map(|&i| steering_inputs(i)));
    let feeds_maths = maths_sources(module);
    let is_worth_knowing = |&(load, field): &(Value, Field)| {
        let is_steady =
            kernel.kind == KernelKind::NdRange && kernel.steady_fields.contains(&field.offset);
        field.kind == FieldKind::Pointer
            || steering.contains(&load) && !feeds_maths.contains(&load) && !is_steady
    };
    let fields: BTreeSet<_> =
        field_loads(module).into_iter().filter(is_worth_knowing).map(|found| found.1).collect();
    Survey { fields: fields.into_iter().take(Survey::MAX_FIELDS).collect() }
}

/// The inputs that decide where an instruction goes or what it touches, or that make it slow.
fn steering_inputs(instruction: Value) -> Vec<Value> {
    match instruction.opcode() {
        Some(LLVMGetElementPtr) => instruction.operands(),
        Some(LLVMSwitch) => vec![instruction.operand(0)],
        _ if instruction.is_division() => vec![instruction.operand(1)],
        _ => instruction.condition().into_iter().collect(),
    }
}

/// What goes into maths functions. Of a constant, LLVM would compute those with the host's library,
/// and a result must not depend on the variant.
fn maths_sources(module: &Module) -> HashSet<Value> {
    let is_maths = |call: &Value| {
        let name = call.callee_name().unwrap_or_default();
        let name = name.strip_prefix("llvm.").unwrap_or(&name).split('.').next().unwrap_or("");
        matches!(name, "powi" | "sincos")
            || libm::Function::named(name).is_some_and(|function| function.intrinsic().is_none())
    };
    sources(work_item(module).instructions().into_iter().filter(is_maths))
}

/// The values that `ends` are computed from, without going through memory.
fn sources(ends: impl Iterator<Item = Value>) -> HashSet<Value> {
    let mut pending: Vec<_> = ends.collect();
    let mut found = HashSet::new();
    while let Some(value) = pending.pop() {
        if value.is_instruction() && found.insert(value) && !value.is(LLVMLoad) {
            pending.extend(value.inputs());
        }
    }
    found
}

pub fn fold(lowering: &Lowering) {
    let Some(Facts { global_size, fields }) = lowering.facts else { return };
    let module = &lowering.module;
    for (load, field) in field_loads(module) {
        let Some(&(_, fact)) = fields.iter().find(|known| known.0 == field) else { continue };
        match field.kind {
            FieldKind::Integer { .. } => restrict(load, fact),
            FieldKind::Pointer if fact.known != 0 => load.promise_alignment(Fact::ALIGN),
            FieldKind::Pointer => {}
        }
    }
    let feeds_maths = maths_sources(module);
    let axis_of = |call: Value| global_size.get(call.operand(0).as_int()? as usize).copied();
    for call in module.calls("__falx_global_size") {
        if let Some(size) = axis_of(call).filter(|_| !feeds_maths.contains(&call)) {
            restrict(call, size);
        }
    }
    separate_regions(lowering);
}

/// Shows LLVM the known bits of an integer.
fn restrict(value: Value, fact: Fact) {
    if let Some(exact) = fact.exact() {
        return value.replace(value.ty().constant(exact as i64));
    }
    let b = Builder::before(value.next().expect("it is no terminator"));
    let masked = b.and(value, value.ty().constant(!fact.known as i64));
    value.replace_uses(masked);
    masked.set_operand(0, value);
}

/// Tells LLVM which accesses cannot overlap. Unlike `restrict`, that holds across work-items.
fn separate_regions(lowering: &Lowering) {
    let origins = Origins::new(lowering);
    let place = |access: Value| Some((access, origins.of(Origins::address(access)?)?));
    let placed: Vec<_> =
        work_item(&lowering.module).instructions().into_iter().filter_map(place).collect();
    let all: BTreeSet<_> = placed.iter().flat_map(|(_, regions)| regions).copied().collect();
    let name = |region: &Region| format!("{region:?}");
    for (access, own) in &placed {
        let inside: Vec<_> = own.iter().map(name).collect();
        access.promise_regions(&inside, &all.difference(own).map(name).collect::<Vec<_>>());
    }
}
