//! What the kernel compiler and the runtime agree on: the device image that programs embed, the
//! kernel ABI, and the messages that `falx-jit` exchanges with the runtime.

pub mod abi;
mod attributes;
mod binary;
pub mod envelope;
pub mod facts;
mod image;
pub mod jit;
mod libm;
pub mod nvptx;
pub mod spirv;
pub mod stepwise;
mod target;
pub mod tuning;
mod v1;
pub mod vulkan;

pub use attributes::{ASPECT_NAMES, Attribute, Need, aspect_names};
pub use binary::Binary;
pub use envelope::{Document, FormatError};
pub use image::{CodeHash, Export, Image, Kernel, KernelKind, Needs, Prebuilt, Uses};
pub use target::{Isa, Target, TargetError};
