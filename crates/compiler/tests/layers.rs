//! Reads the compiler's own source, and checks that its layers use only those below them.

use std::fs;
use std::path::{Path, PathBuf};

/// From the bottom up.
const LAYERS: [&[&str]; 6] = [
    &["error", "Error", "Frame", "Rejection"],
    &["ir"],
    &["analysis"],
    &["passes"],
    &["targets"],
    &["front"],
];
const TARGETS: [&str; 3] = ["cpu", "nvptx", "spirv"];

/// Each file's module path, and its text without comments.
fn sources() -> Vec<(Vec<String>, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let (mut found, mut pending) = (Vec::new(), vec![root.clone()]);
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension() == Some("rs".as_ref()) && path != root.join("lib.rs") {
            let text = fs::read_to_string(&path).unwrap();
            let code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
            found.push((module_path(path.strip_prefix(&root).unwrap().into()), code.collect()));
        }
    }
    found
}

fn module_path(file: PathBuf) -> Vec<String> {
    let parts = file.with_extension("");
    parts
        .iter()
        .map(|part| part.to_str().unwrap().to_owned())
        .filter(|part| part != "mod")
        .collect()
}

/// The paths in the tree that `text` starts with, such as `a::{b, c::d}`, and the text after it.
fn paths(text: &str) -> (Vec<Vec<&str>>, &str) {
    if let Some(mut rest) = text.trim_start().strip_prefix('{') {
        let mut all = Vec::new();
        while !rest.trim_start().starts_with('}') {
            let (more, after) = paths(rest);
            all.extend(more);
            rest = after
                .trim_start_matches(|letter| letter != ',' && letter != '}')
                .trim_start_matches(',');
        }
        return (all, &rest.trim_start()[1..]);
    }
    let text = text.trim_start();
    let rest = text.trim_start_matches(|letter: char| letter.is_alphanumeric() || letter == '_');
    let name = &text[..text.len() - rest.len()];
    let Some(rest) = rest.strip_prefix("::") else { return (vec![vec![name]], rest) };
    let (tails, rest) = paths(rest);
    (tails.into_iter().map(|tail| [vec![name], tail].concat()).collect(), rest)
}

/// What a module names of this crate, as paths from its root.
fn imports<'a>(module: &'a [String], text: &'a str) -> Vec<Vec<&'a str>> {
    let starts = ["crate::", "super::"].into_iter().flat_map(|start| text.match_indices(start));
    let named = starts
        .filter(|&(at, _)| !text[..at].ends_with("::"))
        .flat_map(|(at, _)| paths(&text[at..]).0);
    let resolve = |path: Vec<&'a str>| {
        let mut resolved: Vec<&str> = module.iter().map(String::as_str).collect();
        for part in path {
            match part {
                "crate" => resolved.clear(),
                "super" => _ = resolved.pop(),
                _ => resolved.push(part),
            }
        }
        resolved
    };
    named.map(resolve).collect()
}

fn level(name: &str) -> Option<usize> {
    LAYERS.iter().position(|layer| layer.contains(&name))
}

/// Why `module` may not use `path`, if it may not.
fn objection(module: &[String], path: &[&str]) -> Option<&'static str> {
    let own = level(&module[0]).expect("every module is in a layer");
    match (level(path[0]), module.get(1), path.get(1)) {
        // The top layer may use the short names at the crate's root.
        (None, ..) => (own + 1 < LAYERS.len()).then_some("it is in no layer"),
        (Some(other), ..) if other > own => Some("it is in a higher layer"),
        (_, Some(target), Some(other)) if path[0] == "targets" && module[0] == "targets" => {
            (TARGETS.contains(other) && target != other).then_some("it belongs to another target")
        }
        _ => None,
    }
}

#[test]
fn no_import_runs_against_the_layers() {
    let mut faults = Vec::new();
    for (module, text) in sources() {
        for path in imports(&module, &text) {
            let why = objection(&module, &path);
            faults.extend(
                why.map(|why| format!("{} uses {}, but {why}", module.join("::"), path.join("::"))),
            );
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn an_import_against_the_layers_is_found_however_it_is_written() {
    let module = ["targets", "cpu", "driver"].map(String::from);
    let objects =
        |text| imports(&module, text).iter().any(|path| objection(&module, path).is_some());
    assert!(objects("use crate::{Error, ir::{Type as T}, front::cxx};"));
    assert!(objects("let x = super::super::nvptx::lower();"));
    assert!(!objects("use super::{step::Step, Cpu}; use crate::passes::*;"));
}

#[test]
fn analyses_and_shared_passes_name_no_target() {
    for (module, text) in
        sources().iter().filter(|(module, _)| ["analysis", "passes"].contains(&&*module[0]))
    {
        let word = ["Isa", "Target::", "llvm.nvvm", "llvm.x86", "spirv::"]
            .into_iter()
            .find(|word| text.contains(word));
        assert_eq!(word, None, "in {}", module.join("::"));
    }
}

#[test]
fn lowering_knows_the_built_ins_only_by_their_enum() {
    for (module, text) in sources()
        .iter()
        .filter(|(module, _)| ["analysis", "passes", "targets"].contains(&&*module[0]))
    {
        assert!(!text.contains("__falx_"), "in {}", module.join("::"));
    }
}
