//! The runtime's threads on Unix. `std::thread` would call `dlsym`, which takes the loader's lock.
//!
//! Each thread that ends joins the one that ended before it. So at most one is left unjoined, and
//! joining that one shows that all have left the runtime's code.

use std::cell::Cell;
use std::ffi::{CStr, c_int, c_void};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

static RUNNING: AtomicUsize = AtomicUsize::new(0);
static LAST_TO_END: AtomicUsize = AtomicUsize::new(0);
static ENDING: AtomicBool = AtomicBool::new(false);

/// The signals that a thread raises by its own doing, which are fatal if it blocks them.
const FAULTS: [c_int; 7] = [
    libc::SIGSEGV,
    libc::SIGBUS,
    libc::SIGFPE,
    libc::SIGILL,
    libc::SIGTRAP,
    libc::SIGABRT,
    libc::SIGSYS,
];

thread_local! {
    /// Whether the runtime has started this thread.
    static IS_OWN: Cell<bool> = const { Cell::new(false) };
}

/// Calls `call` with all signals blocked but [`FAULTS`].
pub fn with_signals_blocked<R>(call: impl FnOnce() -> R) -> R {
    struct Restore(libc::sigset_t);
    impl Drop for Restore {
        fn drop(&mut self) {
            // SAFETY: the mask is the one that the thread had.
            unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.0, std::ptr::null_mut()) };
        }
    }
    // SAFETY: both sets are initialised before they are read.
    let _before = unsafe {
        let (mut blocked, mut before) = std::mem::zeroed();
        libc::sigfillset(&mut blocked);
        FAULTS.iter().for_each(|&signal| _ = libc::sigdelset(&mut blocked, signal));
        libc::pthread_sigmask(libc::SIG_BLOCK, &blocked, &mut before);
        Restore(before)
    };
    call()
}

/// Starts a thread, and returns whether it could.
pub fn spawn(name: &'static CStr, body: super::Body) -> bool {
    extern "C" fn start(launch: *mut c_void) -> *mut c_void {
        // SAFETY: `spawn` boxed this pair for this thread.
        let (_name, body) = *unsafe { Box::<(&CStr, super::Body)>::from_raw(launch.cast()) };
        #[cfg(target_os = "linux")]
        // SAFETY: the name is a C string.
        unsafe {
            libc::prctl(libc::PR_SET_NAME, _name.as_ptr())
        };
        IS_OWN.set(true);
        falx_hal::cores::spread_thread();
        body();
        // SAFETY: this has no preconditions.
        join_last(unsafe { libc::pthread_self() } as usize);
        count_out();
        std::ptr::null_mut()
    }
    // The thread is counted first, so that `end_all` either sees it or prevents it.
    RUNNING.fetch_add(1, SeqCst);
    // SAFETY: the attributes are initialised before use, and the box is freed once.
    let started = !ENDING.load(SeqCst)
        && unsafe {
            let (mut thread, mut attributes) = std::mem::zeroed();
            libc::pthread_attr_init(&mut attributes);
            libc::pthread_attr_setstacksize(&mut attributes, super::STACK_BYTES);
            let launch = Box::into_raw(Box::new((name, body)));
            let create = || libc::pthread_create(&mut thread, &attributes, start, launch.cast());
            let started = super::as_parent_of_threads(create) == 0;
            libc::pthread_attr_destroy(&mut attributes);
            if !started {
                drop(Box::from_raw(launch));
            }
            started
        };
    if !started {
        count_out();
    }
    started
}

/// A thread that forks is not counted in the child.
fn count_out() {
    _ = RUNNING.fetch_update(SeqCst, SeqCst, |count| count.checked_sub(1));
}

/// Joins the thread that ended last, and puts `next` in its place.
fn join_last(next: usize) {
    let last = LAST_TO_END.swap(next, SeqCst);
    if last != 0 {
        // SAFETY: the thread is joinable, and the swap gave it to this caller alone.
        unsafe { libc::pthread_join(last as libc::pthread_t, std::ptr::null_mut()) };
    }
}

/// Lets no more threads start, has `stop` end the others, and waits for them while `patient`.
pub(super) fn end_all(stop: fn(), patient: impl Fn() -> bool) {
    ENDING.store(true, SeqCst);
    stop();
    while RUNNING.load(SeqCst) != 0 {
        if !patient() {
            return;
        }
        std::thread::sleep(std::time::Duration::from_micros(50));
    }
    join_last(0);
}

/// Forgets the threads, which a `fork` has left behind.
pub fn forget_threads() {
    super::IDLE_HELPERS.store(0, SeqCst);
    RUNNING.store(0, SeqCst);
    LAST_TO_END.store(0, SeqCst);
    // The child of a host task is the user's process, and must be able to take signals.
    if IS_OWN.get() {
        // SAFETY: a set of zeros is empty.
        unsafe {
            libc::pthread_sigmask(libc::SIG_SETMASK, &std::mem::zeroed(), std::ptr::null_mut())
        };
    }
}
