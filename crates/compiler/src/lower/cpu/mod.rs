//! Lowers a kernel to an x86-64 object.
//!
//! The work-item is first widened into a *step*, a function that runs one sub-group with a
//! work-item in each SIMD lane. The step is cut at its barriers into regions. A *driver* then loops
//! over work-groups, and in each region over their sub-groups.

mod avx512;
mod barriers;
mod block_moves;
mod deferred;
mod driver;
mod exchange;
mod explain;
mod formulas;
mod jam;
mod latency;
mod length;
mod lookahead;
mod one_lane;
mod order;
mod panics;
mod piecewise;
mod private_memory;
mod recipe;
mod split_masks;
mod step;
mod stepwise;
mod unlock;
mod vector_maths;
mod widen;
mod width;
mod wrapper;

use super::atomics::{self, Scope};
use super::{Lowering, Stage, WORK_ITEM, collectives, maths, position};
use crate::Error;
use crate::builtins;
use crate::ir::{Machine, Module};
use falx_image::{Binary, Isa, Target, abi};
use step::Layout;
use width::Width;

const ATOMICS: atomics::Model = atomics::Model {
    // One thread runs a whole work-group.
    scope_name: |scope| if scope == Scope::WorkGroup { "singlethread" } else { "" },
    fences: false,
};

/// The processor, and what the kernel may assume of it.
struct Cpu {
    machine: Machine,
    isa: Isa,
    libmvec: bool,
}

/// Whether the lowering deals with the kernel's failures itself, because they are Rust's panics.
pub fn leaves_together(module: &Module) -> bool {
    module
        .function(WORK_ITEM)
        .is_some_and(|work_item| work_item.has_string_attribute(builtins::PANICS))
}

pub fn lower(
    lowering: &Lowering,
    isa: Isa,
    lanes: Option<u32>,
    libmvec: bool,
) -> Result<Binary, Error> {
    if let Some(lanes) = lanes.filter(|lanes| !Target::CPU_LANES.contains(lanes)) {
        return Err(Error::BadInput(format!("the CPU device has no sub-groups of {lanes}")));
    }
    let module = &lowering.module;
    let level = match isa {
        Isa::Sse2 => "x86-64",
        Isa::Avx2 => "x86-64-v3",
        Isa::Avx512 => "x86-64-v4",
    };
    let cpu = Cpu { machine: Machine::new("x86_64-unknown-unknown-elf", level, ""), isa, libmvec };
    cpu.machine.adopt(module);

    let in_bands = lowering.kernel.dimensions > 1
        && module.function(WORK_ITEM).is_some_and(order::suits_bands);
    let length = module.function(WORK_ITEM).and_then(length::of);
    let width = width::choose(lowering, isa, lanes);
    if lowering.is_stepwise {
        return stepwise::lower(lowering, &cpu, width);
    }
    position::allocate_group_arrays(module, abi::MAX_CPU_GROUP_ITEMS)?;
    atomics::expand(lowering, &ATOMICS)?;
    collectives::expand(module, &exchange::InTurn)?;
    builtins::describe(module);
    explain::without_plan(lowering);
    let deferred = module.function(WORK_ITEM).and_then(deferred::Deferred::find);

    let build = |width: Width| -> Result<Option<Vec<_>>, Error> {
        let layouts = Layout::needed(lowering, width.lanes).into_iter();
        layouts.map(|layout| step::build(lowering, &cpu, layout, width, deferred)).collect()
    };
    let mut attempts = std::iter::successors(Some(width), Width::narrower).map(build);
    let steps = attempts.find_map(Result::transpose).expect("one lane is always possible")?;
    vector_maths::define(module, &cpu);
    let has_scouts = steps[0].lanes == 1
        && width.lanes > 1
        && module.function(&steps[0].name).is_some_and(lookahead::wants_scouts);
    let binary =
        driver::add(lowering, &cpu, &steps, deferred, order::Order { in_bands, has_scouts });

    module.internalize(|name| name == binary.entry);
    module.run("globaldce");
    tune(module, isa);
    match binary.sub_group_size {
        // Mostly for its uneven loops, each of which would get a second unpredictable exit if unrolled.
        1 if width.lanes > 1 => {
            cpu.machine.run_without_unrolling(module, "default<O2>");
            lookahead::add(module, module.function(&binary.entry).expect("it is the driver"));
        }
        1 => cpu.machine.run_vectorising(module, "default<O2>"),
        _ => cpu.machine.run(module, "default<O2>"),
    }
    if isa < Isa::Avx512 {
        module.definitions().into_iter().for_each(|function| split_masks::run(function, isa));
        module.run("function(adce)");
    }
    if let Some(length) = length {
        module.link_text(&format!("@{} = constant i32 {length}", abi::CPU_STEPS));
    }
    Ok(Binary { code: emit(lowering, &cpu)?, ..binary })
}

fn emit(lowering: &Lowering, cpu: &Cpu) -> Result<Vec<u8>, Error> {
    let module = &lowering.module;
    for (function, symbol) in maths::in_use(module) {
        function.set_name(&symbol);
    }
    lowering.reach(Stage::Optimised)?;
    lowering.show(Stage::Assembly, || {
        String::from_utf8_lossy(&cpu.machine.assembly(&module.clone()).unwrap_or_default()).into()
    });
    cpu.machine.object(module).map_err(Error::Bug)
}

fn tune(module: &Module, isa: Isa) {
    let vector_bits = (32 * isa.lanes()).to_string();
    for function in module.definitions() {
        function.set_string_attribute("min-legal-vector-width", &vector_bits);
        function.set_string_attribute("prefer-vector-width", &vector_bits);
        // Windows has no red zone, and commits a stack one guard page at a time.
        function.set_string_attribute("probe-stack", "inline-asm");
        function.add_attributes("noredzone nounwind");
    }
}
