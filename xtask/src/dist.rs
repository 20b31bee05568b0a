//! Packs an install as a relocatable archive and as a Debian package.

use crate::command::{Run, step};
use crate::project::{Project, files_below};
use crate::setup::{self, Need};
use crate::{install, peers};
use anyhow::{Context, Result};
use std::{fs, path::Path, process::Command};

const VERSION: &str = env!("CARGO_PKG_VERSION");
/// Where the Debian package has the install, below `/usr`.
const HOME: &str = "lib/falx";

/// Each shell, and where it looks for the completions of `falx`.
const COMPLETIONS: [(&str, &str); 3] = [
    ("bash", "share/bash-completion/completions/falx"),
    ("zsh", "share/zsh/vendor-completions/_falx"),
    ("fish", "share/fish/vendor_completions.d/falx.fish"),
];
const DOCUMENTS: [&str; 7] = [
    "README.md",
    "CHANGELOG.md",
    "CONTRIBUTING.md",
    "LICENSE-APACHE",
    "LICENSE-MIT",
    "docs",
    "examples",
];

pub fn run(project: &Project) -> Result<()> {
    setup::ensure(project, &[Need::Compiler])?;
    let dist = project.build.join("dist");
    fs::create_dir_all(&dist)?;
    let staging = tempfile::tempdir_in(&dist)?;
    let name = format!("falx-{VERSION}-x86_64-linux");
    let prefix = staging.path().join(&name);
    // NVIDIA's libdevice has a licence of its own, so it stays out.
    install::native(project, &prefix)?;
    add_documents(project, &prefix)?;
    Command::new("chmod").args(["-R", "u=rwX,go=rX"]).arg(&prefix).run()?;

    let archive = dist.join(format!("{name}.tar.gz"));
    step(format_args!("Writing {}", archive.display()));
    let mut tar = Command::new("tar");
    tar.args(["--sort=name", "--owner=0", "--group=0", "--numeric-owner", "-czf"]).arg(&archive);
    tar.arg(&name).current_dir(&staging).run()?;

    let package = dist.join(format!("falx_{VERSION}_amd64.deb"));
    step(format_args!("Writing {}", package.display()));
    let root = staging.path().join("root");
    lay_out_package(&prefix, &root)?;
    Command::new("chmod").args(["-R", "u=rwX,go=rX"]).arg(&root).run()?;
    let mut dpkg = Command::new("dpkg-deb");
    dpkg.args(["--root-owner-group", "-Zgzip", "--build"]).args([root, package]).read()?;
    Ok(())
}

fn add_documents(project: &Project, prefix: &Path) -> Result<()> {
    for (shell, place) in COMPLETIONS {
        let script = Command::new(prefix.join("bin/falx")).args(["completions", shell]).read()?;
        write(&prefix.join(place), script + "\n")?;
    }
    for path in DOCUMENTS.map(|name| project.source.join(name)) {
        for file in if path.is_dir() { files_below(&path)? } else { vec![path] } {
            let name = file.strip_prefix(&project.source)?;
            install::copy(&file, &prefix.join("share/doc/falx").join(name))?;
        }
    }
    Ok(())
}

/// Moves the install into `root`, and links to it from where the system's tools look. The links are
/// relative, so the package also works wherever it is unpacked.
fn lay_out_package(prefix: &Path, root: &Path) -> Result<()> {
    let (usr, home) = (root.join("usr"), root.join("usr").join(HOME));
    fs::create_dir_all(usr.join("lib"))?;
    fs::rename(prefix, &home)?;
    let programs = files_below(&home.join("bin"))?.into_iter().filter(|f| f.extension().is_none());
    for file in programs.chain(files_below(&home.join("share"))?) {
        let name = file.strip_prefix(&home)?;
        if name.starts_with("share/pkgconfig") {
            // pkg-config takes the prefix from where the file seems to be.
            let text = fs::read_to_string(&file)?.replacen("../..", &format!("../../{HOME}"), 1);
            write(&usr.join(name), text)?;
        } else {
            let up = "../".repeat(name.components().count() - 1);
            peers::link(Path::new(&up).join(HOME).join(name), &usr.join(name))?;
        }
    }
    let kibibytes = Command::new("du").args(["-sk", "."]).current_dir(root).read()?;
    write(&root.join("DEBIAN/control"), control(kibibytes.trim_end_matches(['.', '\t']))?)
}

fn control(kibibytes: &str) -> Result<String> {
    let glibc = Command::new("getconf").arg("GNU_LIBC_VERSION").read()?;
    let glibc = glibc.strip_prefix("glibc ").context("this system's C library is not glibc")?;
    Ok(format!(
        "Package: falx
Version: {VERSION}
Architecture: amd64
Maintainer: The falx developers
Installed-Size: {kibibytes}
Depends: clang-22, libllvm22, g++, libc6 (>= {glibc}), libgcc-s1, libstdc++6
Suggests: nvidia-cuda-toolkit, ocl-icd-libopencl1, libomp-22-dev, libclang-rt-22-dev
Section: devel
Priority: optional
Description: SYCL 2020 compiler and runtime
 falx compiles SYCL with stock clang, and runs its kernels on CPUs, NVIDIA GPUs
 and OpenCL devices.
"
    ))
}

fn write(path: &Path, text: String) -> Result<()> {
    fs::create_dir_all(path.parent().context("a file has a folder")?)?;
    fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))
}
