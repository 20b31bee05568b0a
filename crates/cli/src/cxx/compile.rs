//! Compiles one C++ source: clang parses it, the outliner takes the kernels, and clang finishes.

use crate::job::{CODE_ACTIONS, Job};
use crate::{Build, ahead, attributes, device_macro};
use anyhow::{Context, Result};
use falx_compiler::{Error, Outlined};
use falx_image::Document;
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

/// Options that write reports about the source, with the number of values that each takes.
const SOURCE_REPORTS: [(&[&str], usize); 2] = [
    (
        &[
            "-dependency-file",
            "-MT",
            "-header-include-file",
            "-serialize-diagnostic-file",
            "-include-pch",
        ],
        1,
    ),
    (&["-H", "-v"], 0),
];

pub fn run(build: &Build, job: &Job) -> Result<()> {
    let ir = build.scratch.path().join("unit.bc");
    let mut parse = job.clone();
    let mut remapped = attributes::remap(build, &mut parse)?;
    let mut parse = front_half(parse, &ir);
    crate::preamble::add(build, &mut parse, source(job)?)?;
    let headers = run_and_list_headers(build, parse.clone())?;
    if remapped.add(build, &mut parse, &headers)? {
        parse.add(["-w"]);
        parse.run(build)?;
    }
    if !job.has("-w") {
        device_macro::warn(source(job)?, &headers);
    }

    let outlined = match falx_compiler::outline(&fs::read(&ir)?) {
        Err(error @ Error::Rejected(_)) => {
            Err(with_source_lines(build, parse, &ir).unwrap_or(error))
        }
        other => other,
    }?;
    for warning in outlined.warnings().iter().filter(|_| !job.has("-w")) {
        eprintln!("{warning}");
    }
    let image = encode_image(build, &outlined)?;
    fs::write(&ir, outlined.into_host(image.as_deref()))?;
    back_half(job, &ir).run(build)
}

/// clang ends a compiler job with `-x LANGUAGE FILE`.
fn source(job: &Job) -> Result<&Path> {
    job.arguments.last().map(Path::new).context("clang's job has no input")
}

/// Runs a job, and returns the headers that it has read from outside the system's folders.
fn run_and_list_headers(build: &Build, mut parse: Job) -> Result<Vec<PathBuf>> {
    let list = build.scratch.path().join("headers");
    fs::write(&list, "")?;
    // With `-H` the user has asked for that list, and it can only go to one place.
    if !parse.has("-H") && !parse.has("-header-include-file") {
        parse.add([Path::new("-header-include-file"), &list]);
    }
    parse.run(build)?;
    let list = fs::read_to_string(list).unwrap_or_default();
    Ok(list.lines().map(PathBuf::from).collect::<BTreeSet<_>>().into_iter().collect())
}

fn front_half(mut front: Job, ir: &Path) -> Job {
    front.remove(&CODE_ACTIONS, 0);
    front.remove(&["-o", "-split-dwarf-output"], 1);
    // Without this, `-O1` marks every loop as not to be unrolled, those of kernels too.
    front.add(["-funroll-loops", "-emit-llvm-bc", "-disable-llvm-passes", "-o"]);
    front.add([ir]);
    front
}

fn back_half(job: &Job, ir: &Path) -> Job {
    let mut back = job.clone();
    back.arguments.truncate(job.arguments.len().saturating_sub(3));
    for (options, values) in SOURCE_REPORTS {
        back.remove(options, values);
    }
    back.add(["-x", "ir"]);
    back.add([ir]);
    back
}

/// Finds the same errors again with line tables, which a build that succeeds need not pay for.
fn with_source_lines(build: &Build, mut parse: Job, ir: &Path) -> Option<Error> {
    parse.add(["-debug-info-kind=line-tables-only", "-w"]);
    let mut command = parse.command(build).ok()?;
    command.stdin(Stdio::null()).stderr(Stdio::null()).status().ok()?;
    falx_compiler::outline(&fs::read(ir).ok()?).err()
}

fn encode_image(build: &Build, outlined: &Outlined) -> Result<Option<Vec<u8>>> {
    let Some(mut image) = outlined.image() else { return Ok(None) };
    image.ahead_of_time = build.arguments.targets.clone();
    image.prebuilt = ahead::lower_missing(build, std::slice::from_ref(&image))?.lowered;
    Ok(Some(image.to_bytes()))
}
