//! Turns PTX into a cubin with the driver's own compiler, for back ends that cannot.

use crate::sys::{self, JitOption};
use crate::{device::Gpu, driver::Driver};
use falx_hal::{Device, Error, ErrorKind, Result};
use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::ptr::{null, null_mut};

const INPUT_PTX: c_uint = 1;
const ERROR_LOG_BYTES: usize = 8192;

/// `CUlinkState`.
type Link = usize;
type Options = *mut JitOption;
type Values = *mut *mut c_void;

/// Assembles for one GPU.
pub struct Assembler {
    gpu: Gpu,
    create: unsafe extern "system" fn(c_uint, Options, Values, *mut Link) -> c_int,
    add: Add,
    complete: unsafe extern "system" fn(Link, *mut *const u8, *mut usize) -> c_int,
    destroy: unsafe extern "system" fn(Link) -> c_int,
    parameter: unsafe extern "system" fn(sys::Function, usize, *mut usize, *mut usize) -> c_int,
}

type Add = unsafe extern "system" fn(
    Link,
    c_uint,
    *const u8,
    usize,
    *const c_char,
    c_uint,
    Options,
    Values,
) -> c_int;

impl Assembler {
    /// The most shared memory that a lowered kernel declares by itself.
    pub const STATIC_LOCAL_BYTES: u64 = crate::query::RESERVED_SHARED_BYTES as u64;

    /// Starts the driver and the primary context of its GPU number `ordinal`. That context then
    /// lasts until the process ends, and with it any host and shared USM, whoever else releases it.
    pub fn open(ordinal: c_int) -> Result<Self> {
        let driver = Driver::start()?;
        let gpu = Gpu::open(driver, ordinal)?;
        gpu.context.call(|_| Ok(()))?;
        // SAFETY: the fields have the types of these functions.
        unsafe {
            Ok(Self {
                gpu,
                create: driver.function("cuLinkCreate_v2")?,
                add: driver.function("cuLinkAddData_v2")?,
                complete: driver.function("cuLinkComplete")?,
                destroy: driver.function("cuLinkDestroy")?,
                parameter: driver.function("cuFuncGetParamInfo")?,
            })
        }
    }

    /// The GPU as the driver shows it.
    pub fn gpu(&self) -> &dyn Device {
        &self.gpu
    }

    /// Where the first parameter of a kernel lies among its packed parameters, given its alignment.
    /// They start at an address that differs between GPUs, and is a multiple of only 16.
    pub fn first_offset(&self, cubin: &[u8], entry: &str, align: u32) -> Result<usize> {
        if align <= 16 {
            return Ok(0);
        }
        let name = [entry.as_bytes(), b"\0"].concat();
        let (mut module, mut function) = Default::default();
        let (mut offset, mut size) = (0, 0);
        // SAFETY: the cubin is whole, the name is terminated, and the other pointers are to locals.
        self.gpu.context.call(|api| unsafe {
            api.cuModuleLoadDataEx(&mut module, cubin.as_ptr().cast(), 0, null_mut(), null_mut())?;
            let found = api.cuModuleGetFunction(&mut function, module, name.as_ptr().cast());
            let ask = |()| (self.parameter)(function, 0, &mut offset, &mut size);
            let asked = found.map(ask).and_then(|code| sys::check("cuFuncGetParamInfo", code));
            api.cuModuleUnload(module).and(asked)
        })?;
        Ok(offset)
    }

    /// The variable of a cubin that prints.
    pub const OUTPUT_VARIABLE: &CStr = crate::output::VARIABLE;

    /// Has a cubin print through [`Self::gpu`].
    ///
    /// # Safety
    /// `variable` is the address of its [`Self::OUTPUT_VARIABLE`].
    pub unsafe fn connect_output(&self, variable: usize) -> Result<()> {
        // SAFETY: the caller keeps the same contract.
        unsafe { self.gpu.output()?.connect(variable) }
    }

    /// Gives the cubin and whether that prints, or an error with the compiler's log.
    pub fn assemble(&self, ptx: &[u8]) -> Result<(Vec<u8>, bool)> {
        let printing = crate::output::link(ptx);
        let ptx = printing.as_deref().unwrap_or(ptx);
        let (ptx, mut log) = ([ptx, b"\0"].concat(), vec![0u8; ERROR_LOG_BYTES + 1]);
        let mut options = [JitOption::ErrorLogBuffer, JitOption::ErrorLogBufferBytes];
        let mut values = [log.as_mut_ptr().cast(), ERROR_LOG_BYTES as *mut c_void];
        let (mut link, mut cubin, mut size) = (0, null(), 0);
        // SAFETY: the text is terminated, the options outlive the link, and the link owns the cubin.
        let assembled = self.gpu.context.call(|_| unsafe {
            let created = (self.create)(2, options.as_mut_ptr(), values.as_mut_ptr(), &mut link);
            sys::check("cuLinkCreate", created)?;
            let (text, bytes) = (ptx.as_ptr(), ptx.len());
            let added = (self.add)(link, INPUT_PTX, text, bytes, null(), 0, null_mut(), null_mut());
            let copy = sys::check("cuLinkAddData", added)
                .and_then(|()| {
                    sys::check("cuLinkComplete", (self.complete)(link, &mut cubin, &mut size))
                })
                .map(|()| std::slice::from_raw_parts(cubin, size).to_vec());
            (self.destroy)(link);
            copy
        });
        assembled.map(|cubin| (cubin, printing.is_some())).map_err(|error| {
            let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
            let kind = if error.kind == ErrorKind::Lost { error.kind } else { ErrorKind::Build };
            Error::new(kind, format!("{error}\n{log}").trim_end())
        })
    }
}
