//! Puts a device's timestamps on the host's clock.

use crate::platform::{Platform, Version};
use crate::{lock, query::Description, sys};
use falx_hal::now;
use std::sync::Mutex;

/// The two clocks drift apart, so their distance is measured again after this time.
const OFFSET_LIFETIME_NS: u64 = 1_000_000_000;

pub struct Clock {
    platform: &'static Platform,
    /// The device, if it is new enough for `clGetDeviceAndHostTimer`.
    timer: Option<sys::Device>,
    /// The host's time less the device's, and when that was measured.
    offset: Mutex<Option<(i128, u64)>>,
}

impl Clock {
    pub fn new(platform: &'static Platform, device: &Description) -> Self {
        let timer = (device.version >= Version(2, 1) && platform.has_timer()).then_some(device.id);
        Self { platform, timer, offset: Mutex::default() }
    }

    /// What to add to the timestamps of a command, given its own `queued` timestamp and the host's
    /// time just after it was enqueued. Without a timer, those two are the only pair there is.
    ///
    /// The host's clock is always read last, so the offset errs on the late side and no command
    /// seems to start before it was submitted. It never shrinks, so times never run backwards.
    pub fn offset(&self, queued: u64, enqueued_at: u64) -> i128 {
        let by_event = i128::from(enqueued_at) - i128::from(queued);
        let mut known = lock(&self.offset);
        match *known {
            Some((offset, at)) if enqueued_at < at + OFFSET_LIFETIME_NS => offset,
            previous => {
                // Some drivers' timers count from another origin than their events.
                let is_sound =
                    |offset: &i128| offset.abs_diff(by_event) < OFFSET_LIFETIME_NS.into();
                let by_timer = (0..3).filter_map(|_| self.sample()).filter(is_sound).min();
                let fresh = by_timer.unwrap_or(by_event);
                let offset = previous.map_or(fresh, |(old, _)| fresh.max(old));
                known.insert((offset, enqueued_at)).0
            }
        }
    }

    fn sample(&self) -> Option<i128> {
        let (mut device, mut host) = (0, 0);
        // SAFETY: the platform has this function, and the pointers are to locals.
        unsafe { self.platform.api.clGetDeviceAndHostTimer(self.timer?, &mut device, &mut host) }
            .ok()?;
        Some(i128::from(now()) - i128::from(device))
    }
}
