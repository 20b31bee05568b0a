//! glibc's vector maths library, which the precompiled kernels of stored images may import.

use falx_hal::library::{self, Library};
use std::sync::OnceLock;

/// The address of the vector function `name`. Only this takes the system loader's lock.
pub fn resolve(name: &str) -> Option<*const ()> {
    static LIBRARY: OnceLock<&Library> = OnceLock::new();
    if !name.starts_with("_ZGV") {
        return None;
    }
    // It is loaded outside the cell's own lock, for which a library's constructor may wait.
    let library = match LIBRARY.get() {
        Some(library) => library,
        None => {
            // SAFETY: it is a part of the C library.
            let loaded = unsafe { library::load("libmvec.so.1", None) }.ok()?;
            LIBRARY.get_or_init(|| loaded)
        }
    };
    // SAFETY: only the address is taken.
    unsafe { library.get::<*const ()>(name.as_bytes()) }.ok().map(|address| *address)
}
