//! What the programs share. None of it may use the compiler, because `falx` must run without LLVM.

pub mod clang;
pub mod images;
pub mod onemath;
pub mod targets;
