//! A runtime that is linked into the user's program or library, as it is for Rust.
//!
//! Unlike `libfalx.so`, it is unmapped when that library is closed. Its end is then an exit in
//! small, after which no thread or handler may be left that would run its code.

use crate::graph::executors;
use crate::program::{self, jit::INSTALL};
use falx_base::os;
use std::path::Path;
use std::time::{Duration, Instant};

/// How long an exit waits for the threads, one of which may be the exiting thread.
const LIMIT_AT_EXIT: Duration = Duration::from_secs(1);

/// Says that this runtime is embedded, before anything else is called. `install` is the `lib`
/// folder of the install whose `falx-jit` it is to use.
pub fn declare(install: Option<&'static Path>) {
    INSTALL.get_or_init(|| install);
}

/// Ends the threads of a runtime in a library, even at exit: a destructor may close the library.
/// Should it stay mapped and be used again, threads that wait run the commands themselves.
pub(super) fn leave() {
    if INSTALL.get().is_none() || os::is_in_program(leave as *const () as usize) {
        return;
    }
    let (exiting, start) = (os::is_inside_exit(), Instant::now());
    os::leave_process(executors::stop, || !exiting || start.elapsed() < LIMIT_AT_EXIT);
    if !exiting {
        program::registry::clear();
        program::profile::clear();
    }
}
