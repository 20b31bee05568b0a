//! Keeps processes that meet a kernel at once, such as the ranks of a job, from each lowering it.

use crate::program::cache::{Cache, Key, UNFINISHED};
use std::time::{Duration, Instant};
use std::{fs, io, path::PathBuf};

/// After this, a process that is stopped or stuck holds up no other.
const PATIENCE: Duration = Duration::from_secs(60);

/// A lock on a file beside the entry. The system releases it if the process dies.
pub struct Turn {
    file: fs::File,
    path: PathBuf,
}

impl Turn {
    /// Waits for whoever is making the entry. Without a turn, going on costs only time.
    pub fn take(cache: &Cache, key: &Key, is_wanted: impl Fn() -> bool) -> Option<Self> {
        let path = (cache.max_bytes != 0).then(|| cache.path(key).with_extension(UNFINISHED))?;
        fs::create_dir_all(&cache.folder).ok()?;
        let file = fs::File::options().read(true).append(true).create(true).open(&path).ok()?;
        let start = Instant::now();
        while let Err(error) = set_lock(&file, true) {
            if error.kind() != io::ErrorKind::WouldBlock || start.elapsed() > PATIENCE {
                _ = fs::remove_file(path);
                return None;
            }
            if !is_wanted() {
                return None;
            }
            std::thread::sleep(Duration::from_millis(2));
        }
        Some(Self { file, path })
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.path);
        // Closing is not enough, because a child of `fork` may have the file open too.
        _ = set_lock(&self.file, false);
    }
}

/// Never blocks. `File::try_lock` is newer than the oldest Rust that falx builds with.
#[cfg(unix)]
fn set_lock(file: &fs::File, held: bool) -> io::Result<()> {
    let operation = if held { libc::LOCK_EX | libc::LOCK_NB } else { libc::LOCK_UN };
    // SAFETY: the descriptor is open.
    let status = unsafe { libc::flock(std::os::fd::AsRawFd::as_raw_fd(file), operation) };
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// Other systems have no `falx-jit`.
#[cfg(not(unix))]
fn set_lock(_: &fs::File, _: bool) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
