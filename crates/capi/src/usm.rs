//! Unified shared memory.

use crate::error::{fallible, falx_error, guarded};
use crate::{falx_context, falx_device, handle::lend};
use falx_core::{Errc, usm};
use falx_hal::MemoryKind;
use std::{ffi::c_void, mem::MaybeUninit};

/// `sycl::usm::alloc`.
#[repr(u32)]
pub enum falx_usm_kind {
    FALX_USM_HOST,
    FALX_USM_DEVICE,
    FALX_USM_SHARED,
    FALX_USM_UNKNOWN,
}

/// Allocates USM, aligned to `align` or, if that is less, to 256 bytes. `device` is null for host
/// memory. It gives null if `size` is zero, `align` is neither zero nor a power of two, or memory
/// is short. A device outside the context or without the aspect is an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_usm_allocate(
    context: *const falx_context,
    device: Option<&'static falx_device>,
    kind: falx_usm_kind,
    size: usize,
    align: usize,
    pointer: &mut MaybeUninit<*mut c_void>,
) -> Option<Box<falx_error>> {
    let kind = match kind {
        falx_usm_kind::FALX_USM_HOST => Some(MemoryKind::Host),
        falx_usm_kind::FALX_USM_DEVICE => Some(MemoryKind::Device),
        falx_usm_kind::FALX_USM_SHARED => Some(MemoryKind::Shared),
        falx_usm_kind::FALX_USM_UNKNOWN => None,
    };
    fallible(|| {
        // SAFETY: the contract.
        let context = unsafe { lend(context) };
        let address =
            kind.map_or(Ok(None), |kind| usm::allocate(&context, device, kind, size, align))?;
        pointer.write(std::ptr::with_exposed_provenance_mut(address.unwrap_or(0)));
        Ok(())
    })
}

/// Frees USM once the commands so far have ended, without waiting for them. Null is ignored, and any
/// other pointer that starts no allocation is `errc::invalid`.
#[unsafe(no_mangle)]
pub extern "C" fn falx_usm_free(
    context: *const falx_context,
    pointer: *mut c_void,
) -> Option<Box<falx_error>> {
    // An address is enough to find an allocation, and the wrong context does no harm.
    _ = context;
    guarded(|| fallible(|| usm::free(pointer.addr())))
}

/// The kind of the context's allocation that `pointer` points into.
#[unsafe(no_mangle)]
pub extern "C" fn falx_usm_pointer_kind(
    context: &falx_context,
    pointer: *const c_void,
) -> falx_usm_kind {
    match guarded(|| find(context, pointer)).map(|found| found.kind) {
        Some(MemoryKind::Host) => falx_usm_kind::FALX_USM_HOST,
        Some(MemoryKind::Device) => falx_usm_kind::FALX_USM_DEVICE,
        Some(MemoryKind::Shared) => falx_usm_kind::FALX_USM_SHARED,
        Some(MemoryKind::Buffer) | None => falx_usm_kind::FALX_USM_UNKNOWN,
    }
}

/// The device of that allocation; for host memory, the context's first. Without one it is
/// `errc::invalid`.
#[unsafe(no_mangle)]
pub extern "C" fn falx_usm_pointer_device(
    context: &falx_context,
    pointer: *const c_void,
    device: &mut MaybeUninit<*const falx_device>,
) -> Option<Box<falx_error>> {
    fallible(|| {
        let unknown = || {
            Errc::Invalid.because(format!("{pointer:p} is not in a USM allocation of this context"))
        };
        let found = find(context, pointer).ok_or_else(unknown)?;
        let is_host = found.kind == MemoryKind::Host;
        device.write(if is_host { context.devices()[0] } else { found.device.root() });
        Ok(())
    })
}

fn find(context: &falx_context, pointer: *const c_void) -> Option<usm::Found> {
    usm::find_any(Some(context), context.devices().iter().copied(), pointer.addr())
}
