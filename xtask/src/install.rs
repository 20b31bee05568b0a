//! Builds falx and copies it into a folder, which then works by itself wherever it is moved.

use crate::command::{Run, step};
use crate::project::Project;
use crate::setup::{self, Need};
use crate::{arm, windows};
use anyhow::{Context, Result};
use std::{
    fs,
    path::{Path, PathBuf},
};

#[derive(clap::Args)]
pub struct Options {
    /// The folder to install in
    #[arg(long, value_name = "DIR")]
    prefix: PathBuf,
    /// Also install the runtime for this system
    #[arg(long, value_parser = [windows::TARGET, arm::TARGET])]
    target: Vec<String>,
    /// Do not fetch NVIDIA's libdevice; one from a CUDA toolkit is still found at run time
    #[arg(long)]
    no_libdevice: bool,
}

/// Each product in Cargo's folder, and its place in an install.
const PRODUCTS: [(&str, &str); 5] = [
    ("release/cargo-falx", "bin/cargo-falx"),
    ("release/falx", "bin/falx"),
    ("release/falx-cxx", "bin/falx++"),
    ("runtime/libfalx.so", "lib/libfalx.so"),
    ("release/falx-jit", "lib/falx/falx-jit"),
];

pub fn run(project: &Project, options: &Options) -> Result<()> {
    let prefix = &options.prefix;
    // This comes before minutes of building, so that a bad folder is refused at once.
    fs::create_dir_all(prefix).and_then(|()| tempfile::tempfile_in(prefix)).with_context(|| {
        format!("cannot write in {}; choose another --prefix", prefix.display())
    })?;

    let mut needs = vec![Need::Compiler];
    needs.extend((!options.no_libdevice).then_some(Need::Nvidia));
    let wants = |target| options.target.iter().any(|named| named == target);
    needs.extend(wants(windows::TARGET).then_some(Need::Windows));
    needs.extend(wants(arm::TARGET).then_some([Need::Arm, Need::ArmLlvm]).into_iter().flatten());
    setup::ensure(project, &needs)?;

    native(project, prefix)?;
    if !options.no_libdevice {
        libdevice(project, prefix)?;
    }
    if wants(windows::TARGET) {
        windows::install(project, prefix)?;
    }
    if wants(arm::TARGET) {
        arm::install(project, prefix, arm::Build::ForUse)?;
        if !options.no_libdevice {
            libdevice(project, &prefix.join(arm::TRIPLE))?;
        }
    }
    step(format_args!("Installed. Compile with {}", prefix.join("bin/falx++").display()));
    Ok(())
}

/// Installs the compiler, the runtime and the headers.
pub fn native(project: &Project, prefix: &Path) -> Result<()> {
    step(format_args!("Building falx with LLVM {}", project.choose_llvm()?.release));
    project.cargo("build").args(["--release", "-p", "falx-cli"]).run()?;
    project.cargo("build").args(["--profile", "runtime", "-p", "falx-capi"]).run()?;
    for (product, place) in PRODUCTS {
        copy(&project.build.join(product), &prefix.join(place))?;
    }
    crate::headers::install(project, prefix)?;
    crate::licences::install(project, prefix)?;
    crate::peers::install(project, prefix)
}

/// Installs NVIDIA's maths library with its licence, if set-up has fetched it.
pub fn libdevice(project: &Project, prefix: &Path) -> Result<()> {
    let (from, to) = (setup::nvidia_tools(project), prefix.join("lib/falx"));
    if from.exists() {
        copy(&from.join("nvvm/libdevice/libdevice.10.bc"), &to.join("libdevice.10.bc"))?;
        copy(&from.join("License.txt"), &to.join("libdevice-license.txt"))?;
    }
    Ok(())
}

/// As [`copy`], from a text.
pub fn write(path: &Path, text: &str) -> Result<()> {
    let staged = tempfile::tempdir()?;
    let file = staged.path().join("text");
    fs::write(&file, text)?;
    copy(&file, path)
}

/// Replaces a file by rename, so that a program that is using the old one is not disturbed. An
/// equal file is left alone, so that nothing that depends on it is rebuilt.
pub fn copy(from: &Path, to: &Path) -> Result<()> {
    let replace = || -> Result<()> {
        if fs::read(to).ok() == Some(fs::read(from)?) {
            return Ok(());
        }
        let folder = to.parent().context("it has no folder")?;
        fs::create_dir_all(folder)?;
        let staged = tempfile::NamedTempFile::new_in(folder)?.into_temp_path();
        fs::copy(from, &staged)?;
        Ok(staged.persist(to)?)
    };
    replace().with_context(|| format!("cannot copy {} to {}", from.display(), to.display()))
}
