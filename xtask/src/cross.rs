//! Has Cargo build for another system.

use crate::command::Run;
use crate::{packages::conda_install, project::Project};
use anyhow::{Context, Result};
use std::{
    path::{Path, PathBuf},
    process::Command,
};

/// Where Rust's standard library for another system comes from.
pub enum Std {
    /// The toolchain has it.
    Prebuilt,
    /// It is built from the source in this folder.
    Source(PathBuf),
}

impl Std {
    pub fn find(project: &Project, target: &str) -> Option<Self> {
        let libraries = rustc(project).args(["--print=target-libdir", "--target", target]).read();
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

    pub fn download(project: &Project, target: &str) -> Result<()> {
        // One copy of the source serves every system.
        if Self::find(project, target).is_some() {
            return Ok(());
        }
        let (prefix, version) = source_prefix(project)?;
        conda_install(&prefix, &["--no-deps", &format!("rust-src={version}")]).or_else(|_| {
            let mut rustup = Command::new("rustup");
            rustup.args(["target", "add", target]).current_dir(&project.source).run()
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

/// Cargo's folder for other systems. Build scripts notice `RUSTC_BOOTSTRAP`, so in one folder this
/// build and the machine's own would undo each other.
pub fn folder(project: &Project) -> PathBuf {
    project.build.join("cross")
}

/// `cargo build` for `target`.
pub fn cargo(project: &Project, target: &str) -> Result<Command> {
    let std = Std::find(project, target).with_context(|| {
        format!("Rust has no library for {target}; run `rustup target add {target}`")
    })?;
    let mut cargo = project.cargo("build");
    cargo.args(["--target", target]).env("CARGO_TARGET_DIR", folder(project));
    if let Std::Source(source) = std {
        cargo.arg("-Zbuild-std=std,panic_unwind");
        cargo.env("RUSTC_BOOTSTRAP", "1").env("__CARGO_TESTS_ONLY_SRC_ROOT", source);
    }
    Ok(cargo)
}
