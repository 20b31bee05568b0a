//! A stream of a device, and the commands that are in it.
//!
//! A command is issued as soon as its predecessors on the same device are. It ends when it is seen
//! to be complete: by a thread that waits, by one that issues many more, or else by a worker that
//! watches the lane for as long as the lane has commands.
//!
//! An event costs a good part of a launch, so a command gets a *mark* only if something needs one:
//! another stream, a question about its status, or a holder of its event that would otherwise have
//! to wait for the next command too. A mark covers all the commands before it.

mod inbox;

use super::{Command, Commands, Moment, Work, run};
use crate::Result;
use crate::platform::{Device, Owned};
use crate::pool::Pooled;
use crate::sched::{Padded, signal::Signal};
use crate::sync::{AtomicBool, Latch, Ordering};
use falx_hal::{self as hal, Event, Stream};
use inbox::{Inbox, Waiting};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{collections::VecDeque, time::Duration};

/// How often the watcher looks at a lane whose commands nothing is waiting for.
const PATROL: Duration = Duration::from_millis(1);
/// The watcher leaves a lane to a thread that issues this many commands between two looks, which
/// does better without a rival for the driver's locks.
const BUSY_COMMANDS: u64 = 16;

pub type Mark = Arc<Owned<dyn Event>>;

/// No lock here is a `Lock`: a forked child never gets here.
#[derive(Default)]
pub struct Lane {
    /// The driver may block under it.
    issuer: Mutex<Issuer>,
    inbox: Padded<Latch<Inbox>>,
    flight: Padded<Latch<Flight>>,
    /// Whether the inbox has commands, and whether the watcher is there to take them.
    has_mail: AtomicBool,
    is_helped: AtomicBool,
    /// Whether the user may put work of their own into the stream, which no wait may depend on.
    is_exposed: AtomicBool,
}

#[derive(Default)]
struct Issuer {
    stream: Option<Box<dyn Stream>>,
    /// The lane's launches run one after another, so they share their scratch memory.
    scratch: Option<Arc<Pooled>>,
    /// Is swapped with the inbox's list.
    batch: VecDeque<Waiting>,
}

/// A *position* counts the commands that the lane has had, up to and including some command.
#[derive(Default)]
struct Flight {
    issued: VecDeque<Issued>,
    /// The position of the newest command that has left the inbox.
    newest: u64,
    /// How far the device is known to have come.
    completed: u64,
    /// How far the watcher is to follow the device closely.
    wanted: u64,
    marks: VecDeque<(u64, Mark)>,
    tail: Option<Mark>,
    needs_help: bool,
    /// Wakes the watcher between two looks.
    bell: Option<Arc<Signal>>,
}

struct Issued {
    command: Arc<Command>,
    work: Box<Work>,
    /// Why only part of the work, or none, is in the stream.
    outcome: Result<()>,
    /// The events before and after it, if it is profiled.
    times: Option<Box<(Owned<dyn Event>, Mark)>>,
}

impl Flight {
    /// The position of the newest command that has left.
    fn ended(&self) -> u64 {
        self.newest - self.issued.len() as u64
    }

    fn mark_after(&self, position: u64) -> Option<(u64, Mark)> {
        self.marks.get(self.marks.partition_point(|mark| mark.0 < position)).cloned()
    }

    fn has_unmarked(&self) -> bool {
        !self.issued.is_empty() && self.marks.back().is_none_or(|mark| mark.0 < self.newest)
    }

    fn is_wanted(&self) -> bool {
        self.ended() < self.wanted
    }
}

impl Lane {
    fn issuer(&self) -> MutexGuard<'_, Issuer> {
        self.issuer.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn open<'a>(
        &self,
        stream: &'a mut Option<Box<dyn Stream>>,
        adapter: &dyn hal::Device,
        device: &Device,
    ) -> hal::Result<&'a mut dyn Stream> {
        if stream.is_none() {
            let tail = stream.insert(adapter.create_stream(device.lanes.priority_of(self))?).tail();
            self.flight.lock().tail = tail.map(|tail| Arc::new(Owned::new(device, tail)));
        }
        Ok(stream.as_deref_mut().expect("it has just been made"))
    }

    /// Lends the stream to code that may give it to the user.
    pub fn expose<R>(
        &self,
        device: &'static Device,
        call: impl FnOnce(&mut dyn Stream) -> hal::Result<R>,
    ) -> Result<R> {
        device.call(|adapter| {
            let mut issuer = self.issuer();
            self.is_exposed.store(true, Ordering::Relaxed);
            self.flush(device, &mut issuer);
            let stream = self.open(&mut issuer.stream, adapter, device)?;
            if self.flight.lock().has_unmarked() {
                self.record(device, stream)?;
            }
            call(stream)
        })
    }

    /// Swaps the stream of a lane that has no commands for one of the user's, or for none.
    pub(super) fn replace_stream(&self, stream: Option<Box<dyn Stream>>) {
        self.is_exposed.store(true, Ordering::Relaxed);
        drop(std::mem::replace(&mut *self.issuer(), Issuer { stream, ..Issuer::default() }));
    }

    pub(super) fn is_idle(&self) -> bool {
        let inbox = self.inbox.lock();
        inbox.newest == self.flight.lock().ended()
    }

    pub(super) fn newest(&self) -> Option<Arc<Command>> {
        self.inbox.lock().last.0.upgrade()
    }

    pub(super) fn ends_at(&self, position: u64) -> bool {
        self.inbox.lock().newest == position
    }

    /// Shows `visit` the work that is in the stream, and not known to be complete.
    pub(super) fn for_each_running(&self, mut visit: impl FnMut(&Work)) {
        let flight = self.flight.lock();
        let complete = flight.completed.saturating_sub(flight.ended()) as usize;
        let running = flight.issued.iter().skip(complete).filter(|issued| issued.outcome.is_ok());
        running.for_each(|issued| visit(&issued.work));
    }

    /// Marks the end of the stream, whose issuer is locked. Without an event nothing can tell when
    /// work is done with its memory, and the device has to be given up.
    fn record(&self, device: &Device, stream: &mut dyn Stream) -> hal::Result<(u64, Mark)> {
        let event = Arc::new(Owned::new(device, stream.record(false).map_err(as_lost)?));
        let mut flight = self.flight.lock();
        let mark = (flight.newest, event);
        flight.marks.push_back(mark.clone());
        Ok(mark)
    }

    /// The first mark at or after `position`, which is made now if need be. There is none if the
    /// device is known to have come that far.
    pub(super) fn mark(
        &self,
        device: &'static Device,
        position: u64,
    ) -> Result<Option<(u64, Mark)>> {
        let known = || {
            let flight = self.flight.lock();
            let has_passed = position <= flight.completed.max(flight.ended());
            if has_passed { Some(None) } else { flight.mark_after(position).map(Some) }
        };
        known().map(Ok).unwrap_or_else(|| {
            let mut issuer = self.issuer();
            self.flush(device, &mut issuer);
            known().map(Ok).unwrap_or_else(|| {
                device.call(|adapter| {
                    self.record(device, self.open(&mut issuer.stream, adapter, device)?).map(Some)
                })
            })
        })
    }

    /// Has the commands up to `position` ended as soon as they are complete.
    pub(super) fn want(&self, position: u64) {
        self.ring(|flight| flight.wanted = flight.wanted.max(position));
    }

    /// Tells the watcher something, and wakes it.
    fn ring(&self, tell: impl FnOnce(&mut Flight)) {
        let bell = {
            let mut flight = self.flight.lock();
            tell(&mut flight);
            flight.bell.take()
        };
        bell.inspect(|bell| bell.raise());
    }

    /// Blocks until the device has come as far as `position`, and ends the commands up to there.
    pub(super) fn wait(&self, device: &'static Device, position: u64, ready: &mut Commands) {
        self.end_chain(device, position);
        let tail = {
            let flight = self.flight.lock();
            let is_unmarked =
                flight.marks.back().map_or(flight.completed, |mark| mark.0) < position;
            flight.tail.as_ref().filter(|_| is_unmarked).map(|tail| (flight.newest, tail.clone()))
        };
        let mark = tail.map_or_else(|| self.mark(device, position), |tail| Ok(Some(tail)));
        let reached = mark.and_then(|mark| {
            let Some((position, event)) = mark else { return Ok(position) };
            synchronize(device, || event.wait()).map(|()| position)
        });
        self.reap(device, position, reached, ready);
    }

    /// Ends the commands that are complete, and sees to it that a mark covers `position`.
    pub(super) fn poll(&self, device: &'static Device, position: u64, ready: &mut Commands) {
        let reached = self.mark(device, position).and_then(|_| {
            let mut reached = 0;
            loop {
                let Some((marked, event)) = self.flight.lock().mark_after(reached + 1) else {
                    break;
                };
                if !synchronize(device, || event.is_complete())? {
                    break;
                }
                reached = marked;
            }
            Ok(reached)
        });
        self.reap(device, position, reached, ready);
    }

    /// Ends the commands that are complete now that the device has `reached` some position. If it
    /// has failed instead, so do the commands up to `position`.
    fn reap(
        &self,
        device: &'static Device,
        position: u64,
        reached: Result<u64>,
        ready: &mut Commands,
    ) {
        let reached = reached.map_err(|error| device.lanes.blame(device, error));
        loop {
            let mut flight = self.flight.lock();
            flight.completed = flight.completed.max(*reached.as_ref().unwrap_or(&0));
            let next = flight.ended() + 1;
            if flight.marks.front().is_some_and(|mark| mark.0 < next) {
                let spent = flight.marks.pop_front();
                drop(flight);
                drop(spent);
                continue;
            }
            let completion = match &reached {
                _ if next <= flight.completed => Ok(()),
                Err(error) if next <= position.min(flight.newest) => {
                    Err(error.code().because(error.message()))
                }
                _ => return,
            };
            let Issued { command, work, outcome, times } =
                flight.issued.pop_front().expect("no position is beyond the newest");
            drop(flight);
            let outcome = outcome.and(completion).and_then(|()| {
                let Some(times) = times else { return Ok(()) };
                let (start, end) = device.call(|_| Ok((times.0.time()?, times.1.time()?)))?;
                command.stamp(Moment::Start, || start);
                command.stamp(Moment::End, || end);
                Ok(())
            });
            run::end(&command, work, outcome, ready);
        }
    }

    /// Ends the lane's commands as the device completes them, until it falls idle.
    pub(super) fn watch(&self, device: &'static Device) {
        let mut seen = 0;
        loop {
            let mut ready = Commands::new();
            let mut flight = self.flight.lock();
            let next = flight.ended() + 1;
            if flight.is_wanted() {
                drop(flight);
                // With a mark, the wait is for no more than it has to be.
                _ = self.mark(device, next);
                self.wait(device, next, &mut ready);
            } else if std::mem::take(&mut flight.needs_help) {
                drop(flight);
                device.lanes.as_only_helper(|| self.help(device));
            } else {
                let bell = flight.bell.get_or_insert_with(|| Arc::new(Signal::new())).clone();
                drop(flight);
                bell.wait(PATROL);
                let mut inbox = self.inbox.lock();
                let (newest, flight) = (inbox.newest, self.flight.lock());
                let is_called = flight.is_wanted() || flight.needs_help;
                if newest == seen && newest == flight.ended() {
                    inbox.is_watched = false;
                    return;
                }
                drop((flight, inbox));
                if newest - std::mem::replace(&mut seen, newest) < BUSY_COMMANDS && !is_called {
                    self.poll(device, newest, &mut ready);
                }
            }
            run::dispatch(ready);
        }
    }
}

/// Waits until the device has completed the issued predecessors of a command that skips its stream,
/// whose successors count on it to have waited for them.
pub(super) fn settle(after: &Commands) {
    for other in after {
        if let Some((device, lane, position)) = other.place()
            && let Ok(Some((_, event))) = lane.mark(device, position)
        {
            _ = synchronize(device, || event.wait());
        }
    }
}

/// Asks the driver about an event. After a failure the state of the stream is unknown for good.
fn synchronize<R>(device: &Device, ask: impl FnOnce() -> hal::Result<R>) -> Result<R> {
    device.call(|_| ask().map_err(as_lost))
}

pub(super) fn as_lost(error: hal::Error) -> hal::Error {
    hal::Error { kind: hal::ErrorKind::Lost, ..error }
}
