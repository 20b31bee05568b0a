//! Holds back the exit handlers of the drivers that falx loads, so that their devices work to the end.
//!
//! `exit` runs handlers newest first, so a driver's would run before the destructors of all the static
//! objects that are older than it. Where `libfalx.so` precedes the C library, it sees each
//! registration, and keeps those of a driver's libraries. Those are the libraries that are new to the
//! process and register a handler during a call of an adapter.

use falx_base::process;
use falx_base::sync::{AtomicBool, AtomicUsize, Lock, Ordering};
use falx_base::{fork, os};
use std::{cell::Cell, collections::BTreeSet, ffi::c_void, ops::Range};

/// The arguments of `__cxa_atexit`.
pub struct Handler {
    /// The function.
    pub call: unsafe extern "C" fn(*mut c_void),
    /// The address that it is given.
    pub argument: usize,
    /// An address that stands for its library.
    pub library: usize,
}

struct State {
    /// Oldest first, each with the generation that registered it.
    held: Vec<(Handler, usize)>,
    drivers: BTreeSet<usize>,
    /// The files that were in the process before the latest back end was opened.
    earlier: Vec<Range<usize>>,
}

static STATE: Lock<State> =
    Lock::new(State { held: Vec::new(), drivers: BTreeSet::new(), earlier: Vec::new() });
static IS_HOLDING: AtomicBool = AtomicBool::new(false);
static COUNT: AtomicUsize = AtomicUsize::new(0);

thread_local!(static IS_IN_DRIVER: Cell<bool> = const { Cell::new(false) });

/// Calls an adapter.
#[inline]
pub(crate) fn in_driver<R>(call: impl FnOnce() -> R) -> R {
    struct Leave<'a>(&'a Cell<bool>, bool);
    impl Drop for Leave<'_> {
        fn drop(&mut self) {
            self.0.set(self.1);
        }
    }
    IS_IN_DRIVER.with(|is_in_driver| {
        let _leave = Leave(is_in_driver, is_in_driver.replace(true));
        call()
    })
}

/// Opens a back end, and says whether handlers of its driver have been held back.
pub(crate) fn open<R>(open: impl FnOnce() -> R) -> (R, bool) {
    let earlier = os::loaded_files();
    STATE.lock().earlier = earlier;
    IS_HOLDING.store(process::phase() == process::Phase::Running, Ordering::Relaxed);
    let before = COUNT.load(Ordering::Relaxed);
    (in_driver(open), COUNT.load(Ordering::Relaxed) != before)
}

/// Keeps a handler if it is a driver's, and returns whether it has.
///
/// # Safety
///
/// The handler must be fit to call once, from any thread, until its library is finalized.
pub unsafe fn hold(handler: Handler) -> bool {
    if !IS_HOLDING.load(Ordering::Relaxed) || handler.library == 0 {
        return false;
    }
    let mut state = STATE.lock();
    if IS_IN_DRIVER.get() && !state.earlier.iter().any(|file| file.contains(&handler.library)) {
        state.drivers.insert(handler.library);
    }
    let is_drivers = state.drivers.contains(&handler.library);
    if is_drivers {
        state.held.push((handler, fork::generation()));
        COUNT.fetch_add(1, Ordering::Relaxed);
    }
    is_drivers
}

/// Whether it has handlers of a library.
pub(crate) fn holds_for(library: usize) -> bool {
    COUNT.load(Ordering::Relaxed) != 0 && STATE.lock().drivers.contains(&library)
}

pub(crate) fn is_in_driver() -> bool {
    IS_IN_DRIVER.get()
}

/// Runs the handlers of a library that is being unloaded, or whose turn has come at exit.
pub(crate) fn finalize(library: usize) {
    STATE.lock().drivers.remove(&library);
    run(|handler| handler.library == library);
}

/// Runs all that are held, and holds no more.
pub(crate) fn release() {
    IS_HOLDING.store(false, Ordering::Relaxed);
    in_driver(|| run(|_| true));
}

/// A forked child lacks the threads that its parent's drivers would wait for, so it skips theirs.
fn run(wanted: impl Fn(&Handler) -> bool) {
    let take = || {
        let held = &mut STATE.lock().held;
        held.iter().rposition(|(handler, _)| wanted(handler)).map(|index| held.remove(index))
    };
    while let Some((handler, generation)) = take() {
        if generation == fork::generation() {
            // SAFETY: `hold` requires this, and the handler has left the list.
            unsafe { (handler.call)(std::ptr::with_exposed_provenance_mut(handler.argument)) };
        }
    }
}
