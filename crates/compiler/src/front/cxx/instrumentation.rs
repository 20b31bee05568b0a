//! Keeps the host's coverage and ThreadSanitizer truthful about a unit that uses SYCL.

use super::names;
use crate::ir::{Builder, Linkage, Module, Opcode, Type, Value};

/// Drops the code that only kernels reach. Its coverage records stay, so clang must know its
/// functions as ones that are never called.
pub fn drop_dead_code(module: &Module) {
    const UNUSED: &str = "__llvm_coverage_names";
    if module.variable("__llvm_coverage_mapping").is_some()
        && let Some(anywhere) = module.definitions().first().map(|f| Builder::at_start(f.entry()))
    {
        let needed = module.clone();
        needed.run("globaldce");
        let is_dropped =
            |name: String| name.starts_with("__profn_") && needed.variable(&name).is_none();
        let mut names: Vec<_> =
            module.variables().into_iter().filter(|v| is_dropped(v.name())).collect();
        if let Some(old) = module.variable(UNUSED) {
            let listed = old.initializer().map(Value::operands).unwrap_or_default();
            names.extend(listed.into_iter().filter(|name| !is_dropped(name.name())));
            old.delete_variable();
        }
        let list = anywhere.compose(Type::pointer().array(names.len() as u64), names);
        module.add_constant(UNUSED, list).relink(Linkage::LLVMExternalLinkage);
    }
    module.run("globaldce");
}

/// ThreadSanitizer cannot see the runtime's locks. So it is told that all which happens before a
/// thread enters the runtime comes before all that happens after any thread leaves it.
pub fn synchronise_with_runtime(module: &Module) {
    const TOKEN: &str = "__falx_tsan_token";
    if !module.definitions().into_iter().any(|function| function.has_attribute("sanitize_thread")) {
        return;
    }
    // Every library of the process must have the same one.
    module.link_text(&format!("@{TOKEN} = weak global i8 0"));
    let token = module.variable(TOKEN).expect("it was just defined");
    let tell = |b: Builder, what| _ = b.call_named(what, Type::void(), &[token]);
    let enter = |before: Value| tell(Builder::before(before), "__tsan_release");
    let leave = |before: Value| tell(Builder::before(before), "__tsan_acquire");
    let after_phis = |first: Vec<Value>| first.into_iter().find(|i| !i.is(Opcode::LLVMPHI));
    for function in module.functions() {
        let name = function.name();
        if function.is_declaration() && name.starts_with("falx_") {
            for call in function.calls() {
                enter(call);
                let normal = || after_phis(call.block().successors()[0].instructions());
                call.next().or_else(normal).into_iter().for_each(leave);
            }
        } else if !function.is_declaration()
            && names::is_sycl(&name)
            && function.users().len() > function.calls().len()
        {
            // The runtime calls it back.
            function.entry().first().into_iter().for_each(leave);
            function.instructions().into_iter().filter(|i| i.is(Opcode::LLVMRet)).for_each(enter);
        }
    }
}
