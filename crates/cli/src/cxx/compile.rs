//! Compiles one C++ source: clang parses it, the outliner takes the kernels, and clang finishes.

use crate::job::{CODE_ACTIONS, Job};
use crate::{Build, ahead, device_macro};
use anyhow::{Context, Result};
use falx_compiler::{Error, Outlined};
use falx_image::Document;
use std::fs;
use std::path::Path;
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
    let mut parse = front_half(job, &ir);
    crate::preamble::add(build, &mut parse, source(job)?)?;
    let headers = device_macro::list_headers(build, &mut parse);
    parse.run(build)?;
    if !job.has("-w") {
        device_macro::warn(source(job)?, headers.as_deref());
    }

    let outlined = match falx_compiler::outline(&fs::read(&ir)?) {
        Err(error @ Error::Rejected(_)) => {
            Err(with_source_lines(build, parse, &ir).unwrap_or(error))
        }
        other => other,
    }?;
    let image = encode_image(build, &outlined)?;
    fs::write(&ir, outlined.into_host(image.as_deref()))?;
    back_half(job, &ir).run(build)
}

/// clang ends a compiler job with `-x LANGUAGE FILE`.
fn source(job: &Job) -> Result<&Path> {
    job.arguments.last().map(Path::new).context("clang's job has no input")
}

fn front_half(job: &Job, ir: &Path) -> Job {
    let mut front = job.clone();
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
