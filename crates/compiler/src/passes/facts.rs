//! Finds the closure's fields that are worth knowing, and folds in what a launch knows of them.

use super::Context;
use crate::analysis::provenance::{self, Provenance, Region};
use crate::analysis::slice;
use crate::ir::{Builder, Builtin, Opcode::*, Value, libm};
use falx_image::KernelKind;
use falx_image::facts::{Fact, Facts, Field, FieldKind, Survey};
use std::collections::{BTreeSet, HashSet};

pub fn survey(context: &Context) -> Survey {
    let (module, kernel, work_item) = (&context.module, context.kernel, context.work_item());
    let instructions = work_item.instructions();
    let steering = sources(instructions.iter().flat_map(|&i| steering_inputs(i)));
    let feeds_maths = maths_sources(work_item);
    let is_worth_knowing = |&(load, field): &(Value, Field)| {
        let is_steady =
            kernel.kind == KernelKind::NdRange && kernel.steady_fields.contains(&field.offset);
        field.kind == FieldKind::Pointer
            || steering.contains(&load) && !feeds_maths.contains(&load) && !is_steady
    };
    let fields: BTreeSet<_> = provenance::field_loads(module, work_item)
        .into_iter()
        .filter(is_worth_knowing)
        .map(|found| found.1)
        .collect();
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
fn maths_sources(work_item: Value) -> HashSet<Value> {
    let is_maths = |call: &Value| {
        let name = call.callee_name().unwrap_or_default();
        let name = name.strip_prefix("llvm.").unwrap_or(&name).split('.').next().unwrap_or("");
        matches!(name, "powi" | "sincos")
            || libm::Function::named(name).is_some_and(|function| function.intrinsic().is_none())
    };
    sources(work_item.instructions().into_iter().filter(is_maths))
}

fn sources(ends: impl Iterator<Item = Value>) -> HashSet<Value> {
    slice::in_registers(ends).into_iter().collect()
}

pub fn fold(context: &Context) {
    let Some(Facts { global_size, fields }) = context.facts else { return };
    let (module, work_item) = (&context.module, context.work_item());
    for (load, field) in provenance::field_loads(module, work_item) {
        let Some(&(_, fact)) = fields.iter().find(|known| known.0 == field) else { continue };
        match field.kind {
            FieldKind::Integer { .. } => restrict(load, fact),
            FieldKind::Pointer if fact.known != 0 => load.promise_alignment(Fact::ALIGN),
            FieldKind::Pointer => {}
        }
    }
    let feeds_maths = maths_sources(work_item);
    let axis_of = |call: Value| global_size.get(call.operand(0).as_int()? as usize).copied();
    for call in module.calls_of(Builtin::GlobalSize) {
        if let Some(size) = axis_of(call).filter(|_| !feeds_maths.contains(&call)) {
            restrict(call, size);
        }
    }
    separate_regions(context);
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
fn separate_regions(context: &Context) {
    let provenance = context.provenance();
    let place = |access: Value| Some((access, provenance.of(Provenance::address(access)?)?));
    let placed: Vec<_> = context.work_item().instructions().into_iter().filter_map(place).collect();
    let all: BTreeSet<_> = placed.iter().flat_map(|(_, regions)| regions).copied().collect();
    let name = |region: &Region| format!("{region:?}");
    for (access, own) in &placed {
        let inside: Vec<_> = own.iter().map(name).collect();
        access.promise_regions(&inside, &all.difference(own).map(name).collect::<Vec<_>>());
    }
}

/// What `restrict` promises for one work-item does not hold in a loop over several.
pub fn drop_restrict(context: &Context) {
    for instruction in context.work_item().instructions() {
        instruction.remove_metadata("alias.scope");
        instruction.remove_metadata("noalias");
        if instruction.callee_name().as_deref() == Some("llvm.experimental.noalias.scope.decl") {
            instruction.erase();
        }
    }
}
