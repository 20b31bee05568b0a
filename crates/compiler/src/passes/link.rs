//! Gets one kernel out of its image, as a single function with its imports inlined.

use super::WORK_ITEM;
use crate::Error;
use crate::ir::builtins::entry_name;
use crate::ir::demangle::readable;
use crate::ir::{Builder, Builtin, Module, Value};
use falx_image::jit::Specialisation;
use falx_image::{Image, Kernel, Target};
use std::collections::{BTreeSet, HashSet};

/// Starts the name of a *helper*: a big function from numbers to a structure of numbers, which the
/// outliner has not inlined because it is called from many places.
pub const HELPER: &str = "falx.helper.";

pub fn is_helper(function: Value) -> bool {
    function.name().starts_with(HELPER)
}

/// What to lower.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    /// The image that holds the kernel.
    pub image: &'a Image<'a>,
    /// The kernel's index in that image.
    pub kernel: u32,
    /// Where to look for the `SYCL_EXTERNAL` functions that it imports, in this order.
    pub libraries: &'a [Image<'a>],
    /// What to lower it for.
    pub target: Target,
    /// The only launches that the result must work for.
    pub specialisation: Option<&'a Specialisation>,
}

/// A kernel that has left its image.
pub struct Linked<'a> {
    pub module: Module,
    pub kernel: &'a Kernel,

    pub needs: Totals<'a>,
}

/// What a kernel needs together with its imports.
pub struct Totals<'a> {
    /// The `device_global` variables.
    pub variables: BTreeSet<&'a str>,
    /// The bytes of the `group_local_memory` objects: the kernel's own, and then each import's.
    pub group_memory: u64,
}

impl<'a> Totals<'a> {
    pub fn of(kernel: &'a Kernel) -> Self {
        Self {
            variables: kernel.needs.variables().collect(),
            group_memory: kernel.needs.group_memory().unwrap_or(0),
        }
    }
}

pub fn kernel<'a>(job: &Job<'a>) -> Result<Linked<'a>, Error> {
    let missing = || Error::BadInput(format!("the device image has no kernel {}", job.kernel));
    let kernel = job.image.kernels.get(job.kernel as usize).ok_or_else(missing)?;
    let entry = entry_name(job.kernel as usize);
    let module = extract(job.image, &entry)?;
    module.function(&entry).ok_or_else(missing)?.set_name(WORK_ITEM);
    let needs = link_imports(&module, kernel, job)?;
    Ok(Linked { module, kernel, needs })
}

fn extract(image: &Image, function: &str) -> Result<Module, Error> {
    Module::extract(image.bitcode, function)
        .map_err(|why| Error::BadInput(format!("the device image's code is unreadable: {why}")))
}

fn link_imports<'a>(
    module: &Module,
    kernel: &'a Kernel,
    job: &Job<'a>,
) -> Result<Totals<'a>, Error> {
    let mut totals = Totals::of(kernel);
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
                readable(&symbol),
            )));
        };
        totals.variables.extend(export.needs.variables());
        wanted.extend_from_slice(&export.needs.imports);
        if module.function(&symbol).is_none_or(Value::is_declaration) {
            let import = extract(image, &symbol)?;
            for object in import.calls_of(Builtin::GroupLocal) {
                object.set_operand(
                    0,
                    Builder::before(object).add(object.operand(0), Value::i64(totals.group_memory)),
                );
            }
            module.link(import).map_err(Error::BadInput)?;
        }
        totals.group_memory += export.needs.group_memory().unwrap_or(0);
    }
    module.internalize(|name| name == WORK_ITEM);
    module.run("globaldce,always-inline,globaldce");
    match module.definitions().into_iter().find(|&f| f.name() != WORK_ITEM && !is_helper(f)) {
        None => Ok(totals),
        Some(function) => Err(Error::Unsupported(format!(
            "kernel `{}` calls `{}`, which is recursive through several files, and a device cannot \
             run that\nhelp: write the recursion as a loop with a stack of fixed size",
            kernel.name,
            readable(&function.name()),
        ))),
    }
}
