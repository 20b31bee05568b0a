//! Reads what a program or a library needs of the loader, and changes where it looks.

use anyhow::{Context, Result, ensure};
use object::read::elf::{Dyn, ElfFile64};
use object::{Architecture, LittleEndian as LE, Object, ObjectKind, ObjectSection, elf};
use std::ffi::CStr;
use std::ops::Range;
use std::{fs, path::Path};

const OWN_FOLDER: &[u8] = b"$ORIGIN\0";

/// A program or a shared library, in memory.
pub struct Elf {
    pub bytes: Vec<u8>,
    /// The libraries that it names.
    pub needed: Vec<String>,
    /// The oldest glibc that has all that it imports, as `[2, 28]`.
    pub glibc: Vec<u32>,
    /// For each search path: where its entry of the dynamic section is, and where its text is.
    search_paths: Vec<(usize, Range<usize>)>,
}

impl Elf {
    pub fn read(path: &Path) -> Result<Self> {
        let read = || Self::parse(fs::read(path)?);
        read().with_context(|| format!("cannot deploy {}", path.display()))
    }

    fn parse(bytes: Vec<u8>) -> Result<Self> {
        let file = ElfFile64::<LE>::parse(&*bytes).ok();
        let file = (file.filter(|file| file.kind() != ObjectKind::Relocatable))
            .context("it is no program or shared library for Linux")?;
        let own = match cfg!(target_arch = "aarch64") {
            true => Architecture::Aarch64,
            false => Architecture::X86_64,
        };
        ensure!(
            file.architecture() == own,
            "it is for another kind of processor; run `falx deploy` on a machine of that kind"
        );

        let sections = file.elf_section_table();
        let (entries, names) =
            sections.dynamic(LE, &*bytes)?.context("it has no dynamic section")?;
        let (start, size) = file.section_by_index(names)?.file_range().context("it is damaged")?;
        let table = bytes.get(start as usize..).and_then(|rest| rest.get(..size as usize));
        let (mut needed, mut search_paths) = (Vec::new(), Vec::new());
        for entry in entries {
            let at = entry.d_val(LE) as usize;
            let text = || {
                let text =
                    table.and_then(|table| CStr::from_bytes_until_nul(table.get(at..)?).ok());
                text.context("its dynamic section is damaged")
            };
            match entry.tag32(LE) {
                Some(elf::DT_NEEDED) => needed.push(text()?.to_string_lossy().into_owned()),
                Some(elf::DT_RPATH | elf::DT_RUNPATH) => {
                    let (length, first) = (text()?.count_bytes() + 1, start as usize + at);
                    let place = std::ptr::from_ref(entry).addr() - bytes.as_ptr().addr();
                    search_paths.push((place, first..first + length));
                }
                _ => {}
            }
        }

        let mut glibc = Vec::new();
        if let Some((mut libraries, names)) = sections.gnu_verneed(LE, &*bytes)? {
            let names = sections.strings(LE, &*bytes, names)?;
            while let Some((_, mut versions)) = libraries.next()? {
                while let Some(version) = versions.next()? {
                    let name = String::from_utf8_lossy(version.name(LE, names)?);
                    let numbers = name.strip_prefix("GLIBC_").unwrap_or_default().split('.');
                    glibc = glibc.max(numbers.map_while(|n| n.parse().ok()).collect());
                }
            }
        }
        Ok(Self { bytes, needed, glibc, search_paths })
    }

    /// Where the section `name` is in the file, if it has one that is not empty.
    pub fn section(&self, name: &str) -> Option<usize> {
        let file = ElfFile64::<LE>::parse(&*self.bytes).ok()?;
        let section = file.section_by_name(name)?;
        section.data().ok()?.first()?;
        Some(section.file_range()?.0 as usize)
    }

    /// Whether [`Elf::search_own_folder`] can do so. The text is changed where it is, so there must
    /// be a search path already, of seven bytes or more. `falx++` and `cargo falx` see to that.
    pub fn can_search_own_folder(&self) -> bool {
        let has_room = |(_, text): &(_, Range<usize>)| text.len() >= OWN_FOLDER.len();
        !self.search_paths.is_empty() && self.search_paths.iter().all(has_room)
    }

    /// Has the loader look for libraries beside the file, and no longer where they were. As
    /// `DT_RPATH`, that comes before `LD_LIBRARY_PATH`, and holds for those libraries' needs too.
    pub fn search_own_folder(&mut self) {
        if !self.can_search_own_folder() {
            return;
        }
        for (entry, text) in self.search_paths.clone() {
            self.bytes[entry..][..8].copy_from_slice(&u64::from(elf::DT_RPATH).to_le_bytes());
            let text = &mut self.bytes[text];
            // The linker may have let a symbol's name share the end of the path.
            let last_folder = text.iter().rposition(|&byte| byte == b'/').unwrap_or(0);
            text[..last_folder].fill(0);
            text[..OWN_FOLDER.len()].copy_from_slice(OWN_FOLDER);
        }
    }
}

#[test]
fn a_damaged_file_is_refused_or_read_but_never_a_panic() {
    let good = fs::read("/bin/true").unwrap();
    assert!(Elf::parse(good.clone()).unwrap().needed.contains(&"libc.so.6".into()));
    for at in (0..good.len()).step_by(3) {
        let mut damaged = good.clone();
        damaged[at] ^= 0xff;
        if let Ok(mut elf) = Elf::parse(damaged) {
            elf.search_own_folder();
        }
    }
}
