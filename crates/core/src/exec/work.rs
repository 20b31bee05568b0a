//! What a command does, and all that it holds meanwhile.

use super::{Replay, closure, kernel, memory, output, stream::ShortCopy};
use crate::device::error::{Error, Result};
use crate::device::{Device, backend::Owned, module::Object, pool::Pooled};
use crate::program::tuning::Probe;
use falx_hal::{self as hal, HostMemory, Place, native::Handle};
use smallvec::SmallVec;
use std::sync::Arc;

/// All that a command needs in order to run. It is dropped before the command counts as finished.
#[derive(Default)]
pub(crate) struct Work {
    pub action: Action,
    pub closure: Option<closure::Closure>,
    /// Where each of its buffer accesses takes place.
    pub buffers: SmallVec<[Bound; 2]>,
    pub outputs: Vec<output::Output>,
    pub kept: Vec<Object>,
    pub failure_handler: Option<Arc<dyn FailureHandler>>,
    /// Keeps a stream of the user's in use.
    pub lease: Option<Arc<dyn Send + Sync>>,
    /// The timed event before the work of a native command.
    pub started: Option<Owned<dyn hal::Event>>,
    /// What a stream does for its copy, in place of the action.
    pub short_copy: Option<Box<ShortCopy>>,
    /// What the closure of an earlier command has left.
    pub spare_storage: Option<HostMemory>,
    pub listener: Option<closure::Listener>,
}

/// Takes a command's error in place of its queue.
pub trait FailureHandler: Send + Sync {
    /// It is called before the command counts as finished, on any thread.
    fn failed(&self, error: Error);
}

/// It is given the closure, and the native queue that its command has joined, if it has.
pub(crate) type NativeTask = Box<dyn Fn(*mut u8, Option<Handle>) -> Result<()> + Send + Sync>;

/// What a command does.
#[derive(Default)]
#[allow(clippy::large_enum_variant, reason = "it is boxed, and kernels are the common case")]
pub(crate) enum Action {
    #[default]
    Nothing,
    Kernel(kernel::KernelRun),
    /// Host code, which is given the closure if there is one.
    Task(Box<dyn FnOnce(*mut u8) -> Result<()> + Send>),
    /// The same, if it can be called many times.
    Routine(Box<dyn Fn(*mut u8) -> Result<()> + Send + Sync>),
    /// Host code that puts work into the stream, and does not wait for it.
    Native(NativeTask),
    Memory(Vec<memory::MemoryOp>),
    /// Some nodes of an executable graph.
    Replay(Arc<Replay>),
    /// Copies this many bytes from the second of its buffers to the first, for coherence.
    Transfer(usize),
}

impl Work {
    pub fn new(action: Action) -> Box<Self> {
        Box::new(Self { action, ..Self::default() })
    }

    /// Lets go of everything but a kernel's code and a small closure's bare storage.
    pub fn release(&mut self) {
        if let Some(closure) = &mut self.closure {
            closure.destroy();
            self.spare_storage = self.closure.take().and_then(closure::Closure::into_spare);
        }
        match &mut self.action {
            Action::Kernel(kernel) => kernel.release(),
            action => *action = Action::Nothing,
        }
        // Most are empty, and clearing costs a call.
        if !self.buffers.is_empty() {
            self.buffers.clear();
        }
        if !self.outputs.is_empty() || !self.kept.is_empty() {
            self.outputs.clear();
            self.kept.clear();
        }
        self.failure_handler = None;
        self.lease = None;
        self.started = None;
        self.short_copy = None;
    }

    pub fn closure_address(&self) -> *mut u8 {
        self.closure.as_ref().map_or(std::ptr::null_mut(), closure::Closure::as_ptr)
    }

    pub fn prefetch_closure(&self) {
        self.closure
            .iter()
            .flat_map(|closure| closure.bytes().first())
            .for_each(falx_base::sync::prefetch);
    }

    pub fn run_routine(&self) -> Result<()> {
        let Action::Routine(routine) = &self.action else { unreachable!("a task has a task") };
        routine(self.closure_address())
    }

    /// What times it for tuning, if anything does.
    pub fn probe(&self) -> Option<&Probe> {
        if let Action::Kernel(kernel) = &self.action { kernel.probe.as_deref() } else { None }
    }

    /// Whether other commands must wait for it to finish, even those of its own stream.
    #[inline]
    pub fn ends_on_host(&self) -> bool {
        self.short_copy.as_ref().is_some_and(|copy| copy.ends_on_host())
    }

    /// Has a stream of `device` take its action, if that is a short download of USM, and says whether.
    pub fn download_in_stream(&mut self, device: &Device) -> bool {
        use memory::{Area, Base::Address, MemoryOp::Copy};
        if let Action::Memory(ops) = &self.action
            && let [Copy { target: Area(target, region), source }] = ops[..]
            && let (Address(to), Address(from), 1, 1) =
                (target.base, source.base, region.rows, region.slices)
        {
            let ends = [to + target.offset, from + source.offset];
            self.short_copy = ShortCopy::download(device, ends, region.row_bytes);
        }
        self.short_copy.is_some()
    }

    /// Whether it owns some of the memory that it uses.
    pub fn keeps_objects(&self) -> bool {
        !self.kept.is_empty()
    }

    /// Says in an error which kernel it is about, if there is just one.
    pub fn name_in(&self, error: Error) -> Error {
        match &self.action {
            Action::Kernel(kernel) => error.during(format_args!("in kernel `{}`", kernel.name())),
            _ => error,
        }
    }
}

/// A buffer, as far as running a command needs one. Commands keep its memory alive through this.
pub(crate) trait Backing: Send + Sync {
    /// Fails if a transfer has failed, after which nothing may rely on the contents.
    fn check_intact(&self) -> Result<()>;

    /// Notes that a transfer has failed.
    fn damage(&self, error: &Error);

    /// Locks or unlocks the mutex that guards the user's memory, if there is one.
    fn set_locked(&self, locked: bool);
}

/// Some bytes of a buffer in one of its memories.
pub(crate) struct Bound {
    pub storage: Arc<dyn Backing>,
    /// Whether that is the user's memory.
    pub is_users: bool,
    pub device_memory: Option<Arc<Pooled>>,
    /// The offset into the device's memory, or else the address on the host.
    pub position: usize,
}

impl Bound {
    pub fn place(&self, offset: usize) -> Place<'_> {
        match &self.device_memory {
            Some(allocation) => Place::Memory(&*allocation.memory, self.position + offset),
            None => Place::Address(self.position + offset),
        }
    }
}
