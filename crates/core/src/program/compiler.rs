//! Answers about a kernel, from the cache or else from `falx-jit`.

use super::cache::{self, Cache};
use super::{jit::Jit, registry, turn::Turn};
use crate::device::{Device, error::Result, supervisor};
use falx_base::{fork, os, sync::Lock};
use falx_hal as hal;
use falx_image::jit::{Lowered, Request, Specialisation};
use falx_image::{Document, Kernel, abi::KernelRef, facts::Survey};
use std::{collections::BTreeMap, collections::BTreeSet, time::Duration};

/// `falx-jit` and the cache, as the environment has named them. Only the program's own threads read
/// that, since it may change the environment on them at any time.
#[derive(Clone)]
pub(super) struct Compiler {
    pub jit: Jit,
    pub cache: Option<Cache>,
}

/// What an answer is about.
#[derive(Clone, Copy)]
pub(super) struct Subject<'a> {
    pub reference: &'a KernelRef,
    pub device: &'static Device,
    pub specialisation: &'a Option<Specialisation>,
    /// The kernel's name, if the tools are to hear of it.
    pub name: Option<&'a str>,
    /// Whether the answer is for a launch that has yet to come.
    pub is_guess: bool,
}

/// Answers for launches to come that no cache would take.
static UNKEPT: Lock<BTreeMap<cache::Key, Vec<u8>>> = Lock::new(BTreeMap::new());

impl<'a> Subject<'a> {
    pub fn new(
        reference: &'a KernelRef,
        device: &'static Device,
        specialisation: &'a Option<Specialisation>,
    ) -> Self {
        Self { reference, device, specialisation, name: None, is_guess: false }
    }

    pub fn named(self, kernel: &'a Kernel) -> Self {
        Self { name: Some(&kernel.name), ..self }
    }

    fn with_request<R>(self, look: impl FnOnce(&Request<'_>, &[[u8; 32]]) -> R) -> Result<R> {
        registry::with_request(self.reference, self.device.info.target, self.specialisation, look)
    }
}

impl Compiler {
    pub fn find() -> Result<Self> {
        Ok(Self { jit: Jit::find()?, cache: Cache::from_env()? })
    }

    pub fn in_background(&self, terms: os::Background) -> Option<Self> {
        Some(Self { jit: self.jit.in_background(terms)?, cache: self.cache.clone() })
    }

    pub fn lower(&self, subject: Subject) -> Result<Lowered> {
        self.ask(subject, Jit::lower)
    }

    pub fn survey(&self, subject: Subject) -> Result<Survey> {
        self.ask(subject, Jit::survey)
    }

    /// An entry of the user's cache, or else one that `falx deploy` has shipped.
    pub fn entry<T: for<'a> Document<'a>>(&self, key: &cache::Key) -> Option<T> {
        self.cache.as_ref().and_then(|cache| cache.get(key)).or_else(|| self.jit.shipped(key))
    }

    /// The answer, if the cache has it.
    pub fn cached<T: for<'a> Document<'a>>(&self, subject: Subject) -> Option<T> {
        let start = hal::now();
        let key = self.key::<T>(subject).ok()?;
        let unkept = || T::from_bytes(&UNKEPT.lock().remove(&key)?).ok();
        let answer = self.entry(&key).or_else(unkept)?;
        subject.name.inspect(|name| supervisor().compiled(name, T::NAME, start, true));
        Some(answer)
    }

    fn key<T: for<'a> Document<'a>>(&self, subject: Subject) -> Result<cache::Key> {
        subject.with_request(|request, hashes| self.jit.key::<T>(request, hashes))
    }

    fn ask<T: for<'a> Document<'a>>(
        &self,
        subject: Subject,
        question: fn(&Jit, &[u8]) -> Result<T>,
    ) -> Result<T> {
        if let Some(answer) = self.cached(subject) {
            return Ok(answer);
        }
        let (start, key) = (hal::now(), self.key::<T>(subject)?);
        let is_wanted = || self.jit.is_wanted();
        // Nobody must wait for a compiler that may get no time.
        let _turns = (!self.jit.is_idle()).then(|| {
            let among_threads = Lowering::begin(key, is_wanted);
            (
                self.cache.as_ref().and_then(|cache| Turn::take(cache, &key, is_wanted)),
                among_threads,
            )
        });
        if let Some(answer) = self.cached(subject) {
            return Ok(answer);
        }
        // The key is taken again, as a library that the kernel imports from may have been replaced.
        let (key, request) = subject.with_request(|request, hashes| {
            (self.jit.key::<T>(request, hashes), request.to_bytes())
        })?;
        let answer = question(&self.jit, &request)?;
        subject.name.inspect(|name| supervisor().compiled(name, T::NAME, start, false));
        // A cache that cannot be written costs only time.
        let is_kept = self.cache.as_ref().is_some_and(|cache| cache.put(&key, &answer).is_ok());
        if !is_kept && subject.is_guess {
            UNKEPT.lock().insert(key, answer.to_bytes());
        }
        Ok(answer)
    }
}

/// Keeps many threads that meet a kernel at once from starting a `falx-jit` each.
struct Lowering(cache::Key, usize);

/// What is being lowered, and by which generation of threads.
static LOWERING: Lock<BTreeSet<(cache::Key, usize)>> = Lock::new(BTreeSet::new());

impl Lowering {
    /// Waits for a thread that is lowering the same kernel. It does so only once, because the cache
    /// may not have kept that thread's result.
    fn begin(key: cache::Key, is_wanted: impl Fn() -> bool) -> Option<Self> {
        let entry = (key, fork::generation());
        if LOWERING.lock().insert(entry) {
            return Some(Self(entry.0, entry.1));
        }
        while LOWERING.lock().contains(&entry) && is_wanted() {
            std::thread::sleep(Duration::from_millis(2));
        }
        None
    }
}

impl Drop for Lowering {
    fn drop(&mut self) {
        LOWERING.lock().remove(&(self.0, self.1));
    }
}
