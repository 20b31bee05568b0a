//! Copies of a few bytes between plain memory and a device, which go into a stream like a kernel.
//!
//! A driver would block on a download to plain memory, so that lands in pinned memory, and is finished on
//! the host when its command ends. A round trip with a kernel then has one wait, and no change of thread.

use crate::device::{Device, pool::Pooled};
use falx_base::sync::Ordering;
use falx_hal::{self as hal, MemoryKind, Place, Region, Strided};
use std::ptr;

/// The size of the pinned blocks. A longer download takes far more time than a second wait.
const DOWNLOAD_BYTES: usize = 16 << 10;
/// Pinning the first block takes as long as this many downloads save.
const DOWNLOADS_BEFORE_PINNING: usize = 32;

pub(crate) struct ShortCopy {
    target: usize,
    source: usize,
    bytes: usize,
    is_download: bool,
    /// Where a download is, once it is in a stream.
    pinned: Option<Pooled>,
}

impl ShortCopy {
    /// A copy to `device`, if its driver takes that without waiting.
    pub fn upload(
        device: &Device,
        [target, source]: [usize; 2],
        bytes: usize,
    ) -> Option<Box<Self>> {
        let suits = device.call(|adapter| Ok(adapter.uploads_at_once(bytes))).ok()?;
        suits.then(|| Box::new(Self { target, source, bytes, is_download: false, pinned: None }))
    }

    /// A copy from `device` that has to wait for a command there, if this is the quicker way for it.
    pub fn download(
        device: &Device,
        [target, source]: [usize; 2],
        bytes: usize,
    ) -> Option<Box<Self>> {
        let suits = bytes <= DOWNLOAD_BYTES
            && device.call(|adapter| Ok(adapter.needs_staging(target))).ok()?
            && device.pool.short_downloads.fetch_add(1, Ordering::Relaxed)
                >= DOWNLOADS_BEFORE_PINNING;
        suits.then(|| Box::new(Self { target, source, bytes, is_download: true, pinned: None }))
    }

    /// Whether its effect comes only as its command ends, so that no stream can order others after it.
    pub fn ends_on_host(&self) -> bool {
        self.is_download
    }

    /// Puts it into a stream. If no memory can be pinned, the driver does all of a download.
    pub(super) fn enqueue(
        &mut self,
        device: &'static Device,
        stream: &mut dyn hal::Stream,
    ) -> hal::Result<()> {
        if self.is_download {
            self.pinned = Pooled::new(device, MemoryKind::Host, DOWNLOAD_BYTES, 1).ok();
        }
        let target = self.pinned.as_ref().and_then(|pinned| pinned.address).unwrap_or(self.target);
        let [target, source] =
            [target, self.source].map(|at| Strided::row(Place::Address(at), self.bytes));
        // SAFETY: the command vouches for its two sides, and keeps this until the stream has passed it.
        unsafe { stream.copy(target, source, Region::contiguous(self.bytes)) }
    }

    /// Does the rest, once the stream has passed it without a failure.
    pub(super) fn finish(&self) {
        if let Some(pinned) = self.pinned.as_ref().and_then(|pinned| pinned.address) {
            let target = ptr::with_exposed_provenance_mut::<u8>(self.target);
            // SAFETY: the command has not ended, and the block is this copy's own.
            unsafe {
                target.copy_from_nonoverlapping(ptr::with_exposed_provenance(pinned), self.bytes)
            };
        }
    }
}
