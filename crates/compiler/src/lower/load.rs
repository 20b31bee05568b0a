//! Gets one kernel out of its image, as a single function with its imports inlined.

use super::{Job, WORK_ITEM, position};
use crate::Error;
use crate::builtins::{self, entry_name};
use crate::llvm::{Builder, Module, Opcode, Type, Value};
use falx_image::{Image, Kernel, KernelKind, abi};
use std::collections::HashSet;

/// Also returns the messages of the kernel's assertions.
pub fn kernel<'a>(job: &Job<'a>) -> Result<(Module, &'a Kernel, Vec<String>), Error> {
    let missing = || Error::BadInput(format!("the device image has no kernel {}", job.kernel));
    let kernel = job.image.kernels.get(job.kernel as usize).ok_or_else(missing)?;
    let entry = entry_name(job.kernel as usize);
    let module = extract(job.image, &entry)?;
    module.function(&entry).ok_or_else(missing)?.set_name(WORK_ITEM);
    link_imports(&module, kernel, job)?;

    let work_item = module.function(WORK_ITEM).expect("it was just named");
    for instruction in work_item.instructions() {
        // What `restrict` promises for one work-item does not hold in a loop over several.
        instruction.remove_metadata("alias.scope");
        instruction.remove_metadata("noalias");
        if instruction.callee_name().as_deref() == Some("llvm.experimental.noalias.scope.decl") {
            instruction.erase();
        }
    }
    if let Some(specialisation) = job.specialisation.filter(|_| kernel.kind == KernelKind::NdRange)
    {
        let items = specialisation.group_size.iter().try_fold(1u32, |all, &n| all.checked_mul(n));
        if !items.is_some_and(|items| (1..=abi::MAX_CPU_GROUP_ITEMS).contains(&items)) {
            return Err(Error::BadInput("the kernel cannot have that work-group size".into()));
        }
        fold_steady_fields(&module, work_item, kernel, &specialisation.steady_values);
    }
    let fault_sites = record_faults(&module);
    Ok((module, kernel, fault_sites))
}

fn extract(image: &Image, function: &str) -> Result<Module, Error> {
    Module::extract(image.bitcode, function)
        .map_err(|why| Error::BadInput(format!("the device image's code is unreadable: {why}")))
}

fn link_imports(module: &Module, kernel: &Kernel, job: &Job) -> Result<(), Error> {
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
                crate::outline::readable(&symbol),
            )));
        };
        wanted.extend_from_slice(&export.needs.imports);
        if module.function(&symbol).is_none_or(Value::is_declaration) {
            module.link(extract(image, &symbol)?).map_err(Error::BadInput)?;
        }
    }
    module.internalize(|name| name == WORK_ITEM);
    module.run("globaldce,always-inline,globaldce");
    match module.definitions().into_iter().find(|function| function.name() != WORK_ITEM) {
        None => Ok(()),
        Some(function) => Err(Error::Unsupported(format!(
            "kernel `{}` calls `{}`, which is recursive through several files, and a device cannot \
             run that\nhelp: write the recursion as a loop with a stack of fixed size",
            kernel.name,
            crate::outline::readable(&function.name()),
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

/// Makes each failed assertion fill in the launch's [`abi::Fault`] and leave the kernel. A trap
/// would poison a CUDA context, and on the CPU it would end the process.
fn record_faults(module: &Module) -> Vec<String> {
    let calls = module.calls(builtins::FAIL);
    let mut messages = Vec::new();
    let Some(first) = calls.first() else { return messages };

    let b = Builder::at_end(first.block().function().append_block());
    let (record, site) = (b.block(), b.variable(Type::int(32)));
    for call in calls {
        messages.push(call.operand(0).as_c_string().unwrap_or_else(|| "a check failed".into()));
        let block = call.block();
        let rest: Vec<_> = std::iter::successors(Some(call), |i| i.next()).collect();
        rest.into_iter().rev().for_each(Value::erase);
        b.move_to(block);
        b.store(Value::i32(messages.len() as u32), site);
        b.jump(record);
    }

    b.move_to(record);
    let fault = position::get(&b, "fault", Type::pointer());
    let relaxed = crate::llvm::Ordering::LLVMAtomicOrderingMonotonic;
    let claim = [fault, Value::i32(0), b.load(Type::int(32), site)];
    let is_first = b.equal(b.compare_exchange(claim, [relaxed; 2], ""), Value::i32(0));
    let note_work_item = || {
        for axis in 0..3 {
            let id = b.call_named("__falx_global_id", Type::int(64), &[Value::i32(axis)]);
            let offset = std::mem::offset_of!(abi::Fault, global_id) as u64 + 8 * u64::from(axis);
            b.store(id, b.offset(fault, Value::i64(offset)));
        }
        None
    };
    b.choose(is_first, note_work_item, || None);
    b.ret(None);
    builtins::describe(module);
    messages
}
