//! The C interface of the runtime. Each function checks and converts its arguments, and calls the
//! core. `include/falx/falx.h` is generated from this crate, and opens with the conventions.
//!
//! Every function requires that its pointers are valid as those conventions and its own
//! documentation describe. That is the contract which the `SAFETY` comments here refer to.

#![allow(non_camel_case_types, reason = "these are the C names")]
#![allow(clippy::missing_safety_doc, reason = "one contract, above, covers every function")]

mod buffer;
mod bundle;
mod device;
mod device_global;
mod error;
mod error_category;
mod event;
/// cbindgen:ignore
#[cfg(all(target_os = "linux", not(test)))]
mod exit_handlers;
mod graph;
mod group;
mod handle;
mod interop;
mod interop_kernel;
mod program;
mod queue;
mod stream;
mod usm;

use falx_backends::install;
use falx_core::buffer::{Accessor as falx_accessor, Buffer as falx_buffer};
use falx_core::bundle::Bundle as falx_bundle;
use falx_core::platform::{Device as falx_device, Platform as falx_platform};
use falx_core::program::KernelId as falx_kernel_id;
use falx_core::{Context as falx_context, command::Command as falx_event};
