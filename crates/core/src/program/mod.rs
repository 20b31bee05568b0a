//! From the descriptor that a launch names to code that a device has loaded.
//!
//! A launch finds its code through its own module's descriptor, and the cache by content, so two
//! different kernels with one name never mix.

pub mod cache;

pub(crate) mod features;
pub mod jit;
pub(crate) mod registry;
mod turn;
mod variants;

pub use features::logical_group_size;
pub use registry::KernelId;
pub(crate) use variants::Arguments;

use crate::device::Device;
use crate::device::backend::Owned;
use crate::device::error::Result;
use crate::device::supervisor;
use cache::Cache;
use falx_base::fork;
use falx_base::rank;
use falx_base::sync::{AtomicU64, Lock, Ordering};
use falx_hal as hal;
use falx_image::{Binary, Document, Kernel};
use falx_image::{abi::KernelRef, facts::Survey, jit::Constants, jit::Specialisation};
use registry::Holder;
use std::{collections::BTreeSet, mem::ManuallyDrop, sync::Arc, time::Duration};
use variants::{Choice, Variant};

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

/// What a [`KernelRef::slot`] points to. Slots are recycled and never freed, so that a launch needs
/// no lock but this one.
#[derive(Default)]
struct Slot(Lock<Option<Entry>, { rank::KERNEL }>);

struct Entry {
    /// The address of the descriptor that the slot belongs to at present, or zero for bundles.
    reference: usize,
    kernel: Arc<Kernel>,
    /// What the first large launch has had `falx-jit` find out.
    survey: Option<Survey>,
    variants: Vec<Variant>,
}

/// Looks at a descriptor's entry, if it has one.
fn with_entry<R>(reference: &KernelRef, look: impl FnOnce(&mut Entry) -> R) -> Option<R> {
    // SAFETY: only the registry fills the field, with a slot that is never freed.
    let slot = unsafe { reference.slot.load(Ordering::Acquire).cast::<Slot>().as_ref() }?;
    slot.0
        .lock()
        .as_mut()
        .filter(|entry| entry.reference == std::ptr::from_ref(reference).addr())
        .map(look)
}

/// What the image says about a kernel, whose module is loaded.
pub(crate) fn describe(reference: &KernelRef) -> Result<Arc<Kernel>> {
    with_entry(reference, |entry| entry.kernel.clone())
        .map_or_else(|| registry::attach(reference), Ok)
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
) -> Result<Arc<Program>> {
    let is_prebuilt = || {
        arguments.constants.is_empty()
            && registry::prebuilt(reference, device.info.target).is_some()
    };
    let wanted = loop {
        match with_entry(reference, |entry| entry.choose(device, arguments)) {
            Some(Choice::Run(program)) => return Ok(program),
            Some(Choice::Survey) if !is_prebuilt() && !supervisor().checks_kernels() => {
                // Whatever makes a survey fail, lowering fails too, and explains it.
                let survey =
                    ask(reference, kernel, device, &None, jit::Jit::survey).unwrap_or_default();
                with_entry(reference, |entry| _ = entry.survey.get_or_insert(survey));
            }
            Some(Choice::Build(wanted)) => break wanted,
            Some(Choice::Survey) | None => break Specialisation::general(arguments.constants),
        }
    };
    let variant = build(reference, kernel, device, wanted)?;
    let program = variant.program.clone();
    with_entry(reference, |entry| entry.add(variant));
    Ok(program)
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
    let building = |error: crate::device::error::Error| {
        error.during(format_args!(
            "cannot build kernel `{}` for {}",
            kernel.name, device.info.target
        ))
    };
    let has_defaults = specialisation.as_ref().is_none_or(|wanted| wanted.constants.is_empty());
    // Checked code is never made ahead of time, but it too serves every launch with its constants.
    let prebuilt = registry::prebuilt(reference, device.info.target)
        .filter(|_| has_defaults && !supervisor().checks_kernels());
    let is_prebuilt = prebuilt.is_some() || supervisor().checks_kernels();
    let specialisation = specialisation.and_then(|own| {
        if is_prebuilt { Specialisation::general(&own.constants) } else { Some(own) }
    });
    let lower =
        || ask(reference, kernel, device, &specialisation, jit::Jit::lower).map_err(building);
    let mut binary = prebuilt.map_or_else(|| lower().map(|lowered| lowered.binary), Ok)?;
    features::check_binary(kernel, &binary, device)?;
    let code = device.load(kernel, &binary).map_err(building)?;
    let max_group_items = device.backend.call(|| code.max_group_items())?;
    binary.code = Vec::new();
    let program = Arc::new(Program {
        kernel: kernel.clone(),
        binary,
        prints: code.prints(),
        code: ManuallyDrop::new(code),
        device,
        max_group_items,
        pace: 0.into(),
    });

    Ok(Variant { device, specialisation, is_prebuilt, program })
}

/// Takes an answer about a kernel from the cache, or gets it from `falx-jit`.
fn ask<T: for<'a> Document<'a>>(
    reference: &KernelRef,
    kernel: &Kernel,
    device: &Device,
    specialisation: &Option<Specialisation>,
    question: fn(&jit::Jit, &[u8]) -> Result<T>,
) -> Result<T> {
    let jit = jit::Jit::find()?;
    let cache = Cache::from_env()?;
    let target = device.info.target;
    let key = registry::with_request(reference, target, specialisation, |request, hashes| {
        jit.key::<T>(request, hashes)
    })?;
    let start = hal::now();
    let note = |is_cached| supervisor().compiled(&kernel.name, T::NAME, start, is_cached);
    let cached = || cache.as_ref()?.get(&key).inspect(|_| note(true));
    if let Some(answer) = cached() {
        return Ok(answer);
    }
    let _turn = Lowering::begin(key);
    let _turn_among_processes = cache.as_ref().and_then(|cache| turn::Turn::take(cache, &key));
    if let Some(answer) = cached() {
        return Ok(answer);
    }
    // The key is taken again, as a library that the kernel imports from may have been replaced.
    let (key, request) =
        registry::with_request(reference, target, specialisation, |request, hashes| {
            (jit.key::<T>(request, hashes), request.to_bytes())
        })?;
    let answer = question(&jit, &request)?;
    note(false);
    // A cache that cannot be written costs only time.
    cache.inspect(|cache| _ = cache.put(&key, &answer));
    Ok(answer)
}

/// Keeps many threads that meet a kernel at once from starting a `falx-jit` each.
struct Lowering(cache::Key, usize);

/// What is being lowered, and by which generation of threads.
static LOWERING: Lock<BTreeSet<(cache::Key, usize)>> = Lock::new(BTreeSet::new());

impl Lowering {
    /// Waits for a thread that is lowering the same kernel. It does so only once, because the cache
    /// may not have kept that thread's result.
    fn begin(key: cache::Key) -> Option<Self> {
        let entry = (key, fork::generation());
        if LOWERING.lock().insert(entry) {
            return Some(Self(entry.0, entry.1));
        }
        while LOWERING.lock().contains(&entry) {
            std::thread::sleep(Duration::from_millis(2));
        }
        None
    }
}

impl Drop for Lowering {
    fn drop(&mut self) {
        LOWERING.lock().remove(&(self.0, self.1));
    }
}
