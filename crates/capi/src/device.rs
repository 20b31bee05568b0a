//! Platforms, devices and contexts.

use crate::error::{fallible, falx_error};
use crate::handle::{array, falx_object, give, list, release, retain};
use crate::{falx_context, falx_device, falx_platform, install};
use falx_core::platform::{self, Answer, FilterSelector, Selector};
use falx_core::{Context, Result};
use falx_hal::{Aspects, DeviceType, PeerAccess};
use std::ffi::{CStr, c_char};
use std::{mem::MaybeUninit, ptr::from_ref, sync::Arc};

/// A built-in device selector.
#[repr(u32)]
#[derive(Clone, Copy)]
#[allow(dead_code, reason = "callers construct these")]
pub enum falx_selector {
    FALX_SELECT_DEFAULT,
    FALX_SELECT_CPU,
    FALX_SELECT_GPU,
    FALX_SELECT_ACCELERATOR,
}

impl falx_selector {
    fn with_aspects(self, required: u64, denied: u64) -> Selector {
        let device_type = match self {
            Self::FALX_SELECT_DEFAULT => None,
            Self::FALX_SELECT_CPU => Some(DeviceType::Cpu),
            Self::FALX_SELECT_GPU => Some(DeviceType::Gpu),
            Self::FALX_SELECT_ACCELERATOR => Some(DeviceType::Accelerator),
        };
        Selector { device_type, required: Aspects(required), denied: Aspects(denied) }
    }
}

/// The answer to an information query. It lives as long as the object that was asked.
#[repr(C)]
pub struct falx_info {
    /// A number, a `bool` or an enumerator is one element; a list of them is any number.
    pub numbers: *const u64,
    /// How many `numbers` there are.
    pub count: usize,
    /// A string, or a list of strings with a space between them. It is never null.
    pub text: *const c_char,
}

pub(crate) unsafe fn answer<'a>(
    key: *const c_char,
    info: &mut MaybeUninit<falx_info>,
    query: impl FnOnce(&str) -> Result<&'a Answer>,
) -> Option<Box<falx_error>> {
    fallible(|| {
        // SAFETY: the contract.
        let Answer { numbers, text } = query(&unsafe { CStr::from_ptr(key) }.to_string_lossy())?;
        info.write(falx_info {
            numbers: numbers.as_ptr(),
            count: numbers.len(),
            text: text.as_ptr(),
        });
        Ok(())
    })
}

/// Lists the platforms that have a visible device. This opens every back end that
/// `ONEAPI_DEVICE_SELECTOR` allows.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_platforms(
    platforms: *mut *const falx_platform,
    capacity: usize,
    count: &mut MaybeUninit<usize>,
) -> Option<Box<falx_error>> {
    fallible(|| {
        install();
        // SAFETY: the contract.
        count.write(unsafe { list(platform::all()?, from_ref, platforms, capacity) });
        Ok(())
    })
}

/// The back end: 0 for the CPU, 1 for CUDA, 2 for OpenCL, 3 for liboffload and 4 for Vulkan.
#[unsafe(no_mangle)]
pub extern "C" fn falx_platform_backend(platform: &falx_platform) -> u32 {
    platform.backend.index
}

/// Answers `info::platform::KEY`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_platform_info(
    platform: &falx_platform,
    key: *const c_char,
    info: &mut MaybeUninit<falx_info>,
) -> Option<Box<falx_error>> {
    // SAFETY: the contract.
    unsafe { answer(key, info, |key| platform.query(key)) }
}

/// Lists the visible devices of an `info::device_type`, on one platform or, given null, on all.
/// `automatic` is each platform's best device, and the best of those comes first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_devices(
    platform: Option<&falx_platform>,
    device_type: u32,
    devices: *mut *const falx_device,
    capacity: usize,
    count: &mut MaybeUninit<usize>,
) -> Option<Box<falx_error>> {
    const AUTOMATIC: u32 = 4;
    const ALL: u32 = 6;
    fallible(|| {
        install();
        let wanted = |kind| device_type == kind as u32 || matches!(device_type, AUTOMATIC | ALL);
        let mut found = match platform {
            Some(platform) => platform.devices.clone(),
            None => platform::devices(wanted)?,
        };
        found.retain(|device| wanted(device.info.device_type));
        if device_type == AUTOMATIC {
            let platforms = found.chunk_by(|a, b| std::ptr::eq(a.platform(), b.platform()));
            let rank = |device: &&_| std::cmp::Reverse(Selector::default().score(device));
            found = platforms.filter_map(|own| own.iter().copied().min_by_key(rank)).collect();
            found.sort_by_key(rank);
        }
        // SAFETY: the contract.
        count.write(unsafe { list(found, from_ref, devices, capacity) });
        Ok(())
    })
}

/// Picks the best device that has all the `required` aspects and none of the `denied` ones, each a
/// mask of `1 << aspect`. It opens only back ends that could win. Without a match it is
/// `errc::runtime`.
#[unsafe(no_mangle)]
pub extern "C" fn falx_device_select(
    selector: falx_selector,
    required: u64,
    denied: u64,
    device: &mut MaybeUninit<*const falx_device>,
) -> Option<Box<falx_error>> {
    fallible(|| {
        install();
        device.write(selector.with_aspects(required, denied).select()?);
        Ok(())
    })
}

/// The score that a built-in selector gives a device; negative if it rejects it.
#[unsafe(no_mangle)]
pub extern "C" fn falx_device_score(device: &falx_device, selector: falx_selector) -> i32 {
    selector.with_aspects(0, 0).score(device).unwrap_or(-1)
}

/// The score that `ext::oneapi::filter_selector` gives a device for these `filters`; negative if it
/// rejects it. A null `device` only checks them. Bad ones are `errc::runtime`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_device_filter_score(
    device: Option<&falx_device>,
    filters: *const c_char,
    score: &mut MaybeUninit<i32>,
) -> Option<Box<falx_error>> {
    fallible(|| {
        // SAFETY: the contract.
        let selector =
            FilterSelector::parse(&unsafe { CStr::from_ptr(filters) }.to_string_lossy())?;
        let is_picked = device.map_or(Ok(false), |device| selector.picks(device))?;
        let picked = device.filter(|_| is_picked);
        score.write(picked.and_then(|device| Selector::default().score(device)).unwrap_or(-1));
        Ok(())
    })
}

/// Gives how many bytes of the device's memory are free. It needs `aspect::ext_intel_free_memory`.
#[unsafe(no_mangle)]
pub extern "C" fn falx_device_free_memory(
    device: &falx_device,
    bytes: &mut MaybeUninit<u64>,
) -> Option<Box<falx_error>> {
    fallible(|| device.free_memory().map(|free| _ = bytes.write(free)))
}

/// Says whether the device could reach the device USM of `peer`, with `atomics` if those are asked for.
#[unsafe(no_mangle)]
pub extern "C" fn falx_device_can_access_peer(
    device: &falx_device,
    peer: &falx_device,
    atomics: bool,
    can: &mut MaybeUninit<bool>,
) -> Option<Box<falx_error>> {
    let wanted = if atomics { PeerAccess::Atomic } else { PeerAccess::Plain };
    fallible(|| device.peer_access(peer).map(|access| _ = can.write(access >= wanted)))
}

/// Lets the device reach the device USM of `peer`, or no longer. Asking for what already holds is
/// `errc::invalid`, and for what cannot be `errc::feature_not_supported`.
#[unsafe(no_mangle)]
pub extern "C" fn falx_device_set_peer_access(
    device: &falx_device,
    peer: &falx_device,
    enabled: bool,
) -> Option<Box<falx_error>> {
    fallible(|| device.set_peer_access(peer, enabled))
}

/// The device's platform.
#[unsafe(no_mangle)]
pub extern "C" fn falx_device_platform(device: &falx_device) -> *const falx_platform {
    device.platform()
}

/// The device's aspects, as a mask of `1 << aspect`.
#[unsafe(no_mangle)]
pub extern "C" fn falx_device_aspects(device: &falx_device) -> u64 {
    device.info.aspects.0
}

/// Answers `info::device::KEY`, for every descriptor but `platform`. `max_work_item_sizes` has
/// three numbers, by axis. `parent_device` is `errc::invalid`, as no device has one. The extensions'
/// keys are `architecture` (as in kernels), `uuid` (16 numbers), `pci_address`,
/// `memory_clock_rate` and `memory_bus_width`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_device_info(
    device: &falx_device,
    key: *const c_char,
    info: &mut MaybeUninit<falx_info>,
) -> Option<Box<falx_error>> {
    // SAFETY: the contract.
    unsafe { answer(key, info, |key| device.query(key)) }
}

/// Makes a context for one or more devices of one platform. `handler` is its asynchronous handler,
/// if any.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_context_create(
    devices: *const &'static falx_device,
    count: usize,
    handler: falx_object,
    context: &mut MaybeUninit<*const falx_context>,
) -> Option<Box<falx_error>> {
    fallible(|| {
        // SAFETY: the contract.
        give(unsafe { Context::new(array(devices, count), handler.take()) }?, Some(context));
        Ok(())
    })
}

/// Lends the platform's default context, which holds all its devices and lives as long as the
/// process.
#[unsafe(no_mangle)]
pub extern "C" fn falx_context_default(platform: &falx_platform) -> *const falx_context {
    Arc::as_ptr(platform.default_context())
}

/// Adds a reference.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_context_retain(context: *const falx_context) {
    // SAFETY: the contract.
    unsafe { retain(context) }
}

/// Drops a reference.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_context_release(context: *const falx_context) {
    // SAFETY: the contract.
    unsafe { release(context) }
}

/// Lists the context's devices, and returns their number.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_context_devices(
    context: &falx_context,
    devices: *mut *const falx_device,
    capacity: usize,
) -> usize {
    // SAFETY: the contract.
    unsafe { list(context.devices().to_vec(), from_ref, devices, capacity) }
}

/// Answers `info::context::KEY`, for the four `atomic_*_capabilities`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_context_info(
    context: &falx_context,
    key: *const c_char,
    info: &mut MaybeUninit<falx_info>,
) -> Option<Box<falx_error>> {
    // SAFETY: the contract.
    unsafe { answer(key, info, |key| context.query(key)) }
}
