//! `falx++`: compiles and links SYCL programs, with the command line of `clang++`.
//!
//! It asks clang which jobs a command line stands for, and runs them itself. So every option means
//! what it means to clang. Only two kinds of job change: compiling C++, and linking.

mod ahead;
mod arguments;
mod attributes;
mod compile;
mod device_macro;
mod job;
mod link;
mod peer_names;
mod peers;
mod preamble;
mod toolchain;

use anyhow::Result;
use arguments::Arguments;
use job::Failed;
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
    let toolchain = Toolchain::find(arguments.for_windows)?;
    let build = Build { arguments, toolchain, scratch: tempfile::tempdir()? };
    if build.arguments.has("--version") {
        println!("falx++ {}", env!("CARGO_PKG_VERSION"));
    }

    let driver = build.toolchain.driver(&build.arguments.for_clang);
    let jobs = if build.arguments.has("-###") { Vec::new() } else { driver.plan(&build)? };
    if jobs.is_empty() {
        // It has a question to answer, or a mistake to report.
        return driver.run(&build);
    }
    let mut failed = false;
    for mut job in jobs {
        if job.compiles_cxx() {
            // Like clang, go on to report the errors in the other sources.
            failed |= compile::run(&build, &job).inspect_err(|error| _ = report(error)).is_err();
        } else if failed {
            break;
        } else if job.links() {
            link::run(&build, job)?;
        } else {
            if job.has("-fsyntax-only") || job.has("-emit-pch") {
                attributes::remap(&build, &mut job)?;
            }
            job.run(&build)?;
        }
    }
    if failed { Err(Failed(1).into()) } else { Ok(()) }
}
