//! `falx`: lists devices, checks an install, deploys programs, and manages the kernel cache.
//!
//! It does not link LLVM, so that it can say when LLVM is missing.

mod deploy;
mod doctor;
mod explain;
mod ls;
mod profile;
mod searches;

use anyhow::{Context, Result};
use clap::{CommandFactory, Parser, Subcommand};
use falx_core::cache::{Cache, Usage};
use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;

/// Lists devices, checks an install of falx, and profiles and explains kernels.
#[derive(Parser)]
#[command(name = "falx", version)]
enum Command {
    /// Lists the devices that programs see, each with its term for ONEAPI_DEVICE_SELECTOR.
    Ls {
        /// Also show each device's limits.
        #[arg(short, long)]
        verbose: bool,
    },
    /// Says what is missing and how to get it.
    Doctor,
    /// Shows how each kernel of a program is compiled, and what would make it faster.
    Explain(explain::Arguments),
    /// Runs a program, and prints its time by kernel and by copy.
    Profile(profile::Arguments),
    /// Makes a folder in which a program runs on a machine that has no falx, clang or LLVM.
    Deploy(deploy::Arguments),
    /// Shows or clears the kernel cache.
    Cache {
        #[command(subcommand)]
        action: Option<CacheAction>,
    },
    /// Prints the script by which a shell completes these commands.
    Completions { shell: clap_complete::Shell },
}

#[derive(Subcommand)]
enum CacheAction {
    /// Says where it is and how much it holds. This is the default.
    Show,
    /// Removes every entry, which only frees space.
    Clear,
}

fn main() -> ExitCode {
    let command = Command::parse();
    // Which devices there are depends on whether the runtime finds `falx-jit`.
    let lib = doctor::prefix().ok().map(|prefix| &*Box::leak(prefix.join("lib").into_boxed_path()));
    falx_core::lifecycle::embedded::declare(lib);
    falx_backends::install();
    let out = &mut io::stdout();
    let outcome = match command {
        Command::Ls { verbose } => ls::run(out, verbose),
        Command::Doctor => doctor::run(out),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "falx", &mut script);
            out.write_all(&script).map_err(Into::into)
        }
        Command::Explain(arguments) => explain::run(out, &arguments),
        Command::Deploy(arguments) => deploy::run(out, &arguments),
        Command::Profile(arguments) => match profile::run(out, &arguments) {
            Ok(status) => return status,
            Err(error) => Err(error),
        },
        Command::Cache { action } => cache(out, action.unwrap_or(CacheAction::Show)),
    };
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    // A reader such as `head` may stop early.
    if error.downcast_ref().map(io::Error::kind) != Some(ErrorKind::BrokenPipe) {
        eprintln!("error: {error:#}");
    }
    ExitCode::FAILURE
}

fn cache(out: &mut impl Write, action: CacheAction) -> Result<()> {
    let cache = find_cache()?;
    let folder = cache.folder.display();
    match action {
        CacheAction::Show => writeln!(out, "{}", describe_cache(&cache)?)?,
        CacheAction::Clear => {
            let removed = cache.clear().with_context(|| format!("cannot clear {folder}"))?;
            writeln!(out, "removed {} from {folder}", amount(removed))?;
        }
    }
    Ok(())
}

fn find_cache() -> Result<Cache> {
    Cache::from_env()?
        .context("there is no folder for the kernel cache; set HOME or FALX_CACHE_DIR")
}

fn describe_cache(cache: &Cache) -> Result<String> {
    let folder = cache.folder.display();
    let usage = cache.usage().with_context(|| format!("cannot read {folder}"))?;
    Ok(format!("{} of at most {}, in {folder}", amount(usage), size(cache.max_bytes)))
}

fn amount(Usage { entries, bytes }: Usage) -> String {
    format!("{entries} kernel{}, {}", if entries == 1 { "" } else { "s" }, size(bytes))
}

/// A number of bytes in the largest unit that it fills.
fn size(bytes: u64) -> String {
    match bytes.max(1).ilog2().min(40) / 10 {
        0 => format!("{bytes} bytes"),
        power => {
            let unit = ["KiB", "MiB", "GiB", "TiB"][power as usize - 1];
            format!("{:.1} {unit}", bytes as f64 / (1u64 << (10 * power)) as f64)
        }
    }
}

#[test]
fn sizes_take_the_largest_unit_that_they_fill() {
    let sizes = [0, 1023, 1536, 1 << 30, 1 << 50].map(size);
    assert_eq!(sizes, ["0 bytes", "1023 bytes", "1.5 KiB", "1.0 GiB", "1024.0 TiB"]);
}
