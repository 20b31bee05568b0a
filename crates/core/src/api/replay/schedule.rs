//! Orders the nodes of a graph, and cuts them into as few commands as can be.

use super::{Content, Graph, Recorded};
use crate::device::error::{Result, ensure};
use crate::device::{Device, module::Module};
use crate::exec::{Replay, SharedWork};
use crate::graph::buffer::{Accessor, Side};
use crate::graph::{command::Route, executors};
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::{ops::Range, sync::Arc};

/// What an executable graph runs.
pub struct Schedule {
    /// With those of sub-graphs in their place, and each after its predecessors.
    pub nodes: Vec<Flat>,
    pub segments: Vec<Arc<Segment>>,
}

#[derive(Clone, Default)]
pub struct Flat {
    /// The ends of a sub-graph have none.
    pub recorded: Option<Arc<Recorded>>,
    predecessors: Vec<usize>,
}

/// One command: a run of nodes that the device does by itself, or one node that needs the host.
pub struct Segment {
    pub(super) replay: Arc<Replay>,
    /// The node that needs the host, if that is what it is.
    pub(super) lone: Option<Arc<Recorded>>,
    /// One accessor for each part of a buffer that it uses, and whether it writes there.
    pub(super) uses: Vec<(Arc<Accessor>, bool)>,
    pub(super) module: Option<Module>,
    /// The earlier segments that it follows.
    pub(super) after: BTreeSet<usize>,
}

impl Flat {
    fn needs_host(&self, device: &'static Device) -> bool {
        self.recorded.as_ref().is_some_and(|recorded| {
            matches!(recorded.route, Route::Task | Route::Blocking(_))
                || recorded.side != Side::of(device)
        })
    }

    fn module(&self) -> Option<Module> {
        self.recorded.as_ref()?.module
    }
}

impl Schedule {
    pub fn new(graph: &Graph) -> Result<Self> {
        let device = graph.builder.device;
        let vertices = graph
            .state
            .lock()
            .vertices
            .iter()
            .map(|vertex| (vertex.content.clone(), vertex.predecessors.clone()))
            .collect();
        let nodes = sort(flatten(vertices), device)?;

        // A command runs the code of one module, whose unloading then waits for it.
        let (mut bounds, mut module) = (Vec::<Range<usize>>::new(), None);
        for (index, node) in nodes.iter().enumerate() {
            let stays = node.module().zip(module).is_none_or(|(own, others)| own == others);
            match bounds.last_mut() {
                Some(last)
                    if stays
                        && !node.needs_host(device)
                        && !nodes[last.start].needs_host(device) =>
                {
                    (last.end, module) = (index + 1, module.or(node.module()))
                }
                _ => {
                    bounds.push(index..index + 1);
                    module = node.module();
                }
            }
        }
        let segment = |own: &Range<usize>| {
            let earlier = nodes[own.clone()].iter().flat_map(|node| &node.predecessors);
            let earlier = earlier.filter(|&&index| index < own.start);
            let after = earlier.map(|&index| bounds.partition_point(|other| other.end <= index));
            Segment::new(device, &nodes[own.clone()], own.start, after.collect()).map(Arc::new)
        };
        let segments = bounds.iter().map(segment).collect::<Result<_>>()?;
        Ok(Self { nodes, segments })
    }
}

/// Replaces each sub-graph by its nodes, between an entry and an exit.
fn flatten(vertices: Vec<(Content, Vec<usize>)>) -> Vec<Flat> {
    let (mut nodes, mut ends) = (Vec::new(), Vec::new());
    for (content, _) in &vertices {
        let entry = nodes.len();
        nodes.push(Flat::default());
        match content {
            Content::Command(recorded) => nodes[entry].recorded = Some(recorded.clone()),
            Content::Subgraph(inner) => {
                let mut leaves: BTreeSet<_> = (entry..=entry + inner.nodes.len()).collect();
                for mut node in inner.nodes.iter().cloned() {
                    node.predecessors.iter_mut().for_each(|index| *index += entry + 1);
                    if node.predecessors.is_empty() {
                        node.predecessors.push(entry);
                    }
                    node.predecessors.iter().for_each(|index| _ = leaves.remove(index));
                    nodes.push(node);
                }
                nodes.push(Flat { recorded: None, predecessors: leaves.into_iter().collect() });
            }
        }
        ends.push((entry, nodes.len() - 1));
    }
    for ((_, predecessors), &(entry, _)) in vertices.iter().zip(&ends) {
        nodes[entry].predecessors = predecessors.iter().map(|&index| ends[index].1).collect();
    }
    nodes
}

/// Puts each node after its predecessors, and keeps those that need no host together.
fn sort(mut nodes: Vec<Flat>, device: &'static Device) -> Result<Vec<Flat>> {
    let mut successors = vec![Vec::new(); nodes.len()];
    for (index, node) in nodes.iter().enumerate() {
        node.predecessors.iter().for_each(|&other| successors[other].push(index));
    }
    let mut pending: Vec<_> = nodes.iter().map(|node| node.predecessors.len()).collect();
    let mut ready = [VecDeque::new(), VecDeque::new()];
    let class = |node: &Flat| usize::from(node.needs_host(device));
    for index in (0..nodes.len()).filter(|&index| pending[index] == 0) {
        ready[class(&nodes[index])].push_back(index);
    }

    let (mut sorted, mut places, mut current) = (Vec::new(), vec![0; nodes.len()], 0);
    while let Some(index) = ready[current].pop_front().or_else(|| {
        current ^= 1;
        ready[current].pop_front()
    }) {
        places[index] = sorted.len();
        let mut node = std::mem::take(&mut nodes[index]);
        node.predecessors.iter_mut().for_each(|other| *other = places[*other]);
        sorted.push(node);
        for &next in &successors[index] {
            pending[next] -= 1;
            if pending[next] == 0 {
                ready[class(&nodes[next])].push_back(next);
            }
        }
    }
    ensure!(sorted.len() == nodes.len(), Invalid, "the graph has a cycle");
    Ok(sorted)
}

impl Segment {
    /// Makes one of `nodes`, the first of which has the index `start`.
    fn new(
        device: &'static Device,
        nodes: &[Flat],
        start: usize,
        after: BTreeSet<usize>,
    ) -> Result<Self> {
        let mut uses = BTreeMap::new();
        for (accessor, writes) in
            nodes.iter().flat_map(|node| &node.recorded).flat_map(|recorded| recorded.uses())
        {
            uses.entry(accessor.extent()).or_insert_with(|| (accessor.clone(), false)).1 |= writes;
        }

        let work = |node: &Flat| node.recorded.clone().map(|recorded| recorded as SharedWork);
        let (mut replay, step_of) = Replay::new(nodes.iter().map(work))?;
        let within = |node: &Flat| {
            node.predecessors.iter().filter_map(|index| index.checked_sub(start)).collect()
        };
        replay.capture(
            executors::of(device),
            &step_of,
            &nodes.iter().map(within).collect::<Vec<_>>(),
        )?;

        let lone = nodes[0].recorded.clone().filter(|_| nodes[0].needs_host(device));
        let (uses, module) = (uses.into_values().collect(), nodes.iter().find_map(Flat::module));
        Ok(Self { replay: Arc::new(replay), lone, uses, module, after })
    }
}
