//! Lets clang keep SYCL's kernel attributes.
//!
//! clang drops them, and after a lambda's parameters no macro can catch them. So clang is given
//! copies of the files that have any, in which each is an `annotate` attribute for the outliner.

mod rewrite;
pub mod tokens;

use crate::job::Job;
use crate::sources::{Source, Sources};
use crate::{Build, modules};
use anyhow::Result;
use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;

/// The copies that one job reads.
pub struct Remapped {
    /// The macros that its files define as kernel attributes.
    macros: Vec<rewrite::Macro>,
}

/// Whether a file would be rewritten.
pub fn are_in(source: &Source) -> bool {
    rewrite::as_annotations(&source.text, &[]).is_some()
}

impl Remapped {
    /// Has `job` read rewritten copies of its `sources`.
    pub fn new(build: &Build, job: &mut Job, sources: &[Source]) -> Result<Self> {
        let mut remapped = Self { macros: Vec::new() };
        remapped.rewrite_definitions(job);
        remapped.add(build, job, sources)?;
        Ok(remapped)
    }

    /// The same for all the files that the job is foreseen to read.
    pub fn for_job(build: &Build, job: &mut Job) -> Result<Self> {
        let foreseen = Sources::new(job).foresee(job);
        Self::new(build, job, &foreseen)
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

    /// Adds more files, and returns whether any of them has attributes.
    pub fn add(&mut self, build: &Build, job: &mut Job, sources: &[Source]) -> Result<bool> {
        self.macros.extend(sources.iter().flat_map(|file| rewrite::attribute_macros(&file.text)));
        let before = job.arguments.len();
        for Source { path, text } in sources {
            let Some(rewritten) = rewrite::as_annotations(text, &self.macros) else { continue };
            let (mut file, copy) = tempfile::NamedTempFile::new_in(&build.scratch)?.keep()?;
            file.write_all(&rewritten)?;
            // clang parts the pair at the first semicolon, and knows a file under any of its names.
            let mut name = path.clone();
            if name.as_os_str().as_bytes().contains(&b';') {
                name = copy.with_extension("link");
                std::os::unix::fs::symlink(path, &name)?;
            }
            let pair = [name.as_os_str(), copy.as_os_str()].join(OsStr::new(";"));
            job.insert([OsString::from("-remap-file"), pair]);
        }
        let has_changed = job.arguments.len() != before;
        if has_changed && (job.has("-emit-pch") || modules::output(job).is_some()) {
            // The copies will be gone, and clang lets only embedded files be remapped again.
            job.insert(["-fmodules-embed-all-files"]);
        }
        Ok(has_changed)
    }
}
