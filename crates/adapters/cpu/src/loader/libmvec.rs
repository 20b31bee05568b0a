//! glibc's vector maths library.

use std::{collections::BTreeMap, sync::OnceLock};

/// The address of every function, by name. It is empty if the library is missing or too old.
static FUNCTIONS: OnceLock<BTreeMap<String, usize>> = OnceLock::new();

/// Whether kernels may import libmvec's functions.
///
/// The first call takes the system loader's lock, so a worker must not make it. It looks up every
/// function at once, so that loading a program needs no lock.
pub fn has_libmvec() -> bool {
    let functions = FUNCTIONS.get().unwrap_or_else(|| {
        // This stays outside the cell's own lock, for which a library's constructor may wait.
        let functions = open().unwrap_or_default();
        FUNCTIONS.get_or_init(|| functions)
    });
    !functions.is_empty()
}

/// The address of the vector function `name`, once [`has_libmvec`] has found it.
pub fn resolve(name: &str) -> Option<*const ()> {
    FUNCTIONS.get()?.get(name).map(|&address| address as _)
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn open() -> Option<BTreeMap<String, usize>> {
    None
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn open() -> Option<BTreeMap<String, usize>> {
    /// The vector ABI's letter for each instruction set, and the bytes in its registers.
    const REGISTERS: [(char, usize); 4] = [('b', 16), ('c', 32), ('d', 32), ('e', 64)];

    let path = c_library_path()?.with_file_name("libmvec.so.1");
    // SAFETY: this is a part of the C library that the process already runs on.
    let library = unsafe { libloading::Library::new(path) }.ok()?;
    let mut functions = BTreeMap::new();
    for (names, parameters) in falx_image::LIBMVEC.into_iter().zip(["v", "vv"]) {
        for name in names {
            for (isa, bytes) in REGISTERS {
                for (suffix, lanes) in [("", bytes / 8), ("f", bytes / 4)] {
                    let symbol = format!("_ZGV{isa}N{lanes}{parameters}_{name}{suffix}");
                    // SAFETY: only the address is taken.
                    let address = *unsafe { library.get::<usize>(symbol.as_bytes()) }.ok()?;
                    functions.insert(symbol, address);
                }
            }
        }
    }
    // Kernels may run until the very end of the process.
    std::mem::forget(library);
    Some(functions)
}

/// The absolute path of the C library in use. Its libmvec lies beside it, so no search is needed.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn c_library_path() -> Option<&'static std::path::Path> {
    use std::{ffi::CStr, ffi::OsStr, os::unix::ffi::OsStrExt};

    // SAFETY: zeros are a valid `Dl_info`. The version string is a constant of the C library, and
    // the name that `dladdr` gives for it lives as long as that library, which is never unloaded.
    let name = unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        let found = libc::dladdr(libc::gnu_get_libc_version().cast(), &mut info) != 0;
        found.then(|| CStr::from_ptr(info.dli_fname))?
    };
    Some(std::path::Path::new(OsStr::from_bytes(name.to_bytes()))).filter(|path| path.is_absolute())
}
