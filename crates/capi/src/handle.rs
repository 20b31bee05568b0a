//! Handles, lists and the caller's objects, between their C and their Rust forms.

use crate::error::guarded;
use falx_core::{Module, Object};
use std::ffi::c_void;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::sync::Arc;

/// Something of the caller's that the runtime keeps. All zeros means nothing. A function that takes
/// one owns it from then on, even if it fails.
#[repr(C)]
pub struct falx_object {
    /// What callbacks are given.
    pub data: *mut c_void,
    /// Called once, on any thread, unless `module` has been unloaded by then. It may be null.
    pub drop: Option<unsafe extern "C" fn(data: *mut c_void)>,
    /// `&__falx_module` of the code that the callbacks are in.
    pub module: *const c_void,
}

impl falx_object {
    pub(crate) fn none() -> Self {
        Self { data: std::ptr::null_mut(), drop: None, module: std::ptr::null() }
    }

    /// Takes it over, even if it is all zeros.
    pub(crate) unsafe fn adopt(&self) -> Object {
        // SAFETY: the contract.
        unsafe { Object::new(self.data, self.drop, Module::new(self.module.cast())) }
    }

    /// Takes it over, if it is anything.
    pub(crate) unsafe fn take(&self) -> Option<Object> {
        // SAFETY: the contract.
        (!self.data.is_null()).then(|| unsafe { self.adopt() })
    }
}

/// Lends a counted handle as the `Arc` that it came from.
pub unsafe fn lend<T>(handle: *const T) -> ManuallyDrop<Arc<T>> {
    // SAFETY: the contract; and the count is left as it is.
    ManuallyDrop::new(unsafe { Arc::from_raw(handle) })
}

/// A new reference to what a counted handle stands for, unless it is null.
pub unsafe fn share<T>(handle: *const T) -> Option<Arc<T>> {
    // SAFETY: the contract.
    (!handle.is_null()).then(|| Arc::clone(&*unsafe { lend(handle) }))
}

pub unsafe fn retain<T>(handle: *const T) {
    // SAFETY: the contract.
    std::mem::forget(unsafe { share(handle) });
}

pub unsafe fn release<T>(handle: *const T) {
    if !handle.is_null() {
        // SAFETY: the contract.
        guarded(|| drop(unsafe { Arc::from_raw(handle) }));
    }
}

/// Gives the caller a reference, if it wants one.
pub fn give<T>(value: Arc<T>, out: Option<&mut MaybeUninit<*const T>>) {
    if let Some(out) = out {
        out.write(Arc::into_raw(value));
    }
}

/// An array that may be null if it is empty.
pub unsafe fn array<'a, T>(first: *const T, count: usize) -> &'a [T] {
    // SAFETY: the contract.
    if count == 0 { &[] } else { unsafe { std::slice::from_raw_parts(first, count) } }
}

/// Converts and writes as many items as fit, and returns how many there are.
pub unsafe fn list<T, U>(
    items: Vec<T>,
    convert: impl Fn(T) -> U,
    out: *mut U,
    capacity: usize,
) -> usize {
    let count = items.len();
    for (index, item) in items.into_iter().take(capacity).enumerate() {
        // SAFETY: the contract.
        unsafe { out.add(index).write(convert(item)) };
    }
    count
}
