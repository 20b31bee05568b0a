//! Maps a lowered kernel, which is an ELF relocatable object, into this process.
//!
//! The system's loader is not involved, so loading needs no linker, no executable folder and no
//! loader lock, and works the same on Linux and Windows.

#[cfg(target_os = "linux")]
mod debug;
#[cfg_attr(target_arch = "x86_64", path = "x86.rs")]
#[cfg_attr(target_arch = "aarch64", path = "arm.rs")]
mod family;
mod imports;
mod layout;
mod libmvec;
mod maths;
mod numeric;
mod printf;
#[cfg(all(test, target_os = "linux"))]
mod tests;

use falx_image::{Binary, abi::CPU_STEPS, abi::CpuEntry};
pub use family::before_running_code;
use layout::Layout;
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, read::elf::ElfFile64};

type Elf<'a> = ElfFile64<'a, LittleEndian>;

/// Why a kernel's code cannot be loaded.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    /// The code is not a well-formed object.
    #[error("the kernel's code is damaged: {0}")]
    Damaged(String),
    /// The object has something that lowering never produces.
    #[error("the kernel's code has {0}, which the CPU device cannot load")]
    Unsupported(String),
    /// The object imports a function that is not part of the kernel ABI.
    #[error("the kernel calls `{0}`, which the CPU device does not provide")]
    UnknownImport(String),
    /// The system gave no memory, or would not make it executable.
    #[error("the system gave no executable memory for the kernel's code: {0}")]
    Memory(#[from] region::Error),
}

impl LoadError {
    fn damaged(why: &str) -> Self {
        Self::Damaged(why.to_owned())
    }
}

impl From<object::Error> for LoadError {
    fn from(error: object::Error) -> Self {
        Self::Damaged(error.to_string())
    }
}

/// A kernel's code, ready to run. No page of it is ever both writable and executable.
pub struct Program {
    entry: CpuEntry,
    /// The value of [`CPU_STEPS`], if the object has one.
    pub steps: Option<u32>,
    #[cfg(target_os = "linux")]
    _debugger: Option<debug::Registration>,
    _memory: region::Allocation,
}

// SAFETY: the mapping belongs to no thread, and any thread may unmap it.
unsafe impl Send for Program {}
// SAFETY: a shared reference gives nothing but the entry's address.
unsafe impl Sync for Program {}

impl Program {
    /// Maps and relocates `binary`. It takes the system loader's lock only for [`libmvec`].
    #[cfg_attr(
        not(target_os = "linux"),
        allow(unused_variables, reason = "no tool is told the name")
    )]
    pub fn load(name: &str, binary: &Binary) -> Result<Self, LoadError> {
        let object = Elf::parse(&*binary.code)?;
        let layout = Layout::plan(&object)?;
        let entry = layout.entry(&object, &binary.entry)?;

        let mut memory = region::alloc(layout.size(), region::Protection::READ_WRITE)?;
        let base = memory.as_mut_ptr::<u8>();
        // SAFETY: the mapping is new, zeroed, writable and at least this long.
        let bytes = unsafe { std::slice::from_raw_parts_mut(base, layout.size()) };
        layout.fill(&object, bytes)?;
        let is_code = |(_, protection): &_| *protection == region::Protection::READ_EXECUTE;
        layout
            .segments()
            .filter(is_code)
            .for_each(|(range, _)| family::publish_code(&bytes[range]));
        for (range, protection) in layout.segments() {
            // SAFETY: the range is whole pages of the mapping, to which no reference remains.
            unsafe { region::protect(base.add(range.start), range.len(), protection)? };
        }
        // SAFETY: `entry` lies in the executable segment, and lowering gives it this signature.
        let entry = unsafe { std::mem::transmute::<*mut u8, CpuEntry>(base.add(entry)) };
        Ok(Self {
            entry,
            steps: steps(&object),
            #[cfg(target_os = "linux")]
            _debugger: debug::announce(name, &object, &layout, base.addr()),
            _memory: memory,
        })
    }

    /// The kernel's entry function, which is valid for as long as the program lives.
    pub fn entry(&self) -> CpuEntry {
        self.entry
    }
}

fn steps(object: &Elf) -> Option<u32> {
    let symbol = object.symbol_by_name(CPU_STEPS)?;
    let section = object.section_by_index(symbol.section_index()?).ok()?;
    let bytes = section.data_range(symbol.address(), 4).ok()??;
    Some(u32::from_le_bytes(bytes.try_into().ok()?))
}

impl std::fmt::Debug for Program {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Program({:p})", self.entry)
    }
}
