//! One side of a comparison: how it builds a benchmark, and how it runs it.

use super::stem;
use crate::command::Run;
use anyhow::Result;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

#[derive(Clone)]
pub struct Contender {
    /// The head of its column.
    pub name: &'static str,
    pub compiler: PathBuf,
    pub flags: &'static [&'static str],
    pub environment: Vec<(&'static str, OsString)>,
    /// If it runs twins of the SYCL programs: their folder in `bench`, and their extension.
    pub twins: Option<(&'static str, &'static str)>,
}

impl Contender {
    /// falx, on the devices that `selector` names.
    pub fn falx(prefix: &Path, selector: &str) -> Self {
        Self {
            name: "falx",
            compiler: prefix.join("bin/falx++"),
            flags: &["-O3"],
            environment: vec![("ONEAPI_DEVICE_SELECTOR", selector.into())],
            twins: None,
        }
    }

    pub fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.envs(self.environment.iter().cloned());
        command
    }

    pub fn compile(&self, source: &Path, program: &Path) -> Command {
        let mut command = self.command(&self.compiler);
        command.args(self.flags).arg(source).arg("-o").arg(program);
        command
    }

    /// Its program for the SYCL benchmark `source`, or `None` if that lacks a twin. Contenders with
    /// the same compiler and flags share programs.
    pub fn build(&self, source: &Path, folder: &Path) -> Result<Option<PathBuf>> {
        let name = stem(source);
        let source = match self.twins {
            Some((twins, extension)) => {
                source.with_file_name(twins).join(&name).with_extension(extension)
            }
            None => source.to_owned(),
        };
        let program =
            folder.join(format!("{name}-{}{}", stem(&self.compiler), self.flags.concat()));
        if source.exists() && !program.exists() {
            self.compile(&source, &program).read()?;
        }
        Ok(source.exists().then_some(program))
    }
}
