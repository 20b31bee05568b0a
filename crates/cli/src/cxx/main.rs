//! `falx++`: compiles and links SYCL programs, with the command line of `clang++`.
//!
//! It asks clang which jobs a command line stands for, and runs them itself. So every option means
//! what it means to clang. Only two kinds of job change: compiling C++, and linking.

mod ahead;
mod arguments;
mod attributes;
mod compile;
mod device_pass;
mod identity;
mod job;
mod link;
mod modules;
mod parse;
mod peer_names;
mod peers;
mod preamble;
mod preprocessed;
mod sources;
mod toolchain;

use anyhow::Result;
use arguments::Arguments;
use job::{Failed, Job};
use std::{path::PathBuf, process::ExitCode};
use toolchain::Toolchain;

/// What all the jobs of one command line share.
struct Build {
    arguments: Arguments,
    toolchain: Toolchain,
    /// Holds intermediate files, clang's too.
    scratch: tempfile::TempDir,
}

fn main() -> ExitCode {
    run().map_or_else(|error| report(&error), |()| ExitCode::SUCCESS)
}

fn report(error: &anyhow::Error) -> ExitCode {
    if let Some(&Failed(status)) = error.downcast_ref() {
        return ExitCode::from(status);
    }
    match error.downcast_ref() {
        Some(rejected @ falx_compiler::Error::Rejected(_)) => eprintln!("error: {rejected}"),
        _ => eprintln!("falx++: error: {error:#}"),
    }
    ExitCode::FAILURE
}

fn run() -> Result<()> {
    let mut given = std::env::args_os();
    let name = PathBuf::from(given.next().unwrap_or_default());
    let given: Vec<_> = given.collect();
    if given.first().is_some_and(|first| first == peer_names::LAUNCH) {
        return peer_names::launch(&given[1..]);
    }
    let arguments = Arguments::parse(&name, given)?;
    let toolchain = Toolchain::find(arguments.system)?;
    let build = Build { arguments, toolchain, scratch: scratch_folder()? };
    if build.arguments.has("--version") {
        println!("falx++ {}", env!("CARGO_PKG_VERSION"));
    }

    let identity = identity::options(&build.arguments.identity, &build.toolchain.private())?;
    let driver = build.toolchain.driver(&identity, &build.arguments.for_clang);
    let jobs = if build.arguments.has("-###") { Vec::new() } else { driver.plan(&build)? };
    if jobs.is_empty() {
        // It has a question to answer, or a mistake to report.
        return driver.run(&build);
    }
    let mut failed = false;
    for mut job in jobs {
        if let Some(run) = front_end(&job) {
            // Like clang, go on to report the errors in the other sources.
            failed |= run(&build, &job).inspect_err(|error| _ = report(error)).is_err();
        } else if failed {
            break;
        } else if job.links() {
            link::run(&build, job)?;
        } else {
            if job.has("-emit-pch") {
                attributes::Remapped::for_job(&build, &mut job)?;
            }
            job.run(&build)?;
        }
    }
    if failed { Err(Failed(1).into()) } else { Ok(()) }
}

/// How to run a job that reads C++, if `falx++` has a part in it.
fn front_end(job: &Job) -> Option<fn(&Build, &Job) -> Result<()>> {
    if !job.reads_cxx() {
        None
    } else if job.makes_code() {
        Some(compile::run)
    } else if job.preprocesses() {
        Some(preprocessed::write)
    } else {
        (job.has("-fsyntax-only") || job.makes_module())
            .then_some(|build, job| parse::run(build, job).map(drop))
    }
}

/// clang's `-remap-file` cannot take a path with a semicolon in it.
fn scratch_folder() -> std::io::Result<tempfile::TempDir> {
    let parent = std::env::temp_dir();
    let is_usable = !parent.as_os_str().as_encoded_bytes().contains(&b';');
    tempfile::tempdir_in(if is_usable { parent } else { "/tmp".into() })
}
