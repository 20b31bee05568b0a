//! A flag that threads can sleep on.

use crate::sync::{Condvar, Mutex};
use std::{task::Waker, time::Duration};

/// Is raised once, and stays raised.
pub struct Signal {
    /// The tasks to wake, until it is raised.
    wakers: Mutex<Option<Vec<Waker>>>,
    changed: Condvar,
}

impl Signal {
    pub fn new() -> Self {
        Self { wakers: Mutex::new(Some(Vec::new())), changed: Condvar::new() }
    }

    pub fn raise(&self) {
        let wakers = self.wakers.lock().unwrap().take();
        self.changed.notify_all();
        wakers.into_iter().flatten().for_each(Waker::wake);
    }

    /// Sleeps until it is raised, but for no longer than `limit`. It may return early.
    pub fn wait(&self, limit: Duration) {
        let wakers = self.wakers.lock().unwrap();
        if wakers.is_some() {
            drop(self.changed.wait_timeout(wakers, limit));
        }
    }

    /// Has a task woken when it is raised. Returns false if it already is.
    pub fn subscribe(&self, waker: &Waker) -> bool {
        let mut wakers = self.wakers.lock().unwrap();
        let Some(wakers) = &mut *wakers else { return false };
        if !wakers.iter().any(|known| known.will_wake(waker)) {
            wakers.push(waker.clone());
        }
        true
    }
}
