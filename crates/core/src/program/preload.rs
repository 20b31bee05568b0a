//! Loads the kernels that a program launched in its last run, as soon as it opens their device.

use super::compiler::{Compiler, Subject};
use super::registry::{self, Holder, Unread};
use super::{background, features, profile, tuning, variants::Variant};
use crate::device::Device;
use falx_base::sync::Ordering;
use falx_image::{Kernel, abi::KernelRef, facts::Survey, jit::Specialisation};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// For so long after the first kernel, the thread that opens the device loads them itself. A GPU takes
/// code only while it is idle, which it may never be again. Where nothing runs in the background, that
/// thread loads them all.
const IN_FOREGROUND: Duration = Duration::from_millis(30);

/// Starts to load, unless that has been done for the device.
pub fn start(device: &'static Device) {
    if device.is_preloaded.swap(true, Ordering::Relaxed) || !tuning::keeps_records() {
        return;
    }
    if let Ok(compiler) = Compiler::find() {
        background::TUNING.gather(|| load_known(compiler, device));
    }
}

fn load_known(compiler: Compiler, device: &'static Device) {
    let mut known = registry::images().into_iter().flat_map(|image| {
        let used = profile::take_used(&compiler, &image.checksum, device);
        used.into_iter().map(move |identity| (image, identity))
    });
    // A driver's first load may take the loader's lock, as no thread of the runtime must.
    if !known.any(|(image, identity)| load(&compiler, image, identity, device).is_some()) {
        return;
    }
    let start = Instant::now();
    for (image, identity) in known {
        if start.elapsed() < IN_FOREGROUND || !tuning::is_on(device) {
            load(&compiler, image, identity, device);
        } else {
            let compiler = compiler.clone();
            background::TUNING.push(move || _ = load(&compiler, image, identity, device));
        }
    }
}

/// Whatever fails here fails again at the launch, which says why.
fn load(
    compiler: &Compiler,
    image: Unread,
    profile::Identity { kernel, specialisation, .. }: profile::Identity,
    device: &'static Device,
) -> Option<()> {
    let holder = image.holder(kernel)?;
    let (reference, kernel) = (&holder.reference(), &holder.kernel);
    features::check_support(kernel, &holder.needs, device).ok()?;
    if holder.with_entry(|entry| entry.find(device, &specialisation).is_some())? {
        return Some(());
    }
    let subject = Subject::new(reference, device, &specialisation).named(kernel);
    let lowered = compiler.cached(subject)?;
    let variant =
        super::load(reference, kernel, device, (specialisation, lowered), compiler.clone(), false)
            .ok()?;
    variant.tuning.as_ref().inspect(|tuning| tuning.upload_if_idle());
    holder.with_entry(|entry| entry.add(variant)).map(drop)
}

/// A variant that has been loaded without a launch.
pub(super) fn find(
    reference: &KernelRef,
    kernel: &Arc<Kernel>,
    device: &'static Device,
    wanted: &Option<Specialisation>,
) -> Option<Variant> {
    let holder = Holder::of(reference).filter(|holder| holder.kernel == *kernel)?;
    holder.with_entry(|entry| entry.find(device, wanted).cloned())?
}

/// The survey that such a variant has been made from, which spares a first launch the cache.
pub(super) fn survey(reference: &KernelRef, kernel: &Kernel, device: &Device) -> Option<Survey> {
    let holder = Holder::of(reference).filter(|holder| *holder.kernel == *kernel)?;
    holder.with_entry(|entry| {
        let mut own = entry.variants.iter().filter(|variant| variant.device == device);
        let facts = own.find_map(|variant| variant.specialisation.as_ref()?.facts.as_ref())?;
        Some(Survey { fields: facts.fields.iter().map(|(field, _)| *field).collect() })
    })?
}
