//! Refuses what a device cannot run, and shows how a kernel gets there.

use super::{addresses, captures, is_from, readable};
use crate::front::cxx::check::Offence;
use crate::ir::{Builder, Module, Opcode, Type, Value};
use crate::{Error, Frame, Rejection};
use falx_image::{Kernel, KernelKind};
use std::collections::BTreeSet;

/// `void (ptr)`: keeps the variable of an atomic operation in memory.
pub const PIN: &str = "__falx_pin";

/// Keeps the optimiser from making plain values of atomic variables, before they can be refused.
pub fn pin_atomics(module: &Module) {
    for atomic in module.definitions().into_iter().flat_map(Value::instructions) {
        let is_pinned = || atomic.next().and_then(Value::callee_name).as_deref() == Some(PIN);
        if atomic.is_atomic() && !atomic.is(Opcode::LLVMFence) && !is_pinned() {
            let address = atomic.access().map_or_else(|| atomic.operand(0), |access| access.0);
            let next = atomic.next().expect("it is no terminator");
            Builder::before(next).call_named(PIN, Type::void(), &[address]);
        }
    }
}

/// Reports the first offence of each flattened kernel.
pub fn run<'a>(
    module: &Module,
    kernels: impl Iterator<Item = (Value, &'a Kernel)>,
) -> Result<(), Error> {
    let reject = |(entry, kernel): (Value, &Kernel)| {
        let (instruction, deed, help) = first_offence(module, entry, kernel)?;
        let summary = format!("kernel `{}` {deed}, which a device cannot run", kernel.name);
        Some(Rejection { summary, chain: frames(instruction), help })
    };
    let rejections: Vec<_> = kernels.filter_map(reject).collect();
    if rejections.is_empty() { Ok(()) } else { Err(Error::Rejected(rejections)) }
}

fn first_offence(
    module: &Module,
    entry: Value,
    kernel: &Kernel,
) -> Option<(Value, String, &'static str)> {
    let mut instructions = entry.instructions();
    instructions.retain(|call| call.callee_name().as_deref() != Some(PIN));
    let offences =
        instructions.iter().filter_map(|&i| Some((i, Offence::of(i, &BTreeSet::new())?)));
    if let Some((instruction, offence)) = offences.min_by_key(|(_, offence)| offence.rank()) {
        let (deed, help) = describe(offence);
        return Some((instruction, deed, help));
    }
    if let Some(instruction) = captures::first_use_as_address(module, entry) {
        let help =
            "it points to the host's memory; capture the value itself, or put it in a `Buffer`";
        return Some((instruction, "follows a reference that it has captured".into(), help));
    }
    let has_groups = kernel.kind == KernelKind::NdRange;
    if let Some(instruction) = has_groups.then(|| addresses::first_between_phases(entry)).flatten()
    {
        let help = "it differs among the work-items of a group; move that code into a phase";
        return Some((
            instruction,
            "uses a variable's address as a number between phases".into(),
            help,
        ));
    }
    // Through these a phase could also change what the rest of its group's code sees.
    let atomic = instructions.into_iter().find(|instruction| instruction.is_atomic())?;
    let help = "use `falx::Atomic`, from `buffer.atomic()` or `local.atomic()`; for a vote, use `group.any`";
    Some((atomic, "uses the atomics or the locks of the standard library".into(), help))
}

fn describe(offence: Offence) -> (String, &'static str) {
    const ALLOCATE: &str = "use an array, local memory, or a `Buffer` made before the launch";
    const GUARD: &str =
        "move it out of the kernel, or keep it from devices with `if !falx::is_device()`";
    const BE_STATIC: &str = "use generics or a `match`, in place of `dyn` and `fn` pointers";
    match offence {
        Offence::Allocates(name) | Offence::Undefined(name) => match readable(&name) {
            name if is_from(&name, &["alloc", "__rustc"]) => ("allocates".into(), ALLOCATE),
            name => (format!("calls `{name}`"), GUARD),
        },
        Offence::Recursion(name) => (
            format!("calls the recursive function `{}`", readable(&name)),
            "write the recursion as a loop with a stack of fixed size",
        ),
        Offence::IndirectCall => ("calls through a pointer".into(), BE_STATIC),
        Offence::FunctionAddress(name) if name.contains("3fmt") => ("formats text".into(), GUARD),
        Offence::FunctionAddress(name) => {
            (format!("keeps the address of `{}`", readable(&name)), BE_STATIC)
        }
        Offence::Variable(name) => (
            format!("uses the host's variable `{}`", readable(&name)),
            "make it a `const`, or copy its value to a local variable and capture that",
        ),
        Offence::Assembly => {
            ("uses assembly or an intrinsic of the host's processor".into(), GUARD)
        }
        Offence::Throws | Offence::VariableArray | Offence::LongDouble => {
            ("uses a feature that only the host has".into(), GUARD)
        }
    }
}

/// Leaves out the `falx` crate's own way to the user's code, and `core`'s way into closures.
fn frames(instruction: Value) -> Vec<Frame> {
    let frame = |place: crate::ir::SourcePlace| {
        let function = readable(&place.function);
        let is_plumbing =
            is_from(&function, &["falx"]) || function.starts_with("core::ops::function");
        // The paths of the standard library and of downloaded crates start with a hash.
        let file =
            place.file.split_once("/library/").filter(|(root, _)| root.starts_with("/rustc/"));
        let file = file.or_else(|| place.file.split_once("/registry/src/")?.1.split_once('/'));
        let line = Some(format!("{}:{}", file.map_or(&*place.file, |(_, file)| file), place.line));
        (!is_plumbing).then_some(Frame { function, line })
    };
    instruction.inlining_chain().into_iter().filter_map(frame).collect()
}
