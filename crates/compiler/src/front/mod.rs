//! The front ends, which take device code out of a compiler's LLVM IR into a target-neutral image.

pub mod cxx;
pub mod rust;
