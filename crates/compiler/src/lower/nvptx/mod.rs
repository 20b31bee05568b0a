//! Lowers a kernel to PTX for NVIDIA GPUs. A sub-group is a warp, and a thread runs one work-item or
//! a few.

mod coarsen;
mod entry;
mod float_atomics;
mod read_only;
mod system_atomics;
mod teams;
mod tiling;
mod warp;

use super::atomics::{self, Scope};
use super::{
    Lowering, Options, Stage, alignment, collectives, maths, phases, position, wide_integers,
};
use crate::ir::{Machine, Module};
use crate::{Error, builtins};
use falx_image::{Binary, Target, abi, nvptx};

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

pub fn lower(lowering: &Lowering, sm: u32, options: &Options) -> Result<Binary, Error> {
    let Lowering { module, kernel, .. } = lowering;
    if kernel.closure_size > abi::MAX_NVPTX_CLOSURE_BYTES {
        return Err(Error::Unsupported(format!(
            "kernel `{}` captures {} bytes, and the limit on NVIDIA GPUs is {}\n\
             help: put large data in a buffer or in USM, and capture an accessor or a pointer",
            kernel.name,
            kernel.closure_size,
            abi::MAX_NVPTX_CLOSURE_BYTES
        )));
    }
    let known = [Target::MIN_SM, 75, 80, 86, 89, NEWEST_SM];
    let Some(sm) = known.into_iter().rfind(|&known| known <= sm) else {
        let oldest = Target::MIN_SM;
        return Err(Error::Unsupported(format!("sm_{sm} is too old; falx needs sm_{oldest}")));
    };
    // PTX 8.1 is the first with kernel parameters beyond 4 KiB.
    let machine = Machine::new("nvptx64-nvidia-cuda", &format!("sm_{sm}"), "+ptx81");
    machine.adopt(module);

    let entry = entry::name(lowering);
    let is_entry =
        |name: &str| name.strip_prefix(&entry).is_some_and(|rest| nvptx::SUFFIXES.contains(&rest));
    let unspread = module.calls(phases::BEGIN).first().map(|_| module.clone());
    let team = teams::spread(lowering);
    let hints = add_entries(lowering, &machine, sm, team)?;
    if let Some(alone) = unspread.filter(|_| team.is_some_and(|team| team.shared_bytes != 0)) {
        // A launch may leave the team too little shared memory.
        let alone = Lowering { module: alone, ..*lowering };
        add_entries(&alone, &machine, sm, None)?;
        alone.module.internalize(|name| name == entry);
        module.link(alone.module).map_err(Error::Bug)?;
    }
    link_libraries(lowering, options)?;
    module.internalize(is_entry);
    machine.run_vectorising(module, "globaldce,default<O3>");
    float_atomics::keep_subnormals(module);
    system_atomics::expand(module);
    // Between here and the GPU, a loop that `goto` enters in the middle can be compiled wrongly.
    machine.run(module, "function(lower-switch,fix-irreducible)");
    lowering.reach(Stage::Optimised)?;
    let header = hints.header();
    let code = [header.into_bytes(), machine.assembly(module).map_err(Error::Bug)?].concat();
    lowering.show(Stage::Assembly, || String::from_utf8_lossy(&code).into_owned());
    Ok(Binary { code, entry, sub_group_size: nvptx::WARP, ..Binary::default() })
}

/// Lowers the work-item, and wraps it in the entry points.
fn add_entries(
    lowering: &Lowering,
    machine: &Machine,
    sm: u32,
    team: Option<nvptx::Team>,
) -> Result<nvptx::Hints, Error> {
    let module = &lowering.module;
    phases::serialise(module);
    position::allocate_group_arrays(module, abi::MAX_NVPTX_GROUP_ITEMS)?;
    atomics::expand(lowering, &ATOMICS)?;
    alignment::enforce(lowering, 16);
    let warps = warp::Warps::new(lowering, sm);
    collectives::expand(module, &warps)?;
    warps.expand(lowering);
    machine.run(module, "function(scalarizer,instcombine)");
    maths::canonicalise(module);
    wide_integers::expand_conversions(module, lowering.work_item());
    read_only::mark(lowering);
    let block_width = tiling::block_width(lowering);
    let coarse = if team.is_none() { coarsen::add(lowering, machine) } else { None };
    entry::add(lowering, coarse, team);
    Ok(nvptx::Hints { coarse: coarse.map(|(_, how)| how), block_width, team })
}

/// A number of the form 2^n - 1 that the range's size along an axis does not exceed.
fn size_bound(lowering: &Lowering, axis: usize) -> u64 {
    let size = lowering.facts.map(|facts| facts.global_size[axis]).unwrap_or_default();
    u64::MAX >> (size.bits | !size.known).leading_zeros().clamp(1, 63)
}

fn link_libraries(lowering: &Lowering, options: &Options) -> Result<(), Error> {
    let module = &lowering.module;
    if let Some(print) = module.function(builtins::VPRINTF) {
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
            lowering.kernel.name
        ))
    })?;
    for (function, symbol) in &functions {
        function.set_name(&format!("__nv_{symbol}"));
    }
    let unreadable = |why| Error::BadInput(format!("cannot read {}: {why}", path.display()));
    let bytes = std::fs::read(path).map_err(|why| unreadable(why.to_string()))?;
    module.link(Module::parse(&bytes).map_err(unreadable)?).map_err(unreadable)
}
