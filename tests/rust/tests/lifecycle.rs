//! The guarantees of `docs/lifecycle.md`, for a program and for a `cdylib`.

use std::process::Command;

/// Runs a case, with and without work in constructors and destructors.
fn check(case: &str, status: i32) {
    let plug_in = std::env::current_exe().unwrap().with_file_name("libfalx_rust_tests.so");
    for variable in ["NOTHING", "WORK_IN_CONSTRUCTORS"] {
        let mut command = Command::new("timeout");
        command.args(["120", env!("CARGO_BIN_EXE_falx-lifecycle-cases"), case]).arg(&plug_in);
        let output = command.env(variable, "1").output().unwrap();
        let texts = [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
        assert_eq!(
            (output.status.code(), &*texts[0], &*texts[1]),
            (Some(status), "ok\n", ""),
            "with {variable}"
        );
    }
}

#[test]
fn work_that_is_pending_when_main_returns_is_finished() {
    check("return_with_work_pending", 0);
}

#[test]
fn exit_finishes_work_and_keeps_its_status() {
    check("exit_with_a_live_slice", 7);
}

#[test]
fn a_host_task_may_exit() {
    check("exit_from_a_host_task", 7);
}

#[test]
fn a_forked_child_runs_kernels() {
    check("fork", 0);
}

#[test]
fn closing_a_library_finishes_its_work_and_unmaps_it() {
    check("unload", 0);
}

#[test]
fn a_library_may_be_closed_during_exit() {
    check("unload_at_exit", 0);
}

#[test]
fn a_wait_that_cannot_end_fails_even_during_exit() {
    check("wait_for_itself_at_exit", 0);
}

#[test]
fn failures_that_nothing_has_reported_are_printed_at_exit() {
    let output = Command::new(env!("CARGO_BIN_EXE_falx-lifecycle-cases"))
        .arg("fail_unseen")
        .output()
        .unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert_eq!(
        ["before exit", "during exit"].map(|text| said.matches(text).count()),
        [1, 1],
        "{said}"
    );
}
