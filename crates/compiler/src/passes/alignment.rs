//! Aligns the closure, private variables and constants at run time, where their types ask for more
//! than a target can be relied on to give.

use super::{Context, constants};
use crate::analysis::provenance::address_escapes;
use crate::ir::{Builder, Module, Opcode::*, Type, Value};
use falx_image::abi::MEMORY_ALIGN;

/// An object whose address is only ever dereferenced cannot tell, and stays where it is.
pub fn enforce(context: &Context) {
    let Some(guaranteed) = context.capabilities.guaranteed_align else { return };
    let Context { module, kernel, .. } = context;
    let work_item = context.work_item();
    let closure = work_item.parameters()[0];
    if kernel.closure_align > guaranteed && address_escapes(closure) {
        let (b, bytes) = (Builder::at_start(work_item.entry()), kernel.closure_size.into());
        let copy = b.variable(Type::int(8).array(bytes)).aligned(kernel.closure_align);
        closure.replace_uses(copy);
        b.copy_bytes(copy, closure, bytes);
    }
    // Realigning one erases other instructions.
    let mut variables = work_item.instructions();
    variables.retain(|value| value.is(LLVMAlloca));
    for variable in variables {
        if variable.align() > guaranteed && address_escapes(variable) {
            realign(module, variable, guaranteed);
        }
    }
    let mut tables = module.variables();
    tables.retain(|&table| {
        table.is_constant_variable()
            && table.align() > MEMORY_ALIGN as u32
            && address_escapes(table)
    });
    constants::make_private(module, work_item, &tables);
}

/// Replaces a variable by an aligned place in a larger one, and returns that.
pub fn realign(module: &Module, variable: Value, guaranteed: u32) -> Value {
    variable.users().into_iter().filter(|user| user.marks_lifetime()).for_each(Value::erase);
    let (b, align) = (Builder::before(variable), u64::from(variable.align()));
    let room = Type::int(8).array(module.variable_bytes(variable) + align);
    let place = b.align_up(b.variable(room).aligned(guaranteed), align);
    variable.replace(place);
    place
}
