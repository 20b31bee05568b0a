//! Finds the memory that an address is meant to be in, and whether it is.

use super::allocations;
use super::allocations::Block;
use super::launch::{CapturedAccessor, Captures, Launch};
use super::report::{Fault, Location};
use super::shadow::{CHUNK_BYTES, Chunk, PAGE_BYTES, Shadow};
use crate::exec::memory::Area;
use falx_image::stepwise::{ANY_LOCAL, Shortcut};
use std::{ops::Range, sync::Arc};

/// Addresses that are within bounds for some origins.
#[derive(Clone, Copy, Default)]
pub struct Window {
    first_origin: usize,
    origins: usize,
    start: usize,
    size: usize,
    /// Their shadow, unless they cannot be part of a race, or are not the runtime's.
    pub chunk: Option<&'static Chunk>,
    pub is_local: bool,
}

impl Window {
    /// The same for a kernel's own use, in accesses of `1 << class` bytes.
    pub fn shortcut(&self, class: usize, writes: bool) -> Shortcut {
        let start = self.start.next_multiple_of(1 << class);
        let count = (self.start + self.size).saturating_sub(start) >> class;
        let directory =
            |writes| self.chunk.map_or(0, |chunk| chunk.directory(class, writes, self.start));
        Shortcut {
            first_origin: self.first_origin,
            origins: self.origins,
            start,
            global_count: if self.is_local { 0 } else { count },
            local_count: if self.is_local { count } else { 0 },
            directory: directory(writes),
            reads: directory(false),
        }
    }

    #[inline(always)]
    pub fn admits(&self, origin: usize, address: usize, size: usize) -> bool {
        let offset = address.wrapping_sub(self.start);
        (origin.wrapping_sub(self.first_origin) < self.origins)
            & (offset.saturating_add(size) <= self.size)
    }
}

/// Memory with bounds.
enum Owner<'a> {
    /// With its buffer's address.
    Accessor(&'a CapturedAccessor, usize),
    /// With its index, if it is an accessor.
    Local(Option<usize>, Range<usize>),
    Usm(Block),
}

impl Owner<'_> {
    /// From its first byte to its last.
    fn span(&self) -> Range<usize> {
        match self {
            Self::Accessor(CapturedAccessor { area: Area(spot, region), .. }, base) => {
                let rows = (region.rows * region.slices).saturating_sub(1);
                let last = if region.bytes() == 0 {
                    spot.offset
                } else {
                    spot.row(*region, rows) + region.row_bytes
                };
                base + spot.offset..base + last
            }
            Self::Local(_, bytes) => bytes.clone(),
            Self::Usm(block) => block.start..block.end,
        }
    }

    /// The stretch without gaps that holds an address.
    fn stretch(&self, address: usize) -> Option<Range<usize>> {
        let span = Some(self.span()).filter(|span| span.contains(&address))?;
        let Self::Accessor(CapturedAccessor { area: Area(spot, region), .. }, _) = self else {
            return Some(span);
        };
        let in_slice = (address - span.start) % spot.slice_pitch;
        let (row, start) = (in_slice / spot.row_pitch, address - in_slice % spot.row_pitch);
        (row < region.rows).then_some(start..start + region.row_bytes)
    }

    fn locate(&self, address: usize) -> Location {
        let (name, start) = match self {
            Self::Accessor(CapturedAccessor { number, area, .. }, base) => {
                let (bytes, span) = (area.1.bytes(), self.span());
                let name = match area.0.offset {
                    0 if span.len() == bytes => format!("accessor #{number} ({bytes} bytes)"),
                    first => format!(
                        "the buffer of accessor #{number} ({bytes} bytes between {first} and {})",
                        span.end - base
                    ),
                };
                (name, *base)
            }
            Self::Local(None, bytes) => (
                format!("local objects of group_local_memory ({} bytes)", bytes.len()),
                bytes.start,
            ),
            Self::Local(Some(index), bytes) => {
                (format!("local accessor #{} ({} bytes)", index + 1, bytes.len()), bytes.start)
            }
            Self::Usm(block) => return block.locate(address),
        };
        Location { name, offset: address.wrapping_sub(start) as isize }
    }
}

/// The memory that one thread's work-items can reach.
pub struct Memory {
    launch: Arc<Launch>,
    closure: usize,
    local: usize,
}

impl Memory {
    pub fn new(launch: Arc<Launch>, closure: usize, local: usize) -> Self {
        Self { launch, closure, local }
    }

    /// The pointer at an address, if that is in the closure.
    fn captured(&self, field: usize) -> Option<usize> {
        let size = self.launch.code.program.kernel.closure_size as usize;
        let is_inside = field.checked_sub(self.closure).is_some_and(|offset| offset < size);
        // SAFETY: the closure outlives the launch, and a pointer that starts in it ends in it.
        is_inside
            .then(|| unsafe { std::ptr::with_exposed_provenance::<usize>(field).read_unaligned() })
    }

    fn accessors(&self) -> impl Iterator<Item = (usize, Owner<'_>)> {
        self.launch.captures.accessors.iter().filter_map(|accessor| {
            let field = self.closure + accessor.field;
            Some((field, Owner::Accessor(accessor, self.captured(field)?)))
        })
    }

    fn locals(&self) -> impl Iterator<Item = Owner<'_>> {
        let Captures { locals, group_memory, .. } = &self.launch.captures;
        let start = self.local + group_memory;
        let place = move |(index, own): (_, &Range<usize>)| {
            Owner::Local(Some(index), start + own.start..start + own.end)
        };
        let objects = (*group_memory != 0).then_some(Owner::Local(None, self.local..start));
        locals.iter().enumerate().map(place).chain(objects)
    }

    /// What an address belongs to, going by its origin where that tells.
    fn owner(&self, origin: usize, address: usize) -> Option<Owner<'_>> {
        if let Some((_, accessor)) = self.accessors().find(|(field, _)| *field == origin) {
            return Some(accessor);
        }
        let distance = |owner: &Owner| match owner.span() {
            _ if owner.stretch(address).is_some_and(|own| own.contains(&address)) => 0,
            span => 1 + span.start.abs_diff(address).min(span.end.abs_diff(address)),
        };
        if origin == ANY_LOCAL {
            return self.locals().min_by_key(distance);
        }
        // A pointer that has been through memory may be into any accessor of its buffer, or just
        // past the end of one.
        let around = |pointer: usize| {
            let is_in_buffer = |owner: &Owner| match owner {
                Owner::Accessor(_, base) => (*base..=owner.span().end).contains(&pointer),
                _ => (owner.span().start..=owner.span().end).contains(&pointer),
            };
            let accessors = self.accessors().map(|(_, accessor)| accessor);
            let usm = allocations::around(pointer).map(Owner::Usm);
            usm.into_iter()
                .chain(accessors)
                .chain(self.locals())
                .filter(is_in_buffer)
                .min_by_key(distance)
        };
        let local = self.locals().filter(|own| own.span().start == origin).min_by_key(distance);
        let holder = || around(address).filter(|owner| distance(owner) == 0);
        local.or_else(|| around(self.captured(origin).unwrap_or(origin))).or_else(holder)
    }

    pub fn describe(&self, origin: usize, address: usize) -> Location {
        self.owner(origin, address)
            .map_or_else(|| Location::unknown(address), |owner| owner.locate(address))
    }

    /// The window around some bytes of one page.
    #[cold]
    pub fn window(
        &self,
        origin: usize,
        address: usize,
        size: usize,
        local: &Shadow,
    ) -> Result<Window, Fault> {
        let window = |origins: Range<usize>, bytes: Range<usize>, chunk, is_local| Window {
            first_origin: origins.start,
            origins: origins.len(),
            start: bytes.start,
            size: bytes.len(),
            chunk,
            is_local,
        };
        let exact = origin..origin.saturating_add(1);
        let Some(owner) = self.owner(origin, address) else {
            let page = address - address % PAGE_BYTES;
            let is_null = page == 0 || self.captured(origin) == Some(0);
            let plain = window(exact, page..page.saturating_add(PAGE_BYTES), None, false);
            return if is_null { Err(Fault::Null(address)) } else { Ok(plain) };
        };
        if let Owner::Usm(Block { is_freed: true, .. }) = owner {
            return Err(Fault::Freed(owner.locate(address)));
        }
        let stretch = owner.stretch(address).filter(|stretch| address + size <= stretch.end);
        let stretch = stretch.ok_or_else(|| Fault::Outside(owner.locate(address)))?;

        let chunk_start = address - address % CHUNK_BYTES;
        let bytes = stretch.start.max(chunk_start)..stretch.end.min(chunk_start + CHUNK_BYTES);
        let global = || Some(self.launch.shadow.chunk(address));
        Ok(match owner {
            Owner::Local(..) => window(exact, bytes, Some(local.chunk(address)), true),
            Owner::Accessor(own, _) => {
                window(exact, bytes, own.is_written.then(global).flatten(), false)
            }
            Owner::Usm(_) if stretch.contains(&origin) => window(stretch, bytes, global(), false),
            Owner::Usm(_) => window(exact, bytes, global(), false),
        })
    }
}
