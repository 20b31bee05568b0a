//! The kernel cache on disk.
//!
//! An entry is addressed by a hash of all that went into it, written by rename and checked on read.
//! So any number of processes can share the folder, and whatever happens to it costs only time.
//! Entries are code, so one that another user could have written is never used.

use crate::device::error::{Errc, Result};
use falx_base::os;
use falx_image::{Document, jit::Lowered};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};
use std::{fs, io, io::Read, io::Write};

/// The hash that addresses an entry.
pub type Key = [u8; 32];

const DEFAULT_MAX_BYTES: u64 = 1 << 30;
const ENTRY: &str = Lowered::EXTENSION;
/// What is known about kernels is not counted among them.
pub(super) const PROFILE: &str = "profile";
pub(super) const UNFINISHED: &str = "partial";
/// How old an entry's time must be before a hit renews it.
const RENEW_AFTER: Duration = Duration::from_secs(3600);

/// A cache folder.
#[derive(Clone, Debug)]
pub struct Cache {
    /// Where it is.
    pub folder: PathBuf,
    /// How large it may grow. With zero, nothing is kept.
    pub max_bytes: u64,
}

/// How much a cache holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// The number of entries, not counting profiles.
    pub entries: usize,
    /// The size of all its files.
    pub bytes: u64,
}

struct File {
    used: SystemTime,
    bytes: u64,
    path: PathBuf,
}

impl Cache {
    /// The cache that `FALX_CACHE_DIR` and `FALX_CACHE_MAX_SIZE` describe, or `None` if the user has
    /// no folder for one. DPC++'s `SYCL_CACHE_*` variables count where those are not set.
    pub fn from_env() -> Result<Option<Self>> {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        let max_bytes = variable("FALX_CACHE_MAX_SIZE").map_or_else(size_for_dpcpp, |text| {
            text.to_str().and_then(parse_size).ok_or_else(|| {
                Errc::Invalid.because(format!(
                    "FALX_CACHE_MAX_SIZE is `{}`; give a number of bytes, or one with K, M or G after it",
                    text.display()
                ))
            })
        })?;
        let folder = variable("FALX_CACHE_DIR")
            .or_else(|| variable("SYCL_CACHE_DIR"))
            .map(PathBuf::from)
            .or_else(|| Some(os::cache_folder()?.join("falx")));
        // The program may change its working directory while the cache is in use.
        let folder = folder.and_then(|folder| std::path::absolute(folder).ok());
        Ok(folder.map(|folder| Self { folder, max_bytes }))
    }

    pub(super) fn path(&self, key: &Key) -> PathBuf {
        // Users who share a folder have entries of their own, as none can use or replace another's.
        let name = blake3::keyed_hash(key, &os::user_id().to_le_bytes()).to_hex();
        self.folder.join(name.as_str()).with_extension(ENTRY)
    }

    fn path_of<'a, T: Document<'a>>(&self, key: &Key) -> PathBuf {
        self.path(key).with_extension(T::EXTENSION)
    }

    /// The cache of precompiled headers that `FALX_HEADER_CACHE` names, unless that is `off`.
    pub fn for_headers(max_bytes: u64) -> Option<Self> {
        let folder = match std::env::var_os("FALX_HEADER_CACHE").filter(|value| !value.is_empty()) {
            Some(value) if value.eq_ignore_ascii_case("off") => return None,
            Some(folder) => folder.into(),
            None => os::cache_folder()?.join("falx-headers"),
        };
        Some(Self { folder, max_bytes })
    }

    /// The entry for `key`, if it is there and whole, and only this user could have written it.
    pub fn get<T: for<'a> Document<'a>>(&self, key: &Key) -> Option<T> {
        let path = self.path_of::<T>(key);
        // The open file is what is judged, so it cannot be swapped for another meanwhile.
        let mut opened = os::open_without_blocking(&path).ok()?;
        let file = opened.metadata().ok()?;
        if !file.is_file() || file.len() > self.max_bytes || !os::is_private(&file) {
            return None;
        }
        let mut bytes = Vec::new();
        opened.read_to_end(&mut bytes).ok()?;
        let entry = T::from_bytes(bytes.strip_prefix(key)?).ok()?;
        if file.modified().is_ok_and(|time| time.elapsed().is_ok_and(|age| age > RENEW_AFTER)) {
            _ = fs::File::options()
                .append(true)
                .open(path)
                .and_then(|file| file.set_modified(SystemTime::now()));
        }
        Some(entry)
    }

    /// Adds an entry, and makes room by removing those that were used longest ago.
    pub fn put<'a, T: Document<'a>>(&self, key: &Key, entry: &T) -> io::Result<()> {
        static WRITES: AtomicU64 = AtomicU64::new(0);
        let bytes = [&key[..], &entry.to_bytes()].concat();
        if bytes.len() as u64 > self.max_bytes.min(os::max_file_bytes()) {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        fs::create_dir_all(&self.folder)?;
        let (path, write) = (self.path_of::<T>(key), WRITES.fetch_add(1, Ordering::Relaxed));
        let unfinished =
            path.with_extension(format!("{}-{write}.{UNFINISHED}", std::process::id()));
        let written = os::create_private(&unfinished)
            .and_then(|mut file| file.write_all(&bytes))
            .and_then(|()| fs::rename(&unfinished, &path));
        written.inspect_err(|_| _ = fs::remove_file(&unfinished))?;

        // Listing a large cache takes longer than compiling a kernel. Each entry has it listed with
        // a chance, drawn from its key, that comes to once for every 64th of the limit written.
        let draw = u64::from_le_bytes(*key.first_chunk().expect("a key has 32 bytes"));
        if draw % (self.max_bytes / 64).max(1) < bytes.len() as u64 {
            self.trim(&path)
        } else {
            Ok(())
        }
    }

    fn trim(&self, newest: &Path) -> io::Result<()> {
        let mut files = self.files()?;
        files.sort_by_key(|file| (file.path == newest, file.used));
        let mut total: u64 = files.iter().map(|file| file.bytes).sum();
        // The margin is for what is written before the next listing.
        let goal = self.max_bytes - self.max_bytes / 8;
        for file in files.iter().filter(|file| file.path != newest) {
            if total <= goal {
                break;
            }
            _ = fs::remove_file(&file.path);
            total -= file.bytes;
        }
        Ok(())
    }

    /// The cache's own files. The folder is the user's choice, and may hold others.
    fn files(&self) -> io::Result<Vec<File>> {
        let entries = match fs::read_dir(&self.folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            other => other?,
        };
        let describe = |entry: fs::DirEntry| {
            let (path, name) = (entry.path(), entry.file_name());
            let (hash, _) = name.to_str()?.split_once('.')?;
            let ours = blake3::Hash::from_hex(hash).is_ok()
                && [ENTRY, PROFILE, UNFINISHED].contains(&path.extension()?.to_str()?);
            let file = entry.metadata().ok().filter(|_| ours)?;
            Some(File { used: file.modified().ok()?, bytes: file.len(), path })
        };
        Ok(entries.flatten().filter_map(describe).collect())
    }

    /// How much it holds.
    pub fn usage(&self) -> io::Result<Usage> {
        let files = self.files()?;
        let entries =
            files.iter().filter(|file| file.path.extension() != Some(PROFILE.as_ref())).count();
        Ok(Usage { entries, bytes: files.iter().map(|file| file.bytes).sum() })
    }

    /// Removes every entry and nothing else, and says how much that was.
    pub fn clear(&self) -> io::Result<Usage> {
        let usage = self.usage()?;
        for file in self.files()? {
            match fs::remove_file(file.path) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
                _ => {}
            }
        }
        Ok(usage)
    }
}

/// The limit that DPC++'s variables set. Its size is in megabytes, and zero means no limit.
fn size_for_dpcpp() -> Result<u64> {
    let read = |name, most: u64, remedy| {
        let text = std::env::var_os(name).filter(|text| !text.is_empty())?;
        let number = text.to_string_lossy().trim().parse().ok().filter(|&number| number <= most);
        let bad = || Errc::Invalid.because(format!("{name} is `{}`; {remedy}", text.display()));
        Some(number.ok_or_else(bad))
    };
    let persistent = read("SYCL_CACHE_PERSISTENT", 1, "use 0 or 1").transpose()?;
    let megabytes =
        read("SYCL_CACHE_MAX_SIZE", u64::MAX, "give a number of megabytes").transpose()?;
    Ok(match (persistent, megabytes) {
        (Some(0), _) => 0,
        (_, None) => DEFAULT_MAX_BYTES,
        (_, Some(0)) => u64::MAX,
        (_, Some(megabytes)) => megabytes.saturating_mul(1 << 20),
    })
}

/// Reads sizes such as `4096`, `512M` and `2 GiB`.
fn parse_size(text: &str) -> Option<u64> {
    parse_size::Config::new().with_binary().parse_size(text.trim()).ok()
}

/// What a device's own driver has made of a kernel.
#[derive(serde::Serialize, serde::Deserialize)]
struct DriverCode(Vec<u8>);

impl Document<'_> for DriverCode {
    const NAME: &'static str = "kernel that a driver has compiled";
    const MAGIC: [u8; 8] = *b"FALXDRV\0";
    const VERSION: u32 = 1;
}

impl DriverCode {
    fn key(parts: &[&[u8]]) -> Key {
        let mut hasher = blake3::Hasher::new();
        for part in [&Self::MAGIC[..]].iter().chain(parts) {
            hasher.update(&part.len().to_le_bytes()).update(part);
        }
        hasher.finalize().into()
    }
}

impl falx_hal::DriverCache for Cache {
    fn get(&self, key: &[&[u8]]) -> Option<Vec<u8>> {
        self.get(&DriverCode::key(key)).map(|DriverCode(code)| code)
    }

    fn put(&self, key: &[&[u8]], code: Vec<u8>) {
        _ = self.put(&DriverCode::key(key), &DriverCode(code));
    }

    fn for_later(&self) -> Option<Box<dyn falx_hal::DriverCache>> {
        Some(Box::new(self.clone()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use falx_image::{Binary, jit::Lowered};

    fn entry(n: u8) -> (Key, Lowered) {
        let binary = Binary { code: vec![n; 1000], sub_group_size: 1, ..Binary::default() };
        (blake3::hash(&[n]).into(), Lowered { binary, choices: Vec::new() })
    }

    fn cache(max_bytes: u64) -> (tempfile::TempDir, Cache) {
        let home = tempfile::tempdir().unwrap();
        let folder = home.path().join("a cache");
        (home, Cache { folder, max_bytes })
    }

    #[test]
    fn an_entry_that_is_cut_short_altered_or_misplaced_is_a_miss_and_can_be_replaced() {
        let (_home, cache) = cache(1 << 20);
        let ((key, binary), (other_key, other)) = (entry(1), entry(2));
        cache.put(&key, &binary).unwrap();
        cache.put(&other_key, &other).unwrap();
        let whole = fs::read(cache.path(&key)).unwrap();
        let mut altered = whole.clone();
        altered[500] ^= 1;
        for damaged in
            [whole[..600].to_vec(), Vec::new(), altered, fs::read(cache.path(&other_key)).unwrap()]
        {
            fs::write(cache.path(&key), damaged).unwrap();
            assert_eq!(cache.get::<Lowered>(&key), None);
            cache.put(&key, &binary).unwrap();
            assert_eq!(cache.get(&key).as_ref(), Some(&binary));
        }
    }

    #[cfg(unix)]
    #[test]
    fn an_entry_that_another_user_could_have_written_is_a_miss() {
        use std::os::unix::fs::{PermissionsExt, chown};
        let (_home, cache) = cache(1 << 20);
        let (key, binary) = entry(1);
        for mode in [0o620, 0o602] {
            cache.put(&key, &binary).unwrap();
            assert!(cache.get::<Lowered>(&key).is_some());
            fs::set_permissions(cache.path(&key), fs::Permissions::from_mode(mode)).unwrap();
            assert_eq!(cache.get::<Lowered>(&key), None);
        }
        cache.put(&key, &binary).unwrap();
        // Only root can give a file away.
        let is_given_away = chown(cache.path(&key), Some(os::user_id() + 1), None).is_ok();
        assert_eq!(cache.get::<Lowered>(&key).is_none(), is_given_away);
    }

    #[test]
    fn it_stays_within_its_limit_and_keeps_the_newest() {
        let (_home, cache) = cache(10_000);
        for (key, binary) in (0..40).map(entry) {
            cache.put(&key, &binary).unwrap();
            assert!(cache.usage().unwrap().bytes <= 10_000);
            assert!(cache.get::<Lowered>(&key).is_some());
        }
        assert!(cache.usage().unwrap().entries > 4);
    }

    #[test]
    fn a_write_that_fails_leaves_nothing_behind() {
        let (_home, cache) = cache(1 << 20);
        let (key, binary) = entry(1);
        fs::create_dir_all(cache.path(&key).join("in the way")).unwrap();
        assert!(cache.put(&key, &binary).is_err());
        assert_eq!(cache.get::<Lowered>(&key), None);
        assert_eq!(fs::read_dir(&cache.folder).unwrap().count(), 1);
    }

    #[test]
    fn clearing_removes_only_its_own_files() {
        let (_home, cache) = cache(1 << 20);
        assert_eq!(cache.clear().unwrap(), Usage::default());
        let (key, binary) = entry(1);
        cache.put(&key, &binary).unwrap();
        fs::write(cache.folder.join("linux.kernel"), "the user's").unwrap();
        assert_eq!(cache.clear().unwrap().entries, 1);
        assert_eq!(fs::read_dir(&cache.folder).unwrap().count(), 1);
    }

    #[test]
    fn sizes_take_units_in_any_case() {
        let sizes = ["0", "4096", "3k", "2 GiB", "1.5G", "-1", "M", "99999999999G"].map(parse_size);
        assert_eq!(
            sizes,
            [Some(0), Some(4096), Some(3072), Some(2 << 30), Some(3 << 29), None, None, None]
        );
    }
}
