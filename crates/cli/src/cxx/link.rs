//! Links with the runtime, and lowers the kernels that could not be lowered file by file.

use crate::job::Job;
use crate::{Build, ahead};
use anyhow::{Context, Result};
use falx_cli::images;
use falx_image::{Document, Image};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

/// ThreadSanitizer sees the runtime's calls of `free` and `memcpy`, but not its locks. Once
/// those calls are ignored, it misses the joins of the runtime's threads too.
const TSAN_SUPPRESSIONS: &str = r#"extern "C" [[gnu::weak]] const char *__tsan_default_suppressions() {
  return "called_from_lib:libfalx.so\nthread:libfalx.so\n";
}"#;

pub fn run(build: &Build, mut job: Job) -> Result<()> {
    // GCC's closing object must stay last, because it ends the table for unwinding.
    let is_closing = |argument: &OsString| {
        Path::new(argument)
            .file_name()
            .is_some_and(|name| name.to_string_lossy().starts_with("crtend"))
    };
    let mut end = job.arguments.iter().rposition(is_closing).unwrap_or(job.arguments.len());
    // Ahead of the C library, the runtime can hold back the exit handlers of drivers.
    end = job.arguments[..end].iter().rposition(|argument| argument == "-lc").unwrap_or(end);
    job.arguments.splice(end..end, build.toolchain.runtime()?);
    let is_tsan = |argument: &OsString| argument.to_string_lossy().contains("libclang_rt.tsan");
    if job.arguments.iter().any(is_tsan) {
        // Of several weak definitions the first counts, and the sanitiser has one too.
        let suppressions = object(build, "tsan.cpp", TSAN_SUPPRESSIONS.as_bytes())?;
        job.arguments.insert(0, suppressions.into());
        end += 1;
    }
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

    let image = Image { prebuilt: outcome.lowered, ..Image::default() };
    object(
        build,
        "kernels.bc",
        &falx_compiler::embed_alone(build.arguments.system.triple(), &image.to_bytes())?,
    )
    .map(Some)
}

/// Compiles `text`, whose language the file's `name` tells.
fn object(build: &Build, name: &str, text: &[u8]) -> Result<PathBuf> {
    let source = build.scratch.path().join(name);
    let object = source.with_extension("o");
    fs::write(&source, text)?;
    let mut compile = build.toolchain.driver(&[], &[]);
    compile.add(["-c", "-fPIC", "-w", "-target", build.arguments.system.triple(), "-o"]);
    compile.add([&object, &source]);
    compile.run(build)?;
    Ok(object)
}
