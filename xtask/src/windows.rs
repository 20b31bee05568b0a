//! Cross-compiles the runtime for Windows with MinGW.

use crate::command::{Run, step};
use crate::{cross, install::copy, project::Project};
use anyhow::Result;
use std::{path::Path, process::Command};

/// Rust's name for the system.
pub const TARGET: &str = "x86_64-pc-windows-gnu";
/// The C++ compiler whose standard library has threads.
pub const GXX: &str = "x86_64-w64-mingw32-g++-posix";
const GCC: &str = "x86_64-w64-mingw32-gcc-posix";
/// What a C++ program from MinGW needs at run time.
const MINGW_DLLS: [&str; 3] = ["libstdc++-6.dll", "libgcc_s_seh-1.dll", "libwinpthread-1.dll"];

/// Adds `falx.dll`, its import library and MinGW's libraries to an install.
pub fn install(project: &Project, prefix: &Path) -> Result<()> {
    let mut cargo = cross::cargo(project, TARGET)?;
    step("Building the runtime for Windows");
    cargo.args(["--profile", "runtime", "-p", "falx-capi"]);
    cargo.env("CARGO_TARGET_X86_64_PC_WINDOWS_GNU_LINKER", GCC);
    cargo.env("CC_x86_64_pc_windows_gnu", GCC).run()?;

    let built = cross::folder(project).join(TARGET).join("runtime");
    let root = prefix.join("x86_64-w64-mingw32");
    copy(&built.join("falx.dll"), &root.join("bin/falx.dll"))?;
    copy(&built.join("libfalx.dll.a"), &root.join("lib/libfalx.dll.a"))?;
    for dll in MINGW_DLLS {
        let path = Command::new(GXX).arg(format!("-print-file-name={dll}")).read()?;
        copy(Path::new(&path), &root.join("bin").join(dll))?;
    }
    Ok(())
}
