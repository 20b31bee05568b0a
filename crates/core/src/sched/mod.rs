//! The concurrent building blocks of the scheduler. They know nothing of SYCL or of the system,
//! and use only `crate::sync`, so that `tests/loom.rs` can model them.

pub mod gate;
pub mod graph;
pub mod pool;
pub mod signal;
pub mod split;
