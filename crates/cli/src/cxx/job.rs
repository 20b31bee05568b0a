//! One command that clang's driver would run, or that driver itself.

use crate::Build;
use anyhow::{Context, Result, bail};
use falx_compiler::DebugInfo;
use std::ffi::{OsStr, OsString};
use std::io::{Write, stderr};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Output, Stdio};

/// Longer command lines go through a response file.
const LONGEST_LINE: usize = 100_000;
/// The options by which a compiler job asks for code.
pub const CODE_ACTIONS: [&str; 4] = ["-emit-obj", "-S", "-emit-llvm-bc", "-emit-llvm"];
/// Those and the other things that a job which reads C++ may be for.
pub const ACTIONS: [&str; 9] = [
    "-emit-module-interface",
    "-emit-reduced-module-interface",
    "-emit-obj",
    "-S",
    "-emit-llvm-bc",
    "-emit-llvm",
    "-E",
    "-Eonly",
    "-fsyntax-only",
];
const LANGUAGES: [&str; 4] = ["c++", "c++-header", "c++-cpp-output", "pcm"];
/// The starts of the options for which clang keeps source lines without being asked to.
const NEED_LINES: [&str; 5] =
    ["-coverage-notes-file", "-Rpass", "-opt-record-file", "-fprofile-sample-use", "-stack-usage"];

/// A job ended with this status, and has said why.
#[derive(Debug)]
pub struct Failed(pub u8);

impl std::fmt::Display for Failed {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "exit status {}", self.0)
    }
}

impl std::error::Error for Failed {}

#[derive(Clone)]
pub struct Job {
    pub program: OsString,
    pub arguments: Vec<OsString>,
}

impl Job {
    pub fn has(&self, option: &str) -> bool {
        self.arguments.iter().any(|argument| argument == option)
    }

    /// The argument after the last `option`.
    pub fn value(&self, option: &str) -> Option<&OsStr> {
        self.arguments.windows(2).rfind(|pair| pair[0] == option).map(|pair| &*pair[1])
    }

    /// The argument after each of `options`.
    pub fn values<'a>(&'a self, options: &'a [&str]) -> impl Iterator<Item = &'a Path> {
        let pairs = self.arguments.windows(2);
        pairs.filter(|pair| options.iter().any(|o| pair[0] == *o)).map(|pair| Path::new(&pair[1]))
    }

    /// clang ends a compiler job with `-x LANGUAGE FILE`.
    pub fn input(&self) -> &Path {
        self.arguments.last().map_or(Path::new(""), Path::new)
    }

    pub fn set_input(&mut self, file: &Path) {
        self.arguments.pop();
        self.add([file]);
    }

    /// The same, with its language.
    pub fn set_input_as(&mut self, language: &str, file: &Path) {
        self.arguments.truncate(self.arguments.len().saturating_sub(2));
        self.add([Path::new(language), file]);
    }

    /// Adds options to a compiler job, after its others.
    pub fn insert<S: AsRef<OsStr>>(&mut self, options: impl IntoIterator<Item = S>) {
        let input = self.arguments.split_off(self.arguments.len().saturating_sub(3));
        self.add(options);
        self.add(input);
    }

    /// The header from which the user's precompiled one was made.
    pub fn precompiled_header(&self) -> Option<PathBuf> {
        let file = self.values(&["-include-pch"]).last()?;
        Some(file.with_extension("")).filter(|beside| beside.is_file()).or_else(|| {
            // The preprocessor includes it in the file's place, and says so in a line marker.
            let mut ask = Command::new(&self.program);
            let said =
                ask.args(["-cc1", "-E", "/dev/null", "-include-pch"]).arg(file).output().ok()?;
            let markers = said.stdout.split(|&byte| byte == b'\n');
            let named = markers.filter_map(|line| shlex::bytes::split(line.strip_prefix(b"# 1 ")?));
            let first =
                |words: Vec<_>| Some(PathBuf::from(OsString::from_vec(words.into_iter().next()?)));
            named.filter_map(first).find(|header| header.is_file())
        })
    }

    /// Has it read that header, because the precompiled one suits only its own options.
    pub fn include_instead_of_precompiled(&mut self) {
        let Some(header) = self.precompiled_header() else { return };
        self.remove(&["-include-pch"], 1);
        // CMake names both.
        if !self.values(&["-include"]).any(|named| named == header) {
            self.insert([Path::new("-include"), &header]);
        }
    }

    /// Drops each of `options`, with the `values` arguments that follow it.
    pub fn remove(&mut self, options: &[&str], values: usize) {
        let is_unwanted = |argument: &OsString| options.iter().any(|option| argument == option);
        while let Some(at) = self.arguments.iter().position(is_unwanted) {
            self.arguments.drain(at..(at + 1 + values).min(self.arguments.len()));
        }
    }

    pub fn add<S: AsRef<OsStr>>(&mut self, arguments: impl IntoIterator<Item = S>) {
        self.arguments.extend(arguments.into_iter().map(|argument| argument.as_ref().to_owned()));
    }

    pub fn reads_cxx(&self) -> bool {
        self.has("-cc1")
            && self.value("-x").is_some_and(|kind| LANGUAGES.iter().any(|known| kind == *known))
    }

    pub fn makes_code(&self) -> bool {
        CODE_ACTIONS.iter().any(|action| self.has(action))
    }

    pub fn makes_module(&self) -> bool {
        self.has("-emit-module-interface") || self.has("-emit-reduced-module-interface")
    }

    /// Whether it does no more than that.
    pub fn preprocesses(&self) -> bool {
        self.has("-E") || self.has("-Eonly")
    }

    pub fn debug_info(&self) -> DebugInfo {
        let option = |start: &str| {
            self.arguments.iter().rev().find_map(|argument| argument.to_str()?.strip_prefix(start))
        };
        match option("-debug-info-kind=") {
            Some(kind) if !kind.starts_with("line-") => DebugInfo::Full,
            None if NEED_LINES.iter().all(|start| option(start).is_none()) => DebugInfo::None,
            _ => DebugInfo::Lines,
        }
    }

    /// Whether it links a program or a shared library. Of clang's jobs, only linkers take `-m`.
    pub fn links(&self) -> bool {
        !self.has("-cc1") && self.has("-m") && !self.has("-r")
    }

    fn command(&self, build: &Build) -> Result<Command> {
        let mut command = Command::new(&self.program);
        // If that names a link to `falx++`, the next one must not call itself too.
        command.env("TMPDIR", build.scratch.path()).env_remove("FALX_CLANG");
        if self.arguments.iter().map(|argument| argument.len() + 1).sum::<usize>() < LONGEST_LINE {
            command.args(&self.arguments);
        } else {
            let (mut file, path) = tempfile::NamedTempFile::new_in(&build.scratch)?.keep()?;
            file.write_all(&quoted(&self.arguments))?;
            command.arg([OsStr::new("@"), path.as_os_str()].join(OsStr::new("")));
        }
        Ok(command)
    }

    pub fn run(&self, build: &Build) -> Result<()> {
        self.check(self.command(build)?.status().with_context(|| self.cannot_start())?)
    }

    /// Runs it, and keeps what it says.
    pub fn output(&self, build: &Build) -> Result<Output> {
        self.command(build)?.stdin(Stdio::null()).output().with_context(|| self.cannot_start())
    }

    /// Fails unless it has ended well.
    pub fn check(&self, status: ExitStatus) -> Result<()> {
        match status.code() {
            Some(0) => Ok(()),
            Some(code) => Err(Failed(code as u8).into()),
            None => bail!("{} crashed: {status}", self.program.display()),
        }
    }

    /// The jobs that this command of clang's driver stands for; none if it has a mistake.
    pub fn plan(&self, build: &Build) -> Result<Vec<Self>> {
        let mut dry_run = self.clone();
        dry_run.arguments.insert(0, "-###".into());
        let output = dry_run.output(build)?;
        let lines = || output.stderr.split_inclusive(|&byte| byte == b'\n');
        let job = |line: &[u8]| {
            let mut words = shlex::bytes::split(line)?.into_iter().map(OsString::from_vec);
            Some(Self { program: words.next()?, arguments: words.collect() })
        };
        let jobs: Option<Vec<_>> =
            lines().filter(|line| line.starts_with(b" \"")).map(job).collect();
        let jobs = jobs.context("an argument has a line break in it")?;
        if !output.status.success() || jobs.is_empty() {
            return Ok(Vec::new());
        }
        let is_warning =
            |line: &&[u8]| line.windows(9).any(|word| word == b"warning: ") && line[0] != b' ';
        for line in lines().filter(|line| self.has("-v") || is_warning(line)) {
            stderr().write_all(line)?;
        }
        Ok(jobs)
    }

    fn cannot_start(&self) -> String {
        format!("cannot run {} (`falx doctor` says how to get it)", self.program.display())
    }
}

fn quoted(arguments: &[OsString]) -> Vec<u8> {
    let mut text = Vec::new();
    for argument in arguments {
        text.push(b'"');
        for &byte in argument.as_bytes() {
            text.extend(b"\"\\".contains(&byte).then_some(b'\\').into_iter().chain([byte]));
        }
        text.extend(b"\"\n");
    }
    text
}
