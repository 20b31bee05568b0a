//! Lowers a kernel to SPIR-V: here for OpenCL devices, and in [`vulkan`] for Vulkan's.
//!
//! LLVM's own SPIR-V back end needs IR whose pointers already have address spaces, and ends the
//! process on much that ordinary C++ gives it. So the kernel is brought down to one function of
//! plain scalars, and `emit` translates that instruction by instruction.

mod data;
mod dispatch;
mod emit;
mod entry;

mod barrier_loop;
mod groups;
mod helpers;
mod instruction;
mod legalise;
mod lockstep;
mod narrow;
mod peeling;
mod pinning;
mod print;
mod rare;
mod spaces;
mod strides;
mod unaligned;
pub mod vulkan;
mod width;

use crate::Error;
use crate::analysis::cfg::Cfg;
use crate::analysis::locks;
use crate::ir::real::Real;
use crate::ir::{Builder, Builtin, Module, Opcode, Type};
use crate::passes::atomics::{self, Scope};
use crate::passes::{Capabilities, Context, alignment, constants, maths, position};
use falx_image::Binary;
use falx_image::spirv::{Arguments, Features, Spirv};
use spirv::MemorySemantics;

const ATOMICS: atomics::Model = atomics::Model {
    scope_name: |scope| match scope {
        Scope::WorkGroup => "workgroup",
        Scope::Device => "device",
        Scope::System => "",
    },
    fences: false,
};

/// The driver optimises again, for its own device. These passes use what does not survive in
/// SPIR-V, such as which types can alias. None of them threads jumps, which can make a loop
/// irreducible, or unrolls for speed, which the driver must then undo to vectorise.
const OPTIMISE: &str = "globaldce,function(sroa,early-cse<memssa>,instcombine,simplifycfg,\
    reassociate,loop-mssa(licm,loop-rotate,licm),simplifycfg,instcombine,\
    loop(loop-deletion,loop-unroll-full),sroa,gvn,sccp,instcombine,memcpyopt,dse,\
    loop-mssa(licm),adce,simplifycfg,instcombine),globaldce";

/// `instcombine` would undo much of legalising, so it runs no more.
const MAKE_REDUCIBLE: &str = "function(instsimplify,simplifycfg,lower-switch,\
    fix-irreducible,loop-simplify,unreachableblockelim)";

pub fn capabilities(target: Spirv) -> Capabilities {
    Capabilities {
        architecture: 0,
        max_group_items: target.max_group_items,
        // The closure arrives as an array of words.
        guaranteed_align: Some(8),
        atomics: ATOMICS,
        // Intel's compiler for CPUs takes three to twelve times as long over a kernel that has
        // them, because of the barriers that they add, and its code is no faster for them.
        unrolls_barrier_loops: !target.features.contains(Features::DOUBLE_WIDTH),
        spreads_phases: false,
        runs_stepwise: false,
        ends_groups_at_panics: false,
    }
}

pub fn lower(context: &Context, target: Spirv) -> Result<Binary, Error> {
    let (module, explain) = (&context.module, |refusal: Refusal| refusal.explain(context));
    refuse_clock(module, "OpenCL").map_err(explain)?;
    context.pass_then("helpers", helpers::inline, helpers::TIDY);
    context.try_pass("group-arrays", position::allocate_group_arrays)?;
    context.try_pass("atomics", atomics::expand)?;
    context.pass("alignment", alignment::enforce);
    let groups = context.try_pass("collectives", |context| {
        groups::expand(context, target.sub_group_size, groups::Family::Uniform)
    })?;
    context.try_pass("printf", |_| print::expand(module, target.features).map_err(explain))?;
    context.pass("link-libraries", |_| module.link_text(include_str!("../strings.ll")));
    context.llvm("scalarise", "always-inline,function(scalarizer)");
    context.pass("maths", maths::canonicalise);
    context.pass("small-powers", |_| maths::expand_small_powers(module));
    context.pass("sign-gamma", |_| sign_gamma(module));
    let is_vectorised = target.features.contains(Features::DOUBLE_WIDTH);
    if is_vectorised {
        context.pass("lockstep", |_| lockstep::order_without_fences(module));
    }
    context.pass("barrier-loop", |context| barrier_loop::build(context, target));
    context.pass("barriers", |_| {
        groups::expand_barriers(module, &groups, |_| {
            instruction::semantics(MemorySemantics::SEQUENTIALLY_CONSISTENT)
        })
    });
    let entry = context.wrap("wrap", |context| {
        let entry = entry::add(context, target, &groups);
        module.internalize(|name| name == entry.name());
        entry
    });
    context.llvm("optimise", OPTIMISE);
    // Addresses in constant data take operations that come with variables in global memory. Mesa
    // has neither.
    let holds_addresses = target.features.contains(Features::GENERIC);
    context.pass("tables", |_| constants::build_tables(module, entry, holds_addresses));

    context.llvm("scalarise-again", "function(scalarizer,loop-simplify)");
    if is_vectorised {
        context.pass("fuse-halves", |_| fuse_halves_as_floats(module));
        context.pass("join-narrow", |_| narrow::join_accesses(module, entry));
        let arguments = Arguments::new(context.kernel.closure_size, target.features);
        context.pass("reveal-strides", |_| strides::reveal(entry, arguments));
        let zero = || strides::hidden_zero(entry, arguments);
        context.pass_then("skip-rare", |_| rare::make_loops(entry, zero), "function(mem2reg)");
    }
    let spins = Cfg::new(entry).is_some_and(|cfg| locks::spins(&cfg));
    context.try_pass("legalise-atomics", |_| {
        let has_floats = target.features.contains(Features::FLOAT_ATOMICS);
        let atomics = legalise::Atomics {
            semantics: instruction::semantics,
            has_system_scope: target.features.contains(Features::SYSTEM_ATOMICS),
            has_sequential_order: true,
            sums: if has_floats { vec![Type::float(), Type::double()] } else { Vec::new() },
            has_extremes: true,
        };
        legalise::atomics(module, entry, &atomics).map_err(explain)
    })?;
    context.pass("legalise-operations", |_| legalise::operations(module, entry));
    context.llvm("make-reducible", MAKE_REDUCIBLE);
    context.try_pass("legalise-types", |_| legalise::types(module, entry).map_err(explain))?;
    context.llvm("tidy", "function(instsimplify,adce,loop-simplify),globaldce");
    if !target.features.contains(Features::GENERIC) {
        let spaces = || emit::kernel::spaces(context, entry, target);
        context.pass_then(
            "dispatch-by-space",
            |_| dispatch::by_space(entry, &spaces()),
            "function(adce)",
        );
        context.pass("split-unaligned", |_| unaligned::split(module, entry, &spaces()));
    }
    context.stage("optimised")?;

    let code = context.generate(|| {
        let width = width::choose(context, entry, target, groups.sub_group_size, spins);
        let code = emit::kernel::module(context, entry, target, width).map_err(explain)?;
        code.assemble(context).map_err(explain)
    })?;
    Ok(Binary {
        code,
        entry: entry.name(),
        sub_group_size: groups.sub_group_size,
        ..Binary::default()
    })
}

fn refuse_clock(module: &Module, api: &str) -> Result<(), Refusal> {
    let deed = format!("reads a clock, which falx cannot do on {api}");
    let refusal = Refusal::new(deed, "time the kernel with a profiling queue");
    if module.uses(Builtin::Clock) { Err(refusal) } else { Ok(()) }
}

/// Intel's CPU runtime takes ten times as long over a multiply-add of `half` as over one of `float`,
/// in which the product is exact too.
fn fuse_halves_as_floats(module: &Module) {
    for call in module.calls("llvm.fmuladd.f16") {
        let b = Builder::before(call);
        let widen = |x| b.cast(Opcode::LLVMFPExt, x, Type::float());
        let sum =
            b.intrinsic("fmuladd", &call.arguments().into_iter().map(widen).collect::<Vec<_>>());
        call.replace(b.cast(Opcode::LLVMFPTrunc, sum, call.ty()));
    }
}

/// Gives `tgamma` its sign where it underflows, which OpenCL leaves to the driver.
fn sign_gamma(module: &Module) {
    let functions = maths::in_use(module).into_iter();
    let gammas = functions.filter(|(_, symbol)| symbol.starts_with("tgamma"));
    for call in gammas.flat_map(|(function, _)| function.calls()) {
        let builder = &Builder::before(call);
        let x = Real { builder, value: call.operand(0) };
        let gamma = x.with(builder.call(call.callee().expect("it is a call"), &[x.value]));
        // Below zero it is negative where the floor is odd.
        let half = x.with_intrinsic("floor", &[]) * 0.5;
        let is_odd = half.with_intrinsic("floor", &[]).less_than(half);
        let is_lost = builder.and(is_odd, gamma.equals(x.constant(0.0)));
        call.replace(x.constant(-0.0).when(is_lost, gamma).value);
    }
}

/// Something in a kernel that the device cannot run.
struct Refusal {
    /// What the kernel does, as the rest of a sentence.
    deed: String,
    help: &'static str,
}

impl Refusal {
    fn new(deed: impl Into<String>, help: &'static str) -> Self {
        Self { deed: deed.into(), help }
    }

    fn explain(self, context: &Context) -> Error {
        let (name, Self { deed, help }) = (&context.kernel.name, self);
        Error::Unsupported(format!("kernel `{name}` {deed}\nhelp: {help}"))
    }

    /// For code that no rule covers.
    fn of(code: impl std::fmt::Display) -> Self {
        let help = "run it on another back end, and please report it with the source";
        Self::new(format!("needs `{code}`, which falx cannot express in SPIR-V"), help)
    }
}
