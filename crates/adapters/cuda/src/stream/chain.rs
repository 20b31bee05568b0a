//! Starts several launches with one call. The driver takes a tenth as long to change a graph's node
//! as to launch a kernel, and the GPU goes from node to node three times as fast.

use crate::overlap::Overlap;
use crate::program::{Call, Module};
use crate::sys::{self, Api, Failure};
use std::sync::Arc;

/// A graph of kernels in a line, whose nodes are overwritten for each use.
pub struct Chain {
    graph: sys::Graph,
    executable: sys::GraphExec,
    nodes: Vec<Node>,
}

struct Node {
    handle: sys::GraphNode,
    /// The graph refers to the kernel that it was made with, and the executable to the latest.
    first: Arc<Module>,
    latest: Arc<Module>,
}

impl Chain {
    /// Makes one as long as `calls`, which is not empty.
    ///
    /// # Safety
    /// Their context is current. With `overlap`, it is only ever given calls that have one.
    pub unsafe fn new(
        api: &Api,
        calls: &[Call<'_>],
        overlap: Option<Overlap>,
    ) -> Result<Self, Failure> {
        let mut graph = sys::Graph::default();
        // SAFETY: the pointers are to locals, and the driver copies the kernels' parameters.
        unsafe {
            api.cuGraphCreate(&mut graph, 0)?;
            let (mut nodes, mut executable) = (Vec::<Node>::new(), sys::GraphExec::default());
            let added = calls.iter().try_for_each(|call| {
                let mut handle = sys::GraphNode::default();
                let last = nodes.last().map(|last| &last.handle);
                let plain = last.filter(|_| overlap.is_none());
                let (after, count) =
                    plain.map_or((std::ptr::null(), 0), |last| (&raw const *last, 1));
                api.cuGraphAddKernelNode_v2(&mut handle, graph, after, count, &call.as_node())?;
                if let Some((overlap, &last)) = overlap.zip(last) {
                    overlap.link(graph, [last, handle])?;
                }
                nodes.push(Node {
                    handle,
                    first: call.module.clone(),
                    latest: call.module.clone(),
                });
                Ok(())
            });
            added
                .and_then(|()| api.cuGraphInstantiateWithFlags(&mut executable, graph, 0))
                .inspect_err(|_| _ = api.cuGraphDestroy(graph))?;
            Ok(Self { graph, executable, nodes })
        }
    }

    /// Puts `calls`, one for each node, into `stream`. Earlier uses that are in flight keep theirs.
    ///
    /// # Safety
    /// As for [`falx_hal::Stream::launch`], and the context is current.
    pub unsafe fn launch(
        &mut self,
        api: &Api,
        calls: &[Call<'_>],
        stream: sys::Stream,
    ) -> Result<(), Failure> {
        // SAFETY: the nodes are the executable's, and the caller vouches for the rest.
        unsafe {
            for (node, call) in self.nodes.iter_mut().zip(calls) {
                api.cuGraphExecKernelNodeSetParams_v2(
                    self.executable,
                    node.handle,
                    &call.as_node(),
                )?;
                if !Arc::ptr_eq(&node.latest, call.module) {
                    node.latest = call.module.clone();
                }
            }
            api.cuGraphLaunch(self.executable, stream)
        }
    }
}

impl Drop for Chain {
    fn drop(&mut self) {
        // SAFETY: neither is used again, and the driver lets launches that are in flight finish.
        let _ = self.nodes[0].first.context.call(|api| unsafe {
            api.cuGraphExecDestroy(self.executable).and(api.cuGraphDestroy(self.graph))
        });
    }
}
