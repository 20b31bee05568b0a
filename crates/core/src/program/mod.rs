//! From the descriptor that a launch names to code that a device has loaded.
//!
//! A launch finds its code through its own module's descriptor, and the cache by content, so two
//! different kernels with one name never mix.

mod background;
pub mod cache;
mod compiler;
pub mod deployed;
pub(crate) mod features;
pub mod jit;
pub(crate) mod preload;
pub mod profile;
pub(crate) mod registry;
mod speculation;
pub mod tuning;
mod turn;
mod variants;

pub use features::logical_group_size;
pub use registry::KernelId;
pub(crate) use variants::Arguments;

use crate::device::Device;
use crate::device::backend::Owned;
use crate::device::error::{Error, Result};
use crate::device::supervisor;
use compiler::{Compiler, Subject};
use falx_base::rank;
use falx_base::sync::{AtomicU64, Lock, Ordering};
use falx_hal as hal;
use falx_image::{Binary, Kernel, jit::Lowered};
use falx_image::{abi::KernelRef, facts::Survey, jit::Constants, jit::Specialisation};
use registry::Holder;
use std::{mem::ManuallyDrop, sync::Arc};
use tuning::{Mode, Origin, Probe};
use variants::{Choice, Variant};

/// This many instructions, before vectors are made of them, take about as long as it does to hand a
/// launch to another thread.
const TRIVIAL_STEPS: u64 = 16_384;

/// A kernel that a device has loaded.
pub(crate) struct Program {
    pub kernel: Arc<Kernel>,
    /// Without its code, which the device has now.
    pub binary: Binary,
    pub code: ManuallyDrop<Owned<dyn hal::Program>>,
    pub device: &'static Device,
    /// Whether the device has to be asked for what it prints.
    pub prints: bool,
    pub max_group_items: Option<u32>,
    /// How fast it has been seen to run on the host, which tells whether to share a launch.
    pub pace: AtomicU64,
}

impl Program {
    fn load(
        kernel: &Arc<Kernel>,
        device: &'static Device,
        mut binary: Binary,
        cache: Option<&cache::Cache>,
    ) -> Result<Arc<Self>> {
        features::check_binary(kernel, &binary, device)?;
        device.loading.fetch_add(1, Ordering::Relaxed);
        let code = device.load(kernel, &binary, cache.map(|cache| cache as _));
        device.loading.fetch_sub(1, Ordering::Relaxed);
        let code = code.map_err(|error| building(error, kernel, device))?;
        let max_group_items = device.backend.call(|| code.max_group_items())?;
        binary.code = Vec::new();
        Ok(Arc::new(Self {
            kernel: kernel.clone(),
            binary,
            prints: code.prints(),
            code: ManuallyDrop::new(code),
            device,
            max_group_items,
            pace: 0.into(),
        }))
    }

    /// Whether a launch of so many work-items is sure to end by itself, and at once.
    #[inline]
    pub fn is_trivial(&self, items: u64) -> bool {
        self.code
            .steps()
            .is_some_and(|steps| items.saturating_mul(steps.max(1).into()) <= TRIVIAL_STEPS)
    }

    /// Puts it on the device ahead of its first launch, if that holds up no kernel.
    fn upload_if_idle(&self) {
        if self.code.needs_upload() && supervisor().is_idle(self.device) {
            _ = self.device.call(|_| self.code.upload());
        }
    }
}

/// What a launch is to run.
pub(crate) struct Code {
    pub program: Arc<Program>,
    /// It is there if the tuner wants to time the launch.
    pub probe: Option<Box<Probe>>,
}

impl From<Arc<Program>> for Code {
    fn from(program: Arc<Program>) -> Self {
        Self { program, probe: None }
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: the field is not used again.
        supervisor().retire(
            self.device,
            Box::new(unsafe { ManuallyDrop::take(&mut self.code) }),
            0,
        );
    }
}

/// What a [`KernelRef::slot`] points to. Slots are never freed, and are recycled only for an equal kernel.
/// So a launch needs no lock to learn about its kernel, and only this one for its code.
struct Slot {
    /// There is none in the slot of detached descriptors.
    kernel: Option<Arc<Kernel>>,
    entry: Lock<Option<Entry>, { rank::KERNEL }>,
}

impl Slot {
    fn of(reference: &KernelRef) -> Option<&'static Self> {
        // SAFETY: only the registry fills the field, with a slot that is never freed.
        unsafe { reference.slot.load(Ordering::Acquire).cast::<Self>().as_ref() }
    }
}

struct Entry {
    /// The address of the descriptor that the slot belongs to at present, or zero if there is none.
    reference: usize,
    kernel: Arc<Kernel>,
    /// What the first large launch has had `falx-jit` find out.
    survey: Option<Survey>,
    /// Whether launches of a modest size run code that has no facts, and leave those to the tuner.
    forgoes_facts: bool,
    variants: Vec<Variant>,
}

/// Looks at a descriptor's entry, if it has one.
fn with_entry<R>(reference: &KernelRef, look: impl FnOnce(&mut Entry) -> R) -> Option<R> {
    Slot::of(reference)?
        .entry
        .lock()
        .as_mut()
        .filter(|entry| entry.reference == std::ptr::from_ref(reference).addr())
        .map(look)
}

/// What the image says about a kernel, whose module is loaded.
pub(crate) fn describe(reference: &KernelRef) -> Result<&'static Arc<Kernel>> {
    let known = Slot::of(reference).and_then(|slot| slot.kernel.as_ref());
    known.map_or_else(|| registry::attach(reference), Ok)
}

/// A kernel's code for a device, which is built now if need be.
///
/// Threads that meet a new kernel at once each load it. None waits for another to do that, because
/// loading may need the loader's lock.
pub(crate) fn get(
    reference: &KernelRef,
    kernel: &Arc<Kernel>,
    device: &'static Device,
    arguments: &Arguments,
) -> Result<Code> {
    let is_prebuilt = || {
        arguments.constants.is_empty()
            && registry::prebuilt(reference, device.info.target).is_some()
    };
    loop {
        let wanted = match with_entry(reference, |entry| entry.choose(device, arguments)) {
            Some(Choice::Run(code)) => return Ok(code),
            Some(Choice::Survey) if !is_prebuilt() && !supervisor().checks_kernels() => {
                if forgoes_facts(reference, kernel, device, arguments) {
                    with_entry(reference, |entry| entry.forgoes_facts = true);
                } else {
                    let survey = survey(reference, kernel, device);
                    with_entry(reference, |entry| _ = entry.survey.get_or_insert(survey));
                }
                continue;
            }
            Some(Choice::Build(wanted)) => wanted,
            Some(Choice::Survey) => Specialisation::general(arguments.constants),
            // Its unit has been closed at exit, and is opened again.
            None => {
                registry::attach(reference)?;
                continue;
            }
        };
        let known = preload::find(reference, kernel, device, &wanted);
        let is_new = known.is_none();
        let variant = known.map_or_else(|| build(reference, kernel, device, wanted), Ok)?;
        if let Some(tuning) = &variant.tuning {
            tuning.note_use();
            if is_new {
                profile::save_now_and_then();
            }
            // This spares the background its own copy.
            tuning.holder().with_entry(|entry| entry.add(variant.clone()));
        }
        let program = variant.program.clone();
        with_entry(reference, |entry| entry.add(variant));
        // Choosing again brings in the variant's tuner.
        return Ok(match with_entry(reference, |entry| entry.choose(device, arguments)) {
            Some(Choice::Run(code)) => code,
            _ => program.into(),
        });
    }
}

/// Whether a launch is to do without facts, so that its code can be compiled ahead of it. Later runs find
/// that code, and what the tuner has made of it.
fn forgoes_facts(
    reference: &KernelRef,
    kernel: &Kernel,
    device: &'static Device,
    arguments: &Arguments,
) -> bool {
    let is_cached = || {
        let specialisation = &arguments.specialisation(kernel, None);
        let subject = Subject::new(reference, device, specialisation);
        Compiler::find().is_ok_and(|compiler| compiler.cached::<Lowered>(subject).is_some())
    };
    arguments.is_modest(device) && tuning::is_on(device) && (speculation::is_on() || is_cached())
}

/// Whatever makes a survey fail, lowering fails too, and explains it.
fn survey(reference: &KernelRef, kernel: &Kernel, device: &'static Device) -> Survey {
    let subject = Subject::new(reference, device, &None).named(kernel);
    let ask = || Compiler::find().and_then(|compiler| compiler.survey(subject)).ok();
    preload::survey(reference, kernel, device).or_else(ask).unwrap_or_default()
}

/// A kernel's code that suits every launch with `constants`. Bundles share it, so that asking for
/// one again compiles and loads nothing.
pub(crate) fn general(
    holder: &Holder,
    device: &'static Device,
    constants: &Constants,
) -> Result<Arc<Program>> {
    device.check()?;
    let wanted = Specialisation::general(constants);
    let loaded = holder.with_entry(|entry| Some(entry.find(device, &wanted)?.program.clone()));
    if let Some(program) = loaded.flatten() {
        return Ok(program);
    }
    let variant = build(&holder.reference(), &holder.kernel, device, wanted)?;
    let program = variant.program.clone();
    holder.with_entry(|entry| entry.add(variant));
    Ok(program)
}

fn build(
    reference: &KernelRef,
    kernel: &Arc<Kernel>,
    device: &'static Device,
    specialisation: Option<Specialisation>,
) -> Result<Variant> {
    device.check()?;
    let needs = registry::needs(reference)?;
    features::check_support(kernel, &needs, device)?;
    crate::device::error::ensure!(
        needs.group_memory() <= kernel.needs.group_memory(),
        Build,
        "kernel `{}` calls a SYCL_EXTERNAL function that needs more local memory than at the kernel's \
 first launch; load that function's library first",
        kernel.name
    );

    let has_defaults = specialisation.as_ref().is_none_or(|wanted| wanted.constants.is_empty());
    // Checked code is never made ahead of time, but it too serves every launch with its constants.
    let prebuilt = registry::prebuilt(reference, device.info.target)
        .filter(|_| has_defaults && !supervisor().checks_kernels());
    let is_prebuilt = prebuilt.is_some() || supervisor().checks_kernels();
    let specialisation = specialisation.and_then(|own| {
        if is_prebuilt { Specialisation::general(&own.constants) } else { Some(own) }
    });
    if let Some(binary) = prebuilt {
        let program = Program::load(kernel, device, binary, None)?;
        return Ok(Variant { device, specialisation, is_prebuilt, program, tuning: None });
    }
    let compiler = Compiler::find().map_err(|error| building(error, kernel, device))?;
    let forced = Mode::current().force(&specialisation);
    let subject = Subject::new(reference, device, &forced).named(kernel);
    let cached = compiler.cached(subject);
    speculation::follow(&compiler, subject, cached.is_some());
    let lowered = cached
        .map_or_else(|| compiler.lower(subject), Ok)
        .map_err(|error| building(error, kernel, device))?;
    let variant = load(reference, kernel, device, (specialisation, lowered), compiler, true)?;
    Ok(Variant { is_prebuilt, ..variant })
}

/// Loads what `falx-jit` has made for a specialisation, with what earlier runs have found to be faster.
fn load(
    reference: &KernelRef,
    kernel: &Arc<Kernel>,
    device: &'static Device,
    (specialisation, Lowered { binary, choices }): (Option<Specialisation>, Lowered),
    compiler: Compiler,
    is_waiting: bool,
) -> Result<Variant> {
    let program = Program::load(kernel, device, binary, compiler.cache.as_ref())?;
    let is_tuned = tuning::keeps_records() && program.binary.entry != falx_image::stepwise::ENTRY;
    let tuning = is_tuned.then(|| Holder::of(reference)).flatten().map(|holder| {
        let (specialisation, program) = (specialisation.clone(), program.clone());
        tuning::Tuning::resume(
            Origin { holder, specialisation, program, choices, compiler },
            is_waiting,
        )
    });
    Ok(Variant { device, specialisation, is_prebuilt: false, program, tuning })
}

fn building(error: Error, kernel: &Kernel, device: &Device) -> Error {
    error.during(format_args!("cannot build kernel `{}` for {}", kernel.name, device.info.target))
}

/// Ends all work in the background for good, and stores what has been learnt.
pub(crate) fn stop() {
    background::stop();
    profile::save();
}
