//! Command groups.

use crate::error::{fallible, falx_error, guarded};
use crate::handle::{array, falx_object, lend, share};
use crate::{falx_accessor, falx_event, queue::falx_queue};
use falx_core::command::{CopyEnd, Group, LaunchShape, UsmOp};
use falx_core::{Errc, Error, Module, Result};
use std::sync::atomic::{AtomicPtr, Ordering};
use std::{ffi::c_void, mem::MaybeUninit, sync::Arc};

/// A command group that is being built. Its queue must outlive it.
pub struct falx_group(pub(crate) Group<'static>, &'static SpareGroup);

/// Null, or an empty group that a queue keeps for its next command.
#[derive(Default)]
pub(crate) struct SpareGroup(AtomicPtr<falx_group>);

impl SpareGroup {
    #[inline]
    fn replace(&self, new: Option<Box<falx_group>>) -> Option<Box<falx_group>> {
        let old = self.0.swap(new.map_or(std::ptr::null_mut(), Box::into_raw), Ordering::AcqRel);
        // SAFETY: it came from a box, and the swap takes it once.
        (!old.is_null()).then(|| unsafe { Box::from_raw(old) })
    }
}

impl Drop for SpareGroup {
    fn drop(&mut self) {
        // Its queue may have moved, but an empty group does not look at that as it goes.
        self.replace(None);
    }
}

impl falx_group {
    #[inline]
    pub(crate) fn new(queue: &'static falx_queue) -> Box<Self> {
        queue.1.replace(None).unwrap_or_else(|| Box::new(Self(Group::new(&queue.0), &queue.1)))
    }

    #[inline]
    pub(crate) fn submit(
        mut self: Box<Self>,
        event: Option<&mut MaybeUninit<*const falx_event>>,
    ) -> Result<()> {
        let outcome = self.0.submit_and_restart();
        self.1.replace(Some(self));
        outcome.map(|command| _ = event.map(|event| event.write(crate::event::hand_out(command))))
    }
}

/// Describes a kernel launch. Sizes are by axis: axis 0 is the last SYCL dimension, and unused axes
/// are 1.
#[repr(C)]
pub struct falx_launch {
    /// The value of `__falx_kernel`.
    pub kernel: *const c_void,
    /// The closure: either what `falx_group_capture` gave, or bytes that are copied at once.
    pub closure: *const c_void,
    /// The number of work-items. If one is zero, nothing runs but dependencies still hold.
    pub global: [usize; 3],
    /// The size of a work-group. Only nd-range kernels read it.
    pub local: [usize; 3],
    /// The size of `__falx_scratch()`, or zero.
    pub scratch_bytes: usize,
}

impl falx_launch {
    pub(crate) unsafe fn apply(
        &self,
        group: &mut Group<'_>,
        destroy: Option<unsafe extern "C" fn(*mut c_void)>,
    ) -> Result<()> {
        let shape = LaunchShape {
            global: self.global,
            local: self.local,
            scratch_bytes: self.scratch_bytes,
        };
        // SAFETY: the contract.
        unsafe { group.launch(&*self.kernel.cast(), self.closure.cast(), destroy, &shape) }
    }
}

/// An operation on USM or plain host memory.
#[repr(u32)]
#[allow(dead_code, reason = "callers construct these")]
pub enum falx_memory_op_kind {
    /// Copies `size` bytes from `source`.
    FALX_MEMORY_COPY,
    /// Writes the `pattern_size` bytes at `source`, which are copied at once, over `size` bytes.
    FALX_MEMORY_FILL,
    /// Moves `size` bytes towards the queue's device.
    FALX_MEMORY_PREFETCH,
    /// Gives the back end's `advice` about `size` bytes.
    FALX_MEMORY_ADVISE,
}

/// Describes an operation on USM or plain host memory.
#[repr(C)]
pub struct falx_memory_op {
    /// What to do.
    pub kind: falx_memory_op_kind,
    /// The advice of `FALX_MEMORY_ADVISE`.
    pub advice: i32,
    /// The memory that is written, prefetched or advised on.
    pub target: *mut c_void,
    /// What is copied, or the pattern.
    pub source: *const c_void,
    /// The number of bytes at `target`.
    pub size: usize,
    /// The size of the pattern; 1 for `memset`.
    pub pattern_size: usize,
}

impl falx_memory_op {
    pub(crate) unsafe fn apply(&self, group: &mut Group<'_>) -> Result<()> {
        use falx_memory_op_kind::*;
        let (target, size) = (self.target.expose_provenance(), self.size);
        // SAFETY: the contract.
        unsafe {
            group.usm_op(match self.kind {
                FALX_MEMORY_COPY => {
                    UsmOp::Copy { target, source: self.source.expose_provenance(), size }
                }
                FALX_MEMORY_FILL => UsmOp::Fill {
                    target,
                    pattern: array(self.source.cast(), self.pattern_size),
                    size,
                },
                FALX_MEMORY_PREFETCH => UsmOp::Prefetch { address: target, size },
                FALX_MEMORY_ADVISE => UsmOp::Advise { address: target, size, advice: self.advice },
            })
        }
    }
}

/// The accessor of an explicit operation.
unsafe fn operand(accessor: *const falx_accessor) -> Result<Arc<falx_accessor>> {
    // SAFETY: the contract.
    unsafe { share(accessor) }.ok_or_else(|| Errc::Invalid.because("this accessor has no buffer"))
}

/// Starts a command group, which one thread uses and then submits or discards. It takes at most one
/// action; a second is `errc::invalid`.
#[unsafe(no_mangle)]
pub extern "C" fn falx_group_create(queue: &'static falx_queue) -> Box<falx_group> {
    falx_group::new(queue)
}

/// Submits the group and frees it, even on failure. `event` may be null.
#[unsafe(no_mangle)]
pub extern "C" fn falx_group_submit(
    group: Box<falx_group>,
    event: Option<&mut MaybeUninit<*const falx_event>>,
) -> Option<Box<falx_error>> {
    fallible(|| group.submit(event))
}

/// Frees a group without submitting it.
#[unsafe(no_mangle)]
pub extern "C" fn falx_group_discard(group: Option<Box<falx_group>>) {
    guarded(|| drop(group));
}

/// Makes the command wait for an event.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_group_depend(group: &mut falx_group, event: *const falx_event) {
    // SAFETY: the contract.
    if let Some(event) = unsafe { share(event) } {
        group.0.depend(event);
    }
}

/// Makes the command require an accessor. Doing so again, or given null, does nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_group_require(
    group: &mut falx_group,
    accessor: *const falx_accessor,
) -> Option<Box<falx_error>> {
    // SAFETY: the contract.
    let accessor = (!accessor.is_null()).then(|| unsafe { lend(accessor) });
    fallible(|| accessor.map_or(Ok(()), |accessor| group.0.require(&accessor).map(drop)))
}

/// Reserves local memory for `count` elements, and returns its offset from `__falx_local_memory()`.
/// The launch checks the total.
#[unsafe(no_mangle)]
pub extern "C" fn falx_group_local_memory(
    group: &mut falx_group,
    count: usize,
    element_size: usize,
    align: usize,
) -> usize {
    group.0.local_memory(count.saturating_mul(element_size), align)
}

/// Keeps an object, such as a `shared_ptr`, until the command ends.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_group_keep(group: &mut falx_group, object: falx_object) {
    // SAFETY: the contract.
    guarded(|| group.0.keep(unsafe { object.adopt() }));
}

/// Gives storage for the closure, into which the caller then copy-constructs it. The capture lasts
/// until `falx_group_launch` or `falx_group_host_task`, or, if the constructor throws, until the
/// group is discarded.
#[unsafe(no_mangle)]
pub extern "C" fn falx_group_capture(
    group: &mut falx_group,
    size: usize,
    align: usize,
    storage: &mut MaybeUninit<*mut c_void>,
) -> Option<Box<falx_error>> {
    fallible(|| group.0.capture(size, align).map(|address| _ = storage.write(address.cast())))
}

/// Sets the action to a kernel, which is compiled now if need be. `destroy`, unless null, is called
/// on the captured closure when the command ends or is refused. A bad work-group size is
/// `errc::nd_range`, too much local memory is `errc::memory_allocation`, and too large a closure or
/// an accessor that is not required is `errc::kernel_argument`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_group_launch(
    group: &mut falx_group,
    launch: &falx_launch,
    destroy: Option<unsafe extern "C" fn(closure: *mut c_void)>,
) -> Option<Box<falx_error>> {
    // SAFETY: the contract.
    fallible(|| unsafe { launch.apply(&mut group.0, destroy) })
}

/// Sets the action to a host task, whose closure has been captured. `run` catches everything, and
/// stores what it caught in `thrown`. `destroy` is as for a kernel, and `module` is
/// `&__falx_module`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_group_host_task(
    group: &mut falx_group,
    run: unsafe extern "C" fn(closure: *mut c_void, thrown: *mut falx_object),
    destroy: Option<unsafe extern "C" fn(closure: *mut c_void)>,
    module: *const c_void,
) -> Option<Box<falx_error>> {
    let task = move |closure: *mut u8| {
        let mut thrown = falx_object::none();
        // SAFETY: the contract; and the core runs a task only while its module is loaded.
        unsafe {
            run(closure.cast(), &raw mut thrown);
            thrown.take().map_or(Ok(()), |payload| Err(Error::thrown(payload)))
        }
    };
    // SAFETY: the contract.
    fallible(|| unsafe { group.0.host_routine(task, destroy, Module::new(module.cast())) })
}

/// Makes it a barrier, which all later commands of its queue follow. With `follows_all` it follows
/// all earlier ones.
#[unsafe(no_mangle)]
pub extern "C" fn falx_group_barrier(
    group: &mut falx_group,
    follows_all: bool,
) -> Option<Box<falx_error>> {
    fallible(|| group.0.barrier(follows_all))
}

/// Sets the action to a memory operation.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_group_memory_op(
    group: &mut falx_group,
    op: &falx_memory_op,
) -> Option<Box<falx_error>> {
    // SAFETY: the contract.
    fallible(|| unsafe { op.apply(&mut group.0) })
}

/// Sets the action to a copy of all that the source accessor covers, or of enough to fill the
/// target accessor. Each side is an accessor or, if that is null, contiguous memory. Too small a
/// target accessor is `errc::invalid`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_group_copy(
    group: &mut falx_group,
    target_accessor: *const falx_accessor,
    target: *mut c_void,
    source_accessor: *const falx_accessor,
    source: *const c_void,
) -> Option<Box<falx_error>> {
    // SAFETY: the contract.
    fallible(|| unsafe {
        let (to, from) = (share(target_accessor), share(source_accessor));
        group.0.copy(
            to.as_ref().map_or(CopyEnd::Address(target.expose_provenance()), CopyEnd::Accessor),
            from.as_ref().map_or(CopyEnd::Address(source.expose_provenance()), CopyEnd::Accessor),
        )
    })
}

/// Sets the action to filling what an accessor covers with one element, which is copied at once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_group_fill(
    group: &mut falx_group,
    accessor: *const falx_accessor,
    element: *const c_void,
) -> Option<Box<falx_error>> {
    // SAFETY: the contract.
    fallible(|| unsafe {
        let accessor = operand(accessor)?;
        group.0.fill(&accessor, array(element.cast(), accessor.element_size()))
    })
}

/// Sets the action to bringing the host memory of an accessor's buffer up to date.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_group_update_host(
    group: &mut falx_group,
    accessor: *const falx_accessor,
) -> Option<Box<falx_error>> {
    // SAFETY: the contract.
    fallible(|| group.0.update_host(&unsafe { operand(accessor) }?))
}
