//! Gets the survey that a kernel's first large launch needs.
//!
//! A launch decides what its code is specialised for, so that cannot be compiled ahead. The survey can. An
//! application tends to launch kernels that were written near each other, so while one is compiled, those
//! of its neighbours are made on an idle core.

use super::compiler::{Compiler, Subject};
use super::{background, registry::Holder, tuning::Mode};
use crate::device::Device;
use falx_base::sync::{AtomicUsize, Ordering};
use falx_image::{Kernel, KernelKind, abi::KernelRef, facts::Survey};

/// A program that has had to wait for so many surveys is taken to have more kernels to come.
const MISSES_BEFORE_LOOKING_AHEAD: usize = 3;
/// The places of a kernel's neighbours in its image, the likeliest first.
const NEIGHBOURS: [isize; 6] = [1, 2, 3, 4, -1, -2];
const NICENESS: i32 = 10;

/// Whatever makes a survey fail, lowering fails too, and explains it.
pub(super) fn get(reference: &KernelRef, kernel: &Kernel, device: &'static Device) -> Survey {
    static MISSES: AtomicUsize = AtomicUsize::new(0);
    let Ok(compiler) = Compiler::find() else { return Survey::default() };
    let subject = Subject { reference, device, specialisation: &None, name: Some(&kernel.name) };
    let holder = Holder::of(reference);
    let ahead = || holder.as_ref()?.with_entry(|entry| entry.survey.clone())?;
    let survey = match ahead() {
        Some(survey) => survey,
        None => match compiler.cached(subject) {
            Some(survey) => return survey,
            None => {
                MISSES.fetch_add(1, Ordering::Relaxed);
                compiler.survey(subject).unwrap_or_default()
            }
        },
    };
    if let Some(holder) = holder
        && MISSES.load(Ordering::Relaxed) >= MISSES_BEFORE_LOOKING_AHEAD
        && *Mode::current() == Mode::Measure
    {
        holder.with_entry(|entry| entry.survey = Some(survey.clone()));
        background::push(move || {
            NEIGHBOURS.into_iter().for_each(|step| _ = make(&compiler, &holder, step, device))
        });
    }
    survey
}

fn make(compiler: &Compiler, near: &Holder, step: isize, device: &'static Device) -> Option<()> {
    let holder = near.neighbour(step).filter(|own| own.kernel.kind != KernelKind::Single)?;
    holder.with_entry(|entry| entry.survey.is_none()).filter(|&is_missing| is_missing)?;
    let subject =
        Subject { reference: &holder.reference(), device, specialisation: &None, name: None };
    let survey = compiler.in_background(background::terms(NICENESS))?.survey(subject).ok()?;
    holder.with_entry(|entry| entry.survey = Some(survey))
}
