//! What stands in for the compiler, the headers and the drivers.

#![allow(dead_code, reason = "each test uses a part")]

pub mod device;

use falx_core::buffer::{AccessMode, Accessor, Buffer, BufferDesc, HostData, Target};
use falx_core::command::{Command, Group, LaunchShape};
use falx_core::platform::{self, Device};
use falx_core::{Module, Queue, QueueOptions, Result, lifecycle};
use falx_image::{Binary, Document, Image, Kernel, KernelKind, Needs, Prebuilt, abi};
use std::ops::Range;
use std::sync::{Arc, Mutex};

pub fn device(index: usize) -> &'static Device {
    falx_core::install(&device::BACKENDS);
    platform::devices(|_| true).unwrap()[index]
}

pub fn queue(index: usize, in_order: bool) -> Arc<Queue> {
    Queue::new(None, device(index), QueueOptions { in_order, ..Default::default() }, None).unwrap()
}

/// A buffer over `data`, which must outlive it.
pub fn buffer(data: &mut [u32]) -> Buffer {
    let host = HostData::Borrowed(data.as_mut_ptr() as usize);
    let desc = BufferDesc {
        range: [data.len(), 1, 1],
        element_size: 4,
        element_align: 4,
        host,
        ..BufferDesc::default()
    };
    // SAFETY: the tests keep the data alive, and leave it alone meanwhile.
    unsafe { Buffer::new(desc) }.unwrap()
}

pub fn access(buffer: &Buffer, mode: AccessMode) -> Arc<Accessor> {
    Accessor::new(buffer, None, mode, Target::Device).unwrap()
}

/// Sets each target element to three times itself, plus the source's, plus the kernel's number.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Closure {
    /// The addresses of the target and of the source, which may be zero.
    pub data: [usize; 2],
    /// Where it notes its `id` when it runs.
    pub log: Option<&'static Mutex<Vec<usize>>>,
    pub id: usize,
}

pub fn step(target: u32, source: u32, added: u32) -> u32 {
    target.wrapping_mul(3).wrapping_add(source).wrapping_add(added)
}

impl Closure {
    pub fn run(&self, items: Range<usize>, added: u32) {
        if let Some(log) = self.log.filter(|_| items.start == 0) {
            log.lock().unwrap().push(self.id);
        }
        let [target, source] = self.data.map(|address| address as *mut u32);
        for i in items {
            // SAFETY: the launch's range is that of its accessors.
            unsafe {
                *target.add(i) =
                    step(*target.add(i), if source.is_null() { 0 } else { *source.add(i) }, added)
            };
        }
    }

    /// Copies it into a group, as the C++ copy constructor would.
    pub fn capture(self, group: &mut Group<'_>, accessors: &[Arc<Accessor>]) -> Result<()> {
        let storage = group.capture(size_of::<Self>(), align_of::<Self>())?;
        // SAFETY: the storage has the size and the alignment.
        unsafe { storage.cast::<Self>().write(self) };
        for (index, accessor) in accessors.iter().enumerate() {
            group.require(accessor)?;
            accessor.note_copy(storage as usize + 8 * index);
        }
        Ok(())
    }
}

/// An image with one prebuilt kernel that adds `added`.
pub fn image(id: &str, added: u8, needs: Needs) -> Image<'static> {
    let kernel = Kernel {
        id: id.into(),
        name: id.into(),
        kind: KernelKind::Range,
        dimensions: 1,
        closure_size: size_of::<Closure>() as u32,
        closure_align: 8,
        steady_fields: Vec::new(),
        needs,
        attributes: Vec::new(),
    };
    let binary = Binary {
        code: vec![added],
        sub_group_size: 1,
        fault_sites: vec!["never".into()],
        ..Binary::default()
    };
    let prebuilt = Prebuilt { code_hash: [added; 32], kernel: 0, target: device::TARGET, binary };
    Image {
        code_hash: [added; 32],
        kernels: vec![kernel],
        prebuilt: vec![prebuilt],
        ..Image::default()
    }
}

/// A loaded library with one unit. Dropping it unloads it.
pub struct Library {
    module: Box<abi::Module>,
    unit: Box<abi::Unit>,
    reference: Box<abi::KernelRef>,
    bytes: Vec<u8>,
    pub scratch_bytes: usize,
}

// SAFETY: its pointers are to its own boxes.
unsafe impl Sync for Library {}

impl Library {
    pub fn load(image: &Image<'_>) -> Self {
        Self::from_bytes(image.to_bytes(), abi::VERSION)
    }

    pub fn from_bytes(bytes: Vec<u8>, abi_version: u32) -> Self {
        let module = Box::<abi::Module>::default();
        let unit = Box::new(abi::Unit {
            abi_version,
            module: &*module,
            image: bytes.as_ptr(),
            image_size: bytes.len() as u64,
        });
        let reference =
            Box::new(abi::KernelRef { unit: &*unit, index: 0, slot: Default::default() });
        // SAFETY: dropping the library closes the unit before it frees it.
        unsafe { lifecycle::open_unit(&*reference.unit) };
        Self { module, unit, reference, bytes, scratch_bytes: 2048 }
    }

    pub fn module(&self) -> Option<Module> {
        // SAFETY: it is loaded.
        unsafe { Module::new(&*self.module) }
    }

    /// Submits the kernel over `items` elements of the target and, if there is one, the source.
    pub fn launch(
        &self,
        mut group: Group<'_>,
        closure: Closure,
        accessors: &[Arc<Accessor>],
        items: usize,
    ) -> Result<Arc<Command>> {
        closure.capture(&mut group, accessors)?;
        let shape =
            LaunchShape { global: [items, 1, 1], local: [1; 3], scratch_bytes: self.scratch_bytes };
        // SAFETY: the closure has been captured, and needs no destructor.
        unsafe { group.launch(&self.reference, std::ptr::null(), None, &shape) }?;
        group.submit()
    }
}

impl Drop for Library {
    fn drop(&mut self) {
        // SAFETY: it was opened.
        unsafe { lifecycle::close_unit(&*self.reference.unit) };
        self.bytes.fill(0);
        self.unit.abi_version = 0;
    }
}

/// Submits a host task.
pub fn task(
    mut group: Group<'_>,
    module: Option<Module>,
    task: impl FnOnce(*mut u8) + Send + 'static,
) -> Arc<Command> {
    let task = |closure| {
        task(closure);
        Ok(())
    };
    // SAFETY: there is no destructor.
    unsafe { group.host_task(task, None, module) }.unwrap();
    group.submit().unwrap()
}
