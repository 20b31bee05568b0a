//! A kernel's cubin, loaded by the library.

use crate::{device::Query, lock, sys};
use falx_cuda::Assembler;
use falx_hal::{DeviceInfo, Error, ErrorKind, KernelLaunch, Program, Result};
use falx_image::nvptx::{Entries, Entry};
use falx_image::{Binary, abi::Launch};
use std::sync::{Mutex, MutexGuard};
use std::{collections::BTreeMap, mem::MaybeUninit};

/// The library keeps its programs and their kernels in lists that have no lock.
fn lock_programs() -> MutexGuard<'static, ()> {
    static PROGRAMS: Mutex<()> = Mutex::new(());
    lock(&PROGRAMS)
}

/// The largest block that fits whatever its registers, which the library does not tell.
const SAFE_THREADS: u32 = 256;

/// A loaded cubin.
#[derive(Clone, Copy)]
struct Module {
    on: Query,
    handle: sys::Program,
    /// Where the closure lies among the kernel's packed parameters.
    closure_offset: usize,
    prints: bool,
}

impl Module {
    fn symbol(&self, name: &[u8], kind: u32) -> Result<sys::Symbol> {
        let (name, mut symbol) = ([name, b"\0"].concat(), sys::Symbol::default());
        let _programs = lock_programs();
        // SAFETY: the name is terminated, and the pointer is to a local.
        unsafe { self.on.api.olGetSymbol(self.handle, name.as_ptr().cast(), kind, &mut symbol) }?;
        Ok(symbol)
    }

    fn find(&self, entry: &str) -> Result<sys::Symbol> {
        self.symbol(entry.as_bytes(), sys::SYMBOL_KIND_KERNEL)
    }

    fn print_through(&self, assembler: &Assembler) -> Result<()> {
        let symbol =
            self.symbol(Assembler::OUTPUT_VARIABLE.to_bytes(), sys::SYMBOL_KIND_VARIABLE)?;
        // SAFETY: the library is given the size of the place, and gives the variable's address.
        unsafe {
            let ask =
                |size, at| self.on.api.olGetSymbolInfo(symbol, sys::SYMBOL_INFO_ADDRESS, size, at);
            assembler.connect_output(sys::value(ask)?)
        }
    }
}

/// Loads the kernels of one GPU. The library does not give back the memory of a program that it
/// destroys, so each stays until shutdown, for a plug-in that is loaded again and again.
pub struct Loader {
    on: Query,
    pub assembler: Assembler,
    /// By their PTX.
    modules: Mutex<BTreeMap<Vec<u8>, Module>>,
}

impl Loader {
    pub fn new(on: Query, assembler: Assembler) -> Self {
        Self { on, assembler, modules: Mutex::default() }
    }

    /// The library could launch PTX too, but it reads each image as ELF when it shuts down.
    fn module(&self, binary: &Binary, closure_align: u32) -> Result<Module> {
        if let Some(&module) = lock(&self.modules).get(&binary.code) {
            return Ok(module);
        }
        let (cubin, prints) = self.assembler.assemble(&binary.code)?;
        let closure_offset = self.assembler.first_offset(&cubin, &binary.entry, closure_align)?;
        let (on, mut handle, programs) = (self.on, sys::Program::default(), lock_programs());
        // SAFETY: the library copies the image, and the pointer is to a local.
        unsafe { on.api.olCreateProgram(on.device, cubin.as_ptr(), cubin.len(), &mut handle) }?;
        drop(programs);
        let module = Module { on, handle, closure_offset, prints };
        if prints {
            module.print_through(&self.assembler)?;
        }
        lock(&self.modules).insert(binary.code.clone(), module);
        Ok(module)
    }

    pub fn load(
        &self,
        device: &DeviceInfo,
        kernel: &falx_image::Kernel,
        binary: &Binary,
    ) -> Result<Kernel> {
        let module = self.module(binary, kernel.closure_align)?;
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

        Ok(Kernel { module, entries, local_bytes: device.local_memory_bytes })
    }
}

pub struct Kernel {
    module: Module,
    entries: Entries<sys::Symbol>,
    /// The local memory that a launch may have.
    local_bytes: u64,
}

impl Kernel {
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
        let spare = self.local_bytes.saturating_sub(launch.local_bytes as u64);
        let shape = self.entries.choose(launch.launch, spare);
        let shape = shape.map_err(|why| Error::new(ErrorKind::LaunchShape, why.to_string()))?;
        let sizes = sys::LaunchSizes {
            dimensions: 3,
            groups: shape.grid,
            group_size: shape.block,
            local_bytes: launch.local_bytes + shape.shared_bytes as usize,
        };
        arguments.resize(self.module.closure_offset, MaybeUninit::uninit());
        arguments.extend_from_slice(launch.closure);
        let second = arguments.len().next_multiple_of(align_of::<Launch>());
        arguments.resize(second + size_of::<Launch>(), MaybeUninit::uninit());
        let (Query { api, device }, start) = (self.module.on, arguments.as_mut_ptr());
        // SAFETY: there is room for the second parameter, and the driver copies both.
        unsafe {
            start.add(second).cast::<Launch>().write_unaligned(*launch.launch);
            api.olLaunchKernel(queue, device, shape.entry, start.cast(), arguments.len(), &sizes)
        }
    }
}

impl Program for Kernel {
    fn prints(&self) -> bool {
        self.module.prints
    }
}
