//! `printf` for kernels.

use std::ffi::{CStr, c_char, c_int};

pub use falx_hal::printf::format;

falx_image::called_by_kernels! {
    /// Returns the number of bytes written.
    ///
    /// # Safety
    /// As for [`format`].
    pub unsafe fn vprintf(text: *const c_char, arguments: *const u8) -> c_int {
        if text.is_null() {
            return -1;
        }
        // SAFETY: the caller passes a C string and its arguments.
        falx_hal::printf::write(&unsafe { format(CStr::from_ptr(text), arguments) }) as c_int
    }
}
