//! Sets up, builds, installs, tests and benchmarks falx.
//!
//! It runs as `cargo xtask` in a checkout, or as `falx-setup` after `cargo install --git`.

mod arm;
mod bench;
mod command;
mod conda;
mod cross;
mod demo;
mod dist;
mod headers;
mod install;
mod licences;
mod lint;
mod llvm;
mod packages;
mod peers;
mod project;
mod setup;
mod test;
mod windows;

use clap::{Parser, Subcommand, builder::RangedI64ValueParser};
use falx_llvm::RELEASES;
use project::Project;
use std::{path::PathBuf, process::ExitCode};

/// Sets up, builds, installs, tests and benchmarks falx. Each command first lists and installs the
/// tools that it lacks.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    /// The folder of falx's source [default: the one that this program was built from]
    #[arg(long, global = true, value_name = "DIR")]
    source: Option<PathBuf>,
    /// The major release of LLVM to build with [default: the newest on this machine]
    #[arg(long, global = true, value_name = "RELEASE", value_parser = release_parser())]
    llvm: Option<u32>,
    #[command(subcommand)]
    task: Task,
}

#[derive(Subcommand)]
enum Task {
    /// Build falx, then compile and run an example that draws a picture
    Demo,
    /// Build falx and install it in a folder
    Install(install::Options),
    /// Pack falx as a .tar.gz, a .deb and a conda package, in target/dist
    Dist,
    /// Check formatting and lints
    Lint,
    /// Check formatting and lints, then run every test
    Test(test::Options),
    /// Run the benchmarks beside DPC++, or beside CUDA on a GPU
    Bench(bench::Options),
}

fn release_parser() -> RangedI64ValueParser<u32> {
    clap::value_parser!(u32).range(i64::from(*RELEASES.start())..=i64::from(*RELEASES.end()))
}

fn main() -> ExitCode {
    let Arguments { source, llvm, task } = Arguments::parse();
    // The tests' other tools, such as llvm-cov, are of the oldest release.
    let llvm = llvm.or(matches!(task, Task::Test(_)).then_some(*RELEASES.start()));
    let outcome = Project::locate(source, llvm).and_then(|project| match task {
        Task::Demo => demo::run(&project),
        Task::Install(options) => install::run(&project, &options),
        Task::Dist => dist::run(&project),
        Task::Lint => setup::ensure(&project, lint::NEEDS).and_then(|()| lint::run(&project)),
        Task::Test(options) => test::run(&project, &options),
        Task::Bench(options) => bench::run(&project, &options),
    });
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
