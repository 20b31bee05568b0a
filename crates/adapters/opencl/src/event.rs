//! Events, and the times of commands.

use crate::clock::Clock;
use crate::sys::{self, Failure, Owned, Status};
use falx_hal::{Error, ErrorKind, Event, Result};
use opencl_sys::*;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

/// A short command ends sooner than a driver can put a thread to sleep and wake it.
const POLL_NS: u64 = 20_000;

/// A command in a queue.
pub struct Command {
    event: Owned<sys::Event>,
    /// If it is timed: its device's clock, and the host's time just after it was enqueued.
    timing: Option<(Arc<Clock>, u64)>,
    offset: OnceLock<i128>,
}

impl Command {
    pub fn new(event: Owned<sys::Event>, clock: Option<&Arc<Clock>>) -> Arc<Self> {
        let timing = clock.map(|clock| (clock.clone(), falx_hal::now()));
        Arc::new(Self { event, timing, offset: OnceLock::new() })
    }

    pub fn handle(&self) -> sys::Event {
        self.event.handle()
    }

    pub fn is_complete(&self) -> Status<bool> {
        let (api, event) = (self.event.api, self.event.handle());
        // SAFETY: the event is alive, and its status is a `cl_int`.
        let status = sys::number::<i32>(|room, to, size| unsafe {
            api.clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, room, to, size)
        })?;
        match status {
            ..0 => Err(Failure { function: "an OpenCL command failed", code: Some(status) }),
            _ => Ok(status == CL_COMPLETE),
        }
    }

    /// One of its timestamps, on the host's clock.
    fn time(&self, which: u32) -> Result<u64> {
        let untimed = || Error::new(ErrorKind::Invalid, "the event was recorded without timing");
        let (clock, enqueued_at) = self.timing.as_ref().ok_or_else(untimed)?;
        let (api, event) = (self.event.api, self.event.handle());
        let stamp = |name| {
            // SAFETY: the event is alive, and a timestamp is a `cl_ulong`.
            sys::number::<u64>(|room, to, size| unsafe {
                api.clGetEventProfilingInfo(event, name, room, to, size)
            })
        };
        let queued = stamp(CL_PROFILING_COMMAND_QUEUED)?;
        let offset = self.offset.get_or_init(|| clock.offset(queued, *enqueued_at));
        Ok((i128::from(stamp(which)?.max(queued)) + offset).max(1) as u64)
    }
}

/// How many commands a queue has been given, and how many of those a [`Tail`] has seen to end.
#[derive(Default)]
pub struct Progress {
    given: AtomicU64,
    ended: AtomicU64,
}

impl Progress {
    /// The driver has taken a command.
    pub fn count(&self) {
        self.given.fetch_add(1, Ordering::Release);
    }

    pub fn is_idle(&self) -> bool {
        self.ended.load(Ordering::Acquire) == self.given.load(Ordering::Relaxed)
    }
}

/// The end of a queue. Intel's CPU runtime has a thread that finishes a queue help with the work, but
/// not always one that waits for a marker, which leaves a core idle.
pub struct Tail(pub Arc<Owned<sys::Queue>>, pub Arc<Progress>);

impl Event for Tail {
    fn is_complete(&self) -> Result<bool> {
        unreachable!("the core only waits for a tail")
    }

    fn wait(&self) -> Result<()> {
        let Self(queue, progress) = self;
        let given = progress.given.load(Ordering::Acquire);
        // SAFETY: the queue is alive.
        unsafe { queue.api.clFinish(queue.handle()) }?;
        progress.ended.fetch_max(given, Ordering::Release);
        Ok(())
    }

    fn time(&self) -> Result<u64> {
        unreachable!("the core only waits for a tail")
    }
}

/// Will hold the first command after an event that opens a timed span.
pub type Opening = Arc<OnceLock<Arc<Command>>>;

/// The end of a command.
pub struct ClEvent {
    command: Arc<Command>,
    /// The start of the next command tells better than a marker's end when the work began.
    opens: Option<Opening>,
    /// The queue that may still be holding the command back.
    unflushed: Option<Arc<Owned<sys::Queue>>>,
}

impl ClEvent {
    pub fn new(command: Arc<Command>, opens: Option<Opening>) -> Self {
        Self { command, opens, unflushed: None }
    }

    pub fn unflushed(command: Arc<Command>, queue: Arc<Owned<sys::Queue>>) -> Self {
        Self { unflushed: Some(queue), ..Self::new(command, None) }
    }

    /// Only `clWaitForEvents` does this by itself.
    fn flush(&self) {
        // SAFETY: the queue is alive. If this fails, so does the wait for the command.
        let _ = self.unflushed.as_ref().map(|queue| unsafe { queue.api.clFlush(queue.handle()) });
    }

    /// Stands for an event that someone else has made.
    pub fn adopt(event: Owned<sys::Event>) -> Self {
        Self::new(Command::new(event, None), None)
    }

    /// The event, which any queue can wait for.
    pub fn handle(&self) -> sys::Event {
        self.flush();
        self.command.handle()
    }
}

impl Event for ClEvent {
    fn is_complete(&self) -> Result<bool> {
        let is_complete = self.command.is_complete()?;
        if !is_complete {
            self.flush();
        }
        Ok(is_complete)
    }

    fn wait(&self) -> Result<()> {
        let end = falx_hal::now() + POLL_NS;
        while falx_hal::now() < end {
            if self.command.is_complete()? {
                return Ok(());
            }
            std::hint::spin_loop();
        }
        // SAFETY: the event is alive.
        Ok(unsafe { self.command.event.api.clWaitForEvents(1, &self.command.handle()) }?)
    }

    fn time(&self) -> Result<u64> {
        match self.opens.as_ref().and_then(|opening| opening.get()) {
            Some(next) if next.is_complete()? => next.time(CL_PROFILING_COMMAND_START),
            _ => self.command.time(CL_PROFILING_COMMAND_END),
        }
    }
}
