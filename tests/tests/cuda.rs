//! Tests the CUDA back end against a stand-in driver, which aborts when it is misused.

use falx_tests::*;
use std::{
    path::{Path, PathBuf},
    process::{Command, ExitCode},
    sync::{Arc, OnceLock},
    time::Duration,
};

const LIMIT: Duration = Duration::from_secs(60);

/// The scenarios' program, and the libraries `driver/libcuda.so.1` and `libcuda.so.1`, a decoy.
struct Bench(Sandbox);

impl Bench {
    fn build(cuda_include: &Path) -> Self {
        let sandbox = Sandbox::new();
        std::fs::create_dir(sandbox.path("driver")).unwrap();
        for (source, library) in
            [("libcuda.cpp", "driver/libcuda.so.1"), ("decoy.cpp", "libcuda.so.1")]
        {
            let mut compile = sandbox.command("clang++-22");
            compile.args(["-std=c++17", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", "-I"]);
            compile.arg(cuda_include).arg(support(source)).args(["-o", library]).succeeds();
        }
        sandbox.cxx().arg(support("gpu_scenarios.cpp")).args(["-c", "-o", "main.o"]).succeeds();
        sandbox.cxx().args(["main.o", "-o", "main"]).succeeds();
        Self(sandbox)
    }

    fn driver(&self) -> PathBuf {
        self.0.path("driver/libcuda.so.1")
    }

    fn scenario(&self, name: &str, settings: &[(&str, &str)]) -> Outcome {
        let mut main = self.0.command("./main");
        main.arg(name).env("FALX_CUDA_LIBRARY", self.driver()).envs(settings.iter().copied());
        main.run_within(LIMIT).printed_ok()
    }

    fn falx(&self, subcommand: &str) -> Command {
        let mut falx = self.0.falx();
        falx.arg(subcommand).env("FALX_CUDA_LIBRARY", self.driver());
        falx
    }
}

macro_rules! tests {
    ($($name:ident: $body:expr,)*) => {
        const TESTS: &[(&str, fn(&Bench))] = &[$((stringify!($name), |bench| {
            let body: fn(&Bench) -> _ = $body;
            body(bench);
        }),)*];
    };
}

tests! {
    the_gpu_is_described_by_what_the_driver_says: |b| b.scenario("description", &[]),
    launches_that_pile_up_go_together_and_in_order_or_else_singly: |b| {
        // With one core there is no helper, and nothing piles up.
        let has_helper = std::thread::available_parallelism().is_ok_and(|cores| cores.get() > 1);
        for fail in ["", "cuGraphLaunch 1", "cuGraphAddKernelNode_v2 2"].iter().filter(|_| has_helper) {
            b.scenario("gathered_launches", &[("STAND_IN_ORDER", "50"), ("STAND_IN_FAIL", fail)]);
        }
    },
    only_kernels_that_wait_for_the_one_before_start_early: |b| {
        let hopper = ("STAND_IN_MAJOR", "9");
        if std::thread::available_parallelism().is_ok_and(|cores| cores.get() > 1) {
            b.scenario("gathered_launches", &[hopper, ("STAND_IN_ORDER", "50")]);
        }
        b.scenario("overlapping_launches", &[hopper]);
    },
    a_launch_between_two_waits_goes_as_a_graph_once_that_has_paid:
        |b| b.scenario("lone_launches", &[("STAND_IN_ORDER", "1")]),
    every_kind_of_usm_is_filled_and_copied: |b| b.scenario("usm", &[]),
    a_buffer_moves_between_the_gpu_and_the_cpu: |b| b.scenario("buffers", &[]),
    a_refused_pitch_is_copied_row_by_row:
        |b| b.scenario("buffers", &[("STAND_IN_FAIL", "cuMemcpy2DAsync_v2 1")]).says("injected"),
    launches_keep_to_the_limits_of_the_gpu_and_the_kernel: |b| b.scenario("launches", &[]),
    a_read_just_past_local_memory_has_room: |b| b.scenario("spare_local_memory", &[]),
    profiling_times_are_in_order: |b| b.scenario("profiling", &[]),
    refused_ptx_is_an_exception_with_the_drivers_log:
        |b| b.scenario("bad_ptx", &[("STAND_IN_BAD_PTX", "1")]),
    an_illegal_address_loses_the_gpu_and_leaves_the_cpu:
        |b| b.scenario("lost_device", &[("STAND_IN_FAIL", "cuLaunchKernel 700")]),
    a_late_fault_names_the_kernel_that_was_running: |b| b.scenario("late_fault", &[]),
    a_large_copy_of_pageable_memory_goes_in_chunks_even_if_none_can_be_pinned: |b| {
        for fail in ["", "cuMemHostAlloc 2"] {
            b.scenario("staged_copies", &[("STAND_IN_FAIL", fail)]);
        }
    },
    most_commands_need_no_event: |b| b.scenario("few_events", &[]),
    buffers_reuse_memory_and_give_it_back_when_it_is_short:
        |b| b.scenario("pooled_memory", &[("STAND_IN_MEMORY", "10485760")]),
    usm_that_is_allocated_over_and_over_is_reused_and_soon_given_back: |b| {
        for launcher in ["NO_RANK", "PMI_RANK"] {
            b.scenario("recycled_usm", &[("STAND_IN_MEMORY", "10485760"), (launcher, "0")]);
        }
    },
    another_library_gets_the_memory_that_is_kept_for_usm_and_buffers:
        |b| b.scenario("memory_for_a_library", &[("STAND_IN_MEMORY", "41943040")]),
    a_queue_has_its_stream_before_the_first_launch_of_a_known_kernel: |b| {
        let cache = b.0.path("own cache");
        for run in ["IS_NEW", "HAS_RUN"] {
            b.scenario("warm_start", &[("FALX_CACHE_DIR", cache.to_str().unwrap()), (run, "1")]);
        }
    },
    a_small_upload_follows_a_kernel_into_its_stream: |b| b.scenario("small_uploads", &[]),
    short_copies_share_the_stream_and_the_wait_of_their_kernel: |b| {
        for fail in ["", "cuMemHostAlloc 2"] {
            b.scenario("short_copies", &[("STAND_IN_FAIL", fail)]);
        }
    },
    a_hundred_queues_get_a_stream_each: |b| b.scenario("many_queues", &[]),
    a_recorded_graph_becomes_one_cuda_graph: |b| b.scenario("native_graph", &[]),
    a_forked_child_gets_an_error_from_the_parents_gpu: |b| b.scenario("forked_child", &[]),
    memory_from_cudas_own_api_is_not_taken_for_the_hosts: |b| b.scenario("foreign_memory", &[]),
    no_free_or_first_launch_calls_the_driver_while_that_would_wait: |b| b.scenario("busy_gpu", &[]),
    an_allocation_that_would_fail_waits_for_memory_that_was_freed_in_use:
        |b| b.scenario("freed_in_use", &[("STAND_IN_MEMORY", "10485760")]),
    shared_usm_is_pinned_where_the_host_cannot_touch_managed_memory_beside_kernels:
        |b| b.scenario("shared_memory_without_concurrent_access", &[("STAND_IN_WSL", "1")]),
    gpus_tell_who_they_are_and_reach_each_other:
        |b| b.scenario("two_gpus", &[("STAND_IN_GPUS", "2")]),
    a_kernel_prints_through_ptx_of_ours_that_assembles: printing,
    the_gpu_works_in_the_last_destructor_and_closes_before_the_drivers_own:
        |b| (0..repeats()).for_each(|_| drop(b.scenario("exit_with_live_objects", &[]))),
    a_driver_that_was_loaded_first_is_reused_and_outlives_falx: driver_loaded_first,
    no_failure_of_the_driver_gives_a_crash_a_hang_or_a_wrong_result: every_call_fails,
    a_driver_in_the_working_directory_is_not_loaded: decoy_is_ignored,
    a_driver_is_found_in_an_absolute_entry_of_the_library_path: |b| {
        let mut ls = b.falx("ls");
        let path = format!(".:{}", b.0.path("driver").display());
        ls.env_remove("FALX_CUDA_LIBRARY").env("LD_LIBRARY_PATH", path).succeeds().says("Stand-in")
    },
    a_driver_that_cannot_be_used_is_explained_and_leaves_the_cpu: unusable_drivers,
}

fn printing(bench: &Bench) {
    bench.scenario("printing", &[("STAND_IN_KEEP_PTX", "printing.ptx")]);
    assert!(!std::fs::read_to_string(bench.0.path("printing.ptx")).unwrap().contains(".extern"));
    let mut ptxas = bench.0.command(nvidia_file("bin/ptxas").unwrap());
    ptxas.args(["-arch=sm_86", "printing.ptx"]).succeeds();
}

fn driver_loaded_first(bench: &Bench) {
    let mut link = bench.0.cxx();
    link.args(["main.o", "-o", "linked", "-Wl,--no-as-needed,-rpath,$ORIGIN/driver"]);
    link.arg(bench.driver()).succeeds();
    let mut linked = bench.0.command("./linked");
    linked.arg("exit_with_live_objects").env("FALX_CUDA_LIBRARY", bench.0.path("libcuda.so.1"));
    linked.env("CLOSES_EARLY", "1").env_remove("LD_LIBRARY_PATH").run_within(LIMIT).printed_ok();
}

fn every_call_fails(bench: &Bench) {
    const CALLS: &str = "cuDevicePrimaryCtxRetain cuCtxPushCurrent_v2 cuMemAlloc_v2 cuMemHostAlloc \
        cuMemAllocManaged cuMemFree_v2 cuMemFreeHost cuMemcpyAsync cuMemcpy2DAsync_v2 \
        cuMemsetD8Async cuMemsetD2D16Async cuMemsetD2D32Async cuMemPrefetchAsync \
        cuModuleLoadDataEx cuModuleGetFunction cuFuncGetAttribute cuFuncSetAttribute \
        cuKernelGetFunction cuLaunchKernel cuStreamCreateWithPriority cuEventCreate cuEventRecord cuEventElapsedTime \
        cuStreamBeginCapture_v2 cuStreamUpdateCaptureDependencies cuGraphInstantiateWithFlags \
        cuGraphLaunch";
    let (out_of_memory, illegal_address) = (2, 700);
    for call in CALLS.split_whitespace() {
        for code in [out_of_memory, illegal_address] {
            let failure = format!("{call} {code}");
            bench.scenario("any_failure", &[("STAND_IN_FAIL", &failure)]).says("injected");
        }
    }
}

fn decoy_is_ignored(bench: &Bench) {
    let mut ls = bench.falx("ls");
    ls.env_remove("FALX_CUDA_LIBRARY").env("LD_LIBRARY_PATH", ":.").succeeds().says("[cpu:");
    bench.falx("doctor").env("FALX_CUDA_LIBRARY", "./libcuda.so.1").run().says("relative path");
    // The decoy does raise its alarm when it is loaded.
    bench.falx("ls").env("FALX_CUDA_LIBRARY", bench.0.path("libcuda.so.1")).fails().says("decoy");
}

fn unusable_drivers(bench: &Bench) {
    for (name, value, explanation) in [
        ("STAND_IN_FAIL", "cuInit 100", "CUDA_VISIBLE_DEVICES"),
        ("STAND_IN_VERSION", "11080", "supports CUDA 11.8"),
        ("STAND_IN_MAJOR", "5", "(sm_56) is too old"),
        ("FALX_CUDA_LIBRARY", "/nowhere/libcuda.so.1", "Install NVIDIA's driver"),
    ] {
        bench.scenario("no_gpu", &[(name, value)]);
        bench.falx("doctor").env(name, value).run().says(explanation);
    }
}

fn main() -> ExitCode {
    let bench = Arc::new(OnceLock::new());
    let trials = TESTS.iter().map(move |&(name, test)| {
        let bench = bench.clone();
        trial(name, move || {
            let include = nvidia_file("include")?;
            test(bench.get_or_init(|| Bench::build(&include)));
            Ok(())
        })
    });
    run_trials(trials.collect())
}
