//! Which clang belongs to this falx.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;

/// The major release of the LLVM that falx was built with. clang must be of the same, because the
/// two read each other's bitcode.
pub const RELEASE: &str = env!("FALX_LLVM_RELEASE");

/// The `clang++` to run: the one that `FALX_CLANG` names, the one beside this program as in a conda
/// environment, the one that falx was built with, or else the one on the search path.
pub fn program() -> OsString {
    let name = format!("clang++-{RELEASE}");
    env::var_os("FALX_CLANG").filter(|named| !named.is_empty()).unwrap_or_else(|| {
        let beside = env::current_exe().ok().map(|own| own.with_file_name(&name));
        let mut known = beside.into_iter().chain([PathBuf::from(env!("FALX_BUILT_WITH_CLANG"))]);
        known.find(|path| path.is_file()).map_or(name.into(), Into::into)
    })
}
