//! The processors and systems that kernels are lowered for.

#[cfg_attr(target_arch = "x86_64", path = "x86.rs")]
#[cfg_attr(target_arch = "aarch64", path = "arm.rs")]
mod family;

use crate::loader;
use falx_hal::{self as hal, Error, ErrorKind};
use falx_image::{Binary, Target, abi};
use std::{ops::Range, sync::atomic::AtomicU64};

pub use family::{best_isa, identify};

/// How much the last caches of all the device's threads hold together. Outputs that are larger
/// bypass them.
pub static SHARED_CACHE_BYTES: AtomicU64 = AtomicU64::new(u64::MAX);

pub fn version(target: Target) -> String {
    target.to_string()
}

pub fn load(name: &str, binary: &Binary) -> hal::Result<Box<dyn hal::Program>> {
    let program = loader::Program::load(name, binary);
    Ok(Box::new(program.map_err(|error| Error::new(ErrorKind::Build, error.to_string()))?))
}

impl hal::Program for loader::Program {
    fn steps(&self) -> Option<u32> {
        self.steps
    }

    unsafe fn run(
        &self,
        closure: *const u8,
        launch: &abi::Launch,
        part: Range<u64>,
        local: *mut u8,
        frame: *mut u8,
    ) {
        loader::before_running_code();
        // SAFETY: the caller promises what the entry needs, and `self` keeps its code mapped.
        unsafe { self.entry()(closure, launch, part.start, part.end, local, frame) }
    }
}
