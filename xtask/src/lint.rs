//! Checks formatting and lints in Rust, C++, Python and shell scripts.

use crate::command::{Run, step};
use crate::project::{Project, files_below};
use crate::setup::{self, Need};
use anyhow::{Context, Result};
use std::{fs, process::Command};

pub const NEEDS: &[Need] = &[Need::Compiler, Need::Linters];

const CXX_FOLDERS: [&str; 4] = ["include", "tests", "bench", "examples"];
const CXX_EXTENSIONS: [&str; 4] = ["cpp", "hpp", "cu", "cuh"];
const PYTHON_FOLDERS: [&str; 2] = ["crates", "tests"];
const SCRIPT_FOLDERS: [&str; 2] = [".ci", "share"];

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

    step("Checking Python and shell scripts");
    check_python(project)?;
    check_shell_scripts(project)?;

    step("Running clippy");
    project.cargo("clippy").args(["--workspace", "--all-targets", "--", "-D", "warnings"]).run()
}

fn check_python(project: &Project) -> Result<()> {
    let packages = setup::python_linters(project);
    let run = |program: &str, options: &[&str]| {
        let mut linter = Command::new(packages.join("bin").join(program));
        linter.args(options).arg("--cache-dir").arg(project.build.join(program));
        linter.args(PYTHON_FOLDERS).env("PYTHONPATH", &packages).current_dir(&project.source).run()
    };
    run("ruff", &["format", "--diff", "--quiet"])?;
    run("ruff", &["check", "--quiet"])?;
    // The linters' folder has neither mpmath nor NumPy.
    run("mypy", &["--strict", "--ignore-missing-imports", "--no-site-packages"])
}

fn check_shell_scripts(project: &Project) -> Result<()> {
    let mut shellcheck = Command::new("shellcheck");
    for folder in SCRIPT_FOLDERS {
        for file in files_below(&project.source.join(folder))? {
            shellcheck.args(fs::read(&file)?.starts_with(b"#!/bin/sh").then_some(file));
        }
    }
    shellcheck.run()
}
