//! Debug information in device code.
//!
//! An image keeps its source's line tables. Device code is always inlined and simplified, which
//! would lose the variables too. So at `-g -O0` each variable of the user's gets a *mirror*: a copy
//! that is brought up to date after each change, and that the debug information describes instead.

use crate::ir::{Block, Builder, Builtin, Line, Linkage, Module, Opcode, Type, Value};
use std::collections::HashSet;

/// A larger variable stays in memory itself, instead of being copied after each change.
const LARGEST_MIRROR: u64 = 256;

/// Whether a line is in the SYCL headers, falx's crate or a standard library.
fn is_library(line: &Line) -> bool {
    let path = line.path.to_string_lossy().replace('\\', "/");
    let in_crate = path.rsplit_once("/src/").and_then(|(root, _)| root.rsplit_once('/'));
    let is_falx = |(parent, name): (&str, &str)| {
        name == concat!("falx-", env!("CARGO_PKG_VERSION"))
            || name == "falx" && parent.ends_with("/crates")
    };
    ["/include/sycl/", "/include/c++/", "/rustc/", "/rustlib/src/"]
        .iter()
        .any(|part| path.contains(part))
        || in_crate.is_some_and(is_falx)
}

/// The lines of the user's own source that an instruction stems from, from the inside out.
pub fn users_lines(instruction: Value) -> impl Iterator<Item = Line> {
    instruction.lines().filter(|line| line.number != 0 && !is_library(line))
}

/// The first of those, or else a library's line.
pub fn users_line(instruction: Value) -> Option<Line> {
    users_lines(instruction).next().or_else(|| instruction.lines().find(|line| line.number != 0))
}

/// Gives mirrors to the variables of the user's unoptimised functions, before any pass has run.
pub fn add_mirrors(module: &Module) {
    for function in module.definitions() {
        let Some(subprogram) = function.subprogram() else { continue };
        if subprogram.line().is_none_or(|line| is_library(&line)) || subprogram.is_optimised() {
            continue;
        }
        let instructions = function.instructions();
        let mut seen = HashSet::new();
        let declared: Vec<_> = instructions.iter().flat_map(|i| i.declared_addresses()).collect();
        let calls: Vec<_> = instructions.into_iter().filter(|i| i.callee().is_some()).collect();
        for variable in declared.into_iter().filter(|&variable| seen.insert(variable)) {
            add_mirror(module, function, variable, &calls);
        }
        mark_exits(function);
    }
}

/// Marks the lines of `return`, `break` and `continue`, of which inlining would leave no code.
fn mark_exits(function: Value) {
    let returns = |block: Block| block.terminator().is(Opcode::LLVMRet);
    for block in function.blocks() {
        let exit = block.terminator();
        let jumps_away =
            matches!(block.successors()[..], [to] if returns(to) || block.first() == Some(exit));
        if let Some(line) = exit.lines().next().filter(|line| line.number != 0)
            && (returns(block) || jumps_away)
        {
            // Marks that differ are not merged.
            let b = Builder::before(exit);
            let mark =
                b.cast(Opcode::LLVMIntToPtr, Value::i64(line.number.into()), Type::pointer());
            b.builtin(Builtin::Keep, Type::void(), &[mark]).set_location_of(exit);
        }
    }
}

fn add_mirror(module: &Module, function: Value, variable: Value, calls: &[Value]) -> Option<()> {
    let parameter = function.parameters().into_iter().position(|own| own == variable);
    let ty = match parameter {
        Some(index) => function.passed_by_value(index)?,
        None if variable.is(Opcode::LLVMAlloca) => variable.allocated_type(),
        None => return None,
    };
    let size = module.size_of(ty);
    let body = function.entry().instructions().into_iter().find(|i| !i.is(Opcode::LLVMAlloca))?;
    if size > LARGEST_MIRROR {
        let after = if parameter.is_some() { body } else { variable.next()? };
        Builder::before(after).builtin(Builtin::Keep, Type::void(), &[variable]);
        return Some(());
    }

    // LLVM tracks a scalar's values instead of its memory, unless an access to it is volatile.
    let b = Builder::before(body);
    let mirror = b.variable(Type::int(8).array(size.max(8))).aligned(16);
    b.builtin(Builtin::Keep, Type::void(), &[b.load(Type::pointer(), mirror).make_volatile()]);
    let changes = changes(variable, calls);
    let users = variable.users();
    variable.replace_uses(mirror);
    for user in users {
        for (index, _) in user.operands().into_iter().enumerate().filter(|used| used.1 == mirror) {
            user.set_operand(index, variable);
        }
    }
    let update = |b: Builder| {
        let copy = b.copy_bytes(mirror, variable, size);
        [copy, b.builtin(Builtin::Keep, Type::void(), &[mirror])]
    };
    if parameter.is_some() {
        update(Builder::before(body));
    }
    for change in changes {
        let after = || Builder::at_start(change.block().successors()[0]);
        let added = update(change.next().map_or_else(after, Builder::before));
        added.into_iter().for_each(|added| added.set_location_of(change));
    }
    Some(())
}

/// The instructions that may change a variable. Once a lambda has captured it, any call may.
fn changes(variable: Value, calls: &[Value]) -> Vec<Value> {
    let (mut found, mut pending) = (Vec::new(), variable.users());
    let mut is_captured = false;
    while let Some(user) = pending.pop() {
        match user.opcode() {
            Some(Opcode::LLVMGetElementPtr) => pending.extend(user.users()),
            Some(Opcode::LLVMStore) if user.operand(0).origin() == variable => is_captured = true,
            Some(Opcode::LLVMStore | Opcode::LLVMCall | Opcode::LLVMInvoke) => found.push(user),
            _ => {}
        }
    }
    if is_captured {
        found.retain(|change| change.callee().is_none());
        found.extend(calls);
    }
    found
}

/// Keeps unoptimised `entries` in the host's code, where they never run. A debugger then knows their
/// lines and variables before any kernel is loaded. What only they use is cut off from other files.
pub fn keep_stand_ins(host: &Module, mut entries: Vec<Value>) {
    entries.retain(|entry| entry.subprogram().is_some_and(|own| !own.is_optimised()));
    if entries.is_empty() || host.triple().contains("windows") {
        return;
    }
    let needed = host.clone();
    needed.run("globaldce");
    for global in [host.functions(), host.variables()].concat() {
        let name = global.name();
        if name.is_empty()
            || name.starts_with("llvm.")
            || needed.function(&name).or(needed.variable(&name)).is_some()
        {
            continue;
        }
        match global.is_declaration() || global.linkage() == Linkage::LLVMAvailableExternallyLinkage
        {
            true => global.replace_uses(Type::pointer().zero()),
            false => global.relink(Linkage::LLVMInternalLinkage),
        }
    }
    for entry in entries {
        entry.relink(Linkage::LLVMWeakAnyLinkage);
        entry.hide();
        entry.set_name("falx.stand_in");
    }
}

/// Whether the code was compiled for a debugger to step through.
pub fn has_mirrors(module: &Module) -> bool {
    module.uses(Builtin::Keep)
}

/// Drops the debug information that an image has no use for.
pub fn trim(module: &Module) {
    if !has_mirrors(module) {
        module.run("strip-nonlinetable-debuginfo");
    }
}

/// Leaves the mirrors to the passes that follow, if any do.
pub fn release_mirrors(module: &Module) {
    for keep in module.calls_of(Builtin::Keep) {
        let kept = keep.operand(0);
        keep.erase();
        if kept.is(Opcode::LLVMLoad) && kept.is_volatile() {
            kept.erase();
        }
    }
}

/// Prepares for a debugger code that no pass will optimise: each marked line gets an instruction.
pub fn hand_over(module: &Module) {
    for mark in
        module.calls_of(Builtin::Keep).into_iter().filter(|keep| keep.operand(0).is_constant())
    {
        let b = Builder::before(mark);
        b.store(Type::int(8).zero(), b.variable(Type::int(8))).set_location_of(mark);
    }
    release_mirrors(module);
}

/// Makes the code what it would have been without mirrors.
pub fn remove_mirrors(module: &Module) {
    if has_mirrors(module) {
        release_mirrors(module);
        module.run(
            "strip-nonlinetable-debuginfo,function(sroa,early-cse,instcombine,sroa,\
                    early-cse,instcombine,simplifycfg),globaldce",
        );
    }
}
