//! Lowers a kernel to PTX for NVIDIA GPUs. A sub-group is a warp, and a thread runs one work-item or
//! a few.

mod aggregate;
mod approximate;
mod block_moves;
mod bytes;
mod constant_bank;
mod defer;
mod dissolve;
mod entry;
mod float_atomics;
mod half_warps;
mod overlap;
mod rounding;
mod sincos;
mod small_arrays;
mod system_atomics;
mod teams;
pub mod tensor_cores;
mod warp;
mod wide_copies;

use super::Options;
use crate::Error;
use crate::analysis::{axes, cost};
use crate::ir::{Builder, Builtin, Machine, Module};
use crate::passes::atomics::{self, Scope};
use crate::passes::{
    Capabilities, Context, Observer, alignment, coarsen, collectives, constants, early_loads,
    gpu_loops, maths, non_uniform, phases, position, read_only, wide_integers,
};
use dissolve::Dissolved;
use falx_image::{Binary, Kernel, KernelKind, Target, abi, nvptx};

/// The driver compiles PTX for this architecture to all later ones.
const NEWEST_SM: u32 = 90;

const ATOMICS: atomics::Model = atomics::Model {
    scope_name: |scope| match scope {
        Scope::WorkGroup => "block",
        Scope::Device => "device",
        Scope::System => "",
    },
    // LLVM drops the ordering of some read-modify-write operations on this target.
    fences: true,
};

pub fn capabilities(sm: u32) -> Capabilities {
    Capabilities {
        architecture: sm,
        max_group_items: abi::MAX_NVPTX_GROUP_ITEMS,
        guaranteed_align: Some(16),
        atomics: ATOMICS,
        unrolls_barrier_loops: true,
        spreads_phases: true,
        runs_stepwise: false,
        ends_groups_at_panics: false,
    }
}

pub fn machine(sm: u32) -> Result<Machine, Error> {
    let known = [Target::MIN_SM, 75, 80, 86, 89, NEWEST_SM];
    let Some(sm) = known.into_iter().rfind(|&known| known <= sm) else {
        let oldest = Target::MIN_SM;
        return Err(Error::Unsupported(format!("sm_{sm} is too old; falx needs sm_{oldest}")));
    };
    // PTX 8.1 is the first with kernel parameters beyond 4 KiB.
    Ok(Machine::new("nvptx64-nvidia-cuda", &format!("sm_{sm}"), "+ptx81"))
}

pub fn lower(context: &Context, sm: u32, options: &Options) -> Result<Binary, Error> {
    let kernel = context.kernel;
    if kernel.closure_size > abi::MAX_NVPTX_CLOSURE_BYTES {
        return Err(Error::Unsupported(format!(
            "kernel `{}` captures {} bytes, and the limit on NVIDIA GPUs is {}\n\
             help: put large data in a buffer or in USM, and capture an accessor or a pointer",
            kernel.name,
            kernel.closure_size,
            abi::MAX_NVPTX_CLOSURE_BYTES
        )));
    }
    context.llvm("scalarise", "function(scalarizer,reassociate,early-cse,instcombine)");
    context.pass("approximate", approximate::substitute);
    context.pass("settle-rounding", rounding::settle);

    let sub_group_size = half_warps::sub_group_size(context);
    let unspread = context.module.uses(Builtin::PhaseBegin).then(|| context.module.clone());
    let team = context.pass("teams", teams::spread);
    lower_work_item(context, sm)?;
    let dissolved = context.pass("dissolve-groups", dissolve::dissolve);
    // Half a warp for a whole row of data makes few threads, with long loops.
    let is_sparse = gpu_loops::is_sparse(context) || dissolved.is_some_and(|own| own.has_lanes);
    let as_range = dissolved.map(|_| Kernel { kind: KernelKind::Range, ..kernel.clone() });
    let as_range = as_range.as_ref().map(|kernel| Context {
        module: context.module.clone(),
        kernel,
        group_size: None,
        ..*context
    });
    let context = as_range.as_ref().unwrap_or(context);
    let mut hints = add_entries(context, team, dissolved, is_sparse);

    let (module, machine, entry) = (&context.module, context.machine(), context.symbol());
    let is_entry =
        |name: &str| name.strip_prefix(&entry).is_some_and(|rest| nvptx::SUFFIXES.contains(&rest));
    if let Some(alone) = unspread.filter(|_| team.is_some_and(|team| team.shared_bytes != 0)) {
        // A launch may leave the team too little shared memory.
        context.try_pass("entry-without-team", |context| {
            let alone = Context { module: alone, observer: &Observer::default(), ..*context };
            lower_work_item(&alone, sm)?;
            add_entries(&alone, None, None, is_sparse);
            alone.module.internalize(|name| name == entry);
            module.link(alone.module).map_err(Error::Bug)
        })?;
    }
    let mut entries = module.definitions();
    entries.retain(|function| is_entry(&function.name()));
    let is_unrolled =
        context.pass("unroll", |_| gpu_loops::unroll_in_steps(context, &entries, is_sparse));
    context.try_pass("link-libraries", |context| link_libraries(context, options))?;
    context.pass("optimise", |_| {
        module.internalize(is_entry);
        machine.run_vectorising(module, "globaldce,default<O3>");
    });
    if is_unrolled {
        context.llvm("unroll-remainders", gpu_loops::UNROLL_REMAINDERS);
    }
    context.pass("early-loads", |_| early_loads::hoist(context, &entries, is_sparse));
    context.pass("block-moves", block_moves::widen);
    context.pass("constant-bank", constant_bank::fill);
    context.pass("aggregate-atomics", aggregate::expand);
    context.pass("float-atomics", float_atomics::keep_subnormals);
    context.pass_then("system-atomics", system_atomics::expand, "always-inline");
    // Between here and the GPU, a loop that `goto` enters in the middle can be compiled wrongly.
    context.llvm("make-reducible", "function(lower-switch,fix-irreducible)");
    hints.overlaps = context.pass("overlap", |_| overlap::allow(context, &entries, is_sparse));
    context.stage("optimised")?;

    let ptx = context.generate(|| machine.assembly(module).map_err(Error::Bug))?;
    let code = [hints.header().into_bytes(), ptx].concat();
    context.show("assembly", || String::from_utf8_lossy(&code).into_owned());
    Ok(Binary { code, entry, sub_group_size, ..Binary::default() })
}

/// The passes that leave the work-item with NVIDIA's own instructions, and simplify it.
fn lower_work_item(context: &Context, sm: u32) -> Result<(), Error> {
    let module = &context.module;
    context.pass("serialise-phases", phases::serialise);
    context.try_pass("group-arrays", position::allocate_group_arrays)?;
    context.try_pass("atomics", atomics::expand)?;
    context.pass("alignment", alignment::enforce);
    context.pass("tables", |context| constants::build_tables(module, context.work_item(), true));
    context.pass("clock", |_| read_clock(module));
    context.pass("name-whole-sub-groups", non_uniform::name_whole_sub_groups);
    context.try_pass("half-warps", half_warps::split)?;
    context.try_pass("collectives", |context| {
        let warps = warp::Warps::new(context, sm);
        collectives::expand(module, &warps).map(|()| warps.expand(context))
    })?;
    context.llvm("scalarise-collectives", "function(scalarizer,instcombine)");
    context.pass_then("bytes", bytes::combine, "function(instcombine)");
    context.pass("wide-copies", wide_copies::widen);
    context.pass("maths", maths::canonicalise);
    context.pass("small-powers", |_| maths::expand_small_powers(module));
    context.pass("wide-integers", |context| {
        wide_integers::expand_conversions(module, context.work_item())
    });
    context.pass("read-only", read_only::mark);
    context.pass("bound-ids", gpu_loops::bound_ids);
    context.pass("simplify-loops", gpu_loops::simplify);
    context.pass_then("small-arrays", small_arrays::select, "function(sroa,instcombine,lcssa)");
    context.pass("sincos", sincos::pair);
    Ok(())
}

/// Wraps the work-item in entry points.
fn add_entries(
    context: &Context,
    team: Option<nvptx::Team>,
    dissolved: Option<Dissolved>,
    is_sparse: bool,
) -> nvptx::Hints {
    let block_width = (context.kernel.kind == KernelKind::Range && context.kernel.dimensions > 1)
        .then(|| block_width(context, dissolved));
    context.pass("mark-contended", aggregate::mark);
    context.pass("mark-deferred", defer::mark);
    let gpu = coarsen::Gpu {
        is_group_barrier: warp::is_group_barrier,
        is_collective: warp::is_collective,
    };
    let may_coarsen = team.is_none()
        && !is_sparse
        && !dissolved.is_some_and(|own| own.has_lanes)
        && !tensor_cores::are_used(&context.module);
    let coarse =
        context.pass("coarsen", |context| may_coarsen.then(|| coarsen::add(context, &gpu))?);
    context.pass("wrap", |context| entry::add(context, coarse, team, is_sparse));
    let defers_updates = context.pass("defer-atomics", |context| {
        let entry = context.module.function(&nvptx::Coarsening::entry_name(&context.symbol()));
        let loops = coarse.is_some_and(|(_, how)| how.loops_over_groups);
        entry.filter(|_| loops).is_some_and(defer::expand)
    });
    nvptx::Hints {
        defers_updates,
        coarse: coarse.map(|(_, how)| how),
        block_width: block_width.filter(|&width| width < nvptx::RANGE_THREADS),
        team,
        ignores_groups: dissolved.is_some(),
        overlaps: false,
    }
}

/// The most threads that a block should have along axis 0, in a range with further axes.
fn block_width(context: &Context, dissolved: Option<Dissolved>) -> u32 {
    let (narrow, widest) = (cost::gpu::NARROW_BLOCK_THREADS, nvptx::RANGE_THREADS);
    let given = dissolved.map(|own| own.size[0].next_power_of_two().min(widest));
    let default = match axes::walks_across_rows(&context.module) {
        true => given.unwrap_or(narrow),
        false => given.map_or(widest, |width| width.max(nvptx::WARP)),
    };
    let keeps_lanes =
        |width: &u32| dissolved.is_none_or(|own| !own.has_lanes || *width >= own.size[0]);
    context.choose("width", default, [nvptx::WARP, widest, narrow].into_iter().filter(keeps_lanes))
}

/// Each multiprocessor counts its own cycles, so the device's scope takes the timer in nanoseconds.
fn read_clock(module: &Module) {
    const DEVICE: i64 = 3;
    for call in module.calls_of(Builtin::Clock) {
        let is_local = call.operand(0).as_int().is_some_and(|scope| scope < DEVICE);
        let name =
            format!("llvm.nvvm.read.ptx.sreg.{}", if is_local { "clock64" } else { "globaltimer" });
        call.replace(Builder::before(call).call_named(&name, call.ty(), &[]));
    }
}

fn link_libraries(context: &Context, options: &Options) -> Result<(), Error> {
    let module = &context.module;
    if let Some(print) = module.function(Builtin::Vprintf.symbol()) {
        print.set_name("vprintf");
    }
    module.link_text(include_str!("library.ll"));
    module.link_text(include_str!("../strings.ll"));

    let functions = maths::in_use(module);
    let Some((_, first)) = functions.first() else { return Ok(()) };
    let path = options.libdevice.as_ref().ok_or_else(|| {
        Error::Unsupported(format!(
            "kernel `{}` calls `{first}`, which on NVIDIA GPUs comes from libdevice, and that was \
             not found\nhelp: install the CUDA toolkit, or set FALX_LIBDEVICE to the path of \
             libdevice.10.bc; `falx doctor` has more",
            context.kernel.name
        ))
    })?;
    for (function, symbol) in &functions {
        function.set_name(&format!("__nv_{symbol}"));
    }
    let unreadable = |why| Error::BadInput(format!("cannot read {}: {why}", path.display()));
    let bytes = std::fs::read(path).map_err(|why| unreadable(why.to_string()))?;
    module.link(Module::parse(&bytes).map_err(unreadable)?).map_err(unreadable)
}
