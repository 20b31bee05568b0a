//! Compiles one C++ source: clang parses it, the outliner takes the kernels, and clang finishes.

use crate::job::{CODE_ACTIONS, Job};
use crate::parse::{self, Parsed};
use crate::{Build, ahead};
use anyhow::Result;
use falx_compiler::{DebugInfo, Error, Outlined};
use falx_image::Document;
use std::fs;
use std::path::Path;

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
    let parsed = parse::run(build, &front_half(job.clone()))?;
    let outlined = outline(build, &parsed)?;
    for warning in outlined.warnings().iter().filter(|_| !job.has("-w")) {
        eprintln!("{warning}");
    }
    let image = encode_image(build, &outlined)?;
    fs::write(&parsed.host.result, outlined.into_host(image.as_deref()))?;
    back_half(job, &parsed.host.result).run(build)
}

/// If device code is refused, finds the same errors again with line tables, which a build that
/// succeeds need not pay for.
fn outline(build: &Build, parsed: &Parsed) -> Result<Outlined> {
    let host = fs::read(&parsed.host.result)?;
    let Some((device, asked)) = &parsed.device else {
        return Ok(falx_compiler::outline(&host).map_err(|error| match error {
            Error::Rejected(_) => with_source_lines(build, &parsed.host).unwrap_or(error),
            other => other,
        })?);
    };
    let device = fs::read(&device.result)?;
    let keeping = |kept| Outlined::from_two_parses(&host, &device, kept);
    Ok(keeping(*asked).map_err(|error| keeping(DebugInfo::Lines).err().unwrap_or(error))?)
}

fn with_source_lines(build: &Build, parse: &parse::Parse) -> Option<Error> {
    let mut job = parse.job.clone();
    job.insert(["-debug-info-kind=line-tables-only"]);
    job.output(build).ok()?;
    falx_compiler::outline(&fs::read(&parse.result).ok()?).err()
}

fn front_half(mut front: Job) -> Job {
    front.remove(&CODE_ACTIONS, 0);
    front.remove(&["-split-dwarf-output"], 1);
    // Without this, `-O1` marks every loop as not to be unrolled, those of kernels too.
    front.insert(["-funroll-loops", "-emit-llvm-bc", "-disable-llvm-passes"]);
    front
}

fn back_half(job: &Job, ir: &Path) -> Job {
    let mut back = job.clone();
    for (options, values) in SOURCE_REPORTS {
        back.remove(options, values);
    }
    back.set_input_as("ir", ir);
    back
}

fn encode_image(build: &Build, outlined: &Outlined) -> Result<Option<Vec<u8>>> {
    let Some(mut image) = outlined.image() else { return Ok(None) };
    image.ahead_of_time = build.arguments.targets.clone();
    image.prebuilt = ahead::lower_missing(build, std::slice::from_ref(&image))?.lowered;
    Ok(Some(image.to_bytes()))
}
