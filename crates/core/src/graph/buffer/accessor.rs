//! Accessors.

use super::{Access, Buffer, DeviceMemory, Owner, Part, Side, Storage};
use crate::device::MIN_ALIGN;
use crate::device::context::Context;
use crate::device::error::{Errc, Result, ensure};
use crate::exec::memory::{Area, Base, Spot};
use crate::graph::submit::Hold;
use falx_hal::Region;
use std::ops::Range;
use std::sync::{Arc, OnceLock, Weak};

/// What an accessor does to the data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessMode {
    /// It only reads.
    Read,
    /// It writes, and may read.
    Write,
    /// It writes, and the old contents of its part are not needed.
    Overwrite,
}

/// Where an accessor is used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// In a kernel or an explicit copy.
    Device,
    /// In a host task.
    HostTask,
    /// On the calling thread, from now until it is dropped.
    Host,
}

/// Access to a part of a buffer. As SYCL says, commands are ordered by the whole buffer or
/// sub-buffer, whatever the part.
pub struct Accessor {
    /// A host accessor's. The hold goes first, because the owner may wait for what it holds back.
    held: Option<(Hold, Arc<Owner>)>,
    owner: Weak<Owner>,
    storage: Arc<Storage>,
    bytes: Range<usize>,
    range: [usize; 3],
    element_size: usize,
    part: Part,
    mode: AccessMode,
    target: Target,
    address: Option<usize>,
    /// Where host tasks find the buffer, if it is for a device and one has required it.
    task_address: OnceLock<usize>,
}

impl Accessor {
    /// Announces a copy of it, whose data pointer is at `field`, to the closure that is being built.
    #[inline]
    pub fn note_copy(&self, field: usize) {
        crate::exec::closure::note_accessor(std::ptr::from_ref(self).addr(), field);
    }

    /// The same for two accessors just when they may reach the same memory.
    pub(crate) fn storage_id(&self) -> usize {
        Arc::as_ptr(&self.storage).addr()
    }

    /// Whether its memory is the user's, who may have misaligned it or may reach it in other ways.
    pub(crate) fn is_adopted(&self) -> bool {
        self.storage.is_adopted.load(falx_base::sync::Ordering::Relaxed)
    }

    /// Makes an accessor to `part`, or to everything. A host accessor waits for its data.
    pub fn new(
        buffer: &Buffer,
        part: Option<Part>,
        mode: AccessMode,
        target: Target,
    ) -> Result<Arc<Self>> {
        Self::excusing(buffer, part, mode, target, Err)
    }

    /// The same, but if the wait could never end and `excuse` allows, it gives the data as it is.
    pub fn excusing(
        buffer: &Buffer,
        part: Option<Part>,
        mode: AccessMode,
        target: Target,
        excuse: fn(crate::device::error::Error) -> Result<()>,
    ) -> Result<Arc<Self>> {
        let Buffer { ref owner, range, element_size } = *buffer;
        let part = part.unwrap_or(Part { offset: [0; 3], range });
        part.check_within(range, "an accessor")?;
        let mut accessor = Self {
            held: None,
            owner: Arc::downgrade(owner),
            storage: owner.storage.clone(),
            bytes: owner.bytes.clone(),
            range,
            element_size,
            part,
            mode,
            target,
            address: None,
            task_address: OnceLock::new(),
        };
        match target {
            Target::Device => {}
            Target::HostTask => accessor.address = Some(owner.storage.pin()? + owner.bytes.start),
            Target::Host => {
                let is_live = |session: &Weak<()>| session.strong_count() > 0;
                ensure!(
                    !owner.storage.state.lock().recordings.iter().any(is_live),
                    Invalid,
                    "this buffer is used in a graph that is being recorded; call `end_recording` \
                     before making a host_accessor"
                );
                let side =
                    if owner.storage.is_shared_with_user() { Side::User } else { Side::Host };
                let (hold, address, waited) = accessor.access(Side::Host).acquire(side)?;

                waited.map_err(|never| never.explain()).or_else(excuse)?;
                (accessor.held, accessor.address) = (Some((hold, owner.clone())), Some(address));
            }
        }
        Ok(Arc::new(accessor))
    }

    /// The host address of the buffer's first element, unless the accessor is for a device.
    pub fn address(&self) -> Option<usize> {
        self.address
    }

    /// The same for a device's accessor in a host task. The task's closure need not hold it, so
    /// there may be no field that the address could be written to.
    pub fn task_address(&self) -> Option<usize> {
        self.task_address.get().copied()
    }

    pub(crate) fn pin_for_task(&self) -> Result<()> {
        if self.target == Target::Device {
            _ = self.task_address.set(self.storage.pin()? + self.bytes.start);
        }
        Ok(())
    }

    /// The size of an element in bytes.
    pub fn element_size(&self) -> usize {
        self.element_size
    }

    /// Its buffer's memories that a back end's API can take, and which of their bytes it is for.
    pub(crate) fn native_memories(&self) -> (Vec<DeviceMemory>, Range<usize>) {
        (self.storage.native_memories(), self.bytes.clone())
    }

    /// Whether it shares its buffer, or a part of that, with `other`.
    pub(crate) fn has_storage_of(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.storage, &other.storage)
    }

    /// The buffer's owner, if a command in `context` may require this accessor.
    pub(crate) fn owner_for(&self, context: &Arc<Context>) -> Result<Arc<Owner>> {
        ensure!(self.target != Target::Host, Invalid, "a command cannot require a host_accessor");
        let allowed = self.storage.bound_context.as_ref().is_none_or(|bound| bound.admits(context));
        ensure!(
            allowed,
            Invalid,
            "this buffer is bound to another context by `property::buffer::context_bound`"
        );
        self.owner
            .upgrade()
            .ok_or_else(|| Errc::Invalid.because("this accessor's buffer has been destroyed"))
    }

    /// Its [`Accessor::storage_id`], and the start and the end of the bytes that order its commands.
    pub(crate) fn extent(&self) -> (usize, usize, usize) {
        (self.storage_id(), self.bytes.start, self.bytes.end)
    }

    pub(crate) fn has_write_back(&self) -> bool {
        self.owner.upgrade().is_some_and(|owner| owner.has_write_back())
    }

    /// Refuses host accessors to its buffer for as long as `session` lives.
    pub(crate) fn note_recording(&self, session: &Weak<()>) {
        let recordings = &mut self.storage.state.lock().recordings;
        recordings.retain(|other| other.strong_count() > 0 && !other.ptr_eq(session));
        recordings.push(session.clone());
    }

    pub(crate) fn check_for_kernel(&self) -> Result<()> {
        ensure!(
            self.bytes.start.is_multiple_of(MIN_ALIGN),
            Invalid,
            "a kernel cannot use a sub-buffer that starts at byte {}, which is not a multiple of \
             {MIN_ALIGN}; see `mem_base_addr_align`, or use a ranged accessor instead",
            self.bytes.start
        );
        Ok(())
    }

    /// Its use of the buffer by a command on `side`.
    pub(crate) fn access(&self, side: Side) -> Access<'_> {
        // Updating the host only reads, whatever the accessor could do.
        let mode = if side == Side::User { AccessMode::Read } else { self.mode };
        Access {
            storage: &self.storage,
            bytes: self.bytes.clone(),
            write: mode != AccessMode::Read,
            discard: mode == AccessMode::Overwrite && self.part.range == self.range,
            pinned: self.target == Target::HostTask
                || side == Side::Host && self.task_address.get().is_some(),
        }
    }

    /// What it covers, in a buffer whose first element is at `base`.
    pub(crate) fn area(&self, base: Base) -> Area {
        // Dimensions in which the whole buffer has one element would only cut rows short.
        let (mut whole, mut part) = (self.range, self.part.range);
        for _ in 0..2 {
            if whole[2] == 1 {
                whole.rotate_right(1);
                part.rotate_right(1);
            }
        }
        let row_pitch = whole[2] * self.element_size;
        let offset = self.part.start(self.range) * self.element_size;
        let region =
            Region { row_bytes: part[2] * self.element_size, rows: part[1], slices: part[0] };
        Area(Spot { base, offset, row_pitch, slice_pitch: row_pitch * whole[1] }, region)
            .simplified()
    }
}
