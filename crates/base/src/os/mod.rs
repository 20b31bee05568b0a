//! What the runtime needs from the operating system.

#[cfg(unix)]
mod child;
pub mod float;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;
#[cfg(unix)]
mod threads;

pub use system::*;

/// What a new thread runs.
pub type Body = Box<dyn FnOnce() + Send>;

use std::sync::atomic::{AtomicUsize, Ordering};

/// Terms for a helper program that nothing waits for.
#[derive(Clone, Copy)]
pub struct Background {
    /// Whether it gets only the time that a core would be idle for. `nice` is not enough for that: the
    /// scheduler then leaves it a core, and puts two of the program's threads on another.
    pub is_idle: bool,
    /// It is killed soon after this has become false.
    pub is_wanted: fn() -> bool,
}

/// How many helpers run with [`Background::is_idle`].
static IDLE_HELPERS: AtomicUsize = AtomicUsize::new(0);

pub(crate) fn has_idle_helper() -> bool {
    IDLE_HELPERS.load(Ordering::Relaxed) != 0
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
    falx_hal::printf::write(text);
    // SAFETY: the stream is always valid.
    unsafe { libc::fflush(falx_hal::printf::stdout()) };
}

/// Calls code that may start threads, which then inherit nothing that is this thread's own: they take
/// no signals, and compute in the default floating-point environment.
pub fn as_parent_of_threads<R>(call: impl FnOnce() -> R) -> R {
    with_signals_blocked(|| float::with_default(call))
}

/// A number that no other living thread has. It is never zero.
#[inline]
pub fn thread_id() -> usize {
    thread_local!(static MARK: u8 = const { 0 });
    MARK.with(|mark| std::ptr::from_ref(mark).addr())
}
