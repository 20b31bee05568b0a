//! Lets kernels read a `const` global that has a constant value and a destructor.
//!
//! For the destructor's sake clang emits it as writable, so only debug information tells.

use crate::ir::{Module, Value};

pub fn freeze(module: &Module) {
    for variable in module.variables() {
        if !variable.is_constant_variable()
            && let Some(content) = variable.initializer()
            && variable.is_declared_const()
            && is_only_destroyed(variable)
        {
            let name = variable.name();
            variable.set_name("falx.destroyed");
            variable.replace_uses(module.add_constant(&name, content).aligned(variable.align()));
        }
    }
}

/// Whether all that the program's start does with it is to register its destructor.
fn is_only_destroyed(variable: Value) -> bool {
    let (mut pending, mut is_destroyed) = (variable.users(), false);
    while let Some(user) = pending.pop() {
        if !user.is_instruction() {
            pending.extend(if user.is_global() { Vec::new() } else { user.users() });
            continue;
        }
        let function = user.block().function().name();
        let is_in = |starts: &[&str]| starts.iter().any(|start| function.starts_with(start));
        if is_in(&["__cxx_global_var_init"]) {
            if user.callee_name().as_deref() != Some("__cxa_atexit") {
                return false;
            }
            is_destroyed = true;
        }
        is_destroyed |= is_in(&["__cxx_global_array_dtor", "__dtor_"]);
    }
    // One in a function is constructed there.
    is_destroyed && !variable.name().starts_with("_ZZ")
}
