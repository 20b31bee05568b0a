//! `device_global` variables.

use crate::error::{fallible, falx_error, guarded};
use crate::queue::falx_queue;
use falx_core::device_global::{self, Variable};
use std::ffi::{CStr, c_char, c_void};
use std::mem::MaybeUninit;

/// Says that the device image at `image` knows the `device_global` at `object` as `identity`. A
/// unit's guard calls this for each of its variables, with `index` counting from 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_device_global_announce(
    image: *const c_void,
    index: u32,
    identity: *const c_char,
    object: *mut c_void,
    size: usize,
    align: usize,
) {
    // SAFETY: the contract.
    let identity = unsafe { CStr::from_ptr(identity) }.to_string_lossy();
    let variable = Variable { address: object.expose_provenance(), size, align };
    guarded(|| device_global::announce(image.addr(), index, identity.into(), variable));
}

/// Gives the device USM that holds the `device_global` at `object` for the queue's device and
/// context. It starts as a copy of the object, whose first byte is the runtime's and starts as 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_device_global_instance(
    queue: &falx_queue,
    object: *mut c_void,
    size: usize,
    align: usize,
    instance: &mut MaybeUninit<*mut c_void>,
) -> Option<Box<falx_error>> {
    let variable = Variable { address: object.expose_provenance(), size, align };
    fallible(|| {
        // SAFETY: the contract.
        let address = unsafe { device_global::instance(&queue.0, variable) }?;
        instance.write(std::ptr::with_exposed_provenance_mut(address));
        Ok(())
    })
}
