//! Large copies between pageable memory and a device.
//!
//! A device reads and writes only pinned memory. Its driver stages other memory on one thread, which
//! is several times slower than the link. Here several threads each stage chunks of their own, so
//! that one's work on the host also overlaps another's transfer.

use super::{Client, Executor, node::Nodes};
use crate::device::error::{Error, Result};
use crate::device::{Device, platform, pool::Pooled};
use falx_base::sched::signal::Signal;
use falx_base::sync::{AtomicUsize, Lock, Ordering};
use falx_hal::{MemoryKind, Place, Region, Strided};
use std::{ptr, sync::Arc, time::Duration};

/// Small enough to stay in a core's cache, and large enough to hide the wait for its transfer.
const CHUNK_BYTES: usize = 1 << 20;
/// What it takes to repay a thread's start, and the pinning of its chunk.
const BYTES_FOR_A_THREAD: usize = 4 << 20;
/// More would only wait for the link.
const MAX_THREADS: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    ToDevice,
    ToHost,
}

pub(super) struct StagedCopy {
    direction: Direction,
    target: usize,
    source: usize,
    bytes: usize,
    threads: usize,
    /// The offset of the first chunk that no thread has taken.
    next: AtomicUsize,
    bytes_left: AtomicUsize,
    finished: Signal,
    failure: Lock<Option<Error>>,
}

impl StagedCopy {
    /// A copy between two addresses, if staging is going to beat the driver.
    pub fn new(device: &Device, target: usize, source: usize, bytes: usize) -> Option<Self> {
        let threads = (bytes / BYTES_FOR_A_THREAD).min(MAX_THREADS).min(platform::cores());
        if threads < 2 {
            return None;
        }
        let ends = [(Direction::ToDevice, source, target), (Direction::ToHost, target, source)];
        let direction = device.call(|adapter| {
            Ok(ends.into_iter().find(|&(_, on_host, on_device)| {
                adapter.needs_staging(on_host)
                    && adapter.identify(on_device) == Some(MemoryKind::Device)
            }))
        });
        Some(Self {
            direction: direction.ok()??.0,
            target,
            source,
            bytes,
            threads,
            next: AtomicUsize::new(0),
            bytes_left: AtomicUsize::new(bytes),
            finished: Signal::new(),
            failure: Lock::default(),
        })
    }

    /// Does all of it. A helper that comes late finds no chunk, and so touches neither side.
    pub fn run<C: Client>(self, executor: &'static dyn Executor<C>) -> Result<()> {
        let copy = Arc::new(self);
        for _ in 1..copy.threads {
            let copy = copy.clone();
            C::spawn(Nodes::new(), move || copy.take_chunks(executor));
        }
        copy.take_chunks(executor);
        while copy.bytes_left.load(Ordering::Acquire) != 0 {
            copy.finished.wait(Duration::MAX);
        }
        copy.failure.lock().take().map_or(Ok(()), Err)
    }

    fn take_chunks<C: Client>(&self, executor: &dyn Executor<C>) {
        let mut pinned = None;
        loop {
            let offset = self.next.fetch_add(CHUNK_BYTES, Ordering::Relaxed);
            let bytes = self.bytes.saturating_sub(offset).min(CHUNK_BYTES);
            if bytes == 0 {
                return;
            }
            let stage = pinned.get_or_insert_with(|| {
                Pooled::new(executor.device(), MemoryKind::Host, CHUNK_BYTES, 1).ok()
            });
            let stage = stage.as_ref().and_then(|stage| stage.address);
            if let Err(error) = self.copy_chunk(executor, stage, offset, bytes) {
                self.failure.lock().get_or_insert(error);
            }
            if self.bytes_left.fetch_sub(bytes, Ordering::AcqRel) == bytes {
                self.finished.raise();
            }
        }
    }

    /// With no `stage`, as when no more memory can be pinned, the chunk is left to the driver.
    fn copy_chunk<C: Client>(
        &self,
        executor: &dyn Executor<C>,
        stage: Option<usize>,
        offset: usize,
        bytes: usize,
    ) -> Result<()> {
        let row = |address| Strided {
            start: Place::Address(address),
            row_pitch: bytes,
            slice_pitch: bytes,
        };
        let transfer = |target, source| {
            // SAFETY: the command vouches for its two sides, and ends only after every chunk. The
            // stage is this thread's, and the call returns once the stream has passed the copy.
            executor.run_blocking(&mut |stream| unsafe {
                stream.copy(row(target), row(source), Region::contiguous(bytes))
            })
        };
        // SAFETY: as above, and both addresses are the host's.
        let on_host = |target, source| unsafe {
            let source = ptr::with_exposed_provenance::<u8>(source);
            source.copy_to_nonoverlapping(ptr::with_exposed_provenance_mut(target), bytes);
        };
        let (target, source) = (self.target + offset, self.source + offset);
        match (stage, self.direction) {
            (None, _) => transfer(target, source),
            (Some(stage), Direction::ToDevice) => {
                on_host(stage, source);
                transfer(target, stage)
            }
            (Some(stage), Direction::ToHost) => {
                transfer(stage, source).map(|()| on_host(target, stage))
            }
        }
    }
}
