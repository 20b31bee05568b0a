//! Buffers.

use super::{Class, Handle, Reference};
use crate::buffer::{Buffer, BufferDesc};
use crate::command::Command;
use crate::platform::{Allocation, Backend, Device, Owned};
use crate::{Context, Result};
use falx_hal::native::AdoptedBuffer;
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

/// The memories that a buffer has been given so far on a back end's devices.
pub fn buffer_handles(backend: &Backend, buffer: &Buffer) -> Result<Vec<Reference>> {
    let (memories, bytes) = buffer.device_memories();
    let memories = memories.iter().filter(|(device, _)| std::ptr::eq(device.backend, backend));
    memories.map(|(device, allocation)| part_of(device, allocation, bytes.clone())).collect()
}

pub(super) fn part_of(
    device: &'static Device,
    allocation: &Allocation,
    bytes: Range<usize>,
) -> Result<Reference> {
    let handle = device.native(|native| native.buffer(&*allocation.memory, bytes))?;
    Ok(Reference { device, class: Class::Buffer, handle })
}
