//! USM, buffers, and what stands in for USM where a device has none.

use crate::context::{Context, Mirror};
use crate::sys::{self, Address, Owned, Status};
use crate::{device::ClDevice, error::foreign, lock, query::Usm};
use falx_hal::{Error, ErrorKind, HostMemory, Memory, MemoryKind, Result};
use falx_image::spirv::Features;
use opencl_sys::*;
use std::any::Any;
use std::sync::{Arc, OnceLock};

/// The most alignment that a driver can be asked for: that of OpenCL's largest type.
const DRIVER_ALIGN: usize = 128;

pub fn allocate(
    device: &ClDevice,
    kind: MemoryKind,
    size: usize,
    align: usize,
) -> Result<Box<dyn Memory>> {
    let has_pointers = device.description.target.features.contains(Features::POINTERS);
    let has_device_usm = device.description.usm != Usm::None;
    Ok(match kind {
        _ if has_pointers => Box::new(Pointer::new(device, kind, size, align)?),
        MemoryKind::Buffer => Box::new(Object::new(&device.context, size)?),
        MemoryKind::Device | MemoryKind::Shared if has_device_usm => {
            Box::new(Pointer::new(device, kind, size, align)?)
        }
        _ => Box::new(Mirrored::new(device.context.clone(), kind, size, align)?),
    })
}

/// A `cl_mem` with the storage of an allocation. It lasts as long as the allocation.
pub fn object_of(memory: &dyn Memory) -> Result<sys::Mem> {
    let memory = memory as &dyn Any;
    match memory.downcast_ref::<Object>() {
        Some(object) => Ok(object.0.handle()),
        None => {
            Ok(memory.downcast_ref::<Pointer>().ok_or_else(|| foreign("the memory"))?.alias()?)
        }
    }
}

/// A buffer whose address only kernels know.
pub struct Object(pub Owned<sys::Mem>);

impl Object {
    fn new(context: &Context, size: usize) -> Status<Self> {
        // SAFETY: these flags want no pointer.
        unsafe { context.buffer(CL_MEM_READ_WRITE, size, 0) }.map(Self)
    }
}

impl Memory for Object {
    fn address(&self) -> Option<usize> {
        None
    }
}

/// USM.
struct Pointer {
    context: Arc<Context>,
    usm: Usm,
    /// What the driver returned, which may lie before the first aligned address.
    base: Address,
    align: usize,
    bytes: usize,
    alias: OnceLock<Owned<sys::Mem>>,
}

impl Pointer {
    fn new(device: &ClDevice, kind: MemoryKind, size: usize, align: usize) -> Result<Self> {
        let (context, id, usm) = (&device.context, device.description.id, device.description.usm);
        let (handle, intel) = (context.handle()?, &context.platform.extensions);
        let bytes = size.saturating_add(align.saturating_sub(DRIVER_ALIGN));
        let least = DRIVER_ALIGN as u32;
        // SAFETY: the device is in the context, and has this kind of memory.
        let base = unsafe {
            match (usm, kind) {
                (Usm::Svm(has), _) => {
                    context.api.clSVMAlloc(handle, flags(kind, has), bytes, least)
                }
                (_, MemoryKind::Host) => intel.clHostMemAllocINTEL(handle, 0, bytes, least),
                (_, MemoryKind::Shared) => intel.clSharedMemAllocINTEL(handle, id, 0, bytes, least),
                _ => intel.clDeviceMemAllocINTEL(handle, id, 0, bytes, least),
            }
        }?;
        if base == 0 {
            let why = format!("the OpenCL driver cannot allocate {bytes} bytes");
            return Err(Error::new(ErrorKind::OutOfMemory, why));
        }
        if usm != Usm::Intel {
            let mut svm = lock(&context.svm);
            svm.addresses.push(base);
            svm.edition += 1;
        }
        Ok(Self { context: context.clone(), usm, base, align, bytes, alias: OnceLock::new() })
    }

    /// A buffer over the start of a USM or SVM allocation shares its storage.
    fn alias(&self) -> Status<sys::Mem> {
        if let Some(alias) = self.alias.get() {
            return Ok(alias.handle());
        }
        let start = self.base.next_multiple_of(self.align);
        let (flags, size) =
            (CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR, self.bytes + self.base - start);
        // SAFETY: the range is in the allocation, which outlives the buffer.
        let alias = unsafe { self.context.buffer(flags, size, start) }?;
        Ok(self.alias.get_or_init(|| alias).handle())
    }
}

/// Memory that the host touches must be fine-grained, because nothing maps it.
fn flags(kind: MemoryKind, capabilities: u64) -> u64 {
    let atomics = if capabilities & CL_DEVICE_SVM_ATOMICS != 0 { CL_MEM_SVM_ATOMICS } else { 0 };
    match kind {
        MemoryKind::Device | MemoryKind::Buffer => CL_MEM_READ_WRITE,
        _ => CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER | atomics,
    }
}

impl Memory for Pointer {
    fn address(&self) -> Option<usize> {
        Some(self.base.next_multiple_of(self.align))
    }
}

impl Drop for Pointer {
    fn drop(&mut self) {
        self.alias.take();
        let Self { context, base, .. } = self;
        if self.usm != Usm::Intel {
            let mut svm = lock(&context.svm);
            let index = svm.addresses.iter().rposition(|address| address == base);
            index.inspect(|&index| _ = svm.addresses.swap_remove(index));
            svm.edition += 1;
        }
        // SAFETY: the core drops memory only when no command uses it, so these need not wait.
        let _ = context.handle().and_then(|handle| unsafe {
            match self.usm {
                Usm::Intel => context.platform.extensions.clMemFreeINTEL(handle, *base),
                _ => context.api.clSVMFree(handle, *base),
            }
        });
    }
}

/// The owner of a [`Mirror`]: a launch's scratch memory, its fault record, or a `sycl::stream`.
struct Mirrored {
    context: Arc<Context>,
    host: HostMemory,
    _object: Option<Object>,
}

impl Mirrored {
    fn new(context: Arc<Context>, kind: MemoryKind, size: usize, align: usize) -> Result<Self> {
        let host = HostMemory::new(size, align)?;
        let object = (kind != MemoryKind::Host).then(|| Object::new(&context, size)).transpose()?;
        let mirror = match &object {
            Some(object) => Mirror::Device { size, buffer: object.0.handle() },
            None => Mirror::Host { size },
        };
        lock(&context.mirrors).insert(host.as_ptr().expose_provenance(), mirror);
        Ok(Self { context, host, _object: object })
    }
}

impl Memory for Mirrored {
    fn address(&self) -> Option<usize> {
        self.host.address()
    }
}

impl Drop for Mirrored {
    fn drop(&mut self) {
        lock(&self.context.mirrors).remove(&self.host.as_ptr().addr());
    }
}
