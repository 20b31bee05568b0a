//! Lowers a kernel to an object for x86-64 or for Arm.
//!
//! The work-item is first widened into a *step*, a function that runs one sub-group with a
//! work-item in each SIMD lane. The step is cut at its barriers into regions. A *driver* then loops
//! over work-groups, and in each region over their sub-groups.

mod architecture;
mod avx512;
mod deferred;
mod demote_atomics;
mod driver;
mod exchange;
mod explain;
mod halves;
mod lookahead;
pub mod matrix;
mod order;
mod panics;
mod partials;
mod private_memory;
mod regions;
mod rounding;
mod space;
mod split_masks;
mod step;
mod stepwise;
mod teams;
mod unroll_and_jam;
mod vector_maths;
mod width;
mod wrapper;

use crate::Error;
use crate::analysis::length;
use crate::ir::{Builder, Builtin, Module};
use crate::passes::atomics::{self, Scope};
use crate::passes::{
    Capabilities, Context, collectives, maths, non_uniform, phases, position, widen,
};
pub use architecture::machine;
use architecture::tune;
use falx_image::{Binary, Isa, Target, abi};
use partials::Partials;
use space::Space;
use step::{Layout, Step};
use width::{Basis, Width, Widths};

pub const CAPABILITIES: Capabilities = Capabilities {
    architecture: 1,
    max_group_items: abi::MAX_CPU_GROUP_ITEMS,
    guaranteed_align: None,
    atomics: atomics::Model {
        // One thread runs a whole work-group.
        scope_name: |scope| if scope == Scope::WorkGroup { "singlethread" } else { "" },
        fences: false,
    },
    unrolls_barrier_loops: true,
    spreads_phases: true,
    runs_stepwise: true,
    ends_groups_at_panics: true,
};

/// What is left to do once steps, which are optimised already, are inlined into the driver's loops. It takes
/// half the time of `default<O2>`, mostly by combining instructions twice and not eight times.
const OPTIMISE_WIDENED: &str = "always-inline,globaldce,function(\
    sroa,early-cse<memssa>,simplifycfg,instcombine,reassociate,\
    loop-mssa(loop-instsimplify,loop-simplifycfg,licm<no-allowspeculation>,loop-rotate,licm,simple-loop-unswitch),\
    simplifycfg,loop(loop-idiom,indvars,loop-deletion,loop-unroll-full),\
    sroa,gvn,sccp,jump-threading,correlated-propagation,dse,loop-unroll<O2>,\
    instcombine,vector-combine,loop-mssa(licm),adce,loop-sink,div-rem-pairs,\
    simplifycfg<switch-range-to-icmp;hoist-common-insts;sink-common-insts>)";

/// What the kernel may assume of the processor.
pub struct Cpu {
    pub isa: Isa,
}

/// [`step::build`] lists the passes that make each step, and [`stepwise::lower`] those for the
/// checker and for debuggers.
pub fn lower(
    context: &mut Context,
    cpu: &Cpu,
    lanes: Option<u32>,
    is_stepwise: bool,
) -> Result<Binary, Error> {
    if let Some(lanes) = lanes.filter(|lanes| !Target::CPU_LANES.contains(lanes)) {
        return Err(Error::BadInput(format!("the CPU device has no sub-groups of {lanes}")));
    }
    let team = context.pass("teams", |context| (!is_stepwise).then(|| teams::spread(context))?);
    context.pass("serialise-phases", phases::serialise);
    if let Some(team) = team {
        (context.group_size, context.spread) = (Some(team.size), team.size);
    }
    let context = &*context;
    let (module, machine, work_item) = (&context.module, context.machine(), context.work_item());
    let (length, demanded) = (length::of(work_item), width::demanded(context, cpu.isa, lanes));

    context.try_pass("group-arrays", position::allocate_group_arrays)?;
    context.try_pass("atomics", atomics::expand)?;
    context.pass("clock", |_| read_clock(module));
    if !is_stepwise {
        context.pass("settle-rounding", |context| rounding::settle(context, cpu.isa));
    }
    // From here on LLVM cannot compute a call with the host's library, in one variant and not another.
    context.pass("maths-forms", |context| {
        maths::canonicalise(context);
        maths::choose_forms(module, cpu)
    });
    if is_stepwise {
        return stepwise::lower(context, cpu, demanded.map_or(cpu.isa.lanes(), |own| own.lanes));
    }
    let space = &Space::arrange(context, cpu.isa);
    let (widths, deferred) =
        (Widths::of(context, space, cpu.isa), deferred::Deferred::find(context));
    let width = demanded.unwrap_or_else(|| widths.first(context));
    context.pass("bound-ids", |context| space.bound_ids(context));
    let partials = context.pass("partials", Partials::expand);
    context.pass("split-helpers", |_| widen::split_helper_calls(module));
    context.try_pass("collectives", |_| collectives::expand(module, &exchange::InTurn))?;
    context.pass("non-uniform", |_| {
        non_uniform::expand_for_lockstep(module, non_uniform::vote_by_lanes)
    });
    explain::without_plan(context);

    let steps = build_steps(context, cpu, space, width, deferred)?;
    if demanded.is_none() {
        widths.offer(context, steps[0].lanes, steps[0].gathers);
    }
    // A kernel that was not worth widening mostly has uneven loops, each of which would get a second
    // unpredictable exit if unrolled.
    let is_scalar = steps[0].lanes == 1 && {
        let other = demanded.is_none().then_some((width.lanes > 1).into());
        context.choose("vectorise-loops", (width.lanes == 1).into(), other) == 0
    };

    context.pass("define-partials", |_| partials.define(module));
    context.pass("helpers", |context| {
        widen::define_helpers(context, cpu, |helper| step::canonicalise(context, helper))
    });
    context.pass("vector-maths", |_| maths::define(module, cpu));
    let binary = context.pass("driver", |context| {
        let has_scouts =
            is_scalar && module.function(&steps[0].name).is_some_and(lookahead::wants_scouts);
        let binary = driver::add(context, space, &steps, deferred, team, has_scouts);
        module.internalize(|name| name == binary.entry);
        module.run("globaldce");
        tune(module, cpu.isa);
        binary
    });
    context.pass("optimise", |_| match steps[0].lanes {
        _ if is_scalar => machine.run_without_unrolling(module, "default<O2>"),
        1 => machine.run_vectorising(module, "default<O2>"),
        _ => machine.run(module, OPTIMISE_WIDENED),
    });
    if is_scalar {
        context.pass_then("look-ahead", lookahead::add, "function(mem2reg)");
    }
    if !cpu.isa.has_masks() {
        context.pass_then("split-masks", |_| split_masks::run(module, cpu.isa), "function(adce)");
    }
    if !cpu.isa.is_arm() {
        context.pass("promote-halves", |_| halves::promote(module));
    }
    if let Some(length) = length {
        context.pass("state-length", |_| {
            module.link_text(&format!("@{} = constant i32 {length}", abi::CPU_STEPS))
        });
    }
    Ok(Binary { code: emit(context, cpu.isa)?, ..binary })
}

/// A step for each layout that launches can have, all with the same lanes.
fn build_steps(
    context: &Context,
    cpu: &Cpu,
    space: &Space,
    mut width: Width,
    deferred: Option<deferred::Deferred>,
) -> Result<Vec<Step>, Error> {
    let mut steps = Vec::new();
    while let Some(&layout) = Layout::needed(context, space, width.lanes).get(steps.len()) {
        match step::build(context, cpu, space, layout, width, deferred)? {
            Ok(step) => steps.push(step),
            Err(lanes) => (steps, width.lanes) = (Vec::new(), lanes),
        }
        if width.basis == Basis::Guess {
            width.basis = Basis::Settled;
        }
    }
    Ok(steps)
}

fn emit(context: &Context, isa: Isa) -> Result<Vec<u8>, Error> {
    let (module, machine) = (&context.module, context.machine());
    if architecture::has_long_sve(isa) {
        context.pass("shorten-sve", |_| architecture::shorten_sve(module));
    }
    context.pass("bind-maths", |_| {
        maths::in_use(module).iter().for_each(|(function, symbol)| function.set_name(symbol))
    });
    context.stage("optimised")?;
    context.show("assembly", || {
        String::from_utf8_lossy(&machine.assembly(&module.clone()).unwrap_or_default()).into()
    });
    context.generate(|| machine.object(module).map_err(Error::Bug))
}

/// The time-stamp counter is one for all cores, so it serves every scope.
fn read_clock(module: &Module) {
    for call in module.calls_of(Builtin::Clock) {
        call.replace(Builder::before(call).call_named("llvm.readcyclecounter", call.ty(), &[]));
    }
}
