//! How a failure passes from a command to the buffers that it writes, and on to their users.
//!
//! A buffer knows the [`Outcome`] of the last command to write each part of it, and a command those of
//! the commands whose results it uses. A device may show commands as ended in any order, so an outcome
//! is *settled* only when its command has ended and those before it are settled.

use crate::failure::{Failure, Unreported, lock, reports};
use crate::{Error, Queue, Result};
use falx_core::buffer::AccessMode;
use falx_core::command::Command;
use smallvec::SmallVec;
use std::sync::{Arc, Mutex};
use std::{collections::HashSet, ops::Range};

/// How one command went, or the latest run of a graph's commands.
pub(crate) struct Outcome {
    state: Mutex<State>,
    queue: Arc<Unreported>,
    /// What [`reports`] was at its submission.
    reports: u64,
}

#[derive(Default)]
struct State {
    failure: Option<Arc<Failure>>,
    /// Whether the command itself has.
    has_failed: bool,
    /// One for the command and one for each of `earlier`. At zero it is settled, and lets go of the rest.
    pending: usize,
    command: Option<Arc<Command>>,
    earlier: SmallVec<[Arc<Outcome>; 2]>,
    /// Those that use its results, and how.
    later: SmallVec<[(Arc<Outcome>, AccessMode); 2]>,
}

impl Outcome {
    pub fn new(queue: &Queue) -> Arc<Self> {
        let state = Mutex::new(State { pending: 1, ..State::default() });
        Arc::new(Self { state, queue: queue.shared.unreported.clone(), reports: reports() })
    }

    /// Notes the command's own failure, of which only the first counts.
    pub fn fail(&self, error: Error) {
        let mut state = lock(&self.state);
        if !std::mem::replace(&mut state.has_failed, true) {
            let own = self.queue.add(error);
            if state.failure.is_none() || !own.leaves_valid_values() {
                state.failure = Some(own);
            }
        }
    }

    /// Takes on the failure of a command whose results it uses in this way.
    fn inherit(&self, state: &mut State, failure: Option<&Arc<Failure>>, mode: AccessMode) {
        let Some(failure) = failure.filter(|failure| failure.outlasts(mode, self.reports)) else {
            return;
        };
        // The cause says more than a panic that it has led to, which the queue still has.
        if state.failure.as_ref().is_none_or(|known| known.leaves_valid_values()) {
            state.failure = Some(failure.clone());
        }
    }

    /// Has it follow a command whose results it uses. Only this takes two locks, and the
    /// submission's turn keeps two commands from following each other.
    fn follow(self: &Arc<Self>, earlier: &Arc<Self>, mode: AccessMode) {
        let (mut theirs, mut own) = (lock(&earlier.state), lock(&self.state));
        if theirs.pending == 0 {
            return self.inherit(&mut own, theirs.failure.as_ref(), mode);
        }
        theirs.later.push((self.clone(), mode));
        own.earlier.push(earlier.clone());
        own.pending += 1;
    }

    pub fn submitted(&self, command: &Arc<Command>) {
        let mut state = lock(&self.state);
        state.command = (state.pending != 0).then(|| command.clone());
    }

    /// Notes that its command has ended, or was never submitted. A replay takes its graph's failure.
    pub fn end(self: &Arc<Self>, nodes: Option<&Self>) {
        let in_graph = nodes.and_then(|nodes| std::mem::take(&mut *lock(&nodes.state)).failure);
        let (mut news, mut next) = (Vec::new(), Some((self.clone(), in_graph, AccessMode::Read)));
        while let Some((outcome, failure, mode)) = next.take().or_else(|| news.pop()) {
            let mut state = lock(&outcome.state);
            outcome.inherit(&mut state, failure.as_ref(), mode);
            state.pending -= 1;
            if state.pending == 0 {
                let failure = state.failure.clone();
                let spent = std::mem::replace(
                    &mut *state,
                    State { failure: failure.clone(), ..State::default() },
                );
                drop(state);
                let mut later =
                    spent.later.into_iter().map(|(later, mode)| (later, failure.clone(), mode));
                next = later.next();
                news.extend(later);
            }
        }
    }

    /// Waits until no more than `pending` things keep it from being settled, and gives its failure. The
    /// commands that this waits for are complete, though that may not have been noticed yet.
    fn settle(&self, pending: usize) -> Result<Option<Arc<Failure>>> {
        loop {
            let state = lock(&self.state);
            if state.pending <= pending {
                return Ok(state.failure.clone());
            }
            let (mut rest, mut seen) = (state.earlier.to_vec(), HashSet::new());
            let own = state.command.clone().filter(|_| pending == 0);
            drop(state);
            own.iter().try_for_each(Command::wait)?;
            while let Some(outcome) = rest.pop() {
                let state = lock(&outcome.state);
                rest.extend(
                    state.earlier.iter().filter(|other| seen.insert(Arc::as_ptr(other))).cloned(),
                );
                let command = state.command.clone();
                drop(state);
                command.iter().try_for_each(Command::wait)?;
            }
            // Another thread may be in the middle of settling it.
            if lock(&self.state).pending > pending {
                std::thread::yield_now();
            }
        }
    }

    /// Reports the failure of a command that has ended.
    pub fn report(&self) -> Result<()> {
        self.settle(0)?.map_or(Ok(()), |failure| Err(failure.report()))
    }

    /// Whether it is without a failure, once it is settled.
    pub fn has_succeeded(&self) -> Option<bool> {
        let state = lock(&self.state);
        (state.pending == 0).then(|| state.failure.is_none())
    }

    /// Whether all that a command uses is sound. It is for the command itself to ask, as it starts.
    pub fn may_start(&self) -> Result<bool> {
        Ok(self.settle(1)?.is_none())
    }
}

impl falx_core::command::FailureHandler for Outcome {
    fn failed(&self, error: falx_core::Error) {
        self.fail(error.into());
    }
}

/// The outcome of the last command to write each range of a memory's bytes, in their order.
#[derive(Default)]
pub(crate) struct Writers(Mutex<Ranges>);

type Ranges = SmallVec<[(Range<usize>, Arc<Outcome>); 1]>;

/// The indices of those that overlap `bytes`.
fn overlapping(all: &Ranges, bytes: &Range<usize>) -> Range<usize> {
    let first = all.partition_point(|(own, _)| own.end <= bytes.start);
    first..if bytes.is_empty() {
        first
    } else {
        all.partition_point(|(own, _)| own.start < bytes.end)
    }
}

/// Makes `writer` that of `bytes`.
fn replace(all: &mut Ranges, bytes: &Range<usize>, writer: Option<&Arc<Outcome>>) {
    let indices = overlapping(all, bytes);
    if let (Some(writer), [(own, old)]) = (writer, &mut all[indices.clone()])
        && own == bytes
    {
        return old.clone_from(writer);
    }
    let old = &all[indices.clone()];
    let before = old.first().map(|(own, old)| (own.start..bytes.start, old.clone()));
    let after = old.last().map(|(own, old)| (bytes.end..own.end, old.clone()));
    let new = [before, writer.map(|writer| (bytes.clone(), writer.clone())), after];
    all.drain(indices.clone());
    all.insert_many(indices.start, new.into_iter().flatten().filter(|(own, _)| !own.is_empty()));
}

impl Writers {
    /// Notes a use by a command that is being submitted.
    pub fn note(&self, bytes: &Range<usize>, mode: AccessMode, user: &Arc<Outcome>) {
        let mut all = lock(&self.0);
        for (_, earlier) in &all[overlapping(&all, bytes)] {
            if mode != AccessMode::Overwrite && !Arc::ptr_eq(earlier, user) {
                user.follow(earlier, mode);
            }
        }
        if mode != AccessMode::Read {
            replace(&mut all, bytes, Some(user));
        }
    }

    /// The failures that have poisoned some bytes, whose writers are complete.
    fn failures(&self, bytes: &Range<usize>) -> Result<Vec<Arc<Failure>>> {
        let all = lock(&self.0);
        let writers: Ranges = all[overlapping(&all, bytes)].iter().cloned().collect();
        drop(all);
        writers.iter().filter_map(|(_, writer)| writer.settle(0).transpose()).collect()
    }

    /// Fails if poison outlasts a use by the host, which has waited for its turn.
    pub fn admit(&self, bytes: &Range<usize>, mode: AccessMode) -> Result<()> {
        if let Some(failure) =
            self.failures(bytes)?.iter().find(|failure| failure.outlasts(mode, reports()))
        {
            return Err(failure.report());
        }
        if mode != AccessMode::Read {
            replace(&mut lock(&self.0), bytes, None);
        }
        Ok(())
    }

    /// Clears poison without a write. It fails if that could show an invalid value.
    pub fn forgive(&self, bytes: &Range<usize>) -> Result<()> {
        self.failures(bytes)?.iter().for_each(|failure| _ = failure.report());
        self.admit(bytes, AccessMode::Write)
    }
}
