//! The output of `-E`, which ccache compares and which may be compiled later.
//!
//! For a unit with a device pass it is the host's text, and then the device's in an `#if 0`.

use crate::job::Job;
use crate::{Build, parse};
use anyhow::{Context, Result};
use std::fs;
use std::io::{Write, stdout};

const START: &[u8] = b"\n#if 0 // The device pass.\n";
const END: &[u8] = b"\n#endif // The device pass.\n";

/// Runs a job that only preprocesses.
pub fn write(build: &Build, job: &Job) -> Result<()> {
    let parsed = parse::run(build, job)?;
    if job.has("-Eonly") {
        return Ok(());
    }
    let mut text = fs::read(parsed.host.result)?;
    if let Some(device) = parsed.device.filter(|_| !job.has("-dM")) {
        text.extend([START, &fs::read(device.result)?, END].concat());
    }
    match job.value("-o").filter(|&file| file != "-") {
        Some(file) => {
            fs::write(file, text).with_context(|| format!("cannot write {}", file.display()))
        }
        None => Ok(stdout().write_all(&text)?),
    }
}

/// The device's text, if the source of `job` is such output.
pub fn device_part(job: &Job) -> Option<Vec<u8>> {
    let text = fs::read(job.input()).ok()?;
    let rest = text.strip_suffix(END)?;
    Some(rest[memchr::memmem::rfind(rest, START)? + START.len()..].to_vec())
}
