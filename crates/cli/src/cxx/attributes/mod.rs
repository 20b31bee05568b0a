//! Lets clang keep SYCL's kernel attributes.
//!
//! clang drops them, and after a lambda's parameters no macro can catch them. So clang is given
//! copies of the files that have any, in which each is an `annotate` attribute for the outliner.

mod rewrite;
mod tokens;

use crate::Build;
use crate::job::Job;
use anyhow::Result;
use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// The files of one job that have been looked at.
#[derive(Default)]
pub struct Remapped {
    seen: HashSet<PathBuf>,
    /// The macros that those define as kernel attributes.
    macros: Vec<rewrite::Macro>,
}

/// Has a job read rewritten copies of its source and of the headers that it may include.
///
/// Every `#include` is followed, whatever conditions surround it, because asking clang which
/// headers it reads would cost a good part of a parse.
pub fn remap(build: &Build, job: &mut Job) -> Result<Remapped> {
    let values = |options: &[&str]| -> Vec<PathBuf> {
        let pairs = job.arguments.windows(2).filter(|pair| options.iter().any(|o| pair[0] == *o));
        pairs.map(|pair| PathBuf::from(&pair[1])).collect()
    };
    let folders = values(&["-I", "-iquote", "-isystem", "-idirafter"]);
    // The files of a precompiled header must be remapped as they were, and it is usually beside them.
    let precompiled = values(&["-include-pch"]).into_iter().map(|file| file.with_extension(""));
    let named = values(&["-include"]).into_iter().chain(precompiled);
    let named = named.chain(job.arguments.last().map(PathBuf::from));
    let candidates = |beside: &Path, name: &Path| -> Vec<PathBuf> {
        let places = [beside].into_iter().chain(folders.iter().map(PathBuf::as_path));
        places.map(|folder| folder.join(name)).collect()
    };
    let mut pending: Vec<_> = named.flat_map(|name| candidates(Path::new(""), &name)).collect();

    let (mut remapped, mut texts) = (Remapped::default(), Vec::new());
    while let Some(file) = pending.pop() {
        let Some(text) = remapped.read_once(&file) else { continue };
        let beside = file.parent().unwrap_or(&file);
        pending.extend(included(&text).flat_map(|name| candidates(beside, name)));
        texts.push((file, text));
    }
    remapped.rewrite_definitions(job);
    remapped.substitute(build, job, texts)?;
    Ok(remapped)
}

impl Remapped {
    /// Does the same for the `headers` that clang has read and [`remap`] has not found, as when a
    /// macro names them. Returns whether the job has changed.
    pub fn add(&mut self, build: &Build, job: &mut Job, headers: &[PathBuf]) -> Result<bool> {
        let texts = headers.iter().filter_map(|file| Some((file.clone(), self.read_once(file)?)));
        let texts = texts.collect();
        self.substitute(build, job, texts)
    }

    /// Rewrites the macros that the command line defines.
    fn rewrite_definitions(&mut self, job: &mut Job) {
        const DEFINE: &[u8] = b"#define ";
        for at in 1..job.arguments.len() {
            let mut text = [DEFINE, job.arguments[at].as_bytes()].concat();
            let equals = text.iter().position(|&byte| byte == b'=');
            let Some(equals) = equals.filter(|_| job.arguments[at - 1] == "-D") else { continue };
            text[equals] = b' ';
            self.macros.extend(rewrite::attribute_macros(&text));
            if let Some(mut text) = rewrite::as_annotations(&text, &[]) {
                text[equals] = b'=';
                job.arguments[at] = OsStr::from_bytes(&text[DEFINE.len()..]).to_owned();
            }
        }
    }

    /// Returns whether any of the files has attributes.
    fn substitute(
        &mut self,
        build: &Build,
        job: &mut Job,
        texts: Vec<(PathBuf, Vec<u8>)>,
    ) -> Result<bool> {
        self.macros.extend(texts.iter().flat_map(|(_, text)| rewrite::attribute_macros(text)));
        let before = job.arguments.len();
        for (file, text) in texts {
            let Some(rewritten) = rewrite::as_annotations(&text, &self.macros) else { continue };
            let (mut copy, path) = tempfile::NamedTempFile::new_in(&build.scratch)?.keep()?;
            copy.write_all(&rewritten)?;
            let pair = [file.as_os_str(), path.as_os_str()].join(OsStr::new(";"));
            // The source stays last.
            job.arguments.splice(1..1, [OsString::from("-remap-file"), pair]);
        }
        let has_changed = job.arguments.len() != before;
        if has_changed && job.has("-emit-pch") {
            // The copies will be gone, and clang lets only embedded files be remapped again.
            job.arguments.insert(1, "-fmodules-embed-all-files".into());
        }
        Ok(has_changed)
    }

    fn read_once(&mut self, file: &Path) -> Option<Vec<u8>> {
        // Reading a pipe would take its text away from clang.
        let file = file.canonicalize().ok().filter(|file| file.is_file())?;
        self.seen.insert(file.clone()).then(|| std::fs::read(file).ok())?
    }
}

/// The headers that a text names, apart from SYCL's own, which have no such attributes.
fn included(text: &[u8]) -> impl Iterator<Item = &Path> {
    text.split(|&byte| byte == b'\n').filter_map(|line| {
        let directive = line.trim_ascii_start().strip_prefix(b"#")?.trim_ascii_start();
        let name =
            directive.strip_prefix(b"include")?.split(|byte| b"<>\"".contains(byte)).nth(1)?;
        (name != b"sycl/sycl.hpp").then(|| Path::new(OsStr::from_bytes(name)))
    })
}
