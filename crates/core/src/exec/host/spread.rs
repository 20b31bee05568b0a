//! Keeps the threads of a job off one another's cores.
//!
//! On a machine with other work, Linux often wakes a worker on the core of the thread that has called it, and
//! leaves both there for tens of milliseconds. A worker that finds itself there moves. The user's threads never do.

use crate::exec::GUEST;
use falx_base::sync::{AtomicUsize, Ordering};
use falx_hal::{self as hal, cores};
use std::cell::Cell;

/// With more threads than cores there is no better place, so a worker moves no more often than this.
const PAUSE_NS: u64 = 4_000_000;
const NOWHERE: usize = usize::MAX;

/// Where a job's threads were last seen.
pub(super) struct Spread {
    /// The number of the thread that has shared the job.
    sharer: usize,
    /// The cores of the user's thread, and of the sharer if that is a worker.
    cores: [AtomicUsize; 2],
}

impl Spread {
    pub fn new(sharer: usize) -> Self {
        Self { sharer, cores: [NOWHERE.into(), NOWHERE.into()] }
    }

    /// A thread calls this before each of its parts.
    pub fn check(&self, thread: usize) {
        thread_local!(static LAST_MOVE: Cell<u64> = const { Cell::new(0) });
        let Some(core) = cores::current() else { return };
        let rank = if thread == GUEST { 0 } else { 1 + usize::from(thread != self.sharer) };
        let is_here = |other: &AtomicUsize| other.load(Ordering::Relaxed) == core;
        if self.cores[..rank].iter().any(is_here) && hal::now() - LAST_MOVE.get() > PAUSE_NS {
            cores::leave(core);
            LAST_MOVE.set(hal::now());
        } else if let Some(own) = self.cores.get(rank).filter(|own| !is_here(own)) {
            own.store(core, Ordering::Relaxed);
        }
    }
}
