//! Some threads, and the pool that they serve.
//!
//! Nothing that such a thread does may take the loader's lock, because a library's constructor or
//! destructor may be waiting for it with that lock held.

use crate::sched::{Start, task_pool::TaskPool};
use crate::{fork, os};
use std::ffi::CStr;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering};

/// The pool is made on first use, and anew in a process that has lost its threads.
pub struct ThreadGroup<P> {
    /// With the generation that made it.
    pool: AtomicPtr<(usize, P)>,
    name: &'static CStr,
    /// Whether the system has refused a thread.
    is_short: AtomicBool,
}

impl<P: Sync + 'static> ThreadGroup<P> {
    pub const fn new(name: &'static CStr) -> Self {
        Self { pool: AtomicPtr::new(std::ptr::null_mut()), name, is_short: AtomicBool::new(false) }
    }

    fn current(pool: *mut (usize, P)) -> Option<&'static P> {
        // SAFETY: a pool that has been published is never freed.
        let (generation, pool) = unsafe { pool.as_ref() }?;
        (*generation == fork::generation()).then_some(pool)
    }

    pub fn get(&self) -> Option<&'static P> {
        Self::current(self.pool.load(Ordering::Acquire))
    }

    pub fn get_or(&self, make: impl FnOnce() -> P) -> &'static P {
        let old = self.pool.load(Ordering::Acquire);
        Self::current(old).unwrap_or_else(|| {
            let new = Box::into_raw(Box::new((fork::generation(), make())));
            let published =
                self.pool.compare_exchange(old, new, Ordering::AcqRel, Ordering::Acquire);
            // SAFETY: it was never published.
            published
                .inspect_err(|_| drop(unsafe { Box::from_raw(new) }))
                .map_or_else(Self::current, |_| Self::current(new))
                .expect("a pool has just been published")
        })
    }

    /// Abandons the pool, for the caller to stop.
    pub fn take(&self) -> Option<&'static P> {
        Self::current(self.pool.swap(std::ptr::null_mut(), Ordering::AcqRel))
    }

    /// False in the child of a thread that has forked. Its one thread has nothing to return to.
    pub fn serves(&self, pool: &P) -> bool {
        self.get().is_some_and(|current| std::ptr::eq(current, pool))
    }

    /// Whether a thread that it asks for may never run.
    pub fn may_stall(&self) -> bool {
        !os::THREADS_ALWAYS_START || self.is_short.load(Ordering::Relaxed)
    }

    /// Starts the threads that its pool has asked for.
    pub fn start(
        &self,
        Start(count): Start,
        body: impl FnOnce() + Copy + Send + 'static,
        not_started: impl Fn(),
    ) {
        for _ in 0..count {
            if os::threads_were_killed() || !os::spawn(self.name, Box::new(body)) {
                self.is_short.store(true, Ordering::Relaxed);
                not_started();
            }
        }
    }
}

impl<T: Send + 'static> ThreadGroup<TaskPool<T>> {
    /// Has a thread call `run` for a task. `width` sizes the pool, if that is new.
    pub fn push(&'static self, width: impl FnOnce() -> usize, task: T, run: fn(&TaskPool<T>, T)) {
        let pool = self.get_or(|| TaskPool::new(width()));
        self.staff(pool, pool.push(task), run);
    }

    fn staff(&'static self, pool: &'static TaskPool<T>, start: Start, run: fn(&TaskPool<T>, T)) {
        let serve = move || {
            let mut has_served = false;
            while self.serves(pool)
                && let Some((task, start)) = pool.next(std::mem::replace(&mut has_served, true))
            {
                self.staff(pool, start, run);
                run(pool, task);
            }
        };
        self.start(start, serve, || pool.not_started());
    }
}
