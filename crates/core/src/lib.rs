//! The falx runtime: scheduler, buffers and USM, programs and their cache, and the lifecycle.
//!
//! It names no back end: a front end calls [`install`] with those that it links.
//! `docs/runtime.md` follows a command through these modules.

mod backlog;
pub mod buffer;
pub mod bundle;
mod check;
pub mod command;
mod context;
mod environment;
mod error;
pub mod error_category;
pub mod interop;
pub mod lifecycle;
mod os;
pub mod platform;
mod pool;
pub mod program;
mod queue;
mod reclaim;
mod sched;
mod stepwise;
mod sync;
mod trace;
pub mod usm;
mod watch;

pub use command::graph;
pub use context::Context;
pub use error::{AsyncErrors, Deliver, Errc, Error, Result};
pub use lifecycle::module::{Module, Object};
pub use platform::{filter, install};
pub use program::{cache, jit};
pub use queue::{Queue, QueueOptions, ReductionShape};
