//! Makes a command's data current where it runs, and orders the command among a buffer's others.

use super::{Access, Location, Side, State, Storage};
use crate::device::error::Result;
use crate::exec::Backing;
use crate::exec::Bound;
use crate::graph::buffer::tracker::Order;
use crate::graph::command::{Command, Commands, Record, Route};
use crate::graph::sink::ErrorSink;
use crate::graph::submit::Hold;
use crate::graph::wait::{Never, Waiter};
use crate::graph::{run, submit};
use falx_base::sync::Guard;
use smallvec::SmallVec;
use std::sync::Arc;

impl Access<'_> {
    /// If nothing stands before this access on the host, gives `use_at` its address, with the buffer
    /// locked. The access has taken place if that gives a result.
    #[inline]
    pub(crate) fn while_idle<R>(&self, use_at: impl FnOnce(usize) -> Option<R>) -> Option<R> {
        let storage = self.storage;
        let mut state = storage.state.try_lock()?;
        if storage.set_locked.is_some() || storage.damage.get().is_some() {
            return None;
        }
        let locate = |state: &mut State| storage.locate(state, [self].into_iter(), Side::Host).ok();
        let location = state.home.or_else(|| locate(&mut state))?;
        if !state.tracker.is_idle(&self.bytes, location, self.write) {
            return None;
        }
        let result = use_at(storage.host_address(&state, location)? + self.bytes.start)?;
        if self.write {
            state.tracker.overwrite(&self.bytes, location, None);
            state.written = true;
        }
        Some(result)
    }

    /// Waits until the host may make this access, and holds back later commands that conflict.
    /// It gives the address, and says whether the wait could not end.
    pub(crate) fn acquire(
        &self,
        side: Side,
    ) -> Result<(Hold, usize, std::result::Result<(), Never>)> {
        let (hold, mut after, mut ready) = (Hold::new(), Commands::new(), Commands::new());
        let bound = Plan::new(std::slice::from_ref(self), side, None)?
            .record(&hold.0, &mut after, &mut ready);
        // A transfer that had a successor as it entered a stream would wake the completion thread.
        run::dispatch(ready);
        submit::link(&hold.0, Box::default(), after.clone());
        let (mut waiter, awaited) = (Waiter::new(), crate::graph::history::Awaited::buffer(self));
        let waited = after
            .iter()
            .filter(|other| !other.is_abandoned_hold())
            .try_for_each(|other| waiter.wait(other));
        awaited.waited("a buffer");
        self.storage.check_intact()?;
        Ok((hold, bound[0].position, waited))
    }
}

/// What a command must follow, and the commands that can start.
struct Edges<'a> {
    command: &'a Arc<Command>,
    after: &'a mut Commands,
    ready: &'a mut Commands,
}

impl Order<Arc<Command>> for Edges<'_> {
    fn follow(&mut self, other: Arc<Command>) {
        self.after.push(other);
    }

    fn join(&mut self, commands: &mut Vec<Arc<Command>>) {
        // The command may have had another access to this buffer, and is going to follow the join.
        let others = commands.extract_if(.., |other| !Arc::ptr_eq(other, self.command)).collect();
        let join = Command::new(Record::new(Route::Inline));
        submit::link(&join, Box::default(), others);
        submit::arm(&join, self.ready);
        commands.push(join);
    }
}

/// A command's buffers, locked, each with the memory that the command is to use.
pub struct Plan<'a> {
    accesses: &'a [Access<'a>],
    buffers: SmallVec<[Locked<'a>; 2]>,
}

type Locked<'a> = (&'a Arc<Storage>, Guard<'a, State, { falx_base::rank::BUFFER }>, Location);

impl<'a> Plan<'a> {
    /// Does all that can fail, so that a failure leaves the buffers as they were.
    pub fn new(
        accesses: &'a [Access<'a>],
        side: Side,
        sink: Option<&Arc<ErrorSink>>,
    ) -> Result<Self> {
        let mut storages: SmallVec<[_; 4]> = accesses.iter().map(|access| access.storage).collect();
        storages.sort_unstable_by_key(|storage| Arc::as_ptr(storage));
        storages.dedup_by_key(|storage| Arc::as_ptr(storage));
        let mut buffers = SmallVec::new();
        for storage in storages {
            storage.check_intact()?;
            let mut state = storage.state.lock();
            let own = accesses.iter().filter(|access| Arc::ptr_eq(access.storage, storage));
            // A host task that works on the device may have accessors for the host too.
            let is_for_host =
                matches!(side, Side::Native(_)) && own.clone().any(|access| access.pinned);
            let side = if is_for_host { Side::Host } else { side };
            let location = storage.locate(&mut state, own, side)?;
            if let Some(sink) = sink.filter(|_| !location.is_host()) {
                state.sink = Arc::downgrade(sink);
            }
            buffers.push((storage, state, location));
        }
        Ok(Self { accesses, buffers })
    }

    fn index_of(&self, access: &Access<'_>) -> usize {
        self.buffers.partition_point(|buffer| Arc::as_ptr(buffer.0) < Arc::as_ptr(access.storage))
    }

    /// The place of each access.
    pub fn places(&self) -> SmallVec<[Bound; 2]> {
        let place = |access: &Access<'_>| {
            let (storage, state, location) = &self.buffers[self.index_of(access)];
            storage.bind(state, *location, access.bytes.start)
        };
        self.accesses.iter().map(place).collect()
    }

    /// Notes the accesses as `command`'s. It adds what that must follow to `after` and transfers
    /// that can start to `ready`, and gives the place of each access.
    pub fn record(
        &mut self,
        command: &Arc<Command>,
        after: &mut Commands,
        ready: &mut Commands,
    ) -> SmallVec<[Bound; 2]> {
        let accesses = self.accesses;
        // All fetches come first, so that none is taken to follow this command's own write.
        for access in accesses.iter().filter(|access| !access.discard) {
            let index = self.index_of(access);
            let (storage, state, location) = &mut self.buffers[index];
            storage.fetch(state, &access.bytes, (*location, command.route), ready);
        }
        for access in accesses {
            let index = self.index_of(access);
            let (_, state, location) = &mut self.buffers[index];
            let edges = &mut Edges { command, after, ready };
            state.tracker.access(&access.bytes, *location, access.write, command, edges);
            state.written |= access.write;
        }
        self.places()
    }
}
