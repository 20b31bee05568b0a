//! How commands get into a lane's stream.
//!
//! Each takes its position in the lane's *inbox*, and as a rule the same thread moves it on at once.
//! But a GPU's driver takes several times as long for a launch as the runtime does. So during a long
//! chain of launches the lane's watcher *helps*: it makes the driver's calls while the submitting
//! thread prepares the next commands. Whatever needs a command to be in the stream empties the inbox.

use super::{Issued, Issuer, Lane, Mark, as_lost, settle, synchronize};
use crate::Result;
use crate::command::{Action, Command, Commands, Work, run, workers};
use crate::platform::{Device, First, Owned};
use crate::pool::Pooled;
use crate::sync::{Ordering, prefetch, spin_until};
use falx_hal::{self as hal, DeviceType, Stream};
use std::collections::VecDeque;
use std::sync::{Arc, Weak};

/// A thread that issues this many commands ends those that are complete, while their memory is
/// still in its cache.
const COMMANDS_PER_SWEEP: u64 = 128;
/// How many commands must follow each other without a wait before the watcher is asked to help.
const CHAIN_FOR_HELP: u64 = 32;
/// How far a submitting thread runs ahead of the helper.
const MAX_WAITING: usize = 16;
/// Fewer launches than this gain nothing by going to the driver together.
const FEWEST_TOGETHER: usize = 3;

#[derive(Default)]
pub struct Inbox {
    waiting: VecDeque<Waiting>,
    /// The position of the newest command.
    pub newest: u64,
    /// That command, and the address of its queue's sink.
    pub last: (Weak<Command>, usize),
    /// How many commands have followed the one before since the last wait.
    chain: u64,
    pub is_watched: bool,
}

pub struct Waiting {
    issued: Issued,
    /// The marks in other lanes that it follows.
    elsewhere: Vec<Mark>,
    /// Whether the command before it gets a mark.
    marks_previous: bool,
    is_timed: bool,
}

impl Waiting {
    /// Its launch, if that is all that it puts into the stream.
    fn bare(&self) -> Option<hal::KernelLaunch<'_>> {
        let work = &self.issued.work;
        let needs_events = self.marks_previous || self.is_timed || !self.elsewhere.is_empty();
        match (&work.action, &work.closure) {
            (Action::Kernel(kernel), Some(closure)) if !needs_events => {
                kernel.as_bare_launch(closure, &work.buffers)
            }
            _ => None,
        }
    }
}

impl Lane {
    /// Puts a claimed command into the stream, behind its predecessors, which are all issued.
    pub(in crate::command) fn issue(
        &'static self,
        device: &'static Device,
        command: &Arc<Command>,
        (work, after): (Box<Work>, Commands),
        ready: &mut Commands,
    ) {
        let elsewhere = match self.marks_elsewhere(device, &after) {
            Ok(marks) => marks,
            Err(error) => {
                settle(&after);
                return run::end(command, work, Err(device.lanes.blame(device, error)), ready);
            }
        };
        let sink = command.sink.as_ref().map_or(0, |sink| Arc::as_ptr(sink).addr());
        let prints = work.kernels().any(|kernel| kernel.prints());
        let mut inbox = self.inbox.lock();
        let (last, last_sink) = std::mem::replace(&mut inbox.last, (Arc::downgrade(command), sink));
        let followed = after.iter().find(|other| Arc::as_ptr(other) == last.as_ptr());
        let harmless = followed.map_or(0, |last| 1 + last.bystanders.load(Ordering::Relaxed));
        // Could something come to wait for the last command but not for this one? The lane and the
        // last one's queue have a reference each. The count only has to be right often enough:
        // without a mark, such a wait takes longer.
        let marks_previous = last.strong_count() > 2 + harmless
            || last_sink != sink
            || inbox.newest.is_multiple_of(COMMANDS_PER_SWEEP);
        inbox.newest += 1;
        inbox.chain = if followed.is_some() { inbox.chain + 1 } else { 1 };
        let (position, chain) = (inbox.newest, inbox.chain);
        if !after.is_empty() {
            command.slot.lock().after = after;
        }
        command.set_place(self, position);
        let is_wanted = command.issue(ready);
        let issued = Issued { command: command.clone(), work, outcome: Ok(()), times: None };
        let is_timed = command.times.is_some();
        inbox.waiting.push_back(Waiting { issued, elsewhere, marks_previous, is_timed });
        self.has_mail.store(true, Ordering::Relaxed);
        let is_full = inbox.waiting.len() >= MAX_WAITING;
        let is_helped = self.is_helped.load(Ordering::Relaxed);
        let is_watched = std::mem::replace(&mut inbox.is_watched, true);
        drop(inbox);

        if !is_watched {
            device.lanes.used_by.store(crate::lifecycle::fork::generation() + 1, Ordering::Relaxed);
        }
        if prints {
            device.lanes.start_printer(device);
        }
        let is_taken = || !self.has_mail.load(Ordering::Relaxed);
        if !is_helped
            || self.is_exposed.load(Ordering::Relaxed)
            || is_full && !spin_until(2, is_taken)
        {
            self.flush(device, &mut self.issuer());
        }
        if is_wanted {
            self.want(position);
        }
        if !is_watched {
            workers::watch(device, self);
        }
        if !is_helped
            && chain.is_multiple_of(CHAIN_FOR_HELP)
            && device.info.device_type == DeviceType::Gpu
        {
            self.ring(|flight| flight.needs_help = true);
        }
        if position.is_multiple_of(COMMANDS_PER_SWEEP) {
            self.poll(device, 0, ready);
        }
    }

    fn marks_elsewhere(&self, device: &'static Device, after: &Commands) -> Result<Vec<Mark>> {
        let mut marks = Vec::new();
        for (lane, position) in after.iter().filter_map(|other| other.place_on(device)) {
            if !std::ptr::eq(lane, self) {
                marks.extend(lane.mark(device, position)?.map(|mark| mark.1));
            }
        }
        Ok(marks)
    }

    /// Empties the inbox for as long as commands keep coming and nothing else needs the watcher.
    pub(super) fn help(&self, device: &'static Device) {
        let is_helped = || self.is_helped.load(Ordering::Relaxed);
        let has_mail = || self.has_mail.load(Ordering::Relaxed);
        self.is_helped.store(true, Ordering::Relaxed);
        while spin_until(1, || has_mail() || !is_helped()) && is_helped() {
            self.flush(device, &mut self.issuer());
            if self.flight.lock().is_wanted() {
                break;
            }
        }
        // A thread that has left a command here has done so before the flush takes the inbox.
        self.is_helped.store(false, Ordering::Relaxed);
        self.flush(device, &mut self.issuer());
    }

    /// Sees to it that the command at `position` is in the stream, for a thread that will wait.
    pub(super) fn end_chain(&self, device: &'static Device, position: u64) {
        let is_in_stream = || self.flight.lock().newest >= position;
        self.inbox.lock().chain = 0;
        if self.is_helped.load(Ordering::Relaxed) {
            self.is_helped.store(false, Ordering::Relaxed);
            // Sleeping on the issuer's lock would take longer than the helper does.
            spin_until(16, is_in_stream);
        }
        if !is_in_stream() {
            self.flush(device, &mut self.issuer());
        }
    }

    /// Moves all that is in the inbox into the stream. What fails keeps its position, with its error.
    pub(super) fn flush(&self, device: &'static Device, issuer: &mut Issuer) {
        let Issuer { stream, scratch, batch } = issuer;
        {
            let mut inbox = self.inbox.lock();
            std::mem::swap(batch, &mut inbox.waiting);
            self.has_mail.store(false, Ordering::Relaxed);
        }
        while !batch.is_empty() {
            let entered = device.call(|adapter| {
                loop {
                    while self.put_together(device, stream, batch) {}
                    let Some(mut waiting) = batch.pop_front() else { break };
                    // Another thread may have written these, and the driver's call hides the misses.
                    batch.get(1).inspect(|later| prefetch(&*later.issued.work));
                    batch.front().inspect(|next| next.issued.work.prefetch_closure());
                    let mark = self
                        .open(stream, adapter, device)
                        .and_then(|stream| self.put(device, stream, scratch, &mut waiting));
                    let mark = mark.or_else(|error| device.call(|_| Err(error)));
                    if !self.admit(device, waiting, mark) {
                        break;
                    }
                }
                Ok(())
            });
            if let Err(error) = entered {
                let refused = batch.pop_front().expect("nothing has been taken");
                self.admit(device, refused, Err(error));
            }
        }
    }

    /// Hands the driver the launches at the front of `batch` in one call, if it takes them so.
    fn put_together(
        &self,
        device: &Device,
        stream: &mut Option<Box<dyn Stream>>,
        batch: &mut VecDeque<Waiting>,
    ) -> bool {
        if batch.len() < FEWEST_TOGETHER || self.is_exposed.load(Ordering::Relaxed) {
            return false;
        }
        let launches: Vec<_> = batch.iter().take(MAX_WAITING).map_while(Waiting::bare).collect();
        let count = launches.len();
        // SAFETY: each command's work is kept until the stream has passed it.
        let launch = |stream: &mut dyn Stream| unsafe { stream.launch_together(&launches) };
        if count < FEWEST_TOGETHER || !stream.as_deref_mut().is_some_and(launch) {
            return false;
        }
        device.after(First::Launch);
        batch.drain(..count).for_each(|waiting| _ = self.admit(device, waiting, Ok(None)));
        true
    }

    /// Makes the driver's calls for one command, and gives its mark if it gets one at once.
    fn put(
        &self,
        device: &'static Device,
        stream: &mut dyn Stream,
        scratch: &mut Option<Arc<Pooled>>,
        Waiting { issued, elsewhere, marks_previous, is_timed }: &mut Waiting,
    ) -> hal::Result<Option<Mark>> {
        if *marks_previous && self.flight.lock().has_unmarked() {
            self.record(device, stream)?;
        }
        elsewhere.iter().try_for_each(|mark| stream.wait_for(&***mark))?;
        let start = is_timed.then(|| stream.record(true)).transpose()?;
        let start = start.map(|event| Owned::new(device, event));
        issued.outcome = enqueue(device, stream, scratch, &mut issued.work);
        let is_marked = *is_timed || self.is_exposed.load(Ordering::Relaxed);
        let end = is_marked.then(|| stream.record(*is_timed)).transpose().map_err(as_lost)?;
        let end = end.map(|event| Arc::new(Owned::new(device, event)));
        issued.times = start.zip(end.clone()).map(Box::new);
        Ok(end)
    }

    /// Adds a command to those in flight, and returns whether all went well.
    fn admit(&self, device: &Device, waiting: Waiting, mark: Result<Option<Mark>>) -> bool {
        let Waiting { mut issued, elsewhere, .. } = waiting;
        let mark = mark.unwrap_or_else(|error| {
            // Successors rely on this command to follow its predecessors, even if it fails.
            elsewhere.iter().for_each(|mark| _ = synchronize(device, || mark.wait()));
            if issued.outcome.is_ok() {
                issued.outcome = Err(device.lanes.blame(device, error));
            }
            None
        });
        let went_well = issued.outcome.is_ok();
        let mut flight = self.flight.lock();
        flight.newest += 1;
        if let Some(mark) = mark {
            let position = flight.newest;
            flight.marks.push_back((position, mark));
        }
        flight.issued.push_back(issued);
        went_well
    }
}

fn enqueue(
    device: &'static Device,
    stream: &mut dyn Stream,
    scratch: &mut Option<Arc<Pooled>>,
    work: &mut Work,
) -> Result<()> {
    let lent = match &mut work.action {
        Action::Kernel(kernel) => kernel.borrow_scratch(device, scratch),
        _ => Ok(()),
    };
    let outcome =
        lent.and_then(|()| work.enqueue(stream).or_else(|error| device.call(|_| Err(error))));
    if !matches!(work.action, Action::Memory(_)) {
        device.after(First::Launch);
    }
    outcome.map_err(|error| match device.check() {
        Ok(()) => work.name_in(error),
        // A driver reports the fault of an earlier kernel at whatever call comes next.
        Err(_) => device.lanes.blame(device, error),
    })
}
