//! The processors and systems that no kernel is lowered for, where only native kernels run.

use crate::processor::Identity;
use falx_hal::{self as hal, Error, ErrorKind};
use falx_image::{Binary, Isa, Target};
use std::env::consts::{ARCH, OS};

pub fn identify(_threads: u32) -> Identity {
    Identity::default()
}

/// Native kernels ignore the level, so the lowest stands in.
pub fn best_isa() -> Isa {
    Isa::ALL[0]
}

pub fn version(_: Target) -> String {
    ARCH.to_owned()
}

pub fn load(_: &str, _: &Binary) -> hal::Result<Box<dyn hal::Program>> {
    let why = format!("falx cannot load lowered kernels on {ARCH} {OS}; build with plain cargo");
    Err(Error::new(ErrorKind::Unsupported, why))
}
