//! What `falx deploy` leaves for the runtime, in the folder of `falx-jit` and in the runtime's own file.

use super::cache::Key;
use falx_image::Document;
use std::path::{Path, PathBuf};
use std::{fs, io};

/// The file that tells this `falx-jit` from others by a hash. Its time would not survive a copy.
pub const IDENTITY: &str = "identity";

/// The section whose one byte is set in a deployed copy of a file that holds the runtime.
pub const MARK_SECTION: &str = ".falxdep";

/// Whether `falx-jit` is beside the runtime's file, whichever install that was built with. Without
/// the mark, a program that lies in a shared folder would run whatever someone has put there.
pub(super) fn is_marked() -> bool {
    #[cfg_attr(target_os = "linux", unsafe(link_section = ".falxdep"))]
    static MARK: u8 = 0;
    // SAFETY: it is a static, which only changes in the file.
    unsafe { (&raw const MARK).read_volatile() != 0 }
}

/// The identity of the `falx-jit` at that path, if it has been deployed.
pub(super) fn identity(jit: &Path) -> Option<[u8; 32]> {
    let text = fs::read_to_string(jit.with_file_name(IDENTITY)).ok()?;
    Some(blake3::Hash::from_hex(text.trim()).ok()?.into())
}

/// The folder of the entries that are shipped with the `falx-jit` at that path.
pub fn cache_folder(jit: &Path) -> PathBuf {
    jit.with_file_name("cache")
}

fn path(jit: &Path, key: &Key) -> PathBuf {
    cache_folder(jit).join(blake3::Hash::from_bytes(*key).to_hex().as_str())
}

/// A shipped entry. It serves every user, since whoever can write it can replace `falx-jit` too.
pub(super) fn entry<T: for<'a> Document<'a>>(jit: &Path, key: &Key) -> Option<T> {
    T::from_bytes(fs::read(path(jit, key)).ok()?.strip_prefix(key)?).ok()
}

/// Ships the entries of the kernel cache in `folder`, and returns how many those are.
pub fn ship(folder: &Path, jit: &Path) -> io::Result<usize> {
    fs::create_dir_all(cache_folder(jit))?;
    let mut count = 0;
    for file in fs::read_dir(folder)? {
        let file = file?.path();
        let bytes = fs::read(&file)?;
        let is_whole = file.extension().is_some_and(|it| it != super::cache::UNFINISHED);
        if let Some(key) = bytes.first_chunk().filter(|_| is_whole) {
            fs::write(path(jit, key), &bytes)?;
            count += 1;
        }
    }
    Ok(count)
}
