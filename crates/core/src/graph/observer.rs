//! How tools follow what a program does.

use super::buffer::Accessor;
use super::command::Command;
use super::history::{Entry, Frontier};
use crate::device::Allocation;
use crate::exec::{Work, closure::Closure, kernel::KernelRun};
use falx_hal::MemoryKind;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

/// A launch that is being built, with the memory that its command group has declared.
pub(crate) struct Launch<'a> {
    pub kernel: &'a mut KernelRun,
    pub closure: &'a Closure,
    pub accessors: &'a [Arc<Accessor>],
    /// The bytes of each local accessor, if there is a history.
    pub locals: &'a [Range<usize>],
}

/// Is told of events on the threads where they happen, with no lock held.
pub(crate) trait Observer: Sync {
    /// Whether it needs the history of commands. Without any that does, commands may run at once, and
    /// the only launches that are shown are those that need a runner.
    fn needs_history(&self) -> bool {
        true
    }

    /// Whether commands are to be timed for it.
    fn needs_times(&self) -> bool {
        false
    }

    /// A launch has its code. The observer may give it a runner.
    fn launching(&self, _launch: &mut Launch) {}

    /// The command with this serial number is about to enter the graph.
    fn submitted(&self, _serial: u64) {}

    /// A command has run, and is about to count as finished.
    fn ended(&self, _command: &Command, _entry: &Entry, _work: &Work) {}

    /// The host has waited for something since `start`.
    fn waited(&self, _what: &str, _start: u64) {}

    /// Every command to come is sure to follow these.
    fn settled(&self, _commands: &Frontier) {}

    /// USM has been allocated.
    fn allocated(&self, _address: usize, _size: usize, _kind: MemoryKind) {}

    /// USM has been freed. The observer gives the memory back, unless it keeps it.
    fn freed(&self, _address: usize, memory: Allocation) -> Option<Allocation> {
        Some(memory)
    }

    /// The cache, or else `falx-jit`, has given a `product` for a kernel since `start`.
    fn compiled(&self, _kernel: &str, _product: &str, _start: u64, _is_cached: bool) {}
}

static ALL: OnceLock<Vec<&'static dyn Observer>> = OnceLock::new();
static HAS_HISTORY: AtomicBool = AtomicBool::new(false);

/// Installs the observers, before there is any device. Only the first call counts.
pub(crate) fn install(observers: Vec<&'static dyn Observer>) {
    let all = ALL.get_or_init(|| observers);
    HAS_HISTORY.store(all.iter().any(|observer| observer.needs_history()), Ordering::Relaxed);
}

#[inline]
pub(crate) fn all() -> &'static [&'static dyn Observer] {
    ALL.get().map_or(&[], Vec::as_slice)
}

/// Whether the history of commands is kept.
#[inline]
pub(crate) fn has_history() -> bool {
    HAS_HISTORY.load(Ordering::Relaxed)
}

pub(crate) fn need_times() -> bool {
    all().iter().any(|observer| observer.needs_times())
}
