//! Queues that record their commands to a graph instead of running them.

use super::Node;
use super::{Entry, Graph, NodeKind, State, check_same_place};
use crate::api::queue::Queue;
use crate::device::error::{Errc, Result, ensure};
use crate::graph::command::Command;
use std::sync::{Arc, Weak};

/// A queue that records to the graph, or once did.
pub(super) struct Recorder {
    queue: Weak<Queue>,
    is_recording: bool,
    /// What its next node follows: its newest node if it is in order, or else its newest barrier.
    last: Option<usize>,
}

impl State {
    pub(super) fn is_recording(&self) -> bool {
        let is_active =
            |recorder: &Recorder| recorder.is_recording && recorder.queue.strong_count() > 0;
        self.recorders.iter().any(is_active)
    }

    fn recorder(&mut self, queue: &Arc<Queue>) -> &mut Recorder {
        self.recorders.retain(|recorder| recorder.queue.strong_count() > 0);
        let queue = Arc::downgrade(queue);
        let index = self.recorders.iter().position(|recorder| recorder.queue.ptr_eq(&queue));
        let index = index.unwrap_or_else(|| {
            self.recorders.push(Recorder { queue, is_recording: false, last: None });
            self.recorders.len() - 1
        });
        &mut self.recorders[index]
    }

    fn stop(&mut self, wanted: impl Fn(&Weak<Queue>) -> bool) {
        for recorder in self.recorders.iter_mut().filter(|recorder| wanted(&recorder.queue)) {
            if std::mem::take(&mut recorder.is_recording)
                && let Some(queue) = recorder.queue.upgrade()
            {
                queue.stop_recording();
            }
        }
        if !self.is_recording() {
            self.session = Arc::default();
        }
    }
}

impl Graph {
    /// Has `queue` record to it.
    pub fn begin_recording(self: &Arc<Self>, queue: &Arc<Queue>) -> Result<()> {
        check_same_place(&self.builder, queue)?;
        let mut state = self.state.lock();
        ensure!(queue.start_recording(self), Invalid, "the queue is already recording to a graph");
        state.recorder(queue).is_recording = true;
        Ok(())
    }

    /// Has `queue`, or else every queue that records to it, run its commands again.
    pub fn end_recording(&self, queue: Option<&Arc<Queue>>) -> Result<()> {
        let current = queue.and_then(|queue| queue.recorded_graph());
        let is_own = current.is_none_or(|graph| std::ptr::eq(&*graph, self));
        ensure!(is_own, Invalid, "the queue is recording to another graph");
        self.state.lock().stop(|own| queue.is_none_or(|queue| own.as_ptr() == Arc::as_ptr(queue)));
        Ok(())
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        self.state.get_mut().stop(|_| true);
    }
}

/// The graph that a command belongs to, if its queue is recording or it depends on a node's event.
/// In that case the queue starts to record too.
fn graph_for(queue: &Arc<Queue>, entry: &Entry) -> Result<Arc<Graph>> {
    if let Some(graph) = queue.recorded_graph() {
        return Ok(graph);
    }
    let graph = entry.after.iter().find_map(|event| Node::of(event).ok()?.graph.upgrade());
    let graph = graph.filter(|graph| graph.state.lock().is_recording()).ok_or_else(|| {
        Errc::Invalid.because(
            "the recording that this command belongs to has ended; depend on the event of the \
             graph's submission instead of one of its nodes",
        )
    })?;
    graph.begin_recording(queue)?;
    Ok(graph)
}

/// Makes a node of what is submitted to `queue`, and gives the event that stands for it.
pub(crate) fn record(queue: &Arc<Queue>, entry: Entry) -> Result<Arc<Command>> {
    let graph = graph_for(queue, &entry)?;
    let mut after = graph.admit(&entry)?;
    let entry = entry.bind()?;
    let session = Arc::downgrade(&graph.state.lock().session);
    entry.content.uses().for_each(|(accessor, _)| accessor.note_recording(&session));

    let mut state = graph.state.lock();
    after.extend(state.recorder(queue).last);
    let node = graph.insert(&mut state, entry, after);
    if queue.options.in_order || node.kind == NodeKind::Barrier {
        state.recorder(queue).last = Some(node.index);
    }
    drop(state);
    Ok(Command::recorded(node, queue.sink.clone()))
}
