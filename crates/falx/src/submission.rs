//! One command, while it is put together.

use crate::args::Bound;
use crate::buffer::memory::{Memory, Unified};
use crate::error::ensure;
use crate::failure::{Outcome, watch_panics};
use crate::shape::Triple;
use crate::{Event, Queue, Result, Shape};
use falx_core::buffer::Accessor;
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
    /// For each address in the arguments, the accessor that is to supply it, unless it is known.
    accessors: SmallVec<[Option<Arc<Accessor>>; 4]>,
    /// The unified memory that the command uses, and whether it writes.
    unified: SmallVec<[(Arc<Unified>, bool); 4]>,
}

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
        let (accessors, unified) = Default::default();
        let is_on_host = false;
        Self { queue, group, outcome, range: None, groups: None, is_on_host, accessors, unified }
    }

    pub(crate) fn on_host(queue: &'q Queue) -> Self {
        Self { is_on_host: true, ..Self::new(queue) }
    }

    /// Orders the command among the others that use `memory`, and keeps that alive until it ends.
    /// The address is null until the command's place is known, but for unified memory.
    pub(crate) fn require(&mut self, memory: &Memory, writes: bool) -> Result<*mut u8> {
        let (accessor, address) = match memory {
            Memory::Managed(managed) => {
                let accessor = managed.accessor(writes);
                self.group.require(accessor)?;
                (Some(accessor.clone()), std::ptr::null_mut())
            }
            Memory::Unified(unified) => {
                match self.is_on_host {
                    true => unified.check_host_can_reach()?,
                    false => unified.check_is_on(self.queue.device())?,
                }
                self.require_unified(unified, writes);
                (None, unified.as_ptr())
            }
        };
        self.accessors.push(accessor);
        Ok(address)
    }

    pub(crate) fn require_unified(&mut self, unified: &Arc<Unified>, writes: bool) {
        unified.conflicts(writes).into_iter().for_each(|command| self.group.depend(command));
        self.group.keep(unified.keeper());
        self.unified.push((unified.clone(), writes));
    }

    /// Stores the command's closure in `size` bytes, and says where its buffers' addresses go.
    pub(crate) fn capture<C: Bound>(&mut self, closure: C, size: usize) -> Result<*const u8> {
        let stored = self.group.capture(size.max(size_of::<C>()), align_of::<C>())?.cast::<C>();
        let mut accessors = self.accessors.iter();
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

    pub(crate) fn submit(self) -> Result<Event> {
        let command = self.group.submit()?;
        self.unified.iter().for_each(|(unified, writes)| unified.note(&command, *writes));
        let is_profiled = self.queue.shared.core.options.profiling;
        Ok(Event { command, outcome: self.outcome, is_profiled })
    }
}
