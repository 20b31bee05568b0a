//! Moves `work_group_static` variables to local memory, once for each kernel that uses them.

use super::device_global::replace_constant;
use crate::Error;
use crate::ir::{Builder, Builtin, Module, Opcode, Type, Value, builtins};
use std::collections::{BTreeSet, HashMap};

/// Whether `ty` is a `work_group_static`, or an array of them.
fn is_group_static(ty: Type) -> bool {
    let text = ty.to_string();
    let element = text.trim_start_matches(|c: char| c.is_ascii_digit() || "[ x".contains(c));
    element.starts_with("%\"class.sycl::_V1::ext::oneapi::experimental::work_group_static")
}

/// Numbers the variables. It comes before inlining, so that one in a block is one variable however
/// often its function is called, as if it were `static`.
pub fn number(module: &Module) {
    let globals = module.variables().into_iter().map(|global| (global, global.content_type()));
    let locals = (module.definitions().into_iter().flat_map(Value::instructions))
        .filter(|instruction| instruction.is(Opcode::LLVMAlloca))
        .map(|local| (local, local.allocated_type()));
    let mut verdicts = HashMap::new();
    let wanted =
        |&(_, ty): &(Value, Type)| *verdicts.entry(ty).or_insert_with(|| is_group_static(ty));
    let variables: Vec<_> = globals.chain(locals).filter(wanted).collect();
    for (number, (variable, ty)) in (0..).zip(variables) {
        // No work-item may begin its life, or clear it, behind the backs of the others.
        let is_intrinsic = |user: &Value| {
            user.is_instruction() && user.callee_name().is_some_and(|f| f.starts_with("llvm."))
        };
        variable.users().into_iter().filter(is_intrinsic).for_each(Value::erase);
        let arguments = [module.size_of(ty), variable.align().into(), number].map(Value::i64);
        replace_constant(module, variable, &|b| {
            b.builtin(Builtin::GroupStatic, Type::pointer(), &arguments)
        });
    }
}

/// Gives each flattened kernel one object for each number. An export would have objects of its own,
/// apart from those of the kernel and the other exports that it runs with, so it is refused.
pub fn allocate(module: &Module, exports: &BTreeSet<String>) -> Result<(), Error> {
    let mut objects = HashMap::new();
    for call in module.calls_of(Builtin::GroupStatic) {
        let function = call.block().function();
        if exports.contains(&function.name()) {
            return Err(Error::Unsupported(format!(
                "the SYCL_EXTERNAL function `{}` uses a work_group_static\n\
                 help: use it in the kernel, and pass the pointer",
                super::names::readable(&function.name())
            )));
        }
        let object = objects.entry((function, call.operand(2))).or_insert_with(|| {
            let b = Builder::at_start(function.entry());
            b.builtin(Builtin::GroupLocal, Type::pointer(), &call.arguments()[..2])
        });
        call.replace(*object);
    }
    builtins::describe(module);
    Ok(())
}
