//! Cross-compiles the runtime and `falx-jit` for Linux on 64-bit Arm, with clang.

use crate::command::{Run, step};
use crate::install::copy;
use crate::{cross, packages, project::Project};
use anyhow::Result;
use std::fs;
use std::path::{Path, PathBuf};

/// Rust's name for the system.
pub const TARGET: &str = "aarch64-unknown-linux-gnu";
/// Debian's name for it, and that of its folder in an install.
pub const TRIPLE: &str = "aarch64-linux-gnu";

/// What a build is for.
#[derive(Clone, Copy)]
pub enum Build {
    ForUse,
    /// An emulator shows no speed, so nothing is optimised, and the runtime checks itself.
    ForTests {
        has_jit: bool,
    },
}

/// The root of the unpacked LLVM for Arm, once it is there.
pub fn llvm(project: &Project) -> PathBuf {
    project.tools.join(format!("llvm-{}-arm64", project.llvm_release()))
}

/// The root of a newer QEMU than Debian's own, whose threads do not survive a `fork`.
pub fn qemu(project: &Project) -> PathBuf {
    project.tools.join("qemu")
}

pub fn download_qemu(project: &Project) -> Result<()> {
    unpack(project, "bookworm-backports", "qemu-user", &qemu(project))
}

pub fn download_llvm(project: &Project) -> Result<()> {
    let package = format!("libllvm{}:arm64", project.llvm_release());
    unpack(project, "bookworm", &package, &llvm(project))
}

fn unpack(project: &Project, release: &str, package: &str, place: &Path) -> Result<()> {
    let staging = tempfile::tempdir_in(&project.tools)?;
    let root = staging.path().join("root");
    packages::unpack_with_dependencies(release, package, &root)?;
    Ok(fs::rename(root, place)?)
}

/// Adds `libfalx.so` to an install, and `falx-jit` if there is an LLVM for it.
pub fn install(project: &Project, prefix: &Path, build: Build) -> Result<()> {
    let (profiles, has_jit) = match build {
        Build::ForUse => (["runtime", "release"], true),
        Build::ForTests { has_jit } => (["dev", "dev"], has_jit),
    };
    let compiler = cross::folder(project).join(format!("{TRIPLE}-clang"));
    let host = project.choose_llvm()?;
    let options = [vec!["-target".into(), TRIPLE.into()], falx_llvm::use_lld(&host.clang)].concat();
    crate::llvm::write_c_compiler(&compiler, host, &options)?;
    let library = format!("usr/lib/{TRIPLE}/libLLVM.so.{}.1", project.llvm_release());
    let library = llvm(project).join(library);
    let make = |profile: &str, what: &[&str], product: &str, place: &str| {
        let mut cargo = cross::cargo(project, TARGET)?;
        cargo.args(["--profile", profile]).args(what).env(falx_llvm::LIBRARY, &library);
        cargo.env("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER", &compiler);
        cargo.env("CC_aarch64_unknown_linux_gnu", &compiler).run()?;
        let folder = if profile == "dev" { "debug" } else { profile };
        let built = cross::folder(project).join(TARGET).join(folder).join(product);
        copy(&built, &prefix.join(TRIPLE).join(place).join(product))
    };
    step("Building the runtime for Arm");
    make(profiles[0], &["-p", "falx-capi"], "libfalx.so", "lib")?;
    if has_jit && library.exists() {
        step("Building falx-jit for Arm");
        make(profiles[1], &["-p", "falx-cli", "--bin", "falx-jit"], "falx-jit", "lib/falx")?;
    }
    Ok(())
}
