//! From a kernel's type to the descriptor that the runtime launches it by.

use crate::{ErrorKind, Result};
use falx_image::abi::{self, KernelRef, Unit};
use falx_image::{Document, Image};
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, Ordering};

/// The device image that `cargo falx` has linked in. It links none into doc tests, which cargo
/// builds without it, so there the stand-in is found.
#[inline]
pub fn embedded() -> Option<&'static [u8]> {
    images()[0]
}

/// That image, and the one for debuggers.
#[inline]
fn images() -> [Option<&'static [u8]>; 2] {
    #[cfg(falx_devices)]
    {
        unsafe extern "C" {
            safe static __falx_image: [usize; 2];
            safe static __falx_debugged_image: [usize; 2];
        }
        let bytes = |[start, size]: [usize; 2]| {
            // SAFETY: `cargo falx` defines each as the address and the size of constant data.
            (size != 0).then(|| unsafe { std::slice::from_raw_parts(start as *const u8, size) })
        };
        [bytes(__falx_image), bytes(__falx_debugged_image)]
    }
    #[cfg(not(falx_devices))]
    [None; 2]
}

#[cfg(falx_devices)]
std::arch::global_asm!(
    ".pushsection .rodata.__falx_image, \"a\"; .p2align 3",
    ".weak __falx_debugged_image; .hidden __falx_debugged_image; __falx_debugged_image:",
    ".weak __falx_image; .hidden __falx_image; __falx_image: .zero 16; .popsection",
);

/// The image to launch from: under a debugger, that of unoptimised kernels if there is one.
fn for_launches(image: &'static [u8]) -> &'static [u8] {
    let is_debugged = || {
        let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
        status
            .lines()
            .any(|line| line.strip_prefix("TracerPid:").is_some_and(|id| id.trim() != "0"))
    };
    images()[1].filter(|_| is_debugged()).unwrap_or(image)
}

/// A descriptor, in a list that only grows. Launches take no lock, which a `fork` could strand.
struct Known {
    key: u64,
    reference: KernelRef,
    next: *const Known,
}

static KNOWN: [AtomicPtr<Known>; 64] = [const { AtomicPtr::new(ptr::null_mut()) }; 64];

/// The descriptor for `key`. The first time, `locate` gives its unit and its index there. Threads
/// that meet a kernel at once may each add one.
#[inline]
pub fn descriptor(
    key: u64,
    locate: impl FnOnce() -> Result<(*const Unit, u32)>,
) -> Result<&'static KernelRef> {
    let list = &KNOWN[key as usize % KNOWN.len()];
    // SAFETY: what has been published is never changed or freed.
    let follow = |known: *const Known| unsafe { known.as_ref() };
    let mut all =
        std::iter::successors(follow(list.load(Ordering::Acquire)), |known| follow(known.next));
    match all.find(|known| known.key == key) {
        Some(known) => Ok(&known.reference),
        None => locate().map(|(unit, index)| add(list, key, unit, index)),
    }
}

#[cold]
fn add(list: &AtomicPtr<Known>, key: u64, unit: *const Unit, index: u32) -> &'static KernelRef {
    let reference = KernelRef { unit, index, slot: AtomicPtr::default() };
    let new = Box::into_raw(Box::new(Known { key, reference, next: ptr::null() }));
    // SAFETY: it is this thread's until it is published, and is never freed.
    unsafe {
        _ = list.fetch_update(Ordering::Release, Ordering::Acquire, |first| {
            (*new).next = first;
            Some(new)
        });
        &(*new).reference
    }
}

/// A unit for an image. It belongs to no module, as its code lasts as long as the runtime's.
pub fn unit(image: &'static [u8]) -> *const Unit {
    let (module, image_size) = (ptr::null(), image.len() as u64);
    Box::leak(Box::new(Unit {
        abi_version: abi::VERSION,
        module,
        image: image.as_ptr(),
        image_size,
    }))
}

/// Finds a kernel in the embedded image, whose ids are the keys.
#[cold]
pub fn locate(image: &'static [u8], key: u64, name: &str) -> Result<(*const Unit, u32)> {
    static CONTENTS: OnceLock<Result<(usize, Vec<String>)>> = OnceLock::new();
    let read = || {
        let image = for_launches(image);
        let read =
            Image::from_bytes(image).map_err(|why| ErrorKind::Build.because(why.to_string()))?;
        Ok((unit(image) as usize, read.kernels.into_iter().map(|k| k.id).collect()))
    };
    let (unit, ids) = CONTENTS.get_or_init(read).as_ref().map_err(Clone::clone)?;
    let id = format!("{key:016x}");
    let index = ids.iter().position(|other| *other == id).ok_or_else(|| {
        ErrorKind::Build.because(format!(
            "kernel `{name}` is not in the program's device image; `cargo falx` does not see into \
             Rust `dylib` crates, so link its crate statically"
        ))
    })?;
    Ok((*unit as *const Unit, index as u32))
}
