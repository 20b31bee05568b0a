//! Gives device code the device's instances of `device_global` variables, instead of the host's.

use crate::ir::{Builder, Builtin, Module, Opcode, Type, Value, builtins};
use falx_image::{Kernel, Need};
use std::collections::{BTreeMap, HashSet};

/// By this call the header says that its argument is a `device_global`.
const MARK: &str = "__falx_device_global";

/// A variable that device code uses.
pub struct Variable {
    /// Its name in the host's module.
    symbol: String,
    /// Its name in images, where the private variables of different files must differ.
    identity: String,
}

/// Replaces the variables' addresses by calls of [`Builtin::Variable`], in a flattened copy of `host`.
pub fn replace(module: &Module, host: &Module) -> Vec<Variable> {
    let marks = module.calls(MARK);
    let found = sources(marks.iter().map(|mark| mark.operand(0)).collect());
    marks.into_iter().for_each(Value::erase);
    if found.is_empty() {
        return Vec::new();
    }

    let file = blake3::hash(&module.bitcode()).to_hex();
    let mut variables = Vec::new();
    for (symbol, variable) in found {
        let identity = match host.variable(&symbol).is_some_and(Value::has_local_linkage) {
            true => format!("{symbol}.{}", &file[..16]),
            false => symbol.clone(),
        };
        let name = module.add_c_string(&identity);
        replace_constant(module, variable, &|b| {
            b.builtin(Builtin::Variable, Type::pointer(), &[name])
        });
        variables.push(Variable { symbol, identity });
    }
    builtins::describe(module);
    module.run("function(early-cse),globaldce");
    variables
}

/// The variables, by name, that `pending` may point to.
fn sources(mut pending: Vec<Value>) -> BTreeMap<String, Value> {
    let (mut seen, mut found) = (HashSet::new(), BTreeMap::new());
    while let Some(pointer) = pending.pop() {
        if pointer.is_variable() {
            found.insert(pointer.name(), pointer);
        } else if (pointer.is(Opcode::LLVMPHI) || pointer.is(Opcode::LLVMSelect))
            && seen.insert(pointer)
        {
            pending.extend(pointer.operands());
        }
    }
    found
}

/// Computes `constant`, and the addresses that are made from it, at the start of each function that
/// uses them. What uses it in any other way is left for the checks to refuse.
pub fn replace_constant(module: &Module, constant: Value, compute: &dyn Fn(&Builder) -> Value) {
    for user in constant.users() {
        if user.is_instruction() {
            let value = compute(&Builder::at_start(user.block().function().entry()));
            for (index, _) in user.operands().iter().enumerate().filter(|use_| *use_.1 == constant)
            {
                user.set_operand(index, value);
            }
        } else if user.operation() == Some(Opcode::LLVMGetElementPtr) && user.operand(0) == constant
        {
            let (offset, _) = module.offset_terms(user);
            replace_constant(module, user, &|b| b.offset(compute(b), Value::i64(offset as u64)));
        } else if user.operation() == Some(Opcode::LLVMPtrToInt) {
            replace_constant(module, user, &|b| {
                b.cast(Opcode::LLVMPtrToInt, compute(b), user.ty())
            });
        }
    }
}

/// Makes room for the table of addresses in a kernel that uses variables, or whose imports may.
pub fn add_table(kernel: &mut Kernel) {
    if kernel.needs.variables().next().is_some() || !kernel.needs.imports.is_empty() {
        kernel.needs.items.push(Need::VariableTable);
        kernel.closure_size += 8;
    }
}

/// Defines in `host` the variables that only the `device`'s parse has emitted. The runtime takes
/// their first values from there.
pub fn define_missing(host: &Module, device: &Module, variables: &[Variable]) {
    let is_missing = |symbol: &str| host.variable(symbol).is_none();
    for Variable { symbol, .. } in variables.iter().filter(|v| is_missing(&v.symbol)) {
        let linkage = device.variable(symbol).expect("device code uses it").linkage();
        let part = device.clone();
        part.remove_assembly();
        part.strip_debug_info();
        part.internalize(|name| name == symbol);
        part.run("globaldce");
        host.link(part).expect("the two parses have the same options");
        host.variable(symbol).expect("it is linked in").relink(linkage);
    }
}

/// Keeps the variables in the host's module, until [`announce`] uses them.
pub fn keep(host: &Module, variables: &[Variable]) {
    if variables.is_empty() {
        return;
    }
    let announce = host.declare(ANNOUNCE, Type::void().function(&[Type::pointer()]));
    let b = Builder::at_end(announce.append_block());
    for (index, Variable { symbol, identity }) in (0..).zip(variables) {
        let object = host.variable(symbol).expect("the host has every variable of the device's");
        let arguments = [
            announce.parameters()[0],
            Value::i32(index),
            host.add_c_string(identity),
            object,
            Value::i64(host.size_of(object.content_type())),
            Value::i64(object.align().into()),
        ];
        b.call_named("falx_device_global_announce", Type::void(), &arguments);
    }
    b.ret(None);
}

/// The function that tells the runtime where the host's objects are, given the unit's image.
const ANNOUNCE: &str = "falx.announce";

/// Has the unit's guard call the function that [`keep`] has made.
pub fn announce(host: &Module) {
    let parts = (host.function(ANNOUNCE), host.function("falx.open"), host.variable("falx.image"));
    if let (Some(announce), Some(guard), Some(image)) = parts {
        announce.relink(crate::ir::Linkage::LLVMInternalLinkage);
        Builder::at_start(guard.entry()).call(announce, &[image]);
    }
}
