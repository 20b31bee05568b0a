//! Turns one kernel of an image into code for one target.

mod alignment;
mod architecture;
mod atomics;
mod collectives;
mod constants;
mod cpu;
mod device_global;
mod facts;
mod faults;
mod group_memory;
mod intrinsics;
mod load;
mod maths;
mod nvptx;
mod origins;
mod phases;
mod position;
mod shuffles;
mod spaces;
mod specialization;
mod spirv;
mod unrolling;
mod wide_integers;

use crate::ir::Module;
use crate::{Error, debug};
use falx_image::facts::{Facts, Survey};
use falx_image::jit::Specialisation;
use falx_image::{Binary, Image, Kernel, KernelKind, Target};
use std::cell::RefCell;

use std::path::{Path, PathBuf};

/// What to lower.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    /// The image that holds the kernel.
    pub image: &'a Image<'a>,
    /// The kernel's index in that image.
    pub kernel: u32,
    /// Where to look for the `SYCL_EXTERNAL` functions that it imports, in this order.
    pub libraries: &'a [Image<'a>],
    /// What to lower it for.
    pub target: Target,
    /// The only launches that the result must work for.
    pub specialisation: Option<&'a Specialisation>,
}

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

/// A point in lowering at which the IR can be looked at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Stage {
    /// The kernel with its imports, as one function.
    Linked,
    /// CPU only: optimised code for one work-item.
    Scalar,
    /// CPU only: no code, but how it is going to be widened, for people to read.
    Explained,
    /// CPU only: code for one sub-group.
    Widened,
    /// CPU only: the same, cut at its barriers.
    Cut,
    /// What LLVM's code generator is given.
    Optimised,
    /// The generated code, as text.
    Assembly,
}

/// Lowers a kernel.
pub fn lower(job: Job, options: &Options) -> Result<Binary, Error> {
    run(job, options, &Observer { wanted: None, seen: RefCell::default() })
}

/// Lowers a kernel, and returns its text at `stage`, which is empty if it never gets there.
pub fn inspect(job: Job, options: &Options, stage: Stage) -> Result<String, Error> {
    let observer = Observer { wanted: Some(stage), seen: RefCell::default() };
    let outcome = run(job, options, &observer);
    let seen = observer.seen.into_inner();
    if seen.is_empty() { outcome.map(|_| seen) } else { Ok(seen) }
}

/// Lists the fields of a kernel's closure that a launch can usefully specialise it on.
pub fn survey(job: Job) -> Result<Survey, Error> {
    let (module, kernel, _) = load::kernel(&job)?;
    Ok(facts::survey(&module, kernel))
}

fn run(job: Job, options: &Options, observer: &Observer) -> Result<Binary, Error> {
    let (module, kernel, fault_sites) = load::kernel(&job)?;
    architecture::answer(&module, job.target);
    let has_groups = kernel.kind == KernelKind::NdRange;
    let known = job.specialisation.filter(|known| has_groups && known.fixes_groups());
    let group_size = known.map(|known| known.group_size).or_else(|| required_group_size(kernel));
    let facts = job.specialisation.and_then(|known| known.facts.as_ref());
    let is_cpu = matches!(job.target, Target::Cpu { .. });
    let is_explained = observer.wanted == Some(Stage::Explained);
    let is_debugged = is_cpu && !options.checks && !is_explained && debug::has_mirrors(&module);
    let is_stepwise = is_debugged || is_cpu && options.checks;
    if !is_debugged {
        debug::remove_mirrors(&module);
    }
    if !is_stepwise && !is_explained {
        module.strip_debug_info();
    }
    let lowering = Lowering { module, kernel, group_size, facts, is_stepwise, observer };
    if !is_cpu || is_stepwise || !cpu::leaves_together(&lowering.module) {
        faults::leave_alone(&lowering.module);
    }
    if !matches!(job.target, Target::Nvptx { .. }) {
        phases::serialise(&lowering.module);
    }
    unrolling::answer(&lowering.module, job.target);
    position::fold_known(&lowering);
    facts::fold(&lowering);
    lowering.reach(Stage::Linked)?;
    let binary = match job.target {
        Target::Cpu { isa, lanes, libmvec } => cpu::lower(&lowering, isa, lanes, libmvec),
        Target::Nvptx { sm } => nvptx::lower(&lowering, sm, options),
        Target::Spirv(target) => spirv::lower(&lowering, target),
    };
    Ok(Binary { fault_sites, ..binary? })
}

/// The size that an attribute requires, if it is one that devices commonly take. A kernel must
/// compile with any other too, so that is left to the launch.
fn required_group_size(kernel: &Kernel) -> Option<[u32; 3]> {
    let size = kernel.group_size_by_axis().filter(|_| kernel.has_visible_groups())?;
    let items = size.into_iter().fold(1, u64::saturating_mul);
    (items <= falx_image::abi::MAX_NVPTX_GROUP_ITEMS.into()).then(|| size.map(|n| n as u32))
}

/// The function that runs one work-item, given the closure.
const WORK_ITEM: &str = "falx.work_item";

/// A kernel on its way to a target.
struct Lowering<'a> {
    module: Module,
    kernel: &'a Kernel,
    /// By axis, if all launches have the same.
    group_size: Option<[u32; 3]>,
    /// What is known of the range and the closure.
    facts: Option<&'a Facts>,
    /// Whether it is to run one work-item at a time, for the checker or a debugger.
    is_stepwise: bool,
    observer: &'a Observer,
}

struct Observer {
    wanted: Option<Stage>,
    seen: RefCell<String>,
}

impl Lowering<'_> {
    fn work_item(&self) -> crate::ir::Value {
        self.module.function(WORK_ITEM).expect("it is yet to be inlined")
    }

    fn group_items(&self) -> Option<u32> {
        self.group_size.map(|size| size.iter().product())
    }

    /// Notes that the module has reached a stage, and checks that it is sound.
    fn reach(&self, stage: Stage) -> Result<(), Error> {
        self.show(stage, || self.module.to_string());
        self.module.verify().map_err(|why| Error::Bug(format!("at stage {stage:?}: {why}")))
    }

    fn show(&self, stage: Stage, text: impl FnOnce() -> String) {
        if self.observer.wanted == Some(stage) {
            self.observer.seen.replace(text());
        }
    }
}
