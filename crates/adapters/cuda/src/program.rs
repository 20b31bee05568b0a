//! A kernel's PTX, loaded by the driver.
//!
//! Compiling it waits for nothing. Putting the code on the GPU waits for every kernel there, and holds
//! up other threads' launches meanwhile, so that is a step of its own.

use crate::output::{self, Output};
use crate::sys::{self, FunctionAttribute, JitOption};
use crate::{context::Context, device::Gpu, overlap::Overlap};
use falx_hal::{Device, Error, ErrorKind, KernelLaunch, Program, Result};
use falx_image::nvptx::{Entries, Entry, Shape};
use falx_image::{Binary, Kernel};
use std::{
    cell::RefCell,
    ffi::{CStr, c_void},
    ptr,
    sync::{Arc, OnceLock},
};

/// The shared memory that a kernel may have without asking for more.
const DEFAULT_SHARED_BYTES: u32 = 48 << 10;
/// Follows a kernel's local memory where there is room. Tree reductions in libraries read up to half
/// a warp of elements past their array and ignore them, which must not end the context.
const SPARE_SHARED_BYTES: u32 = 512;
const ERROR_LOG_BYTES: usize = 8192;

/// Unloads a library of the driver's when it is dropped.
pub struct Module {
    pub context: Arc<Context>,
    handle: sys::Library,
    /// The driver may write to it whenever it compiles.
    log: Box<[u8]>,
}

impl Module {
    fn load(context: Arc<Context>, ptx: &[u8]) -> Result<Self> {
        let ptx = [ptx, b"\0"].concat();
        let (mut handle, mut log) =
            (sys::Library::default(), Box::<[u8]>::from([0; ERROR_LOG_BYTES + 1]));
        let mut options = [JitOption::ErrorLogBuffer, JitOption::ErrorLogBufferBytes];
        let mut values = [log.as_mut_ptr().cast(), ERROR_LOG_BYTES as *mut c_void];
        // SAFETY: the text is terminated, and each of the two options has its value.
        let loaded = context.call(|api| unsafe {
            let (options, values) = (options.as_mut_ptr(), values.as_mut_ptr());
            api.cuLibraryLoadData(
                &mut handle,
                ptx.as_ptr().cast(),
                options,
                values,
                2,
                ptr::null_mut(),
                ptr::null_mut(),
                0,
            )
        });
        loaded.map_err(|error| with_log(error, &log))?;
        Ok(Self { context, handle, log })
    }

    fn entry(&self, name: &str) -> Result<Entry<sys::Kernel>> {
        let (name, mut handle) = ([name.as_bytes(), b"\0"].concat(), sys::Kernel::default());
        // SAFETY: the name is terminated, and the other pointer is to a local.
        self.context.call(|api| unsafe {
            api.cuLibraryGetKernel(&mut handle, self.handle, name.as_ptr().cast())
        })?;
        Ok(Entry {
            handle,
            max_threads: self.attribute(handle, FunctionAttribute::MaxThreadsPerBlock)?,
            registers: self.attribute(handle, FunctionAttribute::Registers)?,
            stack_bytes: self.attribute(handle, FunctionAttribute::LocalBytes)?,
        })
    }

    fn attribute(&self, kernel: sys::Kernel, attribute: FunctionAttribute) -> Result<u32> {
        let (mut value, device) = (0, self.context.device);
        // SAFETY: the kernel is in this library, and the pointer is to a local.
        self.context.call(|api| unsafe {
            api.cuKernelGetAttribute(&mut value, attribute, kernel, device)
        })?;
        Ok(value as u32)
    }

    fn upload(&self, kernel: sys::Kernel) -> Result<sys::Function> {
        let mut function = sys::Function::default();
        // SAFETY: the kernel is in this library, and the pointer is to a local.
        self.context.call(|api| unsafe { api.cuKernelGetFunction(&mut function, kernel) })?;
        Ok(function)
    }

    fn print_to(&self, output: &Output) -> Result<()> {
        let (mut address, mut size, name) = (0, 0, output::VARIABLE.as_ptr());
        // SAFETY: the pointers are to locals, and the address is that of the variable.
        unsafe {
            self.context
                .call(|api| api.cuLibraryGetGlobal(&mut address, &mut size, self.handle, name))?;
            output.connect(address)
        }
    }
}

fn with_log(error: Error, log: &[u8]) -> Error {
    let log = CStr::from_bytes_until_nul(log).unwrap_or_default().to_string_lossy();
    Error::new(error.kind, format!("{error}\n{log}").trim_end())
}

impl Drop for Module {
    fn drop(&mut self) {
        // SAFETY: the core drops a program only when its launches have ended.
        let _ = self.context.call(|api| unsafe { api.cuLibraryUnload(self.handle) });
    }
}

pub struct Function {
    module: Arc<Module>,
    entries: Entries<sys::Kernel>,
    kernels: Vec<sys::Kernel>,
    /// Those on the GPU.
    functions: OnceLock<Vec<sys::Function>>,
    /// Where it prints, if it does.
    output: Option<Arc<Output>>,
    static_shared_bytes: u32,
    max_local_bytes: u32,
}

impl Function {
    pub fn load(gpu: &Gpu, kernel: &Kernel, binary: &Binary) -> Result<Self> {
        let printing = output::link(&binary.code);
        let output = printing.as_ref().map(|_| gpu.output()).transpose()?;
        let module = Module::load(gpu.context.clone(), printing.as_ref().unwrap_or(&binary.code))?;
        let kernels = RefCell::new(Vec::new());
        let entry = |name: &str| {
            module.entry(name).inspect(|entry| kernels.borrow_mut().push(entry.handle))
        };
        let entries = Entries::new(kernel, binary, gpu.info().compute_units, entry)
            .map_err(|error| with_log(error, &module.log))?;
        let fixed =
            module.attribute(entries.plain().handle, FunctionAttribute::StaticSharedBytes)?;
        Ok(Self {
            module: Arc::new(module),
            entries,
            kernels: kernels.into_inner(),
            functions: OnceLock::new(),
            output,
            static_shared_bytes: fixed,
            max_local_bytes: gpu.shared_bytes.saturating_sub(fixed),
        })
    }

    fn functions(&self) -> Result<&[sys::Function]> {
        if let Some(functions) = self.functions.get() {
            return Ok(functions);
        }
        let functions =
            self.kernels.iter().map(|&kernel| self.module.upload(kernel)).collect::<Result<_>>()?;
        self.output.iter().try_for_each(|output| self.module.print_to(output))?;
        Ok(self.functions.get_or_init(|| functions))
    }

    /// Checks a launch, and lays it out for the driver.
    pub fn call<'a>(&'a self, launch: &KernelLaunch<'a>) -> Result<Call<'a>> {
        let (wanted, limit) = (launch.local_bytes, self.max_local_bytes);
        let local =
            u32::try_from(wanted).ok().filter(|&bytes| bytes <= limit).ok_or_else(|| {
                let why = format!("the kernel asks for {wanted} bytes of local memory, of {limit}");
                Error::new(ErrorKind::OutOfMemory, why)
            })?;

        let shape = self.entries.choose(launch.launch, (limit - local).into());
        let shape = shape.map_err(|why| Error::new(ErrorKind::LaunchShape, why.to_string()))?;
        let spare = if local > 0 { SPARE_SHARED_BYTES } else { 0 };
        let local = (local + shape.shared_bytes + spare).min(limit);

        let Shape { entry, grid, block, shared_bytes } = shape;
        let index = self.kernels.iter().position(|kernel| kernel.0 == entry.0);
        let shape = Shape {
            entry: self.functions()?[index.expect("it is one of them")],
            grid,
            block,
            shared_bytes,
        };
        let sizes = ptr::from_ref(launch.launch).cast::<c_void>();
        // The driver wants a valid pointer even for a parameter without bytes.
        let closure = launch.closure.first().map_or(sizes, |_| launch.closure.as_ptr().cast());
        let is_large = local + self.static_shared_bytes > DEFAULT_SHARED_BYTES;
        let (module, parameters, opt_in) =
            (&self.module, [closure, sizes], is_large.then_some(limit));
        let overlap = module.context.driver.overlap.filter(|_| self.entries.overlaps());
        Ok(Call { module, shape, local, parameters, opt_in, overlap })
    }
}

/// A launch as the driver takes it.
pub struct Call<'a> {
    pub module: &'a Arc<Module>,
    shape: Shape<sys::Function>,
    local: u32,
    /// The two of the kernel ABI, which the driver copies.
    parameters: [*const c_void; 2],
    /// The limit on shared memory to ask for first, if the default is too low.
    pub opt_in: Option<u32>,
    /// How it may start before the kernel in front of it has ended, if it may.
    pub overlap: Option<Overlap>,
}

impl Call<'_> {
    /// # Safety
    /// As for [`falx_hal::Stream::launch`]. `stream` belongs to the function's device.
    pub unsafe fn launch(mut self, stream: sys::Stream) -> Result<()> {
        let Shape { entry: f, grid: [gx, gy, gz], block: [bx, by, bz], .. } = self.shape;
        let (parameters, extra) = (self.parameters.as_mut_ptr().cast(), ptr::null_mut());
        // SAFETY: the parameters are valid for as long as the call is.
        self.module.context.call(|api| unsafe {
            if let Some(limit) = self.opt_in {
                api.cuFuncSetAttribute(f, FunctionAttribute::MaxDynamicSharedBytes, limit as i32)?;
            }
            if let Some(overlap) = self.overlap {
                return overlap.launch(&self.as_node(), stream);
            }
            api.cuLaunchKernel(f, gx, gy, gz, bx, by, bz, self.local, stream, parameters, extra)
        })
    }

    /// The result points into this.
    pub fn as_node(&self) -> sys::KernelNode {
        let Shape { entry: function, grid, block, .. } = self.shape;
        let (shared_bytes, parameters) = (self.local, self.parameters.as_ptr());
        sys::KernelNode { function, grid, block, shared_bytes, parameters, unused: [0; 3] }
    }
}

impl Program for Function {
    fn max_group_items(&self) -> Option<u32> {
        Some(self.entries.max_group_items())
    }

    fn prints(&self) -> bool {
        self.output.is_some()
    }

    fn needs_upload(&self) -> bool {
        self.functions.get().is_none()
    }

    fn upload(&self) -> Result<()> {
        self.functions().map(drop)
    }
}
