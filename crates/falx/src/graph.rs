//! Commands that are recorded once and replayed many times.

use crate::buffer::{memory::Span, unified::Users};
use crate::error::ensure;
use crate::failure::lock;
use crate::outcome::Outcome;
use crate::queue::Shared;
use crate::submission::{Submission, Use, object};
use crate::{Args, ErrorKind, Event, Queue, Result};
use falx_core::buffer::AccessMode;
use falx_core::command::{Command, Group};
use falx_core::replay::{self as graph, Executable, FinalizeOptions, GraphOptions};
use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex};

/// Commands that have been recorded, to run again at a fraction of the cost of launching each. On
/// CUDA it is a CUDA graph.
///
/// ```
/// # use falx::*;
/// let (queue, mut x, mut y) = (Queue::new()?, Buffer::filled(4, 0)?, Buffer::filled(4, 0)?);
/// let step = queue.record(|queue| {
///     queue.for_each(4, &mut x, |_, x| *x += 1)?;
///     queue.for_each(4, (&mut y, &x), |i, (y, x)| *y += x[i])?;
///     Ok(())
/// })?;
/// for _ in 0..10 {
///     step.replay((&mut x, &mut y))?;
/// }
/// assert_eq!(y.as_slice()?, [55; 4]);
/// # Ok::<(), Error>(())
/// ```
pub struct Graph {
    queue: Queue,
    executable: Arc<Executable>,
    uses: Vec<Use>,
    nodes: Arc<Outcome>,
}

/// A graph that is being recorded.
pub(crate) struct Recording {
    /// `None` once the recording has ended.
    buffers: Mutex<Option<Buffers>>,
    /// What all its commands report to.
    pub outcome: Arc<Outcome>,
}

/// What a graph's commands use, by the address of the memory.
#[derive(Default)]
struct Buffers {
    users: BTreeMap<usize, Users>,
    /// The strongest use of each range of bytes.
    uses: BTreeMap<[usize; 3], Use>,
}

impl Queue {
    /// Records, without running them, the commands that `commands` submits to the queue that it is
    /// given. They keep their captures, and the order that their buffers or [`Queue::after`] give them.
    ///
    /// # Errors
    ///
    /// Those of `commands`, in which nothing can be waited for, and no host task submitted.
    ///
    /// ```
    /// # use falx::*;
    /// let mut x = Buffer::filled(1, 0)?;
    /// let graph = Queue::new()?.record(|queue| queue.fill(&mut x, 7))?;
    /// assert_eq!(x.as_slice()?, [0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn record<R>(&self, commands: impl FnOnce(&Queue) -> Result<R>) -> Result<Graph> {
        ensure!(self.shared.recording.is_none(), Invalid, "this queue is already recording");
        let (own, options) =
            (&self.shared.core, GraphOptions { allows_buffers: true, ..Default::default() });
        let graph = graph::Graph::new(None, own.device, options)?;
        let core = falx_core::Queue::new(None, own.device, own.options, None)?;
        graph.begin_recording(&core)?;

        let nodes = Outcome::new(self);
        let recording =
            Recording { buffers: Mutex::new(Some(Buffers::default())), outcome: nodes.clone() };
        let recorder = Shared::queue(core, self.shared.unreported.clone(), Some(recording));
        let end = End(recorder.shared.recording.as_ref().expect("it has just been given one"));
        commands(&recorder)?;
        let uses = lock(&end.0.buffers)
            .take()
            .into_iter()
            .flat_map(|all| all.uses.into_values())
            .collect();
        graph.end_recording(None)?;
        let options = FinalizeOptions { profiling: own.options.profiling, ..Default::default() };
        Ok(Graph { queue: self.clone(), executable: graph.finalize(options)?, uses, nodes })
    }
}

/// Ends a recording however `record` is left, since a clone of its queue may outlive it.
struct End<'a>(&'a Recording);

impl Drop for End<'_> {
    fn drop(&mut self) {
        let _uses = lock(&self.0.buffers).take();
    }
}

impl Recording {
    /// Makes a node of a command.
    pub fn add(&self, mut group: Group<'_>, uses: &[Use]) -> Result<Arc<Command>> {
        let mut all = lock(&self.buffers);
        let all = all.as_mut().ok_or_else(|| {
            ErrorKind::Invalid.because("this queue was for a recording, which has ended")
        })?;
        let key = |span: &Span| Arc::as_ptr(&span.memory).addr();
        for (span, mode) in uses {
            let range = [key(span), span.bytes.start, span.bytes.end];
            let (_, strongest) = all.uses.entry(range).or_insert((span.clone(), AccessMode::Read));
            if *mode != AccessMode::Read {
                *strongest = AccessMode::Write;
            }
            let users = all.users.entry(key(span)).or_default();
            users.conflicts(*mode).into_iter().for_each(|node| group.depend(node));
            group.keep(object(span.clone()));
        }
        let node = group.submit()?;
        uses.iter().for_each(|(span, mode)| _ = all.users[&key(span)].note(&node, *mode));
        Ok(node)
    }
}

impl Graph {
    /// Submits all the commands to the queue that recorded them.
    ///
    /// `buffers` lends it those that they use, in any order: `&mut` if one writes it, and otherwise
    /// `&`. Each is lent whole, even if they use a part. Those that have been dropped are the graph's own.
    ///
    /// # Errors
    ///
    /// [`Invalid`](ErrorKind::Invalid) if a buffer is missing. If a command fails, so does the
    /// event, and every buffer that the graph writes is [poisoned](crate::Buffer#poison).
    ///
    /// ```
    /// # use falx::*;
    /// let mut x = Buffer::filled(1, 0)?;
    /// let graph = Queue::new()?.record(|queue| queue.fill(&mut x, 7))?;
    /// assert!(graph.replay(&x).is_err());
    /// graph.replay(&mut x)?;
    /// assert_eq!(x.as_slice()?, [7]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn replay(&self, buffers: impl Args) -> Result<Event> {
        let mut submission = Submission::new(&self.queue);
        buffers.bind(&mut submission)?;
        let is_lent = |(span, mode): &Use| {
            let covers = |(lent, how): &Use| {
                Arc::ptr_eq(&lent.memory, &span.memory)
                    && !lent.is_view
                    && (*how != AccessMode::Read || *mode == AccessMode::Read)
            };
            !span.memory.is_owned() || submission.uses.iter().any(covers)
        };
        ensure!(
            self.uses.iter().all(is_lent),
            Invalid,
            "the graph uses a buffer that `replay` was not given; pass each whole, as `&mut` if the graph \
             writes it, and otherwise as `&`"
        );
        submission.uses = self.uses.iter().cloned().collect();
        submission.group.run_graph(&self.executable)?;
        submission.nodes = Some(self.nodes.clone());
        submission.submit()
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Graph").field("queue", &self.queue).finish_non_exhaustive()
    }
}
