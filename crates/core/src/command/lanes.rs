//! The streams of one device, and which of them a command goes into.

use super::lane::{Lane, as_lost};
use super::{Command, Commands, Route};
use crate::lifecycle::fork;
use crate::platform::Device;
use crate::sync::{AtomicBool, AtomicUsize, Lock, Ordering};
use crate::{Error, Result};
use falx_hal::{self as hal, Event, Priority, Stream};
use std::{sync::OnceLock, time::Duration};

/// How many streams a device's queues have as their homes.
const HOMES: usize = 8;
/// How many more are the homes of queues with a high priority.
const URGENT: usize = 4;
/// How many more take the independent commands of out-of-order queues.
const OVERFLOW: usize = 7;
/// How many kernels an error names.
const MAX_SUSPECTS: usize = 4;

/// The streams of one device.
#[derive(Default)]
pub struct Lanes {
    homes: [Lane; HOMES],
    /// The homes of queues with a high priority.
    urgent: [Lane; URGENT],
    overflow: [Lane; OVERFLOW],
    assigned: AtomicUsize,
    spread: AtomicUsize,
    has_helper: AtomicBool,
    /// One more than the generation that has opened a stream. None has on the host.
    pub(super) used_by: AtomicUsize,
    /// Whether a thread is writing out what kernels print.
    has_printer: AtomicBool,
    /// Lanes for the user's own streams, each with whether it is leased.
    adopted: Lock<Vec<(&'static Lane, bool)>>,
    /// Streams for operations that block, which would hold up a lane.
    spare: Lock<Vec<Spare>>,
    /// The kernels that were running when the device was found to be lost.
    suspects: OnceLock<Vec<String>>,
}

/// A stream, after its tail.
type Spare = (Option<Box<dyn Event>>, Box<dyn Stream>);

/// Keeps one of the user's streams in a lane, for a queue and its unfinished commands.
pub struct Lease {
    device: &'static Device,
    pub lane: &'static Lane,
}

impl Lanes {
    /// Picks the home of a new queue.
    pub fn assign(&'static self, priority: Priority) -> &'static Lane {
        let homes = if priority == Priority::High { &self.urgent[..] } else { &self.homes };
        &homes[self.assigned.fetch_add(1, Ordering::Relaxed) % homes.len()]
    }

    pub(super) fn priority_of(&self, lane: &Lane) -> Priority {
        let is_urgent = self.urgent.as_ptr_range().contains(&std::ptr::from_ref(lane));
        if is_urgent { Priority::High } else { Priority::Normal }
    }

    /// Gives a stream of the user's a lane.
    pub fn adopt(&self, device: &'static Device, stream: Box<dyn Stream>) -> Lease {
        let mut adopted = self.adopted.lock();
        let index = adopted.iter().position(|(_, is_leased)| !is_leased).unwrap_or_else(|| {
            adopted.push((Box::leak(Box::default()), false));
            adopted.len() - 1
        });
        adopted[index].1 = true;
        let lane = adopted[index].0;
        drop(adopted);
        lane.replace_stream(Some(stream));
        Lease { device, lane }
    }

    /// The lane for a command whose predecessors are all issued. One of an out-of-order queue
    /// continues a predecessor's lane, which needs no event, or else gets a lane to itself.
    pub(super) fn choose(&'static self, command: &Command, after: &Commands) -> &'static Lane {
        let Route::Stream(device, home) = command.route else { unreachable!("it needs no lane") };
        if !command.may_overlap {
            return home;
        }
        let choices = || [home].into_iter().chain(&self.overflow);
        let continued =
            after.iter().filter_map(|other| other.place_on(device)).find(|(lane, at)| {
                choices().any(|choice| std::ptr::eq(choice, *lane)) && lane.ends_at(*at)
            });
        let next = || choices().nth(self.spread.fetch_add(1, Ordering::Relaxed) % (OVERFLOW + 1));
        (continued.map(|(lane, _)| lane))
            .or_else(|| choices().find(|lane| lane.is_idle()))
            .or_else(next)
            .unwrap_or(home)
    }

    fn all(&self) -> impl Iterator<Item = &Lane> {
        let adopted = self.adopted.lock().clone().into_iter().map(|(lane, _)| lane);
        self.homes.iter().chain(&self.urgent).chain(&self.overflow).chain(adopted)
    }

    /// Whether no stream has a command.
    pub(crate) fn is_idle(&self) -> bool {
        self.used_by.load(Ordering::Relaxed) != fork::generation() + 1
            || self.all().all(Lane::is_idle)
    }

    /// The newest command of each stream, unless that has finished.
    pub(super) fn newest(&self) -> Commands {
        self.all().filter_map(Lane::newest).filter(|command| !command.is_finished()).collect()
    }

    /// Has what kernels print written out until the device is idle, so that none waits for room.
    pub(super) fn start_printer(&'static self, device: &'static Device) {
        const PAUSE: Duration = Duration::from_millis(1);
        if self.has_printer.swap(true, Ordering::SeqCst) {
            return;
        }
        super::submit::detach(move || {
            while let Ok(has_printed) = device.call(|adapter| Ok(adapter.poll_output())) {
                if has_printed {
                    continue;
                }
                std::thread::sleep(PAUSE);
                if self.is_idle() {
                    self.has_printer.store(false, Ordering::SeqCst);
                    // A command that was issued just now has counted on this thread.
                    if self.is_idle() || self.has_printer.swap(true, Ordering::SeqCst) {
                        return;
                    }
                }
            }
        });
    }

    /// Calls `help` if there is a core for it, and no other lane's helper to fight over the driver.
    pub(super) fn as_only_helper(&self, help: impl FnOnce()) {
        if crate::platform::cores() > 1 && !self.has_helper.swap(true, Ordering::Relaxed) {
            help();
            self.has_helper.store(false, Ordering::Relaxed);
        }
    }

    /// Names the kernels that may have caused an error of a device that is lost.
    pub(crate) fn blame(&self, device: &Device, error: Error) -> Error {
        let find = || {
            let mut names = Vec::new();
            for lane in self.all() {
                lane.for_each_running(|work| {
                    for name in work.kernels().map(|kernel| format!("`{}`", kernel.name())) {
                        if names.len() <= MAX_SUSPECTS && !names.contains(&name) {
                            names.push(name);
                        }
                    }
                });
            }
            names.iter_mut().skip(MAX_SUSPECTS).for_each(|name| *name = "others".into());
            names
        };
        if device.check().is_ok() {
            return error;
        }
        match device.backend.call(|| &self.suspects.get_or_init(find)[..]) {
            Ok([only]) => error.during(format_args!("in kernel {only}")),
            Ok([some @ .., last]) => {
                error.during(format_args!("in one of the kernels {} and {last}", some.join(", ")))
            }
            _ => error,
        }
    }

    /// Gives `enqueue` an idle stream of its own, and waits for what it puts there.
    pub(crate) fn run_blocking<R>(
        &self,
        device: &Device,
        enqueue: impl FnOnce(&mut dyn Stream) -> hal::Result<R>,
    ) -> Result<R> {
        let outcome = device.call(|adapter| {
            let spare = self.spare.lock().pop();
            let create = || {
                adapter.create_stream(Priority::Normal).map(|mut stream| (stream.tail(), stream))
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
        outcome.map_err(|error| self.blame(device, error))
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if self.device.backend.call(|| self.lane.replace_stream(None)).is_ok() {
            let mut adopted = self.device.lanes.adopted.lock();
            let own = adopted.iter_mut().filter(|(lane, _)| std::ptr::eq(*lane, self.lane));
            own.for_each(|(_, is_leased)| *is_leased = false);
        }
    }
}
