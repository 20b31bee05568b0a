//! Runs the programs of `tests/cases`, which start, exit, fork and unload in awkward ways.

use falx_tests::opencl::Runtime;
use falx_tests::*;
use std::{hint, process::ExitCode, sync::Arc, thread, time::Duration};

const LIMIT: Duration = Duration::from_secs(20);

static LINUX: Toolchain = Toolchain {
    // Debian's Valgrind reads no newer format of debug information.
    falx_flags: &["-pthread", "-fPIC", "-gdwarf-4", "-gline-tables-only"],
    plain: &["c++", "-pthread"],
    library_extension: "so",
    program: "main",
};

fn passes_repeatedly(case: &Case, selector: &str) {
    for _ in 0..repeats() {
        let mut main = case.built().command("./main");
        main.env_remove("VK_DRIVER_FILES")
            .env("ONEAPI_DEVICE_SELECTOR", selector)
            .run_within(LIMIT)
            .printed_ok();
    }
}

fn cpu(case: &Case) -> Result<(), &'static str> {
    passes_repeatedly(case, "cpu:*");
    Ok(())
}

/// Keeps every core busy meanwhile, so that the runtime's threads are held up at odd moments.
fn busy(case: &Case) -> Result<(), &'static str> {
    slow()?;
    case.built();
    let running = Arc::new(());
    for _ in 0..thread::available_parallelism().map_or(1, usize::from) {
        let running = Arc::downgrade(&running);
        thread::spawn(move || {
            while running.strong_count() > 0 {
                hint::spin_loop();
            }
        });
    }
    cpu(case)
}

fn on_gpu(case: &Case, selector: &str) -> Result<(), &'static str> {
    require(has_gpu(), "no NVIDIA GPU")?;

    passes_repeatedly(case, selector);
    Ok(())
}

fn on_opencl(case: &Case, runtime: Runtime) -> Result<(), &'static str> {
    let environment = runtime.environment()?;

    // `support/opencl_in_constructor.cpp` shows both without falx.
    let hangs = matches!(
        (case.name(), runtime),
        ("unload_with_work_pending", _)
            | ("load_while_another_thread_starts" | "unload_keeps_final_data", Runtime::Pocl)
    );
    require(!hangs, "the driver waits for the loader's lock, which a constructor holds")?;
    match (runtime, case.name()) {
        // `support/opencl_faults.cpp` shows these three without falx.
        (Runtime::Intel, "fork_with_work_in_flight") => Err("the driver hangs in the child's exit"),
        (Runtime::Pocl, "start_with_broken_jit_or_cache") => Err("PoCL needs to write files"),
        (Runtime::Pocl, "start_with_cold_or_damaged_cache") => Err("PoCL trusts its own cache"),
        (Runtime::Pocl, "exit_during_first_launch" | "start_on_many_threads") => Ok(()),
        (Runtime::Intel, name) if name.starts_with("exit_") || name.starts_with("unload_") => {
            Ok(())
        }
        _ => slow(),
    }?;
    // A driver starts and compiles anew in each run, so these are repeated a third as often.
    for _ in 0..repeats().div_ceil(3) {
        let mut main = case.built().command("./main");
        main.envs(environment.clone()).run_within(3 * LIMIT).printed_ok();
    }
    Ok(())
}

fn on_lavapipe(case: &Case) -> Result<(), &'static str> {
    let environment = vulkan::shimmed("placed")?;
    let hangs =
        ["load_while_another_thread_starts", "unload_keeps_final_data", "unload_with_work_pending"];
    require(!hangs.contains(&case.name()), "LLVM calls dlopen on the driver's own thread")?;
    let run = || {
        let mut main = case.built().command("./main");
        main.envs(environment.clone());
        main
    };
    // The layers have threads, memory and output of their own, which some of the others would see.
    if ["exit_", "fork_after_use"].iter().any(|start| case.name().starts_with(start)) {
        vulkan::validated(&mut run())?.printed_ok();
    } else {
        slow()?;
    }
    for _ in 0..slow().map_or(0, |()| repeats().div_ceil(3)) {
        run().run_within(3 * LIMIT).printed_ok();
    }
    Ok(())
}

fn valgrind(case: &Case) -> Result<(), &'static str> {
    let mut valgrind = case.built().command("valgrind");
    valgrind.args(["--quiet", "--error-exitcode=99", "--fair-sched=yes"]);
    valgrind.arg(format!("--suppressions={}", support("valgrind.supp").display()));
    valgrind.args(["--trace-children=yes", "--trace-children-skip=*/falx-jit", "./main"]);
    valgrind.env("ONEAPI_DEVICE_SELECTOR", "cpu:*").prints_ok();
    Ok(())
}

fn main() -> ExitCode {
    let sources = entries(&repository().join("tests/cases")).into_iter();
    let cases: Vec<_> = sources.map(|source| Arc::new(Case::new(source, &LINUX))).collect();
    let ways: [(_, fn(&Case) -> _); 9] = [
        ("cpu", cpu),
        ("busy", busy),
        ("valgrind", valgrind),
        ("gpu", |case| on_gpu(case, "cuda:*")),
        ("offload", |case| on_gpu(case, "offload:*")),
        ("vulkan_gpu", |case| on_gpu(case, "vulkan:gpu")),
        ("lavapipe", on_lavapipe),
        ("intel", |case| on_opencl(case, Runtime::Intel)),
        ("pocl", |case| on_opencl(case, Runtime::Pocl)),
    ];

    let mut trials = Vec::new();
    for (way, test) in ways {
        for case in cases.iter().map(Arc::clone) {
            let ends_awkwardly = ["exit_", "unload_"].iter().any(|s| case.name().starts_with(s));
            if way != "valgrind" || ends_awkwardly {
                trials.push(trial(format!("{}::{way}", case.name()), move || test(&case)));
            }
        }
    }
    drop(cases);
    run_trials(trials)
}
