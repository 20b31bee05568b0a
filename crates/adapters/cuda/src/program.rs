//! A kernel's PTX, loaded by the driver.

use crate::context::Context;
use crate::sys::{self, FunctionAttribute, JitOption};
use falx_hal::{Error, ErrorKind, KernelLaunch, Program, Result};
use falx_image::nvptx::{Entries, Entry, Shape};
use falx_image::{Binary, Kernel, Uses};
use std::{
    ffi::{CStr, c_void},
    ptr,
    sync::Arc,
};

/// The shared memory that a kernel may have without asking for more.
const DEFAULT_SHARED_BYTES: u32 = 48 << 10;
const ERROR_LOG_BYTES: usize = 8192;

/// Unloads a module when it is dropped.
pub struct Module {
    pub context: Arc<Context>,
    handle: sys::Module,
}

impl Module {
    fn load(context: Arc<Context>, ptx: &[u8]) -> Result<Self> {
        let ptx = [ptx, b"\0"].concat();
        let (mut handle, mut log) = (sys::Module::default(), vec![0u8; ERROR_LOG_BYTES + 1]);
        let mut options = [JitOption::ErrorLogBuffer, JitOption::ErrorLogBufferBytes];
        let mut values = [log.as_mut_ptr().cast(), ERROR_LOG_BYTES as *mut c_void];
        // SAFETY: the text is terminated, and each of the two options has its value.
        let loaded = context.call(|api| unsafe {
            let (options, values) = (options.as_mut_ptr(), values.as_mut_ptr());
            api.cuModuleLoadDataEx(&mut handle, ptx.as_ptr().cast(), 2, options, values)
        });
        loaded.map_err(|error| {
            let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
            Error::new(error.kind, format!("{error}\n{log}").trim_end())
        })?;
        Ok(Self { context, handle })
    }

    fn entry(&self, name: &str) -> Result<Entry<sys::Function>> {
        let (name, mut handle) = ([name.as_bytes(), b"\0"].concat(), sys::Function::default());
        // SAFETY: the name is terminated, and the other pointer is to a local.
        self.context.call(|api| unsafe {
            api.cuModuleGetFunction(&mut handle, self.handle, name.as_ptr().cast())
        })?;
        Ok(Entry {
            handle,
            max_threads: self.attribute(handle, FunctionAttribute::MaxThreadsPerBlock)?,
            registers: self.attribute(handle, FunctionAttribute::Registers)?,
            stack_bytes: self.attribute(handle, FunctionAttribute::LocalBytes)?,
        })
    }

    fn attribute(&self, function: sys::Function, attribute: FunctionAttribute) -> Result<u32> {
        let mut value = 0;
        self.context
            // SAFETY: the function is in this module, and the pointer is to a local.
            .call(|api| unsafe { api.cuFuncGetAttribute(&mut value, attribute, function) })?;
        Ok(value as u32)
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        // SAFETY: the core drops a program only when its launches have ended.
        let _ = self.context.call(|api| unsafe { api.cuModuleUnload(self.handle) });
    }
}

pub struct Function {
    module: Arc<Module>,
    entries: Entries<sys::Function>,
    /// Whether it calls `printf`.
    pub prints: bool,
    static_shared_bytes: u32,
    max_local_bytes: u32,
}

impl Function {
    /// `shared_bytes` is the most shared memory that a block can have on the device.
    pub fn load(
        context: Arc<Context>,
        kernel: &Kernel,
        binary: &Binary,
        shared_bytes: u32,
        multiprocessors: u32,
    ) -> Result<Self> {
        let module = Module::load(context, &binary.code)?;
        let entries = Entries::new(kernel, binary, multiprocessors, |name| module.entry(name))?;
        let fixed =
            module.attribute(entries.plain().handle, FunctionAttribute::StaticSharedBytes)?;
        Ok(Self {
            module: Arc::new(module),
            entries,
            // A function from another image may print, which this image cannot tell.
            prints: kernel.needs.uses.contains(Uses::PRINTF) || !kernel.needs.imports.is_empty(),
            static_shared_bytes: fixed,
            max_local_bytes: shared_bytes.saturating_sub(fixed),
        })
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
        let local = local + shape.shared_bytes;

        let sizes = ptr::from_ref(launch.launch).cast::<c_void>();
        // The driver wants a valid pointer even for a parameter without bytes.
        let closure = launch.closure.first().map_or(sizes, |_| launch.closure.as_ptr().cast());
        let is_large = local + self.static_shared_bytes > DEFAULT_SHARED_BYTES;
        let (module, parameters, opt_in) =
            (&self.module, [closure, sizes], is_large.then_some(limit));
        Ok(Call { module, shape, local, parameters, opt_in })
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
        Some(self.entries.plain().max_threads)
    }
}
