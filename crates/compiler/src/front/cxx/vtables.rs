//! Lets kernels make objects that have virtual functions or virtual bases.
//!
//! No virtual call survives in device code, so of a class's table only the offsets matter.

use crate::ir::{Module, Opcode, Value};

/// Where an object points into the table of a class without virtual bases.
const FIRST_FUNCTION: i64 = 16;

/// Replaces the tables that flattened code still refers to by ones without addresses.
pub fn keep_offsets(module: &Module) {
    let is_table = |table: &Value| ["_ZTV", "_ZTC"].iter().any(|s| table.name().starts_with(s));
    let tables: Vec<_> = module.variables().into_iter().filter(is_table).collect();
    for &table in &tables {
        if let Some(bytes) = offsets(module, table) {
            table.replace_uses(module.add_constant("falx.vtable", Value::bytes(&bytes)).aligned(8));
        }
    }
    if !tables.is_empty() {
        module.run("globaldce");
    }
}

/// `None` if the offsets of virtual bases are in another translation unit.
fn offsets(module: &Module, table: Value) -> Option<Vec<u8>> {
    let mut bytes = vec![0; module.size_of(table.content_type()) as usize];
    let Some(content) = table.initializer() else {
        let is_first = |user: Value| {
            user.operation() == Some(Opcode::LLVMGetElementPtr)
                && module.offset_terms(user).0 == FIRST_FUNCTION
        };
        return table.users().into_iter().any(is_first).then_some(bytes);
    };
    // An array for each base, in which an offset is a number cast to a pointer.
    let mut start = 0;
    for array in content.operands() {
        for (slot, entry) in bytes[start..].chunks_mut(8).zip(array.operands()) {
            let is_address = entry.is_function() || entry.is_variable();
            let number = (!is_address).then(|| entry.operands().first()?.as_int()).flatten();
            slot.copy_from_slice(&number.unwrap_or(0).to_le_bytes());
        }
        start += module.size_of(array.ty()) as usize;
    }
    Some(bytes)
}
