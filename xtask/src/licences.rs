//! Installs the licences of falx and of the crates that are linked into it, for `falx deploy`.

use crate::command::Run;
use crate::install::{copy, write};
use crate::project::{Project, files_below};
use anyhow::Result;
use serde_json::Value;
use std::collections::BTreeMap;
use std::{env::consts::ARCH, fs, path::Path};

pub fn install(project: &Project, prefix: &Path) -> Result<()> {
    let folder = prefix.join("share/licenses/falx");
    for name in ["LICENSE-APACHE", "LICENSE-MIT"] {
        copy(&project.source.join(name), &folder.join(name))?;
    }
    write(&folder.join("crates.txt"), &notices(project)?)
}

/// Each crate with its licence, and then each text once, with the crates that have it.
fn notices(project: &Project) -> Result<String> {
    let mut tree = project.cargo("tree");
    tree.args(["--edges=normal,no-proc-macro", "--prefix=none", "--format={p}"]);
    let linked = tree.args(["-p", "falx-capi", "-p", "falx-cli", "-p", "falx"]).read()?;
    let mut metadata = project.cargo("metadata");
    metadata.args(["--format-version=1", &format!("--filter-platform={ARCH}-unknown-linux-gnu")]);
    let metadata = metadata.read()?;

    let (mut list, mut texts) = (String::new(), BTreeMap::<_, Vec<_>>::new());
    for document in serde_json::Deserializer::from_str(&metadata).into_iter::<Value>() {
        for package in document?["packages"].as_array().into_iter().flatten() {
            let field = |name| package[name].as_str().unwrap_or_default();
            let name = format!("{} v{}", field("name"), field("version"));
            // falx's own crates are listed with their folders.
            if !linked.lines().any(|line| line.trim_end_matches(" (*)") == name) {
                continue;
            }
            list += &format!("{name}: {}\n", field("license"));
            let root = Path::new(field("manifest_path")).with_file_name("");
            for file in files_below(&root)?.iter().filter(|file| is_licence(file, &root)) {
                let text = String::from_utf8_lossy(&fs::read(file)?).trim().to_owned();
                texts.entry(text).or_default().push(name.clone());
            }
        }
    }
    let texts =
        texts.iter().map(|(text, names)| format!("\n==== {}\n\n{text}\n", names.join(", ")));
    Ok(list + &texts.collect::<String>())
}

fn is_licence(file: &Path, root: &Path) -> bool {
    let name = file.strip_prefix(root).unwrap_or(file).to_string_lossy().to_uppercase();
    ["LICENSE", "LICENCE", "COPYING", "NOTICE"].iter().any(|start| name.starts_with(start))
}
