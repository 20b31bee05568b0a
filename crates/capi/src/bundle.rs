//! Kernel bundles and specialization constants.

use crate::error::{fallible, falx_error, guarded};
use crate::handle::{array, give, lend, list, release, retain};
use crate::interop::{context_of, on_backend};
use crate::{falx_bundle, falx_context, falx_device, falx_kernel_id, group::falx_group};
use falx_core::{Result, bundle::State, interop::Kernel};
use std::borrow::Cow;
use std::ffi::{CStr, c_char, c_void};
use std::{mem::MaybeUninit, sync::Arc};

/// `sycl::bundle_state`.
#[repr(u32)]
#[derive(Clone, Copy)]
#[allow(dead_code, reason = "callers construct these")]
pub enum falx_bundle_state {
    FALX_BUNDLE_INPUT,
    FALX_BUNDLE_OBJECT,
    FALX_BUNDLE_EXECUTABLE,
}

impl From<falx_bundle_state> for State {
    fn from(state: falx_bundle_state) -> Self {
        [Self::Input, Self::Object, Self::Executable][state as usize]
    }
}

/// Says which bundle is wanted.
#[repr(C)]
pub struct falx_bundle_desc {
    /// Its context.
    pub context: &'static falx_context,
    /// Its state.
    pub state: falx_bundle_state,
    /// Whether it is for every kernel that suits one of the devices, instead of for `kernels`.
    pub all_kernels: bool,
    /// Its devices. It is `errc::invalid` if there is none, or one is not in the context.
    pub devices: *const &'static falx_device,
    /// How many `devices` there are.
    pub device_count: usize,
    /// Its kernels.
    pub kernels: *const &'static falx_kernel_id,
    /// How many `kernels` there are.
    pub kernel_count: usize,
}

impl falx_bundle_desc {
    unsafe fn lists(&self) -> (&[&'static falx_device], Option<&[&'static falx_kernel_id]>) {
        // SAFETY: the contract.
        unsafe {
            let kernels = (!self.all_kernels).then(|| array(self.kernels, self.kernel_count));
            (array(self.devices, self.device_count), kernels)
        }
    }
}

unsafe fn text<'a>(text: *const c_char) -> Cow<'a, str> {
    // SAFETY: the contract.
    unsafe { CStr::from_ptr(text) }.to_string_lossy()
}

/// Overwrites the `size` bytes at `value` if there is a value of that size.
unsafe fn copy_out(found: Option<&Vec<u8>>, value: *mut c_void, size: usize) {
    if let Some(bytes) = found.filter(|bytes| bytes.len() == size) {
        // SAFETY: the contract.
        unsafe { value.cast::<u8>().copy_from_nonoverlapping(bytes.as_ptr(), size) };
    }
}

/// Answers `sycl::has_kernel_bundle`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_bundle_exists(
    desc: &falx_bundle_desc,
    exists: &mut MaybeUninit<bool>,
) -> Option<Box<falx_error>> {
    // SAFETY: the contract.
    let (devices, kernels) = unsafe { desc.lists() };
    fallible(|| {
        falx_bundle::exists(desc.context, devices, desc.state.into(), kernels)
            .map(|answer| _ = exists.write(answer))
    })
}

/// Makes a bundle of the program's kernels. An executable one is compiled now.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_bundle_get(
    desc: &falx_bundle_desc,
    bundle: &mut MaybeUninit<*const falx_bundle>,
) -> Option<Box<falx_error>> {
    // SAFETY: the contract.
    let (context, (devices, kernels)) = unsafe { (lend(desc.context), desc.lists()) };
    fallible(|| {
        falx_bundle::get(&context, devices, desc.state.into(), kernels)
            .map(|made| give(made, Some(bundle)))
    })
}

/// Makes a bundle of `count` native programs, which are compiled and linked as far as its state, or
/// if `are_kernels` is set, an executable one of native kernels. The description's own kernels do
/// not count.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_native_make_bundle(
    backend: u32,
    desc: &falx_bundle_desc,
    are_kernels: bool,
    handles: *const usize,
    count: usize,
    bundle: &mut MaybeUninit<*const falx_bundle>,
) -> Option<Box<falx_error>> {
    // SAFETY: the contract.
    on_backend(backend, |backend| unsafe {
        let (context, handles) = (context_of(backend, desc.context)?, array(handles, count));
        let devices = desc.lists().0;
        let made = if are_kernels {
            let kernels = handles.iter().map(|&handle| Kernel::adopt(context.clone(), handle));
            falx_bundle::around(&context, devices, &kernels.collect::<Result<Vec<_>>>()?)
        } else {
            falx_bundle::adopt(&context, devices, desc.state.into(), handles)
        };
        made.map(|made| give(made, Some(bundle)))
    })
}

/// Joins bundles, and compiles or links them as far as `state`. The result is for `devices`, or
/// if `all_devices` is set, for those that the bundles have in common.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_bundle_combine(
    bundles: *const &falx_bundle,
    bundle_count: usize,
    state: falx_bundle_state,
    all_devices: bool,
    devices: *const &'static falx_device,
    device_count: usize,
    bundle: &mut MaybeUninit<*const falx_bundle>,
) -> Option<Box<falx_error>> {
    // SAFETY: the contract.
    let (bundles, devices) =
        unsafe { (array(bundles, bundle_count), array(devices, device_count)) };
    fallible(|| {
        falx_bundle::combine(bundles, (!all_devices).then_some(devices), state.into())
            .map(|made| give(made, Some(bundle)))
    })
}

/// Adds a reference.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_bundle_retain(bundle: *const falx_bundle) {
    // SAFETY: the contract.
    unsafe { retain(bundle) }
}

/// Drops a reference.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_bundle_release(bundle: *const falx_bundle) {
    // SAFETY: the contract.
    unsafe { release(bundle) }
}

/// Whether two bundles have the same context, devices and images.
#[unsafe(no_mangle)]
pub extern "C" fn falx_bundle_equal(one: &falx_bundle, other: &falx_bundle) -> bool {
    guarded(|| one == other)
}

/// Lends the bundle's context.
#[unsafe(no_mangle)]
pub extern "C" fn falx_bundle_context(bundle: &falx_bundle) -> *const falx_context {
    Arc::as_ptr(bundle.context())
}

/// Lists the bundle's devices, and returns their number.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_bundle_devices(
    bundle: &falx_bundle,
    devices: *mut *const falx_device,
    capacity: usize,
) -> usize {
    // SAFETY: the contract.
    guarded(|| unsafe { list(bundle.devices().to_vec(), std::ptr::from_ref, devices, capacity) })
}

/// Lends the bundle's kernels, each of which is one device image.
#[unsafe(no_mangle)]
pub extern "C" fn falx_bundle_kernels(bundle: &falx_bundle) -> *const &'static falx_kernel_id {
    bundle.ids().as_ptr()
}

/// Whether the bundle has neither a kernel nor a native program.
#[unsafe(no_mangle)]
pub extern "C" fn falx_bundle_is_empty(bundle: &falx_bundle) -> bool {
    bundle.is_empty()
}

/// The number of the bundle's kernels.
#[unsafe(no_mangle)]
pub extern "C" fn falx_bundle_size(bundle: &falx_bundle) -> usize {
    bundle.ids().len()
}

/// Whether a kernel of the bundle reads the specialization constant `identity`, or given null, any.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_bundle_reads_constant(
    bundle: &falx_bundle,
    identity: *const c_char,
) -> bool {
    // SAFETY: the contract.
    let identity = (!identity.is_null()).then(|| unsafe { text(identity) });
    guarded(|| bundle.reads_constant(identity.as_deref()))
}

/// Sets a specialization constant in an input bundle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_bundle_set_constant(
    bundle: &falx_bundle,
    identity: *const c_char,
    value: *const c_void,
    size: usize,
) -> Option<Box<falx_error>> {
    // SAFETY: the contract.
    fallible(|| unsafe { bundle.set_constant(&text(identity), array(value.cast(), size)) })
}

/// Overwrites `value` if the specialization constant has been set.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_bundle_get_constant(
    bundle: &falx_bundle,
    identity: *const c_char,
    value: *mut c_void,
    size: usize,
) {
    // SAFETY: the contract.
    guarded(|| unsafe { copy_out(bundle.constant(&text(identity)).as_ref(), value, size) });
}

/// Has the group's kernel come from an executable bundle. It is `errc::invalid` if that has another
/// context than the queue, or if the group has set a specialization constant.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_group_use_bundle(
    group: &mut falx_group,
    bundle: *const falx_bundle,
) -> Option<Box<falx_error>> {
    // SAFETY: the contract.
    let bundle = Arc::clone(&*unsafe { lend(bundle) });
    fallible(|| group.0.use_bundle(bundle))
}

/// Sets a specialization constant for the kernel that the group goes on to launch. With a bundle
/// that is `errc::invalid`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_group_set_constant(
    group: &mut falx_group,
    identity: *const c_char,
    value: *const c_void,
    size: usize,
) -> Option<Box<falx_error>> {
    // SAFETY: the contract.
    let (identity, value) = unsafe { (text(identity), array(value.cast::<u8>(), size)) };
    fallible(|| group.0.constants().map(|all| _ = all.insert(identity.into(), value.to_vec())))
}

/// Overwrites `value` if the group has set the specialization constant. With a bundle that is
/// `errc::invalid`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_group_get_constant(
    group: &mut falx_group,
    identity: *const c_char,
    value: *mut c_void,
    size: usize,
) -> Option<Box<falx_error>> {
    // SAFETY: the contract.
    fallible(|| unsafe {
        group.0.constants().map(|all| copy_out(all.get(&*text(identity)), value, size))
    })
}
