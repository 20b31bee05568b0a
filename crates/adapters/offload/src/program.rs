//! A kernel's cubin, loaded by the library.

use crate::{device::Query, sys};
use falx_hal::{DeviceInfo, Error, ErrorKind, KernelLaunch, Program, Result};
use falx_image::nvptx::{Entries, Entry};
use falx_image::{Binary, Uses, abi::Launch};
use std::mem::MaybeUninit;
use std::sync::{Mutex, MutexGuard};

/// The library keeps its programs and their kernels in lists that have no lock.
fn lock_programs() -> MutexGuard<'static, ()> {
    static PROGRAMS: Mutex<()> = Mutex::new(());
    crate::lock(&PROGRAMS)
}

/// The largest block that fits whatever its registers, which the library does not tell.
const SAFE_THREADS: u32 = 256;

/// Unloads a program when it is dropped.
struct Module {
    on: Query,
    handle: sys::Program,
}

impl Module {
    /// The library could launch PTX too, but it reads each image as ELF when it unloads it.
    fn load(on: Query, cubin: &[u8]) -> Result<Self> {
        let (mut handle, _programs) = (sys::Program::default(), lock_programs());
        // SAFETY: the library copies the image, and the pointer is to a local.
        unsafe { on.api.olCreateProgram(on.device, cubin.as_ptr(), cubin.len(), &mut handle) }?;
        Ok(Self { on, handle })
    }

    fn find(&self, entry: &str) -> Result<sys::Symbol> {
        let (name, mut symbol) = ([entry.as_bytes(), b"\0"].concat(), sys::Symbol::default());
        let (api, kind, _programs) = (self.on.api, sys::SYMBOL_KIND_KERNEL, lock_programs());
        // SAFETY: the name is terminated, and the pointer is to a local.
        unsafe { api.olGetSymbol(self.handle, name.as_ptr().cast(), kind, &mut symbol) }?;
        Ok(symbol)
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        let _programs = lock_programs();
        // SAFETY: the core drops a program only when its launches have ended.
        _ = unsafe { self.on.api.olDestroyProgram(self.handle) };
    }
}

pub struct Kernel {
    module: Module,
    entries: Entries<sys::Symbol>,
    /// Whether it may call `printf`.
    pub prints: bool,
}

impl Kernel {
    /// `cubin` has been assembled from the `binary`.
    pub fn load(
        on: Query,
        device: &DeviceInfo,
        cubin: &[u8],
        kernel: &falx_image::Kernel,
        binary: &Binary,
    ) -> Result<Self> {
        let module = Module::load(on, cubin)?;
        let entries = Entries::new(kernel, binary, device.compute_units, |name| {
            // The user's own work-groups get their chance, and the driver may then refuse them.
            let max_threads =
                if name == binary.entry { device.max_group_items } else { SAFE_THREADS };
            module.find(name).map(|handle| Entry {
                handle,
                max_threads,
                registers: 0,
                stack_bytes: 0,
            })
        })?;
        let prints = kernel.needs.uses.contains(Uses::PRINTF) || !kernel.needs.imports.is_empty();
        Ok(Self { module, entries, prints })
    }

    /// `arguments` is room to lay out the kernel's two parameters in.
    ///
    /// # Safety
    /// As for [`falx_hal::Stream::launch`]. `queue` belongs to this kernel's device.
    pub unsafe fn launch(
        &self,
        launch: &KernelLaunch<'_>,
        queue: sys::Queue,
        arguments: &mut Vec<MaybeUninit<u8>>,
    ) -> Result<()> {
        let shape = self.entries.choose(launch.launch);
        let shape = shape.map_err(|why| Error::new(ErrorKind::LaunchShape, why.to_string()))?;
        let sizes = sys::LaunchSizes {
            dimensions: 3,
            groups: shape.grid,
            group_size: shape.block,
            local_bytes: launch.local_bytes,
        };
        let second = launch.closure.len().next_multiple_of(align_of::<Launch>());
        arguments.clear();
        arguments.extend_from_slice(launch.closure);
        arguments.resize(second + size_of::<Launch>(), MaybeUninit::uninit());
        let (Query { api, device }, start) = (self.module.on, arguments.as_mut_ptr());
        // SAFETY: there is room for the second parameter, and the driver copies both.
        unsafe {
            start.add(second).cast::<Launch>().write_unaligned(*launch.launch);
            api.olLaunchKernel(queue, device, shape.entry, start.cast(), arguments.len(), &sizes)
        }
    }
}

impl Program for Kernel {}
