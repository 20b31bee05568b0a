//! Lets kernels read a `const` global that has a constant value and a destructor.
//!
//! For the destructor's sake clang emits it as writable, so only debug information tells.

use crate::ir::{Module, Opcode, Value};

pub fn freeze(module: &Module) {
    for variable in module.variables() {
        if !variable.is_constant_variable()
            && let Some(content) = variable.initializer()
            && variable.is_declared_const()
            && (is_only_destroyed(variable) || skip_registration(module, variable).is_some())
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
    is_destroyed && !variable.name().starts_with("_ZZ")
}

/// Has a `static` in a function count as initialised, if all that its guard protects is the
/// registration of its destructor.
fn skip_registration(module: &Module, variable: Value) -> Option<()> {
    let guard = module.variable(&format!("_ZGV{}", variable.name().strip_prefix("_Z")?))?;
    let calls = |call: &Value, name: &str| call.callee_name().as_deref() == Some(name);
    let acquire = guard.users().into_iter().find(|user| calls(user, "__cxa_guard_acquire"))?;
    let [register, release, _] = acquire.block().successors().first()?.instructions()[..] else {
        return None;
    };
    let registers = calls(&register, "__cxa_atexit") || calls(&register, "atexit");
    (registers && calls(&release, "__cxa_guard_release")).then(|| {
        let tests = guard.users().into_iter().filter(|user| user.is(Opcode::LLVMLoad));
        tests.for_each(|test| test.replace(test.ty().constant(1)));
    })
}
