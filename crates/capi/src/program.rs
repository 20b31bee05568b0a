//! Kernel ids, and the calls that the outliner emits.

use crate::error::{fallible, falx_error, guarded};
use crate::{falx_device, falx_kernel_id, handle::list};
use falx_core::{lifecycle, program, program::KernelId};
use std::ffi::{CStr, c_char, c_void};
use std::{io::Write, mem::MaybeUninit};

/// Finds the kernel whose `__falx_kernel_id` is `identity`. If no loaded image holds it, that is
/// `errc::runtime`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_kernel_id_find(
    identity: *const c_char,
    id: &mut MaybeUninit<*const falx_kernel_id>,
) -> Option<Box<falx_error>> {
    // SAFETY: the contract.
    let identity = unsafe { CStr::from_ptr(identity) }.to_string_lossy();
    fallible(|| KernelId::find(&identity).map(|found| _ = id.write(found)))
}

/// Lists the kernels of all loaded images, and returns their number.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_kernel_ids(
    ids: *mut *const falx_kernel_id,
    capacity: usize,
) -> usize {
    // SAFETY: the contract.
    guarded(|| unsafe { list(KernelId::all(), std::ptr::from_ref, ids, capacity) })
}

/// The kernel's name, for people.
#[unsafe(no_mangle)]
pub extern "C" fn falx_kernel_id_name(id: &falx_kernel_id) -> *const c_char {
    id.name().as_ptr()
}

/// Whether a loaded image holds the kernel, and the device has all that it uses.
#[unsafe(no_mangle)]
pub extern "C" fn falx_kernel_id_is_compatible(id: &falx_kernel_id, device: &falx_device) -> bool {
    guarded(|| id.is_compatible(device))
}

/// Settles the work-group size that a hierarchical kernel shows to its user. `kernel` is the value
/// of `__falx_kernel`, and `size` has three numbers, by axis. If `is_given`, they are checked as a
/// launch's are; otherwise they become the size that the kernel requires, or ones.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_logical_group_size(
    kernel: *const c_void,
    device: &falx_device,
    is_given: bool,
    size: *mut usize,
) -> Option<Box<falx_error>> {
    // SAFETY: the contract.
    let (kernel, size) = unsafe { (&*kernel.cast(), &mut *size.cast::<[usize; 3]>()) };
    let given = is_given.then(|| size.map(|n| n as u64));
    fallible(|| {
        program::logical_group_size(kernel, device, given).map(|by| *size = by.map(|n| n as usize))
    })
}

/// Registers a translation unit (`falx_image::abi::Unit`). Its guard calls this before the
/// constructors of its program or library.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_unit_open(unit: *const c_void) {
    // SAFETY: the contract.
    guarded(|| unsafe { lifecycle::open_unit(&*unit.cast()) });
}

/// Finishes or cancels the commands that would run the code of the unit's program or library, and
/// unregisters the unit. Its guard calls this after the destructors.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_unit_close(unit: *const c_void) {
    // SAFETY: the contract.
    guarded(|| unsafe { lifecycle::close_unit(&*unit.cast()) });
}

/// Says that host code has called `builtin`, which works only in kernels, and aborts.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_device_only(builtin: *const c_char) {
    // SAFETY: the contract.
    let builtin = unsafe { CStr::from_ptr(builtin) }.to_string_lossy();
    _ = writeln!(
        std::io::stderr(),
        "falx: host code has reached `{builtin}`, which works only in a kernel\n\
         help: use work-items, groups, barriers and their functions only inside a kernel"
    );
    std::process::abort();
}
