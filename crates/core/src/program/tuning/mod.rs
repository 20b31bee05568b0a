//! Chooses a kernel's code by measurement.
//!
//! The compiler makes the first code by its cost model, and lists the choices that it had. A kernel that
//! runs for long enough gets other code for them in the background. That is timed on real launches, or on
//! parts of one, so nothing runs twice. The image's [`super::profile`] keeps the results for later runs.

mod mode;
mod origin;
mod probe;
mod samples;
mod search;
mod tuner;

pub(crate) use mode::Mode;
pub(super) use origin::Origin;
pub(crate) use probe::{Probe, Turn};
pub use search::{Outcome, Search, Trial};

use super::{Arguments, Code, registry::Holder};
use crate::device::{Device, supervisor};
use falx_hal::Aspect;
use falx_image::facts::Fact;
use std::sync::{Arc, OnceLock};
use tuner::Tuner;

/// A launch has fewer than `16^16` work-items.
const SIZE_CLASSES: usize = 16;

/// Whether the variants that a run uses are noted, so that the next can load them ahead of their launches.
pub(super) fn keeps_records() -> bool {
    !matches!(Mode::current(), Mode::Fixed(_)) && !supervisor().checks_kernels()
}

/// Whether anything is compiled or loaded for a device in the background. A driver that compiles on
/// threads of its own may register destructors there, and must have nothing to do as the process ends.
pub(super) fn is_on(device: &Device) -> bool {
    keeps_records()
        && !device.backend.compiles_late()
        && device.info.aspects.has(Aspect::QueueProfiling)
}

/// The tuners of a variant. What is best for a launch says little of one that is far larger, so each
/// class of sizes has its own.
pub(crate) struct Tuning {
    origin: Arc<Origin>,
    /// Without this it only notes the variant's use.
    is_on: bool,
    tuners: [OnceLock<Arc<Tuner>>; SIZE_CLASSES],
}

impl Tuning {
    /// Takes up the searches of earlier runs, and loads their winners.
    pub(super) fn resume(origin: Origin, is_waiting: bool) -> Arc<Self> {
        let is_on = is_on(origin.program.device);
        let tuning = Self { origin: Arc::new(origin), is_on, tuners: Default::default() };
        if is_on && *Mode::current() == Mode::Measure {
            for search in tuning.origin.place().searches() {
                let cell = tuning.tuners.get(usize::from(search.size_class));
                cell.inspect(|cell| {
                    _ = cell.set(Tuner::resume(tuning.origin.clone(), search, is_waiting))
                });
            }
        }
        Arc::new(tuning)
    }

    pub(super) fn holder(&self) -> &Holder {
        &self.origin.holder
    }

    /// Has the program's next run load the variant ahead of its launch.
    pub(super) fn note_use(&self) {
        self.origin.place().note_use();
    }

    /// Puts the code that a launch is likely to get on the device.
    pub(super) fn upload_if_idle(&self) {
        let tuners = self.tuners.iter().filter_map(OnceLock::get);
        let mut programs: Vec<_> = tuners.flat_map(|tuner| tuner.programs()).collect();
        programs.extend(programs.is_empty().then(|| self.origin.program.clone()));
        programs.iter().for_each(|program| program.upload_if_idle());
    }

    /// The code for a launch, unless it is too trivial to look into.
    #[inline]
    pub(super) fn code(&self, arguments: &Arguments, seen: Option<&[Fact]>) -> Option<Code> {
        let items = arguments.launch.global.iter().product();
        if !self.is_on || self.origin.program.is_trivial(items) && *Mode::current() != Mode::Shuffle
        {
            return None;
        }
        let class = items.ilog2() / 4;
        let tuner = self.tuners[class as usize].get_or_init(|| {
            Tuner::new(self.origin.clone(), Search::new(class as u8, self.origin.choices.clone()))
        });
        Some(tuner.code(arguments, seen))
    }
}
