//! Installs packages: Debian's, in the system or in a folder, conda-forge's and Python's.

use crate::command::{Run, is_installed, step};
use crate::project::files_below;
use anyhow::{Context, Result, ensure};
use std::{env::consts::ARCH, ffi::OsStr, fs, path::Path, process::Command};

fn is_root() -> bool {
    Command::new("id").arg("-u").read().is_ok_and(|id| id == "0")
}

/// Whether to install the system's packages. `sudo` asks for a password only if there is no other way.
pub fn may_use_apt() -> bool {
    let may_sudo = || match conda_client() {
        Some(_) => Command::new("sudo").args(["-n", "apt-get", "--version"]).read().is_ok(),
        None => is_installed("sudo"),
    };
    is_installed("apt-get") && (is_root() || may_sudo())
}

pub fn apt_install(packages: &[impl AsRef<OsStr>]) -> Result<()> {
    let as_root = is_root();
    let apt_get = || {
        let mut command = Command::new(if as_root { "env" } else { "sudo" });
        command.args((!as_root).then_some("env"));
        command.args(["DEBIAN_FRONTEND=noninteractive", "apt-get"]);
        command
    };
    step(if as_root { "Running apt-get" } else { "Running apt-get with sudo" });
    // One unreachable source fails the update, although the others may have all that is needed.
    if let Err(error) = apt_get().arg("update").run() {
        eprintln!("warning: {error:#}");
    }
    apt_get().args(["install", "--yes", "--no-install-recommends"]).args(packages).run()
}

/// Unpacks a package of a Debian release, and all that it needs down to the C library, in `root`.
/// One for another kind of processor is named as in `libllvm22:arm64`.
pub fn unpack_with_dependencies(release: &str, package: &str, root: &Path) -> Result<()> {
    let state = tempfile::tempdir()?;
    let path = |name: &str| state.path().join(name);
    for folder in [&path("lists/partial"), &path("archives/partial"), root] {
        fs::create_dir_all(folder)?;
    }
    let keys = "signed-by=/usr/share/keyrings/debian-archive-keyring.gpg";
    let source = |archive, release: &str| {
        format!("deb [{keys}] http://deb.debian.org/{archive} {release} main\n")
    };
    let mut sources = source("debian", release);
    match release.strip_suffix("-backports") {
        Some(stable) => sources += &source("debian", stable),
        // A stable release gets new versions of LLVM along with its browsers.
        None if release != "unstable" => {
            sources += &source("debian-security", &format!("{release}-security"))
        }
        None => {}
    }
    fs::write(path("sources.list"), sources)?;
    fs::write(path("status"), "")?;
    let apt_get = || {
        let mut command = Command::new("apt-get");
        for (option, name) in [
            ("Etc::SourceList", "sources.list"),
            ("Etc::SourceParts", "none"),
            ("State::Lists", "lists"),
            ("State::status", "status"),
            ("Cache", ""),
        ] {
            command.arg("-o").arg(format!("Dir::{option}={}", path(name).display()));
        }
        command.args(["-o", "APT::Sandbox::User=root"]);
        if let Some((_, architecture)) = package.split_once(':') {
            for option in ["Architecture", "Architectures"] {
                command.arg("-o").arg(format!("APT::{option}={architecture}"));
            }
        }
        command
    };
    apt_get().arg("update").run()?;
    apt_get()
        .args(["install", "--yes", "--download-only", "--no-install-recommends", package])
        .args(release.ends_with("-backports").then(|| format!("--target-release={release}")))
        .run()?;
    let archives = files_below(&path("archives"))?.into_iter();
    archives
        .filter(|file| file.extension() == Some("deb".as_ref()))
        .try_for_each(|archive| Command::new("dpkg-deb").arg("-x").arg(archive).arg(root).run())
}

/// Installs Python packages in `folder`.
pub fn pip_install(folder: &Path, packages: &[&str]) -> Result<()> {
    let mut pip = Command::new("pip3");
    pip.args(["install", "--no-compile", "--only-binary=:all:", "--target"]).arg(folder);
    pip.args(packages).env("PIP_ROOT_USER_ACTION", "ignore").run()
}

fn conda_client() -> Option<&'static str> {
    ["micromamba", "mamba", "conda"].into_iter().find(|name| is_installed(name))
}

/// conda's name for this kind of machine.
pub fn conda_platform() -> &'static str {
    if ARCH == "aarch64" { "linux-aarch64" } else { "linux-64" }
}

/// Installs conda-forge packages in the new folder `prefix`. A failure leaves nothing there.
pub fn conda_install(prefix: &Path, packages: &[&str]) -> Result<()> {
    ensure!(!prefix.exists(), "{} is in the way; remove it", prefix.display());
    let mut create = Command::new(conda_client().context("this needs micromamba, mamba or conda")?);
    create.args(["create", "--yes", "--override-channels", "--channel", "conda-forge", "--prefix"]);
    create.arg(prefix).args(packages).run().inspect_err(|_| drop(fs::remove_dir_all(prefix)))
}
