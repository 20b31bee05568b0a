//! What the runtime needs from the operating system.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;
#[cfg(unix)]
mod threads;

pub use system::*;

/// The file beside which the rest of the install lies.
pub fn runtime_file() -> Option<std::path::PathBuf> {
    crate::lifecycle::embedded::install().map(|lib| lib.join("libfalx.so")).or_else(own_file)
}

/// The stack of a runtime thread, on which kernels and host tasks run. Untouched pages are free.
const STACK_BYTES: usize = 16 << 20;

/// Writes a line to standard error, in one piece and without a lock that a `fork` could strand.
pub fn warn(message: std::fmt::Arguments<'_>) {
    let line = format!("falx: {message}\n");
    // SAFETY: the pointer and the length describe `line`.
    unsafe { libc::write(2, line.as_ptr().cast(), line.len() as _) };
}

/// Writes to C's `stdout`, so that the text keeps its place among what the program prints.
pub fn print(text: &[u8]) {
    // SAFETY: the pointer and the length describe `text`, and `stdout` is always a valid stream.
    unsafe {
        libc::fwrite(text.as_ptr().cast(), 1, text.len(), stdout());
        libc::fflush(stdout());
    }
}

/// A number that no other living thread has. It is never zero.
pub fn thread_id() -> usize {
    thread_local!(static MARK: u8 = const { 0 });
    MARK.with(|mark| std::ptr::from_ref(mark).addr())
}
