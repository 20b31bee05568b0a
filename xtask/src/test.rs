//! Runs the lints, then the unit tests and the end-to-end tests against a fresh install.

use crate::command::{Run, step};
use crate::setup::{self, Need};
use crate::{install, lint, project::Project, windows};
use anyhow::Result;

#[derive(clap::Args)]
pub struct Options {
    /// Run only the tests whose names contain this, and no lints
    filter: Option<String>,
    /// How many times in a row each start, exit and unload case must pass
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = clap::value_parser!(u32).range(1..))]
    repeat: u32,
    /// Also run the tests that build falx once more or need large packages, such as Open MPI
    #[arg(long)]
    slow: bool,
    /// Leave out the Windows build and its tests
    #[arg(long)]
    no_windows: bool,
}

pub fn run(project: &Project, options: &Options) -> Result<()> {
    let mut needs =
        [lint::NEEDS, &[Need::Checkers, Need::Nvidia, Need::OpenCl, Need::Offload]].concat();
    needs.push(Need::BuildTools);
    needs.extend(options.slow.then_some(Need::Ecosystem));
    if !options.no_windows {
        needs.extend([Need::Windows, Need::Wine]);
    }
    setup::ensure(project, &needs)?;
    if options.filter.is_none() {
        lint::run(project)?;
    }

    let prefix = project.own_prefix();
    install::native(project, &prefix)?;
    install::libdevice(project, &prefix)?;

    let mut cargo = project.cargo("test");
    cargo.args(["--workspace", "--no-fail-fast"]).args(&options.filter);
    cargo.env("FALX_TEST_PREFIX", &prefix).env("FALX_TEST_REPEAT", options.repeat.to_string());
    cargo.envs(options.slow.then_some(("FALX_TEST_SLOW", "1")));
    let nvidia = setup::nvidia_tools(project);
    if nvidia.exists() {
        cargo.env("FALX_TEST_NVIDIA", nvidia);
        cargo.env("FALX_LIBDEVICE", prefix.join("lib/falx/libdevice.10.bc"));
    }
    if let Some(source) = windows::Std::source(project) {
        cargo.env("FALX_TEST_RUST_SOURCE", source);
    }
    // CI must not pass by leaving OpenCL or Windows out. Elsewhere their tests are listed as skipped.
    let required = std::env::var_os("CI").is_some();
    let opencl = setup::opencl(project);
    cargo.envs((required || opencl.exists()).then_some(("FALX_TEST_OPENCL", opencl)));
    if !options.no_windows && (required || windows::Std::find(project).is_some()) {
        windows::install(project, &prefix)?;
        cargo.env("FALX_TEST_WINDOWS", "1");
    }

    step("Running the tests");
    cargo.run()?;
    step("All tests passed");
    Ok(())
}
