//! A flag that threads can sleep on.

use crate::sync::{Condvar, Mutex};
use std::time::Duration;

/// Is raised once, and stays raised.
pub struct Signal {
    raised: Mutex<bool>,
    changed: Condvar,
}

impl Signal {
    pub fn new() -> Self {
        Self { raised: Mutex::new(false), changed: Condvar::new() }
    }

    pub fn raise(&self) {
        *self.raised.lock().unwrap() = true;
        self.changed.notify_all();
    }

    /// Sleeps until it is raised, but for no longer than `limit`. It may return early.
    pub fn wait(&self, limit: Duration) {
        let raised = self.raised.lock().unwrap();
        if !*raised {
            drop(self.changed.wait_timeout(raised, limit));
        }
    }
}
