//! Graphs of commands that are recorded once and run many times. `docs/graphs.md` has the rules.
//!
//! A [`Graph`] collects command groups as nodes. Finalizing it gives an [`Executable`], in which
//! the nodes that the device can run by itself have become one command.

mod dot;
mod executable;
mod recorded;
mod recording;
mod schedule;

pub use executable::{Executable, FinalizeOptions};
pub(super) use recorded::{Content, Entry, Recorded};
pub(super) use recording::record;

use crate::api::group::Group;
use crate::api::queue::Queue;
use crate::device::Device;
use crate::device::context::Context;
use crate::device::error::{Errc, Result, ensure};
use crate::graph::buffer::Uses;
use crate::graph::command::Command;
use crate::graph::queue::QueueOptions;
use falx_base::sync::{AtomicU64, Lock, Ordering};
use std::collections::BTreeSet;
use std::sync::{Arc, Weak};

/// What a node does, numbered as `node_type` of `sycl_ext_oneapi_graph`.
#[allow(missing_docs, reason = "the extension defines each")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NodeKind {
    Empty,
    Subgraph,
    Kernel,
    Memcpy,
    Memset,
    Memfill,
    Prefetch,
    Memadvise,
    Barrier,
    HostTask,
}

/// How a graph checks what is added to it.
#[derive(Clone, Copy, Debug, Default)]
pub struct GraphOptions {
    /// A cycle is found only when the graph is finalized.
    pub no_cycle_check: bool,
    /// Nodes may use buffers, which then have to outlive the graph.
    pub allows_buffers: bool,
}

/// A graph that can still grow. Dropping it ends its recording.
pub struct Graph {
    /// Unique in the process, and larger for each new graph.
    pub id: u64,
    options: GraphOptions,
    builder: Arc<Queue>,
    state: Lock<State, { falx_base::rank::RECORDING }>,
}

#[derive(Default)]
struct State {
    vertices: Vec<Vertex>,
    /// The nodes without successors.
    leaves: BTreeSet<usize>,
    buffers: Uses,
    recorders: Vec<recording::Recorder>,
    /// It is replaced when the last queue stops recording, which buffers can tell.
    session: Arc<()>,
    sets: Vec<Vec<Arc<Node>>>,
}

struct Vertex {
    node: Arc<Node>,
    content: Content,
    predecessors: Vec<usize>,
    successors: Vec<usize>,
}

/// Stands for a node. It does not keep its graph alive.
pub struct Node {
    /// What it does.
    pub kind: NodeKind,
    graph: Weak<Graph>,
    index: usize,
}

impl Node {
    /// The node that was recorded when `event` was given out.
    pub fn of(event: &Command) -> Result<Arc<Self>> {
        let node = event.node.clone().and_then(|node| node.downcast().ok());
        node.ok_or_else(|| {
            Errc::Invalid.because("this event is not from a queue that was recording")
        })
    }

    /// The nodes that it follows directly.
    pub fn predecessors(&self) -> Vec<Arc<Self>> {
        self.neighbours(|vertex| &vertex.predecessors)
    }

    /// The nodes that follow it directly.
    pub fn successors(&self) -> Vec<Arc<Self>> {
        self.neighbours(|vertex| &vertex.successors)
    }

    fn neighbours(&self, side: impl Fn(&Vertex) -> &[usize]) -> Vec<Arc<Self>> {
        let Some(graph) = self.graph.upgrade() else { return Vec::new() };
        let vertices = &graph.state.lock().vertices;
        side(&vertices[self.index]).iter().map(|&index| vertices[index].node.clone()).collect()
    }

    /// Gives some nodes a number, for a front end that has no room for a list. Their graph keeps
    /// them for [`Graph::numbered`]. Zero stands for no nodes.
    pub fn number(nodes: Vec<Arc<Self>>) -> u64 {
        let Some(first) = nodes.first() else { return 0 };
        let Some(graph) = first.graph.upgrade() else { return u64::MAX };
        let sets = &mut graph.state.lock().sets;
        sets.push(nodes);
        graph.id << 32 | (sets.len() - 1) as u64
    }
}

impl State {
    fn connect(&mut self, from: usize, to: usize) {
        let (successors, predecessors) =
            (&self.vertices[from].successors, &self.vertices[to].predecessors);
        let is_known = if successors.len() < predecessors.len() {
            successors.contains(&to)
        } else {
            predecessors.contains(&from)
        };
        if !is_known {
            self.vertices[from].successors.push(to);
            self.vertices[to].predecessors.push(from);
            self.leaves.remove(&from);
        }
    }

    fn leads(&self, from: usize, to: usize) -> bool {
        if self.vertices[to].predecessors.is_empty() {
            return false;
        }
        let (mut pending, mut seen) = (vec![from], BTreeSet::new());
        while let Some(index) = pending.pop().filter(|_| !seen.contains(&to)) {
            pending
                .extend(self.vertices[index].successors.iter().filter(|&&next| seen.insert(next)));
        }
        seen.contains(&to)
    }

    fn check_not_recording(&self) -> Result<()> {
        ensure!(
            !self.is_recording(),
            Invalid,
            "a queue is recording to this graph; call `end_recording` before adding nodes or edges"
        );
        Ok(())
    }
}

impl Graph {
    /// Makes an empty graph, in the platform's default context unless another is given.
    pub fn new(
        context: Option<Arc<Context>>,
        device: &'static Device,
        options: GraphOptions,
    ) -> Result<Arc<Self>> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        let builder = Queue::new(context, device, QueueOptions::default(), None)?;
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        Ok(Arc::new(Self { id, options, builder, state: Lock::default() }))
    }

    /// A queue for its device and context, with which to build the groups for [`Graph::add`].
    pub fn builder(&self) -> &Arc<Queue> {
        &self.builder
    }

    fn index_of(&self, node: &Node) -> Result<usize> {
        let is_own = std::ptr::eq(node.graph.as_ptr(), self);
        ensure!(is_own, Invalid, "a node, or the event of one, belongs to another graph");
        Ok(node.index)
    }

    /// Adds a group as a node, which follows its own requirements and the nodes in `after`.
    pub fn add(self: &Arc<Self>, group: Group<'_>, after: &[Arc<Node>]) -> Result<Arc<Node>> {
        check_same_place(&self.builder, group.queue())?;
        group.pin_for_task()?;
        let entry = group.into_entry();
        let mut after: Vec<_> =
            after.iter().map(|node| self.index_of(node)).collect::<Result<_>>()?;
        after.extend(self.admit(&entry)?);
        let entry = entry.bind()?;
        let mut state = self.state.lock();
        state.check_not_recording()?;
        Ok(self.insert(&mut state, entry, after))
    }

    /// Checks what is to become a node, and gives the nodes of the events that it depends on.
    fn admit(&self, entry: &Entry) -> Result<Vec<usize>> {
        for (accessor, _) in entry.content.uses() {
            ensure!(
                self.options.allows_buffers,
                Invalid,
                "a graph can use a buffer only with `property::graph::assume_buffer_outlives_graph`"
            );
            ensure!(
                !accessor.has_write_back(),
                Invalid,
                "a graph cannot use a buffer that is written back; call `set_write_back(false)`"
            );
        }
        // An event that has never had a queue stands for no command.
        let events = entry.after.iter().filter(|event| event.sink.is_some());
        let node_of = |event: &Arc<Command>| match Node::of(event) {
            Ok(node) => self.index_of(&node),
            Err(_) => Err(Errc::Invalid.because(
                "a node cannot depend on a command outside its graph; wait for that command, or \
                 have the submission of the graph depend on it",
            )),
        };
        events.map(node_of).collect()
    }

    fn insert(
        self: &Arc<Self>,
        state: &mut State,
        entry: Entry,
        mut after: Vec<usize>,
    ) -> Arc<Node> {
        let index = state.vertices.len();
        if entry.follows_all {
            after.extend(&state.leaves);
        }
        for (accessor, writes) in entry.content.uses() {
            state.buffers.note(accessor, writes, index, &mut after);
        }
        let node = Arc::new(Node { kind: entry.kind, graph: Arc::downgrade(self), index });
        let (predecessors, successors) = Default::default();
        let content = entry.content;
        state.vertices.push(Vertex { node: node.clone(), content, predecessors, successors });
        state.leaves.insert(index);
        after.into_iter().filter(|&from| from != index).for_each(|from| state.connect(from, index));
        node
    }

    /// Makes `to` follow `from`.
    pub fn make_edge(&self, from: &Node, to: &Node) -> Result<()> {
        let (from, to) = (self.index_of(from)?, self.index_of(to)?);
        ensure!(from != to, Invalid, "a node cannot depend on itself");
        let mut state = self.state.lock();
        state.check_not_recording()?;
        ensure!(
            self.options.no_cycle_check || !state.leads(to, from),
            Invalid,
            "an edge from node {from} to node {to} would close a cycle"
        );
        state.connect(from, to);
        Ok(())
    }

    fn select(&self, wanted: impl Fn(&Vertex) -> bool) -> Vec<Arc<Node>> {
        let vertices = &self.state.lock().vertices;
        vertices.iter().filter(|vertex| wanted(vertex)).map(|vertex| vertex.node.clone()).collect()
    }

    /// Its nodes, in the order in which they were added.
    pub fn nodes(&self) -> Vec<Arc<Node>> {
        self.select(|_| true)
    }

    /// Its nodes that follow no other.
    pub fn roots(&self) -> Vec<Arc<Node>> {
        self.select(|vertex| vertex.predecessors.is_empty())
    }

    /// Its nodes that no other follows.
    pub fn leaves(&self) -> Vec<Arc<Node>> {
        let state = self.state.lock();
        state.leaves.iter().map(|&index| state.vertices[index].node.clone()).collect()
    }

    /// The nodes that [`Node::number`] was given.
    pub fn numbered(&self, number: u64) -> Result<Vec<Arc<Node>>> {
        let is_own = number >> 32 == self.id & u64::from(u32::MAX);
        let set = self.state.lock().sets.get(number as u32 as usize).filter(|_| is_own).cloned();
        set.or((number == 0).then(Vec::new))
            .ok_or_else(|| Errc::Invalid.because("a node belongs to another graph"))
    }
}

/// Fails unless `queue` has the device and the context of a graph's `builder`.
fn check_same_place(builder: &Queue, queue: &Queue) -> Result<()> {
    let (own, other) = (&builder.device.info.name, &queue.device.info.name);
    ensure!(builder.device == queue.device, Invalid, "the graph was made for {own}, not {other}");
    let is_same = Arc::ptr_eq(builder.context(), queue.context());
    ensure!(is_same, Invalid, "the graph was made for another context");
    Ok(())
}
