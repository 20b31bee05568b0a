//! One command, while it is put together.

use crate::args::Bound;
use crate::buffer::memory::Memory;
use crate::error::ensure;
use crate::failure::{Outcome, watch_panics};
use crate::shape::Triple;
use crate::{Event, Queue, Result, Shape};
use falx_core::buffer::AccessMode;
use falx_core::command::{Group, note_accessor};
use smallvec::SmallVec;
use std::sync::Arc;

/// A command that is being given its arguments.
pub struct Submission<'q> {
    pub(crate) queue: &'q Queue,
    pub(crate) group: Group<'q>,
    pub(crate) outcome: Arc<Outcome>,
    /// A kernel's range, and its number of work-groups.
    pub(crate) range: Option<Extent>,
    pub(crate) groups: Option<Extent>,
    is_on_host: bool,
    /// Its buffers, in the order of their addresses in the arguments.
    pub(crate) uses: SmallVec<[Use; 4]>,
}

pub(crate) type Use = (Arc<Memory>, AccessMode);

/// A shape whose type is not known.
#[derive(Clone, Copy)]
pub(crate) struct Extent {
    pub padded: Triple,
    pub rank: usize,
}

impl Extent {
    pub fn of<S: Shape>(shape: S) -> Self {
        Self { padded: shape.padded(1), rank: S::RANK }
    }

    /// Fails unless a buffer has one element for each of the things that this counts.
    pub fn check(self, buffer: Self, things: &str) -> Result<()> {
        let (own, buffers) = (&self.padded[3 - self.rank..], &buffer.padded[3 - buffer.rank..]);
        ensure!(
            self.padded == buffer.padded,
            Shape,
            "a kernel with {own:?} {things} cannot have an element each of a buffer of shape \
             {buffers:?}; make the shapes equal, or pass `chunks` or `atomic` of the buffer"
        );
        Ok(())
    }
}

impl<'q> Submission<'q> {
    pub(crate) fn new(queue: &'q Queue) -> Self {
        let outcome = queue.next_outcome();
        let mut group = Group::new(&queue.shared.core);
        group.observe(outcome.clone());
        queue.after.iter().for_each(|event| group.depend(event.command.clone()));
        let uses = SmallVec::new();
        Self { queue, group, outcome, range: None, groups: None, is_on_host: false, uses }
    }

    pub(crate) fn on_host(queue: &'q Queue) -> Self {
        Self { is_on_host: true, ..Self::new(queue) }
    }

    /// Has the command use `memory`. The address is null until the command's place is known, but for
    /// unified memory.
    pub(crate) fn require(&mut self, memory: &Arc<Memory>, mode: AccessMode) -> Result<*mut u8> {
        self.uses.push((memory.clone(), mode));
        let Some(unified) = memory.unified() else { return Ok(std::ptr::null_mut()) };
        match self.is_on_host {
            true => unified.check_host_can_reach()?,
            false => unified.check_is_on(self.queue.device())?,
        }
        Ok(unified.as_ptr())
    }

    /// Stores the command's closure in `size` bytes, and says where its buffers' addresses go.
    pub(crate) fn capture<C: Bound>(&mut self, closure: C, size: usize) -> Result<*const u8> {
        let mut accessors = self.uses.iter().map(|(memory, mode)| memory.accessor(*mode));
        accessors
            .clone()
            .flatten()
            .try_for_each(|accessor| self.group.require(accessor).map(drop))?;
        let stored = self.group.capture(size.max(size_of::<C>()), align_of::<C>())?.cast::<C>();
        // SAFETY: the storage is new, and suits the type.
        let closure = unsafe {
            stored.write(closure);
            &*stored
        };
        closure.addresses(&mut |field| {
            if let Some(accessor) = accessors.next().expect("each address has been required") {
                note_accessor(accessor, field);
            }
        });
        Ok(stored.cast())
    }

    pub(crate) fn host_task<B: Bound>(
        mut self,
        bound: B,
        task: impl FnOnce(B) + Send + 'static,
    ) -> Result<Event> {
        ensure!(
            self.queue.shared.recording.is_none(),
            Unsupported,
            "a host task runs only once, so a graph cannot record it; submit it between replays"
        );
        watch_panics();
        self.capture(bound, 1)?;
        let outcome = self.outcome.clone();
        let run = move |closure: *mut u8| {
            // SAFETY: the runtime passes what was captured.
            let bound = unsafe { closure.cast::<B>().read() };
            outcome.guard(format_args!("a host task"), || task(bound));
            Ok(())
        };
        // SAFETY: the closure needs no destructor.
        unsafe { self.group.host_task(run, None, None)? };
        self.submit()
    }

    /// The runtime orders the uses of managed memory, and this those of unified memory.
    pub(crate) fn submit(self) -> Result<Event> {
        let Self { queue, mut group, outcome, uses, .. } = self;
        let is_recorded = queue.shared.recording.is_some();
        let command = if let Some(recording) = &queue.shared.recording {
            recording.add(group, &uses)?
        } else {
            ensure!(
                !queue.after.iter().any(|event| event.is_recorded),
                Invalid,
                "a command cannot wait for one that was only recorded; use the event of `replay`"
            );
            let unified = uses
                .iter()
                .filter_map(|(memory, mode)| Some((memory, &memory.unified()?.users, *mode)));
            for (memory, users, mode) in unified.clone() {
                users.conflicts(mode).into_iter().for_each(|command| group.depend(command));
                group.keep(memory.keeper());
            }
            let command = group.submit()?;
            unified
                .filter(|(_, users, mode)| users.note(&command, *mode))
                .for_each(|(_, users, _)| users.prune());
            command
        };
        Ok(Event {
            command,
            outcome,
            is_profiled: queue.shared.core.options.profiling,
            is_recorded,
        })
    }
}
