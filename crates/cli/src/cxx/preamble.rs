//! Precompiles `<sycl/sycl.hpp>`, most of whose cost is that of the standard headers.
//!
//! A precompiled header is read before the source's first line. That changes nothing only if the
//! source begins by including it, so other sources are parsed in full.

use crate::Build;
use crate::job::{CODE_ACTIONS, Job};
use anyhow::Result;
use falx_core::cache::{Cache, Key};
use falx_image::Document;
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

const HEADER: &str = "sycl/detail/preamble.hpp";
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
/// Full debug information would come out in another order, and builds must be reproducible.
const INCOMPATIBLE: [&str; 11] = [
    "-include",
    "-imacros",
    "-fmodule",
    "-ivfsoverlay",
    "-load",
    "-H",
    "-Wsystem-headers",
    "-ftime-trace",
    "-debug-info-kind=constructor",
    "-debug-info-kind=limited",
    "-debug-info-kind=standalone",
];

/// An entry of the cache. One without code only notes that its options have been used before.
#[derive(Default, Serialize, Deserialize)]
struct Precompiled {
    inputs: Vec<(PathBuf, Option<(u64, SystemTime)>)>,
    #[serde(with = "serde_bytes")]
    code: Vec<u8>,
}

impl Document<'_> for Precompiled {
    const NAME: &'static str = "precompiled header";
    const MAGIC: [u8; 8] = *b"FALXPCH\0";
    const VERSION: u32 = 1;
}

impl Precompiled {
    fn is_usable(&self) -> bool {
        !self.code.is_empty() && self.inputs.iter().all(|(path, then)| stamp(path) == *then)
    }
}

fn stamp(path: &Path) -> Option<(u64, SystemTime)> {
    let file = path.metadata().ok()?;
    Some((file.len(), file.modified().ok()?))
}

/// Has `parse` read the precompiled header, if that is sound and there is one for its options.
pub fn add(build: &Build, parse: &mut Job, source: &Path) -> Result<()> {
    let is_incompatible = |argument: &OsString| {
        INCOMPATIBLE.iter().any(|option| argument.to_string_lossy().starts_with(option))
    };
    let folders = ["-I", "-isystem"].iter().flat_map(|option| {
        parse
            .arguments
            .windows(2)
            .filter(move |pair| pair[0] == *option)
            .map(|pair| Path::new(&pair[1]))
    });
    let folders: Vec<_> = folders.collect();
    let header = folders.iter().map(|folder| folder.join(HEADER)).find(|path| path.is_file());
    let is_standard = |name: &str| {
        !name.contains(['.', '/']) && !folders.iter().any(|folder| folder.join(name).exists())
    };
    let (Some(cache), Some(header)) = (Cache::for_headers(MAX_BYTES), header) else {
        return Ok(());
    };
    if parse.arguments.iter().any(is_incompatible) || !begins_with_sycl(source, &is_standard, 8) {
        return Ok(());
    }

    let mut job = parse.clone();
    let language = job.arguments.iter().rposition(|argument| argument == "-x").unwrap_or_default();
    job.arguments.drain(language..language + 3);
    job.remove(&PER_FILE, 1);
    job.remove(&["-remap-file"], 1);
    job.remove(&[&CODE_ACTIONS[..], &["-MP", "-sys-header-deps"]].concat(), 0);
    job.arguments.retain(|argument| !argument.to_string_lossy().contains("-compilation-dir="));
    let key = key(&job, folders.iter().any(|folder| folder.is_relative()));

    let file = build.scratch.path().join("preamble.pch");
    let precompiled = match cache.get::<Precompiled>(&key) {
        // Precompiling takes longer than parsing, so it waits until the options come up again.
        None => cache.put(&key, &Precompiled::default()).ok().and(None),
        Some(found) if found.is_usable() => Some(found),
        Some(_) => precompile(build, job, &header, &file).inspect(|made| _ = cache.put(&key, made)),
    };
    if let Some(precompiled) = precompiled {
        fs::write(&file, precompiled.code)?;
        write_dependencies(build, parse)?;
        parse.add([Path::new("-include-pch"), &file]);
    }
    Ok(())
}

/// Has the preprocessor alone write the dependency file, in which the source must come first.
fn write_dependencies(build: &Build, parse: &mut Job) -> Result<()> {
    if parse.has("-dependency-file") {
        let mut scan = parse.clone();
        scan.remove(&CODE_ACTIONS, 0);
        scan.add(["-Eonly"]);
        // The parse reports whatever is wrong.
        scan.command(build)?.output()?;
        parse.remove(&["-dependency-file", "-MT"], 1);
    }
    Ok(())
}

fn key(job: &Job, depends_on_folder: bool) -> Key {
    let folder = std::env::current_dir().ok().filter(|_| depends_on_folder);
    let compiler = (&job.program, stamp(job.program.as_ref()));
    blake3::hash(format!("{:?}", (compiler, &job.arguments, folder)).as_bytes()).into()
}

/// `None` if clang has anything to say, which the full parse then says in its place.
fn precompile(build: &Build, mut job: Job, header: &Path, file: &Path) -> Option<Precompiled> {
    let list = file.with_extension("inputs");
    job.add(["-emit-pch", "-fpch-instantiate-templates", "-sys-header-deps", "-x", "c++-header"]);
    job.add([header, "-o".as_ref(), file, "-header-include-file".as_ref(), &list]);
    job.command(build)
        .ok()?
        .output()
        .ok()
        .filter(|ran| ran.status.success() && ran.stderr.is_empty())?;
    let list = fs::read_to_string(list).ok()?;
    let mut paths: Vec<_> = list.lines().map(PathBuf::from).chain([header.to_owned()]).collect();
    paths.sort();
    paths.dedup();
    let inputs = paths.into_iter().map(|path| Some((path.clone(), Some(stamp(&path)?))));
    Some(Precompiled { inputs: inputs.collect::<Option<_>>()?, code: fs::read(file).ok()? })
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
