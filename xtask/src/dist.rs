//! Packs an install as a relocatable archive, as a Debian package and as a conda package.
//!
//! It is built with conda-forge's clang against an old C library, so that it runs on old systems.

use crate::command::{Run, is_installed, step};
use crate::install::write;
use crate::packages::{conda_install, conda_platform};
use crate::project::{Project, files_below};
use crate::{conda, install, llvm, peers};
use anyhow::{Result, anyhow};
use falx_llvm::Llvm;
use std::env::consts::ARCH;
use std::{fs, path::Path, path::PathBuf, process::Command};

const VERSION: &str = env!("CARGO_PKG_VERSION");
/// The oldest C library that the packages run with: that of Debian 10 and of RHEL 8.
const GLIBC: &str = "2.28";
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
    let release = *project.llvm_releases().start();
    let tools = tools(project, release)?;
    let builder = builder(project, &tools)?;
    let dist = project.build.join("dist");
    fs::create_dir_all(&dist)?;
    let staging = tempfile::tempdir_in(&dist)?;
    let name = format!("falx-{VERSION}-{ARCH}-linux");
    let prefix = staging.path().join(&name);
    // NVIDIA's libdevice has a licence of its own, so it stays out.
    install::native(&builder, &prefix)?;
    add_documents(project, &prefix)?;
    Command::new("chmod").args(["-R", "u=rwX,go=rX"]).arg(&prefix).run()?;

    let archive = dist.join(format!("{name}.tar.gz"));
    step(format_args!("Writing {}", archive.display()));
    let mut tar = Command::new("tar");
    tar.args(["--sort=name", "--owner=0", "--group=0", "--numeric-owner", "-czf"]).arg(&archive);
    tar.arg(&name).current_dir(&staging).run()?;

    let channel = dist.join("conda");
    step(format_args!("Writing the channel {}", channel.display()));
    conda::pack(&tools, &prefix, release, GLIBC, &channel)?;
    Command::new("chmod").args(["-R", "u=rwX,go=rX"]).arg(&channel).run()?;

    if !is_installed("dpkg-deb") {
        step("There is no dpkg-deb, so the Debian package is left out");
        return Ok(());
    }
    let package = dist.join(format!("falx_{VERSION}_{}.deb", debian_architecture()));
    step(format_args!("Writing {}", package.display()));
    let root = staging.path().join("root");
    lay_out_package(&prefix, &root, release)?;
    Command::new("chmod").args(["-R", "u=rwX,go=rX"]).arg(&root).run()?;
    let mut dpkg = Command::new("dpkg-deb");
    dpkg.args(["--root-owner-group", "-Zgzip", "--build"]).args([root, package]).read()?;
    Ok(())
}

/// The conda environment that builds and packs falx.
fn tools(project: &Project, release: u32) -> Result<PathBuf> {
    let prefix = project.tools.join(format!("dist-{release}"));
    if !prefix.exists() {
        step(format_args!(
            "Installing clang, LLVM and rattler-build from conda-forge, in {}",
            prefix.display()
        ));
        let [clang, archives] = ["clangxx", "llvmdev"].map(|name| format!("{name}={release}"));
        let sysroot = format!("sysroot_{}={GLIBC}", conda_platform());
        conda_install(
            &prefix,
            &[&clang, &archives, &sysroot, "zlib", "zstd-static", "rattler-build"],
        )?;
    }
    Ok(prefix)
}

/// The project as it is built for other machines.
fn builder(project: &Project, tools: &Path) -> Result<Project> {
    let mut builder = project.variant("packaged", None);
    let found = Llvm::of(tools.join("bin/clang++")).map_err(|why| anyhow!(why))?;
    // conda's settings for clang would have each program look for libraries in this environment.
    let sysroot = tools.join(format!("{ARCH}-conda-linux-gnu/sysroot"));
    let options = ["--no-default-config".as_ref(), "--sysroot".as_ref(), sysroot.as_os_str()];
    let linker = builder.build.join("linker");
    llvm::write_c_compiler(&linker, &found, &options)?;
    builder.variables.push((llvm::linker_variable(), linker.into()));
    builder.variables.push((falx_llvm::PACKAGED.into(), "1".into()));
    builder.use_llvm(found);
    Ok(builder)
}

fn debian_architecture() -> &'static str {
    if ARCH == "aarch64" { "arm64" } else { "amd64" }
}

fn add_documents(project: &Project, prefix: &Path) -> Result<()> {
    for (shell, place) in COMPLETIONS {
        let script = Command::new(prefix.join("bin/falx")).args(["completions", shell]).read()?;
        write(&prefix.join(place), &(script + "\n"))?;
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
fn lay_out_package(prefix: &Path, root: &Path, llvm: u32) -> Result<()> {
    let (usr, home) = (root.join("usr"), root.join("usr").join(HOME));
    fs::create_dir_all(usr.join("lib"))?;
    fs::rename(prefix, &home)?;
    let programs = files_below(&home.join("bin"))?.into_iter().filter(|f| f.extension().is_none());
    for file in programs.chain(files_below(&home.join("share"))?) {
        let name = file.strip_prefix(&home)?;
        if name.starts_with("share/pkgconfig") {
            // pkg-config takes the prefix from where the file seems to be.
            let text = fs::read_to_string(&file)?.replacen("../..", &format!("../../{HOME}"), 1);
            write(&usr.join(name), &text)?;
        } else {
            let up = "../".repeat(name.components().count() - 1);
            peers::link(Path::new(&up).join(HOME).join(name), &usr.join(name))?;
        }
    }
    let kibibytes = Command::new("du").args(["-sk", "."]).current_dir(root).read()?;
    write(&root.join("DEBIAN/control"), &control(kibibytes.trim_end_matches(['.', '\t']), llvm))
}

fn control(kibibytes: &str, llvm: u32) -> String {
    let architecture = debian_architecture();
    format!(
        "Package: falx
Version: {VERSION}
Architecture: {architecture}
Maintainer: The falx developers
Installed-Size: {kibibytes}
Depends: clang-{llvm}, libllvm{llvm}, g++, libc6 (>= {GLIBC}), libgcc-s1, libstdc++6
Suggests: nvidia-cuda-toolkit, ocl-icd-libopencl1, libvulkan1, libomp-{llvm}-dev, libclang-rt-{llvm}-dev
Section: devel
Priority: optional
Description: SYCL 2020 compiler and runtime
 falx compiles SYCL with stock clang, and runs its kernels on CPUs, NVIDIA GPUs,
 and OpenCL and Vulkan devices.
"
    )
}
