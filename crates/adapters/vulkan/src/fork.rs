//! Keeps a forked child from running the destructors of the drivers' libraries. NVIDIA's take apart
//! what the child still shares with its parent, whose kernels then give wrong results.
//!
//! The core holds back only what a driver registers with `atexit`. The loader finds these destructors
//! in each library's dynamic section, so the child changes its own copy of that.

use std::ffi::{CStr, CString, c_int, c_void};
use std::sync::OnceLock;

const DT_NULL: usize = 0;
const DT_FINI: usize = 13;
const DT_FINI_ARRAYSZ: usize = 28;

/// Addresses in dynamic sections, each with the word that a child puts there.
static CHANGES: OnceLock<Vec<(usize, usize)>> = OnceLock::new();

#[derive(PartialEq)]
struct Library {
    name: CString,
    /// What the addresses in it count from.
    base: usize,
    dynamic: usize,
}

fn libraries() -> Vec<Library> {
    unsafe extern "C" fn add(info: *mut libc::dl_phdr_info, _: usize, all: *mut c_void) -> c_int {
        // SAFETY: the loader describes a library that stays meanwhile, and `all` is the list below.
        unsafe {
            let (info, all) = (&*info, &mut *all.cast::<Vec<Library>>());
            let headers = std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into());
            let dynamic = headers.iter().find(|header| header.p_type == libc::PT_DYNAMIC);
            let (name, base) = (CStr::from_ptr(info.dlpi_name).into(), info.dlpi_addr as usize);
            all.extend(dynamic.map(|own| Library {
                name,
                base,
                dynamic: base + own.p_vaddr as usize,
            }));
        }
        0
    }
    let mut all = Vec::new();
    // SAFETY: `add` takes the list for what it is.
    unsafe { libc::dl_iterate_phdr(Some(add), (&raw mut all).cast()) };
    all
}

impl Library {
    /// Keeps it loaded for good, unless it has gone already.
    fn pin(&self) -> bool {
        let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE;
        // SAFETY: the name is a C string, and nothing new is loaded.
        !unsafe { libc::dlopen(self.name.as_ptr(), flags) }.is_null()
    }

    /// It is pinned.
    fn changes(&self) -> Vec<(usize, usize)> {
        extern "C" fn nothing() {}
        let entries = (self.dynamic..).step_by(2 * size_of::<usize>()).map(|at| {
            // SAFETY: the section is pairs of a tag and a value, up to the tag `DT_NULL`.
            (unsafe { *std::ptr::with_exposed_provenance::<usize>(at) }, at + size_of::<usize>())
        });
        let change = |(tag, at)| match tag {
            DT_FINI => Some((at, (nothing as *const () as usize).wrapping_sub(self.base))),
            DT_FINI_ARRAYSZ => Some((at, 0)),
            _ => None,
        };
        entries.take_while(|entry| entry.0 != DT_NULL).filter_map(change).collect()
    }
}

/// Runs `open`, and takes the libraries that it has brought into the process for the drivers'.
pub fn with_drivers<R>(open: impl FnOnce() -> R) -> R {
    let (before, opened) = (libraries(), open());
    let new = libraries().into_iter().filter(|library| !before.contains(library) && library.pin());
    let changes: Vec<_> = new.flat_map(|library| library.changes()).collect();
    if !changes.is_empty() && CHANGES.set(changes).is_ok() {
        // SAFETY: the handler is fit for a child, and the C library forgets it if this one is unloaded.
        unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
    }
    opened
}

extern "C" fn in_child() {
    for &(at, word) in CHANGES.get().into_iter().flatten() {
        // SAFETY: the word is in the data of a library that stays, and the child has no other thread.
        unsafe {
            let page = libc::getauxval(libc::AT_PAGESZ) as usize;
            let start = std::ptr::with_exposed_provenance_mut(at & !(page - 1));
            if libc::mprotect(start, page, libc::PROT_READ | libc::PROT_WRITE) == 0 {
                *std::ptr::with_exposed_provenance_mut(at) = word;
            }
        }
    }
}
