//! The kernel compiler.
//!
//! [`outline`] takes the device code out of a translation unit's LLVM IR, into a target-neutral
//! image. [`lower`] turns one kernel of an image into code for one target.
//!
//! The modules are layers. Each uses only those before it in this list, which a test checks:
//! `error`, `ir`, `analysis`, `passes`, `targets`, `front`.

mod analysis;
mod error;
mod front;
mod ir;
mod passes;
mod targets;

pub use error::{Error, Frame, Rejection};
pub use front::cxx::{DebugInfo, Outlined, embed_alone, outline};
pub use front::rust;
pub use ir::version as llvm_version;
pub use passes::link::Job;
pub use targets::{Options, inspect, lower, run_alone, survey};
