//! Installs what lets other builds find falx: under its own name, and under those of its peers.

use crate::install::copy;
use crate::project::{Project, files_below};
use anyhow::{Context, Result};
use std::{fs, os::unix::fs::symlink, path::Path};

/// A file or folder of `share/`, and its place in an install.
const FILES: [(&str, &str); 7] = [
    ("mkl", "lib/falx/mkl"),
    ("intel", "lib/falx/intel"),
    ("cmake", "share/cmake"),
    ("pkgconfig", "share/pkgconfig"),
    ("man", "share/man"),
    ("compat", "compat"),
    ("libOpenCL.ld", "lib/falx/last-resort/libOpenCL.so"),
];
const COMPILERS: [&str; 5] = ["clang", "clang++", "icx", "icpx", "acpp"];

pub fn install(project: &Project, prefix: &Path) -> Result<()> {
    for (name, place) in FILES {
        let (from, to) = (project.source.join("share").join(name), prefix.join(place));
        if from.is_file() {
            copy_with_version(&from, &to)?;
            continue;
        }
        for file in files_below(&from)? {
            copy_with_version(&file, &to.join(file.strip_prefix(&from)?))?;
        }
    }
    // Where clang itself is installed in the same folder, it would read this file too.
    for clang in ["bin/clang", "bin/clang++"].map(|name| prefix.join(name)) {
        if !clang.exists() {
            copy(&project.source.join("share/clang.cfg"), &clang.with_extension("cfg"))?;
        }
    }
    for name in COMPILERS {
        link("../../bin/falx++", &prefix.join("compat/bin").join(name))?;
    }
    link("../../lib/libfalx.so", &prefix.join("compat/lib/libsycl.so"))?;
    // A program that is linked with that file asks for the runtime by its own name.
    link("../../lib/libfalx.so", &prefix.join("compat/lib/libfalx.so"))?;
    link("../include", &prefix.join("compat/include"))
}

fn copy_with_version(from: &Path, to: &Path) -> Result<()> {
    let filled = tempfile::NamedTempFile::new()?;
    fs::write(&filled, fs::read_to_string(from)?.replace("@VERSION@", env!("CARGO_PKG_VERSION")))?;
    fs::set_permissions(&filled, from.metadata()?.permissions())?;
    copy(filled.path(), to)
}

/// Makes `place` a symbolic link, with the folders above it.
pub fn link(target: impl AsRef<Path>, place: &Path) -> Result<()> {
    if fs::read_link(place).is_ok_and(|old| old == target.as_ref()) {
        return Ok(());
    }
    fs::create_dir_all(place.parent().context("a link has a folder")?)?;
    _ = fs::remove_file(place);
    symlink(target, place).with_context(|| format!("cannot make the link {}", place.display()))
}
