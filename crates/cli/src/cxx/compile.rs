//! Compiles one C++ source: clang parses it, the outliner takes the kernels, and clang finishes.

use crate::job::{CODE_ACTIONS, Job};
use crate::parse::{self, Parse, Parsed};
use crate::{Build, ahead, preprocessed};
use anyhow::Result;
use falx_compiler::{DebugInfo, Error, Outlined};
use falx_image::Document;
use std::ffi::OsString;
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

/// The starts of the options by which the user says what may be fused.
const CONTRACTION: [&str; 3] = ["-ffp-contract=", "-ffp-model=", "-fno-fast-math"];

pub fn run(build: &Build, job: &Job) -> Result<()> {
    let parsed = parse::run(build, &front_half(build, job.clone()))?;
    let outlined = outline(build, job, &parsed)?;
    for warning in outlined.warnings().iter().filter(|_| !job.has("-w")) {
        eprintln!("{warning}");
    }
    let image = encode_image(build, &outlined)?;
    fs::write(&parsed.host.result, outlined.into_host(image.as_deref()))?;
    back_half(job, &parsed.host.result).run(build)
}

/// If device code is refused, the source is parsed again in more detail, which a build that
/// succeeds need not pay for. That may mend the matter, and else gives the error its source lines.
fn outline(build: &Build, job: &Job, parsed: &Parsed) -> Result<Outlined> {
    let from_two = |host: &Parse, device: &Parse, kept| -> Result<_> {
        let (host, device) = (fs::read(&host.result)?, fs::read(&device.result)?);
        let is_preprocessed = preprocessed::device_part(job).is_some();
        Ok(Outlined::from_two_parses([&host, &device], kept, is_preprocessed))
    };
    let first = match &parsed.device {
        Some(device) => from_two(&parsed.host, device, job.debug_info())?,
        None => falx_compiler::outline(&fs::read(&parsed.host.result)?),
    };
    let Err(error @ Error::Rejected(_)) = first else { return Ok(first?) };
    let Some([host, device]) = parse::in_detail(build, parsed)? else { return Err(error.into()) };
    from_two(&host, &device, job.debug_info())?.or_else(|error| {
        Err(from_two(&host, &device, DebugInfo::Lines)?.err().unwrap_or(error).into())
    })
}

fn front_half(build: &Build, mut front: Job) -> Job {
    // Like other compilers for GPUs, fuse a product with its sum across statements and operators too.
    let chooses = |word: &OsString| {
        CONTRACTION.iter().any(|option| word.as_encoded_bytes().starts_with(option.as_bytes()))
    };
    if front.has("-ffp-contract=on") && !build.arguments.for_clang.iter().any(chooses) {
        front.insert(["-ffp-contract=fast-honor-pragmas"]);
    }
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
    back.arguments.retain(|argument| !argument.as_encoded_bytes().starts_with(b"-fmodule-output"));
    back.set_input_as("ir", ir);
    back
}

fn encode_image(build: &Build, outlined: &Outlined) -> Result<Option<Vec<u8>>> {
    let Some(mut image) = outlined.image() else { return Ok(None) };
    image.ahead_of_time = build.arguments.targets.clone();
    image.prebuilt = ahead::lower_missing(build, std::slice::from_ref(&image))?.lowered;
    Ok(Some(image.to_bytes()))
}
