//! One command, while it is put together.

use crate::args::Bound;
use crate::buffer::memory::Span;
use crate::error::ensure;
use crate::failure::lock;
use crate::outcome::Outcome;
use crate::panics::{guard, watch_panics};
use crate::shape::Triple;
use crate::{Event, Queue, Result, Shape};
use falx_core::Object;
use falx_core::buffer::AccessMode;
use falx_core::command::{Command, Group};
use smallvec::SmallVec;
use std::ffi::c_void;
use std::sync::{Arc, Mutex};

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
    pub(crate) uses: Uses,
    /// The outcome of the graph that it replays.
    pub(crate) nodes: Option<Arc<Outcome>>,
}

type Visitor<'a> = &'a mut dyn FnMut(usize);
pub(crate) type Use = (Span, AccessMode);
pub(crate) type Uses = SmallVec<[Use; 4]>;

/// Gives a value to the runtime, which drops it when it has no more use for it.
pub(crate) fn object<T: Send + 'static>(value: T) -> Object {
    unsafe extern "C" fn release<T>(value: *mut c_void) {
        // SAFETY: `object` gave up this box, and the runtime releases it once.
        drop(unsafe { Box::from_raw(value.cast::<T>()) });
    }
    // SAFETY: the value is `Send`, so any thread may drop it.
    unsafe { Object::new(Box::into_raw(Box::new(value)).cast(), Some(release::<T>), None) }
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
        let recording = queue.shared.recording.as_ref();
        let outcome = recording.map_or_else(|| Outcome::new(queue), |all| all.outcome.clone());
        let mut group = Group::new(&queue.shared.core);
        group.on_failure(outcome.clone());
        queue.after.iter().for_each(|event| group.depend(event.command.clone()));
        let uses = SmallVec::new();
        Self {
            queue,
            group,
            outcome,
            range: None,
            groups: None,
            is_on_host: false,
            uses,
            nodes: None,
        }
    }

    pub(crate) fn on_host(queue: &'q Queue) -> Self {
        Self { is_on_host: true, ..Self::new(queue) }
    }

    /// Has the command use `span`. The address is null until the command's place is known, but for
    /// unified memory.
    pub(crate) fn require(&mut self, span: &Span, mode: AccessMode) -> Result<*mut u8> {
        self.uses.push((span.clone(), mode));
        let Some(unified) = span.memory.unified() else { return Ok(std::ptr::null_mut()) };
        match self.is_on_host {
            true => unified.check_host_can_reach()?,
            false => unified.check_is_on(self.queue.device())?,
        }
        Ok(unified.as_ptr().wrapping_add(span.bytes.start))
    }

    /// Stores the command's closure in `size` bytes, and says where its buffers' addresses go.
    pub(crate) fn capture<C: Bound>(&mut self, closure: C, size: usize) -> Result<*const u8> {
        let stored = self.storage(size.max(size_of::<C>()), align_of::<C>())?.cast::<C>();
        // SAFETY: the storage is new, and suits the type.
        let closure = unsafe {
            stored.write(closure);
            &*stored
        };
        self.note_addresses(&|visit| closure.addresses(visit));
        Ok(stored.cast())
    }

    fn storage(&mut self, size: usize, align: usize) -> Result<*mut u8> {
        for accessor in self.uses.iter().filter_map(|(span, mode)| span.accessor(*mode)) {
            self.group.require(accessor)?;
        }
        Ok(self.group.capture(size, align)?)
    }

    fn note_addresses(&self, addresses: &dyn Fn(Visitor<'_>)) {
        let mut uses = self.uses.iter();
        addresses(&mut |field| {
            let (span, mode) = uses.next().expect("each address has been required");
            span.accessor(*mode).inspect(|accessor| accessor.note_copy(field));
        });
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
            if outcome.may_start().unwrap_or_else(|error| {
                outcome.fail(error);
                false
            }) {
                let mut task = Some(task);
                guard(&outcome, None, &mut || task.take().into_iter().for_each(|task| task(bound)));
            }
            Ok(())
        };
        // SAFETY: the closure needs no destructor.
        unsafe { self.group.host_task(run, None, None)? };
        self.submit()
    }

    pub(crate) fn submit(self) -> Result<Event> {
        let Self { queue, group, outcome, uses, nodes, .. } = self;
        let is_recorded = queue.shared.recording.is_some();
        let command = if let Some(recording) = &queue.shared.recording {
            recording.add(group, &uses)?
        } else {
            ensure!(
                !queue.after.iter().any(|event| event.is_recorded),
                Invalid,
                "a command cannot wait for one that was only recorded; use the event of `replay`"
            );
            submit_in_turn(group, &outcome, uses, nodes)?
        };
        Ok(Event {
            command,
            outcome,
            is_profiled: queue.shared.core.options.profiling,
            is_recorded,
        })
    }
}

/// What a command keeps, and drops just before it counts as ended.
struct Running {
    outcome: Arc<Outcome>,
    nodes: Option<Arc<Outcome>>,
    _uses: Uses,
}

impl Drop for Running {
    fn drop(&mut self) {
        self.outcome.end(self.nodes.as_deref());
    }
}

/// Submits a command after those that its uses of unified memory conflict with. The runtime orders
/// only the uses of managed memory.
fn submit_in_turn(
    mut group: Group<'_>,
    outcome: &Arc<Outcome>,
    uses: Uses,
    nodes: Option<Arc<Outcome>>,
) -> Result<Arc<Command>> {
    // No borrow keeps two threads from noting their uses of the parts of one buffer at once, or those
    // of a dropped buffer that graphs share.
    static TURN: Mutex<()> = Mutex::new(());
    let is_unborrowed = uses.iter().any(|(span, _)| span.is_view || !span.memory.is_owned());
    let turn = is_unborrowed.then(|| lock(&TURN));
    uses.iter().for_each(|(span, mode)| span.memory.writers.note(&span.bytes, *mode, outcome));
    let unified: Uses =
        uses.iter().filter(|(span, _)| span.memory.unified().is_some()).cloned().collect();
    let turn = turn.filter(|_| !unified.is_empty());

    let all =
        unified.iter().filter_map(|(span, mode)| Some((&span.memory.unified()?.users, *mode)));
    for (users, mode) in all.clone() {
        users.conflicts(mode).into_iter().for_each(|command| group.depend(command));
    }
    group.keep(object(Running { outcome: outcome.clone(), nodes, _uses: uses }));
    let command = group.submit()?;
    outcome.submitted(&command);
    let crowded: Vec<_> = all.filter(|(users, mode)| users.note(&command, *mode)).collect();
    drop(turn);
    crowded.into_iter().for_each(|(users, _)| users.prune());
    Ok(command)
}
