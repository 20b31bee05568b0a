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
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::{alloc::Layout, ffi::c_void, ptr};

/// What a buffer holds. Commands and graphs share it.
pub(crate) struct Memory {
    pub kind: Kind,
    /// Whether the user still has the buffer.
    is_owned: AtomicBool,
}

pub(crate) enum Kind {
    Managed(Managed),
    Unified(Unified),
}

/// A buffer's own reference to its memory.
pub(crate) struct Owner(Arc<Memory>);

impl Owner {
    pub fn new(kind: Kind) -> Self {
        Self(Arc::new(Memory { kind, is_owned: AtomicBool::new(true) }))
    }
}

impl std::ops::Deref for Owner {
    type Target = Arc<Memory>;

    fn deref(&self) -> &Arc<Memory> {
        &self.0
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        self.is_owned.store(false, Ordering::Release);
    }
}

impl Memory {
    pub fn is_owned(&self) -> bool {
        self.is_owned.load(Ordering::Acquire)
    }

    /// Waits until the host may read, or write, and gives the address. The borrow of the buffer keeps
    /// conflicting commands from being submitted, so nothing needs to be held or released.
    pub fn on_host(&self, mode: AccessMode) -> Result<*mut u8> {
        match &self.kind {
            Kind::Managed(managed) => {
                let address = Accessor::new(&managed.buffer, None, mode, Target::Host)?.address();
                Ok(ptr::with_exposed_provenance_mut(address.expect("the host has an address")))
            }
            Kind::Unified(unified) => {
                unified.check_host_can_reach()?;
                unified.users.wait(mode).map(|()| unified.as_ptr())
            }
        }
    }

    pub fn unified(&self) -> Option<&Unified> {
        if let Kind::Unified(unified) = &self.kind { Some(unified) } else { None }
    }

    /// The memory, if only its device can reach it.
    pub fn out_of_reach(&self) -> Option<&Unified> {
        self.unified().filter(|unified| unified.kind == Usm::Device)
    }

    /// The accessor for a use, unless the memory is unified.
    pub fn accessor(&self, mode: AccessMode) -> Option<&Arc<Accessor>> {
        let Kind::Managed(Managed { accessors: [read, write, overwrite], .. }) = &self.kind else {
            return None;
        };
        Some(match mode {
            AccessMode::Read => read,
            AccessMode::Write => write,
            AccessMode::Overwrite => overwrite,
        })
    }

    /// Keeps the memory allocated for as long as the object lives.
    pub fn keeper(self: &Arc<Self>) -> Object {
        unsafe extern "C" fn release(memory: *mut c_void) {
            // SAFETY: `keeper` gave up this reference.
            drop(unsafe { Arc::from_raw(memory.cast::<Memory>()) });
        }
        // SAFETY: any thread may drop it.
        unsafe { Object::new(Arc::into_raw(self.clone()).cast_mut().cast(), Some(release), None) }
    }
}

/// Memory that the runtime moves to where it is needed, and orders the commands of.
pub(crate) struct Managed {
    buffer: buffer::Buffer,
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
}

/// An allocation of USM.
pub(crate) struct Unified {
    pub address: usize,
    pub users: Users,
    kind: Usm,
    queue: Queue,
}

impl Unified {
    pub fn new(queue: &Queue, kind: Usm, layout: Layout) -> Result<Self> {
        let queue = queue.shared.aside()?.clone();
        let (context, device, size) =
            (queue.shared.core.context(), queue.device(), layout.size().max(1));
        let memory_kind = match kind {
            Usm::Device => MemoryKind::Device,
            Usm::Host => MemoryKind::Host,
            Usm::Shared => MemoryKind::Shared,
        };
        let address = usm::allocate(context, Some(device.0), memory_kind, size, layout.align())?;
        let address = address.ok_or_else(|| {
            ErrorKind::OutOfMemory.because(format!("cannot allocate {size} bytes for {device}"))
        })?;
        Ok(Self { address, kind, queue, users: Users::default() })
    }

    pub fn as_ptr(&self) -> *mut u8 {
        ptr::with_exposed_provenance_mut(self.address)
    }

    pub fn check_is_on(&self, device: Device) -> Result<()> {
        let own = self.queue.device();
        ensure!(
            own == device,
            Invalid,
            "this unified memory belongs to {own:?}, so {device:?} cannot use it; a buffer that is \
             not USM moves between devices"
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

    /// Copies to or from this memory. It waits for other commands first, so that the copy has nothing
    /// to wait for, and is sure to have ended when this returns.
    ///
    /// # Safety
    ///
    /// The other side must be valid for `size` bytes.
    pub unsafe fn copy_now(&self, target: usize, source: usize, size: usize) -> Result<()> {
        self.users.wait(if target == self.address {
            AccessMode::Write
        } else {
            AccessMode::Read
        })?;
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

/// The last command to write some unified memory, and those that have read it since.
#[derive(Default)]
pub(crate) struct Users(Mutex<WriterAndReaders>);

type WriterAndReaders = (Option<Arc<Command>>, Vec<Arc<Command>>);

impl Users {
    /// The commands that a new use must follow.
    pub fn conflicts(&self, mode: AccessMode) -> SmallVec<[Arc<Command>; 2]> {
        let (writer, readers) = &*lock(&self.0);
        writer.iter().chain(readers.iter().filter(|_| mode != AccessMode::Read)).cloned().collect()
    }

    fn wait(&self, mode: AccessMode) -> Result<()> {
        Ok(self.conflicts(mode).iter().try_for_each(Command::wait)?)
    }

    /// Returns whether it is time to [`Users::prune`].
    pub fn note(&self, command: &Arc<Command>, mode: AccessMode) -> bool {
        let (writer, readers) = &mut *lock(&self.0);
        if mode == AccessMode::Read {
            readers.push(command.clone());
        } else {
            readers.clear();
            *writer = Some(command.clone());
        }
        readers.len() >= 16 && readers.len() == readers.capacity()
    }

    /// Forgets the readers that have ended. Asking may end commands and run the user's wakers, so the
    /// lock is not held meanwhile.
    pub fn prune(&self) {
        let mut ended = lock(&self.0).1.clone();
        ended.retain(|reader| reader.status() == Status::Complete);
        let (mut ended, (_, readers)) = (ended.iter().peekable(), &mut *lock(&self.0));
        readers.retain(|reader| ended.next_if(|ended| Arc::ptr_eq(ended, reader)).is_none());
        readers.reserve(readers.len());
    }
}
