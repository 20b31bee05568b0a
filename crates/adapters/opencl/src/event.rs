//! Events, and the times of commands.

use crate::clock::Clock;
use crate::sys::{self, Failure, Owned, Status};
use falx_hal::{Error, ErrorKind, Event, Result};
use opencl_sys::*;
use std::sync::{Arc, OnceLock};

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

/// Will hold the first command after an event that opens a timed span.
pub type Opening = Arc<OnceLock<Arc<Command>>>;

/// The end of a command.
pub struct ClEvent {
    command: Arc<Command>,
    /// The start of the next command tells better than a marker's end when the work began.
    opens: Option<Opening>,
}

impl ClEvent {
    pub fn new(command: Arc<Command>, opens: Option<Opening>) -> Self {
        Self { command, opens }
    }

    /// Stands for an event that someone else has made.
    pub fn adopt(event: Owned<sys::Event>) -> Self {
        Self::new(Command::new(event, None), None)
    }

    pub fn handle(&self) -> sys::Event {
        self.command.handle()
    }
}

impl Event for ClEvent {
    fn is_complete(&self) -> Result<bool> {
        Ok(self.command.is_complete()?)
    }

    fn wait(&self) -> Result<()> {
        // SAFETY: the event is alive.
        Ok(unsafe { self.command.event.api.clWaitForEvents(1, &self.handle()) }?)
    }

    fn time(&self) -> Result<u64> {
        match self.opens.as_ref().and_then(|opening| opening.get()) {
            Some(next) if next.is_complete()? => next.time(CL_PROFILING_COMMAND_START),
            _ => self.command.time(CL_PROFILING_COMMAND_END),
        }
    }
}

/// The end of a queue, wherever that is when it is waited for.
pub struct Tail(pub Owned<sys::Queue>);

impl Event for Tail {
    fn is_complete(&self) -> Result<bool> {
        self.wait().map(|()| true)
    }

    fn wait(&self) -> Result<()> {
        // SAFETY: the queue is alive.
        Ok(unsafe { self.0.api.clFinish(self.0.handle()) }?)
    }

    fn time(&self) -> Result<u64> {
        Err(Error::new(ErrorKind::Invalid, "the end of a queue has no time"))
    }
}
