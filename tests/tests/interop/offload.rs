//! The real liboffload over the stand-in driver, which aborts when it is misused.

use crate::Bench;
use falx_tests::*;
use std::{path::Path, process::Command};

crate::tests![
    liboffload_fills_and_copies_every_kind_of_memory,
    liboffload_launches_cubins_and_times_them,
    liboffload_shuts_down_once_and_silently_however_the_program_ends,
    liboffload_stays_out_of_a_forked_child,
    liboffload_that_finds_no_driver_is_explained,
];

fn with_offload(bench: &Bench, program: &'static str) -> Result<Command, &'static str> {
    let is_installed = Path::new("/usr/lib/llvm-22/lib/libLLVMOffload.so.22.1").exists();
    require(is_installed, "no liboffload; run `cargo xtask test`")?;
    let environment = bench.stand_in()?;
    let mut command =
        if program == "falx" { bench.sandbox.falx() } else { bench.program(program, &[]) };
    command.envs(environment).env("ONEAPI_DEVICE_SELECTOR", "offload:*;cpu:*");
    Ok(command)
}

fn scenario(bench: &Bench, name: &str) -> Result<Command, &'static str> {
    let mut command = with_offload(bench, "gpu_scenarios")?;
    command.arg(name);
    Ok(command)
}

fn liboffload_fills_and_copies_every_kind_of_memory(bench: &Bench) -> Result<(), &'static str> {
    scenario(bench, "usm")?.prints_ok();
    scenario(bench, "buffers")?.prints_ok();
    Ok(())
}

fn liboffload_launches_cubins_and_times_them(bench: &Bench) -> Result<(), &'static str> {
    scenario(bench, "profiling")?.prints_ok();
    scenario(bench, "bad_ptx")?.env("STAND_IN_BAD_PTX", "1").prints_ok();
    Ok(())
}

fn liboffload_shuts_down_once_and_silently_however_the_program_ends(
    bench: &Bench,
) -> Result<(), &'static str> {
    for _ in 0..repeats() {
        for way in ["idle", "finished", "in_flight", "from_a_thread"] {
            let mut program = with_offload(bench, "offload_exit")?;
            let outcome = program.arg(way).env("STAND_IN_TELL", "1").succeeds();
            assert_eq!((&*outcome.stdout, &*outcome.stderr), ("ok\nreleased\n", ""), "for {way}");
        }
        assert_eq!(scenario(bench, "exit_with_live_objects")?.prints_ok().stderr, "");
    }
    Ok(())
}

fn liboffload_stays_out_of_a_forked_child(bench: &Bench) -> Result<(), &'static str> {
    scenario(bench, "forked_child")?.prints_ok();
    Ok(())
}

fn liboffload_that_finds_no_driver_is_explained(bench: &Bench) -> Result<(), &'static str> {
    for (name, value, explanation) in [
        ("STAND_IN_FAIL", "cuInit 100", "liboffload shows no GPU"),
        ("STAND_IN_MAJOR", "5", "[offload:-] Stand-in GPU cannot be used"),
        ("FALX_OFFLOAD_LIBRARY", "/nowhere/lib.so", "apt-get install liboffload-22"),
    ] {
        scenario(bench, "no_gpu")?.env(name, value).prints_ok();
        // Without clang there is no trial build, which would only take time.
        let mut doctor = with_offload(bench, "falx")?;
        doctor.arg("doctor").env(name, value).env("FALX_CLANG", "false").run().says(explanation);
    }
    Ok(())
}
