//! The streams of one device, and which of them a command goes into.

use super::{Stream, as_lost, place};
use crate::device::error::{Error, Result};
use crate::device::{Device, platform};
use crate::exec::node::Nodes;
use crate::exec::{Client, Lease};
use falx_base::sched::task_pool::TaskPool;
use falx_base::sync::{AtomicBool, AtomicUsize, Lock, Ordering};
use falx_base::{fork, thread_group::ThreadGroup};
use falx_hal::{self as hal, Priority};
use std::sync::{Arc, OnceLock, atomic::AtomicPtr};
use std::time::Duration;

/// How many streams are the homes of queues: as many kernels as the largest GPUs run at once.
const HOMES: usize = 128;
/// How many take the independent commands of out-of-order queues.
const OVERFLOW: usize = 15;
/// How many are the homes of queues with a high priority.
const URGENT: usize = 16;
/// Every stream that is in use gets a completion thread at once.
const COMPLETION_THREADS: usize = 256;
/// How many kernels an error names.
const MAX_SUSPECTS: usize = 4;
/// How often the output of kernels that might print is looked at.
const PRINT_INTERVAL: Duration = Duration::from_millis(1);

/// The streams of one device.
pub struct Streams<C: 'static> {
    pub(super) device: &'static Device,
    homes: Bank<C>,
    overflow: Bank<C>,
    urgent: Bank<C>,
    /// For the user's own streams, each with whether it is leased.
    adopted: Lock<Vec<(&'static Stream<C>, bool)>>,
    /// For operations that block, which would hold up other commands.
    spare: Lock<Vec<Spare>>,
    spread: AtomicUsize,
    completion_threads: ThreadGroup<TaskPool<&'static Stream<C>>>,
    /// The stream that was the last to get a completion thread.
    latest: AtomicPtr<Stream<C>>,
    has_helper: AtomicBool,
    /// Whether a thread is writing out what kernels print.
    has_printer: AtomicBool,
    generation: usize,
    /// The kernels that were running when the device was found to be lost.
    suspects: OnceLock<Vec<String>>,
}

/// Streams for one purpose, each of which is made when it is first wanted.
struct Bank<C: 'static> {
    streams: Box<[OnceLock<Stream<C>>]>,
    priority: Priority,
    /// How many queues have been given one.
    assigned: AtomicUsize,
}

impl<C: Client> Bank<C> {
    fn new(count: usize, priority: Priority) -> Self {
        let streams = (0..count).map(|_| OnceLock::new()).collect();
        Self { streams, priority, assigned: AtomicUsize::new(0) }
    }

    /// Those before it are made too, so that those which exist come first.
    fn get(&self, set: &'static Streams<C>, index: usize) -> &Stream<C> {
        let made = self.streams[..=index].iter();
        let made = made.map(|slot| slot.get_or_init(|| Stream::new(set, self.priority)));
        made.fold(None, |_, stream| Some(stream)).expect("the range is not empty")
    }

    fn existing(&self) -> impl Iterator<Item = &Stream<C>> {
        self.streams.iter().map_while(OnceLock::get)
    }
}

/// A stream of the driver's, after its tail.
type Spare = (Option<Box<dyn hal::Event>>, Box<dyn hal::Stream>);

/// Gives a stream back when a queue and its unfinished commands have gone.
struct Leased<C: Client>(&'static Stream<C>);

impl<C: Client> Streams<C> {
    /// Makes them, without calling the driver, and gives the first.
    pub(crate) fn open(device: &'static Device) -> &'static Stream<C> {
        let set = &*Box::leak(Box::new(Self {
            device,
            homes: Bank::new(HOMES, Priority::Normal),
            overflow: Bank::new(OVERFLOW, Priority::Normal),
            urgent: Bank::new(URGENT, Priority::High),
            adopted: Lock::default(),
            spare: Lock::default(),
            spread: AtomicUsize::new(0),
            completion_threads: ThreadGroup::new(c"falx-stream"),
            latest: AtomicPtr::default(),
            has_helper: AtomicBool::new(false),
            has_printer: AtomicBool::new(false),
            generation: fork::generation(),
            suspects: OnceLock::new(),
        }));
        set.homes.get(set, 0)
    }

    fn all(&self) -> impl Iterator<Item = &Stream<C>> {
        let adopted = self.adopted.lock().clone().into_iter().map(|(stream, _)| stream);
        [&self.homes, &self.overflow, &self.urgent]
            .into_iter()
            .flat_map(Bank::existing)
            .chain(adopted)
    }

    /// Picks the home of a new queue.
    pub(super) fn assign(&'static self, priority: Priority) -> &'static Stream<C> {
        let bank = if priority == Priority::High { &self.urgent } else { &self.homes };
        bank.get(self, bank.assigned.fetch_add(1, Ordering::Relaxed) % bank.streams.len())
    }

    pub(super) fn adopt(
        &'static self,
        native: Box<dyn hal::Stream>,
    ) -> (&'static Stream<C>, Lease) {
        let mut adopted = self.adopted.lock();
        let index = adopted.iter().position(|(_, is_leased)| !is_leased).unwrap_or_else(|| {
            adopted.push((Box::leak(Box::new(Stream::new(self, Priority::Normal))), false));
            adopted.len() - 1
        });
        adopted[index].1 = true;
        let stream = adopted[index].0;
        drop(adopted);
        stream.replace_native(Some(native));
        (stream, Arc::new(Leased(stream)))
    }

    /// The stream for a command of an out-of-order queue, whose predecessors are all issued. It
    /// continues a predecessor's stream, which needs no event, or else gets one to itself.
    pub(super) fn choose(
        &'static self,
        home: &'static Stream<C>,
        after: &Nodes<C>,
    ) -> &'static Stream<C> {
        let choices = || [home].into_iter().chain(self.overflow.existing());
        let continued = after.iter().filter_map(|other| place(other)).find(|&(stream, at)| {
            choices().any(|choice| std::ptr::eq(choice, stream)) && stream.inbox.lock().newest == at
        });
        let next = || match self.overflow.existing().count() {
            made @ ..OVERFLOW => Some(self.overflow.get(self, made)),
            _ => choices().nth(self.spread.fetch_add(1, Ordering::Relaxed) % (OVERFLOW + 1)),
        };
        let is_free =
            |stream: &&Stream<C>| !stream.is_exposed.load(Ordering::Relaxed) && stream.is_empty();
        (continued.map(|(stream, _)| stream))
            .or_else(|| choices().find(is_free))
            .or_else(next)
            .unwrap_or(home)
    }

    /// Whether no stream has a command. In a forked child none has.
    pub(super) fn is_idle(&self) -> bool {
        self.generation != fork::generation() || self.all().all(Stream::is_empty)
    }

    /// The newest command of each stream, unless that has left.
    pub(super) fn newest(&self) -> Nodes<C> {
        let newest = self.all().filter_map(|stream| stream.inbox.lock().last.upgrade());
        newest.filter(|command| place(command).is_some()).collect()
    }

    pub(super) fn start_completion_thread(&'static self, stream: &'static Stream<C>) {
        self.latest.store(std::ptr::from_ref(stream).cast_mut(), Ordering::Relaxed);
        self.completion_threads.push(|| COMPLETION_THREADS, stream, |_, stream| stream.complete());
    }

    /// Whether the completion thread of `stream` is the one that may stay for a while when it is idle.
    pub(super) fn may_linger(&self, stream: &Stream<C>) -> bool {
        std::ptr::eq(self.latest.load(Ordering::Relaxed), stream)
    }

    pub(super) fn stop(&self) {
        self.latest.store(std::ptr::null_mut(), Ordering::Relaxed);
        self.completion_threads.take().inspect(|pool| pool.stop());
    }

    /// Has what kernels print written out until the device is idle, so that none waits for room.
    pub(super) fn start_printer(&'static self) {
        let print = move || {
            while let Ok(has_printed) = self.device.call(|adapter| Ok(adapter.poll_output())) {
                if has_printed {
                    continue;
                }
                std::thread::sleep(PRINT_INTERVAL);
                if self.is_idle() {
                    self.has_printer.store(false, Ordering::SeqCst);
                    // A command that was issued just now has counted on this thread.
                    if self.is_idle() || self.has_printer.swap(true, Ordering::SeqCst) {
                        return;
                    }
                }
            }
        };
        if !self.has_printer.swap(true, Ordering::SeqCst) {
            C::spawn(Nodes::new(), print);
        }
    }

    /// Calls `help` if there is a core for it, and no other stream's helper to fight over the driver.
    pub(super) fn as_only_helper(&self, help: impl FnOnce()) {
        if platform::cores() > 1 && !self.has_helper.swap(true, Ordering::Relaxed) {
            help();
            self.has_helper.store(false, Ordering::Relaxed);
        }
    }

    fn running_kernels(&self) -> Vec<String> {
        let mut names = Vec::new();
        for stream in self.all() {
            let flight = stream.flight.lock();
            let running = flight.timeline.running().filter(|issued| issued.outcome.is_ok());
            for name in running
                .flat_map(|issued| issued.work.kernels())
                .map(|kernel| format!("`{}`", kernel.name()))
            {
                if names.len() <= MAX_SUSPECTS && !names.contains(&name) {
                    names.push(name);
                }
            }
        }
        names.iter_mut().skip(MAX_SUSPECTS).for_each(|name| *name = "others".into());
        names
    }

    pub(super) fn blame(&self, error: Error) -> Error {
        if self.device.check().is_ok() {
            return error;
        }
        match self.device.backend.call(|| &self.suspects.get_or_init(|| self.running_kernels())[..])
        {
            Ok([only]) => error.during(format_args!("in kernel {only}")),
            Ok([some @ .., last]) => {
                error.during(format_args!("in one of the kernels {} and {last}", some.join(", ")))
            }
            _ => error,
        }
    }

    pub(super) fn run_blocking(
        &self,
        enqueue: impl FnOnce(&mut dyn hal::Stream) -> hal::Result<()>,
    ) -> Result<()> {
        let outcome = self.device.call(|adapter| {
            let spare = self.spare.lock().pop();
            let create = || {
                adapter.create_stream(Priority::Normal).map(|mut native| (native.tail(), native))
            };
            let mut spare = spare.map_or_else(create, Ok)?;
            let outcome = enqueue(&mut *spare.1);
            match &spare.0 {
                Some(tail) => tail.wait(),
                None => spare.1.record(false).and_then(|event| event.wait()),
            }
            .map_err(as_lost)?;
            self.spare.lock().push(spare);
            outcome
        });
        outcome.map_err(|error| self.blame(error))
    }
}

impl<C: Client> Drop for Leased<C> {
    fn drop(&mut self) {
        let Self(stream) = *self;
        if stream.device.backend.call(|| stream.replace_native(None)).is_ok() {
            let mut adopted = stream.set.adopted.lock();
            let own = adopted.iter_mut().filter(|(other, _)| std::ptr::eq(*other, stream));
            own.for_each(|(_, is_leased)| *is_leased = false);
        }
    }
}
