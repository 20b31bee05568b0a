//! Commands that are recorded once and replayed many times.

use crate::buffer::memory::{Memory, Users};
use crate::error::ensure;
use crate::failure::{Outcome, lock};
use crate::queue::Shared;
use crate::submission::{Submission, Use};
use crate::{Args, ErrorKind, Event, Queue, Result};
use falx_core::buffer::AccessMode;
use falx_core::command::{Command, Group};
use falx_core::graph::{self, Executable, FinalizeOptions, GraphOptions};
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
}

/// The buffers of a graph that is being recorded, by address; `None` once that has ended.
pub(crate) struct Recording(Mutex<Option<BTreeMap<usize, (Use, Users)>>>);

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

        let recording = Recording(Mutex::new(Some(BTreeMap::new())));
        let recorder = Shared::queue(core, self.shared.unreported.clone(), Some(recording));
        let end = End(recorder.shared.recording.as_ref().expect("it has just been given one"));
        commands(&recorder)?;
        let uses = lock(&end.0.0).take().into_iter().flatten().map(|(_, (used, _))| used).collect();
        graph.end_recording(None)?;
        let options = FinalizeOptions { profiling: own.options.profiling, ..Default::default() };
        Ok(Graph { queue: self.clone(), executable: graph.finalize(options)?, uses })
    }
}

/// Ends a recording however `record` is left, since a clone of its queue may outlive it.
struct End<'a>(&'a Recording);

impl Drop for End<'_> {
    fn drop(&mut self) {
        let _uses = lock(&self.0.0).take();
    }
}

impl Recording {
    /// Makes a node of a command.
    pub fn add(&self, mut group: Group<'_>, uses: &[Use]) -> Result<Arc<Command>> {
        let mut all = lock(&self.0);
        let all = all.as_mut().ok_or_else(|| {
            ErrorKind::Invalid.because("this queue was for a recording, which has ended")
        })?;
        let key = |memory: &Arc<Memory>| Arc::as_ptr(memory).addr();
        for (memory, mode) in uses {
            let new = || ((memory.clone(), AccessMode::Read), Users::default());
            let ((_, strongest), users) = all.entry(key(memory)).or_insert_with(new);
            if *mode != AccessMode::Read {
                *strongest = AccessMode::Write;
            }
            users.conflicts(*mode).into_iter().for_each(|node| group.depend(node));
            group.keep(memory.keeper());
        }
        let node = group.submit()?;
        uses.iter().for_each(|(memory, mode)| _ = all[&key(memory)].1.note(&node, *mode));
        Ok(node)
    }
}

impl Graph {
    /// Submits all the commands to the queue that recorded them.
    ///
    /// `buffers` lends it those that they use, in any order: `&mut` if one writes it, and otherwise
    /// `&`. Buffers that have been dropped are the graph's own.
    ///
    /// # Errors
    ///
    /// [`Invalid`](ErrorKind::Invalid) if a buffer is missing. The event fails as [`Queue::wait`] would.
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
        let queue = Queue { outcome: Some(Outcome::of_queue(&self.queue)), ..self.queue.clone() };
        let mut submission = Submission::new(&queue);
        buffers.bind(&mut submission)?;
        let is_lent = |(memory, mode): &Use| {
            let covers = |(lent, how): &Use| {
                Arc::ptr_eq(lent, memory) && (*how != AccessMode::Read || *mode == AccessMode::Read)
            };
            !memory.is_owned() || submission.uses.iter().any(covers)
        };
        ensure!(
            self.uses.iter().all(is_lent),
            Invalid,
            "the graph uses a buffer that `replay` was not given; pass each as `&mut` if the graph \
             writes it, and otherwise as `&`"
        );
        submission.uses = self.uses.iter().cloned().collect();
        submission.group.run_graph(&self.executable)?;
        // No borrow keeps two threads from ordering their uses of a dropped buffer at once.
        static UNOWNED: Mutex<()> = Mutex::new(());
        let is_unowned = |(memory, _): &Use| memory.unified().is_some() && !memory.is_owned();
        let _alone = self.uses.iter().any(is_unowned).then(|| lock(&UNOWNED));
        submission.submit()
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Graph").field("queue", &self.queue).finish_non_exhaustive()
    }
}
