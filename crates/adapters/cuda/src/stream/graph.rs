//! CUDA graphs. They are captured from a stream, so that an operation is described in one place.

use crate::context::Context;
use crate::sys::{self, Api, Failure, GraphNode};
use falx_hal::Result;
use std::{ptr, sync::Arc};

/// An instantiated graph.
pub struct Graph {
    context: Arc<Context>,
    handle: sys::GraphExec,
}

impl Graph {
    /// Captures what `enqueue` puts into `stream` for each node.
    pub fn capture(
        context: Arc<Context>,
        stream: sys::Stream,
        predecessors: &[Vec<usize>],
        mut enqueue: impl FnMut(usize) -> Result<()>,
    ) -> Result<Self> {
        // In any other mode, a call such as an allocation on another thread would spoil the capture.
        // SAFETY: the stream is alive.
        context.call(|api| unsafe {
            api.cuStreamBeginCapture_v2(stream, sys::CAPTURE_MODE_RELAXED)
        })?;
        let mut ends = Vec::<Option<GraphNode>>::new();
        let captured = predecessors.iter().enumerate().try_for_each(|(node, predecessors)| {
            let mut after: Vec<_> = predecessors.iter().filter_map(|&other| ends[other]).collect();
            after.sort_unstable();
            after.dedup();
            let (nodes, set) = (after.as_ptr(), sys::SET_CAPTURE_DEPENDENCIES);
            // SAFETY: the nodes are those of this capture.
            context.call(|api| unsafe {
                api.cuStreamUpdateCaptureDependencies(stream, nodes, after.len(), set)
            })?;
            enqueue(node)?;
            ends.push(context.call(|api| end_of(api, stream))?);
            Ok(())
        });

        let (mut graph, mut handle) = Default::default();
        // SAFETY: the pointers are to locals, and an instance does not need its graph.
        let instantiated = context.call(|api| unsafe {
            api.cuStreamEndCapture(stream, &mut graph)?;
            let instantiated = api.cuGraphInstantiateWithFlags(&mut handle, graph, 0);
            _ = api.cuGraphDestroy(graph);
            instantiated
        });
        captured.and(instantiated.map(|()| Self { context, handle }))
    }

    /// # Safety
    /// As for [`falx_hal::Stream::replay`]. `stream` belongs to this graph's device.
    pub unsafe fn launch(&self, stream: sys::Stream) -> Result<()> {
        // SAFETY: the caller promises this.
        self.context.call(|api| unsafe { api.cuGraphLaunch(self.handle, stream) })
    }
}

/// One node that stands for all that a capturing stream's next operation would follow.
fn end_of(api: &Api, stream: sys::Stream) -> std::result::Result<Option<GraphNode>, Failure> {
    let (mut status, mut graph, mut join, mut count) = Default::default();
    let (id, mut nodes) = (ptr::null_mut(), ptr::null());
    // SAFETY: the pointers are to locals, and the list is valid until the stream's next call.
    unsafe {
        api.cuStreamGetCaptureInfo_v2(stream, &mut status, id, &mut graph, &mut nodes, &mut count)?;
        if count <= 1 {
            return Ok((count == 1).then(|| *nodes));
        }
        let nodes = std::slice::from_raw_parts(nodes, count).to_vec();
        api.cuGraphAddEmptyNode(&mut join, graph, nodes.as_ptr(), count)?;
    }
    Ok(Some(join))
}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: the core drops a graph only when its runs have ended.
        let _ = self.context.call(|api| unsafe { api.cuGraphExecDestroy(self.handle) });
    }
}
