//! Queues.

use super::{Class, Handle};
use crate::api::queue::Queue;
use crate::device::context::Context;
use crate::device::error::{Errc, Result};
use crate::device::module::Object;
use crate::device::native::Reference;
use crate::graph::queue::QueueOptions;
use falx_hal::{Aspect, native::AdoptedQueue};
use std::{cell::Cell, sync::Arc};

thread_local! {
    /// The number of the queue whose native command this thread is in, and its native queue.
    static JOINED: Cell<Option<(u64, Handle)>> = const { Cell::new(None) };
}

/// Makes a queue whose commands go into the user's native one, and that is in order if that is.
pub unsafe fn adopt_queue(
    context: &Arc<Context>,
    handle: Handle,
    handler: Option<Object>,
) -> Result<Arc<Queue>> {
    for &root in context.devices() {
        let device = context.working_device(root)?;
        // SAFETY: the contract.
        let adopted = device.native(|native| unsafe { native.adopt_queue(handle) })?;
        if let Some(AdoptedQueue { stream, in_order, profiling }) = adopted {
            let profiling = profiling && device.info.aspects.has(Aspect::QueueProfiling);
            let options = QueueOptions { in_order, profiling, ..Default::default() };
            return Queue::on_stream(Some(context.clone()), root, options, handler, Some(stream));
        }
    }
    Err(Errc::Invalid.because(
        "the native queue belongs to another context or device; pass the SYCL context that was \
         made from its context, or that gave it",
    ))
}

/// The native queue that a queue's commands go into. It lives at least as long as the queue.
pub(super) fn lend_queue(queue: &Queue) -> Result<Handle> {
    if let Some((_, handle)) = JOINED.get().filter(|joined| joined.0 == queue.number) {
        return Ok(handle);
    }
    queue.device.native(|native| Ok(queue.with_stream(|stream| native.stream(stream))))?
}

/// Makes a `call` in which `queue` lends the native queue that a native command has `joined`. All
/// that goes into it then belongs to that command, so the stream is spared the event after each
/// command that it needs once the user may add work at any time.
pub(super) fn with_joined<R>(queue: &Queue, joined: Option<Handle>, call: impl FnOnce() -> R) -> R {
    let outer = JOINED.replace(joined.map(|handle| (queue.number, handle)));
    let result = call();
    JOINED.set(outer);
    result
}

/// The same, as a reference.
pub fn queue_handle(queue: &Queue) -> Result<Reference> {
    // SAFETY: the queue keeps its stream alive.
    unsafe { Reference::new(queue.device, Class::Queue, lend_queue(queue)?) }
}
