//! Runs commands on a device that has streams.
//!
//! A command is issued as soon as its predecessors on the same device are, and the device's own
//! events order them. It ends when its event is seen to be complete: by a thread that waits for it,
//! or else by a worker that watches the lane for as long as the lane has commands.

use super::workers::{self, Ticket};
use super::{Action, Command, Commands, Moment, Route, Work, memory, run};
use crate::Result;
use crate::platform::{Allocation, Device, First, Owned};
use crate::sync::{AtomicUsize, Lock, Ordering, nap};
use falx_hal::{self as hal, Event, Stream};
use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};

/// How many streams a device's queues share.
const LANES: usize = 8;

/// The streams of one device.
#[derive(Default)]
pub struct Lanes {
    lanes: [Lane; LANES],
    assigned: AtomicUsize,
    /// Streams for operations that block, which would hold up a lane.
    spare: Lock<Vec<Box<dyn Stream>>>,
}

#[derive(Default)]
struct Lane {
    /// Not a `Lock`, because the driver may block under it. It is taken only inside
    /// [`Device::call`], which a forked child does not get into.
    issuer: Mutex<Issuer>,
    flight: Lock<Flight>,
}

#[derive(Default)]
struct Issuer {
    stream: Option<Box<dyn Stream>>,
    /// The lane's launches run one after another, so they share their scratch memory.
    scratch: Option<(Arc<Allocation>, usize)>,
}

#[derive(Default)]
struct Flight {
    issued: VecDeque<Issued>,
    watched: bool,
}

struct Issued {
    command: Arc<Command>,
    work: Box<Work>,
    /// Why only part of the work, or none, is in the stream.
    outcome: Result<()>,
    start: Option<Owned<dyn Event>>,
    end: Arc<Owned<dyn Event>>,
}

impl Lanes {
    /// Picks the lane for a new queue.
    pub fn assign(&self) -> usize {
        self.assigned.fetch_add(1, Ordering::Relaxed) % LANES
    }

    /// Puts a claimed command into a stream.
    pub(super) fn issue(
        &self,
        device: &'static Device,
        lane: usize,
        command: &Arc<Command>,
        work: Box<Work>,
        ready: &mut Commands,
    ) {
        let is_kernel = matches!(work.action, Action::Kernel(_));
        let mut work = Some(work);
        let mut unwatched = false;
        let issued = device.call(|adapter| {
            let mut issuer = self.lanes[lane].issuer.lock().unwrap_or_else(PoisonError::into_inner);
            let Issuer { stream, scratch } = &mut *issuer;
            let stream = match stream {
                Some(stream) => &mut **stream,
                None => &mut **stream.insert(adapter.create_stream()?),
            };
            for event in events_on_other_lanes(command, lane) {
                stream.wait_for(&**event)?;
            }
            let timed = command.times.is_some();
            let start =
                timed.then(|| stream.record(true)).transpose()?.map(|e| Owned::new(device, e));
            let outcome =
                enqueue(device, stream, scratch, work.as_mut().expect("it is taken below"));
            // Successors may rely on this command to follow its predecessors, even if it failed.
            let end = Arc::new(Owned::new(device, mark(stream, timed)?));

            command.slot.lock().event = Some(end.clone());
            command.issue(ready);
            let (command, work) = (command.clone(), work.take().expect("it is taken once"));
            let mut flight = self.lanes[lane].flight.lock();
            flight.issued.push_back(Issued { command, work, outcome, start, end });
            unwatched = !std::mem::replace(&mut flight.watched, true);
            Ok(())
        });
        if is_kernel && issued.is_ok() {
            device.after(First::Launch);
        }
        if unwatched {
            workers::tasks().push([Ticket::Watch(device, lane)]);
        }
        if let Some(work) = work {
            settle_predecessors(command);
            run::end(command, work, issued, ready);
        }
    }

    /// Blocks until the device has completed an issued command, and ends it.
    pub(super) fn wait(&self, device: &'static Device, lane: usize, command: &Command) {
        let event = command.slot.lock().event.clone();
        event.inspect(|event| _ = synchronize(device, || event.wait()));
        self.reap(device, lane);
    }

    /// Ends the lane's commands as the device completes them, until there are none.
    pub(super) fn watch(&self, device: &'static Device, lane: usize) {
        loop {
            // A thread that submits or waits does better without a rival for the driver's locks.
            nap();
            let mut flight = self.lanes[lane].flight.lock();
            let Some(oldest) = flight.issued.front().map(|issued| issued.end.clone()) else {
                flight.watched = false;
                return;
            };
            drop(flight);
            _ = synchronize(device, || oldest.wait());
            drop(oldest);
            self.reap(device, lane);
        }
    }

    /// Ends the commands that the device has completed.
    pub(super) fn reap(&self, device: &'static Device, lane: usize) {
        loop {
            let mut flight = self.lanes[lane].flight.lock();
            let Some(oldest) = flight.issued.front() else { return };
            let completed = match synchronize(device, || oldest.end.is_complete()) {
                Ok(false) => return,
                other => other.map(drop),
            };
            let Issued { command, work, outcome, start, end } =
                flight.issued.pop_front().expect("it was just seen");
            drop(flight);

            let timed = start.iter().try_for_each(|start| {
                let (start, end) = device.call(|_| Ok((start.time()?, end.time()?)))?;
                command.stamp(Moment::Start, || start);
                command.stamp(Moment::End, || end);
                Ok(())
            });
            drop((start, end));
            let outcome = outcome.and(completed).and(timed).map_err(|error| match &work.action {
                Action::Kernel(kernel) => {
                    error.during(format_args!("in kernel `{}`", kernel.name()))
                }
                _ => error,
            });
            let mut ready = Commands::new();
            run::end(&command, work, outcome, &mut ready);
            run::dispatch(ready);
        }
    }

    /// Gives `enqueue` a stream of its own, and waits for what it puts there.
    pub(super) fn run_blocking(
        &self,
        device: &Device,
        enqueue: impl FnOnce(&mut dyn Stream) -> hal::Result<()>,
    ) -> Result<()> {
        device.call(|adapter| {
            let spare = self.spare.lock().pop();
            let mut stream = spare.map_or_else(|| adapter.create_stream(), Ok)?;
            let outcome = enqueue(&mut *stream);
            mark(&mut *stream, false)?.wait().map_err(as_lost)?;
            self.spare.lock().push(stream);
            outcome
        })
    }
}

/// Waits until the device has completed the issued predecessors of a command that skips its stream,
/// whose successors count on it to have waited for them.
pub(super) fn settle_predecessors(command: &Command) {
    if let Route::Stream(device, _) = command.route {
        for event in events_on_other_lanes(command, LANES) {
            _ = synchronize(device, || event.wait());
        }
    }
}

fn events_on_other_lanes(command: &Command, lane: usize) -> Vec<Arc<Owned<dyn Event>>> {
    let elsewhere =
        |other: &&Arc<Command>| matches!(other.route, Route::Stream(_, other) if other != lane);
    let others: Commands = command.slot.lock().after.iter().filter(elsewhere).cloned().collect();
    others.iter().filter_map(|other| other.slot.lock().event.clone()).collect()
}

fn enqueue(
    device: &'static Device,
    stream: &mut dyn Stream,
    scratch: &mut Option<(Arc<Allocation>, usize)>,
    work: &mut Work,
) -> Result<()> {
    match (&mut work.action, &work.closure) {
        (Action::Kernel(kernel), Some(closure)) => {
            kernel.enqueue(device, stream, scratch, closure, &work.buffers)
        }
        (Action::Memory(ops), _) => device.call(|_| memory::enqueue(ops, &work.buffers, stream)),
        _ => unreachable!("only kernels and memory operations go into streams"),
    }
}

/// Records the event after some work. Without one, nothing can tell when that work is done with its
/// memory, and the device has to be given up.
fn mark(stream: &mut dyn Stream, timed: bool) -> hal::Result<Box<dyn Event>> {
    stream.record(timed).map_err(as_lost)
}

/// Asks the driver about an event. After a failure the state of the stream is unknown for good.
fn synchronize<R>(device: &Device, ask: impl FnOnce() -> hal::Result<R>) -> Result<R> {
    device.call(|_| ask().map_err(as_lost))
}

fn as_lost(error: hal::Error) -> hal::Error {
    hal::Error { kind: hal::ErrorKind::Lost, ..error }
}
