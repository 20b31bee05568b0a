//! The same tools on a Rust program that `cargo falx` has built.

use crate::*;
use libtest_mimic::Trial;
use std::{sync::LazyLock, time::Duration};

pub fn all() -> Vec<Trial> {
    trials![
        the_checker_names_lines,
        the_profile_and_the_explanation_name_kernels,
        gdb_steps_through_a_kernel
    ]
}

/// It shares its build folder and its dependencies with the other tests of `cargo falx`.
fn program() -> PathBuf {
    static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("rust");
        let mut cargo = Command::new(prefix().join("bin/cargo-falx"));
        cargo.args(["falx", "build", "-p", "falx-rust-tests", "--example", "tools"]);
        cargo.args(["--config", "profile.dev.package.falx-rust-tests.debug=true"]);
        cargo.env("CARGO_PROFILE_DEV_DEBUG", "false").env("CARGO_TARGET_DIR", &folder);
        cargo.current_dir(repository()).run_within(Duration::from_secs(3600)).succeeded();
        folder.join("falx/debug/examples/tools")
    });
    PROGRAM.clone()
}

fn line(mark: &str) -> String {
    marked_lines(&repository().join("tests/rust/examples/tools.rs"), mark).remove(0)
}

fn the_checker_names_lines() -> Verdict {
    slow()?;
    let sandbox = Sandbox::new();
    let checked = || check::checked(&sandbox, program());
    checked().prints_ok();
    checked()
        .arg("bounds")
        .fails()
        .says("out-of-bounds write")
        .says("work-item {63}")
        .says(&line("fault"));
    checked().arg("race").fails().says("data race on global memory").says(&line("fault"));
    Ok(())
}

fn the_profile_and_the_explanation_name_kernels() -> Verdict {
    slow()?;
    let sandbox = Sandbox::new();
    on_cpu(sandbox.falx())
        .args(["profile", "--"])
        .arg(program())
        .succeeds()
        .says("tools::main::{{closure}} at tests/rust/examples/tools.rs:");
    sandbox
        .falx()
        .arg("explain")
        .arg(program())
        .succeeds()
        .says("tools::main")
        .says(&line("gather"))
        .says("gather: ");
    Ok(())
}

fn gdb_steps_through_a_kernel() -> Verdict {
    slow()?;
    let stop = format!("{} if square == 25", line("range"));
    debuggers::debug(program(), &stop, &["print i", "next", "print sum"])?
        .says("$1 = 5")
        .says("$2 = 125");
    Ok(())
}
