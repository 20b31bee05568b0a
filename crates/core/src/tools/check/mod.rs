//! `FALX_CHECK`: finds bad accesses, races and divergent barriers. `docs/debugging.md` has the rules.
//!
//! Kernels are lowered stepwise, and announce each access to their thread's [`Checker`]. What a
//! command has touched is then compared with what those did that it has no order with.

mod allocations;
mod bounds;
mod checker;
mod footprint;
mod launch;
mod report;
mod shadow;

pub use checker::Checker;
pub use footprint::Footprint;
pub use launch::{Captures, Launch};

use super::stepwise::Stepwise;
use crate::device::Allocation;
use crate::exec::{Work, operation::Operation};
use crate::graph::command::Command;
use crate::graph::history::Frontier;
use crate::graph::observer::{self, Observer};
use crate::graph::{history, run};
use falx_base::sync::{AtomicBool, Lock, Ordering};
use falx_hal::MemoryKind;
use std::{collections::VecDeque, sync::Arc};

/// How much memory the footprints of earlier commands may take, besides the latest.
const HISTORY_BYTES: usize = 1 << 30;

/// A command that has ended.
struct Ended {
    past: Frontier,
    footprints: Vec<Footprint>,
    weight: usize,
    /// Whether it kept its memory alive itself, so that nobody has to wait for it before a free.
    owned_its_memory: bool,
}

/// Those that a command which has not ended may have no order with, oldest first.
static HISTORY: Lock<VecDeque<Arc<Ended>>> = Lock::new(VecDeque::new());

static IS_ON: AtomicBool = AtomicBool::new(false);

/// Whether kernels are checked.
pub fn is_on() -> bool {
    IS_ON.load(Ordering::Relaxed)
}

/// Turns checking on.
pub(crate) fn start() -> &'static dyn Observer {
    IS_ON.store(true, Ordering::Relaxed);
    &Check
}

struct Check;

impl Observer for Check {
    fn launching(&self, launch: &mut observer::Launch) {
        if !launch.kernel.needs_runner() {
            warn_of_native_code();
        }
    }

    fn ended(&self, _: &Command, entry: &history::Entry, work: &Work) {
        let mut footprints = Vec::new();
        for operation in work.operations() {
            match operation {
                Operation::Kernel(kernel, ..) => {
                    footprints.extend(Stepwise::of(kernel).and_then(Stepwise::finish))
                }
                Operation::Memory(ops, _) => {
                    footprints.extend(ops.iter().flat_map(Footprint::of_memory))
                }
            }
        }
        if !footprints.is_empty() {
            note_end(&entry.past, footprints, work.keeps_objects());
        }
    }

    fn settled(&self, commands: &Frontier) {
        forget(commands);
    }

    fn allocated(&self, address: usize, size: usize, kind: MemoryKind) {
        allocations::add(address, size, kind);
    }

    fn freed(&self, address: usize, memory: Allocation) -> Option<Allocation> {
        note_free(address, Box::new(memory));
        None
    }
}

/// Says, once, that silence does not mean that all is well.
#[cold]
fn warn_of_native_code() {
    static HAS_WARNED: AtomicBool = AtomicBool::new(false);
    if !HAS_WARNED.swap(true, Ordering::Relaxed) {
        falx_base::os::warn(format_args!(
            "FALX_CHECK cannot check kernels that plain cargo has compiled; build with `cargo falx`"
        ));
    }
}

/// Compares what a command has touched with the others. `past` ends with the command itself.
fn note_end(past: &Frontier, footprints: Vec<Footprint>, owned_its_memory: bool) {
    let starts = footprints.iter().filter_map(|footprint| match footprint {
        Footprint::Bytes { bytes, .. } => {
            allocations::holding(bytes.start).filter(|block| block.is_freed)
        }
        Footprint::Kernel(..) => None,
    });
    let freed: Vec<_> = starts.chain(allocations::freed_since(past.latest())).collect();
    freed.into_iter().for_each(|block| check_unused(&footprints, block));

    let weight = footprints.iter().map(Footprint::weight).sum();
    let own = Arc::new(Ended { past: past.clone(), footprints, weight, owned_its_memory });
    let mut history = HISTORY.lock();
    let is_unordered = |other: &&Arc<Ended>| {
        !past.covers(other.past.latest()) && !other.past.covers(past.latest())
    };
    let unordered: Vec<_> = history.iter().filter(is_unordered).cloned().collect();
    let mut weight: usize = history.iter().map(|old| old.weight).sum();
    let mut forgotten = Vec::new();
    while (history.len() >= history::WINDOW || weight > HISTORY_BYTES)
        && let Some(oldest) = history.pop_front()
    {
        weight -= oldest.weight;
        forgotten.push(oldest);
    }
    history.push_back(own.clone());
    drop(history);

    for other in &unordered {
        let [first, second] =
            if other.past.latest() < past.latest() { [other, &own] } else { [&own, other] };
        let pairs =
            first.footprints.iter().flat_map(|a| second.footprints.iter().map(move |b| (a, b)));
        if let Some((address, block, accesses)) = pairs.into_iter().find_map(|(a, b)| a.conflict(b))
        {
            report::unordered(&accesses, &block.locate(address));
        }
    }
}

/// Forgets the commands that every command to come is sure to follow.
fn forget(settled: &Frontier) {
    let mut history = HISTORY.lock();
    let (forgotten, kept): (VecDeque<_>, _) =
        history.drain(..).partition(|old| settled.covers(old.past.latest()));
    *history = kept;
    drop(history);
    drop(forgotten);
}

/// Notes that an allocation is freed, and keeps its `memory` from being used again for a while.
fn note_free(start: usize, memory: Box<dyn Send>) {
    let (seen, latest) = history::seen_by_host();
    let Some(block) = allocations::quarantine(start, latest, memory) else { return };
    // A task frees in its own order, and a capture's destructor after the last use.
    if !run::is_in_command() {
        let is_unseen =
            |old: &&Arc<Ended>| !old.owned_its_memory && !seen.covers(old.past.latest());
        let unseen: Vec<_> = HISTORY.lock().iter().filter(is_unseen).cloned().collect();
        unseen.iter().for_each(|old| check_unused(&old.footprints, block));
    }
}

fn check_unused(footprints: &[Footprint], freed: allocations::Block) {
    if let Some((address, access)) =
        footprints.iter().find_map(|footprint| footprint.find_in(freed))
    {
        report::freed(&access, &freed.locate(address));
    }
}
