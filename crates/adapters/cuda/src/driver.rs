//! Loads and starts NVIDIA's driver, and explains its errors.

use crate::overlap::Overlap;
use crate::sys::{Api, Failure, code};
use falx_hal::{Error, ErrorKind, Result, library};
use std::{env, ffi::CStr, ffi::c_int, fmt, path::Path, ptr};

pub const LIBRARY: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };

/// The newest version of CUDA that a driver supports, as the driver encodes it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct Version(c_int);

impl Version {
    /// The first whose kernels may have more than 4 KiB of parameters.
    const OLDEST: Self = Self(12_010);
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0 / 1000, self.0 % 1000 / 10)
    }
}

/// A driver that has started. It stays loaded until the process ends.
pub struct Driver {
    pub api: Api,
    pub version: Version,
    pub overlap: Option<Overlap>,
    library: &'static library::Library,
}

impl Driver {
    pub fn start() -> Result<&'static Self> {
        let unsupported = |message: String| Error::new(ErrorKind::Unsupported, message);
        let path = env::var_os("FALX_CUDA_LIBRARY").filter(|path| !path.is_empty());
        // SAFETY: the library is NVIDIA's driver, or one that the user gives in its place.
        let (library, api) = unsafe {
            let library = library::load(LIBRARY, path.as_ref().map(Path::new)).map_err(|error| {
                unsupported(format!(
                    "{error}. Install NVIDIA's driver, or set FALX_CUDA_LIBRARY to the absolute \
                     path of its library"
                ))
            })?;
            (library, Api::resolve(library).map_err(lacking)?)
        };

        let mut driver = Self { api, version: Version(0), overlap: None, library };
        driver.overlap = Overlap::of(&driver);
        // SAFETY: the flags must be zero, and the pointer is to a local.
        let started = unsafe {
            driver.api.cuInit(0).and_then(|()| driver.api.cuDriverGetVersion(&mut driver.version.0))
        };
        started.map_err(|failure| unsupported(driver.explain(failure).message))?;
        if driver.version < Version::OLDEST {
            let (found, oldest) = (driver.version, Version::OLDEST);
            return Err(unsupported(format!(
                "NVIDIA's driver supports CUDA {found}, and falx needs {oldest}. Update the driver"
            )));
        }
        Ok(Box::leak(Box::new(driver)))
    }

    /// Looks up a function that few programs need. This takes the loader's lock.
    ///
    /// # Safety
    /// `T` is the type of a pointer to it.
    pub unsafe fn function<T: Copy>(&self, name: &str) -> Result<T> {
        // SAFETY: the caller vouches for the type.
        unsafe { self.library.get::<T>(name.as_bytes()) }.map(|f| *f).map_err(|_| lacking(name))
    }

    /// Puts a failure into the driver's words, and adds the remedy.
    pub fn explain(&self, Failure { function, code }: Failure) -> Error {
        let (mut name, mut text) = (ptr::null(), ptr::null());
        // SAFETY: on success both are constant C strings of the driver.
        let cause = unsafe {
            let known = self.api.cuGetErrorName(code, &mut name).is_ok()
                && self.api.cuGetErrorString(code, &mut text).is_ok();
            known.then(|| [text, name].map(|string| CStr::from_ptr(string).to_string_lossy()))
        };
        let cause =
            cause.map_or(format!("error {code}"), |[text, name]| format!("{text} ({name})"));
        Error::new(kind_of(code), format!("{function}: {cause}{}", remedy(code)))
    }
}

fn lacking(function: &str) -> Error {
    let why = format!("{LIBRARY} has no `{function}`. Update NVIDIA's driver");
    Error::new(ErrorKind::Unsupported, why)
}

fn kind_of(code: c_int) -> ErrorKind {
    use code::*;
    match code {
        OUT_OF_MEMORY => ErrorKind::OutOfMemory,
        INVALID_VALUE | PEER_ACCESS_ALREADY_ENABLED | PEER_ACCESS_NOT_ENABLED => ErrorKind::Invalid,
        NOT_SUPPORTED => ErrorKind::Unsupported,
        LAUNCH_OUT_OF_RESOURCES => ErrorKind::LaunchShape,
        INVALID_IMAGE
        | NO_BINARY_FOR_GPU
        | INVALID_PTX
        | JIT_COMPILER_NOT_FOUND
        | UNSUPPORTED_PTX_VERSION
        | NOT_FOUND => ErrorKind::Build,
        DEINITIALIZED
        | ECC_UNCORRECTABLE
        | NVLINK_UNCORRECTABLE
        | CONTAINED
        | ILLEGAL_ADDRESS
        | LAUNCH_TIMEOUT
        | CONTEXT_IS_DESTROYED
        | ASSERT
        | HARDWARE_STACK_ERROR
        | ILLEGAL_INSTRUCTION
        | MISALIGNED_ADDRESS
        | INVALID_ADDRESS_SPACE
        | INVALID_PC
        | LAUNCH_FAILED => ErrorKind::Lost,
        _ => ErrorKind::Other,
    }
}

fn remedy(code: c_int) -> &'static str {
    use code::*;
    match code {
        STUB_LIBRARY => ". Take the CUDA toolkit's `stubs` folder out of LD_LIBRARY_PATH",
        NO_DEVICE => ". Check `nvidia-smi` and CUDA_VISIBLE_DEVICES",
        SYSTEM_DRIVER_MISMATCH => ". If NVIDIA's driver was just updated, restart the machine",
        UNSUPPORTED_PTX_VERSION => ". Update NVIDIA's driver",
        JIT_COMPILER_NOT_FOUND => ". Install the driver's libnvidia-ptxjitcompiler",
        ILLEGAL_ADDRESS | MISALIGNED_ADDRESS | INVALID_ADDRESS_SPACE => {
            ". Look for an index out of range in a kernel, or a pointer that is not USM"
        }
        LAUNCH_OUT_OF_RESOURCES => ". Use smaller work-groups",
        LAUNCH_TIMEOUT => ". A GPU that drives a display limits a kernel's time: split the launch",
        _ => "",
    }
}
