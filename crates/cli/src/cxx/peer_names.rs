//! `falx++` in another compiler's place: under its name, or as a launcher that takes its command.

use anyhow::{Context, Result};
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::{env, path::Path, process::Command};

/// `falx++ --falx-launch COMPILER OPTION... -- COMMAND...`, which `add_sycl_to_target` arranges.
pub const LAUNCH: &str = "--falx-launch";
/// The definition by which `add_sycl_to_target` marks a source.
const SYCL_SOURCE: &[u8] = b"-DFALX_SYCL_SOURCE=";

/// The options that make `falx++` behave as the program `name`, to go before those `given`.
pub fn defaults(name: &Path, given: &[OsString]) -> Vec<OsString> {
    let has = |option: &str| given.iter().any(|argument| argument == option);
    let name = name.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    let mut options = Vec::new();
    if matches!(name, "clang" | "clang++" | "icx" | "icpx" | "acpp") {
        options.push(format!("{}={name}", crate::identity::OPTION).into());
    }
    if matches!(name, "clang" | "icx") && !has("-fsycl") {
        options.push("--driver-mode=gcc".into());
    }
    if matches!(name, "icx" | "icpx") && !has("-g") {
        options.push("-O2".into());
    }
    if name == "acpp" {
        let targets = env::var("ACPP_TARGETS").ok();
        options.extend(targets.map(|list| format!("--acpp-targets={list}").into()));
    }
    options
}

/// Becomes `COMMAND`. If that compiles a SYCL source, `falx++` and the options replace `COMPILER`
/// in it, so another launcher such as ccache sees the real command.
pub fn launch(arguments: &[OsString]) -> Result<()> {
    let usage =
        || format!("write {LAUNCH} COMPILER OPTION... -- COMMAND, with COMPILER in COMMAND");
    let (compiler, rest) = arguments.split_first().with_context(usage)?;
    let divider = rest.iter().position(|word| word == "--").with_context(usage)?;
    let (options, mut command) = (&rest[..divider], rest[divider + 1..].to_vec());
    let at = command.iter().position(|word| word == compiler).with_context(usage)?;
    if command.iter().any(|word| word.as_encoded_bytes().starts_with(SYCL_SOURCE)) {
        // The project has chosen its warnings for the other compiler.
        let own = [env::current_exe()?.into(), "-Wno-unknown-warning-option".into()];
        command.splice(at..=at, own.into_iter().chain(options.iter().cloned()));
    }
    let error = Command::new(&command[0]).args(&command[1..]).exec();
    Err(error).with_context(|| format!("cannot run {}", command[0].display()))
}
