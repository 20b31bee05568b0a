//! The falx runtime. It names no back end: a front end calls [`install`] with those that it links.
//!
//! Its modules are layers, each of which uses only those above it in this list. `docs/runtime.md`
//! follows a command through them.
//!
//! | Layer | What it holds |
//! |---|---|
//! | `device` | Back ends, platforms, devices and contexts, their memory, and errors |
//! | `program` | Device images, their kernels' variants, the cache and `falx-jit` |
//! | `exec` | The executors: host threads, and streams |
//! | `graph` | Commands and buffers, the decision of where and when a command runs, and observers |
//! | `api` | Queues, command groups, USM, recorded graphs, bundles and native objects |
//! | `tools` | The observers: the checker, the trace and stepwise execution |
//! | `runtime` | Starting and stopping, and what joins the layers |
//!
//! The rest of this file is what front ends see.

mod api;
mod device;
mod exec;
mod graph;
pub mod program;
mod runtime;
mod tools;

pub use api::queue::{Queue, ReductionShape};
pub use api::{bundle, device_global, error_category, interop, replay, usm};
pub use device::context::Context;
pub use device::error::{Errc, Error, Result};
pub use device::filter;
pub use device::module::{Module, Object};
pub use graph::buffer;
pub use graph::queue::{CommandQueue, QueueOptions};
pub use graph::sink::{AsyncErrors, Deliver};
pub use program::{cache, jit, profile, tuning};
pub use runtime::install;

/// Commands, and the groups that build them.
pub mod command {
    pub use crate::api::group::{CopyEnd, Group, UsmOp};
    pub use crate::exec::{
        FailureHandler, Moment, closure::note_local_accessor, kernel::LaunchShape, output,
    };
    pub use crate::graph::{command::Command, event::Status};
}

/// Starting and stopping.
pub mod lifecycle {
    pub use crate::device::driver_handlers::{Handler, hold as hold_handler};
    pub use crate::runtime::{close_unit, embedded, finalize_library, open_unit};
    pub use falx_base::process::{Phase, phase};
}

/// Back ends, platforms and devices, and how a selector picks among them.
pub mod platform {
    pub use crate::device::backend::{Backend, Listing, Role};
    pub use crate::device::platform::{Platform, Status, all, devices, survey};
    pub use crate::device::{
        Device, filter, filter_selector::FilterSelector, info::Answer, selector::Selector,
    };
}
