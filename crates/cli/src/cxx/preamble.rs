//! Precompiles `<sycl/sycl.hpp>`, most of whose cost is that of the standard headers.
//!
//! A precompiled header is read before the source's first line. That changes nothing only if the
//! source begins by including it, so other sources are parsed in full.

use crate::job::{ACTIONS, Job};
use crate::sources::{self, Listing, Sources};
use crate::{Build, attributes, device_pass};
use anyhow::Result;
use falx_core::cache::{Cache, Key};
use falx_image::Document;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// Room for about twenty sets of options.
const MAX_BYTES: u64 = 512 << 20;
/// The options that differ from file to file without bearing on a header, and take a value.
const PER_FILE: [&str; 10] = [
    "-o",
    "-main-file-name",
    "-dumpdir",
    "-dependency-file",
    "-MT",
    "-header-include-file",
    "-serialize-diagnostic-file",
    "-split-dwarf-file",
    "-coverage-notes-file",
    "-coverage-data-file",
];
/// The starts of the options that read something before the source, or report on its headers.
const INCOMPATIBLE: [&str; 9] = [
    "-include",
    "-imacros",
    "-fmodule",
    "-fprebuilt-module",
    "-ivfsoverlay",
    "-load",
    "-H",
    "-Wsystem-headers",
    "-ftime-trace",
];

/// An entry of the cache. One without inputs only notes that its options have been used before,
/// and one without code that these inputs cannot be precompiled.
#[derive(Default, Serialize, Deserialize)]
struct Precompiled {
    /// Each file that clang has read, and each place where a new one would be found instead.
    inputs: Vec<(PathBuf, Option<Stamp>)>,
    #[serde(with = "serde_bytes")]
    code: Vec<u8>,
}

impl Document<'_> for Precompiled {
    const NAME: &'static str = "precompiled header";
    const MAGIC: [u8; 8] = *b"FALXPCH\0";
    const VERSION: u32 = 2;
}

impl Precompiled {
    fn is_current(&self) -> bool {
        !self.inputs.is_empty() && self.inputs.iter().all(|(path, then)| stamp(path) == *then)
    }
}

/// What changes when a file does, even if its time of modification is put back.
type Stamp = [i64; 6];

fn stamp(path: &Path) -> Option<Stamp> {
    let file = path.metadata().ok()?;
    let (size, inode) = (file.len() as i64, file.ino() as i64);
    Some([size, inode, file.mtime(), file.mtime_nsec(), file.ctime(), file.ctime_nsec()])
}

/// Has `parse` read the precompiled header from `file`, if that is sound and there is one for its
/// options.
pub fn add(build: &Build, parse: &mut Job, file: &Path) -> Result<()> {
    let is_incompatible = |argument: &OsString| {
        INCOMPATIBLE.iter().any(|option| argument.to_string_lossy().starts_with(option))
    };
    let (folders, header) = (sources::users_folders(parse), sources::preamble(parse));
    let is_standard = |name: &str| {
        sources::is_standard(name.as_ref()) && !folders.iter().any(|f| f.join(name).is_file())
    };
    let (Some(cache), Some(header)) = (Cache::for_headers(MAX_BYTES), header) else {
        return Ok(());
    };
    if parse.arguments.iter().any(is_incompatible)
        || !begins_with_sycl(parse.input(), &is_standard, 8)
    {
        return Ok(());
    }

    let mut job = parse.clone();
    job.set_input_as("c++-header", &header);
    job.remove(&PER_FILE, 1);
    job.remove(&["-remap-file"], 1);
    job.remove(&[&ACTIONS[..], &["-MP", "-sys-header-deps"]].concat(), 0);
    job.arguments.retain(|argument| !argument.to_string_lossy().contains("-compilation-dir="));
    let key = key(&job);

    let precompiled = match cache.get::<Precompiled>(&key) {
        // Precompiling takes longer than parsing, so it waits until the options come up again.
        None => cache.put(&key, &Precompiled::default()).ok().and(None),
        Some(found) if found.is_current() => Some(found),
        Some(_) => precompile(build, job, file).inspect(|made| _ = cache.put(&key, made)),
    };
    if let Some(precompiled) = precompiled.filter(|found| !found.code.is_empty()) {
        fs::write(file, precompiled.code)?;
        write_dependencies(build, parse)?;
        parse.insert([Path::new("-include-pch"), file]);
    }
    Ok(())
}

/// Has the preprocessor alone write the dependency file, in which the source must come first.
fn write_dependencies(build: &Build, parse: &mut Job) -> Result<()> {
    if parse.has("-dependency-file") {
        let mut scan = parse.clone();
        scan.remove(&ACTIONS, 0);
        scan.insert(["-Eonly"]);
        // The parse reports whatever is wrong.
        scan.output(build)?;
        parse.remove(&["-dependency-file", "-MT"], 1);
    }
    Ok(())
}

fn key(job: &Job) -> Key {
    let is_relative = sources::folders(job).iter().any(|folder| folder.is_relative());
    let folder = std::env::current_dir().ok().filter(|_| is_relative);
    let compiler = (&job.program, stamp(job.program.as_ref()));
    blake3::hash(format!("{:?}", (compiler, &job.arguments, folder)).as_bytes()).into()
}

/// There is no code if clang has anything to say, which the full parse then says in its place, or
/// if a header of the user's takes part that `falx++` must see.
fn precompile(build: &Build, mut job: Job, file: &Path) -> Option<Precompiled> {
    let started = stamp(tempfile::NamedTempFile::new_in(&build.scratch).ok()?.path())?;
    job.insert(["-emit-pch".as_ref(), "-fpch-instantiate-templates".as_ref(), "-o".as_ref(), file]);
    let listing = Listing::request(&mut job, file.with_extension("inputs"));
    let ran = job.output(build).ok().filter(|ran| ran.status.success())?;
    let headers = listing.read();
    let is_notable = |file: &_| attributes::are_in(file) || device_pass::is_tested_in(file);
    let is_sound =
        ran.stderr.is_empty() && !Sources::new(&job).add(&headers).iter().any(is_notable);

    let places = places_searched(&job, &headers).into_iter();
    let inputs: Vec<_> = places.map(|path| (path.clone(), stamp(&path))).collect();
    // clang may have read an older text of a file that has changed since it started.
    let is_settled = inputs.iter().flat_map(|(_, stamp)| stamp).all(|s| s[4..] < started[4..]);
    let code = if is_sound { fs::read(file).ok()? } else { Vec::new() };
    is_settled.then_some(Precompiled { inputs, code })
}

/// Each place where clang may look for a header that `headers` name, or for one of them. A folder
/// that is not there stands for all the places in it.
fn places_searched(job: &Job, headers: &[PathBuf]) -> BTreeSet<PathBuf> {
    let folders = sources::folders(job);
    let (mut names, mut places) = (BTreeSet::new(), BTreeSet::from_iter(headers.to_vec()));
    for header in headers {
        names.extend(folders.iter().filter_map(|f| Some(header.strip_prefix(f).ok()?.to_owned())));
        let text = fs::read(header).unwrap_or_default();
        names.extend(sources::included(&text).map(Path::to_owned));
    }
    let mut exists = HashMap::new();
    for (folder, name) in folders.iter().flat_map(|f| names.iter().map(move |name| (f, name))) {
        let place = folder.join(name);
        let mut is_absent =
            |up: &&Path| !*exists.entry(up.to_path_buf()).or_insert_with(|| up.is_dir());
        let above = place.ancestors().skip(1).filter(|up| !up.as_os_str().is_empty());
        places.insert(above.take_while(&mut is_absent).last().unwrap_or(&place).to_owned());
    }
    // A folder that has a header's name changes with what is in it, and hides nothing.
    places.retain(|place| !place.is_dir());
    places
}

/// Whether nothing comes before `<sycl/sycl.hpp>` but comments, include guards and standard headers,
/// in `file` or in the headers beside it that it begins with, up to `depth` of them.
fn begins_with_sycl(file: &Path, is_standard: &dyn Fn(&str) -> bool, depth: u32) -> bool {
    let text = if file.is_file() { fs::read(file).unwrap_or_default() } else { Vec::new() };
    let text = String::from_utf8_lossy(&text);
    for directive in leading_directives(&text) {
        match directive[..] {
            ["include", "<sycl/sycl.hpp>" | "<CL/sycl.hpp>"] => return true,
            ["pragma", "once"] => {}
            ["ifndef" | "define", guard]
                if ["_H", "_HPP"].iter().any(|end| guard.trim_end_matches('_').ends_with(end))
                    && !guard.starts_with("_GLIBCXX") => {}
            ["include", name] if name.starts_with('"') => {
                let beside = file.with_file_name(name.trim_matches('"'));
                return depth > 0 && begins_with_sycl(&beside, is_standard, depth - 1);
            }
            ["include", name]
                if name.starts_with('<') && is_standard(name.trim_matches(['<', '>'])) => {}
            _ => break,
        }
    }
    false
}

/// The words of each directive before the first line of anything else.
fn leading_directives(text: &str) -> impl Iterator<Item = Vec<&str>> {
    let mut rest = text.trim_start_matches('\u{feff}');
    std::iter::from_fn(move || {
        loop {
            rest = rest.trim_start();
            if let Some(comment) = rest.strip_prefix("/*") {
                rest = comment.split_once("*/")?.1;
                continue;
            }
            let line;
            (line, rest) =
                rest.split_once('\n').filter(|(line, _)| !line.trim_end().ends_with('\\'))?;
            let code = line.split("//").next()?;
            if !code.is_empty() {
                return Some(code.strip_prefix('#')?.split_whitespace().collect());
            }
        }
    })
}

#[test]
fn only_a_source_that_begins_with_the_header_may_have_it_precompiled() {
    let folder = tempfile::tempdir().unwrap();
    let verdict = |start: &str| {
        let source = folder.path().join("a.cpp");
        fs::write(&source, format!("{start}\r\n#include <sycl/sycl.hpp>\r\n")).unwrap();
        begins_with_sycl(&source, &|name| name == "vector", 8)
    };
    fs::write(
        folder.path().join("good.h"),
        "#ifndef GOOD_H\n#define GOOD_H\n#include <CL/sycl.hpp>\n",
    )
    .unwrap();
    fs::write(folder.path().join("loop.h"), "#include \"loop.h\"\n").unwrap();
    for start in ["", "\u{feff}// a\n/* b\n*/ # include <vector> // c", "#include \"good.h\""] {
        assert!(verdict(start), "{start}");
    }
    for start in [
        "#define NDEBUG",
        "#if 0",
        "int a;",
        "// a \\",
        "/* a",
        "#include <own>",
        "#include \"loop.h\"",
        "#include \"absent.h\"",
    ] {
        assert!(!verdict(start), "{start}");
    }
}
