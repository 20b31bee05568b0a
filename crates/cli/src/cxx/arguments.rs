//! Takes the SYCL options out of a command line, and leaves the rest to clang.

use crate::{identity, peer_names, peers};
use anyhow::{Context, Result, bail, ensure};
use falx_cli::targets::System;
use falx_image::Target;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

const DEEPEST_RESPONSE_FILE: usize = 32;

pub struct Arguments {
    pub for_clang: Vec<OsString>,
    /// The compiler to pass for.
    pub identity: String,
    /// The `-D` and `-U` options for the device pass alone.
    pub device_macros: Vec<String>,
    /// What to lower kernels for ahead of time.
    pub targets: Vec<Target>,
    pub system: System,
}

impl Arguments {
    /// `name` is what the program was called by.
    pub fn parse(name: &Path, given: impl IntoIterator<Item = OsString>) -> Result<Self> {
        let mut words = Vec::new();
        for argument in given {
            expand(argument, &mut words, 0)?;
        }
        words.splice(..0, peer_names::defaults(name, &words));
        let identity = take_identity(&mut words);
        let (mut for_clang, targets) = peers::translate(words)?;
        // The linker's options in conda's settings for clang would have it link as well.
        if for_clang.iter().any(|word| word == "c++-header" || word == "-xc++-header") {
            let quiet = ["--start-no-unused-arguments", "-c", "--end-no-unused-arguments"];
            for_clang.splice(..0, quiet.map(OsString::from));
        }
        if let Some(option) = for_clang.iter().find(|a| *a == "-static" || *a == "-static-pie") {
            bail!("{} cannot work, because the falx runtime is a shared library", option.display());
        }

        let system = system(&for_clang);
        let ahead = system.with_own_levels(targets.resolve(system == System::Windows)?);
        Ok(Self { targets: ahead, device_macros: targets.macros, for_clang, identity, system })
    }

    pub fn has(&self, option: &str) -> bool {
        self.for_clang.iter().any(|argument| argument == option)
    }
}

/// The last that is named counts.
fn take_identity(words: &mut Vec<OsString>) -> String {
    let named = |word: &OsString| {
        Some(word.to_str()?.strip_prefix(identity::OPTION)?.strip_prefix('=')?.to_owned())
    };
    let name = words.iter().rev().find_map(named);
    words.retain(|word| named(word).is_none());
    name.unwrap_or_else(|| "falx".into())
}

fn system(arguments: &[OsString]) -> System {
    let mut triples = arguments.iter().enumerate().filter(|&(at, argument)| {
        argument.as_bytes().starts_with(b"--target=") || at > 0 && arguments[at - 1] == "-target"
    });
    let triple = triples.next_back().map(|(_, triple)| triple.to_string_lossy());
    triple.map_or(System::Own, |triple| System::of(triple.trim_start_matches("--target=")))
}

/// Replaces `@FILE` by the words in that file. As in clang, it stays if there is no such file.
fn expand(argument: OsString, into: &mut Vec<OsString>, depth: usize) -> Result<()> {
    let path = argument.as_bytes().strip_prefix(b"@").map(OsStr::from_bytes);
    let Some((path, Ok(text))) = path.map(|path| (path.display(), std::fs::read(path))) else {
        into.push(argument);
        return Ok(());
    };
    ensure!(depth < DEEPEST_RESPONSE_FILE, "the response file {path} includes itself");
    let mut text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text).to_vec();
    text.retain(|&byte| byte != b'\r');
    let words = shlex::bytes::split(&text)
        .with_context(|| format!("the response file {path} ends inside a quotation"))?;
    words.into_iter().try_for_each(|word| expand(OsString::from_vec(word), into, depth + 1))
}
