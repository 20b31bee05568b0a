//! `cargo falx`: runs cargo so that the kernels of the `falx` crate go through the kernel compiler.
//!
//! It runs cargo in a build folder of its own, with this same program as the wrapper of rustc.

mod invocation;
mod wrapper;

use anyhow::{Context, Result, bail, ensure};
use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::{env, time::UNIX_EPOCH};

const USAGE: &str = "\
Builds Rust kernels for the CPU's SIMD lanes, and for CUDA and OpenCL devices

Usage: cargo falx <COMMAND> [ARGUMENTS]...

COMMAND is run, build, test, bench or any other of cargo's, and takes the same arguments.
What it builds goes in target/falx.";

/// The install's `lib` folder, which the `falx` crate compiles in. It also marks the wrapper's role.
const INSTALL: &str = "FALX_INSTALL_LIB";
/// The wrapper that the user had set, if any.
const INNER_WRAPPER: &str = "FALX_INNER_WRAPPER";

fn main() -> ExitCode {
    let arguments: Vec<_> = env::args_os().skip(1).collect();
    let is_program = |path: &OsStr| {
        Path::new(path)
            .file_name()
            .is_some_and(|name| name != path || name == "rustc" || name == "clippy-driver")
    };
    let outcome = match &arguments[..] {
        [first, rest @ ..] if first == "falx" => run_cargo(rest),
        [rustc, rest @ ..] if env::var_os(INSTALL).is_some() && is_program(rustc) => {
            wrapper::run(rustc, rest)
        }
        all => run_cargo(all),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

fn run_cargo(arguments: &[OsString]) -> Result<ExitCode> {
    match arguments.first().map(|first| first.to_string_lossy()).as_deref() {
        None => bail!("`cargo falx` needs a command\n\n{USAGE}"),
        Some("-h" | "--help" | "help") => println!("{USAGE}"),
        Some("-V" | "--version") => println!("cargo-falx {}", env!("CARGO_PKG_VERSION")),
        Some(_) => return Err(cargo_with_wrapper(arguments)?.exec()).context("cannot run cargo"),
    }
    Ok(ExitCode::SUCCESS)
}

fn cargo_with_wrapper(arguments: &[OsString]) -> Result<Command> {
    let rustc = env::var_os("RUSTC").unwrap_or_else(|| "rustc".into());
    check_llvm(&output(Command::new(rustc).arg("-vV"))?, &falx_compiler::llvm_version())?;

    let program = env::current_exe().context("cannot tell where cargo-falx is installed")?;
    let lib = program.ancestors().nth(2).unwrap_or(&program).join("lib");
    ensure!(
        lib.join("falx/falx-jit").is_file(),
        "falx-jit is not in {}\nhelp: cargo-falx works only inside a whole install, which \
         `cargo xtask install --prefix DIR` makes; a symbolic link to it is fine",
        lib.join("falx").display()
    );
    let stamp = program.metadata()?.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default();

    let mut arguments = arguments.to_vec();
    let folder = match take_option(&mut arguments, "--target-dir") {
        Some(folder) => std::path::absolute(folder)?,
        None => target_folder(take_option(&mut arguments.clone(), "--manifest-path"))?,
    };
    let mut command = cargo();
    let settings = cargo_config2::Config::load().context("cannot read cargo's configuration")?;
    if let Some(inner) = settings.build.rustc_wrapper.filter(|wrapper| *wrapper != program) {
        command.env(INNER_WRAPPER, inner);
    }
    // Cargo does not notice a change of wrapper, so plain builds must not share the folder.
    command.args(arguments).envs(
        ["CARGO_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"].map(|name| (name, folder.join("falx"))),
    );
    command.env("RUSTC_WRAPPER", &program).env(INSTALL, lib);
    command.env("FALX_INSTALL_STAMP", stamp.as_nanos().to_string());
    Ok(command)
}

fn cargo() -> Command {
    Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
}

/// What a command prints. Its complaints go to the user.
fn output(command: &mut Command) -> Result<String> {
    let name = command.get_program().display().to_string();
    let output =
        command.stderr(Stdio::inherit()).output().with_context(|| format!("cannot run {name}"))?;
    ensure!(output.status.success(), "{name} failed");
    Ok(String::from_utf8(output.stdout)?)
}

/// LLVM reads the bitcode of older releases, but not of newer ones.
fn check_llvm(rustc_banner: &str, own: &str) -> Result<()> {
    let major = |version: &str| version.split('.').next()?.parse::<u32>().ok();
    let theirs = rustc_banner.lines().find_map(|line| line.strip_prefix("LLVM version: "));
    let theirs = theirs.context("this rustc does not use LLVM, which `cargo falx` needs")?;
    let remedy = match major(theirs) {
        Some(known) if falx_llvm::RELEASES.contains(&known) => {
            format!("run `cargo xtask install` again, which then builds falx with LLVM {known}")
        }
        _ => "upgrade falx".into(),
    };
    ensure!(
        major(theirs) <= major(own),
        "{} uses LLVM {theirs}, which is newer than the LLVM {own} of this falx\n\
         help: {remedy}, or use an older Rust, as with `cargo +1.95 falx run`; plain `cargo` \
         still runs kernels on the CPU",
        rustc_banner.lines().next().unwrap_or_default()
    );
    Ok(())
}

/// Removes one of cargo's own options, and returns its value.
fn take_option(arguments: &mut Vec<OsString>, name: &str) -> Option<OsString> {
    let own = arguments.iter().position(|argument| argument == "--").unwrap_or(arguments.len());
    let joined = |argument: &OsString| {
        Some(argument.to_str()?.strip_prefix(name)?.strip_prefix('=')?.into())
    };
    let index = arguments[..own].iter().position(|a| a == name || joined(a).is_some())?;
    joined(&arguments.remove(index)).or_else(|| (index + 1 < own).then(|| arguments.remove(index)))
}

fn target_folder(manifest: Option<OsString>) -> Result<PathBuf> {
    let mut metadata = cargo();
    metadata.args(["metadata", "--no-deps", "--format-version", "1"]);
    metadata.args(manifest.into_iter().flat_map(|path| ["--manifest-path".into(), path]));
    let metadata: serde_json::Value = serde_json::from_str(&output(&mut metadata)?)?;
    Ok(metadata["target_directory"].as_str().context("cargo names no target folder")?.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_newer_major_release_of_llvm_is_refused() {
        let banner = |llvm| format!("rustc 1.99.0\nhost: x\nLLVM version: {llvm}\n");
        assert!(check_llvm(&banner("22.9.0"), "22.1.8").is_ok());
        assert!(check_llvm(&banner("9.0.1"), "22.1.8").is_ok());
        let error = check_llvm(&banner("23.1.0"), "22.1.8").unwrap_err().to_string();
        assert!(error.starts_with("rustc 1.99.0 uses LLVM 23.1.0, which is newer"), "{error}");
        assert!(error.contains("builds falx with LLVM 23"), "{error}");
        let error = check_llvm(&banner("99.1.0"), "23.1.0").unwrap_err().to_string();
        assert!(error.contains("help: upgrade falx, or use an older Rust"), "{error}");
    }

    #[test]
    fn the_programs_own_arguments_are_left_alone() {
        let mut arguments =
            ["run", "--a=1", "--b", "2", "--", "--c", "3"].map(OsString::from).to_vec();
        let values = ["--a", "--b", "--c"].map(|name| take_option(&mut arguments, name));
        assert_eq!(values, [Some("1".into()), Some("2".into()), None]);
        assert_eq!(arguments, ["run", "--", "--c", "3"]);
    }
}
