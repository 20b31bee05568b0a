//! CUDA's own objects, for programs that mix SYCL with CUDA and its libraries.
//!
//! CUDA counts no references, so whoever made an object destroys it. The only context is a GPU's
//! primary one, which is also the CUDA runtime's.

use crate::sys::{self, Address, Failure, code};
use crate::{device::Gpu, event::CudaEvent, stream::CudaStream};
use falx_hal::native::{AdoptedBuffer, AdoptedQueue, Class, Handle, Native};
use falx_hal::{Error, ErrorKind, Event, Memory, Result, Stream};
use std::{any::Any, ffi::c_int, ops::Range};

/// Memory that the user allocated, and frees.
struct Borrowed(Address);

impl Memory for Borrowed {
    fn address(&self) -> Option<usize> {
        Some(self.0)
    }
}

impl Native for Gpu {
    fn own(&self, class: Class) -> Result<Handle> {
        match class {
            Class::Device => Ok(self.context.device as Handle),
            Class::Context => self.context.call(|_| self.context.handle()).map(|context| context.0),
            _ => Err(Error::new(ErrorKind::Unsupported, "CUDA has no platforms")),
        }
    }

    fn stream(&self, stream: &dyn Stream) -> Handle {
        (stream as &dyn Any).downcast_ref::<CudaStream>().expect("it is this device's").handle.0
    }

    fn event(&self, event: &dyn Event) -> Handle {
        (event as &dyn Any).downcast_ref::<CudaEvent>().expect("it is this device's").handle.0
    }

    fn buffer(&self, memory: &dyn Memory, bytes: Range<usize>) -> Result<Handle> {
        Ok(memory.address().expect("all of CUDA's memory has an address") + bytes.start)
    }

    unsafe fn adopt_queue(&self, queue: Handle) -> Result<Option<AdoptedQueue>> {
        type GetContext = unsafe extern "system" fn(sys::Stream, *mut sys::Context) -> c_int;
        let (queue, mut context) = (sys::Stream(queue), sys::Context::default());
        // SAFETY: the function has that type, and the pointer is to a local.
        unsafe {
            let get_context = self.context.driver.function::<GetContext>("cuStreamGetCtx")?;
            self.context
                .call(|_| sys::check("cuStreamGetCtx", get_context(queue, &mut context)))?;
        }
        Ok((context.0 == self.own(Class::Context)?).then(|| AdoptedQueue {
            stream: Box::new(CudaStream::borrowed(
                self.context.clone(),
                self.events.clone(),
                queue,
            )),
            in_order: true,
            profiling: false,
        }))
    }

    unsafe fn adopt_buffer(&self, buffer: Handle) -> Result<AdoptedBuffer> {
        type GetRange = unsafe extern "system" fn(*mut Address, *mut usize, Address) -> c_int;
        const NAME: &str = "cuMemGetAddressRange_v2";
        let (mut base, mut size) = (0, 0);
        // SAFETY: the function has that type, and the pointers are to locals.
        let is_found = unsafe {
            let get_range = self.context.driver.function::<GetRange>(NAME)?;
            self.context.call(|_| match get_range(&mut base, &mut size, buffer) {
                code::NOT_FOUND => Ok(false),
                status => sys::check(NAME, status).map(|()| true),
            })?
        };
        if !is_found || base != buffer {
            let why = format!(
                "no CUDA allocation starts at {buffer:#x}; make a buffer from all of one, and then a \
                 sub-buffer"
            );
            return Err(Error::new(ErrorKind::Invalid, why));
        }
        Ok(AdoptedBuffer { memory: Box::new(Borrowed(base)), size, suits_kernels: true })
    }

    unsafe fn is_complete(&self, event: Handle) -> Result<bool> {
        // SAFETY: the trait's contract.
        self.context.call(|api| match unsafe { api.cuEventQuery(sys::Event(event)) } {
            Err(Failure { code: code::NOT_READY, .. }) => Ok(false),
            status => status.map(|()| true),
        })
    }

    fn bare_event(&self, complete: bool) -> Result<Option<Handle>> {
        if !complete {
            return Ok(None);
        }
        // An event that has never been recorded counts as complete, so one serves for good.
        if self.unrecorded.get().is_none() {
            let mut event = sys::Event::default();
            self.context
                // SAFETY: the pointer is to a local.
                .call(|api| unsafe { api.cuEventCreate(&mut event, sys::EVENT_DISABLE_TIMING) })?;
            self.unrecorded.get_or_init(|| event);
        }
        Ok(self.unrecorded.get().map(|event| event.0))
    }

    unsafe fn finish(&self, queue: Handle) -> Result<()> {
        // SAFETY: the trait's contract.
        self.context.call(|api| unsafe { api.cuStreamSynchronize(sys::Stream(queue)) })
    }

    fn enter(&self) -> Result<()> {
        let driver = self.context.driver;
        // SAFETY: the context is retained for good.
        let push = |context| unsafe { driver.api.cuCtxPushCurrent_v2(context) };
        self.context.handle().and_then(push).map_err(|failure| driver.explain(failure))
    }

    fn leave(&self) {
        // SAFETY: the pointer is to a temporary. This fails only if the task has popped it.
        _ = unsafe { self.context.driver.api.cuCtxPopCurrent_v2(&mut sys::Context::default()) };
    }
}
