//! CUDA events, and their times on the host's clock.

use crate::context::Context;
use crate::sys::{self, Failure, code};
use falx_hal::{Error, ErrorKind, Event, Result, now};
use std::any::Any;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// How many unused events a device keeps, so that most commands need not make one.
const MAX_SPARE: usize = 256;
/// The driver gives times as `f32` distances between events, which lose precision as they grow.
const ANCHOR_LIFETIME_NS: u64 = 1_000_000_000;

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What the events of one device share.
pub struct Events {
    context: Arc<Context>,
    /// Events that are free for use: those without timing, and those with.
    spare: [Mutex<Vec<sys::Event>>; 2],
    anchor: Mutex<Option<Arc<Anchor>>>,
}

impl Events {
    pub fn new(context: Arc<Context>) -> Self {
        Self { context, spare: Default::default(), anchor: Mutex::default() }
    }

    fn recent_anchor(&self) -> Result<Arc<Anchor>> {
        let mut latest = lock(&self.anchor);
        match &*latest {
            Some(anchor) if now() < anchor.time + ANCHOR_LIFETIME_NS => Ok(anchor.clone()),
            previous => {
                let anchor = Anchor::take(self.context.clone(), previous.as_deref())?;
                Ok(latest.insert(Arc::new(anchor)).clone())
            }
        }
    }
}

/// A completed event whose time on the host's clock is known.
struct Anchor {
    context: Arc<Context>,
    handle: sys::Event,
    time: u64,
}

impl Anchor {
    fn take(context: Arc<Context>, previous: Option<&Self>) -> Result<Self> {
        let mut anchor = Self { handle: create(&context, 0)?, context, time: 0 };
        // SAFETY: the stream is made, used and destroyed here. It is empty, so the wait is short.
        anchor.context.call(|api| unsafe {
            let mut stream = sys::Stream::default();
            api.cuStreamCreateWithPriority(&mut stream, sys::STREAM_NON_BLOCKING, 0)?;
            let passed = api.cuEventRecord(anchor.handle, stream);
            let passed = passed.and_then(|()| api.cuEventSynchronize(anchor.handle));
            anchor.time = now();
            api.cuStreamDestroy_v2(stream).and(passed)
        })?;
        // Times must not run backwards from one anchor to the next.
        if let Some(previous) = previous {
            anchor.time = anchor.time.max(previous.time_of(anchor.handle)?);
        }
        Ok(anchor)
    }

    /// The time of a later event that has completed.
    fn time_of(&self, event: sys::Event) -> Result<u64> {
        Ok(self.time + elapsed(&self.context, self.handle, event)?)
    }
}

/// The nanoseconds between two timed events that have completed.
fn elapsed(context: &Context, start: sys::Event, end: sys::Event) -> Result<u64> {
    let mut ms = 0.0;
    // SAFETY: both events are alive, and the pointer is to a local.
    context.call(|api| unsafe { api.cuEventElapsedTime(&mut ms, start, end) })?;
    Ok((f64::from(ms) * 1e6) as u64)
}

impl Drop for Anchor {
    fn drop(&mut self) {
        destroy(&self.context, self.handle);
    }
}

fn create(context: &Context, flags: u32) -> Result<sys::Event> {
    let mut handle = sys::Event::default();
    // SAFETY: the pointer is to a local.
    context.call(|api| unsafe { api.cuEventCreate(&mut handle, flags) })?;
    Ok(handle)
}

fn destroy(context: &Context, handle: sys::Event) {
    // SAFETY: only the event's owner calls this, as it is dropped.
    let _ = context.call(|api| unsafe { api.cuEventDestroy_v2(handle) });
}

pub struct CudaEvent {
    events: Arc<Events>,
    pub handle: sys::Event,
    is_timed: bool,
    /// What its time on the host's clock is measured from.
    anchor: Option<Arc<Anchor>>,
}

/// What an event will be asked about its time.
#[derive(Clone, Copy, PartialEq)]
pub enum Timing {
    None,
    /// Its distance from another.
    Lap,
    HostClock,
}

impl CudaEvent {
    pub fn record(events: Arc<Events>, stream: sys::Stream, timing: Timing) -> Result<Self> {
        let anchor = (timing == Timing::HostClock).then(|| events.recent_anchor()).transpose()?;
        let is_timed = timing != Timing::None;
        let spare = lock(&events.spare[usize::from(is_timed)]).pop();
        let flags = if is_timed { 0 } else { sys::EVENT_DISABLE_TIMING };
        let handle = spare.map_or_else(|| create(&events.context, flags), Ok)?;
        let event = Self { events, handle, is_timed, anchor };
        // SAFETY: the event and the stream are alive and in one context.
        event.events.context.call(|api| unsafe { api.cuEventRecord(handle, stream) })?;
        Ok(event)
    }
}

impl Event for CudaEvent {
    fn is_complete(&self) -> Result<bool> {
        // SAFETY: the event is alive.
        self.events.context.call(|api| unsafe {
            match api.cuEventQuery(self.handle) {
                Err(Failure { code: code::NOT_READY, .. }) => Ok(false),
                status => status.map(|()| true),
            }
        })
    }

    fn wait(&self) -> Result<()> {
        // SAFETY: the event is alive.
        self.events.context.call(|api| unsafe { api.cuEventSynchronize(self.handle) })
    }

    fn time(&self) -> Result<u64> {
        let untimed = || Error::new(ErrorKind::Invalid, "the event was recorded without timing");
        self.anchor.as_ref().ok_or_else(untimed)?.time_of(self.handle)
    }

    fn time_since(&self, earlier: &dyn Event) -> Result<u64> {
        let earlier = (earlier as &dyn Any).downcast_ref::<Self>().expect("it is of this stream");
        elapsed(&self.events.context, earlier.handle, self.handle)
    }
}

impl Drop for CudaEvent {
    fn drop(&mut self) {
        let mut spare = lock(&self.events.spare[usize::from(self.is_timed)]);
        if spare.len() < MAX_SPARE {
            return spare.push(self.handle);
        }
        drop(spare);
        destroy(&self.events.context, self.handle);
    }
}

/// The end of a stream. Waiting for it saves recording an event.
pub struct Tail {
    pub context: Arc<Context>,
    pub stream: sys::Stream,
}

impl Event for Tail {
    fn is_complete(&self) -> Result<bool> {
        unreachable!("the core only waits for a tail")
    }

    fn wait(&self) -> Result<()> {
        // SAFETY: the core keeps the stream for as long as its tail.
        self.context.call(|api| unsafe { api.cuStreamSynchronize(self.stream) })
    }

    fn time(&self) -> Result<u64> {
        unreachable!("the core only waits for a tail")
    }
}
