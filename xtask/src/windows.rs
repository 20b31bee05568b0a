//! Cross-compiles the runtime for Windows with MinGW.

use crate::command::{Run, step};
use crate::{install::copy, packages::conda_install, project::Project};
use anyhow::{Context, Result};
use std::{
    path::{Path, PathBuf},
    process::Command,
};

/// Rust's name for the system.
pub const TARGET: &str = "x86_64-pc-windows-gnu";
/// The C++ compiler whose standard library has threads.
pub const GXX: &str = "x86_64-w64-mingw32-g++-posix";
const GCC: &str = "x86_64-w64-mingw32-gcc-posix";
/// What a C++ program from MinGW needs at run time.
const MINGW_DLLS: [&str; 3] = ["libstdc++-6.dll", "libgcc_s_seh-1.dll", "libwinpthread-1.dll"];

/// Where Rust's standard library for Windows comes from.
pub enum Std {
    /// The toolchain has it.
    Prebuilt,
    /// It is built from the source in this folder.
    Source(PathBuf),
}

impl Std {
    pub fn find(project: &Project) -> Option<Self> {
        let libraries = rustc(project).args(["--print=target-libdir", "--target", TARGET]).read();
        if Path::new(&libraries.ok()?).exists() {
            return Some(Self::Prebuilt);
        }
        Self::source(project).map(Self::Source)
    }

    /// The source of the library, if it has been fetched.
    pub fn source(project: &Project) -> Option<PathBuf> {
        let source = source_prefix(project).ok()?.0.join("lib/rustlib/src/rust/library");
        source.exists().then_some(source)
    }

    pub fn download(project: &Project) -> Result<()> {
        let (prefix, version) = source_prefix(project)?;
        conda_install(&prefix, &["--no-deps", &format!("rust-src={version}")]).or_else(|_| {
            let mut rustup = Command::new("rustup");
            rustup.args(["target", "add", TARGET]).current_dir(&project.source).run()
        })
    }
}

fn rustc(project: &Project) -> Command {
    let mut rustc = Command::new("rustc");
    rustc.current_dir(&project.source);
    rustc
}

/// The folder for the source of this toolchain's library, and the toolchain's version.
fn source_prefix(project: &Project) -> Result<(PathBuf, String)> {
    let banner = rustc(project).arg("--version").read()?;
    let version = banner.split(' ').nth(1).context("rustc gives no version")?;
    Ok((project.tools.join(format!("rust-src-{version}")), version.to_owned()))
}

/// Adds `falx.dll`, its import library and MinGW's libraries to an install.
pub fn install(project: &Project, prefix: &Path) -> Result<()> {
    let std = Std::find(project).with_context(|| {
        format!("Rust has no library for Windows; run `rustup target add {TARGET}`")
    })?;
    step("Building the runtime for Windows");
    // Build scripts notice RUSTC_BOOTSTRAP, so in one folder the two builds would undo each other.
    let build = project.build.join("windows");
    let mut cargo = project.cargo("build");
    cargo.env("CARGO_TARGET_DIR", &build);
    cargo.args(["--profile", "runtime", "-p", "falx-capi", "--target", TARGET]);
    cargo.env("CARGO_TARGET_X86_64_PC_WINDOWS_GNU_LINKER", GCC);
    cargo.env("CC_x86_64_pc_windows_gnu", GCC);
    if let Std::Source(source) = std {
        cargo.arg("-Zbuild-std=std,panic_unwind");
        cargo.env("RUSTC_BOOTSTRAP", "1").env("__CARGO_TESTS_ONLY_SRC_ROOT", source);
    }
    cargo.run()?;

    let built = build.join(TARGET).join("runtime");
    let root = prefix.join("x86_64-w64-mingw32");
    copy(&built.join("falx.dll"), &root.join("bin/falx.dll"))?;
    copy(&built.join("libfalx.dll.a"), &root.join("lib/libfalx.dll.a"))?;
    for dll in MINGW_DLLS {
        let path = Command::new(GXX).arg(format!("-print-file-name={dll}")).read()?;
        copy(Path::new(&path), &root.join("bin").join(dll))?;
    }
    Ok(())
}
