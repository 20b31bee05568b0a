//! Graphs that are ready to run.

use super::schedule::{Schedule, Segment};
use super::{Graph, check_same_place, recorded};
use crate::api::queue::Queue;
use crate::device::error::{Result, ensure};
use crate::exec::Action;
use crate::graph::buffer::{Access, Side};
use crate::graph::command::Command;
use crate::graph::submit::Draft;
use falx_base::sync::{AtomicUsize, Lock, Turn};

use smallvec::SmallVec;
use std::sync::Arc;

/// What an executable graph allows.
#[derive(Clone, Copy, Debug, Default)]
pub struct FinalizeOptions {
    /// [`Executable::update`].
    pub updatable: bool,
    /// Times for its runs, on a queue that profiles.
    pub profiling: bool,
}

/// A graph that can be the action of a command group. Its runs never overlap, and keep alive what
/// they need.
pub struct Executable {
    builder: Arc<Queue>,
    options: FinalizeOptions,
    schedule: Lock<Arc<Schedule>>,
    /// The event of its newest run.
    last: Lock<Option<Arc<Command>>>,
    /// For the thread that is submitting it. This is no `Lock`, because a submission
    /// may run destructors of the user's.
    turn: AtomicUsize,
}

impl Graph {
    /// Makes an executable graph of its nodes so far.
    pub fn finalize(&self, options: FinalizeOptions) -> Result<Arc<Executable>> {
        Ok(Arc::new(Executable {
            builder: self.builder.clone(),
            options,
            schedule: Lock::new(Arc::new(Schedule::new(self)?)),
            last: Lock::default(),
            turn: AtomicUsize::new(0),
        }))
    }
}

impl Executable {
    /// Has later runs do what `source` holds now.
    pub fn update(&self, source: &Graph) -> Result<()> {
        ensure!(
            self.options.updatable,
            Invalid,
            "this graph cannot be updated; finalize it with `property::graph::updatable`"
        );
        check_same_place(&self.builder, &source.builder)?;
        let mut schedule = Arc::new(Schedule::new(source)?);
        std::mem::swap(&mut *self.schedule.lock(), &mut schedule);
        Ok(())
    }

    pub(crate) fn check_for(&self, queue: &Queue) -> Result<()> {
        check_same_place(&self.builder, queue)
    }

    pub(crate) fn schedule(&self) -> Arc<Schedule> {
        self.schedule.lock().clone()
    }

    /// Submits a run, which follows what `draft` follows.
    pub(crate) fn submit(&self, queue: &Queue, mut draft: Draft) -> Result<Arc<Command>> {
        let schedule = self.schedule();
        // These put off the end of a buffer that another thread destroys meanwhile.
        let mut owners = Vec::new();
        for segment in &schedule.segments {
            ensure!(
                segment.module.is_none_or(|module| module.is_loaded()),
                Invalid,
                "this graph has a node from a library that has been unloaded"
            );
            for (accessor, _) in &segment.uses {
                owners.push(accessor.owner_for(queue.context())?);
            }
        }

        let _turn = Turn::take(&self.turn);
        draft.after.extend(self.last.lock().clone().filter(|last| !last.is_stale()));
        draft.is_timed &= self.options.profiling;
        let event = match &schedule.segments[..] {
            [only] => submit_segment(queue, draft, only),
            segments => submit_segments(queue, draft, segments),
        }?;
        let _previous = self.last.lock().replace(event.clone());
        Ok(event)
    }
}

fn submit_segment(queue: &Queue, mut draft: Draft, segment: &Arc<Segment>) -> Result<Arc<Command>> {
    let mut side = Side::of(queue.device);
    (draft.work.action, draft.route) = (Action::Replay(segment.replay.clone()), queue.route());
    draft.module = segment.module;
    if let Some(lone) = &segment.lone {
        (draft.route, side) = (lone.route, lone.side);
        draft.work.failure_handler =
            lone.work.failure_handler.clone().or(draft.work.failure_handler.take());
        match lone.work.action {
            Action::Routine(_) => {
                let lone = lone.clone();
                draft.work.action = Action::Task(Box::new(move |_| lone.work.run_routine()));
            }
            Action::Nothing => draft.work.action = Action::Nothing,
            _ => {}
        }
    }
    let accesses: SmallVec<[_; 4]> = (segment.uses.iter())
        .map(|(accessor, write)| Access { write: *write, ..recorded::access(accessor, side) })
        .collect();
    draft.submit(queue, &accesses, side)
}

/// Submits the segments between two commands that do nothing, and gives the second.
fn submit_segments(
    queue: &Queue,
    mut head: Draft,
    segments: &[Arc<Segment>],
) -> Result<Arc<Command>> {
    let mut tail = Draft::new(queue);
    (tail.is_timed, tail.work.kept) = (head.is_timed, std::mem::take(&mut head.work.kept));
    let failure_handler = head.work.failure_handler.clone();
    let head = head.into_join(queue).submit(queue, &[], Side::Host)?;
    let mut commands = Vec::<Arc<Command>>::new();
    for segment in segments {
        let mut draft = Draft::new(queue);
        (draft.is_timed, draft.work.failure_handler) = (false, failure_handler.clone());
        draft.after.extend(segment.after.iter().map(|&index| commands[index].clone()));
        draft.after.extend(segment.after.is_empty().then(|| head.clone()));
        commands.push(submit_segment(queue, draft, segment)?);
    }
    tail.after.extend(commands.into_iter().chain([head.clone()]));
    tail.first = Some(head);
    tail.into_join(queue).submit(queue, &[], Side::Host)
}
