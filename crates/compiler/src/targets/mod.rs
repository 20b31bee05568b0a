//! Turns one kernel of an image into code for one target.
//!
//! Each target has one table of its [`Capabilities`], and one function `lower` that lists its passes.
//! [`prepare`] and [`compile`] list those that come first on every target.

mod cpu;
mod nvptx;
mod spirv;

use crate::Error;
use crate::ir::{Machine, Module, builtins};
use crate::passes::link::{self, Job, Linked, Totals};
use crate::passes::{
    Capabilities, Context, Observer, WORK_ITEM, address_spaces, collectives, contraction, debug,
    device_global, facts, faults, group_memory, matrix, notes, phases, position, queries,
    specialization,
};
use falx_image::facts::Survey;
use falx_image::jit::{Lowered, Specialisation};
use falx_image::{Binary, Kernel, KernelKind, Target, abi};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// The stage that has no code, but says for people to read how the CPU is going to widen it.
const EXPLAINED: &str = "explained";

/// What lowering needs from the machine that it runs on.
#[derive(Clone, Default)]
pub struct Options {
    /// NVIDIA's `libdevice.10.bc`, which only kernels with transcendental maths need.
    pub libdevice: Option<PathBuf>,
    /// Whether code for the CPU is to be checked as it runs.
    pub checks: bool,
}

impl Options {
    /// Looks for libdevice where `FALX_LIBDEVICE` says, or else in `folder` and in CUDA toolkits.
    pub fn find(folder: &Path) -> Self {
        Self { libdevice: falx_image::jit::find_libdevice(folder), checks: false }
    }
}

/// Lowers a kernel.
pub fn lower(job: Job, options: &Options) -> Result<Lowered, Error> {
    let observer = Observer::default();
    let binary = run(link::kernel(&job)?, job.target, job.specialisation, options, &observer)?;
    Ok(Lowered { binary, choices: observer.choices.take() })
}

/// Lowers a kernel, and returns its text after the pass or the stage `name`. That is empty if the
/// kernel has no such pass. With the name `passes`, it lists those that it has, with their times.
pub fn inspect(job: Job, options: &Options, name: &str) -> Result<String, Error> {
    let observer = Observer { wanted: Some(name), ..Observer::default() };
    let outcome = run(link::kernel(&job)?, job.target, job.specialisation, options, &observer);
    if name == "passes" {
        let line =
            |(name, time): (_, Duration)| format!("{name:24}{:9.2} ms\n", 1e3 * time.as_secs_f64());
        return outcome.map(|_| observer.times.take().into_iter().map(line).collect());
    }
    let seen = observer.seen.take();
    if seen.is_empty() { outcome.map(|_| seen) } else { Ok(seen) }
}

/// Runs the one pass `name` on some IR, which is what [`inspect`] gives for the pass before. Its last
/// function stands for `kernel`.
pub fn run_alone(
    ir: &[u8],
    kernel: &Kernel,
    target: Target,
    specialisation: Option<&Specialisation>,
    options: &Options,
    name: &str,
) -> Result<String, Error> {
    let module = Module::parse(ir).map_err(Error::BadInput)?;
    let last =
        module.definitions().pop().ok_or(Error::BadInput("the IR has no function".into()))?;
    if module.function(WORK_ITEM).is_none() {
        last.set_name(WORK_ITEM);
    }
    let observer = Observer { wanted: Some(name), runs_alone: true, ..Observer::default() };
    run(
        Linked { module, kernel, needs: Totals::of(kernel) },
        target,
        specialisation,
        options,
        &observer,
    )?;
    let unknown = || Error::BadInput(format!("such a kernel has no pass `{name}` on this target"));
    Some(observer.seen.take()).filter(|seen| !seen.is_empty()).ok_or_else(unknown)
}

/// Lists the fields of a kernel's closure that a launch can usefully specialise it on.
pub fn survey(job: Job) -> Result<Survey, Error> {
    let (Linked { module, kernel, needs }, observer) = (link::kernel(&job)?, Observer::default());
    let context = open(module, kernel, job.target, job.specialisation, &observer)?;
    prepare(&context, job.specialisation, &needs)?;
    Ok(facts::survey(&context))
}

fn run(
    Linked { module, kernel, needs }: Linked,
    target: Target,
    specialisation: Option<&Specialisation>,
    options: &Options,
    observer: &Observer,
) -> Result<Binary, Error> {
    let machine = machine(target)?;
    let mut context = Context {
        machine: machine.as_ref(),
        ..open(module, kernel, target, specialisation, observer)?
    };
    let fault_sites = prepare(&context, specialisation, &needs)?;
    Ok(Binary { fault_sites, ..compile(&mut context, target, options)? })
}

fn capabilities(target: Target) -> Capabilities {
    match target {
        Target::Cpu { isa, .. } if isa.is_arm() => {
            Capabilities { architecture: 0, ..cpu::CAPABILITIES }
        }
        Target::Cpu { .. } => cpu::CAPABILITIES,
        Target::Nvptx { sm } => nvptx::capabilities(sm),
        Target::Spirv(device) => spirv::capabilities(device),
        Target::Vulkan(device) => spirv::vulkan::capabilities(device),
    }
}

fn machine(target: Target) -> Result<Option<Machine>, Error> {
    Ok(match target {
        Target::Cpu { isa, .. } => {
            Machine::require(if isa.is_arm() { "aarch64" } else { "x86_64" })
                .map_err(Error::BadInput)?;
            Some(cpu::machine(isa))
        }
        Target::Nvptx { sm } => Some(nvptx::machine(sm)?),
        // Only for its costs, which stand in for those of any GPU.
        Target::Vulkan(_) => Some(nvptx::machine(Target::MIN_SM)?),
        Target::Spirv(_) => None,
    })
}

fn open<'a>(
    module: Module,
    kernel: &'a Kernel,
    target: Target,
    specialisation: Option<&'a Specialisation>,
    observer: &'a Observer,
) -> Result<Context<'a>, Error> {
    let chosen = for_groups(kernel, specialisation).map(|known| known.group_size);
    let items = |size: [u32; 3]| size.into_iter().fold(1, u32::saturating_mul);
    if chosen.is_some_and(|size| !(1..=abi::MAX_CPU_GROUP_ITEMS).contains(&items(size))) {
        return Err(Error::BadInput("the kernel cannot have that work-group size".into()));
    }
    Ok(Context {
        module,
        kernel,
        group_size: chosen.or_else(|| required_group_size(kernel)),
        spread: [1; 3],
        facts: specialisation.and_then(|known| known.facts.as_ref()),
        settings: specialisation.map(|known| &known.settings),
        capabilities: capabilities(target),
        machine: None,
        observer,
    })
}

/// The specialisation, if it is for one size of work-groups and one layout of local memory.
fn for_groups<'a>(
    kernel: &Kernel,
    specialisation: Option<&'a Specialisation>,
) -> Option<&'a Specialisation> {
    specialisation.filter(|known| kernel.kind == KernelKind::NdRange && known.fixes_groups())
}

/// The size that an attribute requires, if it is one that devices commonly take. A kernel must
/// compile with any other too, so that is left to the launch.
fn required_group_size(kernel: &Kernel) -> Option<[u32; 3]> {
    let size = kernel.group_size_by_axis().filter(|_| kernel.has_visible_groups())?;
    let items = size.into_iter().fold(1, u64::saturating_mul);
    (items <= abi::MAX_NVPTX_GROUP_ITEMS.into()).then(|| size.map(|n| n as u32))
}

/// The passes that settle what an image leaves open. Returns the messages of the kernel's assertions.
fn prepare(
    context: &Context,
    specialisation: Option<&Specialisation>,
    needs: &Totals,
) -> Result<Vec<String>, Error> {
    let (module, constants) = (&context.module, specialisation.map(|known| &known.constants));
    context.pass("notes", |_| notes::resolve(module, |_| true));
    context.pass_then(
        "constants",
        |_| specialization::fold_constants(module, constants),
        "function(instcombine,sroa,sccp,simplifycfg),globaldce",
    );
    context.try_pass("device-globals", |context| {
        device_global::read_table(context, &needs.variables)
    })?;
    context.pass("group-memory", |_| group_memory::place(module, needs.group_memory));
    context.pass_then(
        "address-spaces",
        address_spaces::answer,
        "function(instcombine,sroa,simplifycfg)",
    );
    context.pass("drop-restrict", facts::drop_restrict);
    if let Some(known) = for_groups(context.kernel, specialisation) {
        context.pass("steady-fields", |context| {
            specialization::fold_steady_fields(context, &known.steady_values)
        });
    }
    Ok(context.pass("number-faults", faults::number))
}

/// The passes that fit the kernel to a target and a launch, and then the target's own.
fn compile(context: &mut Context, target: Target, options: &Options) -> Result<Binary, Error> {
    let Context { module, capabilities, observer, .. } = &*context;
    let is_explained = observer.wanted == Some(EXPLAINED);
    let is_checked = capabilities.runs_stepwise && options.checks;
    let is_debugged =
        capabilities.runs_stepwise && !is_checked && !is_explained && debug::has_mirrors(module);
    let is_stepwise = is_checked || is_debugged;
    let panics = context.work_item().has_string_attribute(builtins::PANICS);

    context.pass_then("queries", queries::answer, "function(sccp,simplifycfg)");
    if !is_debugged {
        context.pass("remove-mirrors", |_| debug::remove_mirrors(module));
    }
    if !is_stepwise && !is_explained {
        context.pass("strip-debug-info", |_| module.strip_debug_info());
    }
    context.try_pass("matrix-units", |context| match target {
        _ if is_stepwise || context.kernel.kind != KernelKind::NdRange => Ok(()),
        Target::Cpu { isa, .. } => cpu::matrix::expand(context, isa),
        Target::Nvptx { .. } => nvptx::tensor_cores::expand(context),
        Target::Vulkan(device) => spirv::vulkan::matrices::expand(context, device),
        Target::Spirv(_) => Ok(()),
    })?;
    context.try_pass("plain-matrices", matrix::plain::expand)?;
    if is_stepwise || !(panics && capabilities.ends_groups_at_panics) {
        context.pass("leave-at-faults", faults::leave_alone);
    }
    if !capabilities.spreads_phases {
        context.pass("serialise-phases", phases::serialise);
    }
    if context.kernel.kind != KernelKind::NdRange {
        context.pass_then(
            "groups-of-one",
            collectives::expand_without_groups,
            "function(instcombine,simplifycfg)",
        );
    }
    context.pass("contraction", contraction::settle);
    context.pass("fold-positions", position::fold_known);
    context.pass("fold-facts", facts::fold);
    context.stage("linked")?;

    if !matches!(target, Target::Vulkan(_)) {
        context.machine.inspect(|machine| machine.adopt(module));
    }
    match target {
        Target::Cpu { isa, lanes, .. } => {
            cpu::lower(context, &cpu::Cpu { isa }, lanes, is_stepwise)
        }
        Target::Nvptx { sm } => nvptx::lower(context, sm, options),
        Target::Spirv(device) => spirv::lower(context, device),
        Target::Vulkan(device) => spirv::vulkan::lower(context, device),
    }
}
