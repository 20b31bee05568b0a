//! Checks formatting and lints in Rust and C++.

use crate::command::{Run, step};
use crate::project::{Project, files_below};
use crate::setup::Need;
use anyhow::{Context, Result};
use std::process::Command;

pub const NEEDS: &[Need] = &[Need::Compiler, Need::Formatter];

const CXX_FOLDERS: [&str; 4] = ["include", "tests", "bench", "examples"];
const CXX_EXTENSIONS: [&str; 4] = ["cpp", "hpp", "cu", "cuh"];

pub fn run(project: &Project) -> Result<()> {
    step("Checking the format of Rust");
    project.cargo("fmt").args(["--all", "--check"]).run().context("run `cargo fmt --all`")?;
    let mut rustfmt = Command::new("rustfmt");
    rustfmt.args(["--check", "--edition", "2024"]);
    rustfmt.args(files_below(&project.source.join("fuzz/fuzz_targets"))?).run()?;

    step("Checking the format of C++");
    let mut clang_format = Command::new("clang-format-22");
    for folder in CXX_FOLDERS {
        let files = files_below(&project.source.join(folder))?.into_iter();
        clang_format.args(files.filter(|file| {
            CXX_EXTENSIONS.iter().any(|&extension| file.extension() == Some(extension.as_ref()))
        }));
    }
    let checked = clang_format.args(["--dry-run", "--Werror"]).run();
    checked.context("run `clang-format-22 -i` on the files above")?;

    step("Checking that the headers give no warnings");
    for (header, language, standard) in [
        ("falx/falx.h", "c", "c11"),
        ("sycl/sycl.hpp", "c++", "c++17"),
        ("sycl/sycl.hpp", "c++", "c++20"),
        ("sycl/sycl.hpp", "c++", "c++23"),
    ] {
        Command::new("clang-22")
            .args(["-fsyntax-only", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-Iinclude"])
            .args([&format!("-std={standard}"), "-include", header, "-x", language, "/dev/null"])
            .current_dir(&project.source)
            .run()
            .with_context(|| format!("<{header}> is not clean in {standard}"))?;
    }

    step("Running clippy");
    project.cargo("clippy").args(["--workspace", "--all-targets", "--", "-D", "warnings"]).run()
}
