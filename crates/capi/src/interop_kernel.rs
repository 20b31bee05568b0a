//! Kernel objects: those that were built with a back end's own API, and those of bundles.

use crate::device::{answer, falx_info};
use crate::error::{fallible, falx_error};
use crate::group::falx_group;
use crate::handle::{array, give, lend, release, retain, share};
use crate::interop::{context_of, on_backend};
use crate::{falx_accessor, falx_bundle, falx_context, falx_device, falx_kernel_id};
use falx_core::interop::{Argument, Kernel, Space};
use falx_core::{Errc, Result, bundle};
use std::ffi::{c_char, c_void};
use std::{mem::MaybeUninit, sync::Arc};

/// A kernel object.
pub enum falx_kernel {
    /// With the bundle that it has come from, if any.
    Native(Arc<Kernel>, Option<Arc<falx_bundle>>),
    Bundled(bundle::Kernel),
}

impl falx_kernel {
    fn native(&self) -> Result<&Arc<Kernel>> {
        match self {
            Self::Native(kernel, _) => Ok(kernel),
            Self::Bundled(kernel) => Err(Errc::Invalid.because(format!(
                "kernel {:?} is not a back end's own; to launch it, pass its function after \
                 handler::use_kernel_bundle",
                kernel.id().name()
            ))),
        }
    }
}

/// What is passed to a kernel.
#[repr(u32)]
#[derive(Clone, Copy)]
#[allow(dead_code, reason = "callers construct these")]
pub enum falx_argument {
    /// The `size` bytes at `value`.
    FALX_ARGUMENT_BYTES,
    /// `value` itself, which may point into USM.
    FALX_ARGUMENT_POINTER,
    /// The buffer of the `falx_accessor` that `value` is.
    FALX_ARGUMENT_ACCESSOR,
    /// `size` bytes of local memory.
    FALX_ARGUMENT_LOCAL,
}

/// Makes a kernel from a native one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_native_make_kernel(
    backend: u32,
    handle: usize,
    context: *const falx_context,
    kernel: &mut MaybeUninit<*const falx_kernel>,
) -> Option<Box<falx_error>> {
    on_backend(backend, |backend| {
        // SAFETY: the contract.
        let new = unsafe { Kernel::adopt(context_of(backend, context)?, handle) }?;
        give(Arc::new(falx_kernel::Native(new, None)), Some(kernel));
        Ok(())
    })
}

/// Gives a kernel of an executable bundle. One that is not in it is `errc::invalid`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_bundle_kernel(
    bundle: *const falx_bundle,
    id: &'static falx_kernel_id,
    kernel: &mut MaybeUninit<*const falx_kernel>,
) -> Option<Box<falx_error>> {
    // SAFETY: the contract.
    let bundle = Arc::clone(&*unsafe { lend(bundle) });
    fallible(|| {
        let found = match bundle.native_kernel(id).cloned() {
            Some(native) => falx_kernel::Native(native, Some(bundle)),
            None => falx_kernel::Bundled(bundle::Kernel::of(bundle, id)?),
        };
        give(Arc::new(found), Some(kernel));
        Ok(())
    })
}

/// Gives the bundle that a kernel is in.
#[unsafe(no_mangle)]
pub extern "C" fn falx_kernel_bundle(
    kernel: &falx_kernel,
    bundle: &mut MaybeUninit<*const falx_bundle>,
) -> Option<Box<falx_error>> {
    fallible(|| {
        let owner = match kernel {
            falx_kernel::Bundled(kernel) => kernel.bundle().clone(),
            falx_kernel::Native(_, Some(owner)) => owner.clone(),
            falx_kernel::Native(kernel, None) => {
                let context = &kernel.context;
                falx_bundle::around(context, context.devices(), std::slice::from_ref(kernel))?
            }
        };
        give(owner, Some(bundle));
        Ok(())
    })
}

/// Adds a reference.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_kernel_retain(kernel: *const falx_kernel) {
    // SAFETY: the contract.
    unsafe { retain(kernel) }
}

/// Drops a reference.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_kernel_release(kernel: *const falx_kernel) {
    // SAFETY: the contract.
    unsafe { release(kernel) }
}

/// Lends the kernel's context.
#[unsafe(no_mangle)]
pub extern "C" fn falx_kernel_context(kernel: &falx_kernel) -> *const falx_context {
    Arc::as_ptr(match kernel {
        falx_kernel::Native(kernel, _) => &kernel.context,
        falx_kernel::Bundled(kernel) => kernel.bundle().context(),
    })
}

/// Answers `info::kernel::KEY` or, given a device, `info::kernel_device_specific::KEY`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_kernel_info(
    kernel: &falx_kernel,
    device: Option<&'static falx_device>,
    key: *const c_char,
    info: &mut MaybeUninit<falx_info>,
) -> Option<Box<falx_error>> {
    // SAFETY: the contract.
    unsafe {
        answer(key, info, |key| match kernel {
            falx_kernel::Native(kernel, _) => kernel.query(device, key),
            falx_kernel::Bundled(kernel) => kernel.query(device, key),
        })
    }
}

/// Sets an argument for `falx_group_launch_kernel`. It replaces an earlier one with that index.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_group_set_argument(
    group: &mut falx_group,
    index: i32,
    kind: falx_argument,
    value: *const c_void,
    size: usize,
) -> Option<Box<falx_error>> {
    use falx_argument::*;
    let bad = |why: &str| Errc::KernelArgument.because(format!("kernel argument {index} {why}"));
    fallible(|| {
        let argument = match kind {
            // SAFETY: the contract.
            FALX_ARGUMENT_BYTES => Argument::Bytes(unsafe { array(value.cast(), size) }.into()),
            FALX_ARGUMENT_POINTER => Argument::Pointer(value.expose_provenance().to_ne_bytes()),
            FALX_ARGUMENT_ACCESSOR => {
                // SAFETY: the contract.
                let accessor = unsafe { share(value.cast::<falx_accessor>()) };
                Argument::Accessor(accessor.ok_or_else(|| bad("is an accessor without a buffer"))?)
            }
            FALX_ARGUMENT_LOCAL => Argument::Local(size),
        };
        let index = index.try_into().map_err(|_| bad("has a negative index"))?;
        group.0.set_argument(index, argument);
        Ok(())
    })
}

/// Sets the action to a launch of a kernel object. Each array has three sizes by axis, as in
/// `falx_launch`. With a null `local` the driver chooses the work-groups.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_group_launch_kernel(
    group: &mut falx_group,
    kernel: &falx_kernel,
    dimensions: u32,
    offset: *const usize,
    global: *const usize,
    local: *const usize,
) -> Option<Box<falx_error>> {
    // SAFETY: the contract.
    fallible(|| unsafe {
        let [offset, global, local] = [offset, global, local].map(|at| at.cast::<[usize; 3]>());
        let local = local.as_ref().copied();
        kernel
            .native()?
            .launch(&mut group.0, Space { dimensions, offset: *offset, global: *global, local })
    })
}
