//! Keeps the runtime's state whole in a process that loses its other threads.
//!
//! Every [`crate::sync::Lock`] is held inside a [`Section`], and `fork` waits until no thread is in
//! one. That is soon, because no user code runs there. The child then starts a new *generation*:
//! commands and drivers of an older one are never touched again, and the pools are made anew.

use crate::os;
use crate::sync::{AtomicBool, AtomicUsize, Ordering, nap};
use std::cell::Cell;

/// Counts the threads that are in a section. Threads are spread over many, so that they rarely
/// share a cache line.
#[repr(align(128))]
struct Counter(AtomicUsize);

static INSIDE: [Counter; 64] = [const { Counter(AtomicUsize::new(0)) }; 64];
static FORKING: AtomicBool = AtomicBool::new(false);
static GENERATION: AtomicUsize = AtomicUsize::new(0);

type Deferred = Vec<Box<dyn FnOnce()>>;

/// It has no destructor, because registering one would take the loader's lock.
struct Thread {
    depth: Cell<u32>,
    deferred: Cell<*mut Deferred>,
}

thread_local! {
    static THREAD: Thread = const { Thread { depth: Cell::new(0), deferred: Cell::new(std::ptr::null_mut()) } };
}

impl Thread {
    #[cold]
    fn run_deferred(&self) {
        let deferred = self.deferred.replace(std::ptr::null_mut());
        // SAFETY: `outside_locks` boxed it, and it has just been taken from its one owner.
        unsafe { Box::from_raw(deferred) }.into_iter().for_each(|call| call());
    }

    #[inline]
    fn counter(&self) -> &'static AtomicUsize {
        let hash = (std::ptr::from_ref(self).addr() as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        &INSIDE[(hash >> 58) as usize].0
    }
}

/// A stretch of code that no `fork` interrupts. Sections nest.
pub struct Section(*const Thread);

impl Section {
    #[inline]
    pub fn enter() -> Self {
        THREAD.with(|thread| {
            if thread.depth.replace(thread.depth.get() + 1) == 0 {
                thread.counter().fetch_add(1, Ordering::SeqCst);
                while FORKING.load(Ordering::SeqCst) {
                    thread.counter().fetch_sub(1, Ordering::SeqCst);
                    nap();
                    thread.counter().fetch_add(1, Ordering::SeqCst);
                }
            }
            Self(thread)
        })
    }
}

impl Drop for Section {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: a section cannot leave its thread, whose state outlives it.
        let thread = unsafe { &*self.0 };
        if thread.depth.replace(thread.depth.get() - 1) == 1 {
            thread.counter().fetch_sub(1, Ordering::Release);
            if !thread.deferred.get().is_null() {
                thread.run_deferred();
            }
        }
    }
}

/// Calls user code now or, if this thread holds a lock, as soon as it holds none.
pub fn outside_locks(call: impl FnOnce() + 'static) {
    THREAD.with(|thread| {
        if thread.depth.get() == 0 {
            return call();
        }
        if thread.deferred.get().is_null() {
            thread.deferred.set(Box::into_raw(Box::default()));
        }
        // SAFETY: the list is this thread's, and nothing else refers to it now.
        unsafe { &mut *thread.deferred.get() }.push(Box::new(call));
    });
}

/// How many times this process and its ancestors have lost their threads.
#[inline]
pub fn generation() -> usize {
    GENERATION.load(Ordering::Relaxed)
}

pub(super) fn no_lock_is_held() -> bool {
    INSIDE.iter().all(|counter| counter.0.load(Ordering::SeqCst) == 0)
}

/// Starts a new generation. The calling thread is the only one.
pub(super) fn leave_threads_behind() {
    GENERATION.fetch_add(1, Ordering::Relaxed);
    INSIDE.iter().for_each(|counter| counter.0.store(0, Ordering::Relaxed));

    os::forget_threads();
    FORKING.store(false, Ordering::SeqCst);
}

/// Has every `fork` wait for the sections, and start a generation in the child.
pub fn watch() {
    extern "C" fn before() {
        while FORKING.swap(true, Ordering::SeqCst) {
            nap();
        }
        while !no_lock_is_held() {
            nap();
        }
    }
    extern "C" fn in_parent() {
        FORKING.store(false, Ordering::SeqCst);
    }
    extern "C" fn in_child() {
        leave_threads_behind();
    }
    os::at_fork(before, in_parent, in_child);
}
