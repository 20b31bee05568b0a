//! Moves constant data to global memory, where the adapter puts it.

use super::entry;
use crate::ir::{Builder, Module, Opcode::*, Type, Value};
use crate::passes::{Context, constants};
use crate::targets::spirv::{Refusal, data::Data};
use falx_image::vulkan::{Constants, Dispatch};
use std::collections::HashMap;

pub fn gather(context: &Context, function: Value) -> Result<Constants, Refusal> {
    let module = &context.module;
    let mut tables = module.variables();
    tables.retain(|variable| variable.initializer().is_some());
    if let Some(&variable) = tables.iter().find(|variable| !variable.is_constant_variable()) {
        return Err(Refusal::of(variable));
    }
    let (mut all, mut starts) = (Constants::default(), HashMap::new());
    let mut pointers = Vec::new();
    for &table in &tables {
        let (align, size) = (table.align().max(8), module.size_of(table.content_type()).max(1));
        let data = Data::of(module, table.initializer().expect("it has one"), size as usize)?;
        let start = all.bytes.len().next_multiple_of(align as usize);
        all.align = all.align.max(align);
        all.bytes.resize(start, 0);
        all.bytes.extend(data.bytes);
        pointers.extend(data.pointers.into_iter().map(|(at, pointer)| (start + at, pointer)));
        starts.insert(table, start as u64);
    }
    for (at, pointer) in pointers {
        let (number, is_relative) =
            resolve(module, pointer, &starts).ok_or_else(|| Refusal::of(pointer))?;
        all.bytes[at..][..8].copy_from_slice(&number.to_le_bytes());
        all.relocations.extend(is_relative.then_some(at as u32));
    }

    let (instructions, b) = (function.instructions(), Builder::at_start(function.entry()));
    if !tables.is_empty() {
        let base = entry::read_dispatched(
            context,
            &b,
            Type::pointer(),
            std::mem::offset_of!(Dispatch, constants),
        );
        let moved = tables.iter().map(|table| (*table, b.offset(base, Value::i64(starts[table]))));
        constants::relocate(module, &b, &instructions, moved.collect());
        module.run("globaldce");
    }
    Ok(all)
}

/// A constant pointer as a number, and whether that counts from the start of the data.
fn resolve(module: &Module, pointer: Value, starts: &HashMap<Value, u64>) -> Option<(u64, bool)> {
    match pointer.operation() {
        None if pointer.is_blank() => Some((0, false)),
        None => Some((*starts.get(&pointer)?, true)),
        Some(LLVMGetElementPtr) => {
            let (base, is_relative) = resolve(module, pointer.operand(0), starts)?;
            Some((base.wrapping_add_signed(module.offset_terms(pointer).0), is_relative))
        }
        Some(LLVMIntToPtr) => Some((pointer.operand(0).as_int()? as u64, false)),
        _ => None,
    }
}
