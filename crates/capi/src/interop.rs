//! Interoperability with the back ends' own APIs.

use crate::error::{fallible, falx_error};
use crate::group::falx_group;
use crate::handle::{array, falx_object, give, lend, list, share};
use crate::interop_kernel::{falx_kernel, falx_kernel_context};
use crate::queue::falx_queue;
use crate::{buffer::falx_image_layout, falx_platform, install};
use crate::{falx_accessor, falx_buffer, falx_bundle, falx_context, falx_device, falx_event};
use falx_core::command::Command;
use falx_core::interop::{self, Class, ImageLayout, Reference, Scope};
use falx_core::platform::Backend;
use falx_core::{Errc, Error, Module, Result};
use std::{ffi::c_void, mem::MaybeUninit, sync::Arc};

/// A class of objects that have native counterparts.
#[repr(u32)]
#[derive(Clone, Copy)]
#[allow(dead_code, reason = "callers construct these")]
pub enum falx_class {
    FALX_CLASS_PLATFORM,
    FALX_CLASS_DEVICE,
    FALX_CLASS_CONTEXT,
    FALX_CLASS_QUEUE,
    FALX_CLASS_EVENT,
    FALX_CLASS_BUFFER,
    FALX_CLASS_KERNEL,
    FALX_CLASS_BUNDLE,
}
use falx_class::*;

/// Runs the body of a function for one back end, numbered as for `falx_platform_backend`.
pub(crate) fn on_backend(
    backend: u32,
    body: impl FnOnce(&'static Backend) -> Result<()>,
) -> Option<Box<falx_error>> {
    fallible(|| {
        install();
        body(interop::backend(backend)?)
    })
}

/// The context, which must belong to `backend`.
pub(crate) unsafe fn context_of(
    backend: &Backend,
    context: *const falx_context,
) -> Result<Arc<falx_context>> {
    // SAFETY: the contract.
    let context = Arc::clone(&*unsafe { lend(context) });
    context.devices()[0].backend.check_is(backend).map(|()| context)
}

unsafe fn references(
    backend: &'static Backend,
    class: falx_class,
    object: *const c_void,
) -> Result<Vec<Reference>> {
    let own = |device: &'static falx_device, class| {
        device.backend.check_is(backend)?;
        interop::device_handle(device, class)
    };
    // SAFETY: the contract, by which the object is of that class.
    let only = unsafe {
        match class {
            FALX_CLASS_PLATFORM => {
                own((&*object.cast::<falx_platform>()).devices[0], Class::Platform)
            }
            FALX_CLASS_DEVICE => own(&*object.cast(), Class::Device),
            FALX_CLASS_CONTEXT => interop::context_handle(&*context_of(backend, object.cast())?),
            FALX_CLASS_QUEUE => {
                let queue = &(*object.cast::<falx_queue>()).0;
                queue.device.backend.check_is(backend).and_then(|()| interop::queue_handle(queue))
            }
            FALX_CLASS_KERNEL => {
                let kernel = &*object.cast::<falx_kernel>();
                context_of(backend, falx_kernel_context(kernel))?;
                match kernel {
                    falx_kernel::Native(kernel, _) => kernel.handle(),
                    falx_kernel::Bundled(kernel) => kernel.handle(),
                }
            }
            FALX_CLASS_BUNDLE => {
                let bundle = &*object.cast::<falx_bundle>();
                return bundle.devices()[0]
                    .backend
                    .check_is(backend)
                    .and_then(|()| bundle.handles());
            }
            FALX_CLASS_EVENT => {
                let event = share(object.cast()).unwrap_or_else(Command::finished);
                return interop::event_handles(backend, &event);
            }
            FALX_CLASS_BUFFER => return interop::buffer_handles(backend, &*object.cast()),
        }
    };
    Ok(vec![only?])
}

/// Lists the native objects of an `object` of a class: any number for an event, a buffer or a
/// bundle, and otherwise one.
///
/// Each one written is a reference, if the back end's API counts them. An object of
/// another back end is `errc::backend_mismatch`, here and in the functions below.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_native_get(
    backend: u32,
    object_class: falx_class,
    object: *const c_void,
    handles: *mut usize,
    capacity: usize,
    count: &mut MaybeUninit<usize>,
) -> Option<Box<falx_error>> {
    // SAFETY: the contract.
    on_backend(backend, |backend| unsafe {
        let references = references(backend, object_class, object)?;
        count.write(list(references, Reference::into_handle, handles, capacity));
        Ok(())
    })
}

/// Finds the visible device that has a native `handle`, or with `FALX_CLASS_PLATFORM` the first
/// one on that native platform.
#[unsafe(no_mangle)]
pub extern "C" fn falx_native_find_device(
    backend: u32,
    object_class: falx_class,
    handle: usize,
    device: &mut MaybeUninit<*const falx_device>,
) -> Option<Box<falx_error>> {
    let is_platform = matches!(object_class, FALX_CLASS_PLATFORM);
    let class = if is_platform { Class::Platform } else { Class::Device };
    on_backend(backend, |backend| {
        device.write(interop::find_device(backend, class, handle)?);
        Ok(())
    })
}

/// Makes a context from a native one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_native_make_context(
    backend: u32,
    handle: usize,
    handler: falx_object,
    context: &mut MaybeUninit<*const falx_context>,
) -> Option<Box<falx_error>> {
    // SAFETY: the contract.
    let handler = unsafe { handler.take() };
    on_backend(backend, |backend| {
        // SAFETY: the contract.
        give(unsafe { interop::adopt_context(backend, handle, handler) }?, Some(context));
        Ok(())
    })
}

/// Makes a queue from a native one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_native_make_queue(
    backend: u32,
    handle: usize,
    context: *const falx_context,
    handler: falx_object,
    queue: &mut MaybeUninit<*const falx_queue>,
) -> Option<Box<falx_error>> {
    // SAFETY: the contract.
    let handler = unsafe { handler.take() };
    on_backend(backend, |backend| {
        // SAFETY: the contract.
        let new = unsafe { interop::adopt_queue(&context_of(backend, context)?, handle, handler) }?;
        give(falx_queue::new(new), Some(queue));
        Ok(())
    })
}

/// Makes an event that completes when `count` native ones have.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_native_make_event(
    backend: u32,
    handles: *const usize,
    count: usize,
    context: *const falx_context,
    event: &mut MaybeUninit<*const falx_event>,
) -> Option<Box<falx_error>> {
    // SAFETY: the contract.
    on_backend(backend, |backend| unsafe {
        let context = context_of(backend, context)?;
        event
            .write(crate::event::hand_out(interop::adopt_events(&context, array(handles, count))?));
        Ok(())
    })
}

/// Makes a one-dimensional buffer from native memory that is ready when `available` completes, and
/// gives the number of its elements.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_native_make_buffer(
    backend: u32,
    handle: usize,
    context: *const falx_context,
    element_size: usize,
    element_align: usize,
    available: *const falx_event,
    buffer: &mut MaybeUninit<*const falx_buffer>,
    count: &mut MaybeUninit<usize>,
) -> Option<Box<falx_error>> {
    // SAFETY: the contract.
    on_backend(backend, |backend| unsafe {
        let (context, element) = (context_of(backend, context)?, (element_size, element_align));
        let available = share(available).unwrap_or_else(Command::finished);
        let (new, elements) = interop::adopt_buffer(&context, handle, element, available)?;
        give(Arc::new(new), Some(buffer));
        count.write(elements);
        Ok(())
    })
}

/// The same for a native image, which must have so many `dimensions`. The buffer's bytes are its
/// pixels.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_native_make_image(
    backend: u32,
    handle: usize,
    context: *const falx_context,
    dimensions: u32,
    available: *const falx_event,
    buffer: &mut MaybeUninit<*const falx_buffer>,
    layout: &mut MaybeUninit<falx_image_layout>,
) -> Option<Box<falx_error>> {
    // SAFETY: the contract.
    on_backend(backend, |backend| unsafe {
        let context = context_of(backend, context)?;
        let available = share(available).unwrap_or_else(Command::finished);
        let (new, ImageLayout { format, size, steps, .. }) =
            interop::adopt_image(&context, handle, dimensions, available)?;
        give(Arc::new(new), Some(buffer));
        layout.write(falx_image_layout { format, dimensions, range: size, steps });
        Ok(())
    })
}

/// As `falx_group_host_task`, for a task that takes an `interop_handle`. Its device accessors have
/// their data on the device, and it ends when the native queue has done what it put there. `ticket`
/// stands for it in `falx_native_in_task`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_group_interop_task(
    group: &mut falx_group,
    run: unsafe extern "C" fn(closure: *mut c_void, ticket: u32, thrown: *mut falx_object),
    destroy: Option<unsafe extern "C" fn(closure: *mut c_void)>,
    module: *const c_void,
) -> Option<Box<falx_error>> {
    // SAFETY: the contract.
    fallible(|| unsafe {
        interop::host_task(&mut group.0, scoped(run), destroy, Module::new(module.cast()))
    })
}

/// The same for a task that only puts work into the native queue. It may be called before its
/// dependencies have finished, which that work then follows, and the host does not wait for it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_group_native_command(
    group: &mut falx_group,
    run: unsafe extern "C" fn(closure: *mut c_void, ticket: u32, thrown: *mut falx_object),
    destroy: Option<unsafe extern "C" fn(closure: *mut c_void)>,
    module: *const c_void,
) -> Option<Box<falx_error>> {
    // SAFETY: the contract.
    fallible(|| unsafe {
        interop::native_command(&mut group.0, scoped(run), destroy, Module::new(module.cast()))
    })
}

/// The core's form of a task that takes a ticket. It must be called with the task's own closure.
unsafe fn scoped(
    run: unsafe extern "C" fn(*mut c_void, u32, *mut falx_object),
) -> impl interop::Task {
    move |closure: *mut u8, scope: Option<&Scope>| {
        let mut thrown = falx_object::none();
        // SAFETY: the contract; and the core runs a task only while its module is loaded.
        unsafe {
            run(closure.cast(), scope.map_or(0, |scope| scope.ticket), &raw mut thrown);
            thrown.take().map_or(Ok(()), |payload| Err(Error::thrown(payload)))
        }
    }
}

/// Lends, until a running task ends, its native device, context or queue, or with
/// `FALX_CLASS_BUFFER` the memory of one of its accessors. `task_backend` is that of its queue.
#[unsafe(no_mangle)]
pub extern "C" fn falx_native_in_task(
    backend: u32,
    task_backend: u32,
    ticket: u32,
    object_class: falx_class,
    accessor: Option<&falx_accessor>,
    handle: &mut MaybeUninit<usize>,
) -> Option<Box<falx_error>> {
    on_backend(backend, |backend| {
        interop::backend(task_backend)?.check_is(backend)?;
        let scope = Scope::of(ticket)?;
        handle.write(match (object_class, accessor) {
            (FALX_CLASS_DEVICE, _) => scope.handle(Class::Device),
            (FALX_CLASS_CONTEXT, _) => scope.handle(Class::Context),
            (FALX_CLASS_QUEUE, _) => scope.handle(Class::Queue),
            (FALX_CLASS_BUFFER, Some(accessor)) => scope.buffer(accessor),
            _ => Err(Errc::Invalid.because("native memory needs an accessor to a buffer")),
        }?);
        Ok(())
    })
}
