//! The actions of a command group that copy, fill or move memory.

use super::Group;
use crate::device::error::{Errc, Result, ensure};
use crate::device::{platform, usm};
use crate::exec::Action;
use crate::exec::memory::{Area, Base, MemoryOp};
use crate::graph::buffer::{Accessor, Side};
use crate::graph::command::Route;
use crate::graph::decision::{self, MemoryOperation, Place};
use falx_hal::{Aspect, MemoryKind};
use std::sync::Arc;

/// An operation on USM or plain host memory. Addresses are numbers, and sizes are in bytes.
#[allow(missing_docs, reason = "the fields are named for what they are")]
#[derive(Clone, Copy, Debug)]
pub enum UsmOp<'a> {
    Copy { target: usize, source: usize, size: usize },
    Fill { target: usize, pattern: &'a [u8], size: usize },
    Prefetch { address: usize, size: usize },
    Advise { address: usize, size: usize, advice: i32 },
}

/// One side of an explicit copy.
#[derive(Clone, Copy)]
pub enum CopyEnd<'a> {
    /// What an accessor covers.
    Accessor(&'a Arc<Accessor>),
    /// Contiguous memory at an address.
    Address(usize),
}

impl Group<'_> {
    /// Sets the action to memory operations that touch buffers and the memory at `addresses`.
    fn set_memory_ops(&mut self, ops: Vec<MemoryOp>, addresses: &[usize]) -> Result<()> {
        self.check_no_action()?;
        let Some(first) = ops.first() else {
            self.set_action(Action::Nothing, Route::Inline);
            return Ok(());
        };
        let size: usize = ops.iter().map(MemoryOp::bytes).sum();

        let device = self.queue.device;
        let (mut reachable, mut target_is_own) = (0, false);
        for &address in addresses {
            ensure!(
                address != 0,
                Invalid,
                "a memory operation on {size} bytes was given a null pointer"
            );
            let Some(found) = usm::find_any(
                None,
                [device].into_iter().chain(platform::open_devices_beside(device)),
                address,
            ) else {
                continue;
            };
            let room = found.end - address;
            ensure!(
                size <= room,
                Invalid,
                "a memory operation on {size} bytes runs past the end of the USM allocation at {address:#x}, which has {room} left"
            );
            let same_platform = std::ptr::eq(found.device.platform(), device.platform());
            ensure!(
                same_platform
                    || found.device.info.uses_host_memory
                    || found.kind != MemoryKind::Device,
                Invalid,
                "the memory at {address:#x} is on {}, which a queue for {} cannot reach; copy it through the host",
                found.device.info.name,
                device.info.name
            );
            reachable += usize::from(same_platform);
            target_is_own |= address == addresses[0]
                && found.device == device
                && found.kind == MemoryKind::Device;
        }

        let has_buffer =
            matches!(first, MemoryOp::Copy { .. }) && addresses.len() < 2 || addresses.is_empty();
        // The source is then read ahead of earlier kernels, and of a graph's replay.
        let is_small_upload = target_is_own
            && (ops.len(), addresses.len(), reachable) == (1, 2, 1)
            && !device.info.aspects.has(Aspect::UsmSystemAllocations)
            && !self.queue.is_recording()
            && self.capture.is_none()
            && device.call(|adapter| Ok(adapter.uploads_at_once(size))).is_ok_and(|does| does);
        // A processor's driver copies such memory as its own, in a stream and without waiting.
        let owns_plain_memory =
            device.info.has_few_threads() && device.info.aspects.has(Aspect::UsmSystemAllocations);
        let operation = MemoryOperation {
            is_hint: matches!(first, MemoryOp::Prefetch { .. } | MemoryOp::Advise { .. }),
            device_uses_host_memory: device.info.uses_host_memory,
            touches_device_memory: has_buffer || reachable > 0,
            touches_plain_memory: reachable < addresses.len()
                && !is_small_upload
                && !owns_plain_memory,
        };
        let route = match decision::place(operation) {
            Place::Nowhere => {
                self.set_action(Action::Nothing, Route::Inline);
                return Ok(());
            }
            Place::Executor => self.queue.route(),
            Place::TaskPoolWithDriver => Route::Blocking(Some(device)),
            Place::TaskPool => Route::Blocking(None),
        };
        self.set_action(Action::Memory(ops), route);
        Ok(())
    }

    /// Sets the action to an operation on USM or plain host memory.
    ///
    /// # Safety
    ///
    /// That memory must stay valid until the command ends.
    pub unsafe fn usm_op(&mut self, op: UsmOp<'_>) -> Result<()> {
        let area = |address, size| Area::contiguous(Base::Address(address), 0, size);
        match op {
            UsmOp::Fill { size: 0, .. }
            | UsmOp::Prefetch { size: 0, .. }
            | UsmOp::Advise { size: 0, .. } => self.set_memory_ops(Vec::new(), &[]),
            UsmOp::Copy { target, source, size } => self
                .set_memory_ops(area(source, size).copy_to(area(target, size)), &[target, source]),
            UsmOp::Fill { target, pattern, size } => {
                ensure!(
                    size.is_multiple_of(pattern.len()),
                    Invalid,
                    "a fill of {size} bytes is not a whole number of patterns"
                );
                self.set_memory_ops(
                    vec![MemoryOp::Fill { target: area(target, size), pattern: pattern.into() }],
                    &[target],
                )
            }
            UsmOp::Prefetch { address, size } => {
                self.set_memory_ops(vec![MemoryOp::Prefetch { address, size }], &[address])
            }
            UsmOp::Advise { address, size, advice } => {
                self.set_memory_ops(vec![MemoryOp::Advise { address, size, advice }], &[address])
            }
        }
    }

    fn area_of(&mut self, accessor: &Arc<Accessor>) -> Result<Area> {
        Ok(accessor.area(Base::Buffer(self.require(accessor)?)))
    }

    /// Sets the action to a copy of all that the source accessor covers, or of enough to fill the
    /// target accessor.
    ///
    /// # Safety
    ///
    /// Memory that is given by address must be that large, and stay valid until the command ends.
    pub unsafe fn copy(&mut self, target: CopyEnd<'_>, source: CopyEnd<'_>) -> Result<()> {
        let like =
            |address, other: Area| Area::contiguous(Base::Address(address), 0, other.1.bytes());
        match (target, source) {
            (CopyEnd::Accessor(target), CopyEnd::Accessor(source)) => {
                let (target, source) = (self.area_of(target)?, self.area_of(source)?);
                let (room, size) = (target.1.bytes(), source.1.bytes());
                ensure!(
                    size <= room,
                    Invalid,
                    "cannot copy {size} bytes into an accessor that covers {room}"
                );
                self.set_memory_ops(source.copy_to(target), &[])
            }
            (CopyEnd::Accessor(target), CopyEnd::Address(source)) => {
                let target = self.area_of(target)?;
                self.set_memory_ops(like(source, target).copy_to(target), &[source])
            }
            (CopyEnd::Address(target), CopyEnd::Accessor(source)) => {
                let source = self.area_of(source)?;
                self.set_memory_ops(source.copy_to(like(target, source)), &[target])
            }
            _ => Err(Errc::Invalid.because("an explicit copy needs an accessor to give its size")),
        }
    }

    /// Sets the action to filling what an accessor covers with one element.
    pub fn fill(&mut self, accessor: &Arc<Accessor>, element: &[u8]) -> Result<()> {
        ensure!(
            element.len() == accessor.element_size(),
            Invalid,
            "the value is not an element of the buffer"
        );
        let target = self.area_of(accessor)?;
        let op =
            (target.1.bytes() != 0).then(|| MemoryOp::Fill { target, pattern: element.into() });
        self.set_memory_ops(op.into_iter().collect(), &[])
    }

    /// Sets the action to bringing the host memory of an accessor's buffer up to date.
    pub fn update_host(&mut self, accessor: &Arc<Accessor>) -> Result<()> {
        self.check_no_action()?;
        self.require(accessor)?;
        self.set_action(Action::Nothing, Route::Inline);
        self.side = Side::User;
        Ok(())
    }
}
