//! The runtime's locks and atomics. The core's `tests/loom.rs` replaces this module to model `sched`.
//!
//! [`crate::rank`] has their order. No [`Lock`] is held across a `fork`, and no user code runs under one, but for kernels that are
//! sure to end at once.

use crate::fork::Section;
use crate::rank::{self, Held};
use std::cell::{Cell, UnsafeCell};
use std::ops::{Deref, DerefMut};
use std::{marker::PhantomData, ptr::NonNull, time::Duration};

pub use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, AtomicUsize, Ordering, fence};
pub use std::sync::{Arc, Condvar, Mutex};

/// A mutex for state that a forked child inherits.
#[derive(Default)]
pub struct Lock<T, const RANK: u8 = { rank::LEAF }>(SpinLock<T>);

/// Holds a [`Lock`].
pub struct Guard<'a, T, const RANK: u8 = { rank::LEAF }> {
    inner: SpinGuard<'a, T>,
    _held: Held<RANK>,
    _section: Section,
}

impl<T, const RANK: u8> Lock<T, RANK> {
    pub const fn new(value: T) -> Self {
        Self(SpinLock::new(value))
    }

    #[inline]
    #[cfg_attr(debug_assertions, track_caller)]
    pub fn lock(&self) -> Guard<'_, T, RANK> {
        let (_held, _section) = (Held::in_order(), Section::enter());
        Guard { inner: self.0.lock(), _held, _section }
    }

    /// Locks it, unless some thread has. This may be done in any order.
    #[inline]
    pub fn try_lock(&self) -> Option<Guard<'_, T, RANK>> {
        let _section = Section::enter();
        Some(Guard { inner: self.0.try_lock()?, _held: Held::in_any_order(), _section })
    }

    pub fn get_mut(&mut self) -> &mut T {
        self.0.get_mut()
    }
}

impl<T, const RANK: u8> Deref for Guard<'_, T, RANK> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.inner
    }
}

impl<T, const RANK: u8> DerefMut for Guard<'_, T, RANK> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.inner
    }
}

/// A mutex for the state of one command, which a forked child never looks at. It is cheaper than a
/// [`Lock`], and nothing that could hold the user's objects may be dropped under it.
///
/// It has no queue of sleepers, so that unlocking is a plain store: a launch takes several, and
/// atomic operations are most of its cost.
#[derive(Default)]
pub struct SpinLock<T> {
    is_held: AtomicBool,
    value: UnsafeCell<T>,
}

// SAFETY: one thread at a time gets at the value.
unsafe impl<T: Send> Sync for SpinLock<T> {}

/// Holds a [`SpinLock`].
pub struct SpinGuard<'a, T> {
    is_held: &'a AtomicBool,
    value: NonNull<T>,
    _borrow: PhantomData<&'a mut T>,
}

impl<T> SpinLock<T> {
    pub const fn new(value: T) -> Self {
        Self { is_held: AtomicBool::new(false), value: UnsafeCell::new(value) }
    }

    #[inline]
    pub fn lock(&self) -> SpinGuard<'_, T> {
        loop {
            match self.try_lock() {
                Some(guard) => return guard,
                None => wait_while(&self.is_held),
            }
        }
    }

    #[inline]
    fn try_lock(&self) -> Option<SpinGuard<'_, T>> {
        let (is_held, value) = (&self.is_held, NonNull::from(&self.value).cast());
        (!is_held.swap(true, Ordering::Acquire)).then(|| SpinGuard {
            is_held,
            value,
            _borrow: PhantomData,
        })
    }

    pub fn get_mut(&mut self) -> &mut T {
        self.value.get_mut()
    }
}

#[cold]
fn wait_while(is_held: &AtomicBool) {
    for round in (0u64..).take_while(|_| is_held.load(Ordering::Relaxed)) {
        match round {
            0..64 => std::hint::spin_loop(),
            64..96 => std::thread::yield_now(),
            _ => nap(),
        }
    }
}

impl<T> Deref for SpinGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: the lock is held.
        unsafe { self.value.as_ref() }
    }
}

impl<T> DerefMut for SpinGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: the lock is held.
        unsafe { self.value.as_mut() }
    }
}

impl<T> Drop for SpinGuard<'_, T> {
    fn drop(&mut self) {
        self.is_held.store(false, Ordering::Release);
    }
}

/// Excludes other threads from something slow, or that runs the user's code. A `fork` does not wait
/// for it, and a child finds it free.
pub struct Turn<'a>(&'a AtomicUsize);

impl<'a> Turn<'a> {
    /// `holder` is zero, or one more than the generation of the thread whose turn it is.
    pub fn take(holder: &'a AtomicUsize) -> Self {
        let own = crate::fork::generation() + 1;
        while holder.swap(own, Ordering::Acquire) == own {
            nap();
        }
        Self(holder)
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.0.store(0, Ordering::Release);
    }
}

/// Polls `done`, `pauses` apart, for about as long as a few sleeps and wake-ups would take.
///
/// It soon starts to yield, as the thread that it waits for may need this very core. Where yields
/// hand the core to other work for a whole time slice, sleeping is quicker: the thread then does
/// not spin for a while, and for longer each time that it finds the core still crowded. It never yields to
/// a helper that is to get only idle time.
pub fn spin_until(pauses: u32, mut done: impl FnMut() -> bool) -> bool {
    const KEEP_CORE_NS: u64 = 3_000;
    const GIVE_UP_NS: u64 = 100_000;
    const TIME_SLICE_NS: u64 = 700_000;
    const LONGEST_BREAK_NS: u64 = 200_000_000;
    thread_local! {
        /// The end and the length of this thread's last break from spinning.
        static BREAK: Cell<(u64, u64)> = const { Cell::new((0, 0)) };
    }

    let ((break_end, break_length), start) = (BREAK.get(), falx_hal::now());
    while !done() {
        let now = falx_hal::now();
        if now - start > GIVE_UP_NS || now < break_end {
            return false;
        }
        if now - start > KEEP_CORE_NS && !crate::os::has_idle_helper() {
            std::thread::yield_now();
            let back = falx_hal::now();
            if back - now > TIME_SLICE_NS {
                let again = now - break_end < 4 * break_length;
                let length =
                    if again { (4 * break_length).min(LONGEST_BREAK_NS) } else { TIME_SLICE_NS };
                BREAK.set((back + length, length));
            }
        }
        (0..pauses).for_each(|_| std::hint::spin_loop());
    }
    true
}

/// Starts to load a value's cache lines.
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables, reason = "it does nothing there"))]
pub fn prefetch<T>(value: &T) {
    #[cfg(target_arch = "x86_64")]
    for offset in (0..size_of::<T>()).step_by(64) {
        let line = std::ptr::from_ref(value).wrapping_byte_add(offset);
        // SAFETY: a prefetch has no effect, and every x86-64 processor accepts this one.
        unsafe {
            std::arch::asm!("prefetchw [{}]", in(reg) line, options(nostack, readonly, preserves_flags))
        };
    }
}

/// Lets other threads run, in a wait that is too rare to deserve a signal.
pub fn nap() {
    std::thread::sleep(Duration::from_micros(200));
}

/// Pushes onto a list that is pruned only when it is full, which costs constant time on average.
pub fn push_pruning<T>(list: &mut Vec<T>, item: T, keep: impl FnMut(&T) -> bool) {
    if list.len() == list.capacity() {
        list.retain(keep);
        list.reserve(list.len());
    }
    list.push(item);
}
