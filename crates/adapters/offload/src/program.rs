//! A kernel's cubin, loaded by the library.

use crate::{device::Query, lock, sys};
use falx_cuda::Assembler;
use falx_hal::{DeviceInfo, Error, ErrorKind, KernelLaunch, Program, Result};
use falx_image::nvptx::{Entries, Entry};
use falx_image::{Binary, abi::Launch};
use std::cell::RefCell;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::{collections::BTreeMap, mem::MaybeUninit};

/// The library keeps its programs and their kernels in lists that have no lock.
fn lock_programs() -> MutexGuard<'static, ()> {
    static PROGRAMS: Mutex<()> = Mutex::new(());
    lock(&PROGRAMS)
}

/// The largest block that fits whatever its registers, which the library does not tell.
const SAFE_THREADS: u32 = 256;

/// A cubin. Putting it on the GPU waits for the kernels there, so that is a step of its own.
struct Module {
    on: Query,
    assembler: Arc<Assembler>,
    cubin: Vec<u8>,
    /// Where the closure lies among the kernel's packed parameters.
    closure_offset: usize,
    prints: bool,
    handle: OnceLock<sys::Program>,
}

impl Module {
    fn symbol(&self, program: sys::Program, name: &[u8], kind: u32) -> Result<sys::Symbol> {
        let (name, mut symbol) = ([name, b"\0"].concat(), sys::Symbol::default());
        // SAFETY: the name is terminated, and the pointer is to a local.
        unsafe { self.on.api.olGetSymbol(program, name.as_ptr().cast(), kind, &mut symbol) }?;
        Ok(symbol)
    }

    /// Uploads it if need be, and finds its `entries`.
    fn find(&self, entries: &[String]) -> Result<Vec<sys::Symbol>> {
        let _programs = lock_programs();
        let program = self.handle.get().copied().map_or_else(|| self.upload(), Ok)?;
        entries
            .iter()
            .map(|name| self.symbol(program, name.as_bytes(), sys::SYMBOL_KIND_KERNEL))
            .collect()
    }

    fn upload(&self) -> Result<sys::Program> {
        let (Query { api, device }, mut program) = (self.on, sys::Program::default());
        // SAFETY: the library copies the image, and the pointer is to a local.
        unsafe {
            api.olCreateProgram(device, self.cubin.as_ptr(), self.cubin.len(), &mut program)
        }?;
        if self.prints {
            let symbol = self.symbol(
                program,
                Assembler::OUTPUT_VARIABLE.to_bytes(),
                sys::SYMBOL_KIND_VARIABLE,
            )?;
            // SAFETY: the library is given the size of the place, and gives the variable's address.
            unsafe {
                let ask =
                    |size, at| api.olGetSymbolInfo(symbol, sys::SYMBOL_INFO_ADDRESS, size, at);
                self.assembler.connect_output(sys::value(ask)?)
            }?;
        }
        Ok(*self.handle.get_or_init(|| program))
    }
}

/// Loads the kernels of one GPU. The library does not give back the memory of a program that it
/// destroys, so each stays until shutdown, for a plug-in that is loaded again and again.
pub struct Loader {
    on: Query,
    pub assembler: Arc<Assembler>,
    /// By their PTX.
    modules: Mutex<BTreeMap<Vec<u8>, Arc<Module>>>,
}

impl Loader {
    pub fn new(on: Query, assembler: Assembler) -> Self {
        Self { on, assembler: Arc::new(assembler), modules: Mutex::default() }
    }

    /// The library could launch PTX too, but it reads each image as ELF when it shuts down.
    fn module(&self, binary: &Binary, closure_align: u32) -> Result<Arc<Module>> {
        if let Some(module) = lock(&self.modules).get(&binary.code) {
            return Ok(module.clone());
        }
        let (on, assembler) = (self.on, self.assembler.clone());
        let (cubin, prints) = assembler.assemble(&binary.code)?;
        let closure_offset = assembler.first_offset(&cubin, &binary.entry, closure_align)?;
        let module =
            Module { on, assembler, cubin, closure_offset, prints, handle: OnceLock::new() };
        Ok(lock(&self.modules).entry(binary.code.clone()).or_insert(Arc::new(module)).clone())
    }

    pub fn load(
        &self,
        device: &DeviceInfo,
        kernel: &falx_image::Kernel,
        binary: &Binary,
    ) -> Result<Kernel> {
        let (module, names) =
            (self.module(binary, kernel.closure_align)?, RefCell::new(Vec::new()));
        let entries = Entries::new(kernel, binary, device.compute_units, |name| {
            // The user's own work-groups get their chance, and the driver may then refuse them.
            let max_threads =
                if name == binary.entry { device.max_group_items } else { SAFE_THREADS };
            let mut names = names.borrow_mut();
            names.push(name.to_owned());
            Result::Ok(Entry { handle: names.len() - 1, max_threads, registers: 0, stack_bytes: 0 })
        })?;
        let (names, local_bytes) = (names.into_inner(), device.local_memory_bytes);
        Ok(Kernel { module, entries, names, symbols: OnceLock::new(), local_bytes })
    }
}

pub struct Kernel {
    module: Arc<Module>,
    /// Each by its index in the two lists that follow.
    entries: Entries<usize>,
    names: Vec<String>,
    symbols: OnceLock<Vec<sys::Symbol>>,
    /// The local memory that a launch may have.
    local_bytes: u64,
}

impl Kernel {
    fn symbols(&self) -> Result<&[sys::Symbol]> {
        if let Some(symbols) = self.symbols.get() {
            return Ok(symbols);
        }
        let symbols = self.module.find(&self.names)?;
        Ok(self.symbols.get_or_init(|| symbols))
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
            api.olLaunchKernel(
                queue,
                device,
                self.symbols()?[shape.entry],
                start.cast(),
                arguments.len(),
                &sizes,
            )
        }
    }
}

impl Program for Kernel {
    fn prints(&self) -> bool {
        self.module.prints
    }

    fn needs_upload(&self) -> bool {
        self.symbols.get().is_none()
    }

    fn upload(&self) -> Result<()> {
        self.symbols().map(drop)
    }
}
