//! Turns the panics of kernels and host tasks that run as code of this program into errors.

use crate::ErrorKind;
use crate::failure::lock;
use crate::outcome::Outcome;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{cell::Cell, ptr::NonNull};

/// Runs a kernel of this name, or else a host task. Its panic becomes the command's failure.
pub(crate) fn guard(outcome: &Outcome, kernel: Option<&str>, code: &mut dyn FnMut()) {
    let mut place = None;
    let outer = PANIC_PLACE.replace(Some(NonNull::from(&mut place)));
    let result = panic::catch_unwind(AssertUnwindSafe(code));
    PANIC_PLACE.set(outer);
    if let Err(payload) = result {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or(payload.downcast_ref().copied()).unwrap_or("Box<dyn Any>");
        HOOKED.fetch_and(place.is_some(), Ordering::Relaxed);
        let place = place.map_or(String::new(), |place| format!(" at {place}"));
        let title = kernel.map_or("a host task".into(), |name| format!("kernel `{name}`"));
        outcome.fail(ErrorKind::Panic.because(format!("{title} panicked{place}:\n{text}")));
        // Even the payload's destructor may panic.
        std::mem::forget(panic::catch_unwind(AssertUnwindSafe(|| drop(payload))));
    }
}

thread_local! {
    /// Where the hook is to write, while this thread is inside [`guard`].
    static PANIC_PLACE: Cell<Option<NonNull<Option<String>>>> = const { Cell::new(None) };
}

/// It is cleared when the program turns out to have replaced the hook.
static HOOKED: AtomicBool = AtomicBool::new(false);

/// Puts a panic hook before the program's, because only a hook is told where a panic happened.
/// Panics elsewhere go on to the program's hook.
#[inline]
pub(crate) fn watch_panics() {
    #[cold]
    fn install() {
        let programs = panic::take_hook();
        panic::set_hook(Box::new(move |panic| match PANIC_PLACE.get() {
            Some(mut place) => {
                // SAFETY: `guard` keeps the place alive, and does not use it, until it unsets this.
                *unsafe { place.as_mut() } = panic.location().map(|at| at.to_string())
            }
            None => programs(panic),
        }));
    }
    static INSTALLING: Mutex<()> = Mutex::new(());
    if cfg!(panic = "unwind") && !HOOKED.load(Ordering::Acquire) && !std::thread::panicking() {
        let _alone = lock(&INSTALLING);
        if !HOOKED.load(Ordering::Acquire) {
            install();
            HOOKED.store(true, Ordering::Release);
        }
    }
}
