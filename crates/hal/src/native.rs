//! A back end's own objects, for programs that mix SYCL with its API.

use crate::{Device, Error, ErrorKind, Event, Memory, Program, Result, Stream};
use std::{ops::Range, sync::Arc};

/// An object of a back end's API, such as a `cl_mem` or a `CUstream`.
pub type Handle = usize;

/// What a [`Handle`] stands for.
#[allow(missing_docs, reason = "each is named for SYCL's class")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Platform,
    Device,
    Context,
    Queue,
    Event,
    Buffer,
    Kernel,
    Program,
}

/// How far a program has been built: `sycl::bundle_state`.
#[allow(missing_docs, reason = "the specification defines each")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum State {
    Input,
    Object,
    Executable,
}

/// A queue that the user made, as a stream.
pub struct AdoptedQueue {
    /// It holds a reference to the queue, and [`Native::stream`] gives that back.
    pub stream: Box<dyn Stream>,
    /// Whether the queue runs its commands in order.
    pub in_order: bool,
    /// Whether its events have times.
    pub profiling: bool,
}

/// Memory that the user allocated.
pub struct AdoptedBuffer {
    /// It holds a reference to the user's object, and streams can copy it.
    pub memory: Box<dyn Memory>,
    /// Its size in bytes.
    pub size: usize,
    /// Whether kernels can work in it too.
    pub suits_kernels: bool,
}

/// The format of an image, and where its pixels lie in plain memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageLayout {
    /// Numbered as `sycl::image_format`.
    pub format: u32,
    /// How many axes it has.
    pub dimensions: u32,
    /// The number of pixels by axis. An unused axis has 1.
    pub size: [usize; 3],
    /// The distance in bytes from a pixel to the next, by axis. An unused axis has 0.
    pub steps: [usize; 3],
}

impl ImageLayout {
    /// How much plain memory it takes.
    pub fn bytes(&self) -> usize {
        (0..3).map(|axis| self.size[axis].saturating_mul(self.steps[axis])).fold(0, usize::max)
    }
}

/// What a kernel that the user built says about itself.
pub struct KernelInfo {
    /// The name of its function.
    pub name: String,
    /// Its attributes, with spaces between them.
    pub attributes: String,
    /// How many arguments it takes.
    pub arguments: u32,
    /// The answers to `info::kernel_device_specific` on one device, with sizes by axis.
    pub limits: Vec<(&'static str, Vec<u64>)>,
}

/// An argument of a kernel that the user built.
#[derive(Clone, Copy)]
pub enum Argument<'a> {
    /// A value.
    Bytes(&'a [u8]),
    /// A [`Class::Buffer`].
    Buffer(Handle),
    /// An address in USM.
    Usm(usize),
    /// This many bytes of local memory.
    Local(usize),
}

/// The work-items of a launch, by axis.
#[derive(Clone, Copy, Debug)]
pub struct Space {
    /// How many axes it has.
    pub dimensions: u32,
    /// The first global id.
    pub offset: [usize; 3],
    /// The number of work-items, which is not zero.
    pub global: [usize; 3],
    /// The size of a work-group, unless the driver is to choose.
    pub local: Option<[usize; 3]>,
}

fn lacks<T>(feature: &str) -> Result<T> {
    Err(Error::new(ErrorKind::Unsupported, format!("this back end cannot {feature}")))
}

/// The native side of a device. A handle that it gives is lent, unless it is called a reference.
///
/// The unsafe methods require that each handle is a live object of the class that they expect.
#[allow(clippy::missing_safety_doc, reason = "the trait states one contract for all")]
pub trait Native: Send + Sync {
    /// The device's own platform, device or context.
    fn own(&self, class: Class) -> Result<Handle>;

    /// The queue behind one of the device's streams.
    fn stream(&self, stream: &dyn Stream) -> Handle;

    /// The event behind one that such a stream has recorded.
    fn event(&self, event: &dyn Event) -> Handle;

    /// A reference to some `bytes` of one of the device's buffers, or to all of an image.
    fn buffer(&self, memory: &dyn Memory, bytes: Range<usize>) -> Result<Handle>;

    /// The number of bytes that the start of such a part must be a multiple of.
    fn part_alignment(&self) -> Result<usize> {
        Ok(1)
    }

    /// The names of the extensions of its platform or device, with spaces between them.
    fn extensions(&self, _class: Class) -> Result<String> {
        Ok(String::new())
    }

    /// Adds a reference, if the API counts them.
    unsafe fn retain(&self, _class: Class, _handle: Handle) -> Result<()> {
        Ok(())
    }

    /// Drops a reference, if the API counts them.
    unsafe fn release(&self, _class: Class, _handle: Handle) {}

    /// Whether a context holds this device.
    unsafe fn is_in(&self, context: Handle) -> Result<bool> {
        Ok(context == self.own(Class::Context)?)
    }

    /// The same device at work in a context that holds it, unless that is its own context.
    unsafe fn twin(&self, _context: Handle) -> Result<Option<Arc<dyn Device>>> {
        Ok(None)
    }

    /// Adopts a queue, if it belongs to this device and its context.
    unsafe fn adopt_queue(&self, queue: Handle) -> Result<Option<AdoptedQueue>>;

    /// Adopts memory of this device's context as a buffer's.
    unsafe fn adopt_buffer(&self, buffer: Handle) -> Result<AdoptedBuffer>;

    /// Makes an image. Kernels cannot take it, and streams can only copy all of it from and to the
    /// host's memory, where it has this layout. [`ErrorKind::Unsupported`] means that asking again
    /// will not help.
    fn image(&self, _layout: &ImageLayout) -> Result<Box<dyn Memory>> {
        lacks("make images")
    }

    /// Adopts an image of this device's context, as if [`Native::image`] had made it for a layout
    /// without gaps.
    unsafe fn adopt_image(&self, _image: Handle) -> Result<(Box<dyn Memory>, ImageLayout)> {
        lacks("adopt images")
    }

    /// Whether an event has completed. It fails if the event's command did.
    unsafe fn is_complete(&self, event: Handle) -> Result<bool>;

    /// A reference to an event that has no command: one that is complete, or else one that waits
    /// for [`Native::complete`], if the API has such events.
    fn bare_event(&self, complete: bool) -> Result<Option<Handle>>;

    /// Completes a bare event.
    unsafe fn complete(&self, _event: Handle) {}

    /// Waits for all that is in a queue.
    unsafe fn finish(&self, queue: Handle) -> Result<()>;

    /// Makes the device the calling thread's current one, if the API has that notion.
    fn enter(&self) -> Result<()> {
        Ok(())
    }

    /// Undoes [`Native::enter`].
    fn leave(&self) {}

    /// The kernel behind one that the device has loaded.
    fn kernel(&self, _loaded: &dyn Program) -> Result<Handle> {
        lacks("give out kernels and programs")
    }

    /// The program that a kernel is in.
    unsafe fn program_of(&self, _kernel: Handle) -> Result<Handle> {
        lacks("adopt programs")
    }

    /// The state on this device of a program, which must belong to its context.
    unsafe fn state_of(&self, _program: Handle) -> Result<State> {
        lacks("adopt programs")
    }

    /// Takes an input program to a later state for some devices, in place.
    unsafe fn compile(&self, _program: Handle, _devices: &[Handle], _state: State) -> Result<()> {
        lacks("adopt programs")
    }

    /// A reference to an executable program for some devices, made of object programs.
    unsafe fn link(&self, _objects: &[Handle], _devices: &[Handle]) -> Result<Handle> {
        lacks("adopt programs")
    }

    /// A reference to a new kernel for each function of an executable program.
    unsafe fn kernels_in(&self, _program: Handle) -> Result<Vec<Handle>> {
        lacks("adopt programs")
    }

    /// Describes a kernel, which must belong to this device's context.
    unsafe fn describe_kernel(&self, _kernel: Handle) -> Result<KernelInfo> {
        lacks("adopt kernels")
    }

    /// Sets some of a kernel's arguments, by index, and puts a launch of it into a queue.
    unsafe fn launch(
        &self,
        _queue: Handle,
        _kernel: Handle,
        _arguments: &[(u32, Argument<'_>)],
        _space: &Space,
    ) -> Result<()> {
        lacks("launch native kernels")
    }
}
