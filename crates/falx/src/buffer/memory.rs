//! The two kinds of memory behind a buffer.

use crate::error::ensure;
use crate::failure::lock;
use crate::submission::Submission;
use crate::{Device, ErrorKind, Queue, Result, Usm};
use falx_core::buffer::{self, AccessMode, Accessor, BufferDesc, Target};
use falx_core::command::{Command, Status, UsmOp};
use falx_core::{Object, usm};
use falx_hal::MemoryKind;
use smallvec::SmallVec;
use std::sync::{Arc, Mutex};
use std::{alloc::Layout, ffi::c_void, ptr};

pub(crate) enum Memory {
    Managed(Managed),
    Unified(Arc<Unified>),
}

impl Memory {
    /// Waits until the host may read, or write, and gives the address. The borrow of the buffer keeps
    /// conflicting commands from being submitted, so nothing needs to be held or released.
    pub fn on_host(&self, mode: AccessMode) -> Result<*mut u8> {
        match self {
            Self::Managed(managed) => {
                let address = Accessor::new(&managed.buffer, None, mode, Target::Host)?.address();
                Ok(ptr::with_exposed_provenance_mut(address.expect("the host has an address")))
            }
            Self::Unified(unified) => {
                unified.check_host_can_reach()?;
                unified.settle(mode != AccessMode::Read).map(|()| unified.as_ptr())
            }
        }
    }

    /// The memory, if only its device can reach it.
    pub fn out_of_reach(&self) -> Option<&Unified> {
        match self {
            Self::Unified(unified) if unified.kind == Usm::Device => Some(unified),
            _ => None,
        }
    }
}

/// Memory that the runtime moves to where it is needed, and orders the commands of.
pub(crate) struct Managed {
    buffer: buffer::Buffer,
    /// For reading, for writing, and for writing all of it anew.
    accessors: [Arc<Accessor>; 3],
}

impl Managed {
    pub fn new(length: usize, element: Layout) -> Result<Self> {
        let (element_size, element_align) = (element.size(), element.align());
        let range = [length, 1, 1];
        let desc = BufferDesc { range, element_size, element_align, ..BufferDesc::default() };
        // SAFETY: it has no host memory of the user's.
        let buffer = unsafe { buffer::Buffer::new(desc)? };
        let accessor = |mode| Accessor::new(&buffer, None, mode, Target::Device);
        let [read, write] = [accessor(AccessMode::Read)?, accessor(AccessMode::Write)?];
        Ok(Self { accessors: [read, write, accessor(AccessMode::Overwrite)?], buffer })
    }

    pub fn accessor(&self, writes: bool) -> &Arc<Accessor> {
        &self.accessors[usize::from(writes)]
    }

    pub fn overwriter(&self) -> &Arc<Accessor> {
        &self.accessors[2]
    }
}

/// An allocation of USM, with the commands that may still be using it.
pub(crate) struct Unified {
    pub address: usize,
    kind: Usm,
    queue: Queue,
    users: Mutex<Users>,
}

#[derive(Default)]
struct Users {
    writer: Option<Arc<Command>>,
    readers: Vec<Arc<Command>>,
}

impl Unified {
    pub fn new(queue: &Queue, kind: Usm, layout: Layout) -> Result<Arc<Self>> {
        let (core, size) = (&queue.shared.core, layout.size().max(1));
        let memory_kind = match kind {
            Usm::Device => MemoryKind::Device,
            Usm::Host => MemoryKind::Host,
            Usm::Shared => MemoryKind::Shared,
        };
        let queue = queue.shared.aside()?.clone();
        let address =
            usm::allocate(core.context(), Some(core.device), memory_kind, size, layout.align())?;
        let address = address.ok_or_else(|| {
            let device = queue.device();
            ErrorKind::OutOfMemory.because(format!("cannot allocate {size} bytes for {device}"))
        })?;
        Ok(Arc::new(Self { address, kind, queue, users: Mutex::default() }))
    }

    pub fn as_ptr(&self) -> *mut u8 {
        ptr::with_exposed_provenance_mut(self.address)
    }

    pub fn check_is_on(&self, device: Device) -> Result<()> {
        let own = self.queue.device();
        ensure!(
            own == device || device.0.info.is_host && self.kind == Usm::Host,
            Invalid,
            "this unified memory belongs to {own}, so {device} cannot use it; a buffer that is not \
             USM moves between devices"
        );
        Ok(())
    }

    pub fn check_host_can_reach(&self) -> Result<()> {
        ensure!(
            self.kind != Usm::Device,
            Invalid,
            "the host cannot reach `Usm::Device` memory; use `to_vec`, `copy_to_slice` or \
             `copy_from_slice`, or another kind of buffer"
        );
        Ok(())
    }

    /// The commands that a new use must follow.
    pub fn conflicts(&self, writes: bool) -> SmallVec<[Arc<Command>; 2]> {
        let users = lock(&self.users);
        users.writer.iter().chain(users.readers.iter().filter(|_| writes)).cloned().collect()
    }

    pub fn note(&self, command: &Arc<Command>, writes: bool) {
        let mut users = lock(&self.users);
        if writes {
            users.readers.clear();
            users.writer = Some(command.clone());
            return;
        }
        users.readers.push(command.clone());
        if users.readers.len() == users.readers.capacity() {
            // Asking for a status may end commands, and run the user's code.
            let readers = users.readers.clone();
            drop(users);
            let ended: Vec<_> =
                readers.iter().map(|old| old.status() == Status::Complete).collect();
            let mut ended = readers.iter().zip(ended);
            let mut users = lock(&self.users);
            users.readers.retain(|old| {
                !ended.next().is_some_and(|(seen, ended)| ended && Arc::ptr_eq(seen, old))
            });
            let length = users.readers.len();
            users.readers.reserve(length + 1);
        }
    }

    fn settle(&self, writes: bool) -> Result<()> {
        Ok(self.conflicts(writes).iter().try_for_each(Command::wait)?)
    }

    /// Keeps the memory allocated for as long as the object lives.
    pub fn keeper(self: &Arc<Self>) -> Object {
        unsafe extern "C" fn release(unified: *mut c_void) {
            // SAFETY: `keeper` gave up this reference.
            drop(unsafe { Arc::from_raw(unified.cast::<Unified>()) });
        }
        // SAFETY: any thread may drop it.
        unsafe { Object::new(Arc::into_raw(self.clone()).cast_mut().cast(), Some(release), None) }
    }

    /// Copies to or from this memory. It waits for other commands first, so that the copy has nothing
    /// to wait for, and is sure to have ended when this returns.
    ///
    /// # Safety
    ///
    /// The other side must be valid for `size` bytes.
    pub unsafe fn copy_now(&self, target: usize, source: usize, size: usize) -> Result<()> {
        self.settle(target == self.address)?;
        let mut submission = Submission::new(&self.queue);
        // SAFETY: the caller promises this until the call returns.
        unsafe { submission.group.usm_op(UsmOp::Copy { target, source, size })? };
        submission.submit()?.wait()
    }
}

impl Drop for Unified {
    fn drop(&mut self) {
        _ = usm::free(self.address);
    }
}
