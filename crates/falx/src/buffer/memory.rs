//! The memory behind a buffer, and the part of it that a view reaches.

use super::unified::Unified;
use crate::outcome::Writers;
use crate::submission::object;
use crate::{Result, Usm};
use falx_core::buffer::{self, AccessMode, Accessor, BufferDesc, HostData, Part, Target};
use falx_image::abi::MEMORY_ALIGN;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{alloc::Layout, any::Any, ops::Range, ptr};

/// What a buffer holds. Views, commands and graphs share it.
pub(crate) struct Memory {
    kind: Kind,
    pub writers: Writers,
    /// Whether the user still has the buffer.
    is_owned: AtomicBool,
}

pub(crate) enum Kind {
    Managed(Managed),
    Unified(Unified),
}

impl Memory {
    pub fn new(kind: Kind) -> Arc<Self> {
        Arc::new(Self { kind, writers: Writers::default(), is_owned: AtomicBool::new(true) })
    }

    pub fn is_owned(&self) -> bool {
        self.is_owned.load(Ordering::Acquire)
    }

    pub fn disown(&self) {
        self.is_owned.store(false, Ordering::Release);
    }

    pub fn unified(&self) -> Option<&Unified> {
        if let Kind::Unified(unified) = &self.kind { Some(unified) } else { None }
    }

    pub fn managed(&self) -> Option<&Managed> {
        if let Kind::Managed(managed) = &self.kind { Some(managed) } else { None }
    }
}

/// Memory that the runtime moves to where it is needed, and orders the commands of.
pub(crate) struct Managed {
    buffer: buffer::Buffer,
    size: usize,
    accessors: [Arc<Accessor>; 3],
    /// What owns the host's side, if the runtime does not.
    pub lender: Option<Arc<dyn Any + Send + Sync>>,
}

impl Managed {
    /// # Safety
    ///
    /// If `host` is given, its second part must keep so many elements at its first, for this alone.
    pub unsafe fn new(
        length: usize,
        element: Layout,
        host: Option<(*mut u8, Arc<dyn Any + Send + Sync>)>,
    ) -> Result<Self> {
        let (address, lender) = host.unzip();
        let desc = BufferDesc {
            range: [length, 1, 1],
            element_size: element.size(),
            element_align: element.align(),
            host: address.map_or(HostData::None, |at| HostData::Owned(at.expose_provenance())),
            owner: lender.clone().map(object),
            ..BufferDesc::default()
        };
        // SAFETY: the buffer's owner keeps the host's memory, which the caller leaves to it.
        let buffer = unsafe { buffer::Buffer::new(desc)? };
        Ok(Self { lender, ..Self::of(buffer, length * element.size())? })
    }

    fn of(buffer: buffer::Buffer, size: usize) -> Result<Self> {
        let accessor = |mode| Accessor::new(&buffer, None, mode, Target::Device);
        let [read, write] = [accessor(AccessMode::Read)?, accessor(AccessMode::Write)?];
        let accessors = [read, write, accessor(AccessMode::Overwrite)?];
        Ok(Self { accessors, buffer, size, lender: None })
    }

    /// A sub-buffer of some bytes, as elements of `unit` bytes. It is moved and ordered by itself.
    fn part(&self, bytes: Range<usize>, unit: usize) -> Result<Self> {
        let part = Part { offset: [bytes.start, 0, 0], range: [bytes.len(), 1, 1] };
        let part = self.buffer.reinterpret([self.size, 1, 1], 1)?.sub_buffer(part)?;
        Self::of(part.reinterpret([bytes.len() / unit, 1, 1], unit)?, bytes.len())
    }
}

/// The bytes of a memory that a buffer or a view reaches.
#[derive(Clone)]
pub(crate) struct Span {
    pub memory: Arc<Memory>,
    pub bytes: Range<usize>,
    /// Their sub-buffer, unless they are all or are unified. It starts at an aligned offset.
    part: Option<Arc<Managed>>,
    /// Whether other views may reach the rest of the memory meanwhile.
    pub is_view: bool,
}

/// Keeps commands from a span while the host works in it.
pub(crate) struct Hold {
    /// That of the span's first byte.
    pub address: *mut u8,
    _accessor: Option<Arc<Accessor>>,
}

impl Span {
    pub fn whole(memory: Arc<Memory>, size: usize) -> Self {
        Self { memory, bytes: 0..size, part: None, is_view: false }
    }

    /// A view of some of its bytes.
    pub fn view(&self, bytes: Range<usize>) -> Result<Self> {
        let (start, end) = (self.bytes.start + bytes.start, self.bytes.start + bytes.end);
        let managed = self.memory.managed().filter(|all| (start, end) != (0, all.size));
        let part = managed.map(|all| all.part(start - start % MEMORY_ALIGN..end, 1)).transpose()?;
        Ok(Self {
            memory: self.memory.clone(),
            bytes: start..end,
            part: part.map(Arc::new),
            is_view: true,
        })
    }

    /// The same as a view.
    pub fn as_view(&self) -> Self {
        Self { is_view: true, ..self.clone() }
    }

    /// Keeps only the first elements of a whole buffer.
    pub fn truncate(&mut self, length: usize, element_size: usize) -> Result<()> {
        let part =
            self.memory.managed().map(|all| all.part(0..length * element_size, element_size));
        (self.part, self.bytes) = (part.transpose()?.map(Arc::new), 0..length * element_size);
        Ok(())
    }

    /// How far its first byte is beyond the address that a command is given.
    pub fn lead(&self) -> usize {
        if self.part.is_some() { self.bytes.start % MEMORY_ALIGN } else { 0 }
    }

    fn managed(&self) -> Option<&Managed> {
        self.part.as_deref().or(self.memory.managed())
    }

    /// The accessor for a use, unless the memory is unified.
    pub fn accessor(&self, mode: AccessMode) -> Option<&Arc<Accessor>> {
        let [read, write, overwrite] = &self.managed()?.accessors;
        Some(match mode {
            AccessMode::Read => read,
            AccessMode::Write => write,
            AccessMode::Overwrite => overwrite,
        })
    }

    /// The memory, if only its device can reach it.
    pub fn out_of_reach(&self) -> Option<&Unified> {
        self.memory.unified().filter(|unified| unified.kind == Usm::Device)
    }

    /// Waits for the commands that a use by the host conflicts with. A wait that fails gives no address.
    pub fn wait(&self, mode: AccessMode) -> Result<Hold> {
        if let Some(unified) = self.memory.unified() {
            unified.users.wait(mode)?;
            return Ok(Hold {
                address: unified.as_ptr().wrapping_add(self.bytes.start),
                _accessor: None,
            });
        }
        let buffer = &self.managed().expect("it is not unified").buffer;
        let accessor = Accessor::new(buffer, None, mode, Target::Host)?;
        let address = accessor.address().expect("the host has an address") + self.lead();
        Ok(Hold { address: ptr::with_exposed_provenance_mut(address), _accessor: Some(accessor) })
    }

    /// The same, and fails if the contents are poisoned.
    pub fn hold(&self, mode: AccessMode) -> Result<Hold> {
        let hold = self.wait(mode)?;
        self.memory.writers.admit(&self.bytes, mode).map(|()| hold)
    }
}
