//! Stands in front of the C library's list of exit handlers, so that the core can hold back those of
//! drivers. All others pass through.

use crate::error::guarded;
use falx_core::lifecycle::{self, Handler};
use std::ffi::{CStr, c_int, c_void};
use std::sync::atomic::{AtomicPtr, Ordering};

type Call = unsafe extern "C" fn(*mut c_void);
type AtExit = unsafe extern "C" fn(Option<Call>, *mut c_void, *mut c_void) -> c_int;

static AT_EXIT: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());
static FINALIZE: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());

/// The definition that the caller would have reached without falx.
fn next(found: &AtomicPtr<c_void>, name: &CStr) -> *mut c_void {
    if found.load(Ordering::Relaxed).is_null() {
        // SAFETY: the name is a C string.
        found.store(unsafe { libc::dlsym(libc::RTLD_NEXT, name.as_ptr()) }, Ordering::Relaxed);
    }
    found.load(Ordering::Relaxed)
}

/// Looking a symbol up takes the loader's lock, so it is done before there are threads to wait for.
#[used]
#[unsafe(link_section = ".init_array")]
static FIND_BOTH: extern "C" fn() = {
    extern "C" fn find() {
        next(&AT_EXIT, c"__cxa_atexit");
        next(&FINALIZE, c"__cxa_finalize");
    }
    find
};

#[unsafe(no_mangle)]
unsafe extern "C" fn __cxa_atexit(
    call: Option<Call>,
    argument: *mut c_void,
    library: *mut c_void,
) -> c_int {
    let handler =
        |call| Handler { call, argument: argument.expose_provenance(), library: library.addr() };
    // SAFETY: the caller keeps the C library's contract, and the next definition has this type.
    unsafe {
        if call.is_some_and(|call| guarded(|| lifecycle::hold_handler(handler(call)))) {
            return 0;
        }
        std::mem::transmute::<*mut c_void, AtExit>(next(&AT_EXIT, c"__cxa_atexit"))(
            call, argument, library,
        )
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __cxa_finalize(library: *mut c_void) {
    guarded(|| lifecycle::finalize_library(library.addr()));
    // SAFETY: the caller keeps the C library's contract, and the next definition has this type.
    unsafe { std::mem::transmute::<*mut c_void, Call>(next(&FINALIZE, c"__cxa_finalize"))(library) }
}
