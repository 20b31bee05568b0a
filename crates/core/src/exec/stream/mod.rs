//! Runs commands in a device's streams.
//!
//! A command is issued as soon as its predecessors on the same device are. It ends when it is seen
//! to be complete: by a thread that waits, by one that issues many more, or else by the stream's
//! *completion thread*, which stays for as long as the stream has commands.
//!
//! An event costs a good part of a launch, so a command gets one only if something needs it: another
//! stream, a question about its status, or a holder of the command that would otherwise have to wait
//! for the next one too.

mod executor;
mod inbox;
mod set;
mod short_copy;
mod timeline;

pub(crate) use set::Streams;
pub(crate) use short_copy::ShortCopy;

use super::{Client, Command, Moment, Work};
use crate::device::{Device, backend::Owned, error::Result, pool::Pooled};
use crate::exec::node::{Node, Nodes, Stage};
use falx_base::sched::{Padded, signal::Signal};
use falx_base::sync::{AtomicBool, Ordering, SpinLock};
use falx_hal::{self as hal, Priority};
use inbox::{Inbox, Waiting};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{collections::VecDeque, time::Duration};
use timeline::{Retired, Timeline};

/// How often the completion thread looks at a stream whose commands nothing is waiting for.
const POLL_INTERVAL: Duration = Duration::from_millis(1);
/// How many more times it looks at an idle stream, since waking it would hold up the next launch.
const IDLE_POLLS: u32 = 250;
/// It leaves a stream to a thread that issues this many commands between two looks, which does better
/// without a rival for the driver's locks.
const BUSY_COMMANDS: u64 = 16;

pub(crate) type Event = Arc<Owned<dyn hal::Event>>;

/// A stream of a device, with the commands that are in it. It lives as long as the process.
///
/// No lock here is a `Lock`: a forked child never gets here.
pub struct Stream<C: 'static> {
    device: &'static Device,
    set: &'static Streams<C>,
    priority: Priority,
    /// The driver may block under it.
    issuer: Mutex<Issuer<C>>,
    inbox: Padded<SpinLock<Inbox<C>>>,
    flight: Padded<SpinLock<Flight<C>>>,
    /// Whether the inbox has commands, and whether the completion thread is there to take them.
    has_mail: AtomicBool,
    is_helped: AtomicBool,
    /// Whether the user may put work of their own into it, which no wait may depend on.
    is_exposed: AtomicBool,
}

struct Issuer<C: 'static> {
    native: Option<Box<dyn hal::Stream>>,
    /// The stream's launches run one after another, so they share their scratch memory.
    scratch: Option<Arc<Pooled>>,
    /// Is swapped with the inbox's list.
    batch: VecDeque<Waiting<C>>,
}

impl<C> Issuer<C> {
    fn new(native: Option<Box<dyn hal::Stream>>) -> Self {
        Self { native, scratch: None, batch: VecDeque::new() }
    }
}

/// What has left the inbox.
struct Flight<C: 'static> {
    timeline: Timeline<Issued<C>, Event>,
    /// Stands for the end of the stream, if the driver can wait for that.
    tail: Option<Event>,
    needs_help: bool,
    /// Wakes the completion thread between two looks.
    bell: Option<Arc<Signal>>,
}

struct Issued<C: 'static> {
    command: Command<C>,
    work: Box<Work>,
    /// Why only part of the work, or none, is in the stream.
    outcome: Result<()>,
    /// The events before and after it, if it is profiled or timed for tuning.
    times: Option<Box<(Owned<dyn hal::Event>, Event)>>,
}

/// The stream that a command is in, and its position there.
fn place<C: Client>(command: &Node<C>) -> Option<(&'static Stream<C>, u64)> {
    if command.stage() != Stage::Issued || command.is_stale() {
        return None;
    }
    // SAFETY: an issued command has a stream, and streams are never freed.
    let stream = unsafe { &*command.stream.load(Ordering::Relaxed) };
    Some((stream, command.position.load(Ordering::Relaxed)))
}

/// Whether `device` can order other commands after this one, because that is in a stream there.
#[inline]
pub(crate) fn is_issued_on<C: Client>(command: &Node<C>, device: &Device) -> bool {
    place(command).is_some_and(|(stream, _)| stream.device == device && !command.ends_on_host)
}

/// The stream of a command, if what goes into that next would wait for nothing later.
pub(crate) fn ending_with<C: Client>(command: &Node<C>) -> Option<&'static Stream<C>> {
    let (stream, position) = place(command)?;
    (!stream.is_exposed.load(Ordering::Relaxed) && stream.inbox.lock().newest == position)
        .then_some(stream)
}

/// An event of its device that is at or after a command, while that is in a stream.
pub(crate) fn event_after<C: Client>(command: &Node<C>) -> Option<Event> {
    let (stream, position) = place(command)?;
    Some(stream.event(position).ok()??.1)
}

/// Waits until the device has completed the issued predecessors of a command that skips its stream,
/// whose successors count on it to have waited for them.
pub(crate) fn settle<C: Client>(after: &Nodes<C>) {
    for other in after {
        if let Some(((stream, _), event)) = place(other).zip(event_after(other)) {
            _ = stream.synchronize(|| event.wait());
        }
    }
}

fn as_lost(error: hal::Error) -> hal::Error {
    hal::Error { kind: hal::ErrorKind::Lost, ..error }
}

impl<C: Client> Stream<C> {
    fn new(set: &'static Streams<C>, priority: Priority) -> Self {
        let flight =
            Flight { timeline: Timeline::default(), tail: None, needs_help: false, bell: None };
        Self {
            device: set.device,
            set,
            priority,
            issuer: Mutex::new(Issuer::new(None)),
            inbox: Padded(SpinLock::new(Inbox::new())),
            flight: Padded(SpinLock::new(flight)),
            has_mail: AtomicBool::new(false),
            is_helped: AtomicBool::new(false),
            is_exposed: AtomicBool::new(false),
        }
    }

    fn issuer(&self) -> MutexGuard<'_, Issuer<C>> {
        self.issuer.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn open<'a>(
        &self,
        native: &'a mut Option<Box<dyn hal::Stream>>,
        adapter: &dyn hal::Device,
    ) -> hal::Result<&'a mut dyn hal::Stream> {
        if native.is_none() {
            let tail = native.insert(adapter.create_stream(self.priority)?).tail();
            self.flight.lock().tail = tail.map(|tail| Arc::new(Owned::new(self.device, tail)));
        }
        Ok(native.as_deref_mut().expect("it has just been made"))
    }

    /// Does what would otherwise hold up its first command by some tenths of a millisecond.
    fn warm_up(&'static self) {
        // A stream that is locked is in use. If it cannot be opened, its first command says why.
        let Some(mut issuer) = self.issuer.try_lock().ok().filter(|own| own.native.is_none())
        else {
            return;
        };
        _ = self.device.call(|adapter| self.open(&mut issuer.native, adapter).map(drop));
        drop(issuer);
        if !std::mem::replace(&mut self.inbox.lock().has_completion_thread, true) {
            self.set.start_completion_thread(self);
        }
    }

    /// Swaps the driver's stream, while it has no commands, for one of the user's or for none.
    fn replace_native(&self, native: Option<Box<dyn hal::Stream>>) {
        self.is_exposed.store(true, Ordering::Relaxed);
        drop(std::mem::replace(&mut *self.issuer(), Issuer::new(native)));
    }

    fn is_empty(&self) -> bool {
        let inbox = self.inbox.lock();
        inbox.newest == self.flight.lock().timeline.ended()
    }

    /// Asks the driver about an event. After a failure the state of the stream is unknown for good.
    fn synchronize<R>(&self, ask: impl FnOnce() -> hal::Result<R>) -> Result<R> {
        self.device.call(|_| ask().map_err(as_lost))
    }

    /// Records an event at the end of the stream, whose issuer is locked. Without one nothing can tell
    /// when work is done with its memory, and the device has to be given up.
    fn record(&self, native: &mut dyn hal::Stream) -> hal::Result<(u64, Event)> {
        let event = Arc::new(Owned::new(self.device, native.record(false).map_err(as_lost)?));
        Ok((self.flight.lock().timeline.record(event.clone()), event))
    }

    /// The first event at or after `position`, which is recorded now if need be. There is none if the
    /// device is known to have come that far.
    fn event(&self, position: u64) -> Result<Option<(u64, Event)>> {
        let known = || {
            let timeline = &self.flight.lock().timeline;
            if timeline.has_passed(position) {
                Some(None)
            } else {
                timeline.event_after(position).map(Some)
            }
        };
        known().map(Ok).unwrap_or_else(|| {
            let mut issuer = self.issuer();
            self.flush(&mut issuer);
            known().map(Ok).unwrap_or_else(|| {
                self.device
                    .call(|adapter| self.record(self.open(&mut issuer.native, adapter)?).map(Some))
            })
        })
    }

    /// Has the commands up to `position` ended as soon as they are complete.
    fn want(&self, position: u64) {
        self.ring(|flight| flight.timeline.want(position));
    }

    /// Tells the completion thread something, and wakes it.
    fn ring(&self, tell: impl FnOnce(&mut Flight<C>)) {
        let bell = {
            let mut flight = self.flight.lock();
            tell(&mut flight);
            flight.bell.take()
        };
        bell.inspect(|bell| bell.raise());
    }

    /// Blocks until the device has come as far as `position`, and ends the commands up to there.
    fn wait(&self, position: u64, ready: &mut Nodes<C>) {
        self.end_chain(position);
        let tail = {
            let Flight { timeline, tail, .. } = &*self.flight.lock();
            tail.as_ref()
                .filter(|_| timeline.lacks_event_for(position))
                .map(|tail| (timeline.newest(), tail.clone()))
        };
        let event = tail.map_or_else(|| self.event(position), |tail| Ok(Some(tail)));
        let reached = event.and_then(|event| {
            let Some((position, event)) = event else { return Ok(position) };
            self.synchronize(|| event.wait()).map(|()| position)
        });
        self.reap(position, reached, ready);
    }

    /// Ends the commands that are complete, and sees to it that an event covers `position`.
    fn sweep(&self, position: u64, ready: &mut Nodes<C>) {
        let reached = self.event(position).and_then(|_| {
            let mut reached = 0;
            loop {
                let next = self.flight.lock().timeline.event_after(reached + 1);
                match next {
                    Some((at, event)) if self.synchronize(|| event.is_complete())? => reached = at,
                    _ => return Ok(reached),
                }
            }
        });
        self.reap(position, reached, ready);
    }

    /// Ends the commands that are complete now that the device has `reached` some position. If it has
    /// failed instead, so do the commands up to `position`.
    fn reap(&self, position: u64, reached: Result<u64>, ready: &mut Nodes<C>) {
        let failure = reached.map_err(|error| self.set.blame(error));
        let (reached, abandoned) = failure.as_ref().map_or((0, position), |&reached| (reached, 0));
        loop {
            let retired = self.flight.lock().timeline.retire(reached, abandoned);
            let (Issued { command, work, outcome, times }, completion) = match retired {
                None => return,
                Some(Retired::Event(_)) => continue,
                Some(Retired::Completed(issued)) => (issued, Ok(())),
                Some(Retired::Abandoned(issued)) => (
                    issued,
                    failure
                        .as_ref()
                        .map(drop)
                        .map_err(|error| error.code().because(error.message())),
                ),
            };
            let outcome = outcome.and(completion).and_then(|()| {
                work.short_copy.as_ref().inspect(|copy| copy.finish());
                let Some(times) = times else { return Ok(()) };
                if let Some(probe) = work.probe() {
                    _ = self
                        .device
                        .call(|_| times.1.time_since(&*times.0))
                        .map(|time| probe.took(time));
                }
                if command.times.is_none() {
                    return Ok(());
                }
                let (start, end) = self.device.call(|_| Ok((times.0.time()?, times.1.time()?)))?;
                command.stamp(Moment::Start, || start);
                command.stamp(Moment::End, || end);
                Ok(())
            });
            C::end(&command, work, outcome, ready);
        }
    }

    /// The completion thread's work: ends commands as the device completes them, until it falls idle.
    fn complete(&self) {
        let (mut seen, mut idle_polls) = (0, 0);
        loop {
            let mut ready = Nodes::new();
            let mut flight = self.flight.lock();
            let next = flight.timeline.ended() + 1;
            if flight.timeline.is_wanted() {
                drop(flight);
                // With an event, the wait is for no more than it has to be.
                _ = self.event(next);
                self.wait(next, &mut ready);
            } else if std::mem::take(&mut flight.needs_help) {
                drop(flight);
                self.set.as_only_helper(|| self.help());
            } else {
                let bell = flight.bell.get_or_insert_with(|| Arc::new(Signal::new())).clone();
                drop(flight);
                bell.wait(POLL_INTERVAL);
                let mut inbox = self.inbox.lock();
                let (newest, flight) = (inbox.newest, self.flight.lock());
                let is_called = flight.timeline.is_wanted() || flight.needs_help;
                let is_idle = newest == seen && newest == flight.timeline.ended();
                idle_polls = if is_idle { idle_polls + 1 } else { 0 };
                if is_idle && (idle_polls > IDLE_POLLS || !self.set.may_linger(self)) {
                    inbox.has_completion_thread = false;
                    return;
                }
                drop((flight, inbox));
                let is_busy = newest - std::mem::replace(&mut seen, newest) >= BUSY_COMMANDS;
                if !is_idle && !is_busy && !is_called {
                    self.sweep(newest, &mut ready);
                }
            }
            C::dispatch(ready);
        }
    }
}
