//! The concurrent building blocks of the scheduler. They know nothing of SYCL or of the system,
//! and use only `crate::sync`, so that the core's `tests/loom.rs` can model them.

pub mod compute_pool;
pub mod gate;

pub mod signal;
pub mod split;
pub mod task_pool;

/// How long a thread sleeps before it ends. So the runtime keeps no process alive whose own threads
/// have all ended.
const LINGER: std::time::Duration = std::time::Duration::from_secs(1);

/// How many threads the caller must start. It reports each that it cannot.
#[must_use]
pub struct Start(pub usize);

/// Keeps a value off the cache lines that others write.
#[derive(Default)]
#[repr(align(128))]
pub struct Padded<T>(pub T);

impl<T> std::ops::Deref for Padded<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}
