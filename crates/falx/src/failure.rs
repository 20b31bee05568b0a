//! How the failures of commands reach the user.

use crate::{Error, ErrorKind, Queue, Result};
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::{fmt, io::Write, ptr::NonNull};

/// No user code runs under this crate's locks, so poison means nothing.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The failures of a queue's commands that nothing has reported yet, oldest first.
#[derive(Default)]
pub(crate) struct Unreported(OnceLock<Mutex<Vec<Error>>>);

impl Unreported {
    pub fn add(&self, error: Error) {
        lock(self.0.get_or_init(Mutex::default)).push(error);
    }

    /// Reports them all, as the oldest.
    pub fn take(&self) -> Result<()> {
        let errors = self.0.get().map(|errors| std::mem::take(&mut *lock(errors)));
        match errors.as_deref() {
            None | Some([]) => Ok(()),
            Some([only]) => Err(only.clone()),
            Some([first, later @ ..]) => Err(first.kind().because(format!(
                "{first}\nnote: {} more of the queue's commands failed after this one",
                later.len()
            ))),
        }
    }
}

impl Drop for Unreported {
    fn drop(&mut self) {
        if let Err(error) = self.take() {
            _ = writeln!(
                std::io::stderr(),
                "falx: nothing waited for a command that failed: {error}"
            );
        }
    }
}

/// How one command went.
pub(crate) struct Outcome {
    /// `None` where commands run many times, and so leave their failures to the queue.
    failure: Option<OnceLock<Error>>,
    queue: Arc<Unreported>,
}

impl Outcome {
    pub fn new(queue: &Queue) -> Arc<Self> {
        Arc::new(Self { failure: Some(OnceLock::new()), queue: queue.shared.unreported.clone() })
    }

    pub fn of_queue(queue: &Queue) -> Arc<Self> {
        Arc::new(Self { failure: None, queue: queue.shared.unreported.clone() })
    }

    pub fn fail(&self, error: Error) {
        if self.failure.as_ref().is_none_or(|failure| failure.set(error.clone()).is_ok()) {
            self.queue.add(error);
        }
    }

    /// Reports the failure, which the queue then keeps to itself.
    pub fn report(&self) -> Result<()> {
        let Some(failure) = &self.failure else { return self.queue.take() };
        let Some(error) = failure.get() else { return Ok(()) };
        self.queue.0.get().inspect(|errors| lock(errors).retain(|other| !other.is_same(error)));
        Err(error.clone())
    }

    /// Runs the user's code, whose panic becomes the command's failure.
    #[inline]
    pub fn guard(&self, title: fmt::Arguments<'_>, code: impl FnOnce()) {
        let mut place = None;
        let outer = PANIC_PLACE.replace(Some(NonNull::from(&mut place)));
        let result = panic::catch_unwind(AssertUnwindSafe(code));
        PANIC_PLACE.set(outer);
        if let Err(payload) = result {
            let text = payload.downcast_ref::<String>().map(String::as_str);
            let text = text.or(payload.downcast_ref().copied()).unwrap_or("Box<dyn Any>");
            HOOKED.fetch_and(place.is_some(), Ordering::Relaxed);
            let place = place.map_or(String::new(), |place| format!(" at {place}"));
            self.fail(ErrorKind::Panic.because(format!("{title} panicked{place}:\n{text}")));
            // Even the payload's destructor may panic.
            std::mem::forget(panic::catch_unwind(AssertUnwindSafe(|| drop(payload))));
        }
    }
}

impl falx_core::command::Observer for Outcome {
    fn failed(&self, error: falx_core::Error) {
        self.fail(error.into());
    }
}

thread_local! {
    /// Where the hook is to write, while this thread is inside [`Outcome::guard`].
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
