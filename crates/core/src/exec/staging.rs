//! Large copies between pageable memory and a device.
//!
//! A device reads and writes only pinned memory. Its driver stages other memory on one thread, which
//! is several times slower than the link. Here several threads each stage chunks of their own, two
//! at a time: one is copied on the host while the other is in transfer.

use super::{Client, Executor, node::Nodes};
use crate::device::error::{Error, Result};
use crate::device::{Device, platform, pool::Pooled};
use falx_base::sched::signal::Signal;
use falx_base::sync::{AtomicUsize, Lock, Ordering};
use falx_hal::{MemoryKind, Place, Region, Strided};
use std::{ptr, sync::Arc, time::Duration};

/// Two stay in a core's cache, and one is large enough to hide the wait for its transfer.
const CHUNK_BYTES: usize = 512 << 10;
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
        let (mut pinned, mut staged) = (None, None);
        for half in [0, CHUNK_BYTES].into_iter().cycle() {
            let offset = self.next.fetch_add(CHUNK_BYTES, Ordering::Relaxed);
            let bytes = self.bytes.saturating_sub(offset).min(CHUNK_BYTES);
            if bytes == 0 && staged.is_none() {
                return;
            }
            let stage = pinned.get_or_insert_with(|| {
                Pooled::new(executor.device(), MemoryKind::Host, 2 * CHUNK_BYTES, 1).ok()
            });
            let (target, source) = (self.target + offset, self.source + offset);
            let Some(stage) = stage.as_ref().and_then(|stage| Some(stage.address? + half)) else {
                // No more memory can be pinned, so the chunk is left to the driver.
                self.step(executor, Some(Move { target, source, bytes }), None, bytes);
                continue;
            };
            let filling = (bytes != 0).then_some(Move { target: stage, source, bytes });
            let emptying = staged.take();
            staged = filling.map(|_| Move { target, source: stage, bytes });
            let done = emptying.map_or(0, |chunk| chunk.bytes);
            match self.direction {
                Direction::ToDevice => self.step(executor, emptying, filling, done),
                Direction::ToHost => self.step(executor, filling, emptying, done),
            }
        }
    }

    /// Makes a transfer and a copy on the host at the same time, which completes `done` more bytes.
    fn step<C: Client>(
        &self,
        executor: &dyn Executor<C>,
        transfer: Option<Move>,
        on_host: Option<Move>,
        done: usize,
    ) {
        // After a failure, a stage may hold the data of some earlier copy.
        let has_failed = self.failure.lock().is_some();
        let [transfer, mut on_host] = [transfer, on_host].map(|own| own.filter(|_| !has_failed));
        // SAFETY: the command vouches for its two sides, and ends only after every chunk. The stage is
        // this thread's, the two moves use different halves of it, and both addresses are the host's.
        let copy = |Move { target, source, bytes }| unsafe {
            let source = ptr::with_exposed_provenance::<u8>(source);
            source.copy_to_nonoverlapping(ptr::with_exposed_provenance_mut(target), bytes);
        };
        if let Some(Move { target, source, bytes }) = transfer {
            let row = |address| Strided::row(Place::Address(address), bytes);
            let outcome = executor.run_blocking(&mut |stream| {
                // SAFETY: as above, and the call returns once the stream has passed the transfer.
                unsafe { stream.copy(row(target), row(source), Region::contiguous(bytes)) }?;
                on_host.take().into_iter().for_each(copy);
                Ok(())
            });
            if let Err(error) = outcome {
                self.failure.lock().get_or_insert(error);
            }
        }
        on_host.into_iter().for_each(copy);
        if done != 0 && self.bytes_left.fetch_sub(done, Ordering::AcqRel) == done {
            self.finished.raise();
        }
    }
}

/// A chunk on one leg of its way.
#[derive(Clone, Copy)]
struct Move {
    target: usize,
    source: usize,
    bytes: usize,
}
