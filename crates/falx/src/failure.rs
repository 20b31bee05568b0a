//! The failures of commands, each of which is reported or else printed.

use crate::{Error, ErrorKind, Result};
use falx_core::buffer::AccessMode;
use std::io::Write;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

/// No user code runs under this crate's locks, so their poison means nothing.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Counts reports, which tells whether one came before a submission.
static REPORTS: AtomicU64 = AtomicU64::new(0);

pub(crate) fn reports() -> u64 {
    REPORTS.load(Ordering::Acquire)
}

/// The failure of one command. It is printed if it goes, or the program ends, without a report.
pub(crate) struct Failure {
    error: Error,
    /// The number of its first report, or the largest number until then.
    reported: AtomicU64,
}

impl Failure {
    fn new(error: Error) -> Arc<Self> {
        static ALL: Mutex<Vec<Weak<Failure>>> = Mutex::new(Vec::new());
        unsafe extern "C" {
            safe fn atexit(handler: extern "C" fn()) -> std::ffi::c_int;
        }
        extern "C" fn print_all() {
            let all = std::mem::take(&mut *lock(&ALL));
            all.iter().filter_map(Weak::upgrade).for_each(|failure| failure.print_if_unreported());
        }
        let failure = Arc::new(Self { error, reported: AtomicU64::new(u64::MAX) });
        let mut all = lock(&ALL);
        // The list is empty again after the handler has run, and work may fail even then.
        if all.is_empty() {
            atexit(print_all);
        }
        if all.len() == all.capacity() {
            all.retain(|other| other.strong_count() > 0);
        }
        all.push(Arc::downgrade(&failure));
        failure
    }

    pub fn report(&self) -> Error {
        self.reported.fetch_min(REPORTS.fetch_add(1, Ordering::AcqRel), Ordering::AcqRel);
        self.error.clone()
    }

    fn is_reported(&self) -> bool {
        self.reported.load(Ordering::Acquire) != u64::MAX
    }

    /// Whether what the command was to write holds valid values. After any other failure, such as a
    /// device's, it may be memory that nothing has written.
    pub fn leaves_valid_values(&self) -> bool {
        self.error.kind() == ErrorKind::Panic
    }

    /// Whether its poison outlasts a use of the buffer that was asked for after so many `reports`. A
    /// program that writes to the buffer once it knows of the failure is repairing it.
    pub fn outlasts(&self, mode: AccessMode, reports: u64) -> bool {
        let was_known = self.reported.load(Ordering::Acquire) < reports;
        match mode {
            AccessMode::Read => true,
            AccessMode::Write => !(was_known && self.leaves_valid_values()),
            AccessMode::Overwrite => false,
        }
    }

    fn print_if_unreported(&self) {
        if !self.is_reported() {
            let error = self.report();
            _ = writeln!(
                std::io::stderr(),
                "falx: nothing waited for a command that failed: {error}"
            );
        }
    }
}

impl Drop for Failure {
    fn drop(&mut self) {
        self.print_if_unreported();
    }
}

/// The failures of a queue's commands, oldest first, until something has reported them.
#[derive(Default)]
pub(crate) struct Unreported {
    has_any: AtomicBool,
    failures: Mutex<Vec<Arc<Failure>>>,
}

impl Unreported {
    pub fn add(&self, error: Error) -> Arc<Failure> {
        let (failure, mut failures) = (Failure::new(error), lock(&self.failures));
        if failures.len() == failures.capacity() {
            failures.retain(|other| !other.is_reported());
        }
        failures.push(failure.clone());
        self.has_any.store(true, Ordering::Release);
        failure
    }

    /// Reports them all, as the oldest.
    pub fn take(&self) -> Result<()> {
        if !self.has_any.load(Ordering::Acquire) {
            return Ok(());
        }
        let failures = std::mem::take(&mut *lock(&self.failures));
        let mut errors = failures.iter().filter(|f| !f.is_reported()).map(|f| f.report());
        match (errors.next(), errors.count()) {
            (None, _) => Ok(()),
            (Some(only), 0) => Err(only),
            (Some(first), later) => Err(first.kind().because(format!(
                "{first}\nnote: {later} more of the queue's commands failed after this one"
            ))),
        }
    }
}
