//! Finds the bitcode of what kernels use from other crates.

use super::{Crates, ENTRY, is_from, readable};
use crate::Error;
use crate::llvm::Module;
use object::read::archive::ArchiveFile;
use object::{Object, ObjectSection};
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

pub struct Libraries<'a> {
    bitcode: Vec<Vec<u8>>,
    /// Which of `bitcode` defines each symbol.
    definers: HashMap<String, usize>,
    /// Those that have not been read yet.
    rlibs: std::slice::Iter<'a, PathBuf>,
    tried: HashSet<String>,
}

fn unreadable(path: &Path, why: impl std::fmt::Display) -> Error {
    Error::BadInput(format!("cannot read {}: {why}\nhelp: run `cargo falx clean`", path.display()))
}

impl<'a> Libraries<'a> {
    /// Reads the unoptimised crates, and gives those that have kernels to `found`.
    pub fn new(
        crates: &'a Crates,
        mut found: impl FnMut(Module) -> Result<(), Error>,
    ) -> Result<Self, Error> {
        let (bitcode, definers, tried) = Default::default();
        let mut libraries = Self { bitcode, definers, rlibs: crates.rlibs.iter(), tried };
        for path in &crates.unoptimised {
            let bitcode = std::fs::read(path).map_err(|why| unreadable(path, why))?;
            let module = Module::parse(&bitcode).map_err(|why| unreadable(path, why))?;
            let globals = [module.functions(), module.variables()].concat().into_iter();
            let exported =
                globals.filter(|global| !global.is_declaration() && !global.has_local_linkage());
            libraries.add(bitcode, exported.map(|global| global.name()));
            if !module.calls(ENTRY).is_empty() {
                found(module)?;
            }
        }
        Ok(libraries)
    }

    fn add(&mut self, bitcode: Vec<u8>, symbols: impl Iterator<Item = String>) {
        symbols.for_each(|symbol| _ = self.definers.entry(symbol).or_insert(self.bitcode.len()));
        self.bitcode.push(bitcode);
    }

    /// Links in what `module` lacks, and returns whether there was anything.
    pub fn define_missing(&mut self, module: &Module) -> Result<bool, Error> {
        let globals = [module.functions(), module.variables()].concat().into_iter();
        let missing =
            globals.filter(|global| global.is_declaration() && !global.users().is_empty());
        let mut any = false;
        for symbol in missing.map(|global| global.name()).collect::<Vec<_>>() {
            // An error is clearest where it names the first call that needs the host.
            let is_for_devices = !symbol.starts_with("llvm.")
                && !symbol.starts_with(crate::builtins::PREFIX)
                && crate::libm::Function::named(&symbol).is_none()
                && !is_from(&readable(&symbol), &["std", "alloc", "__rustc"]);
            if is_for_devices && self.tried.insert(symbol.clone()) {
                let Some(bitcode) = self.find(&symbol)? else { continue };
                Module::extract(bitcode, &symbol)
                    .and_then(|part| module.link(part))
                    .map_err(Error::BadInput)?;
                any = true;
            }
        }
        // What has been inlined and dropped may be wanted again by what has just been linked.
        self.tried.retain(|symbol| !self.definers.contains_key(symbol));
        Ok(any)
    }

    fn find(&mut self, symbol: &str) -> Result<Option<&[u8]>, Error> {
        while !self.definers.contains_key(symbol) {
            let Some(path) = self.rlibs.next() else { return Ok(None) };
            let bytes = std::fs::read(path).map_err(|why| unreadable(path, why))?;
            self.add_rlib(&bytes).map_err(|why| unreadable(path, why))?;
        }
        Ok(Some(&self.bitcode[self.definers[symbol]]))
    }

    /// A member is an object with bitcode in a section, or under link-time optimisation only bitcode.
    fn add_rlib(&mut self, bytes: &[u8]) -> object::Result<()> {
        let archive = ArchiveFile::parse(bytes)?;
        let mut members = std::collections::BTreeMap::<_, Vec<_>>::new();
        for symbol in archive.symbols()?.into_iter().flatten() {
            let symbol = symbol?;
            members
                .entry(symbol.offset().0)
                .or_default()
                .push(String::from_utf8_lossy(symbol.name()).into());
        }
        for (offset, symbols) in members {
            let member =
                archive.member(object::read::archive::ArchiveOffset(offset))?.data(bytes)?;
            let bitcode = match member.starts_with(b"BC") {
                true => Some(member),
                false => object::File::parse(member)?
                    .section_by_name(".llvmbc")
                    .map(|s| s.data())
                    .transpose()?,
            };
            if let Some(bitcode) = bitcode.filter(|bitcode| !bitcode.is_empty()) {
                self.add(bitcode.to_vec(), symbols.into_iter());
            }
        }
        Ok(())
    }
}
