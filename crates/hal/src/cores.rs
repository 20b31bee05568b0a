//! The cores that the process was given.
//!
//! A thread's affinity mask does not tell: programs pin their threads, and OpenMP pins the main one
//! before `main`. So these are the cores of the first thread that asks, of the main thread, and of
//! OpenMP's places.

use std::num::NonZero;

/// How many threads can run at once, within any quota. The first call may take the loader's lock.
pub fn count() -> usize {
    system::with_all(|| std::thread::available_parallelism().map_or(1, NonZero::get))
}

pub use system::{current, leave, spread_thread};

#[cfg(not(target_os = "linux"))]
mod system {
    pub fn with_all<R>(call: impl FnOnce() -> R) -> R {
        call()
    }

    /// Does nothing, as a new thread here starts with the whole process's cores.
    pub fn spread_thread() {}

    /// The core that the calling thread is on, which is not known here.
    pub fn current() -> Option<usize> {
        None
    }

    /// Does nothing.
    pub fn leave(_core: usize) {}
}

#[cfg(target_os = "linux")]
mod system {
    use std::ffi::{c_int, c_ulong};
    use std::sync::atomic::{AtomicPtr, Ordering};

    /// Room for the 8192 cores that Linux allows, which `cpu_set_t` lacks.
    #[derive(Clone, Copy)]
    struct Mask([c_ulong; WORDS]);

    const WORDS: usize = 8192 / c_ulong::BITS as usize;

    /// The id of the process whose cores have been found, and those.
    static FOUND: AtomicPtr<(u32, Mask)> = AtomicPtr::new(std::ptr::null_mut());

    impl Mask {
        fn of(thread: libc::pid_t) -> Self {
            let mut mask = Self([0; WORDS]);
            // SAFETY: the pointer and the size describe `mask`.
            unsafe { libc::sched_getaffinity(thread, size_of::<Self>(), (&raw mut mask).cast()) };
            mask
        }

        /// Gives the calling thread these cores, or those of them that the system allows.
        fn apply(&self) {
            // SAFETY: the pointer and the size describe `self`.
            unsafe {
                libc::sched_setaffinity(0, size_of::<Self>(), std::ptr::from_ref(self).cast())
            };
        }

        fn remove(&mut self, core: usize) {
            let bits = c_ulong::BITS as usize;
            self.0.get_mut(core / bits).into_iter().for_each(|word| *word &= !(1 << (core % bits)));
        }

        fn add(&mut self, core: usize) {
            let bits = c_ulong::BITS as usize;
            self.0.get_mut(core / bits).into_iter().for_each(|word| *word |= 1 << (core % bits));
        }
    }

    fn found() -> Option<&'static (u32, Mask)> {
        // SAFETY: what has been published is never freed.
        unsafe { FOUND.load(Ordering::Acquire).as_ref() }
    }

    /// A forked child has cores of its own: a pool's worker is often pinned as it starts.
    fn own() -> Option<&'static Mask> {
        found().filter(|found| found.0 == std::process::id()).map(|found| &found.1)
    }

    fn find() -> &'static Mask {
        let (mut mask, main) = (Mask::of(0), Mask::of(std::process::id() as libc::pid_t));
        mask.0.iter_mut().zip(main.0).for_each(|(word, more)| *word |= more);
        if found().is_none() {
            openmp_places().into_iter().for_each(|core| mask.add(core as usize));
        }
        let found = Box::leak(Box::new((std::process::id(), mask)));
        FOUND.store(found, Ordering::Release);
        &found.1
    }

    /// The cores that OpenMP binds its threads to. Asking starts its runtime, so it is not asked
    /// unless it has been told to bind.
    fn openmp_places() -> Vec<c_int> {
        const VARIABLES: [&str; 4] =
            ["OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY"];
        const LIBRARIES: [&str; 3] = ["libgomp", "libomp", "libiomp5"];
        if VARIABLES.iter().all(|name| std::env::var_os(name).is_none()) {
            return Vec::new();
        }
        let places = |library: crate::library::Library| {
            // SAFETY: these are OpenMP's functions, and each list has the size that it names.
            unsafe {
                let count = library.get::<extern "C" fn() -> c_int>(b"omp_get_num_places").ok()?;
                let size = library
                    .get::<extern "C" fn(c_int) -> c_int>(b"omp_get_place_num_procs")
                    .ok()?;
                let list = library
                    .get::<extern "C" fn(c_int, *mut c_int)>(b"omp_get_place_proc_ids")
                    .ok()?;
                let cores = |place| {
                    let mut cores = vec![0; size(place).max(0) as usize];
                    list(place, cores.as_mut_ptr());
                    cores
                };
                Some((0..count()).flat_map(cores).collect::<Vec<_>>())
            }
        };
        LIBRARIES
            .into_iter()
            .filter_map(crate::library::loaded)
            .filter_map(places)
            .flatten()
            .collect()
    }

    pub fn with_all<R>(call: impl FnOnce() -> R) -> R {
        let (all, before) = (own().unwrap_or_else(find), Mask::of(0));
        if all.0 == before.0 {
            return call();
        }
        all.apply();
        let result = call();
        before.apply();
        result
    }

    /// The core that the calling thread is on.
    #[inline]
    pub fn current() -> Option<usize> {
        // SAFETY: this has no preconditions.
        unsafe { libc::sched_getcpu() }.try_into().ok()
    }

    /// Moves the calling thread to another of its cores, if it has any, and leaves it free to come back.
    pub fn leave(core: usize) {
        let before = Mask::of(0);
        let mut others = before;
        others.remove(core);
        others.apply();
        before.apply();
    }

    /// Lets a new thread run on all the cores, whichever thread has started it.
    pub fn spread_thread() {
        own().inspect(|mask| mask.apply());
    }
}
