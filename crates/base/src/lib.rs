//! What the falx runtime stands on: the operating system, locks, and the pools that run its work.
//! Nothing here knows of SYCL.
#![allow(missing_docs, reason = "only the core uses this crate")]
#![allow(clippy::new_without_default, reason = "loom's types have no constant constructors")]

pub mod fork;
pub mod os;
pub mod process;
pub mod rank;
pub mod sched;
pub mod sync;
pub mod thread_group;
