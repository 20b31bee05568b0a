//! Queues.

use crate::error::{excuse, fallible, falx_async_errors, falx_error, guarded, taken};
use crate::group::{SpareGroup, falx_group, falx_launch, falx_memory_op};
use crate::handle::{array, falx_object, give, retain, share};
use crate::{falx_context, falx_device, falx_event};
use falx_core::{Deliver, Module, Queue, QueueOptions, ReductionShape, Result, command::Group};
use falx_hal::Priority;
use std::{ffi::c_void, mem::MaybeUninit, sync::Arc};

/// The bit of `falx_queue_create`'s flags for `property::queue::in_order`.
pub const FALX_QUEUE_IN_ORDER: u32 = 1;
/// The bit of `falx_queue_create`'s flags for `property::queue::enable_profiling`.
pub const FALX_QUEUE_PROFILING: u32 = 2;
/// The bit of `falx_queue_create`'s flags for `ext::oneapi::property::queue::priority_low`.
pub const FALX_QUEUE_PRIORITY_LOW: u32 = 4;
/// The bit of `falx_queue_create`'s flags for `ext::oneapi::property::queue::priority_high`.
pub const FALX_QUEUE_PRIORITY_HIGH: u32 = 8;
/// The bits of `falx_queue_create`'s flags that are only kept, for properties that have no effect.
pub const FALX_QUEUE_HINTS: u32 = 0xff_0000;

/// A queue. The references that callers hold are counted apart from those of its commands.
pub struct falx_queue(pub(crate) Arc<Queue>, pub(crate) SpareGroup, pub(crate) u32);

impl falx_queue {
    pub(crate) fn new(queue: Arc<Queue>) -> Arc<Self> {
        Self::with_hints(queue, 0)
    }

    fn with_hints(queue: Arc<Queue>, flags: u32) -> Arc<Self> {
        Arc::new(Self(queue, SpareGroup::default(), flags & FALX_QUEUE_HINTS))
    }
}

/// How to lay out a reduction over a range as an nd-range kernel.
#[repr(C)]
pub struct falx_reduction_shape {
    /// The size of a work-group: a power of two.
    pub group_size: usize,
    /// The number of work-groups: at least 1.
    pub groups: usize,
    /// Whether each work-group should take one contiguous chunk of the range, rather than stride
    /// over all of it.
    pub contiguous: bool,
}

/// Makes a queue. A null `context` means the default one. `flags` are `FALX_QUEUE_*` bits, and
/// `handler` is its asynchronous handler, if any.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_queue_create(
    context: *const falx_context,
    device: &'static falx_device,
    flags: u32,
    handler: falx_object,
    queue: &mut MaybeUninit<*const falx_queue>,
) -> Option<Box<falx_error>> {
    let options = QueueOptions {
        in_order: flags & FALX_QUEUE_IN_ORDER != 0,
        profiling: flags & FALX_QUEUE_PROFILING != 0,
        priority: match flags & (FALX_QUEUE_PRIORITY_LOW | FALX_QUEUE_PRIORITY_HIGH) {
            FALX_QUEUE_PRIORITY_LOW => Priority::Low,
            FALX_QUEUE_PRIORITY_HIGH => Priority::High,
            _ => Priority::Normal,
        },
    };
    fallible(|| {
        // SAFETY: the contract.
        let new = unsafe { Queue::new(share(context), device, options, handler.take()) }?;
        give(falx_queue::with_hints(new, flags), Some(queue));
        Ok(())
    })
}

/// Adds a reference.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_queue_retain(queue: *const falx_queue) {
    // SAFETY: the contract.
    unsafe { retain(queue) }
}

/// Drops a reference, without waiting. The last one may return errors that the caller must deliver;
/// otherwise it returns null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_queue_release(
    queue: *const falx_queue,
) -> Option<Box<falx_async_errors>> {
    // SAFETY: the contract.
    unsafe { falx_queue_release_to(queue, None, std::ptr::null()) }
}

/// The same. Errors that arise when the queue and all its events have gone are given to `deliver`,
/// which is in `module` and must free them. It is called on any thread, and before the command that
/// failed counts as finished. Without it they are printed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_queue_release_to(
    queue: *const falx_queue,
    deliver: Option<unsafe extern "C" fn(errors: Box<falx_async_errors>)>,
    module: *const c_void,
) -> Option<Box<falx_async_errors>> {
    // SAFETY: the contract.
    let last = Arc::into_inner((!queue.is_null()).then(|| unsafe { Arc::from_raw(queue) })?)?;
    let deliver = deliver.map(|deliver| -> Deliver {
        // SAFETY: the contract.
        unsafe {
            (Box::new(move |errors| deliver(Box::new(errors.into()))), Module::new(module.cast()))
        }
    });
    taken(move || last.0.abandon(deliver))
}

/// Lends the queue's context.
#[unsafe(no_mangle)]
pub extern "C" fn falx_queue_context(queue: &falx_queue) -> *const falx_context {
    Arc::as_ptr(queue.0.context())
}

/// The queue's device.
#[unsafe(no_mangle)]
pub extern "C" fn falx_queue_device(queue: &falx_queue) -> *const falx_device {
    queue.0.device.root()
}

/// The flags that the queue was made with.
#[unsafe(no_mangle)]
pub extern "C" fn falx_queue_flags(queue: &falx_queue) -> u32 {
    let QueueOptions { in_order, profiling, priority } = queue.0.options;
    let priority = match priority {
        Priority::Low => FALX_QUEUE_PRIORITY_LOW,
        Priority::Normal => 0,
        Priority::High => FALX_QUEUE_PRIORITY_HIGH,
    };
    u32::from(in_order) * FALX_QUEUE_IN_ORDER
        + u32::from(profiling) * FALX_QUEUE_PROFILING
        + priority
        + queue.2
}

/// Whether every command of the queue has finished.
#[unsafe(no_mangle)]
pub extern "C" fn falx_queue_is_empty(queue: &falx_queue) -> bool {
    !guarded(|| !queue.0.is_empty())
}

/// Waits for the commands that have been submitted so far.
#[unsafe(no_mangle)]
pub extern "C" fn falx_queue_wait(queue: &falx_queue) -> Option<Box<falx_error>> {
    guarded(|| fallible(|| queue.0.wait().or_else(excuse)))
}

/// Takes the queue's asynchronous errors, for the caller to deliver; null if there are none. Each
/// error is given out once.
#[unsafe(no_mangle)]
pub extern "C" fn falx_queue_take_errors(queue: &falx_queue) -> Option<Box<falx_async_errors>> {
    taken(|| queue.0.take_errors())
}

/// Builds and submits a group in one call.
unsafe fn shortcut(
    queue: &'static falx_queue,
    after: *const *const falx_event,
    after_count: usize,
    event: Option<&mut MaybeUninit<*const falx_event>>,
    set_action: impl FnOnce(&mut Group<'_>) -> Result<()>,
) -> Option<Box<falx_error>> {
    fallible(|| {
        let mut group = falx_group::new(queue);
        // SAFETY: the contract.
        let after = unsafe { array(after, after_count).iter().filter_map(|&event| share(event)) };
        after.for_each(|event| group.0.depend(event));
        set_action(&mut group.0)?;
        group.submit(event)
    })
}

/// Submits a kernel whose closure is trivially copyable, without a command group. `event` may be
/// null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_queue_launch(
    queue: &'static falx_queue,
    launch: &falx_launch,
    after: *const *const falx_event,
    after_count: usize,
    event: Option<&mut MaybeUninit<*const falx_event>>,
) -> Option<Box<falx_error>> {
    // SAFETY: the contract.
    unsafe { shortcut(queue, after, after_count, event, |group| launch.apply(group, None)) }
}

/// Submits a memory operation without a command group. `event` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_queue_memory_op(
    queue: &'static falx_queue,
    op: &falx_memory_op,
    after: *const *const falx_event,
    after_count: usize,
    event: Option<&mut MaybeUninit<*const falx_event>>,
) -> Option<Box<falx_error>> {
    // SAFETY: the contract.
    unsafe { shortcut(queue, after, after_count, event, |group| op.apply(group)) }
}

/// Lays out a reduction over `items` work-items, each of which needs `local_bytes_per_item` of
/// local memory.
#[unsafe(no_mangle)]
pub extern "C" fn falx_queue_reduction_shape(
    queue: &falx_queue,
    items: usize,
    local_bytes_per_item: usize,
) -> falx_reduction_shape {
    let ReductionShape { group_size, groups, contiguous } =
        queue.0.reduction_shape(items, local_bytes_per_item);
    falx_reduction_shape { group_size, groups, contiguous }
}
