//! The kernel compiler.
//!
//! [`outline`] takes the device code out of a translation unit's LLVM IR, into a target-neutral
//! image. [`lower`] turns one kernel of an image into code for one target.

mod builtins;
mod cfg;
mod debug;
mod error;
mod front;
mod ir;
mod libm;
mod lower;
mod notes;
mod real;

pub use error::{Error, Frame, Rejection};
pub use front::cxx::{DebugInfo, Outlined, embed_alone, outline};
pub use front::rust;
pub use ir::version as llvm_version;
pub use lower::{Job, Options, Stage, inspect, lower, survey};
