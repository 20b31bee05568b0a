//! The bytes that a finished command has touched.

use super::allocations;
use super::allocations::Block;
use super::launch::Launch;
use super::report::Access;
use super::shadow::{PAGE_BYTES, Planes};
use crate::exec::memory::{Area, Base, MemoryOp, Spot};
use falx_base::sync::Ordering;
use falx_image::stepwise::SiteKind;
use std::{ops::Range, sync::Arc};

pub enum Footprint {
    /// Its planes are in order of address.
    Kernel(Arc<Launch>, Planes),
    /// One side of a copy, or a fill.
    Bytes { operation: &'static str, bytes: Range<usize>, kind: SiteKind },
}

/// An access to one byte: its kind, and its cell if it is a kernel's.
type Touch = (SiteKind, u64);

impl Footprint {
    pub fn of_kernel(launch: Arc<Launch>, mut planes: Planes) -> Self {
        planes.sort_unstable_by_key(|(page, _)| *page);
        Self::Kernel(launch, planes)
    }

    /// Those of an operation's sides that are given by address. They never have gaps.
    pub fn of_memory(op: &MemoryOp) -> impl Iterator<Item = Self> {
        let side = |operation, Area(Spot { base, offset, .. }, region), kind| {
            let Base::Address(address) = base else { return None };
            Some(Self::Bytes {
                operation,
                bytes: address + offset..address + offset + region.bytes(),
                kind,
            })
        };
        let sides = match *op {
            MemoryOp::Copy { target, source } => [
                side("a copy", Area(source, target.1), SiteKind::Read),
                side("a copy", target, SiteKind::Write),
            ],
            MemoryOp::Fill { target, .. } => [side("a fill", target, SiteKind::Write), None],
            _ => [None, None],
        };
        sides.into_iter().flatten()
    }

    /// How much memory it takes.
    pub fn weight(&self) -> usize {
        let Self::Kernel(_, planes) = self else { return 0 };
        planes.iter().map(|(_, plane)| plane.bytes()).sum()
    }

    fn span(&self) -> Range<usize> {
        match self {
            Self::Kernel(_, planes) => planes
                .first()
                .zip(planes.last())
                .map_or(0..0, |(first, last)| first.0..last.0 + PAGE_BYTES),
            Self::Bytes { bytes, .. } => bytes.clone(),
        }
    }

    /// The pages in `within` that it may have touched, each with whether it wrote there.
    fn pages(&self, within: Range<usize>) -> Box<dyn Iterator<Item = (usize, bool)> + '_> {
        let span = self.span();
        let (start, end) = (within.start.max(span.start), within.end.min(span.end));
        let first = start - start % PAGE_BYTES;
        match self {
            _ if start >= end => Box::new(std::iter::empty()),
            Self::Kernel(_, planes) => {
                let [from, to] =
                    [first, end].map(|bound| planes.partition_point(|(page, _)| *page < bound));
                let pages = planes[from..to].chunk_by(|a, b| a.0 == b.0);
                Box::new(
                    pages.map(|planes| (planes[0].0, planes.iter().any(|(_, plane)| plane.writes))),
                )
            }
            Self::Bytes { kind, .. } => {
                Box::new((first..end).step_by(PAGE_BYTES).map(|page| (page, kind.writes())))
            }
        }
    }

    /// Gives a function that tells of the access to a byte of `page`: a write if there was one.
    fn on_page(&self, page: usize) -> impl Fn(usize) -> Option<Touch> {
        let planes = match self {
            Self::Kernel(_, planes) => {
                &planes[planes.partition_point(|own| own.0 < page)
                    ..planes.partition_point(|own| own.0 <= page)]
            }
            Self::Bytes { .. } => &[],
        };
        move |address| match self {
            Self::Kernel(launch, _) => {
                let cells =
                    planes.iter().map(|(_, plane)| (plane.writes, plane.at(address - page)));
                let (_, cell) = cells.filter(|&(_, cell)| cell != 0).max()?;
                Some((launch.code.kind(launch.fields.site(cell)), cell))
            }
            Self::Bytes { bytes, kind, .. } => bytes.contains(&address).then_some((*kind, 0)),
        }
    }

    fn describe(&self, (kind, cell): Touch) -> Access {
        match self {
            Self::Kernel(launch, _) => launch.access(cell),
            Self::Bytes { operation, bytes, .. } => {
                Access { who: format!("{operation} of {} bytes", bytes.len()), kind, place: None }
            }
        }
    }

    fn synchronises(&self) -> bool {
        matches!(self, Self::Kernel(launch, _) if launch.synchronises.load(Ordering::Relaxed))
    }

    /// The first access to an allocation.
    pub fn find_in(&self, block: Block) -> Option<(usize, Access)> {
        self.pages(block.start..block.end).find_map(|(page, _)| {
            let (touch, mut bytes) =
                (self.on_page(page), page.max(block.start)..block.end.min(page + PAGE_BYTES));
            bytes.find_map(|address| Some((address, self.describe(touch(address)?))))
        })
    }

    /// The first byte of USM that needs an order between the two, with the access of each.
    pub fn conflict(&self, other: &Self) -> Option<(usize, Block, [Access; 2])> {
        // Kernels that both acquire and release may be taking turns through a lock.
        if self.synchronises() && other.synchronises() {
            return None;
        }
        let is_contested = |&(page, writes): &(usize, bool)| {
            other.pages(page..page + PAGE_BYTES).any(|(_, other_writes)| writes || other_writes)
        };
        self.pages(other.span()).filter(is_contested).find_map(|(page, _)| {
            let (own, others) = (self.on_page(page), other.on_page(page));
            (page..page + PAGE_BYTES).find_map(|address| {
                let (a, b) =
                    own(address).zip(others(address)).filter(|(a, b)| a.0.conflicts_with(b.0))?;
                Some((
                    address,
                    allocations::holding(address)?,
                    [self.describe(a), other.describe(b)],
                ))
            })
        })
    }
}
