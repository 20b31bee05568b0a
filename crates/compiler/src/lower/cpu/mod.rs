//! Lowers a kernel to an x86-64 object.
//!
//! The work-item is first widened into a *step*, a function that runs one sub-group with a
//! work-item in each SIMD lane. The step is cut at its barriers into regions. A *driver* then loops
//! over work-groups, and in each region over their sub-groups.

mod barriers;
mod block_moves;
mod driver;
mod exchange;
mod one_lane;
mod private_memory;
mod step;
mod unlock;
mod vector_maths;
mod widen;

use super::atomics::{self, Scope};
use super::{Lowering, Stage, collectives, maths, position};
use crate::Error;
use crate::builtins::{self, typed_calls};
use crate::llvm::{Machine, Module};
use falx_image::{Binary, Isa, KernelKind, Target, abi};
use step::Layout;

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

    let width = choose_width(lowering, isa, lanes);
    position::allocate_group_arrays(module, abi::MAX_CPU_GROUP_ITEMS)?;
    atomics::expand(module, &ATOMICS)?;
    collectives::expand(module, &exchange::InTurn)?;
    builtins::describe(module);

    let build = |width: Width| -> Result<Option<Vec<_>>, Error> {
        let layouts = Layout::needed(lowering, width.lanes).into_iter();
        layouts.map(|layout| step::build(lowering, &cpu, layout, width)).collect()
    };
    let steps = match build(width)? {
        Some(steps) => steps,
        None => build(Width::required(1))?.expect("one lane is always possible"),
    };
    vector_maths::define(module, &cpu);
    let binary = driver::add(lowering, &steps);

    module.internalize(|name| name == binary.entry);
    module.run("globaldce");
    tune(module, isa);
    match binary.sub_group_size {
        1 => cpu.machine.run_vectorising(module, "default<O2>"),
        _ => cpu.machine.run(module, "default<O2>"),
    }
    for (function, symbol) in maths::in_use(module) {
        function.set_name(&symbol);
    }
    lowering.reach(Stage::Optimised)?;
    lowering.show(Stage::Assembly, || {
        String::from_utf8_lossy(&cpu.machine.assembly(&module.clone()).unwrap_or_default()).into()
    });
    Ok(Binary { code: cpu.machine.object(module).map_err(Error::Bug)?, ..binary })
}

/// How many work-items a step runs.
#[derive(Clone, Copy)]
struct Width {
    lanes: u32,
    /// Whether to widen even where one lane promises to be faster.
    required: bool,
}

impl Width {
    fn required(lanes: u32) -> Self {
        Self { lanes, required: true }
    }
}

fn choose_width(lowering: &Lowering, isa: Isa, wanted: Option<u32>) -> Width {
    let Lowering { module, kernel, .. } = lowering;
    let calls = |name: &str| !module.calls(&format!("{}{name}", builtins::PREFIX)).is_empty();
    let on_sub_group = |(call, _): &(crate::llvm::Value, _)| {
        collectives::Group::of(call.operand(0)) == Some(collectives::Group::Sub)
    };
    let sees_sub_groups = builtins::POSITIONS.iter().any(|n| n.starts_with("sub_") && calls(n))
        || !typed_calls(module, "shuffle").is_empty()
        || ["reduce", "scan", "broadcast"]
            .iter()
            .any(|family| typed_calls(module, family).iter().any(on_sub_group));

    if kernel.kind == KernelKind::Single {
        return Width::required(1);
    }
    if let Some(lanes) = wanted.or(sees_sub_groups.then_some(isa.lanes())) {
        return Width::required(lanes);
    }
    // Hierarchical kernels, whose groups have one work-item, never ask which it is.
    if !calls("local_id") && !calls("global_id") && kernel.kind == KernelKind::NdRange {
        return Width::required(1);
    }
    // Two vectors in flight hide latency, where they are short.
    let widest = (2 * isa.lanes()).min(16);
    let lanes = match lowering.group_size {
        None => widest,
        Some([row, 1, 1]) => widest.min(row.next_power_of_two()),
        Some([row, ..]) if row % 4 == 0 => widest.min(1 << row.trailing_zeros()),
        Some(_) => widest,
    };
    Width { lanes: if lanes < 4 { 1 } else { lanes }, required: false }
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
