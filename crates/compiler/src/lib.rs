//! The kernel compiler.
//!
//! [`outline`] takes the device code out of a translation unit's LLVM IR, into a target-neutral
//! image. [`lower`] turns one kernel of an image into code for one target.

mod builtins;
mod cfg;
mod debug;
mod error;
mod libm;
mod llvm;
mod lower;
mod outline;
mod real;
pub mod rust;

pub use error::{Error, Frame, Rejection};
pub use llvm::version as llvm_version;
pub use lower::{Job, Options, Stage, inspect, lower, survey};
pub use outline::{Outlined, embed_alone, outline};
