//! Lowers a kernel to a compute shader for Vulkan. `falx_image::vulkan` describes how it is launched.
//!
//! Up to legalising it goes much as for OpenCL. But a shader has pointers only into global memory,
//! no constant data, no maths library, and only branches that nest.

mod arguments;
mod arithmetic;
mod constants;
mod entry;
mod fma;
mod frame;
mod instructions;
pub mod matrices;
pub(super) mod memory;
mod ordering;
mod print;
pub(super) mod structure;

use super::groups::{self, Family};
use super::{ATOMICS, MAKE_REDUCIBLE, Refusal, barrier_loop, emit, helpers, legalise, lockstep};
use crate::Error;
use crate::analysis::{cfg::Cfg, locks};
use crate::ir::{Builtin, Type};
use crate::passes::{Capabilities, Context, atomics, gpu_loops, maths, position, read_only};
use falx_image::vulkan::{Features, RANGE_ITEMS, Shader, Vulkan};
use falx_image::{Binary, Document, KernelKind, Uses};

/// Drivers expect code that has been written for a GPU, so they unroll little. The passes at the end
/// let neighbouring accesses share an address, which a driver no longer sees as one.
const OPTIMISE: &str =
    "globaldce,default<O3>,function(separate-const-offset-from-gep,slsr,early-cse)";

pub fn capabilities(target: Vulkan) -> Capabilities {
    Capabilities {
        architecture: 0,
        max_group_items: target.max_group_items,
        // The addresses of private variables are made up.
        guaranteed_align: None,
        atomics: ATOMICS,
        unrolls_barrier_loops: true,
        spreads_phases: false,
        runs_stepwise: false,
        ends_groups_at_panics: false,
    }
}

pub fn lower(context: &Context, target: Vulkan) -> Result<Binary, Error> {
    let (Context { module, kernel, .. }, features) = (context, target.features);
    let explain = |refusal: Refusal| refusal.explain(context);
    super::refuse_clock(module, "Vulkan").map_err(explain)?;
    let (prints, uses_local_memory) =
        (module.uses(Builtin::Vprintf), module.uses(Builtin::LocalMemory));

    context.pass_then("helpers", helpers::inline, helpers::TIDY);
    context.try_pass("group-arrays", position::allocate_group_arrays)?;
    context.try_pass("atomics", atomics::expand)?;
    let groups = context.try_pass("collectives", |context| {
        groups::expand(context, target.sub_group_size, Family::NonUniform)
    })?;
    context.pass("printf", |_| print::link(module));
    context.pass("link-libraries", |_| module.link_text(include_str!("../../strings.ll")));
    context
        .llvm("scalarise", "always-inline,function(scalarizer,reassociate,early-cse,instcombine)");
    context.pass("approximate", arithmetic::approximate);
    context.pass("maths", maths::canonicalise);
    context.pass("read-only", read_only::mark);
    if features.contains(Features::LOCKSTEP) {
        context.pass("lockstep", |_| lockstep::weaken_barriers(module, ordering::semantics));
    }
    context.pass("barrier-loop", |_| barrier_loop::allow_failures(module));
    context.pass("barriers", |context| ordering::expand_barriers(context, &groups));
    context.pass("matrix-places", |_| matrices::load_places(module));
    context.pass("sequence", ordering::order_sequentially);
    context.pass("bound-ids", gpu_loops::bound_ids);
    context.pass("simplify-loops", gpu_loops::simplify);
    context.pass("formulas", |_| arithmetic::define_functions(module, features));
    let entry = context.wrap("wrap", |context| entry::add(context, &groups));
    // A processor has no latency to hide, and its driver is slow over long code.
    if !features.contains(Features::LOCKSTEP) {
        context.pass("unroll", |context| gpu_loops::unroll(context, &[entry]));
    }
    context.llvm("optimise", OPTIMISE);

    context.llvm("scalarise-again", "function(scalarizer,loop-simplify)");
    let spins = Cfg::new(entry).is_some_and(|cfg| locks::spins(&cfg));
    context.pass("refine", |_| {
        // Code that is compiled ahead of time must not need `double` only to print a `float`.
        let only_prints = prints && !kernel.needs.uses.contains(Uses::FP64);
        let lacking = if only_prints { Features::DOUBLE } else { Features::empty() };
        arithmetic::refine(module, entry, features - lacking)
    });
    context.try_pass("legalise-atomics", |_| {
        let sums = [
            (Features::ATOMIC_FLOAT_ADD, Type::float()),
            (Features::ATOMIC_DOUBLE_ADD, Type::double()),
        ];
        let atomics = legalise::Atomics {
            semantics: ordering::semantics,
            has_system_scope: false,
            has_sequential_order: false,
            has_extremes: false,
            sums: sums.iter().filter(|sum| features.contains(sum.0)).map(|sum| sum.1).collect(),
        };
        legalise::atomics(module, entry, &atomics).map_err(explain)
    })?;
    context.pass("legalise-operations", |_| legalise::operations(module, entry));
    context.llvm("make-reducible", MAKE_REDUCIBLE);
    context.try_pass("legalise-types", |_| legalise::types(module, entry).map_err(explain))?;
    context.llvm("tidy", "function(instsimplify,adce,infer-alignment),globaldce");

    let frame_bytes = context.pass("frame", |context| frame::add(context, entry));
    let constants = context
        .try_pass("constant-data", |context| constants::gather(context, entry).map_err(explain))?;
    let layout = context.pass("memory", |context| memory::place(context, entry, target));
    context.pass("instructions", |_| instructions::select(module, entry));
    // With a machine, LLVM would fill gaps by masked accesses.
    context.pass("merge-accesses", |_| {
        module.run("function(instsimplify,early-cse,dce,load-store-vectorizer,loop-simplify)")
    });
    context.pass("visit-copies", |_| matrices::visit_copies(entry));
    context.pass("repeat-elements", |_| memory::repeat_elements(entry));
    context.llvm("close-loops", "function(dce,lcssa)");
    let merges =
        context.try_pass("structure", |_| structure::build(module, entry).map_err(explain))?;
    context.stage("optimised")?;

    let group_items = match kernel.kind {
        KernelKind::NdRange => context.group_items(),
        // No driver can run a work-group of one in lockstep with another.
        KernelKind::Range if !spins => {
            // The others spread a small launch over more compute units.
            let [usual, others @ ..] =
                [1, 2, 4].map(|n| (RANGE_ITEMS / n).min(1 << target.max_group_items.ilog2()));
            Some(context.choose("group-items", usual, others))
        }
        _ => Some(1),
    };
    let code = context.generate(|| {
        let plan = emit::shader::Plan {
            features,
            pushed: &layout.pushed,
            merges: &merges,
            group_items: group_items.unwrap_or(groups.sub_group_size),
            has_sub_groups: groups.sub_group_size > 1,
        };
        let spirv =
            emit::shader::module(module, entry, plan).and_then(|code| code.assemble(context));
        let shader = Shader {
            spirv: spirv.map_err(explain)?,
            pushed: layout.pushed,
            reads_arguments: layout.reads_arguments,
            constants,
            group_items,
            frame_bytes,
            local_start: layout.local_start,
            uses_local_memory,
            prints,
        };
        Ok(shader.to_bytes())
    })?;
    let sub_group_size = groups.sub_group_size;
    Ok(Binary { code, entry: entry.name(), sub_group_size, ..Binary::default() })
}
