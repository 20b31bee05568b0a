//! Finds the bitcode of what kernels use from other crates.

use super::{Crates, ENTRY, host, is_from, libm_function, panics, readable};
use crate::Error;
use crate::ir::{Module, Value, builtins};
use object::read::archive::ArchiveFile;
use object::{Object, ObjectSection};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

pub struct Libraries<'a> {
    bitcode: Vec<Vec<u8>>,
    /// Which of `bitcode` defines each symbol.
    definers: HashMap<String, usize>,
    /// Those that have not been read yet.
    rlibs: std::slice::Iter<'a, PathBuf>,
    standard: std::slice::Iter<'a, PathBuf>,
    /// What has been linked in. It must be kept, or recursion among crates would never end.
    pub linked: BTreeSet<String>,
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
        let (rlibs, standard) = (crates.rlibs.iter(), crates.standard.iter());
        let (bitcode, definers, linked) = Default::default();
        let mut libraries = Self { bitcode, definers, rlibs, standard, linked };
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

    /// Links in the data that `module` lacks, the functions that it calls, and all that those call, and
    /// returns whether there was anything. What only a panic's message needs is never called.
    pub fn define_missing(&mut self, module: &Module) -> Result<bool, Error> {
        // A link takes as long as its destination is large, so the parts first go in a small one.
        let parts = Module::parse(b"").map_err(Error::Bug)?;
        let (before, mut pending) = (self.linked.len(), Vec::from_iter(missing(module)));
        while let Some(symbol) = pending.pop() {
            let is_defined = module
                .function(&symbol)
                .is_some_and(|own| !own.is_declaration() && !own.has_local_linkage());
            if !is_defined
                && !self.linked.contains(&symbol)
                && let Some(bitcode) = self.find(&symbol)?
            {
                let part = Module::extract(bitcode, &symbol).map_err(Error::BadInput)?;
                pending.extend(missing(&part));
                parts.link(part).map_err(Error::BadInput)?;
                self.linked.insert(symbol);
            }
        }
        parts.remove_assembly();
        module.link(parts).map_err(Error::BadInput)?;
        Ok(self.linked.len() > before)
    }

    fn find(&mut self, symbol: &str) -> Result<Option<&[u8]>, Error> {
        while !self.definers.contains_key(symbol) {
            let next = self.rlibs.next().map(|path| (path, false));
            let Some((path, is_standard)) = next.or_else(|| Some((self.standard.next()?, true)))
            else {
                return Ok(None);
            };
            let bytes = std::fs::read(path).map_err(|why| unreadable(path, why))?;
            self.add_rlib(&bytes, is_standard).map_err(|why| unreadable(path, why))?;
        }
        Ok(Some(&self.bitcode[self.definers[symbol]]))
    }

    /// A member is an object with bitcode in a section, or under link-time optimisation only bitcode.
    fn add_rlib(&mut self, bytes: &[u8], is_standard: bool) -> object::Result<()> {
        let archive = ArchiveFile::parse(bytes)?;
        let mut members = BTreeMap::<_, Vec<_>>::new();
        for symbol in archive.symbols()?.into_iter().flatten() {
            let symbol = symbol?;
            let name = String::from_utf8_lossy(symbol.name()).into_owned();
            // An error is clearest where it names the first call that needs the host.
            if !(is_standard
                && is_from(&readable(&name), &["std", "std_detect", "alloc", "__rustc"]))
            {
                members.entry(symbol.offset().0).or_default().push(name);
            }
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

/// The variables that a module declares and the functions that it calls, but for those that the
/// compiler provides or replaces.
fn missing(module: &Module) -> BTreeSet<String> {
    let is_called = |function: &Value| {
        let calls = function.calls();
        !calls.is_empty() && !calls.into_iter().any(panics::is_panic)
    };
    let variables = module.variables().into_iter().filter(|variable| variable.is_declaration());
    let is_provided = |symbol: &str| {
        symbol.starts_with("llvm.")
            || symbol.starts_with(builtins::PREFIX)
            || crate::ir::libm::Function::named(symbol).is_some()
            || libm_function(symbol).is_some()
            || host::is_check_of_unsafe_code(symbol)
    };
    let wanted = module.declarations().into_iter().filter(is_called).chain(variables);
    wanted.map(Value::name).filter(|symbol| !is_provided(symbol)).collect()
}
