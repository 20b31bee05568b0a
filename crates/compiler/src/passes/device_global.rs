//! Reads the addresses of `device_global` variables from the table that ends a kernel's closure.

use super::Context;
use crate::Error;
use crate::ir::{Builder, Builtin, Type, Value};
use std::collections::BTreeSet;

/// `variables` are those of the kernel and of all that it imports, in the table's order.
pub fn read_table(context: &Context, variables: &BTreeSet<&str>) -> Result<(), Error> {
    let (module, kernel, work_item) = (&context.module, context.kernel, context.work_item());
    let calls = module.calls_of(Builtin::Variable);
    if calls.is_empty() {
        return Ok(());
    }
    let field = kernel.variable_table().ok_or_else(|| {
        Error::Unsupported(format!(
            "kernel `{}` reaches a device_global, and an older falx compiled it\n\
             help: compile the kernel's file again",
            kernel.name
        ))
    })?;
    // Before any store, no target needs to prove that the table stays as it is.
    let b = Builder::at_start(work_item.entry());
    let align = 1 << (field | kernel.closure_align | 8).trailing_zeros();
    let field = b.offset(work_item.parameters()[0], Value::i64(field.into()));
    let table = b.load(Type::pointer(), field).aligned(align);
    let entry = |index: u64| b.load(Type::pointer(), b.offset(table, Value::i64(8 * index)));
    let addresses: Vec<_> = variables.iter().zip((0..).map(entry)).collect();
    for call in calls {
        let identity = call.operand(0).as_c_string();
        let found = addresses.iter().find(|(name, _)| Some(**name) == identity.as_deref());
        let unlisted = || Error::BadInput("the device image does not list a variable".into());
        call.replace(found.ok_or_else(unlisted)?.1);
    }
    module.run("globaldce");
    Ok(())
}
