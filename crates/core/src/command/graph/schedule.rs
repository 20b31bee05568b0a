//! Orders the nodes of a graph, and cuts them into as few commands as can be.

use super::{Content, Graph, Recorded};
use crate::buffer::{Accessor, Side};
use crate::command::{Action, Route, Work, kernel::KernelRun, operation::Operation};
use crate::error::ensure;
use crate::platform::{Device, Owned};
use crate::{Module, Result};
use falx_hal::{self as hal, Stream};
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::{any::Any, ops::Range, sync::Arc};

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
    /// The driver's own graph of the steps, which it must not outlive.
    native: Option<Owned<dyn Any + Send + Sync>>,
    steps: Vec<Step>,
    /// The node that needs the host, if that is what it is.
    pub(super) lone: Option<Arc<Recorded>>,
    /// One accessor for each part of a buffer that it uses, and whether it writes there.
    pub(super) uses: Vec<(Arc<Accessor>, bool)>,
    pub(super) module: Option<Module>,
    /// The earlier segments that it follows.
    pub(super) after: BTreeSet<usize>,
}

struct Step {
    recorded: Arc<Recorded>,
    /// The node's launch, with scratch memory and a fault record of this graph's own.
    kernel: Option<KernelRun>,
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

impl Step {
    fn operation(&self) -> Operation<'_> {
        let work = &self.recorded.work;
        match self.kernel.as_ref().zip(work.closure.as_ref()) {
            Some((kernel, closure)) => Operation::Kernel(kernel, closure, &work.buffers),
            None => work.operation(0).expect("a step has an operation"),
        }
    }
}

impl Segment {
    /// Makes one of `nodes`, the first of which has the index `start`.
    fn new(
        device: &'static Device,
        nodes: &[Flat],
        start: usize,
        after: BTreeSet<usize>,
    ) -> Result<Self> {
        let (mut steps, mut step_of, mut uses) = (Vec::new(), Vec::new(), BTreeMap::new());
        for node in nodes {
            let recorded = node.recorded.as_ref();
            for (accessor, writes) in recorded.iter().flat_map(|recorded| recorded.uses()) {
                uses.entry(accessor.extent()).or_insert_with(|| (accessor.clone(), false)).1 |=
                    writes;
            }
            let recorded = recorded.filter(|recorded| recorded.work.operation(0).is_some());
            step_of.push(recorded.map(|_| steps.len()));
            if let Some(recorded) = recorded.cloned() {
                let kernel = match &recorded.work.action {
                    Action::Kernel(kernel) => Some(kernel.duplicate(device)?),
                    _ => None,
                };
                steps.push(Step { recorded, kernel });
            }
        }

        let lone = nodes[0].recorded.clone().filter(|_| nodes[0].needs_host(device));
        let mut native = None;
        if lone.is_none() && !device.info.is_host && steps.len() > 1 {
            let within = |node: &Flat| {
                node.predecessors.iter().filter_map(|index| index.checked_sub(start)).collect()
            };
            let predecessors: Vec<_> = nodes.iter().map(within).collect();
            let enqueue = &mut |node: usize, stream: &mut dyn Stream| {
                step_of[node].map_or(Ok(()), |step| steps[step].operation().enqueue(stream))
            };
            // SAFETY: the steps keep their memory, and outlive the driver's graph.
            let captured = device.lanes.run_blocking(device, |stream| unsafe {
                Ok(stream.capture(&predecessors, enqueue)?.map(|graph| Owned::new(device, graph)))
            });
            // What a driver's graphs cannot hold still runs as plain operations.
            native = captured.or_else(|error| device.check().map(|()| None).map_err(|_| error))?;
        }
        let (uses, module) = (uses.into_values().collect(), nodes.iter().find_map(Flat::module));
        Ok(Self { native, steps, lone, uses, module, after })
    }

    pub(in crate::command) fn operation(&self, index: usize) -> Option<Operation<'_>> {
        self.steps.get(index).map(Step::operation)
    }

    /// Its launches, each with the work of its node.
    pub(in crate::command) fn launches(&self) -> impl Iterator<Item = (&KernelRun, &Work)> {
        self.steps.iter().filter_map(|step| Some((step.kernel.as_ref()?, &*step.recorded.work)))
    }

    /// Puts it into a stream as a graph of the driver's, if it has one.
    pub(in crate::command) fn replay(&self, stream: &mut dyn Stream) -> Option<hal::Result<()>> {
        // SAFETY: the command keeps the segment, and follows the graph's previous run.
        self.native.as_ref().map(|native| unsafe { stream.replay(&**native) })
    }
}
