//! Graphs of commands, as in `sycl_ext_oneapi_graph`.

use crate::error::{fallible, falx_error, guarded};
use crate::handle::{array, give, lend, list, release, retain, share};
use crate::{falx_context, falx_device, falx_event, group::falx_group, queue::falx_queue};
use falx_core::command::Command;
use falx_core::replay::{Executable as falx_executable, Graph as falx_graph, Node as falx_node};
use falx_core::replay::{FinalizeOptions, GraphOptions};
use std::ffi::{CStr, c_char};
use std::{mem::MaybeUninit, sync::Arc};

/// The bit of `falx_graph_create`'s flags for `property::graph::no_cycle_check`.
pub const FALX_GRAPH_NO_CYCLE_CHECK: u32 = 0x10000;
/// The bit of `falx_graph_create`'s flags for `property::graph::assume_buffer_outlives_graph`.
pub const FALX_GRAPH_ALLOWS_BUFFERS: u32 = 0x20000;
/// The bit of `falx_graph_finalize`'s flags for `property::graph::updatable`.
pub const FALX_GRAPH_UPDATABLE: u32 = 0x40000;
/// The bit of `falx_graph_finalize`'s flags for `property::graph::enable_profiling`.
pub const FALX_GRAPH_PROFILING: u32 = 0x80000;

/// Makes a graph. A null `context` means the default one, and `flags` are `FALX_GRAPH_*` bits.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_graph_create(
    context: *const falx_context,
    device: &'static falx_device,
    flags: u32,
    graph: &mut MaybeUninit<*const falx_graph>,
) -> Option<Box<falx_error>> {
    let options = GraphOptions {
        no_cycle_check: flags & FALX_GRAPH_NO_CYCLE_CHECK != 0,
        allows_buffers: flags & FALX_GRAPH_ALLOWS_BUFFERS != 0,
    };
    // SAFETY: the contract.
    let context = unsafe { share(context) };
    fallible(|| falx_graph::new(context, device, options).map(|new| give(new, Some(graph))))
}

/// Adds a reference.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_graph_retain(graph: *const falx_graph) {
    // SAFETY: the contract.
    unsafe { retain(graph) }
}

/// Drops a reference. The last one ends the graph's recording.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_graph_release(graph: *const falx_graph) {
    // SAFETY: the contract.
    unsafe { release(graph) }
}

/// A number that no other graph of the process has, and that is larger for each new one.
#[unsafe(no_mangle)]
pub extern "C" fn falx_graph_id(graph: &falx_graph) -> u64 {
    graph.id
}

/// Gives a queue for the graph's device and context, on which to make groups for `falx_graph_add`.
#[unsafe(no_mangle)]
pub extern "C" fn falx_graph_builder(graph: &falx_graph) -> *const falx_queue {
    Arc::into_raw(falx_queue::new(graph.builder().clone()))
}

/// Adds a group as a node and frees it, even on failure. The node follows those that `after` stands
/// for, which is zero or from `falx_node_set`, and with `after_leaves` all that nothing follows yet.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_graph_add(
    graph: *const falx_graph,
    group: Box<falx_group>,
    after: u64,
    after_leaves: bool,
    node: &mut MaybeUninit<*const falx_node>,
) -> Option<Box<falx_error>> {
    // SAFETY: the contract.
    let graph = unsafe { lend(graph) };
    fallible(|| {
        let mut after = graph.numbered(after)?;
        after.extend(after_leaves.then(|| graph.leaves()).into_iter().flatten());
        graph.add(group.0, &after).map(|new| give(new, Some(node)))
    })
}

/// Makes `to` follow `from`.
#[unsafe(no_mangle)]
pub extern "C" fn falx_graph_make_edge(
    graph: &falx_graph,
    from: &falx_node,
    to: &falx_node,
) -> Option<Box<falx_error>> {
    fallible(|| graph.make_edge(from, to))
}

/// Has a queue record to the graph.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_graph_begin_recording(
    graph: *const falx_graph,
    queue: &falx_queue,
) -> Option<Box<falx_error>> {
    // SAFETY: the contract.
    fallible(|| unsafe { lend(graph) }.begin_recording(&queue.0))
}

/// Has a queue, or given null all that record to the graph, run its commands again.
#[unsafe(no_mangle)]
pub extern "C" fn falx_graph_end_recording(
    graph: &falx_graph,
    queue: Option<&falx_queue>,
) -> Option<Box<falx_error>> {
    fallible(|| graph.end_recording(queue.map(|queue| &queue.0)))
}

/// Gives the graph that a queue is recording to, or null.
#[unsafe(no_mangle)]
pub extern "C" fn falx_queue_graph(queue: &falx_queue) -> *const falx_graph {
    guarded(|| queue.0.recorded_graph()).map_or(std::ptr::null(), Arc::into_raw)
}

/// Lists the graph's nodes, or only its `roots`, oldest first. Each one written is a reference.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_graph_nodes(
    graph: &falx_graph,
    roots: bool,
    nodes: *mut *const falx_node,
    capacity: usize,
) -> usize {
    let found = guarded(|| if roots { graph.roots() } else { graph.nodes() });
    // SAFETY: the contract.
    unsafe { list(found, Arc::into_raw, nodes, capacity) }
}

/// Describes the graph in a file whose name ends in `.dot`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_graph_print(
    graph: &falx_graph,
    path: *const c_char,
    verbose: bool,
) -> Option<Box<falx_error>> {
    // SAFETY: the contract.
    let path = unsafe { CStr::from_ptr(path) }.to_string_lossy();
    fallible(|| graph.print(path.as_ref().as_ref(), verbose))
}

/// Makes an executable graph of the nodes so far. `flags` are `FALX_GRAPH_*` bits.
#[unsafe(no_mangle)]
pub extern "C" fn falx_graph_finalize(
    graph: &falx_graph,
    flags: u32,
    executable: &mut MaybeUninit<*const falx_executable>,
) -> Option<Box<falx_error>> {
    let options = FinalizeOptions {
        updatable: flags & FALX_GRAPH_UPDATABLE != 0,
        profiling: flags & FALX_GRAPH_PROFILING != 0,
    };
    fallible(|| graph.finalize(options).map(|new| give(new, Some(executable))))
}

/// Adds a reference.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_node_retain(node: *const falx_node) {
    // SAFETY: the contract.
    unsafe { retain(node) }
}

/// Drops a reference.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_node_release(node: *const falx_node) {
    // SAFETY: the contract.
    unsafe { release(node) }
}

/// The node's `node_type`.
#[unsafe(no_mangle)]
pub extern "C" fn falx_node_type(node: &falx_node) -> u32 {
    node.kind as u32
}

/// Lists the node's direct `successors`, or else its predecessors. Each one written is a reference.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_node_neighbours(
    node: &falx_node,
    successors: bool,
    nodes: *mut *const falx_node,
    capacity: usize,
) -> usize {
    let found = guarded(|| if successors { node.successors() } else { node.predecessors() });
    // SAFETY: the contract.
    unsafe { list(found, Arc::into_raw, nodes, capacity) }
}

/// Gives a number that stands for some nodes for as long as their graph lives.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_node_set(nodes: *const *const falx_node, count: usize) -> u64 {
    // SAFETY: the contract.
    let nodes = unsafe { array(nodes, count).iter().filter_map(|&node| share(node)) };
    guarded(|| falx_node::number(nodes.collect()))
}

/// Gives the node of an event from a recording queue. Any other event is `errc::invalid`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_event_node(
    event: *const falx_event,
    node: &mut MaybeUninit<*const falx_node>,
) -> Option<Box<falx_error>> {
    // SAFETY: the contract.
    let event = unsafe { share(event) }.unwrap_or_else(Command::finished);
    fallible(|| falx_node::of(&event).map(|found| give(found, Some(node))))
}

/// Gives `errc::invalid` for the event of a node, which has no status.
#[unsafe(no_mangle)]
pub extern "C" fn falx_event_check_runs(event: Option<&falx_event>) -> Option<Box<falx_error>> {
    fallible(|| event.map_or(Ok(()), Command::check_runs))
}

/// Adds a reference.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_executable_retain(executable: *const falx_executable) {
    // SAFETY: the contract.
    unsafe { retain(executable) }
}

/// Drops a reference, without waiting for the graph's runs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_executable_release(executable: *const falx_executable) {
    // SAFETY: the contract.
    unsafe { release(executable) }
}

/// Has later runs do what `source` holds now. It needs `FALX_GRAPH_UPDATABLE`.
#[unsafe(no_mangle)]
pub extern "C" fn falx_executable_update(
    executable: &falx_executable,
    source: &falx_graph,
) -> Option<Box<falx_error>> {
    fallible(|| executable.update(source))
}

/// Sets the action to a run of a graph.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_group_graph(
    group: &mut falx_group,
    executable: *const falx_executable,
) -> Option<Box<falx_error>> {
    // SAFETY: the contract.
    fallible(|| group.0.run_graph(&*unsafe { lend(executable) }))
}
