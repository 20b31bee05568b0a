//! The core's layers use one another in one direction only.

use std::path::{Path, PathBuf};

/// Each may use those before it.
const LAYERS: [&str; 7] = ["device", "program", "exec", "graph", "api", "tools", "runtime"];

fn sources(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] }).collect()
}

/// The items at the crate's root that a file names. `depth` is how far down its module is.
fn roots_named(text: &str, depth: usize) -> Vec<&str> {
    let code = || text.lines().filter(|line| !line.trim_start().starts_with("//"));
    let up = "super::".repeat(depth);
    let paths = code().flat_map(|line| {
        line.split("crate::").skip(1).chain(line.split(&up).skip(1)).collect::<Vec<_>>()
    });
    // What follows a brace counts as a name of no layer, so that a list cannot hide one.
    paths.map(|path| path.split(|c: char| !c.is_alphanumeric()).next().unwrap()).collect()
}

#[test]
fn no_import_runs_against_the_order_of_the_layers() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut wrong = Vec::new();
    for file in sources(&root).iter().filter(|file| **file != root.join("lib.rs")) {
        let path = file.strip_prefix(&root).unwrap();
        let layer = LAYERS
            .iter()
            .position(|layer| path.starts_with(layer))
            .expect("every file is in a layer");
        let depth = path.components().count() - usize::from(path.ends_with("mod.rs"));
        let text = std::fs::read_to_string(file).unwrap();
        let upward =
            roots_named(&text, depth).into_iter().filter(|name| !LAYERS[..=layer].contains(name));
        wrong.extend(upward.map(|name| format!("{} uses `crate::{name}`", path.display())));
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn no_code_asks_for_a_particular_target() {
    let names_one = |file: &PathBuf| {
        let text = std::fs::read_to_string(file).unwrap();
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        ["Cpu", "Nvptx", "Spirv", "Vulkan"]
            .iter()
            .any(|name| code.contains(&format!("Target::{name}")))
    };
    let mut wrong = sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"));
    wrong.retain(|file| !file.ends_with("tests.rs") && names_one(file));
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn paths_to_the_root_are_found_however_they_are_written() {
    let text = "use super::super::api::Queue;\n// crate::tools\nuse crate::{graph, exec};\ncrate::device::x()";
    assert_eq!(roots_named(text, 2), ["api", "", "device"]);
}
