//! How commands get into a stream.
//!
//! Each takes its position in the stream's *inbox*, and as a rule the same thread moves it on at once.
//! But a GPU's driver takes several times as long for a launch as the runtime does. So during a long
//! chain of launches the stream's completion thread *helps*: it makes the driver's calls while the submitting
//! thread prepares the next commands. Whatever needs a command to be in the stream empties the inbox.

use super::{Event, Issued, Issuer, Stream, as_lost, place, settle};
use crate::device::{First, backend::Owned, error::Result, pool::Pooled};
use crate::exec::node::{Node, Nodes};
use crate::exec::{Action, Client, Command, Work};
use falx_base::sync::{Ordering, prefetch, spin_until};
use falx_hal::{self as hal, native::Handle};
use smallvec::SmallVec;
use std::collections::VecDeque;
use std::sync::{Arc, Weak};

/// A thread that issues this many commands ends those that are complete, while their memory is
/// still in its cache.
const COMMANDS_PER_SWEEP: u64 = 128;
/// How many commands must follow each other without a wait before the completion thread is asked to help.
const CHAIN_FOR_HELP: u64 = 32;
/// How far a submitting thread runs ahead of the helper.
const MAX_WAITING: usize = 16;
/// Fewer launches than this gain nothing by going to the driver together.
const FEWEST_TOGETHER: usize = 3;

pub struct Inbox<C: 'static> {
    waiting: VecDeque<Waiting<C>>,
    /// The position of the newest command.
    pub newest: u64,
    /// That command, and its queue, which is zero for a buffer's transfer.
    pub last: Weak<Node<C>>,
    last_queue: usize,
    /// Whether a command has gone without its event because only short copies have followed it.
    owes_event: bool,
    /// How many commands have followed the one before since the last wait.
    chain: u64,
    /// How many launches there have been since then, and whether there was just one before it.
    launches: u64,
    had_one_launch: bool,
    pub has_completion_thread: bool,
}

impl<C> Inbox<C> {
    pub fn new() -> Self {
        Self {
            waiting: VecDeque::new(),
            newest: 0,
            last: Weak::new(),
            last_queue: 0,
            owes_event: false,
            chain: 0,
            launches: 0,
            had_one_launch: false,
            has_completion_thread: false,
        }
    }
}

pub struct Waiting<C: 'static> {
    issued: Issued<C>,
    /// The events in other streams that it follows.
    elsewhere: Vec<Event>,
    /// Whether the command before it gets an event.
    records_before: bool,
    /// Whether it is likely to be the only launch between two waits.
    is_alone: bool,
    is_timed: bool,
}

impl<C> Waiting<C> {
    /// Its launch, if that is all that it puts into the stream.
    fn bare(&self) -> Option<hal::KernelLaunch<'_>> {
        let work = &self.issued.work;
        let needs_events = self.records_before || self.is_timed || !self.elsewhere.is_empty();
        match (&work.action, &work.closure) {
            (Action::Kernel(kernel), Some(closure)) if !needs_events => {
                kernel.as_bare_launch(closure, &work.buffers)
            }
            _ => None,
        }
    }
}

impl<C: Client> Stream<C> {
    /// Puts a claimed command into the stream, behind its predecessors, which are all issued.
    pub(super) fn issue(
        &'static self,
        command: &Command<C>,
        (work, after): (Box<Work>, Nodes<C>),
        ready: &mut Nodes<C>,
    ) {
        let elsewhere = match self.events_elsewhere(&after) {
            Ok(events) => events,
            Err(error) => {
                settle(&after);
                return C::end(command, work, Err(self.set.blame(error)), ready);
            }
        };

        let prints = work.kernels().any(|kernel| kernel.prints());
        // The source of a small upload may be gone once its submission has returned.
        let is_copy = matches!(work.action, Action::Memory(_) | Action::Transfer(_));
        let is_brief = work.short_copy.is_some() && elsewhere.is_empty();
        let mut inbox = self.inbox.lock();
        let last = std::mem::replace(&mut inbox.last, Arc::downgrade(command));
        let last_queue = std::mem::replace(&mut inbox.last_queue, command.queue);
        let followed = after.iter().find(|other| Arc::as_ptr(other) == last.as_ptr());
        let harmless = followed.map_or(0, |last| 1 + last.bystanders.load(Ordering::Relaxed));
        // Could something come to wait for the last command but not for this one? The stream and the
        // last one's queue have a reference each. The count only has to be right often enough:
        // without an event, such a wait takes longer.
        let is_queued = last_queue != 0;
        let wants_event = inbox.owes_event
            || last.strong_count() > 1 + usize::from(is_queued) + harmless
            || is_queued && last_queue != command.queue;
        inbox.owes_event = wants_event && is_brief;
        let records_before =
            wants_event && !is_brief || inbox.newest.is_multiple_of(COMMANDS_PER_SWEEP);
        inbox.newest += 1;
        inbox.chain = if followed.is_some() { inbox.chain + 1 } else { 1 };
        inbox.launches += u64::from(!is_copy);
        let is_alone = !is_copy && inbox.launches == 1 && inbox.had_one_launch;
        let (position, chain) = (inbox.newest, inbox.chain);
        if !after.is_empty() {
            command.slot.lock().after = after;
        }
        // Its stage publishes these.
        command.stream.store(std::ptr::from_ref(self).cast_mut(), Ordering::Relaxed);
        command.position.store(position, Ordering::Relaxed);
        let is_wanted = command.issue(ready);
        let is_timed = command.times.is_some() || work.probe().is_some();
        let issued = Issued { command: command.clone(), work, outcome: Ok(()), times: None };
        inbox.waiting.push_back(Waiting { issued, elsewhere, records_before, is_alone, is_timed });
        self.has_mail.store(true, Ordering::Relaxed);
        let is_full = inbox.waiting.len() >= MAX_WAITING;
        let is_helped = self.is_helped.load(Ordering::Relaxed);
        let has_completion_thread = std::mem::replace(&mut inbox.has_completion_thread, true);
        drop(inbox);

        if prints {
            self.set.start_printer();
        }
        let is_taken = || !self.has_mail.load(Ordering::Relaxed);
        if !is_helped
            || is_copy
            || self.is_exposed.load(Ordering::Relaxed)
            || is_full && !spin_until(2, is_taken)
        {
            self.flush(&mut self.issuer());
        }
        if is_wanted {
            self.want(position);
        }
        if !has_completion_thread {
            self.set.start_completion_thread(self);
        }
        if !is_helped && chain.is_multiple_of(CHAIN_FOR_HELP) && !self.device.info.has_few_threads()
        {
            self.ring(|flight| flight.needs_help = true);
        }
        if position.is_multiple_of(COMMANDS_PER_SWEEP) {
            self.sweep(0, ready);
        }
    }

    fn events_elsewhere(&self, after: &Nodes<C>) -> Result<Vec<Event>> {
        let mut events = Vec::new();
        for (other, position) in after.iter().filter_map(|other| place(other)) {
            if other.device == self.device && !std::ptr::eq(other, self) {
                events.extend(other.event(position)?.map(|event| event.1));
            }
        }
        Ok(events)
    }

    /// Empties the inbox for as long as commands keep coming and nothing else needs the completion thread.
    pub(super) fn help(&self) {
        let is_helped = || self.is_helped.load(Ordering::Relaxed);
        let has_mail = || self.has_mail.load(Ordering::Relaxed);
        self.is_helped.store(true, Ordering::Relaxed);
        while spin_until(1, || has_mail() || !is_helped()) && is_helped() {
            self.flush(&mut self.issuer());
            if self.flight.lock().timeline.is_wanted() {
                break;
            }
        }
        // A thread that has left a command here has done so before the flush takes the inbox.
        self.is_helped.store(false, Ordering::Relaxed);
        self.flush(&mut self.issuer());
    }

    /// Sees to it that the command at `position` is in the stream, for a thread that will wait.
    pub(super) fn end_chain(&self, position: u64) {
        let is_in_stream = || self.flight.lock().timeline.newest() >= position;
        let mut inbox = self.inbox.lock();
        if inbox.launches != 0 {
            inbox.had_one_launch = std::mem::take(&mut inbox.launches) == 1;
        }
        inbox.chain = 0;
        inbox.owes_event &= position < inbox.newest;
        drop(inbox);
        if self.is_helped.load(Ordering::Relaxed) {
            self.is_helped.store(false, Ordering::Relaxed);
            // Sleeping on the issuer's lock would take longer than the helper does.
            spin_until(16, is_in_stream);
        }
        if !is_in_stream() {
            self.flush(&mut self.issuer());
        }
    }

    /// Moves all that is in the inbox into the stream. What fails keeps its position, with its error.
    pub(super) fn flush(&self, issuer: &mut Issuer<C>) {
        let Issuer { native, scratch, batch } = issuer;
        {
            let mut inbox = self.inbox.lock();
            std::mem::swap(batch, &mut inbox.waiting);
            self.has_mail.store(false, Ordering::Relaxed);
        }
        while !batch.is_empty() {
            let entered = self.device.call(|adapter| {
                loop {
                    while self.put_together(native, batch) {}
                    let Some(mut waiting) = batch.pop_front() else { break };
                    // Another thread may have written these, and the driver's call hides the misses.
                    batch.get(1).inspect(|later| prefetch(&*later.issued.work));
                    batch.front().inspect(|next| next.issued.work.prefetch_closure());
                    let event = self
                        .open(native, adapter)
                        .and_then(|native| self.put(native, scratch, &mut waiting));
                    let event = event.or_else(|error| self.device.call(|_| Err(error)));
                    if !self.admit(waiting, event) {
                        break;
                    }
                }
                Ok(())
            });
            if let Err(error) = entered {
                let refused = batch.pop_front().expect("nothing has been taken");
                self.admit(refused, Err(error));
            }
        }
    }

    /// Hands the driver the launches at the front of `batch` in one call, if it takes them so. That way
    /// is also the quicker for a launch that is going to be waited for, but leaves a longer gap to the next.
    fn put_together(
        &self,
        native: &mut Option<Box<dyn hal::Stream>>,
        batch: &mut VecDeque<Waiting<C>>,
    ) -> bool {
        let is_alone = batch.front().is_some_and(|first| first.is_alone);
        let fewest = if is_alone { 1 } else { FEWEST_TOGETHER };
        if batch.len() < fewest || self.is_exposed.load(Ordering::Relaxed) {
            return false;
        }
        let launches: SmallVec<[_; 1]> =
            batch.iter().take(MAX_WAITING).map_while(Waiting::bare).collect();
        let count = launches.len();
        // SAFETY: each command's work is kept until the stream has passed it.
        let launch = |native: &mut dyn hal::Stream| unsafe { native.launch_together(&launches) };
        if count < fewest || !native.as_deref_mut().is_some_and(launch) {
            return false;
        }
        drop(launches);
        self.device.after(First::Launch);
        batch.drain(..count).for_each(|waiting| _ = self.admit(waiting, Ok(None)));
        true
    }

    /// Makes the driver's calls for one command, and gives its event if it gets one at once.
    fn put(
        &self,
        native: &mut dyn hal::Stream,
        scratch: &mut Option<Arc<Pooled>>,
        Waiting { issued, elsewhere, records_before, is_timed, .. }: &mut Waiting<C>,
    ) -> hal::Result<Option<Event>> {
        if *records_before && self.flight.lock().timeline.has_uncovered() {
            self.record(native)?;
        }
        elsewhere.iter().try_for_each(|event| native.wait_for(&***event))?;
        let is_profiled = issued.command.times.is_some();
        let record = |native: &mut dyn hal::Stream| match (*is_timed, is_profiled) {
            (true, false) => native.record_lap(),
            (is_timed, _) => native.record(is_timed),
        };
        // The time of an upload is not the kernel's.
        if *is_timed {
            issued
                .work
                .kernels()
                .filter_map(|kernel| kernel.to_upload())
                .for_each(|own| _ = own.code.upload());
        }
        let start = match issued.work.started.take() {
            None if *is_timed => Some(Owned::new(self.device, record(native)?)),
            started => started,
        };
        issued.outcome = self.enqueue(native, scratch, &mut issued.work);
        let needs_event = *is_timed || self.is_exposed.load(Ordering::Relaxed);
        let end = needs_event.then(|| record(native)).transpose().map_err(as_lost)?;
        let end = end.map(|event| Arc::new(Owned::new(self.device, event)));
        issued.times = start.zip(end.clone()).map(Box::new);
        Ok(end)
    }

    /// Has what is put into the driver's stream from now on follow `after`, and gives its handle.
    pub(super) fn follow(
        &self,
        after: &Nodes<C>,
        work: &mut Work,
        is_timed: bool,
    ) -> Result<Handle> {
        let elsewhere = self.events_elsewhere(after)?;
        // The library's calls would find a helper in their way.
        self.inbox.lock().chain = 0;
        let mut issuer = self.issuer();
        self.flush(&mut issuer);
        self.device.call(|adapter| {
            let native = self.open(&mut issuer.native, adapter)?;
            elsewhere.iter().try_for_each(|event| native.wait_for(&***event))?;
            work.started = is_timed
                .then(|| native.record(true))
                .transpose()?
                .map(|event| Owned::new(self.device, event));
            Ok(adapter.native().expect("it has native commands").stream(native))
        })
    }

    /// Adds a command to those in flight, and returns whether all went well.
    fn admit(&self, waiting: Waiting<C>, event: Result<Option<Event>>) -> bool {
        let Waiting { mut issued, elsewhere, .. } = waiting;
        let event = event.unwrap_or_else(|error| {
            // Successors rely on this command to follow its predecessors, even if it fails.
            elsewhere.iter().for_each(|event| _ = self.synchronize(|| event.wait()));
            if issued.outcome.is_ok() {
                issued.outcome = Err(self.set.blame(error));
            }
            None
        });
        let went_well = issued.outcome.is_ok();
        let mut flight = self.flight.lock();
        flight.timeline.push(issued);
        if let Some(event) = event {
            flight.timeline.record(event);
        }
        went_well
    }

    fn enqueue(
        &self,
        native: &mut dyn hal::Stream,
        scratch: &mut Option<Arc<Pooled>>,
        work: &mut Work,
    ) -> Result<()> {
        let lent = match &mut work.action {
            Action::Kernel(kernel) => kernel.borrow_scratch(self.device, scratch),
            _ => Ok(()),
        };
        let outcome = lent.and_then(|()| {
            match &mut work.short_copy {
                Some(copy) => copy.enqueue(self.device, native),
                None => work.enqueue(native),
            }
            .or_else(|error| self.device.call(|_| Err(error)))
        });
        match (&work.action, &outcome) {
            // Its successors would not wait for its end to find that out.
            (Action::Transfer(_), Err(error)) => work.buffers[0].storage.damage(error),
            (Action::Transfer(_) | Action::Memory(_), _) => {}
            _ => self.device.after(First::Launch),
        }
        outcome.map_err(|error| match self.device.check() {
            Ok(()) => work.name_in(error),
            // A driver reports the fault of an earlier kernel at whatever call comes next.
            Err(_) => self.set.blame(error),
        })
    }
}
