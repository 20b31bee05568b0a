//! Guards calls into code that may go away: a driver, or a library of the user's.

use crate::sync::{AtomicU64, Ordering, nap};

/// Counts the calls in progress, and refuses new ones once it is closed.
///
/// Each closing and each reopening starts a new *epoch*. A caller names the epoch that it belongs
/// to, so what an unloaded library left behind stays locked out when another takes its place.
pub struct Gate(AtomicU64);

/// A period in which a gate is open, if it is even, or closed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Epoch(u32);

/// A call in progress.
pub struct Entered<'a>(&'a Gate);

const NEXT_EPOCH: u64 = 1 << 32;

impl Gate {
    /// Makes a gate that is open, in the default epoch.
    pub fn new() -> Self {
        Self(AtomicU64::new(0))
    }

    #[inline]
    pub fn epoch(&self) -> Epoch {
        Epoch((self.0.load(Ordering::Acquire) / NEXT_EPOCH) as u32)
    }

    /// Whether a caller from `epoch` would be let in.
    #[inline]
    pub fn admits(&self, epoch: Epoch) -> bool {
        epoch.0.is_multiple_of(2) && self.epoch() == epoch
    }

    /// Starts a call, unless `epoch` is over.
    #[inline]
    pub fn enter(&self, epoch: Epoch) -> Option<Entered<'_>> {
        let now = self.0.fetch_add(1, Ordering::AcqRel) / NEXT_EPOCH;
        let entered = Entered(self);
        (now.is_multiple_of(2) && now as u32 == epoch.0).then_some(entered)
    }

    /// Refuses new calls. Returns whether the gate was open.
    pub fn close(&self) -> bool {
        self.0.fetch_or(NEXT_EPOCH, Ordering::AcqRel) & NEXT_EPOCH == 0
    }

    /// Waits for the calls in progress, for as long as `patient` says.
    pub fn wait_until_empty(&self, mut patient: impl FnMut() -> bool) {
        while !self.0.load(Ordering::Acquire).is_multiple_of(NEXT_EPOCH) && patient() {
            nap();
        }
    }

    /// Opens a closed gate, in a new epoch.
    pub fn reopen(&self) {
        self.0.fetch_add(NEXT_EPOCH, Ordering::AcqRel);
    }
}

impl Drop for Entered<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0.0.fetch_sub(1, Ordering::Release);
    }
}
