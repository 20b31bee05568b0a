//! Buffers and images.

use super::{Class, Handle};
use crate::device::Allocation;
use crate::device::backend::{Backend, Owned};
use crate::device::context::Context;
use crate::device::error::{Result, ensure};
use crate::device::native::Reference;
use crate::graph::buffer::{Buffer, BufferDesc, DeviceMemory};
use crate::graph::command::Command;
use falx_hal::native::{AdoptedBuffer, ImageLayout};
use std::{ops::Range, sync::Arc};

/// Makes a buffer from the user's native memory, which is ready once `available` has finished. It
/// leaves its last contents there. It has as many whole elements as fit, and gives their number.
pub unsafe fn adopt_buffer(
    context: &Context,
    handle: Handle,
    (element_size, element_align): (usize, usize),
    available: Arc<Command>,
) -> Result<(Buffer, usize)> {
    let device = context.working_device(context.devices()[0])?;
    // SAFETY: the contract.
    let AdoptedBuffer { memory, size, suits_kernels } =
        device.native(|native| unsafe { native.adopt_buffer(handle) })?;
    let allocation = Allocation { address: memory.address(), memory: Owned::new(device, memory) };
    let count = size / element_size.max(1);
    let desc =
        BufferDesc { range: [count, 1, 1], element_size, element_align, ..BufferDesc::default() };
    // SAFETY: it has no host memory.
    let buffer = unsafe { Buffer::new(desc) }?;
    buffer.adopt(device, (allocation, suits_kernels), &available);
    Ok((buffer, count))
}

/// The same for a native image, which must have so many `dimensions`. The buffer's bytes are its
/// pixels.
pub unsafe fn adopt_image(
    context: &Context,
    handle: Handle,
    dimensions: u32,
    available: Arc<Command>,
) -> Result<(Buffer, ImageLayout)> {
    let device = context.working_device(context.devices()[0])?;
    // SAFETY: the contract.
    let (memory, layout) = device.native(|native| unsafe { native.adopt_image(handle) })?;
    let allocation = Allocation { address: None, memory: Owned::new(device, memory) };
    ensure!(
        layout.dimensions == dimensions,
        Invalid,
        "the native image has {} dimensions, and not {dimensions}",
        layout.dimensions
    );
    let desc = BufferDesc { range: [layout.bytes(), 1, 1], element_size: 1, ..Default::default() };
    // SAFETY: it has no host memory.
    let buffer = unsafe { Buffer::new(desc) }?;
    buffer.set_image(layout)?;
    buffer.adopt(device, (allocation, false), &available);
    Ok((buffer, layout))
}

/// The memories that a buffer has been given so far on a back end's devices. For an image that is
/// not the user's own, it waits until each of those has a native image with the latest pixels.
pub fn buffer_handles(backend: &Backend, buffer: &Buffer) -> Result<Vec<Reference>> {
    let (memories, bytes) = buffer.native_memories(backend)?;
    memories.iter().map(|memory| part_of(memory, bytes.clone())).collect()
}

pub(super) fn part_of(memory: &DeviceMemory, bytes: Range<usize>) -> Result<Reference> {
    let &DeviceMemory { device, ref allocation, .. } = memory;
    let handle = device.native(|native| native.buffer(&*allocation.memory, bytes))?;
    Ok(Reference { device, class: Class::Buffer, handle })
}
