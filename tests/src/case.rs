//! Builds the programs of `tests/cases` and `tests/windows`.
//!
//! A case is `NAME.cpp`, or a folder with `main.cpp`. In a folder, each `lib*.cpp` becomes a shared
//! library beside the program, and any `part*.cpp` are linked into the program from a static
//! archive. A `needed.cpp` becomes a shared library that the program links. A `main.cpp`
//! that does not include `<sycl/sycl.hpp>` is built without falx.

use crate::{Run, Sandbox, entries, stem};
use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::OnceLock,
};

/// How to build programs for one system.
#[derive(Debug)]
pub struct Toolchain {
    /// The arguments of `falx++`.
    pub falx_flags: &'static [&'static str],
    /// The compiler for a program without SYCL, with its arguments.
    pub plain: &'static [&'static str],
    /// The extension of a shared library.
    pub library_extension: &'static str,
    /// The file name of the program.
    pub program: &'static str,
}

/// A case, which the first test to need it builds.
#[derive(Debug)]
pub struct Case {
    source: PathBuf,
    toolchain: &'static Toolchain,
    built: OnceLock<Sandbox>,
}

impl Case {
    /// The case whose file or folder is `source`.
    pub fn new(source: PathBuf, toolchain: &'static Toolchain) -> Self {
        Self { source, toolchain, built: OnceLock::new() }
    }

    /// The name of its file or folder.
    pub fn name(&self) -> &str {
        stem(&self.source)
    }

    /// The folder that has the program and its libraries.
    pub fn built(&self) -> &Sandbox {
        self.built.get_or_init(|| {
            let sandbox = Sandbox::new();
            let (mut main, mut archive) = (self.source.clone(), None);
            if self.source.is_dir() {
                main.push("main.cpp");
                for file in entries(&self.source) {
                    archive = self.build_piece(&sandbox, &file).or(archive);
                }
            }
            let mut link = self.compiler(&sandbox, &main);
            link.args(archive).args(["-o", self.toolchain.program]).succeeds();
            sandbox
        })
    }

    /// Builds `file` if it is a library or a part. Returns what the program is to link.
    fn build_piece(&self, sandbox: &Sandbox, file: &Path) -> Option<&'static str> {
        let name = stem(file);
        if name.starts_with("lib") {
            let library = format!("{name}.{}", self.toolchain.library_extension);
            self.compiler(sandbox, file).args(["-shared", "-o", &library]).succeeds();
        } else if name.starts_with("needed") {
            self.compiler(sandbox, file).args(["-shared", "-o", "needed.so"]).succeeds();
            return Some("./needed.so");
        } else if name.starts_with("part") {
            let object = format!("{name}.o");
            self.compiler(sandbox, file).args(["-c", "-o", &object]).succeeds();
            sandbox.command("ar").args(["rcs", "parts.a", &object]).succeeds();
            return Some("parts.a");
        }
        None
    }

    fn compiler(&self, sandbox: &Sandbox, source: &Path) -> Command {
        let text = fs::read_to_string(source).expect("a case is text");
        let (mut command, flags) = match stem(source) != "main" || text.contains("<sycl/sycl.hpp>")
        {
            true => (sandbox.cxx(), self.toolchain.falx_flags),
            false => (sandbox.command(self.toolchain.plain[0]), &self.toolchain.plain[1..]),
        };
        command.args(["-std=c++17", "-O2"]).args(flags).arg(source);
        command
    }
}
