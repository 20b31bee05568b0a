//! Finds the files that a job reads, so that `falx++` can look into them.

use crate::job::Job;
use memchr::memmem;
use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

/// The options of a compiler job that name a folder of headers: the user's, and then the system's.
const FOLDERS: [&str; 7] = [
    "-I",
    "-iquote",
    "-isystem",
    "-idirafter",
    "-cxx-isystem",
    "-internal-isystem",
    "-internal-externc-isystem",
];
const USERS_FOLDERS: &[&str] = FOLDERS.split_at(5).0;
/// A header that only falx has.
const PREAMBLE: &str = "sycl/detail/preamble.hpp";

/// A source or a header.
pub struct Source {
    /// Without links.
    pub path: PathBuf,
    pub text: Vec<u8>,
}

/// The files of one job that have been looked at.
pub struct Sources {
    seen: HashSet<PathBuf>,
    /// The folders of falx's headers and of clang's, which need no second look.
    sycl: Option<PathBuf>,
    clang: Option<PathBuf>,
    /// Whether falx's headers are among them.
    pub has_sycl: bool,
}

impl Sources {
    pub fn new(job: &Job) -> Self {
        let sycl = preamble(job)
            .and_then(|file| Some(file.canonicalize().ok()?.ancestors().nth(2)?.into()));
        let clang = job.value("-resource-dir").and_then(|it| Path::new(it).canonicalize().ok());
        Self { seen: HashSet::new(), sycl, clang, has_sycl: false }
    }

    /// The job's source, and the headers that it may include.
    ///
    /// Every `#include` is followed, whatever conditions surround it, because asking clang which
    /// headers it reads would cost a good part of a parse.
    pub fn foresee(&mut self, job: &Job) -> Vec<Source> {
        let (folders, users) = (folders(job), users_folders(job));
        let mut pending = roots(job);
        let (mut found, mut tried) = (Vec::new(), HashSet::new());
        while let Some(file) = pending.pop() {
            let Some(source) = self.read_once(&file) else { continue };
            let beside = file.parent().unwrap_or(&file);
            // The C++ library is large, and has nothing to find.
            let search = |name| if is_standard(name) { &users } else { &folders };
            let files =
                included(&source.text).flat_map(|name| candidates(search(name), beside, name));
            pending.extend(files.filter(|file| tried.insert(file.clone())));
            found.push(source);
        }
        found
    }

    /// Those of `files` that have not been looked at yet.
    pub fn add(&mut self, files: &[PathBuf]) -> Vec<Source> {
        files.iter().filter_map(|file| self.read_once(file)).collect()
    }

    fn read_once(&mut self, file: &Path) -> Option<Source> {
        let path = file.is_file().then(|| file.canonicalize().ok())??;
        let is_in =
            |folder: &Option<PathBuf>| folder.as_ref().is_some_and(|it| path.starts_with(it));
        self.has_sycl |= is_in(&self.sycl);
        if is_in(&self.sycl) || is_in(&self.clang) || !self.seen.insert(path.clone()) {
            return None;
        }
        Some(Source { text: std::fs::read(&path).ok()?, path })
    }
}

/// The job's source, and the files that its options may include before that.
pub fn roots(job: &Job) -> Vec<PathBuf> {
    // The files of a precompiled header must be remapped as they were.
    let precompiled = job.precompiled_header();
    let named = job.values(&["-include", "-imacros"]).map(Path::to_owned).chain(precompiled);
    let folders = folders(job);
    let included = named.flat_map(|name| candidates(&folders, Path::new(""), &name));
    included.chain([job.input().to_owned()]).collect()
}

fn candidates(folders: &[&Path], beside: &Path, name: &Path) -> Vec<PathBuf> {
    [beside].iter().chain(folders).map(|folder| folder.join(name)).collect()
}

/// Where a job looks for headers.
pub fn folders(job: &Job) -> Vec<&Path> {
    job.values(&FOLDERS).collect()
}

/// The same, without the system's.
pub fn users_folders(job: &Job) -> Vec<&Path> {
    job.values(USERS_FOLDERS).collect()
}

/// The header that stands for `<sycl/sycl.hpp>`, of the falx that a job finds first.
pub fn preamble(job: &Job) -> Option<PathBuf> {
    folders(job).iter().map(|folder| folder.join(PREAMBLE)).find(|path| path.is_file())
}

/// Whether a text has a macro name a header, which cannot be foreseen.
pub fn computes_an_include(text: &[u8]) -> bool {
    memmem::find_iter(text, "include ").any(|at| {
        let name = text[at + "include".len()..].trim_ascii_start().first();
        text[..at].trim_ascii_end().ends_with(b"#") && name.is_some_and(|it| !b"<\"".contains(it))
    })
}

/// Whether a header is named as those of the C++ library are.
pub fn is_standard(name: &Path) -> bool {
    !name.as_os_str().as_bytes().iter().any(|byte| b"./".contains(byte))
}

/// The headers that a text includes, or asks about with `__has_include`.
pub fn included(text: &[u8]) -> impl Iterator<Item = &Path> {
    memmem::find_iter(text, "include").filter_map(|at| {
        let rest = &text[at + "include".len()..];
        let rest = rest.strip_prefix(b"_next").unwrap_or(rest).trim_ascii_start();
        let rest = rest.strip_prefix(b"(").unwrap_or(rest).trim_ascii_start();
        let rest = rest.strip_prefix(b"<").or_else(|| rest.strip_prefix(b"\""))?;
        let name = rest.split(|byte| b">\"\n".contains(byte)).next()?;
        (!name.is_empty()).then(|| Path::new(OsStr::from_bytes(name)))
    })
}

/// The list of the headers that a job reads, those of the system too.
///
/// It is clang's graph of them. Its other lists belong to the user's `-H` and `-MMD`.
pub struct Listing {
    file: PathBuf,
    root: OsString,
}

impl Listing {
    /// Has `job` write it to `file`.
    pub fn request(job: &mut Job, file: PathBuf) -> Self {
        job.remove(&["-dependency-dot"], 1);
        job.insert([Path::new("-dependency-dot"), &file]);
        Self { file, root: job.value("-isysroot").unwrap_or("/".as_ref()).to_owned() }
    }

    /// clang leaves the root out of each path, so one may stand for two files.
    pub fn read(&self) -> Vec<PathBuf> {
        let graph = std::fs::read(&self.file).unwrap_or_default();
        let labels = graph.split(|&byte| byte == b'\n').filter_map(label);
        let both = |label: Vec<u8>| [[self.root.as_bytes(), &label].concat(), label];
        let paths = labels.flat_map(both).map(|path| PathBuf::from(OsString::from_vec(path)));
        paths.filter(|path| path.is_file()).collect()
    }
}

fn label(line: &[u8]) -> Option<Vec<u8>> {
    let start = memmem::find(line, b"label=\"")? + "label=\"".len();
    let mut bytes = line[start..].strip_suffix(b"\"];")?.iter().copied();
    let unescaped = || bytes.next().and_then(|b| if b == b'\\' { bytes.next() } else { Some(b) });
    Some(std::iter::from_fn(unescaped).collect())
}

#[test]
fn every_way_to_name_a_header_is_found() {
    let text = b"# include <a/b.h>\r\n#include_next\"c d\"\n#if __has_include( <e>)\n#include F\n";
    assert_eq!(included(text).collect::<Vec<_>>(), ["a/b.h", "c d", "e"].map(Path::new));
    assert!(computes_an_include(text) && !computes_an_include(b"#include <a> // include B"));
}
