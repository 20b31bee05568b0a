//! OpenCL's own objects, for programs that mix SYCL with OpenCL.

mod image;
mod kernel;
mod program;

pub use image::Image;

use crate::memory::{self, Object};
use crate::program::ClKernel;
use crate::sys::{self, Api, Counted, Owned, Status};
use crate::{context::Context, device::ClDevice, event::ClEvent, stream::ClStream};
use falx_hal::native::{
    AdoptedBuffer, AdoptedQueue, Argument, Class, Handle, ImageLayout, KernelInfo, Native, Space,
    State,
};
use falx_hal::{Device, Error, ErrorKind, Event, Memory, Program, Result, Stream};
use falx_image::spirv::Features;
use opencl_sys::*;
use std::{any::Any, ops::Range, sync::Arc};

/// Reads a property through the `clGet…Info` function of that name, with one of `sys`'s readers.
macro_rules! get {
    ($read:ident, $api:expr, $function:ident($($of:expr),*), $name:expr) => {
        // SAFETY: the objects are alive, and the reader gives room for as much as it says.
        sys::$read(|room, to, size| unsafe { $api.$function($($of,)* $name, room, to, size) })
    };
}
use get;

/// Calls a method of [`Counted`] on a handle. Platforms and root devices have no count.
macro_rules! count {
    ($method:ident, $api:expr, $class:expr, $handle:expr) => {
        match $class {
            Class::Platform | Class::Device => Ok(()),
            Class::Context => sys::Context($handle).$method($api),
            Class::Queue => sys::Queue($handle).$method($api),
            Class::Event => sys::Event($handle).$method($api),
            Class::Buffer => sys::Mem($handle).$method($api),
            Class::Kernel => sys::Kernel($handle).$method($api),
            Class::Program => sys::Program($handle).$method($api),
        }
    };
}

impl ClDevice {
    fn api(&self) -> &'static Api {
        self.context.api
    }

    /// Fails unless the context of `what` is the one that this device works in.
    fn check_context(&self, what: &str, context: Status<sys::Context>) -> Result<()> {
        if context? == self.context.handle()? {
            return Ok(());
        }
        let why = format!(
            "the {what} belongs to another cl_context; pass the SYCL context that was made from \
             its context, or that gave it"
        );
        Err(Error::new(ErrorKind::Invalid, why))
    }
}

impl Native for ClDevice {
    fn own(&self, class: Class) -> Result<Handle> {
        Ok(match class {
            Class::Platform => self.context.platform.id.0,
            Class::Device => self.description.id.0,
            _ => self.context.handle()?.0,
        })
    }

    fn stream(&self, stream: &dyn Stream) -> Handle {
        let stream = (stream as &dyn Any).downcast_ref::<ClStream>().expect("it is this device's");
        stream.stands_for.as_ref().map_or(stream.handle(), Owned::handle).0
    }

    fn event(&self, event: &dyn Event) -> Handle {
        (event as &dyn Any).downcast_ref::<ClEvent>().expect("it is this device's").handle().0
    }

    fn buffer(&self, memory: &dyn Memory, bytes: Range<usize>) -> Result<Handle> {
        if let Some(image) = Image::of(memory) {
            // SAFETY: the image is alive.
            unsafe { image.handle().retain(self.api()) }?;
            return Ok(image.handle().0);
        }
        let (api, whole) = (self.api(), memory::object_of(memory)?);
        let size: usize = get!(number, api, clGetMemObjectInfo(whole), CL_MEM_SIZE)?;
        // SAFETY: the object is alive, and a region is an origin and a size.
        let part = unsafe {
            if bytes.is_empty() || bytes == (0..size) {
                whole.retain(api).map(|()| whole)
            } else {
                let region = [bytes.start, bytes.len()];
                api.clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region)
            }
        };
        Ok(part?.0)
    }

    fn part_alignment(&self) -> Result<usize> {
        let (api, device) = (self.api(), self.description.id);
        let bits: u32 = get!(number, api, clGetDeviceInfo(device), CL_DEVICE_MEM_BASE_ADDR_ALIGN)?;
        Ok(bits as usize / 8)
    }

    fn extensions(&self, class: Class) -> Result<String> {
        let (api, platform, device) = (self.api(), self.context.platform.id, self.description.id);
        let names = if class == Class::Platform {
            get!(text, api, clGetPlatformInfo(platform), CL_PLATFORM_EXTENSIONS)
        } else {
            get!(text, api, clGetDeviceInfo(device), CL_DEVICE_EXTENSIONS)
        };
        Ok(names?.split_whitespace().collect::<Vec<_>>().join(" "))
    }

    unsafe fn retain(&self, class: Class, handle: Handle) -> Result<()> {
        // SAFETY: the trait's contract.
        Ok(unsafe { count!(retain, self.api(), class, handle) }?)
    }

    unsafe fn release(&self, class: Class, handle: Handle) {
        // SAFETY: the trait's contract. A failure leaves nothing to do.
        _ = unsafe { count!(release, self.api(), class, handle) };
    }

    unsafe fn is_in(&self, context: Handle) -> Result<bool> {
        let devices =
            get!(list, self.api(), clGetContextInfo(sys::Context(context)), CL_CONTEXT_DEVICES)?;
        Ok(devices.contains(&self.description.id))
    }

    unsafe fn twin(&self, context: Handle) -> Result<Option<Arc<dyn Device>>> {
        if self.context.is(sys::Context(context)) {
            return Ok(None);
        }
        // SAFETY: the trait's contract.
        let context = unsafe { Owned::retain(self.api(), sys::Context(context)) }?;
        Ok(Some(Arc::new(self.in_context(Context::adopt(self.context.platform, context)))))
    }

    unsafe fn adopt_queue(&self, queue: Handle) -> Result<Option<AdoptedQueue>> {
        let (api, queue) = (self.api(), sys::Queue(queue));
        let device: sys::Device = get!(number, api, clGetCommandQueueInfo(queue), CL_QUEUE_DEVICE)?;
        let context = get!(number, api, clGetCommandQueueInfo(queue), CL_QUEUE_CONTEXT)?;
        if device != self.description.id || !self.context.is(context) {
            return Ok(None);
        }
        let flags: u64 = get!(number, api, clGetCommandQueueInfo(queue), CL_QUEUE_PROPERTIES)?;
        let in_order = flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0;
        // SAFETY: the trait's contract.
        let queue = unsafe { Owned::retain(api, queue) }?;
        // A stream keeps its order, and the user's queue promises none with what they put in it.
        let stream = if in_order {
            ClStream::adopt(self.clone(), queue)
        } else {
            let mut beside = ClStream::new(self.clone())?;
            beside.stands_for = Some(queue);
            beside
        };
        let profiling = flags & CL_QUEUE_PROFILING_ENABLE != 0;
        Ok(Some(AdoptedQueue { stream: Box::new(stream), in_order, profiling }))
    }

    unsafe fn adopt_buffer(&self, buffer: Handle) -> Result<AdoptedBuffer> {
        let (api, buffer) = (self.api(), sys::Mem(buffer));
        self.check_context(
            "cl_mem",
            get!(number, api, clGetMemObjectInfo(buffer), CL_MEM_CONTEXT),
        )?;
        let kind: u32 = get!(number, api, clGetMemObjectInfo(buffer), CL_MEM_TYPE)?;
        if kind != CL_MEM_OBJECT_BUFFER {
            return Err(Error::new(ErrorKind::Invalid, "the cl_mem is an image or a pipe"));
        }
        Ok(AdoptedBuffer {
            size: get!(number, api, clGetMemObjectInfo(buffer), CL_MEM_SIZE)?,
            // SAFETY: the trait's contract.
            memory: Box::new(Object(unsafe { Owned::retain(api, buffer) }?)),
            suits_kernels: !self.description.target.features.contains(Features::POINTERS),
        })
    }

    fn image(&self, layout: &ImageLayout) -> Result<Box<dyn Memory>> {
        Ok(Box::new(Image::new(self, *layout)?))
    }

    unsafe fn adopt_image(&self, image: Handle) -> Result<(Box<dyn Memory>, ImageLayout)> {
        // SAFETY: the trait's contract.
        let image = unsafe { Image::adopt(self, sys::Mem(image)) }?;
        let layout = image.layout;
        Ok((Box::new(image), layout))
    }

    unsafe fn is_complete(&self, event: Handle) -> Result<bool> {
        let (api, event) = (self.api(), sys::Event(event));
        // SAFETY: the trait's contract.
        if ClEvent::adopt(unsafe { Owned::retain(api, event) }?).is_complete()? {
            return Ok(true);
        }
        // Asking starts nothing, so a command that its queue holds back would never end.
        let queue: sys::Queue = get!(number, api, clGetEventInfo(event), CL_EVENT_COMMAND_QUEUE)?;
        if queue != sys::Queue::default() {
            // SAFETY: an unfinished command keeps its queue alive.
            unsafe { api.clFlush(queue) }?;
        }
        Ok(false)
    }

    fn bare_event(&self, complete: bool) -> Result<Option<Handle>> {
        // SAFETY: the context is alive, and then so is the event.
        unsafe {
            let event = self.api().clCreateUserEvent(self.context.handle()?)?.0;
            if complete {
                self.complete(event);
            }
            Ok(Some(event))
        }
    }

    unsafe fn complete(&self, event: Handle) {
        // SAFETY: the trait's contract. It fails only if the user has set the status first.
        _ = unsafe { self.api().clSetUserEventStatus(sys::Event(event), CL_COMPLETE) };
    }

    unsafe fn finish(&self, queue: Handle) -> Result<()> {
        // SAFETY: the trait's contract.
        Ok(unsafe { self.api().clFinish(sys::Queue(queue)) }?)
    }

    fn kernel(&self, loaded: &dyn Program) -> Result<Handle> {
        Ok((loaded as &dyn Any).downcast_ref::<ClKernel>().expect("it is this device's").handle().0)
    }

    unsafe fn program_of(&self, kernel: Handle) -> Result<Handle> {
        Ok(get!(number, self.api(), clGetKernelInfo(sys::Kernel(kernel)), CL_KERNEL_PROGRAM)?)
    }

    unsafe fn state_of(&self, program: Handle) -> Result<State> {
        // SAFETY: the trait's contract.
        unsafe { program::state(self, sys::Program(program)) }
    }

    unsafe fn compile(&self, program: Handle, devices: &[Handle], state: State) -> Result<()> {
        // SAFETY: the trait's contract.
        unsafe { program::compile(self, sys::Program(program), devices, state) }
    }

    unsafe fn link(&self, objects: &[Handle], devices: &[Handle]) -> Result<Handle> {
        // SAFETY: the trait's contract.
        unsafe { program::link(self, objects, devices) }
    }

    unsafe fn kernels_in(&self, program: Handle) -> Result<Vec<Handle>> {
        // SAFETY: the trait's contract.
        unsafe { program::kernels(self, sys::Program(program)) }
    }

    unsafe fn describe_kernel(&self, kernel: Handle) -> Result<KernelInfo> {
        kernel::describe(self, sys::Kernel(kernel))
    }

    unsafe fn launch(
        &self,
        queue: Handle,
        kernel: Handle,
        arguments: &[(u32, Argument<'_>)],
        space: &Space,
    ) -> Result<()> {
        // SAFETY: the trait's contract.
        unsafe { kernel::launch(self, sys::Queue(queue), sys::Kernel(kernel), arguments, space) }
    }
}
