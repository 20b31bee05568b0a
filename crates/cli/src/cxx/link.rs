//! Links with the runtime, and lowers the kernels that could not be lowered file by file.

use crate::job::Job;
use crate::{Build, ahead};
use anyhow::{Context, Result};
use falx_cli::images;
use falx_image::{Document, Image};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

pub fn run(build: &Build, mut job: Job) -> Result<()> {
    // GCC's closing object must stay last, because it ends the table for unwinding.
    let is_closing = |argument: &OsString| {
        Path::new(argument)
            .file_name()
            .is_some_and(|name| name.to_string_lossy().starts_with("crtend"))
    };
    let end = job.arguments.iter().rposition(is_closing).unwrap_or(job.arguments.len());
    job.arguments.splice(end..end, build.toolchain.runtime()?);
    job.run(build)?;

    // Only the result tells which members of archives are in it, so it may have to be linked twice.
    let output = PathBuf::from(job.value("-o").context("clang's link job has no output")?);
    if output.is_file()
        && let Some(object) =
            supplement(build, &output).inspect_err(|_| _ = fs::remove_file(&output))?
    {
        job.arguments.insert(end, object.into());
        job.run(build)?;
    }
    Ok(())
}

/// An object with the kernels that `linked` still lacks for its targets, if there are any.
fn supplement(build: &Build, linked: &Path) -> Result<Option<PathBuf>> {
    let section = images::section(linked)?;
    let outcome = ahead::lower_missing(build, &Image::all_in(&section)?)?;
    for kernel in outcome.incomplete {
        eprintln!(
            "falx++: warning: kernel `{kernel}` calls a SYCL_EXTERNAL function from outside {}, so \
             it is not compiled ahead of time and will need falx-jit",
            linked.display()
        );
    }
    if outcome.lowered.is_empty() {
        return Ok(None);
    }

    let triple =
        if build.arguments.for_windows { "x86_64-w64-windows-gnu" } else { "x86_64-pc-linux-gnu" };
    let image = Image { prebuilt: outcome.lowered, ..Image::default() };
    let (ir, object) =
        (build.scratch.path().join("kernels.bc"), build.scratch.path().join("kernels.o"));
    fs::write(&ir, falx_compiler::embed_alone(triple, &image.to_bytes())?)?;
    let mut compile = build.toolchain.driver(&[], &[]);
    compile.add(["-c", "-fPIC", "-w", "-target", triple, "-o"]);
    compile.add([&object, &ir]);
    compile.run(build)?;
    Ok(Some(object))
}
