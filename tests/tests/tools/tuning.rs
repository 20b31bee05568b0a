//! Choosing code by measurement. Nothing here depends on which candidate wins.

use crate::*;
use libtest_mimic::Trial;
use std::os::unix::fs::PermissionsExt;
use std::time::{Duration, Instant};

static TUNED: Program = Program::new("tuned", &["-O2"]);
static MANY: Program = Program::new("many", &["-O2"]);

pub fn all() -> Vec<Trial> {
    trials![
        a_search_ends_is_explained_and_changes_no_result,
        candidates_that_share_launches_give_the_same_bits,
        exit_ends_a_compilation_instead_of_waiting_for_it,
        a_second_run_loads_its_kernels_when_the_device_opens,
        a_first_run_of_many_kernels_stops_surveying_and_a_second_compiles_none,
    ]
}

fn tuned(sandbox: &Sandbox) -> Command {
    on_cpu(sandbox.command(TUNED.path()))
}

/// What a trace calls it.
const SURVEY: &str = "survey of a kernel";

/// What a program prints, and its trace.
fn traced(sandbox: &Sandbox, command: &mut Command) -> (String, String) {
    let printed = command.env("FALX_TRACE", "trace.json").succeeds().stdout;
    (printed, fs::read_to_string(sandbox.path("trace.json")).unwrap())
}

fn explain(sandbox: &Sandbox) -> Outcome {
    sandbox.falx().arg("explain").arg(TUNED.path()).succeeds()
}

/// Runs the program until something has happened.
fn run_until(sandbox: &Sandbox, command: &mut Command, has_happened: impl Fn() -> bool) -> Outcome {
    std::thread::scope(|scope| {
        let run = scope.spawn(|| command.run_within(Duration::from_secs(300)));
        while !run.is_finished() && !has_happened() {
            std::thread::sleep(Duration::from_millis(500));
        }
        sandbox.write("enough", "");
        run.join().unwrap().succeeded()
    })
}

/// What the program prints with the compiler's own choices.
fn untuned() -> String {
    let sandbox = Sandbox::new();
    sandbox.write("enough", "");
    let printed = tuned(&sandbox).arg("small").env("FALX_TUNE", "Off").succeeds().stdout;
    assert!(!printed.contains("wrong") && !explain(&sandbox).stdout.contains("tuned on"));
    printed
}

fn a_search_ends_is_explained_and_changes_no_result() -> Verdict {
    let sandbox = Sandbox::new();
    let is_timed = |line: &&str| line.contains("exact-arguments=1") && !line.contains("not timed");
    let have_ended = || {
        let text = explain(&sandbox).stdout;
        let kernels =
            text.split("kernel `").filter(|kernel| kernel.lines().any(|line| is_timed(&line)));
        kernels.count() == 2
    };
    let first = run_until(&sandbox, tuned(&sandbox).arg("small"), have_ended).stdout;
    assert_eq!(first, untuned());
    explain(&sandbox)
        .says("for 4096 to 65535 work-items")
        .says("the compiler's choice")
        .says("fastest");
    assert_eq!(tuned(&sandbox).arg("small").succeeds().stdout, first);
    Ok(())
}

fn candidates_that_share_launches_give_the_same_bits() -> Verdict {
    let sandbox = Sandbox::new();
    sandbox.write("enough", "");
    assert_eq!(
        tuned(&sandbox).arg("small").env("FALX_TUNE", "shuffle").succeeds().stdout,
        untuned()
    );
    tuned(&sandbox).env("FALX_TUNE", "fast").run().says("FALX_TUNE is `fast`");
    Ok(())
}

fn exit_ends_a_compilation_instead_of_waiting_for_it() -> Verdict {
    let sandbox = Sandbox::new();
    // The first launch asks for a survey and for code. Whatever comes later never ends.
    let script = r#"#!/bin/sh
        mkdir survey 2>/dev/null || mkdir code 2>/dev/null || { echo $$ > pid; exec sleep 600; }
        exec "$REAL_JIT" "$@""#;
    let jit = sandbox.write("jit", script);
    fs::set_permissions(&jit, fs::Permissions::from_mode(0o755)).unwrap();
    let mut command = tuned(&sandbox);
    command.env("FALX_JIT", jit).env("REAL_JIT", prefix().join("lib/falx/falx-jit"));
    let pid = || fs::read_to_string(sandbox.path("pid")).ok()?.trim().parse::<u32>().ok();
    run_until(&sandbox, &mut command, || pid().is_some());
    let (status, start) = (format!("/proc/{}/status", pid().unwrap()), Instant::now());
    while fs::read_to_string(&status).is_ok_and(|text| !text.contains("zombie")) {
        assert!(start.elapsed() < Duration::from_secs(60), "the compiler has outlived the program");
        std::thread::sleep(Duration::from_millis(10));
    }
    Ok(())
}

fn a_second_run_loads_its_kernels_when_the_device_opens() -> Verdict {
    let sandbox = Sandbox::new();
    sandbox.write("enough", "");
    // A launch that finds its kernel loaded needs no survey.
    let surveys = || traced(&sandbox, &mut tuned(&sandbox)).1.matches(SURVEY).count();
    assert_eq!([surveys(), surveys()], [1, 0]);
    Ok(())
}

fn a_first_run_of_many_kernels_stops_surveying_and_a_second_compiles_none() -> Verdict {
    let sandbox = Sandbox::new();
    let run = || traced(&sandbox, &mut on_cpu(sandbox.command(MANY.path())));
    let (printed, trace) = run();
    assert_eq!((&*printed, trace.matches(SURVEY).count()), ("4083 33554419\n", 6));
    let (again, trace) = run();
    assert!(again == printed && !trace.contains("JIT: "), "{again}{trace}");
    Ok(())
}
