//! Where the process is in its life.
//!
//! ```text
//!             exit            Windows kills the other threads
//! Running ──────────► Exiting ──┬── none was inside a lock ──► Alone
//!    └──────────────────────────┴── one was ─────────────────► Wrecked
//! ```

use crate::sync::{AtomicBool, AtomicU8, Ordering};
use crate::{fork, os};

/// Where the process is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    /// Nothing suggests that it is ending.
    Running,
    /// `exit` has reached one of the runtime's handlers. Everything still works, but for closed
    /// back ends, and the runtime reports no errors of its own.
    Exiting,
    /// Windows has killed the other threads while none held a lock. Their commands are abandoned,
    /// and a thread that waits for a new one runs it itself.
    Alone,
    /// Windows has killed a thread that held a lock. Nothing may be called.
    Wrecked,
}

static PHASE: AtomicU8 = AtomicU8::new(Phase::Running as u8);

/// The present phase.
#[inline]
pub fn phase() -> Phase {
    use Phase::*;
    let phase = || [Running, Exiting, Alone, Wrecked][PHASE.load(Ordering::Acquire) as usize];
    if os::threads_were_killed() && phase() < Alone {
        advance(if fork::no_lock_is_held() { Alone } else { Wrecked });
        fork::leave_threads_behind();
    }
    phase()
}

/// Moves on to `phase`, unless the process is past it.
pub fn advance(phase: Phase) {
    PHASE.fetch_max(phase as u8, Ordering::AcqRel);
}

/// Whether the process is ending, as far as the calling thread can tell. This is slow.
pub fn is_exiting() -> bool {
    phase() >= Phase::Exiting || os::is_inside_exit()
}

/// Set once `exit` has reached the first submission's handler. `main`'s variables are gone then.
static HAS_LEFT_MAIN: AtomicBool = AtomicBool::new(false);

/// Whether the process is ending, as far as any thread can tell.
pub fn has_left_main() -> bool {
    HAS_LEFT_MAIN.load(Ordering::Relaxed) || is_exiting()
}

pub fn note_main_has_left() {
    HAS_LEFT_MAIN.store(true, Ordering::Relaxed);
}
