//! A command line that cargo has written for rustc.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// The arguments, with each option that has a value as one entry.
pub struct Invocation(Vec<(&'static str, OsString)>);

impl Invocation {
    pub fn new(arguments: &[OsString]) -> Self {
        const WITH_VALUE: [&str; 8] = [
            "-C",
            "--crate-name",
            "--crate-type",
            "--emit",
            "--extern",
            "--out-dir",
            "--target",
            "--json",
        ];
        let (mut entries, mut rest) = (Vec::new(), arguments.iter());
        while let Some(argument) = rest.next() {
            let text = argument.to_string_lossy();
            let option = WITH_VALUE.into_iter().find_map(|name| {
                let value = match text.strip_prefix(name)? {
                    "" => rest.next()?.clone(),
                    value if name == "-C" => value.into(),
                    value => value.strip_prefix('=')?.into(),
                };
                Some((name, value))
            });
            entries.push(option.unwrap_or_else(|| ("", argument.clone())));
        }
        Self(entries)
    }

    pub fn values<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter(move |entry| entry.0 == name).filter_map(|entry| entry.1.to_str())
    }

    fn codegen(&self, key: &str) -> Option<&str> {
        self.values("-C").filter_map(|option| option.strip_prefix(key)?.strip_prefix('=')).last()
    }

    /// The path of its rlib, whether or not it makes one. `None` unless it is cargo building a crate.
    pub fn rlib(&self) -> Option<PathBuf> {
        self.codegen("metadata")?;
        self.values("--emit").flat_map(|kinds| kinds.split(',')).find(|&kind| kind == "link")?;
        let (name, extra) = (self.values("--crate-name").next()?, self.codegen("extra-filename"));
        let file = format!("lib{name}{}.rlib", extra.unwrap_or_default());
        Some(Path::new(self.values("--out-dir").next()?).join(file))
    }

    /// The rlibs of the crates that it names.
    pub fn dependencies(&self) -> impl Iterator<Item = PathBuf> {
        let paths = self.values("--extern").filter_map(|named| named.split_once('='));
        paths.map(|(_, path)| Path::new(path).with_extension("rlib"))
    }

    /// Whether it makes any of these types of crate.
    pub fn makes(&self, types: &[&str]) -> bool {
        let mut own = self.values("--crate-type").peekable();
        if own.peek().is_none() {
            types.contains(&"bin")
        } else {
            own.any(|own| types.contains(&own))
        }
    }

    /// The arguments that write the same crate, as one module on which no pass has run, to `file`.
    /// Its line tables give errors their call chains.
    pub fn for_bitcode(&self, file: &Path) -> Vec<OsString> {
        const REPLACED: [&str; 8] = [
            "codegen-units",
            "debuginfo",
            "embed-bitcode",
            "incremental",
            "linker-plugin-lto",
            "lto",
            "split-debuginfo",
            "strip",
        ];
        let mut arguments = Vec::new();
        for (name, value) in &self.0 {
            let key = value.to_str().and_then(|value| value.split('=').next());
            match *name {
                "--emit" | "--json" | "--out-dir" => {}
                "-C" if key.is_some_and(|key| REPLACED.contains(&key)) => {}
                "" => arguments.push(value.clone()),
                _ => arguments.extend([name.into(), value.clone()]),
            }
        }
        // Debuggers get the variables of unoptimised kernels.
        let is_debugged = self.codegen("debuginfo") == Some("2")
            && self.codegen("opt-level").is_none_or(|level| level == "0");
        let own = [
            "--emit=llvm-bc",
            "-Cno-prepopulate-passes",
            "-Ccodegen-units=1",
            if is_debugged { "-Cdebuginfo=2" } else { "-Cdebuginfo=1" },
            "-o",
        ];
        arguments.extend(own.map(OsString::from).into_iter().chain([file.into()]));
        arguments
    }
}
