//! Unified shared memory, and the order of its uses.

use crate::error::ensure;
use crate::failure::lock;
use crate::submission::Submission;
use crate::{Device, ErrorKind, Queue, Result, Usm};
use falx_core::buffer::AccessMode;
use falx_core::command::{Command, Status, UsmOp};
use falx_core::usm;
use falx_hal::MemoryKind;
use smallvec::SmallVec;
use std::sync::{Arc, Mutex};
use std::{alloc::Layout, ptr};

/// An allocation of USM.
pub(crate) struct Unified {
    address: usize,
    pub users: Users,
    pub kind: Usm,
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

    /// Copies to or from this memory, and waits. The caller has waited for its other users, so the
    /// copy has nothing to wait for, and is sure to have ended when this returns.
    ///
    /// # Safety
    ///
    /// Both sides must be valid for `size` bytes.
    pub unsafe fn copy_now(&self, target: *mut u8, source: *const u8, size: usize) -> Result<()> {
        let (target, source) = (target.expose_provenance(), source.expose_provenance());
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

    pub fn wait(&self, mode: AccessMode) -> Result<()> {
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
