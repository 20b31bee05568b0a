//! C++ modules in the device pass.
//!
//! A module that is parsed twice has the device's interface beside the host's, as `NAME.pcm.device`.
//! Whatever imports it is then parsed twice too.

use crate::Build;
use crate::job::Job;
use anyhow::{Context, Result};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

const IMPORT: &str = "-fmodule-file=";
const OUTPUT: &str = "-fmodule-output=";

fn device_side(module: &Path) -> PathBuf {
    [module.as_os_str(), ".device".as_ref()].join(OsStr::new("")).into()
}

fn joined<'a>(job: &'a Job, option: &'a str) -> impl Iterator<Item = &'a [u8]> {
    job.arguments.iter().filter_map(move |it| it.as_bytes().strip_prefix(option.as_bytes()))
}

fn path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// The interface that a job writes, if any.
pub fn output(job: &Job) -> Option<&Path> {
    let precompiled = job.value("-o").filter(|_| job.makes_module()).map(Path::new);
    precompiled.or_else(|| joined(job, OUTPUT).last().map(path))
}

pub fn redirect_output(job: &mut Job, file: &Path) {
    if job.makes_module() {
        job.remove(&["-o"], 1);
        job.insert([Path::new("-o"), file]);
    }
    for option in job.arguments.iter_mut().filter(|it| it.as_bytes().starts_with(OUTPUT.as_bytes()))
    {
        *option = [OUTPUT.as_ref(), file.as_os_str()].join(OsStr::new(""));
    }
}

/// The options that name the device's side of each module that a job may import.
fn device_imports(job: &Job) -> Vec<OsString> {
    let mut modules = Vec::new();
    for folder in joined(job, "-fprebuilt-module-path=") {
        let files = fs::read_dir(path(folder)).into_iter().flatten().flatten().map(|it| it.path());
        for file in files.filter(|file| file.extension().is_some_and(|it| it == "pcm")) {
            let name = file.file_stem().unwrap_or_default().to_string_lossy().replace('-', ":");
            modules.push((name, file));
        }
    }
    for import in joined(job, IMPORT) {
        let Some(equals) = import.iter().position(|&byte| byte == b'=') else { continue };
        let name = String::from_utf8_lossy(&import[..equals]).into_owned();
        modules.push((name, path(&import[equals + 1..]).to_owned()));
    }
    let option = |(name, file): (String, PathBuf)| {
        let side =
            Some(device_side(&file)).filter(|side| side.is_file() && output(job) != Some(&file))?;
        Some([format!("{IMPORT}{name}=").as_ref(), side.as_os_str()].join(OsStr::new("")))
    };
    modules.into_iter().filter_map(option).collect()
}

fn device_input(job: &Job) -> Option<PathBuf> {
    Some(device_side(job.input()))
        .filter(|side| job.value("-x") == Some("pcm".as_ref()) && side.is_file())
}

/// Whether a job reads a module that has one.
pub fn have_device_side(job: &Job) -> bool {
    device_input(job).is_some() || !device_imports(job).is_empty()
}

/// Has the device's job read and write the device's interfaces.
pub fn use_device_side(build: &Build, job: &mut Job) {
    let imports = device_imports(job);
    // The last option for a name counts.
    job.insert(imports);
    device_input(job).inspect(|side| job.set_input(side));
    redirect_output(job, &build.scratch.path().join("device.pcm"));
}

/// Puts the device's side of `module` in its place, or removes an old one if it has none now.
pub fn keep_device_side(build: &Build, module: &Path, has_one: bool) -> Result<()> {
    let side = device_side(module);
    let done = match has_one {
        true => fs::copy(build.scratch.path().join("device.pcm"), &side).map(drop),
        false => fs::remove_file(&side),
    };
    let is_as_wanted = |error: &io::Error| !has_one && error.kind() == io::ErrorKind::NotFound;
    done.or_else(|error| if is_as_wanted(&error) { Ok(()) } else { Err(error) })
        .with_context(|| format!("cannot write {}", side.display()))
}
