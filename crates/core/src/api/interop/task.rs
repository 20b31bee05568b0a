//! Host tasks and native commands, which work with native objects.

use super::buffer::part_of;
use super::queue::{lend_queue, with_joined};
use super::{Class, Handle};
use crate::api::group::Group;
use crate::api::queue::Queue;
use crate::device::error::{Errc, Result, ensure};
use crate::device::module::Module;
use crate::device::native::Reference;
use crate::graph::buffer::Accessor;
use falx_base::sync::{AtomicUsize, Lock, Ordering};
use std::{ffi::c_void, sync::Arc};

/// The scopes of the tasks that are running. Users hold only tickets, so that a handle which
/// outlives its task gives an error.
static RUNNING: Lock<Vec<Arc<Scope>>> = Lock::new(Vec::new());

/// What a running task may use. The handles that it gives are lent until the task ends.
pub struct Scope {
    /// Stands for it while the task runs.
    pub ticket: u32,
    pub(super) queue: Arc<Queue>,
    native_queue: Handle,
    required: Vec<Arc<Accessor>>,
    lent: Lock<Vec<Reference>>,
}

impl Scope {
    /// The scope of a running task.
    pub fn of(ticket: u32) -> Result<Arc<Self>> {
        let scope = RUNNING.lock().iter().find(|scope| scope.ticket == ticket).cloned();
        scope.ok_or_else(|| {
            Errc::Invalid.because("an interop_handle can be used only while its host task runs")
        })
    }

    /// The task's native queue, device or context.
    pub fn handle(&self, class: Class) -> Result<Handle> {
        match class {
            Class::Queue => Ok(self.native_queue),
            _ => self.queue.device.native(|native| native.own(class)),
        }
    }

    /// The native memory of one of the task's device accessors.
    pub fn buffer(&self, accessor: &Accessor) -> Result<Handle> {
        ensure!(
            self.required.iter().any(|required| std::ptr::eq(&**required, accessor)),
            Invalid,
            "this accessor is not bound to the command group; make it with the group's handler, \
             or pass it to `handler::require` first"
        );
        let is_for_host = |other: &Arc<Accessor>| other.address().is_some();
        ensure!(
            !self.required.iter().any(|other| is_for_host(other) && other.has_storage_of(accessor)),
            Invalid,
            "the command group has a target::host_task accessor to this buffer, so its data is on \
             the host; use only target::device accessors for native memory"
        );
        let (memories, bytes) = accessor.native_memories();
        let device = self.queue.device;
        // The submission has allocated whatever can be.
        let memory = memories.iter().find(|memory| memory.device == device).ok_or_else(|| {
            Errc::FeatureNotSupported.because(format!(
                "the driver of {} has no image of this format and size",
                device.info.name
            ))
        })?;
        let part = part_of(memory, bytes)?;
        let handle = part.handle;
        self.lent.lock().push(part);
        Ok(handle)
    }
}

/// The user's function. It is given its closure, and a scope if its back end has native objects.
pub trait Task: Fn(*mut u8, Option<&Scope>) -> Result<()> + Send + Sync + 'static {}

impl<F: Fn(*mut u8, Option<&Scope>) -> Result<()> + Send + Sync + 'static> Task for F {}

/// Sets a group's action to a host task whose device accessors have their data on the device. It
/// ends when the native queue has done all that the task put there. On a back end that has no
/// native objects it is a plain host task, and has no scope.
///
/// Besides the module's contract, this has that of [`Group::host_routine`].
pub unsafe fn host_task(
    group: &mut Group<'_>,
    task: impl Task,
    destroy: Option<unsafe extern "C" fn(*mut c_void)>,
    module: Option<Module>,
) -> Result<()> {
    if !has_native_objects(group.queue())? {
        // SAFETY: the caller keeps the same contract.
        return unsafe { group.host_routine(move |closure| task(closure, None), destroy, module) };
    }
    let scoped = in_scope(group, task);
    // SAFETY: as above.
    unsafe { group.host_routine(move |closure| scoped(closure, None), destroy, module) }?;
    group.keep_data_on_device();
    Ok(())
}

/// The same, but the task is called as soon as its predecessors are in the device's streams, and its
/// command ends as a kernel does. On a device without streams it is a [`host_task`].
pub unsafe fn native_command(
    group: &mut Group<'_>,
    task: impl Task,
    destroy: Option<unsafe extern "C" fn(*mut c_void)>,
    module: Option<Module>,
) -> Result<()> {
    let queue = group.queue();
    if !queue.executor.issues_ahead() || !has_native_objects(queue)? {
        // SAFETY: the caller keeps the same contract.
        return unsafe { host_task(group, task, destroy, module) };
    }
    // A library keeps one workspace for a queue, so its calls must not overlap.
    queue.confine();
    let scoped = Box::new(in_scope(group, task));
    // SAFETY: as above.
    unsafe { group.native_command(scoped, destroy, module) }
}

fn has_native_objects(queue: &Queue) -> Result<bool> {
    queue.device.call(|adapter| Ok(adapter.native().is_some()))
}

/// Gives a task its scope. Unless its command has `joined` a native queue, it waits for that queue.
fn in_scope<T: Task>(
    group: &Group<'_>,
    task: T,
) -> impl Fn(*mut u8, Option<Handle>) -> Result<()> + Send + Sync + use<T> {
    static TICKETS: AtomicUsize = AtomicUsize::new(0);
    let (queue, required) = (group.queue().clone(), group.required().to_vec());
    move |closure, joined| {
        let scope = Arc::new(Scope {
            ticket: TICKETS.fetch_add(1, Ordering::Relaxed) as u32,
            queue: queue.clone(),
            native_queue: joined.map_or_else(|| lend_queue(&queue), Ok)?,
            required: required.clone(),
            lent: Lock::default(),
        });
        queue.device.native(|native| native.enter())?;
        RUNNING.lock().push(scope.clone());
        let outcome = with_joined(&queue, joined, || task(closure, Some(&scope)));
        RUNNING.lock().retain(|other| other.ticket != scope.ticket);
        // Even a task that threw may have left work that uses its buffers.
        let finished = queue.device.native(|native| {
            native.leave();
            // SAFETY: the queue keeps its stream alive.
            if joined.is_some() { Ok(()) } else { unsafe { native.finish(scope.native_queue) } }
        });
        outcome.and(finished)
    }
}
