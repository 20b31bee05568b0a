//! Tells gdb and perf about the code that the loader maps.

use super::{Elf, Layout};
use object::{LittleEndian, Object, ObjectSection, SectionKind, elf::SectionHeader64};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::sync::{Mutex, PoisonError};
use std::{mem::offset_of, ptr};

// gdb's "JIT compilation interface": it finds these two by name in each file's symbol table. They
// are hidden, so that LLVM's own are others, and weak, in case that is linked into the same file.
std::arch::global_asm!(
    ".pushsection .text.falx_debugger, \"ax\"",
    ".weak __jit_debug_register_code",
    ".hidden __jit_debug_register_code",
    ".type __jit_debug_register_code, @function",
    "__jit_debug_register_code: ret",
    ".section .data.falx_debugger, \"aw\"",
    ".weak __jit_debug_descriptor",
    ".hidden __jit_debug_descriptor",
    ".type __jit_debug_descriptor, @object",
    ".balign 8",
    "__jit_debug_descriptor: .quad 1, 0, 0",
    ".popsection",
);

unsafe extern "C" {
    fn __jit_debug_register_code();
    static mut __jit_debug_descriptor: Descriptor;
}

const REGISTER: u32 = 1;
const UNREGISTER: u32 = 2;

#[repr(C)]
struct Descriptor {
    version: u32,
    action: u32,
    relevant: *mut Entry,
    first: *mut Entry,
}

#[repr(C)]
struct Entry {
    next: *mut Entry,
    previous: *mut Entry,
    object: *mut u8,
    size: usize,
}

/// Guards the descriptor and its list.
static LIST: Mutex<()> = Mutex::new(());

/// Keeps a kernel's debug information where gdb can find it.
pub struct Registration(*mut Entry);

/// Announces a kernel that has been mapped at `base`.
pub fn announce(name: &str, object: &Elf, layout: &Layout, base: usize) -> Option<Registration> {
    // `perf record` and `perf stat` set the second for the command that they run.
    if ["FALX_PERF_MAP", "PERF_BUILDID_DIR"]
        .iter()
        .any(|variable| std::env::var_os(variable).is_some())
    {
        // A profile without names is no reason to fail.
        _ = add_to_perf_map(name, object, layout, base);
    }
    object.section_by_name(".debug_info")?;

    // gdb relocates the debug information itself, given where each section is.
    let mut copy = Box::<[u8]>::from(object.data());
    let headers = object.elf_header().e_shoff.get(LittleEndian) as usize;
    for (index, bytes) in layout.sections() {
        type Header = SectionHeader64<LittleEndian>;
        let field = headers + index * size_of::<Header>() + offset_of!(Header, sh_addr);
        *copy.get_mut(field..)?.first_chunk_mut()? = (base + bytes.start).to_le_bytes();
    }
    let _list = LIST.lock().unwrap_or_else(PoisonError::into_inner);
    // SAFETY: the lock is held, and the list's entries live until they are taken out of it.
    unsafe {
        let next = __jit_debug_descriptor.first;
        let entry = Box::into_raw(Box::new(Entry {
            next,
            previous: ptr::null_mut(),
            size: copy.len(),
            object: Box::into_raw(copy).cast(),
        }));
        if let Some(next) = next.as_mut() {
            next.previous = entry;
        }
        __jit_debug_descriptor.first = entry;
        notify(REGISTER, entry);
        Some(Registration(entry))
    }
}

/// # Safety
///
/// [`LIST`] must be locked.
unsafe fn notify(action: u32, entry: *mut Entry) {
    // SAFETY: the caller has the lock, and the function only gives gdb a place to stop.
    unsafe {
        (__jit_debug_descriptor.action, __jit_debug_descriptor.relevant) = (action, entry);
        __jit_debug_register_code();
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        let _list = LIST.lock().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: as in `announce`, which made both boxes.
        unsafe {
            let Entry { next, previous, object, size } = *self.0;
            if let Some(next) = next.as_mut() {
                next.previous = previous;
            }
            match previous.as_mut() {
                Some(previous) => previous.next = next,
                None => __jit_debug_descriptor.first = next,
            }
            notify(UNREGISTER, self.0);
            drop((
                Box::from_raw(ptr::slice_from_raw_parts_mut(object, size)),
                Box::from_raw(self.0),
            ));
        }
    }
}

/// perf looks for the names of generated code in this one place.
fn add_to_perf_map(name: &str, object: &Elf, layout: &Layout, base: usize) -> std::io::Result<()> {
    let is_code = |&(index, _): &(usize, _)| {
        object
            .section_by_index(object::SectionIndex(index))
            .is_ok_and(|section| section.kind() == SectionKind::Text)
    };
    let name = name.replace(char::is_control, " ");
    let lines = layout
        .sections()
        .filter(is_code)
        .map(|(_, bytes)| format!("{:x} {:x} {name}\n", base + bytes.start, bytes.len()));
    let mut options = std::fs::File::options();
    options.append(true).create(true).mode(0o600).custom_flags(libc::O_NOFOLLOW);
    options
        .open(format!("/tmp/perf-{}.map", std::process::id()))?
        .write_all(lines.collect::<String>().as_bytes())
}
