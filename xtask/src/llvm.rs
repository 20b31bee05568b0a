//! Chooses the release of LLVM to build with, and installs one if there is none.

use crate::command::{Run, step};
use crate::packages;
use anyhow::{Context, Result, anyhow};
use falx_llvm::{Llvm, RELEASES, private_prefix};
use std::env::{self, consts::ARCH};
use std::fs::{self, Permissions};
use std::ops::RangeInclusive;
use std::os::unix::fs::PermissionsExt;
use std::{ffi::OsStr, path::Path, process::Command};

/// The releases that will do: the one that is `wanted`, or those that can read what rustc writes.
pub fn releases(wanted: Option<u32>) -> RangeInclusive<u32> {
    wanted.map_or_else(
        || for_rustc(&Command::new("rustc").arg("-vV").read().unwrap_or_default()),
        |release| release..=release,
    )
}

/// LLVM reads the bitcode of older releases, but not of newer ones.
fn for_rustc(banner: &str) -> RangeInclusive<u32> {
    let version = banner.lines().find_map(|line| line.strip_prefix("LLVM version: "));
    let major = version.and_then(|version| version.split('.').next()?.parse().ok());
    major.unwrap_or(0).clamp(*RELEASES.start(), *RELEASES.end())..=*RELEASES.end()
}

/// The newest of `releases` on this machine. If there is none, the oldest is installed: from the
/// system's packages where that is possible, and otherwise from conda-forge.
pub fn ensure(releases: RangeInclusive<u32>) -> Result<Llvm> {
    let find = || Llvm::find(releases.clone()).map_err(|why| anyhow!(why));
    let is_named = env::var_os(falx_llvm::CLANG).is_some_and(|name| !name.is_empty());
    match find() {
        Err(_) if !is_named => {}
        found => return found,
    }
    let release = *releases.start();
    step(format_args!("clang and LLVM {release} are missing and will be installed"));
    let debian = ["g++".into(), format!("clang-{release}"), format!("llvm-{release}-dev")];
    if !packages::may_use_apt()
        || packages::apt_install(&debian).inspect_err(|why| eprintln!("warning: {why:#}")).is_err()
    {
        from_conda(release).with_context(|| {
            format!("install clang {release} with LLVM's shared library, or install micromamba")
        })?;
    }
    find()
}

fn from_conda(release: u32) -> Result<()> {
    let prefix = private_prefix(release).context("set HOME or XDG_DATA_HOME")?;
    step(format_args!("Installing them from conda-forge, in {}", prefix.display()));
    let [clang, archives] = ["clangxx", "llvmdev"].map(|name| format!("{name}={release}"));
    // The static libraries only make `falx-jit` small enough to ship, so falx can do without.
    install_for_system(&prefix, &[&clang, &archives, "zlib", "zstd-static"])
        .or_else(|_| install_for_system(&prefix, &[&clang]))
}

/// Installs conda-forge packages with a clang that stands in for the system's own. It sees the
/// system's headers and libraries, such as MPI's, and keeps conda's newer C++ library.
pub fn install_for_system(prefix: &Path, packages: &[&str]) -> Result<()> {
    let glibc = Command::new("getconf").arg("GNU_LIBC_VERSION").read()?;
    let glibc = glibc.strip_prefix("glibc ").context("this system's C library is not glibc")?;
    let sysroot = format!("sysroot_{}<={glibc}", packages::conda_platform());
    packages::conda_install(prefix, &[packages, &[&sysroot]].concat())?;
    // Without the C library's headers, conda's copy must do.
    if !Path::new("/usr/include/stdio.h").exists() {
        return Ok(());
    }
    let libgcc = Command::new(prefix.join("bin/clang")).arg("-print-libgcc-file-name").read()?;
    let gcc = fs::canonicalize(Path::new(&libgcc).with_file_name(""))?;
    let gcc = gcc.strip_prefix(fs::canonicalize(prefix)?)?;
    for driver in ["clang", "clang++"] {
        let file = prefix.join(format!("bin/{ARCH}-conda-linux-gnu-{driver}.cfg"));
        let options = fs::read_to_string(&file)?;
        // It is a hard link into conda's cache, which other environments share.
        fs::remove_file(&file)?;
        let own = format!("--sysroot=/\n--gcc-install-dir=<CFGDIR>/../{}\n", gcc.display());
        fs::write(file, options + &own)?;
    }
    Ok(())
}

/// Has Cargo build with `llvm`, either for an install or for tests and lints.
pub fn configure(cargo: &mut Command, llvm: &Llvm, is_for_install: bool) {
    // The variable makes Cargo notice a change. The usual case goes without, so that a plain `cargo`
    // finds nothing to build again.
    let is_usual = |found: Llvm| found.release == *RELEASES.start() && found.clang == llvm.clang;
    if llvm.is_from_conda() || !Llvm::find(RELEASES).is_ok_and(is_usual) {
        cargo.env(falx_llvm::CLANG, &llvm.clang);
    }
    // Programs will be linked against that clang's C library, so the runtime must need no newer one.
    // Tests keep the linker of `cargo xtask` itself, or each would build the other's crates again.
    if llvm.is_from_conda() && is_for_install {
        cargo.env(linker_variable(), llvm.library.with_file_name("../bin/clang"));
    }
}

/// Writes a script that runs clang for C with `options`, since Cargo takes a linker without any.
pub fn write_c_compiler(script: &Path, llvm: &Llvm, options: &[impl AsRef<OsStr>]) -> Result<()> {
    let own = [llvm.clang.as_os_str(), "--driver-mode=gcc".as_ref(), "-Qunused-arguments".as_ref()];
    let words: Option<Vec<_>> =
        own.into_iter().chain(options.iter().map(AsRef::as_ref)).map(OsStr::to_str).collect();
    let command = shlex::try_join(words.context("a path to clang is not UTF-8")?)?;
    crate::install::write(script, &format!("#!/bin/sh\nexec {command} \"$@\"\n"))?;
    Ok(fs::set_permissions(script, Permissions::from_mode(0o755))?)
}

/// The variable that names the linker for this machine's own programs.
pub fn linker_variable() -> String {
    format!("CARGO_TARGET_{}_UNKNOWN_LINUX_GNU_LINKER", ARCH.to_uppercase())
}

#[test]
fn a_newer_rustc_gets_an_llvm_that_reads_its_bitcode() {
    let releases = |llvm| for_rustc(&format!("rustc 1.99.0\nLLVM version: {llvm}\n"));
    assert_eq!(releases("20.1.5"), 22..=23);
    assert_eq!(releases("22.1.0"), 22..=23);
    assert_eq!(releases("23.1.0"), 23..=23);
    assert_eq!(releases("24.1.0"), 23..=23);
}
