//! `FALX_CHECK`.

use crate::*;
use libtest_mimic::Trial;

/// Each program of `wrong.cpp`, with what its report must say besides its lines.
const FINDINGS: &[(&str, &[&str])] = &[
    (
        "past_usm",
        &[
            "out-of-bounds write",
            "PastUsm`, work-item {63}",
            "byte 256 of shared USM allocation #1 (256 bytes",
        ],
    ),
    ("into_other_usm", &["out-of-bounds write", "shared USM allocation #1"]),
    ("null", &["read through a null pointer", "address 0xc"]),
    ("past_accessor", &["out-of-bounds write", "work-item {8, ", "accessor #1 (256 bytes)"]),
    ("before_ranged_accessor", &["out-of-bounds read", "byte 96 of the buffer of accessor #2"]),
    (
        "into_next_local",
        &["out-of-bounds write", "({31} of group", "byte 128 of local accessor #1"],
    ),
    ("use_after_free", &["use after free", "byte 8 of device USM allocation #2"]),
    ("free_without_wait", &["use after free", "byte 8 of device USM allocation #2"]),
    ("copy_after_free", &["use after free", "a copy of 8 bytes, reads"]),
    ("barrier_in_branch", &["divergent barrier", "({5} of group", "has left the kernel"]),
    ("two_barriers", &["divergent barrier", "different calls"]),
    ("collective_in_branch", &["divergent barrier", "waits for its sub-group"]),
    ("missing_barrier", &["data race on local memory", "local accessor #1"]),
    ("too_narrow_barrier", &["data race on local memory", "byte 0 of local accessor #1"]),
    ("unwritten_local", &["uninitialised local memory", "work-item {32}", "local accessor #2"]),
    ("read_then_rewritten", &["data race on local memory", "work-item {0}", "work-item {1}"]),
    ("local_atomic_and_plain", &["data race on local memory", "byte 20 of local accessor #1"]),
    ("unwritten_counter", &["uninitialised local memory", "work-item {7}"]),
    ("read_in_two_phases", &["data race on global memory", "byte 20 of shared USM"]),
    ("shared_sum", &["data race on global memory", "byte 0 of shared USM allocation #1"]),
    ("across_groups", &["data race on global memory", "of group {0})", "of group {1})"]),
    ("byte_and_word", &["data race on global memory", "work-item {0}", "work-item {1}"]),
    ("atomic_and_plain", &["data race on global memory", "writes atomically"]),
    (
        "two_kernels",
        &[
            "two commands with no dependency",
            "Producer`, work-item {0}, writes",
            "Consumer`, work-item {0}, reads",
        ],
    ),
    (
        "copy_and_kernel",
        &["two commands with no dependency", "a copy of 16 bytes, writes", "byte 12 of device USM"],
    ),
];

pub fn all() -> Vec<Trial> {
    let mut all = trials![
        correct_programs_get_no_report,
        code_made_ahead_of_time_and_without_lines_is_checked_too,
        a_bad_value_is_named,
    ];
    all.extend(
        FINDINGS.iter().map(|&(name, words)| {
            trial(format!("check::finds_{name}"), move || finds(name, words))
        }),
    );
    all
}

pub fn checked(sandbox: &Sandbox, program: PathBuf) -> Command {
    let mut command = sandbox.command(program);
    command.env("FALX_CHECK", "1");
    command
}

fn finds(name: &str, words: &[&str]) -> Verdict {
    let sandbox = Sandbox::new();
    // Two threads that reach one byte within nanoseconds may miss each other.
    let outcome = checked(&sandbox, WRONG.path()).env("FALX_NUM_THREADS", "1").arg(name).fails();
    let lines: Vec<_> = WRONG.lines(name).into_iter().map(|line| line + "\n").collect();
    for expected in words.iter().copied().chain(lines.iter().map(String::as_str)) {
        assert!(outcome.stderr.contains(expected), "no `{expected}` from {outcome}");
    }
    Ok(())
}

fn correct_programs_get_no_report() -> Verdict {
    let sandbox = Sandbox::new();
    for program in [&RIGHT, &STEPPED] {
        assert_eq!(checked(&sandbox, program.path()).prints_ok().stderr, "");
    }
    Ok(())
}

fn code_made_ahead_of_time_and_without_lines_is_checked_too() -> Verdict {
    let sandbox = Sandbox::new();
    let source = "#include <sycl/sycl.hpp>
        int main() {
          sycl::queue q;
          char *p = sycl::malloc_host<char>(3, q);
          q.single_task([=] { p[3] = 0; }).wait();
        }";
    sandbox
        .cxx()
        .args(["-O2", "-fsycl-targets=native_cpu"])
        .arg(sandbox.write("a.cpp", source))
        .succeeds();
    on_cpu(sandbox.command("./a.out")).env("FALX_CHECK", "0").succeeds();
    let mut run = checked(&sandbox, "./a.out".into());
    run.env("ONEAPI_DEVICE_SELECTOR", "cuda:*")
        .fails()
        .says("byte 3 of host USM")
        .says("compile with -g");
    Ok(())
}

fn a_bad_value_is_named() -> Verdict {
    Sandbox::new()
        .falx()
        .arg("ls")
        .env("FALX_CHECK", "yes")
        .fails()
        .says("FALX_CHECK is `yes`; use 1 or 0");
    Ok(())
}
