//! Simplifies the work-item's loops for a GPU, and tells LLVM how far to unroll them.

use super::{Context, coarsen};
use crate::analysis::{cfg::Cfg, cost, provenance::Provenance, slice};
use crate::ir::{Opcode::*, Value};

/// LLVM cannot tell that the work-items of a thread keep apart, so whatever needs to know that an
/// access is undisturbed, such as keeping a sum in a register, happens while there is only one.
const HOIST: &str = "sroa,early-cse,correlated-propagation,instcombine,simplifycfg,\
    loop-mssa(loop-rotate,licm),instcombine,loop(indvars)";
const UNROLL: &str = "loop-unroll<O3;no-partial;no-runtime;no-peeling>,sroa,gvn,loop-mssa(licm),\
    correlated-propagation,instcombine,dse,simplifycfg,adce,lower-switch,mergereturn,loop-simplify,lcssa";
/// Each run of LLVM's pass leaves the loops that it makes to the next.
pub const UNROLL_REMAINDERS: &str =
    "function(loop-unroll<O1>,loop-unroll<O1>,early-cse,instcombine,simplifycfg)";

/// Longer code than this would lose more in the instruction cache than an array gains in registers.
const MAX_UNROLLED_INSTRUCTIONS: u64 = 4000;

/// Shows LLVM how large ids can get. It then drops signs, and divides in 32 bits.
pub fn bound_ids(context: &Context) {
    context.id_bounds([0, 1, 2]).for_each(|(id, end)| id.promise_below(end));
}

/// Leaves the work-item with canonical loops, and without those that are short or pin an array.
pub fn simplify(context: &Context) {
    let (work_item, machine) = (context.work_item(), context.machine());
    machine.run_on(work_item, HOIST);
    let pinning = Cfg::new(work_item).map_or(Vec::new(), |cfg| pinning_loops(context, &cfg));
    if !pinning.is_empty() && context.choose("arrays", 1, [0]) == 1 {
        pinning.into_iter().for_each(|branch| branch.hint_unroll(None));
    }
    machine.run_on(work_item, UNROLL);
}

pub fn has_any(function: Value) -> bool {
    Cfg::new(function).is_none_or(|cfg| !cfg.latch.is_empty())
}

fn closing_branch(cfg: &Cfg, header: usize) -> Value {
    cfg.blocks[cfg.latch[&header]].terminator()
}

fn body(cfg: &Cfg, header: usize) -> impl Iterator<Item = Value> {
    cfg.blocks[header..=cfg.latch[&header]].iter().flat_map(|block| block.instructions())
}

/// The last branches of the loops that keep private arrays out of registers, where every index must be
/// a constant. An array counts only if unrolling can free it, and does not make too much code.
fn pinning_loops(context: &Context, cfg: &Cfg) -> Vec<Value> {
    let instructions = context.work_item().instructions();
    let addresses: Vec<_> = instructions.iter().copied().filter_map(Provenance::address).collect();
    let is_small_array = |array: &Value| {
        array.is(LLVMAlloca)
            && context.module.variable_bytes(*array) <= cost::gpu::MAX_REGISTER_ARRAY_BYTES
    };
    let loops_of = |array: Value| {
        let sources =
            slice::in_registers(addresses.iter().copied().filter(|at| at.origin() == array));
        let is_unknown = |source: &Value| source.is(LLVMLoad) || source.builtin().is_some();
        let counters = sources.iter().filter(|source| source.is(LLVMPHI));
        let mut headers: Vec<_> = counters.filter_map(|phi| cfg.number(phi.block())).collect();
        headers.retain(|header| cfg.latch.contains_key(header));
        let is_short =
            |&header: &usize| unrolled_size(cfg, header, &headers) <= MAX_UNROLLED_INSTRUCTIONS;
        (!sources.iter().any(is_unknown) && headers.iter().all(is_short)).then_some(headers.clone())
    };
    let headers =
        instructions.iter().copied().filter(is_small_array).filter_map(loops_of).flatten();
    let branches = headers.map(|header| closing_branch(cfg, header));
    branches.filter(|branch| !branch.has_unroll_hint()).collect()
}

/// About how long a loop gets if those at `headers` are unrolled. Without a constant bound it is endless.
fn unrolled_size(cfg: &Cfg, header: usize, headers: &[usize]) -> u64 {
    let rounds = |header: usize| {
        let test = slice::in_registers(closing_branch(cfg, header).condition());
        let limits =
            test.iter().filter(|i| i.is(LLVMICmp) || i.is(LLVMPHI)).flat_map(|i| i.operands());
        let is_constant = !test.iter().any(|i| i.is(LLVMLoad) || i.builtin().is_some());
        let most = limits.filter_map(Value::as_int).map(i64::unsigned_abs).max();
        most.filter(|_| is_constant).map_or(u64::MAX, |most| most.max(2))
    };
    let size = |block: usize| {
        let own: usize = cfg.blocks[block].instructions().into_iter().map(coarsen::weight).sum();
        let around =
            cfg.loops_around(block).filter(|other| *other >= header && headers.contains(other));
        around.map(rounds).fold(own as u64, u64::saturating_mul)
    };
    (header..=cfg.latch[&header]).map(size).fold(0, u64::saturating_add)
}

/// Whether the launch has too few work-items to fill a GPU.
pub fn is_small(context: &Context) -> bool {
    let axes = 0..context.kernel.dimensions.into();
    axes.map(|axis| context.size_bound(axis)).fold(1, u64::saturating_mul)
        < cost::gpu::SPARSE_LAUNCH_ITEMS
}

/// The same, or the code is made for a launch that is too small for facts.
pub fn is_sparse(context: &Context) -> bool {
    is_small(context)
        || context.facts.is_none() && context.settings.is_some() && context.group_size.is_some()
}

/// Unrolls the innermost loops of all entry points further than LLVM does, which starts more
/// loads before any is waited for.
pub fn unroll(context: &Context, entries: &[Value]) {
    unroll_in_steps(context, entries, false);
}

/// The same, and if `is_sparse` for the rounds that remain too. Tells whether that leaves work for
/// [`UNROLL_REMAINDERS`] after the optimiser.
pub fn unroll_in_steps(context: &Context, entries: &[Value], is_sparse: bool) -> bool {
    let mut loops = Vec::new();
    for &entry in entries {
        context.machine().run_on(entry, "sroa,early-cse,simplifycfg,adce,loop-simplify");
        let Some(cfg) = Cfg::new(entry) else { continue };
        for (&header, &latch) in &cfg.latch {
            let branch = closing_branch(&cfg, header);
            let is_innermost = cfg.loop_of[header..=latch].iter().all(|&own| own == Some(header));
            if is_innermost && !branch.has_unroll_hint() {
                loops.push((branch, body(&cfg, header).map(coarsen::weight).sum::<usize>() as u32));
            }
        }
    }
    let rounds = |budget: u32, size: u32| {
        (budget / size).min(cost::gpu::MAX_UNROLLED_ROUNDS).checked_ilog2().map_or(1, |n| 1 << n)
    };
    let outcome = |budget| loops.iter().map(|&(_, size)| rounds(budget, size)).collect::<Vec<_>>();
    let mut budgets = cost::gpu::UNROLLED_INSTRUCTIONS.to_vec();
    budgets.retain(|&budget| outcome(budget).iter().any(|&rounds| rounds > 1));
    budgets.dedup_by_key(|&mut budget| outcome(budget));
    if budgets.is_empty() {
        return false;
    }
    // Too few threads to hide latency must have more loads in flight instead. A launch without
    // facts is as a rule too short to repay the longer compilation.
    let most = match () {
        () if is_small(context) || is_sparse && context.facts.is_some() => u32::MAX,
        () if !is_sparse && loops.iter().any(|&(branch, _)| is_ragged(branch)) => 0,
        () => cost::gpu::UNROLLED_INSTRUCTIONS[0],
    };
    let default = budgets.iter().copied().rfind(|&budget| budget <= most).unwrap_or(0);
    let budget = context.choose("unroll", default, [0].into_iter().chain(budgets));
    let mut has_remainders = false;
    for (branch, size) in loops {
        // A short loop runs only in the remainder, and few threads need that to be unrolled too.
        let smaller = |count: &u32| is_sparse.then_some(count / cost::gpu::REMAINDER_FACTOR);
        let counts = std::iter::successors(Some(rounds(budget, size)), smaller);
        let counts: Vec<_> = counts.take_while(|&count| count > 1).collect();
        has_remainders |= counts.len() > 1;
        if !counts.is_empty() {
            branch.hint_unroll_in_steps(&counts);
        }
    }
    has_remainders
}

/// Whether data decides when a loop ends, as in the rows of a sparse matrix. Most of those are short.
fn is_ragged(branch: Value) -> bool {
    let parameters = branch.block().function().parameters();
    let is_data = |own: Value| own.is(LLVMLoad) && !parameters.contains(&own.operand(0).origin());
    slice::in_registers(branch.condition()).into_iter().any(is_data)
}
