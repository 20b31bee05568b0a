//! Frees memory and unloads code once that is safe, and holds nobody up.
//!
//! Programs free USM that queued commands still use, because `cudaFree` waits for those. And a GPU's
//! driver waits for every kernel as it frees or unloads anything, and stops all launches meanwhile.
//! So such things wait here, until a thread of the task pool or the next allocation finds them free.

use super::{command::Command, executors};
use crate::device::Device;
use crate::device::error::{Errc, Result};
use crate::graph::wait::Waiter;
use crate::graph::{backlog, submit};
use falx_base::process::Phase;
use falx_base::sync::{AtomicU64, AtomicUsize, Lock, Ordering, Turn};
use falx_base::{fork, process};
use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;
use std::{ops::Range, time::Duration};

/// With more than this waiting, memory is no longer kept for commands that are older than it. They
/// could only have learnt its address through other memory, and one may never end.
const CAREFUL_BYTES: u64 = 64 << 20;

/// With more than this fraction of its memory waiting, a device need not be idle for it to be freed,
/// and an allocation waits for it: the host's allocator never says that it is short.
const SHARE_OF_MEMORY: u64 = 4;

/// Nor need it be for things of no known size, such as code, once more than so many are waiting.
const MAX_UNSIZED: usize = 64;

const PAUSES: Range<Duration> = Duration::from_micros(200)..Duration::from_millis(50);

/// Ticks at each allocation and each free. A command notes its time when it is made.
static CLOCK: AtomicU64 = AtomicU64::new(0);
static WAITING: Lock<Waiting> =
    Lock::new(Waiting { entries: VecDeque::new(), bytes: 0, sweeper: None });

struct Waiting {
    entries: VecDeque<Entry>,
    bytes: u64,
    /// The generation of the thread that is seeing to them.
    sweeper: Option<usize>,
}

struct Entry {
    resource: Box<dyn Send>,
    device: &'static Device,
    bytes: u64,
    /// From its allocation to its free. Commands that were made before the end may use it.
    lifetime: Range<u64>,
}

pub fn now() -> u64 {
    CLOCK.load(Ordering::Relaxed)
}

/// Moves the clock on, and gives the new time.
pub fn tick() -> u64 {
    CLOCK.fetch_add(1, Ordering::Relaxed) + 1
}

/// Drops something of a device's that no command uses, when that waits for no kernel.
pub fn when_idle(device: &'static Device, resource: impl Send + 'static, bytes: usize) {
    if !executors::of(device).is_idle() {
        keep(Entry { resource: Box::new(resource), device, bytes: bytes as u64, lifetime: 0..0 });
    }
}

/// The same for memory that was allocated at the time `since`, and that any command so far may use.
pub fn after_commands(
    device: &'static Device,
    memory: impl Send + 'static,
    bytes: usize,
    since: u64,
) {
    let lifetime = since..tick();
    if backlog::oldest_time() >= lifetime.end {
        return when_idle(device, memory, bytes);
    }
    keep(Entry { resource: Box::new(memory), device, bytes: bytes as u64, lifetime });
}

#[inline]
fn has_any(device: &Device) -> bool {
    device.retired.load(Ordering::Relaxed) != 0
}

fn keep(entry: Entry) {
    entry.device.retired.fetch_add(1, Ordering::Relaxed);
    let mut waiting = WAITING.lock();
    waiting.bytes += entry.bytes;
    waiting.entries.push_back(entry);

    let has_sweeper = waiting.sweeper.replace(fork::generation()) == Some(fork::generation());
    drop(waiting);
    if !has_sweeper {
        submit::spawn(Default::default(), sweep_until_empty);
    }
}

impl Waiting {
    fn is_crowding(&self, device: &'static Device) -> bool {
        self.bytes > device.info.global_memory_bytes / SHARE_OF_MEMORY
    }

    fn has_too_many_unsized(&self) -> bool {
        self.entries.iter().filter(|entry| entry.bytes == 0).count() > MAX_UNSIZED
    }
}

/// Drops entries that have left the list. They count as waiting until then.
fn free(entries: impl IntoIterator<Item = Entry>) -> bool {
    let mut has_freed = false;
    for Entry { resource, device, bytes, .. } in entries {
        drop(resource);
        WAITING.lock().bytes -= bytes;
        device.retired.fetch_sub(1, Ordering::Relaxed);
        has_freed = true;
    }
    has_freed
}

/// Drops all that no command may use. Their devices must be idle too, unless memory `is_short`.
fn sweep(is_short: bool) -> bool {
    // A thread that is short of memory must not go on while another is still freeing it.
    static TURN: AtomicUsize = AtomicUsize::new(0);
    let _turn = Turn::take(&TURN);
    // What is freed from now on is left alone, as its commands may be missed below.
    let (horizon, oldest) = (now(), backlog::oldest_time());
    let is_pressed = is_short || WAITING.lock().bytes > CAREFUL_BYTES;
    let times = |commands: Vec<_>| {
        commands.iter().map(|command: &Arc<Command>| command.time_made).collect::<BTreeSet<_>>()
    };
    let times = is_pressed.then(|| times(backlog::unfinished(|_| true)));
    let is_unused = |lifetime: &Range<u64>| {
        lifetime.end <= horizon
            && (lifetime.end <= oldest
                || times
                    .as_ref()
                    .is_some_and(|times| times.range(lifetime.clone()).next().is_none()))
    };

    let mut devices = Vec::new();
    for entry in &WAITING.lock().entries {
        if !devices.contains(&entry.device) {
            devices.push(entry.device);
        }
    }
    devices.retain(|device| is_short || executors::of(device).is_idle());

    let mut waiting = WAITING.lock();
    let has_too_many = waiting.has_too_many_unsized();
    let is_due = |entry: &Entry| {
        let is_urgent = waiting.is_crowding(entry.device) || has_too_many && entry.bytes == 0;
        is_unused(&entry.lifetime) && (is_urgent || devices.contains(&entry.device))
    };
    let due: Vec<_> = waiting.entries.iter().map(is_due).collect();
    let mut due = due.into_iter();
    let taken: VecDeque<_>;
    (taken, waiting.entries) =
        std::mem::take(&mut waiting.entries).into_iter().partition(|_| due.next() == Some(true));
    drop(waiting);
    free(taken)
}

fn sweep_until_empty() {
    let mut pause = PAUSES.start;
    loop {
        std::thread::sleep(pause);
        pause = if sweep(false) { PAUSES.start } else { PAUSES.end.min(2 * pause) };
        let mut waiting = WAITING.lock();
        if waiting.entries.is_empty() || process::phase() >= Phase::Exiting {
            waiting.sweeper = None;
            return;
        }
    }
}

/// Calls `allocate`, and if memory is short again once what has been freed is really free. No lock
/// may be held, as this may wait for commands.
#[inline]
pub fn with_room<R>(device: &'static Device, mut allocate: impl FnMut() -> Result<R>) -> Result<R> {
    let may_help = has_any(device);

    match allocate() {
        Err(error) if may_help && error.code() == Errc::MemoryAllocation => {
            wait_and_free(device);
            allocate()
        }
        outcome => outcome,
    }
}

/// Frees what it can at once. It waits only if `device` is crowded.
pub fn make_room(device: &'static Device) {
    if !has_any(device) {
        return;
    }
    let (horizon, oldest, is_idle) =
        (now(), backlog::oldest_time(), executors::of(device).is_idle());
    let mut waiting = WAITING.lock();
    let is_due = |entry: &&Entry| {
        is_idle && entry.device == device && entry.lifetime.end <= horizon.min(oldest)
    };
    let count = waiting.entries.iter().take_while(is_due).count();
    let taken: Vec<_> = waiting.entries.drain(..count).collect();
    drop(waiting);
    free(taken);
    let waiting = WAITING.lock();
    let is_crowded =
        waiting.is_crowding(device) && waiting.entries.iter().any(|entry| entry.device == device);
    drop(waiting);
    if is_crowded {
        wait_and_free(device);
    }
}

/// Waits for the commands that may use what `device` has here, and frees that.
/// Commands that a host accessor or this thread holds back are left.
fn wait_and_free(device: &'static Device) {
    let waiting = WAITING.lock();
    let lifetimes =
        waiting.entries.iter().filter(|entry| entry.device == device).map(|entry| &entry.lifetime);
    let span = lifetimes
        .filter(|own| !own.is_empty())
        .cloned()
        .reduce(|a, b| a.start.min(b.start)..a.end.max(b.end));
    drop(waiting);
    if let Some(span) = span {
        _ = Waiter::draining()
            .wait_all(&backlog::unfinished(|command| span.contains(&command.time_made)));
    }
    sweep(true);
}

/// Frees all that it can without waiting for a command. It returns whether `device` had anything here.
pub fn free_unused(device: &Device) -> bool {
    has_any(device).then(|| sweep(true)).is_some()
}
