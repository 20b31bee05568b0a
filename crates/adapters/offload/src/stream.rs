//! Queues and their events.

use crate::sys::{self, Address, Api};
use crate::{device::Query, memory, program::Kernel};
use falx_hal::{Error, ErrorKind, Event, KernelLaunch, Region, Result, Stream, Strided};
use std::sync::atomic::{AtomicU64, Ordering};
use std::{any::Any, ffi::c_void, mem::MaybeUninit, sync::Arc};

/// A queue of the library. Its events share it, because asking about one reads its queue.
struct Queue {
    api: &'static Api,
    handle: sys::Queue,
}

impl Queue {
    fn finish(&self) -> Result<()> {
        // SAFETY: the queue is alive.
        unsafe { self.api.olSyncQueue(self.handle) }
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        // SAFETY: nothing uses the handle again. The library lets queued work finish.
        _ = unsafe { self.api.olDestroyQueue(self.handle) };
    }
}

pub struct OffloadStream {
    queue: Arc<Queue>,
    device: sys::Device,
    host: sys::Device,
    arguments: Vec<MaybeUninit<u8>>,
}

fn foreign(what: &str) -> Error {
    Error::new(ErrorKind::Invalid, format!("{what} belongs to another back end than liboffload"))
}

/// The start of each row of a region, on each of its `sides`. The library knows only single rows.
fn rows<const N: usize>(
    sides: [Strided<'_>; N],
    Region { rows, slices, .. }: Region,
) -> Result<impl Iterator<Item = [Address; N]>> {
    let mut starts = [(0, 0, 0); N];
    for (start, side) in starts.iter_mut().zip(sides) {
        let address = side.start.address().ok_or_else(|| foreign("the memory"))?;
        *start = (address, side.row_pitch, side.slice_pitch);
    }
    Ok((0..rows * slices).map(move |row| {
        starts.map(|(start, row_pitch, slice_pitch)| {
            start + row / rows * slice_pitch + row % rows * row_pitch
        })
    }))
}

impl OffloadStream {
    pub fn new(Query { api, device }: Query, host: sys::Device) -> Result<Self> {
        let mut handle = sys::Queue::default();
        // SAFETY: the pointer is to a local.
        unsafe { api.olCreateQueue(device, &mut handle) }?;
        let queue = Arc::new(Queue { api, handle });
        Ok(Self { queue, device, host, arguments: Vec::new() })
    }

    /// The library's fill writes words, so it needs a target that is aligned as they are.
    unsafe fn fill_row(&self, target: Address, pattern: &[u8], bytes: usize) -> Result<()> {
        let (Queue { api, handle }, device) = (&*self.queue, self.device);
        let word = 1 << (pattern.len() | 4).trailing_zeros();
        // SAFETY: all that is written is in the row, for which the caller vouches.
        unsafe {
            if target.is_multiple_of(word) {
                return api.olMemFill(*handle, target, pattern.len(), pattern.as_ptr(), bytes);
            }
            for (at, byte) in (target..).zip(pattern) {
                api.olMemFill(*handle, at, 1, byte, 1)?;
            }
            let mut done = pattern.len();
            while done < bytes {
                let more = done.min(bytes - done);
                api.olMemcpy(*handle, target + done, device, target, device, more)?;
                done += more;
            }
        }
        Ok(())
    }

    /// The library's events have no times, so the queue calls the host to read its clock.
    fn stamp(&self) -> Result<Arc<AtomicU64>> {
        unsafe extern "C" fn read_clock(time: *mut c_void) {
            // SAFETY: this is the reference that was given out below.
            let time = unsafe { Arc::from_raw(time.cast::<AtomicU64>()) };
            time.store(falx_hal::now(), Ordering::Release);
        }
        let time = Arc::<AtomicU64>::default();
        let given = Arc::into_raw(time.clone()).cast_mut().cast();
        // SAFETY: the function runs at most once, and calls nothing of the library.
        unsafe { self.queue.api.olLaunchHostFunction(self.queue.handle, read_clock, given) }?;
        Ok(time)
    }

    fn create_event(&self, timed: bool) -> Result<OffloadEvent> {
        let time = timed.then(|| self.stamp()).transpose()?;
        let (queue, mut handle) = (self.queue.clone(), sys::Event::default());
        // SAFETY: the pointer is to a local.
        unsafe { queue.api.olCreateEvent(queue.handle, &mut handle) }?;
        Ok(OffloadEvent { queue, handle, time })
    }
}

impl Stream for OffloadStream {
    unsafe fn launch(&mut self, launch: KernelLaunch<'_>) -> Result<()> {
        let kernel = (launch.program as &dyn Any).downcast_ref::<Kernel>();
        let kernel = kernel.ok_or_else(|| foreign("the kernel"))?;

        // SAFETY: the caller keeps the same contract.
        unsafe { kernel.launch(&launch, self.queue.handle, &mut self.arguments) }
    }

    unsafe fn copy(&mut self, target: Strided, source: Strided, region: Region) -> Result<()> {
        let mut rows = rows([target, source], region)?.peekable();
        // Pinned memory counts as its device's, because a queue refuses to copy within the host.
        let owner = |address| memory::owner(address).unwrap_or(self.host);
        let [to_owner, from_owner] = rows.peek().expect("it has a row").map(owner);
        let (Queue { api, handle }, bytes) = (&*self.queue, region.row_bytes);
        // SAFETY: these rows are in the region, for which the caller vouches.
        rows.try_for_each(|[to, from]| unsafe {
            api.olMemcpy(*handle, to, to_owner, from, from_owner, bytes)
        })
    }

    unsafe fn fill(&mut self, target: Strided<'_>, pattern: &[u8], region: Region) -> Result<()> {
        // SAFETY: these rows are in the region, for which the caller vouches.
        rows([target], region)?
            .try_for_each(|[row]| unsafe { self.fill_row(row, pattern, region.row_bytes) })
    }

    fn record(&mut self, timed: bool) -> Result<Box<dyn Event>> {
        let event = self.create_event(timed);
        if event.is_err() {
            // Nothing else could tell when the memory that earlier operations use may be freed.
            self.queue.finish()?;
        }
        Ok(Box::new(event?))
    }

    fn wait_for(&mut self, event: &dyn Event) -> Result<()> {
        let event = (event as &dyn Any).downcast_ref::<OffloadEvent>();
        let event = event.ok_or_else(|| foreign("the event"))?;
        // SAFETY: both are alive, and the wait does not depend on the event staying so.
        unsafe { self.queue.api.olWaitEvents(self.queue.handle, &event.handle, 1) }
    }
}

struct OffloadEvent {
    queue: Arc<Queue>,
    handle: sys::Event,
    time: Option<Arc<AtomicU64>>,
}

impl Event for OffloadEvent {
    fn is_complete(&self) -> Result<bool> {
        let (api, what) = (self.queue.api, sys::EVENT_INFO_IS_COMPLETE);
        // SAFETY: the library writes a `bool`.
        sys::value(|size, at| unsafe { api.olGetEventInfo(self.handle, what, size, at) })
    }

    fn wait(&self) -> Result<()> {
        // SAFETY: the event is alive.
        unsafe { self.queue.api.olSyncEvent(self.handle) }
    }

    fn time(&self) -> Result<u64> {
        let untimed = || Error::new(ErrorKind::Invalid, "the event was recorded without timing");
        Ok(self.time.as_ref().ok_or_else(untimed)?.load(Ordering::Acquire))
    }
}

impl Drop for OffloadEvent {
    fn drop(&mut self) {
        // SAFETY: nothing uses the handle again.
        _ = unsafe { self.queue.api.olDestroyEvent(self.handle) };
    }
}
