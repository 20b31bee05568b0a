//! What runs have learnt about the kernels of an image: which variants a program uses, and which code
//! is the fastest for them. The cache keeps one profile for each image.
//!
//! Of processes that change one at the same time, the last to store it wins. That costs only time.

use super::tuning::Search;
use super::{cache, cache::Cache, compiler::Compiler, jit::Jit};
use crate::device::{Device, error::Result};
use falx_base::sync::{AtomicUsize, Lock, Ordering};
use falx_image::{Document, jit::Specialisation};
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, path::Path, sync::OnceLock};

/// With more than this, the variant that was met first is forgotten.
const MAX_RECORDS: usize = 1024;

/// All that is known about an image.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    /// In the order in which they were first launched.
    pub records: Vec<Record>,
}

impl Document<'_> for Profile {
    const NAME: &'static str = "profile of an image";
    const MAGIC: [u8; 8] = *b"FALXPRO\0";
    const EXTENSION: &'static str = cache::PROFILE;
    const VERSION: u32 = 1;

    fn validate(&self) -> std::result::Result<(), &'static str> {
        self.records.iter().flat_map(|record| &record.searches).try_for_each(Search::validate)
    }
}

/// One variant of a kernel, on one model of device.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    /// The kernel's index in its image.
    pub kernel: u32,
    /// The device's name and target.
    pub device: String,
    /// What the variant is for.
    pub specialisation: Option<Specialisation>,
}

/// What is known about a variant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// Which it is.
    pub identity: Identity,
    /// Stands for the program that has launched it last, if it did so in its latest run.
    user: Option<u64>,
    /// One for each class of sizes that has taken a noticeable time.
    pub searches: Vec<Search>,
}

/// A profile that this process has read.
struct Open {
    compiler: Compiler,
    profile: Profile,
    /// What the cache had, or has been given.
    stored: Profile,
}

static OPEN: Lock<BTreeMap<[u8; 32], Open>> = Lock::new(BTreeMap::new());

pub(super) fn device_name(device: &Device) -> String {
    format!("{} ({})", device.info.name, device.info.target)
}

fn this_program() -> u64 {
    static HASH: OnceLock<u64> = OnceLock::new();
    *HASH.get_or_init(|| {
        let path = std::env::current_exe().unwrap_or_default();
        let hash = blake3::hash(path.as_os_str().as_encoded_bytes());
        u64::from_le_bytes(*hash.as_bytes().first_chunk().expect("a hash has 32 bytes"))
    })
}

/// What the cache has about the image with this checksum, as compiled by the `falx-jit` at a path.
pub fn stored(jit: &Path, image: &[u8; 32]) -> Result<Profile> {
    Ok(read(&Compiler { jit: Jit::at(jit.to_owned())?, cache: Cache::from_env()? }, image))
}

fn read(compiler: &Compiler, image: &[u8; 32]) -> Profile {
    let key = compiler.jit.key_of_image::<Profile>(image);
    compiler.entry(&key).unwrap_or_default()
}

fn with<R>(compiler: &Compiler, image: &[u8; 32], look: impl FnOnce(&mut Profile) -> R) -> R {
    let is_open = OPEN.lock().contains_key(image);
    let stored = if is_open { Profile::default() } else { read(compiler, image) };
    let new = || Open { compiler: compiler.clone(), profile: stored.clone(), stored };
    look(&mut OPEN.lock().entry(*image).or_insert_with(new).profile)
}

/// A variant's place in its image's profile.
pub(super) struct Place<'a> {
    pub compiler: &'a Compiler,
    pub image: &'a [u8; 32],
    pub identity: Identity,
}

impl Place<'_> {
    pub fn searches(&self) -> Vec<Search> {
        with(self.compiler, self.image, |profile| {
            let record = profile.records.iter().find(|record| record.identity == self.identity);
            record.map(|record| record.searches.clone()).unwrap_or_default()
        })
    }

    /// Notes that this program launches the variant.
    pub fn note_use(self) {
        let user = this_program();
        self.change(|record| record.user = Some(user));
    }

    pub fn note_search(self, search: Search) {
        self.change(|record| {
            match record.searches.iter_mut().find(|own| own.size_class == search.size_class) {
                Some(own) => *own = search,
                None => record.searches.push(search),
            }
        });
    }

    fn change(self, change: impl FnOnce(&mut Record)) {
        let Self { compiler, image, identity } = self;
        with(compiler, image, |Profile { records }| {
            match records.iter_mut().find(|record| record.identity == identity) {
                Some(record) => change(record),
                None => {
                    let mut record = Record { identity, user: None, searches: Vec::new() };
                    change(&mut record);
                    records.push(record);
                    records.drain(..records.len().saturating_sub(MAX_RECORDS));
                }
            }
        });
    }
}

/// The variants that this program launched on `device` in its last run. They are off that list until
/// they are launched again.
pub(super) fn take_used(compiler: &Compiler, image: &[u8; 32], device: &Device) -> Vec<Identity> {
    let (user, device) = (this_program(), device_name(device));
    with(compiler, image, |profile| {
        let own = profile.records.iter_mut().filter(|record| record.identity.device == device);
        let take = |record: &mut Record| {
            record.user.take_if(|own| *own == user).map(|_| record.identity.clone())
        };
        own.filter_map(take).collect()
    })
}

/// Writes the profiles that have changed to the cache.
pub(super) fn save() {
    let mut changed = Vec::new();
    for (image, open) in OPEN.lock().iter_mut().filter(|(_, open)| open.profile != open.stored) {
        open.stored = open.profile.clone();
        changed.push((*image, open.compiler.clone(), open.profile.clone()));
    }
    for (image, Compiler { jit, cache }, profile) in changed {
        // Its kernels have gone with a folder that has been removed.
        cache
            .filter(|cache| cache.folder.exists())
            .inspect(|cache| _ = cache.put(&jit.key_of_image::<Profile>(&image), &profile));
    }
}

/// The same at the first call, the second, the fourth and so on. So a program that ends abruptly leaves at
/// least half of its new variants on record, and writing takes time in line with their number.
pub(super) fn save_now_and_then() {
    static CALLS: AtomicUsize = AtomicUsize::new(1);
    if CALLS.fetch_add(1, Ordering::Relaxed).is_power_of_two() {
        save();
    }
}

/// Lets go of all that has been read.
pub(crate) fn clear() {
    OPEN.lock().clear();
}
