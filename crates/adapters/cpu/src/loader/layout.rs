//! Decides where each part of an object goes, then copies and relocates it.

use super::family::{self, ARCHITECTURE, JUMP};
use super::{Elf, LoadError, imports};
use object::{
    Object, ObjectKind, ObjectSection, ObjectSymbol, Relocation, RelocationFlags, RelocationTarget,
    SectionFlags, SectionIndex, SymbolIndex, elf,
};
use region::Protection;
use std::{collections::BTreeMap, ops::Range};

/// Every part of a program must be within reach of a signed 32-bit offset.
const MAX_BYTES: usize = i32::MAX as usize;

/// A stub is a jump, which the symbol's address follows.
///
/// Imports may be further away than a call reaches, so calls go through the jump. The address
/// after it serves as the symbol's entry in the global offset table.
const STUB_BYTES: usize = JUMP.len() + size_of::<u64>();

/// The segments of a program, in order.
const SEGMENTS: [Protection; 3] =
    [Protection::READ_EXECUTE, Protection::READ, Protection::READ_WRITE];

/// The offset of each part of an object in its mapping.
#[derive(Default)]
pub struct Layout {
    sections: BTreeMap<usize, Range<usize>>,
    stubs: BTreeMap<usize, usize>,
    segments: Vec<(Range<usize>, Protection)>,
    size: usize,
}

impl Layout {
    pub fn plan(object: &Elf) -> Result<Self, LoadError> {
        if (object.architecture(), object.kind()) != (ARCHITECTURE, ObjectKind::Relocatable) {
            return Err(LoadError::damaged("it is not a relocatable object for this processor"));
        }
        let mut layout = Self::default();
        layout.reserve_stubs(object)?;
        let mut start = 0;
        for protection in SEGMENTS {
            for section in object.sections() {
                if protection_of(&section)? == Some(protection) {
                    let range = layout.reserve(section.size(), section.align())?;
                    layout.sections.insert(section.index().0, range);
                }
            }
            let end = layout.reserve(0, region::page::size() as u64)?.end;
            if start < end {
                layout.segments.push((start..end, protection));
            }
            start = end;
        }
        Ok(layout)
    }

    /// The size of the mapping, in whole pages.
    pub fn size(&self) -> usize {
        self.size
    }

    /// The pages of each segment, and what may be done with them.
    pub fn segments(&self) -> impl Iterator<Item = (Range<usize>, Protection)> {
        self.segments.iter().cloned()
    }

    /// The index and the place of each section that is mapped.
    #[cfg(target_os = "linux")]
    pub fn sections(&self) -> impl Iterator<Item = (usize, Range<usize>)> {
        self.sections.iter().map(|(&index, bytes)| (index, bytes.clone()))
    }

    /// The offset of the function `name`.
    pub fn entry(&self, object: &Elf, name: &str) -> Result<usize, LoadError> {
        let missing = || LoadError::Damaged(format!("it does not define the function `{name}`"));
        let symbol = object.symbol_by_name(name).ok_or_else(missing)?;
        let section = object.section_by_index(symbol.section_index().ok_or_else(missing)?)?;
        if protection_of(&section)? != Some(Protection::READ_EXECUTE)
            || symbol.address() >= section.size()
        {
            return Err(missing());
        }
        Ok(self.sections[&section.index().0].start + symbol.address() as usize)
    }

    /// Writes the program into `memory`, which is zeroed and where it will run.
    pub fn fill(&self, object: &Elf, memory: &mut [u8]) -> Result<(), LoadError> {
        let base = memory.as_ptr() as u64;
        for (&symbol, &at) in &self.stubs {
            let address = self.address_of(object, SymbolIndex(symbol), base)?;
            memory[at..at + STUB_BYTES].copy_from_slice(&[JUMP, address.to_le_bytes()].concat());
        }
        for (&index, range) in &self.sections {
            let section = object.section_by_index(SectionIndex(index))?;
            let (bytes, data) = (&mut memory[range.clone()], section.data()?);
            bytes[..data.len()].copy_from_slice(data);
            for (offset, relocation) in section.relocations() {
                let place = bytes.get_mut(offset as usize..).unwrap_or_default();
                self.relocate(object, &relocation, place, base)?;
            }
        }
        Ok(())
    }

    fn reserve(&mut self, size: u64, align: u64) -> Result<Range<usize>, LoadError> {
        if align > region::page::size() as u64 {
            return Err(LoadError::Unsupported(format!("data aligned to {align} bytes")));
        }
        let start = self.size.next_multiple_of(align.max(1) as usize);
        self.size = start.saturating_add(size as usize);
        if self.size > MAX_BYTES {
            return Err(LoadError::Unsupported("more than 2 GiB of code and constants".into()));
        }
        Ok(start..self.size)
    }

    /// Gives a stub to each import, and to each symbol that is reached through the offset table.
    fn reserve_stubs(&mut self, object: &Elf) -> Result<(), LoadError> {
        for section in object.sections() {
            if protection_of(&section)?.is_none() {
                continue;
            }
            for (_, relocation) in section.relocations() {
                let (_, reach, symbol) = decode(&relocation)?;
                let needs_stub =
                    reach == Reach::OffsetTable || object.symbol_by_index(symbol)?.is_undefined();
                if needs_stub && !self.stubs.contains_key(&symbol.0) {
                    let stub = self.reserve(STUB_BYTES as u64, STUB_BYTES as u64)?;
                    self.stubs.insert(symbol.0, stub.start);
                }
            }
        }
        Ok(())
    }

    fn address_of(&self, object: &Elf, index: SymbolIndex, base: u64) -> Result<u64, LoadError> {
        let symbol = object.symbol_by_index(index)?;
        let name = symbol.name()?;
        if symbol.is_undefined() {
            let address = imports::resolve(name).map(|function| function as u64);
            return address.ok_or_else(|| LoadError::UnknownImport(name.to_owned()));
        }
        let section = symbol.section_index().and_then(|index| self.sections.get(&index.0));
        let section = section.ok_or_else(|| {
            LoadError::Unsupported(format!("the symbol `{name}` outside its code and data"))
        })?;
        Ok((base + section.start as u64).wrapping_add(symbol.address()))
    }

    /// Patches the start of `place`.
    fn relocate(
        &self,
        object: &Elf,
        relocation: &Relocation,
        place: &mut [u8],
        base: u64,
    ) -> Result<(), LoadError> {
        let (kind, reach, symbol) = decode(relocation)?;
        let stub = || base + self.stubs[&symbol.0] as u64;
        let target = match reach {
            Reach::OffsetTable => stub() + JUMP.len() as u64,
            Reach::Near if object.symbol_by_index(symbol)?.is_undefined() => stub(),
            Reach::Near | Reach::Anywhere => self.address_of(object, symbol, base)?,
        };
        let target = target.wrapping_add_signed(relocation.addend());
        family::patch(kind, place, target)
            .ok_or_else(|| LoadError::damaged("a relocation is out of range"))
    }
}

/// How a relocation gets at its symbol.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// By its whole address.
    Anywhere,
    /// By a distance, so that an import needs a stub.
    Near,
    /// Through a word that holds its address.
    OffsetTable,
}

/// Writes the start of `place`, if that is long enough.
pub fn put<const N: usize>(place: &mut [u8], bytes: [u8; N]) -> Option<()> {
    place.first_chunk_mut().map(|start| *start = bytes)
}

/// The type of a relocation, its reach and its symbol.
fn decode(relocation: &Relocation) -> Result<(u32, Reach, SymbolIndex), LoadError> {
    let (RelocationFlags::Elf { r_type }, RelocationTarget::Symbol(symbol)) =
        (relocation.flags(), relocation.target())
    else {
        return Err(LoadError::Unsupported("a relocation without a symbol".into()));
    };
    let unknown = || LoadError::Unsupported(format!("a relocation of type {r_type}"));
    Ok((r_type, family::reach(r_type).ok_or_else(unknown)?, symbol))
}

/// The segment of a section, or `None` if a running kernel does not need it.
fn protection_of<'a>(section: &impl ObjectSection<'a>) -> Result<Option<Protection>, LoadError> {
    let has = |flag: u32| match section.flags() {
        SectionFlags::Elf { sh_flags } => sh_flags & u64::from(flag) != 0,
        _ => false,
    };
    let name = section.name()?;
    Ok(if !has(elf::SHF_ALLOC) || name == ".eh_frame" {
        None
    } else if has(elf::SHF_TLS) {
        return Err(LoadError::Unsupported("a thread-local variable".into()));
    } else if has(elf::SHF_EXECINSTR) {
        Some(Protection::READ_EXECUTE)
    } else if has(elf::SHF_WRITE) && !name.starts_with(".data.rel.ro") {
        Some(Protection::READ_WRITE)
    } else {
        Some(Protection::READ)
    })
}
