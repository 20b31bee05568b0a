//! The error category that a process's programs and libraries share.

use crate::error::guarded;
use falx_core::error_category;
use std::ffi::c_void;

/// Lends the runtime a module's virtual table for `sycl::sycl_category()`, and returns the one
/// category of all modules whose tables have this `layout`. That is null only as Windows ends the
/// process.
#[unsafe(no_mangle)]
pub extern "C" fn falx_error_category_lend(layout: u32, table: *const c_void) -> *const c_void {
    let object = guarded(|| Some(error_category::lend(layout, table.expose_provenance())));
    object.map_or(std::ptr::null(), |object| object.as_ptr().cast())
}

/// Takes the table back, before its module is unloaded.
#[unsafe(no_mangle)]
pub extern "C" fn falx_error_category_take_back(layout: u32, table: *const c_void) {
    guarded(|| error_category::take_back(layout, table.addr()));
}
