//! What a node keeps of its command group.

use super::NodeKind;
use super::schedule::Schedule;
use crate::device::error::{Result, ensure};
use crate::device::module::Module;
use crate::exec::memory::MemoryOp;
use crate::exec::{Action, Work};
use crate::graph::buffer::{Access, Accessor, Plan, Side};
use crate::graph::command::{Commands, Route};
use smallvec::SmallVec;
use std::sync::Arc;

/// A command group on its way into a graph.
pub struct Entry {
    pub kind: NodeKind,
    pub content: Content,
    /// The events that it was told to wait for.
    pub after: Commands,
    /// Whether it follows all the nodes so far.
    pub follows_all: bool,
}

#[derive(Clone)]
pub enum Content {
    Command(Arc<Recorded>),
    Subgraph(Arc<Schedule>),
}

/// The work of a node. Once it is bound it never changes, and all executable graphs share it.
pub struct Recorded {
    pub work: Box<Work>,
    pub route: Route,
    pub module: Option<Module>,
    pub side: Side,
    pub accessors: SmallVec<[Arc<Accessor>; 2]>,
}

// SAFETY: it is only read. The one part that is not `Sync` is a task that runs once, which is refused.
unsafe impl Sync for Recorded {}

impl Content {
    /// The accessors that it requires, each with whether it writes.
    pub fn uses(&self) -> impl Iterator<Item = (&Arc<Accessor>, bool)> {
        let (own, nested) = match self {
            Self::Command(recorded) => (Some(recorded), &[][..]),
            Self::Subgraph(schedule) => (None, &schedule.nodes[..]),
        };
        let all = own.into_iter().chain(nested.iter().flat_map(|node| &node.recorded));
        all.flat_map(|recorded| recorded.uses())
    }
}

impl Entry {
    /// Gives its buffers their memory now, so that a run need not touch the closure.
    pub fn bind(mut self) -> Result<Self> {
        let Content::Command(recorded) = &mut self.content else { return Ok(self) };
        let Recorded { work, side, accessors, .. } = Arc::get_mut(recorded).expect("it is new");
        ensure!(
            work.outputs.is_empty(),
            FeatureNotSupported,
            "a graph cannot hold a kernel with a `sycl::stream`; use `printf`"
        );
        ensure!(
            !matches!(work.action, Action::Task(_)),
            FeatureNotSupported,
            "a graph cannot hold a task that can run only once"
        );
        let accesses: Vec<_> = accessors.iter().map(|accessor| access(accessor, *side)).collect();
        let plan = Plan::new(&accesses, *side, None).map_err(|error| work.name_in(error))?;
        work.buffers = plan.places();
        drop(plan);
        drop(accesses);
        if let Some(closure) = &mut work.closure {
            closure.patch(&work.buffers);
        }
        Ok(self)
    }
}

/// An access that takes place in the same memory on every run.
pub fn access(accessor: &Accessor, side: Side) -> Access<'_> {
    let access = accessor.access(side);
    Access { discard: false, pinned: access.pinned || side == Side::Host, ..access }
}

impl Recorded {
    pub fn uses(&self) -> impl Iterator<Item = (&Arc<Accessor>, bool)> {
        self.accessors.iter().map(|accessor| (accessor, accessor.access(self.side).write))
    }

    pub fn kind(&self) -> NodeKind {
        match &self.work.action {
            Action::Kernel(_) => NodeKind::Kernel,
            Action::Task(_) | Action::Routine(_) => NodeKind::HostTask,
            Action::Memory(ops) => match ops.first() {
                Some(MemoryOp::Copy { .. }) => NodeKind::Memcpy,
                Some(MemoryOp::Fill { pattern, .. }) if pattern.len() == 1 => NodeKind::Memset,
                Some(MemoryOp::Fill { .. }) => NodeKind::Memfill,
                Some(MemoryOp::Prefetch { .. }) => NodeKind::Prefetch,
                Some(MemoryOp::Advise { .. }) => NodeKind::Memadvise,
                None => NodeKind::Empty,
            },
            _ => NodeKind::Empty,
        }
    }
}

impl AsRef<Work> for Recorded {
    fn as_ref(&self) -> &Work {
        &self.work
    }
}
