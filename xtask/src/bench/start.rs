//! What a whole program costs: compiling it, running it with and without a cache, and its memory.

use super::figures::{Figure, record};
use super::{Contender, Options};
use crate::command::Run;
use anyhow::{Result, ensure};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;
use wait4::Wait4;

/// The figures of each contender, which take turns.
pub fn measure(
    source: &Path,
    contenders: &[Contender],
    options: &Options,
) -> Result<Vec<Vec<Figure>>> {
    let folder = tempfile::tempdir()?;
    let program = folder.path().join("program");
    let mut figures: Vec<_> = contenders.iter().map(|_| Vec::new()).collect();
    for _ in 0..options.rounds {
        for (contender, figures) in contenders.iter().zip(&mut figures) {
            let start = Instant::now();
            contender.compile(source, &program).arg("-O2").read()?;
            record(figures, &format!("compile {} s", start.elapsed().as_secs_f64()))?;

            let no_cache = [("FALX_CACHE_MAX_SIZE", "0"), ("SYCL_CACHE_PERSISTENT", "0")];
            let (cold, _) = run(contender.command(&program).envs(no_cache))?;
            run(&mut contender.command(&program))?;
            let (warm, peak) = run(&mut contender.command(&program))?;
            record(figures, &format!("cold {cold} ms\nwarm {warm} ms\npeak_memory {peak} MB"))?;
        }
    }
    Ok(figures)
}

/// Milliseconds from start to exit, and megabytes at the peak.
fn run(command: &mut Command) -> Result<(f64, f64)> {
    let start = Instant::now();
    let usage = command.stdout(Stdio::null()).spawn()?.wait4()?;
    ensure!(
        usage.status.success(),
        "{} failed ({})",
        command.get_program().display(),
        usage.status
    );
    Ok((start.elapsed().as_secs_f64() * 1e3, usage.rusage.maxrss as f64 / 1e6))
}
