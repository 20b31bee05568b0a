//! `cargo falx`. The tests of `tests/rust`, which plain cargo runs too, go through it on each device.

use falx_tests::{opencl::Runtime, *};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs, sync::LazyLock, time::Duration};

/// Enough for a build of the runtime from nothing.
const BUILD_LIMIT: Duration = Duration::from_secs(3600);

const UNPUBLISHED: [&str; 3] = ["falx-bench", "falx-rust-tests", "falx-tests"];

type Skip = Result<(), &'static str>;

/// Cargo, in a build folder that lasts from run to run.
fn cargo(arguments: &str) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    let path = env::var_os("PATH").unwrap_or_default();
    let path = [prefix().join("bin")].into_iter().chain(env::split_paths(&path));
    cargo.env("PATH", env::join_paths(path).unwrap()).env("CARGO_PROFILE_DEV_DEBUG", "false");
    cargo.env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("rust"));
    cargo.args(arguments.split(' ')).current_dir(repository());
    cargo
}

/// Builds test programs of `tests/rust` with `cargo falx`, and returns what cargo says.
fn build_tests(options: &str) -> String {
    cargo(&format!("falx test -p falx-rust-tests --no-run {options}"))
        .run_within(BUILD_LIMIT)
        .succeeded()
        .stderr
}

fn executable(log: &str, name: &str) -> PathBuf {
    let line = log.lines().find(|line| line.contains(&format!("Executable tests/{name}")));
    let (_, path) =
        line.and_then(|line| line.trim_end_matches(')').split_once(" (")).expect("cargo names it");
    repository().join(path)
}

/// One of the test programs, with no option.
fn built(name: &str) -> PathBuf {
    static LOG: LazyLock<String> = LazyLock::new(|| build_tests("--test kernels --test lifecycle"));
    executable(&LOG, name)
}

fn pass(program: PathBuf, environment: opencl::Environment) -> Skip {
    let sandbox = Sandbox::new();
    sandbox
        .command(program)
        .envs(environment)
        .run_within(BUILD_LIMIT)
        .succeeded()
        .says("test result: ok");
    Ok(())
}

/// With other crates in kernels, and with a GPU's algorithms on OpenCL.
fn every_kernel_runs_on_every_device_in_the_profile(profile: &str) -> Skip {
    slow()?;
    let features = "--features ecosystem,falx/test-tiles";
    let program = executable(
        &build_tests(&format!("--test kernels --profile {profile} {features}")),
        "kernels",
    );
    pass(program.clone(), only("cpu:*"))?;
    if has_gpu() {
        pass(program.clone(), only("cuda:*;cpu:*"))?;
    }
    pass(program, Runtime::Intel.environment()?)
}

fn the_examples_run_both_ways() -> Skip {
    slow()?;
    let manifest = repository().join("Cargo.toml");
    let results = [
        ("tracer", "mean brightness 1"),
        ("edges", "1000 of the 1000"),
        ("training", "100% right"),
    ];
    for (command, (example, result)) in
        ["run", "falx run"].into_iter().flat_map(|way| results.map(|own| (way, own)))
    {
        let (sandbox, mut run) = (
            Sandbox::new(),
            cargo(&format!("{command} --release -p falx --features glam --example {example}")),
        );
        run.arg("--manifest-path").arg(&manifest).current_dir(sandbox.path(""));
        run.run_within(BUILD_LIMIT).succeeded().says(result);
    }
    Ok(())
}

fn only(selector: &str) -> opencl::Environment {
    vec![("ONEAPI_DEVICE_SELECTOR", selector.into())]
}

fn every_kernel_becomes_ptx_that_ptxas_takes() -> Skip {
    let (ptxas, sandbox) = (nvidia_file("bin/ptxas")?, Sandbox::new());
    let mut show = sandbox.command(prefix().join("lib/falx/falx-jit"));
    fs::create_dir(sandbox.path("ptx")).unwrap();
    show.arg("show").arg(built("kernels")).args(["--sm", "90", "--output", "ptx"]).succeeds();
    let files = entries(&sandbox.path("ptx"));
    assert_eq!(files.len(), images(&fs::read(built("kernels")).unwrap())[0].kernels.len());
    for file in files {
        sandbox.command(&ptxas).args(["-arch=sm_90", "-O0"]).arg(file).succeeds();
    }
    Ok(())
}

fn what_a_device_cannot_run_is_refused_with_its_call_chain() -> Skip {
    built("kernels");
    let outcome = cargo("falx build -p falx-rust-tests --example refused").run_within(BUILD_LIMIT);
    let said = outcome.stderr.split_whitespace().collect::<Vec<_>>().join(" ");
    let source = fs::read_to_string(repository().join("tests/rust/examples/refused.rs")).unwrap();
    for expected in source.lines().filter_map(|line| line.strip_prefix("    // ")) {
        assert!(
            !outcome.status.success() && said.contains(expected),
            "no `{expected}` in {outcome}"
        );
    }
    Ok(())
}

fn a_second_build_compiles_nothing_and_keeps_the_users_wrapper() -> Skip {
    built("kernels");
    let (sandbox, mut again) =
        (Sandbox::new(), cargo("falx test -p falx-rust-tests --no-run --test lifecycle"));
    sandbox.write("wrapper", "#!/bin/sh\necho >> \"$0.ran\"\nexec \"$@\"\n");
    sandbox.command("chmod").args(["+x", "wrapper"]).succeeds();
    // Without its cache of what rustc is, cargo has to ask.
    again
        .env("CARGO_BUILD_RUSTC_WRAPPER", sandbox.path("wrapper"))
        .env("CARGO_CACHE_RUSTC_INFO", "0");
    let said = again.env_remove("RUSTC_WRAPPER").run_within(BUILD_LIMIT).succeeded().stderr;
    assert!(!said.contains("Compiling") && sandbox.path("wrapper.ran").exists(), "{said}");
    Ok(())
}

fn a_rust_library_comes_and_goes_beside_the_runtime_of_cpp() -> Skip {
    let (sandbox, name) = (Sandbox::new(), "libfalx_rust_tests.so");
    sandbox.cxx().arg(support("rust_host.cpp")).args(["-o", "host"]).succeeds();
    let plain = env::current_exe().unwrap().with_file_name(name);
    sandbox.command("./host").arg(built("kernels").with_file_name(name)).prints_ok();
    require(plain.exists(), "plain cargo has not built the library; run `cargo xtask test`")?;
    sandbox.command("./host").arg(plain).prints_ok();
    Ok(())
}

fn the_benchmarks_verify_both_ways() -> Skip {
    slow()?;
    for command in ["run", "falx run"] {
        let mut run = cargo(&format!("{command} --release -p falx-bench -- all 0.05"));
        run.run_within(BUILD_LIMIT).succeeded().says("mandelbrot");
    }
    Ok(())
}

fn a_crate_outside_the_checkout_runs_both_ways() -> Skip {
    slow()?;
    let sandbox = Sandbox::new();
    let manifest = format!(
        "[package]\nname = 'outside'\nedition = '2024'\n[dependencies]\nfalx.git = 'file://{}'",
        repository().display()
    );
    sandbox.write("Cargo.toml", manifest);
    let readme = fs::read_to_string(repository().join("README.md")).unwrap();
    let (_, program) = readme.split_once("```rust\n").expect("the README has a Rust block");
    sandbox.write("src/main.rs", program.split("```").next().unwrap());
    for command in ["run", "falx run"] {
        let mut run = cargo(command);
        run.env_remove("CARGO_PROFILE_DEV_DEBUG")
            .current_dir(sandbox.path(""))
            .run_within(BUILD_LIMIT)
            .succeeded();
    }
    sandbox.write("src/main.rs", program.split("```").next().unwrap().replace("*y +=", "y[i] +="));
    let mut mistaken = cargo("falx build");
    mistaken.env_remove("CARGO_PROFILE_DEV_DEBUG").current_dir(sandbox.path(""));
    mistaken.run_within(BUILD_LIMIT).says("write `*x` in place of `x[i]`");
    Ok(())
}

fn every_crate_that_would_be_published_can_be_packaged() -> Skip {
    slow()?;
    // Cargo would take an earlier run's crates of the same version, if its own registry had the same path.
    let (sandbox, mut package) = (Sandbox::new(), cargo("package --workspace --allow-dirty"));
    package.env("CARGO_TARGET_DIR", sandbox.path(""));
    package.args(UNPUBLISHED.map(|name| format!("--exclude={name}")));
    package.run_within(BUILD_LIMIT).succeeded().says("Verifying falx v");
    Ok(())
}

/// Where the toolchain has no library for a target, this builds the source that `xtask` has fetched.
fn cargo_for(target: &str, arguments: &str) -> Result<Command, &'static str> {
    slow()?;
    let mut cargo = cargo(&format!("{arguments} --target {target}"));
    let libraries =
        Command::new("rustc").args(["--print=target-libdir", "--target", target]).succeeds();
    if !Path::new(libraries.stdout.trim()).exists() {
        let source =
            env::var_os("FALX_TEST_RUST_SOURCE").ok_or("no library; run `rustup target add`")?;
        cargo
            .arg("-Zbuild-std=std,panic_unwind")
            .env("RUSTC_BOOTSTRAP", "1")
            .env("__CARGO_TESTS_ONLY_SRC_ROOT", source);
    }
    Ok(cargo)
}

fn plain_cargo_checks_for(target: &str) -> Skip {
    cargo_for(target, "check -p falx")?.run_within(BUILD_LIMIT).succeeded();
    Ok(())
}

/// This machine's `falx-jit` lowers them.
fn every_kernel_runs_on_arm_under_qemu() -> Skip {
    require(env::var_os("FALX_TEST_ARM").is_some(), "no tools for Arm; run `cargo xtask test`")?;
    let arguments = "falx test --release -p falx-rust-tests --no-run --test kernels -F ecosystem";
    let mut build = cargo_for("aarch64-unknown-linux-gnu", arguments)?;
    let linker = "-Clinker=clang-22 -Clink-arg=--target=aarch64-linux-gnu -Clink-arg=-fuse-ld=lld";
    build.env("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUSTFLAGS", linker);
    let kernels = executable(&build.run_within(BUILD_LIMIT).succeeded().stderr, "kernels");
    for processor in ["cortex-a72", "max,pauth=off,sve-max-vq=2"] {
        let sandbox = Sandbox::new();
        let mut qemu = sandbox.command("qemu-aarch64");
        qemu.args(["-L", "/usr/aarch64-linux-gnu", "-cpu", processor]).arg(&kernels);
        qemu.envs(only("cpu:*")).run_within(BUILD_LIMIT).succeeded().says("test result: ok");
    }
    Ok(())
}

fn main() -> ExitCode {
    let mut trials = trials![
        every_kernel_becomes_ptx_that_ptxas_takes,
        what_a_device_cannot_run_is_refused_with_its_call_chain,
        a_second_build_compiles_nothing_and_keeps_the_users_wrapper,
        a_rust_library_comes_and_goes_beside_the_runtime_of_cpp,
        the_benchmarks_verify_both_ways,
        the_examples_run_both_ways,
        a_crate_outside_the_checkout_runs_both_ways,
        every_crate_that_would_be_published_can_be_packaged,
        every_kernel_runs_on_arm_under_qemu,
    ];
    for name in ["kernels", "lifecycle"] {
        trials.push(trial(format!("{name}_on_the_cpu"), move || pass(built(name), only("cpu:*"))));
        trials.push(trial(format!("{name}_on_a_gpu"), move || {
            require(has_gpu(), "there is no GPU")
                .and_then(|()| pass(built(name), only("cuda:*;cpu:*")))
        }));
    }
    trials
        .push(trial("kernels_on_lavapipe", || pass(built("kernels"), vulkan::shimmed("placed")?)));
    trials.push(trial("kernels_on_intel_opencl", || {
        pass(built("kernels"), Runtime::Intel.environment()?)
    }));
    trials.push(trial("kernels_under_the_checker", || {
        slow().and_then(|()| pass(built("kernels"), vec![("FALX_CHECK", "1".into())]))
    }));
    trials.push(trial("kernels_on_pocl", || {
        slow().and_then(|()| pass(built("kernels"), Runtime::Pocl.environment()?))
    }));
    for profile in ["dev", "release"] {
        trials.push(trial(format!("every_kernel_runs_on_every_device_in_{profile}"), move || {
            every_kernel_runs_on_every_device_in_the_profile(profile)
        }));
    }
    for target in [
        "x86_64-pc-windows-gnu",
        "x86_64-pc-windows-msvc",
        "aarch64-apple-darwin",
        "aarch64-unknown-linux-gnu",
    ] {
        trials.push(trial(format!("plain_cargo_checks_for_{target}"), move || {
            plain_cargo_checks_for(target)
        }));
    }
    run_trials(trials)
}
