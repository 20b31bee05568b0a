//! Kernels that are functions of this process, as Rust's are under plain cargo.

use falx_hal as hal;
use falx_image::{Binary, abi};
use std::ops::Range;

/// Runs part of a launch, as `falx_image::abi::CpuEntry` does. It must not unwind.
pub type Entry = unsafe fn(closure: *const u8, &abi::Launch, part: Range<u64>, local: *mut u8);

/// No symbol of a lowered kernel has a space.
const NAME: &str = "native function";

/// A binary that stands for `entry`. It means nothing to another process.
pub fn binary(entry: Entry, sub_group_size: u32) -> Binary {
    let code = (entry as *const ()).expose_provenance().to_ne_bytes().into();
    Binary { code, entry: NAME.into(), sub_group_size, ..Binary::default() }
}

/// The program, if [`binary`] made this one.
pub(crate) fn load(binary: &Binary) -> Option<Box<dyn hal::Program>> {
    let address = binary.code[..].try_into().ok().filter(|_| binary.entry == NAME)?;
    let address = std::ptr::with_exposed_provenance(usize::from_ne_bytes(address));
    // SAFETY: a binary is trusted as code is, and this one holds the address of an entry.
    Some(Box::new(Program(unsafe { std::mem::transmute::<*const (), Entry>(address) })))
}

struct Program(Entry);

impl hal::Program for Program {
    unsafe fn run(
        &self,
        closure: *const u8,
        launch: &abi::Launch,
        part: Range<u64>,
        local: *mut u8,
        _frame: *mut u8,
    ) {
        // SAFETY: the caller promises what the entry needs.
        unsafe { self.0(closure, launch, part, local) }
    }
}
