//! Runs the lints, then the unit tests and the end-to-end tests against a fresh install.

use crate::command::{Run, step};
use crate::project::{Project, files_below};
use crate::setup::{self, Need};
use crate::{arm, cross::Std, install, lint, windows};
use anyhow::Result;
use falx_llvm::RELEASES;
use std::{path::Path, process::Command};

/// The suites of `tests/tests` whose outcome depends on clang and LLVM.
const COMPILER_SUITES: [&str; 10] = [
    "behaviour",
    "cases",
    "cuda",
    "device_pass",
    "driver",
    "random_kernels",
    "rejections",
    "released",
    "rust",
    "tools",
];

/// The tests that need a linker, a C++ library or coverage tools of clang's own release. Set-up
/// installs those only for the oldest.
const FOR_THE_OLDEST_LLVM: [&str; 3] = [
    "link_time_optimisation_works",
    "the_algorithms_of_libcxx_work_in_kernels",
    "an_assertion_survives_the_sanitisers_and_coverage_is_readable",
];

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
    /// Leave out the build for Arm and its tests
    #[arg(long)]
    no_arm: bool,
}

pub fn run(project: &Project, options: &Options) -> Result<()> {
    // Intel's drivers exist only for x86-64, and elsewhere Wine cannot run programs for it.
    let is_x86 = cfg!(target_arch = "x86_64");
    let mut needs = [lint::NEEDS, &[Need::Checkers, Need::Nvidia, Need::Offload]].concat();
    needs.extend([Need::BuildTools, Need::Vulkan]);
    needs.extend(is_x86.then_some(Need::OpenCl));
    if options.slow {
        needs.push(Need::Ecosystem);
        needs.extend(is_x86.then_some(Need::GpuDrivers));
    }
    let runs_wine = !options.no_windows && is_x86;
    if runs_wine {
        needs.extend([Need::Windows, Need::Wine]);
    }
    let emulates_arm = !options.no_arm && is_x86;
    if emulates_arm {
        needs.extend([Need::Arm, Need::Qemu]);
        needs.extend([Need::ArmLlvm, Need::NewQemu].into_iter().filter(|_| options.slow));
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
    if let Some(source) = Std::source(project) {
        cargo.env("FALX_TEST_RUST_SOURCE", source);
    }
    // CI must not pass by leaving OpenCL, Vulkan or Windows out. Elsewhere their tests are listed as skipped.
    let required = std::env::var_os("CI").is_some();
    let opencl = setup::opencl(project);
    cargo.envs((required && is_x86 || opencl.exists()).then_some(("FALX_TEST_OPENCL", opencl)));
    let vulkan = setup::vulkan(project);
    cargo.envs((required || vulkan.exists()).then_some(("FALX_TEST_VULKAN", vulkan)));
    let drivers =
        Some(setup::gpu_drivers(project)).filter(|folder| options.slow && folder.exists());
    cargo.envs(drivers.map(|folder| ("FALX_TEST_GPU_DRIVERS", folder)));
    let has_windows = || Need::Windows.is_met() && Need::Wine.is_met();
    if runs_wine && (required || has_windows() && Std::find(project, windows::TARGET).is_some()) {
        windows::install(project, &prefix)?;
        cargo.env("FALX_TEST_WINDOWS", "1");
    }
    let has_arm = || Need::Arm.is_met() && Need::Qemu.is_met();
    if emulates_arm && (required || has_arm() && Std::find(project, arm::TARGET).is_some()) {
        arm::install(project, &prefix, arm::Build::ForTests { has_jit: options.slow })?;
        cargo.env("FALX_TEST_ARM", "1");
        let llvm = Some(arm::llvm(project)).filter(|root| options.slow && root.exists());
        cargo.envs(llvm.map(|root| ("FALX_TEST_ARM_LLVM", root)));
        let qemu = Some(arm::qemu(project).join("usr/bin/qemu-aarch64")).filter(|it| it.exists());
        cargo.envs(qemu.map(|program| ("FALX_TEST_NEW_QEMU", program)));
    }

    step("Running the tests");
    leave_out_for(project.choose_llvm()?.release, &mut cargo);
    let failures = tempfile::tempdir()?;
    let mut outcome = cargo.env("FALX_TEST_FAILURES", failures.path()).run();
    if options.slow && outcome.is_ok() {
        outcome = with_later_llvm(project, &cargo, options);
    }
    repeat_failures(failures.path())?;
    outcome?;
    step("All tests passed");
    Ok(())
}

/// Builds falx with each later release of LLVM, and runs the tests that bear on the compiler again.
fn with_later_llvm(project: &Project, first: &Command, options: &Options) -> Result<()> {
    for release in project.choose_llvm()?.release + 1..=*RELEASES.end() {
        let later = project.variant(&format!("llvm-{release}"), Some(release));
        install::native(&later, &later.own_prefix())?;
        step(format_args!("Running the compiler's tests with LLVM {release}"));
        // The runners themselves need no LLVM, so they are not built again.
        let mut cargo = project.cargo("test");
        cargo.envs(first.get_envs().filter_map(|(name, value)| Some((name, value?))));
        cargo.env("FALX_TEST_PREFIX", later.own_prefix()).env_remove("FALX_TEST_SLOW");
        cargo.args(["--workspace", "--no-fail-fast"]).args(&options.filter);
        cargo.args(COMPILER_SUITES.iter().flat_map(|suite| ["--test", suite]));
        leave_out_for(release, &mut cargo).run()?;
        later.cargo("test").args(["-p", "falx-compiler"]).args(&options.filter).run()?;
    }
    Ok(())
}

/// Ends the arguments of `cargo test` with the tests that cannot run with this release of LLVM.
fn leave_out_for(release: u32, cargo: &mut Command) -> &mut Command {
    if release != *RELEASES.start() {
        eprintln!("warning: with LLVM {release}, {} are left out", FOR_THE_OLDEST_LLVM.join(", "));
        cargo.arg("--").args(FOR_THE_OLDEST_LLVM.iter().flat_map(|test| ["--skip", test]));
    }
    cargo
}

/// Shows why tests failed once more, because thousands of lines have followed.
fn repeat_failures(folder: &Path) -> Result<()> {
    const LINES: usize = 30;
    for file in files_below(folder)? {
        step(format_args!("{} failed", file.strip_prefix(folder)?.display()));
        let message = std::fs::read_to_string(file)?;
        let lines: Vec<_> = message.lines().collect();
        let (start, rest) = lines.split_at(lines.len().min(LINES));
        let end = &rest[rest.len().saturating_sub(LINES)..];
        start.iter().chain(end).for_each(|line| eprintln!("{line}"));
    }
    Ok(())
}
