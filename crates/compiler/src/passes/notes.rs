//! Tells any function of a kernel what only the kernel's closure knows, such as its offset.
//!
//! The headers note such values in numbered slots of the work-item's own, and recall them by number.

use crate::ir::{Builder, Builtin, Module, Type, Value};
use std::collections::HashMap;

/// Drops the notes if nothing in `module` recalls one. All that its kernels call must be there.
pub fn drop_unread(module: &Module) {
    if !module.uses(Builtin::Recall) {
        module.calls_of(Builtin::Note).into_iter().for_each(Value::erase);
    }
}

/// Makes the slots variables, in the flattened functions that `is_whole_kernel` accepts.
pub fn resolve(module: &Module, is_whole_kernel: impl Fn(Value) -> bool) {
    let calls = |name| {
        let all = module.calls_of(name).into_iter();
        all.filter(|call| is_whole_kernel(call.block().function())).collect::<Vec<_>>()
    };
    let slot = |call: Value| (call.block().function(), call.operand(0).as_int());
    let (notes, recalls) = (calls(Builtin::Note), calls(Builtin::Recall));
    if notes.is_empty() && recalls.is_empty() {
        return;
    }
    let mut variables = HashMap::new();
    for note in notes {
        let b = Builder::before(note);
        let variable = variables.entry(slot(note)).or_insert_with(|| b.variable(Type::int(64)));
        b.store(note.operand(1), *variable);
        note.erase();
    }
    for recall in recalls {
        let load = |&variable| Builder::before(recall).load(Type::int(64), variable);
        recall.replace(variables.get(&slot(recall)).map_or(recall.operand(1), load));
    }
    module.run("function(mem2reg,early-cse,instsimplify,simplifycfg,dce)");
}
