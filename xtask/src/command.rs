//! Runs other programs, and reports progress.

use anyhow::{Context, Result, ensure};
use std::{fmt::Display, process::Command, sync::LazyLock, time::Instant};

/// Announces the next step, with the time since the first.
pub fn step(what: impl Display) {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    let seconds = START.elapsed().as_secs();
    eprintln!("[{:2}:{:02}] {what}", seconds / 60, seconds % 60);
}

/// Whether `program` is on the search path.
pub fn is_installed(program: &str) -> bool {
    falx_llvm::on_path(program).is_some()
}

/// Ways to run a command for which a failure status is an error.
pub trait Run {
    /// Runs with this process's output.
    fn run(&mut self) -> Result<()>;
    /// Returns the standard output. Standard error is shown only as part of a failure.
    fn read(&mut self) -> Result<String>;
}

impl Run for Command {
    fn run(&mut self) -> Result<()> {
        let status = self.status().with_context(|| format!("cannot start {}", name(self)))?;
        ensure!(status.success(), "{} failed ({status})", name(self));
        Ok(())
    }

    fn read(&mut self) -> Result<String> {
        let output = self.output().with_context(|| format!("cannot start {}", name(self)))?;
        let (status, errors) = (output.status, String::from_utf8_lossy(&output.stderr));
        ensure!(status.success(), "{} failed ({status}):\n{}", name(self), errors.trim_end());
        Ok(String::from_utf8_lossy(&output.stdout).trim_end().to_owned())
    }
}

/// The program, with its subcommand if it has one.
fn name(command: &Command) -> String {
    let first = command.get_args().next().and_then(|word| word.to_str());
    let program = command.get_program().display();
    match first.filter(|word| !word.is_empty() && word.chars().all(char::is_alphabetic)) {
        Some(subcommand) => format!("`{program} {subcommand}`"),
        None => format!("`{program}`"),
    }
}
