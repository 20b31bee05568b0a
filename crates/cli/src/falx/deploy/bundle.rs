//! Gathers programs with the libraries that they need.

use super::elf::Elf;
use anyhow::{Context, Result, bail, ensure};
use falx_core::program::deployed::MARK_SECTION;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;

pub const RUNTIME: &str = "libfalx.so";

/// The starts of the names of glibc's libraries, which must match the machine's loader.
const GLIBC: [&str; 10] = [
    "ld-linux",
    "libanl.",
    "libc.",
    "libdl.",
    "libm.",
    "libmvec.",
    "libpthread.",
    "libresolv.",
    "librt.",
    "libutil.",
];
/// Those of the others that belong to a machine: its drivers, its MPI and its interpreter.
const MACHINES_OWN: [&str; 5] = ["libcuda.", "libnvidia-", "libmpi.", "libmpi_", "libpython3"];

/// Files by their places in the folder, and what they need besides.
#[derive(Default)]
pub struct Bundle {
    pub files: BTreeMap<PathBuf, Vec<u8>>,
    /// The libraries that the machine must have, apart from glibc's.
    pub left: BTreeSet<String>,
    pub glibc: Vec<u32>,
    sources: BTreeMap<PathBuf, PathBuf>,
}

/// What decides which libraries come along.
pub struct Rules<'a> {
    /// The install's runtime, which goes with its `falx-jit` whichever one a program was linked with.
    pub runtime: &'a Path,
    /// The starts of more names to leave to the machine.
    pub leave: &'a [String],
}

impl Bundle {
    /// Puts `file` in `folder`, with all that it needs.
    pub fn add(&mut self, file: &Path, folder: &Path, rules: &Rules) -> Result<()> {
        let name = file.file_name().with_context(|| format!("{} is no file", file.display()))?;
        let root = Elf::read(file)?;
        let found = resolve(file, rules.runtime)?;
        let can_take_libraries = root.can_search_own_folder();
        let mut pending = self.insert(folder.join(name), file, root)?;
        while let Some(name) = pending.pop() {
            if GLIBC.iter().any(|start| name.starts_with(start)) {
                continue;
            }
            let mut left = rules.leave.iter().map(String::as_str).chain(MACHINES_OWN);
            if left.any(|start| name.starts_with(start)) && name != RUNTIME {
                self.left.insert(name);
                continue;
            }
            let needs = format!("{} needs {name}", file.display());
            ensure!(
                !name.contains('/'),
                "{needs} by that path\nhelp: link it as -lNAME, or give that library a name with \
                 -Wl,-soname,NAME"
            );
            let Some(path) = found.get(&name) else {
                bail!("{needs}, which is not found\nhelp: name its folder in LD_LIBRARY_PATH")
            };
            if can_take_libraries {
                pending.extend(self.insert(folder.join(&name), path, Elf::read(path)?)?);
            } else if name != RUNTIME && (path.starts_with("/lib") || is_in_usr_lib(path)) {
                self.left.insert(name);
            } else {
                bail!("{needs}, and has no search path\nhelp: link it with -Wl,-rpath,'$ORIGIN'");
            }
        }
        Ok(())
    }

    /// Returns what the file needs, unless it is there already.
    fn insert(&mut self, place: PathBuf, source: &Path, mut elf: Elf) -> Result<Vec<String>> {
        let source = source.canonicalize()?;
        if let Some(earlier) = self.sources.get(&place) {
            ensure!(
                *earlier == source,
                "{} and {} would both be {}",
                earlier.display(),
                source.display(),
                place.display()
            );
            return Ok(Vec::new());
        }
        elf.search_own_folder();
        if let Some(mark) = elf.section(MARK_SECTION) {
            elf.bytes[mark] = 1;
        }
        self.glibc = elf.glibc.max(std::mem::take(&mut self.glibc));
        self.sources.insert(place.clone(), source);
        self.files.insert(place, elf.bytes);
        Ok(elf.needed)
    }

    /// The files that the bundle was made from.
    pub fn sources(&self) -> impl Iterator<Item = &PathBuf> {
        self.sources.values()
    }
}

fn is_in_usr_lib(path: &Path) -> bool {
    ["/lib64", "/usr/lib", "/usr/lib64"].iter().any(|folder| path.starts_with(folder))
}

/// Asks the loader where each library of `file` is.
fn resolve(file: &Path, runtime: &Path) -> Result<BTreeMap<String, PathBuf>> {
    // The runtime's own needs count too, wherever the file would find another runtime, or none.
    let mut found = BTreeMap::new();
    for file in [runtime, &std::path::absolute(file)?] {
        let listing = Command::new("ldd").arg(file).output().context("cannot run ldd")?;
        for line in String::from_utf8_lossy(&listing.stdout).lines() {
            let library = line.trim().split_once(" => ");
            let library =
                library.and_then(|(name, rest)| Some((name, rest.rsplit_once(" (0x")?.0)));
            found.extend(library.map(|(name, path)| (name.to_owned(), path.into())));
        }
    }
    found.insert(RUNTIME.into(), runtime.into());
    Ok(found)
}
