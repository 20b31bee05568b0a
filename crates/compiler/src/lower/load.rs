//! Gets one kernel out of its image, as a single function with its imports inlined.

use super::{Job, WORK_ITEM, device_global, faults, group_memory, spaces, specialization};
use crate::builtins::entry_name;
use crate::ir::{Module, Opcode, Type, Value};
use crate::{Error, notes};
use falx_image::{Image, Kernel, KernelKind, abi};
use std::collections::{BTreeSet, HashSet};

/// Also returns the messages of the kernel's assertions.
pub fn kernel<'a>(job: &Job<'a>) -> Result<(Module, &'a Kernel, Vec<String>), Error> {
    let missing = || Error::BadInput(format!("the device image has no kernel {}", job.kernel));
    let kernel = job.image.kernels.get(job.kernel as usize).ok_or_else(missing)?;
    let entry = entry_name(job.kernel as usize);
    let module = extract(job.image, &entry)?;
    module.function(&entry).ok_or_else(missing)?.set_name(WORK_ITEM);
    let variables = link_imports(&module, kernel, job)?;
    notes::resolve(&module, |_| true);
    specialization::fold(&module, job.specialisation.map(|known| &known.constants));

    let work_item = module.function(WORK_ITEM).expect("it was just named");
    device_global::read_table(&module, work_item, kernel, &variables)?;
    group_memory::place(&module, kernel);
    spaces::answer(&module, kernel);
    for instruction in work_item.instructions() {
        // What `restrict` promises for one work-item does not hold in a loop over several.
        instruction.remove_metadata("alias.scope");
        instruction.remove_metadata("noalias");
        if instruction.callee_name().as_deref() == Some("llvm.experimental.noalias.scope.decl") {
            instruction.erase();
        }
    }
    if let Some(specialisation) = job.specialisation.filter(|_| kernel.kind == KernelKind::NdRange)
        && specialisation.fixes_groups()
    {
        let items = specialisation.group_size.iter().try_fold(1u32, |all, &n| all.checked_mul(n));
        if !items.is_some_and(|items| (1..=abi::MAX_CPU_GROUP_ITEMS).contains(&items)) {
            return Err(Error::BadInput("the kernel cannot have that work-group size".into()));
        }
        fold_steady_fields(&module, work_item, kernel, &specialisation.steady_values);
    }
    let fault_sites = faults::number(&module);
    Ok((module, kernel, fault_sites))
}

fn extract(image: &Image, function: &str) -> Result<Module, Error> {
    Module::extract(image.bitcode, function)
        .map_err(|why| Error::BadInput(format!("the device image's code is unreadable: {why}")))
}

/// Returns the `device_global` variables that the kernel needs with them.
fn link_imports<'a>(
    module: &Module,
    kernel: &'a Kernel,
    job: &Job<'a>,
) -> Result<BTreeSet<&'a str>, Error> {
    let mut variables: BTreeSet<_> = kernel.needs.variables().collect();
    let mut wanted = kernel.needs.imports.clone();
    let mut seen = HashSet::new();
    while let Some(symbol) = wanted.pop() {
        if !seen.insert(symbol.clone()) {
            continue;
        }
        let exporter = std::iter::once(job.image).chain(job.libraries).find_map(|image| {
            image
                .exports
                .iter()
                .find(|export| export.symbol == symbol)
                .map(|export| (image, export))
        });
        let Some((image, export)) = exporter else {
            return Err(Error::Unsupported(format!(
                "kernel `{}` calls the SYCL_EXTERNAL function `{}`, which nothing defines\n\
                 help: mark its definition SYCL_EXTERNAL too, and link the file that has it",
                kernel.name,
                crate::front::cxx::readable(&symbol),
            )));
        };
        variables.extend(export.needs.variables());
        wanted.extend_from_slice(&export.needs.imports);
        if module.function(&symbol).is_none_or(Value::is_declaration) {
            module.link(extract(image, &symbol)?).map_err(Error::BadInput)?;
        }
    }
    module.internalize(|name| name == WORK_ITEM);
    module.run("globaldce,always-inline,globaldce");
    match module.definitions().into_iter().find(|function| function.name() != WORK_ITEM) {
        None => Ok(variables),
        Some(function) => Err(Error::Unsupported(format!(
            "kernel `{}` calls `{}`, which is recursive through several files, and a device cannot \
             run that\nhelp: write the recursion as a loop with a stack of fixed size",
            kernel.name,
            crate::front::cxx::readable(&function.name()),
        ))),
    }
}

fn fold_steady_fields(module: &Module, work_item: Value, kernel: &Kernel, values: &[u64]) {
    let closure = work_item.parameters()[0];
    for load in work_item.instructions() {
        if load.is(Opcode::LLVMLoad)
            && load.ty() == Type::int(64)
            && let Some(offset) = module.constant_offset(load.operand(0), closure)
            && let Some(field) = kernel.steady_fields.iter().position(|&f| i64::from(f) == offset)
            && let Some(&value) = values.get(field)
        {
            load.replace(Value::i64(value));
        }
    }
}
