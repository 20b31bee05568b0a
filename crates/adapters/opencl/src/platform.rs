//! Loads the OpenCL loader, and lists its platforms and their devices.

use crate::sys::{self, Api, Extensions, Failure, Status};
use falx_hal::{Error, ErrorKind, PlatformInfo, Result, library};
use opencl_sys::*;
use std::{env, path::Path, ptr};

const LIBRARY: &str = if cfg!(windows) { "OpenCL.dll" } else { "libOpenCL.so.1" };

pub fn load_library() -> Result<&'static Api> {
    let path = env::var_os("FALX_OPENCL_LIBRARY").filter(|path| !path.is_empty());
    // SAFETY: the library is an OpenCL loader, or one that the user gives in its place.
    let library = unsafe { library::load(LIBRARY, path.as_ref().map(Path::new)) };
    library.map(Api::new).map_err(|error| {
        let remedy = "Install an OpenCL loader (Debian's ocl-icd-libopencl1) and a driver, or set \
                      FALX_OPENCL_LIBRARY to the loader's absolute path";
        Error::new(ErrorKind::Unsupported, format!("{error}. {remedy}"))
    })
}

/// Calls `clGetPlatformIDs` or `clGetDeviceIDs`, for which `none` is the code of an empty list.
fn enumerate<T: Default + Clone>(
    none: i32,
    get: impl Fn(u32, *mut T, *mut u32) -> Status,
) -> Status<Vec<T>> {
    let mut count = 0;
    match get(0, ptr::null_mut(), &mut count) {
        Err(Failure { code, .. }) if code == Some(none) => count = 0,
        status => status?,
    }
    let mut all = vec![T::default(); count as usize];
    if count != 0 {
        get(count, all.as_mut_ptr(), ptr::null_mut())?;
    }
    Ok(all)
}

/// Starts every driver that the loader knows.
pub fn list(api: &Api) -> Result<Vec<sys::Platform>> {
    // SAFETY: `enumerate` gives room for as many as it says.
    let get = |room, to, count| unsafe { api.clGetPlatformIDs(room, to, count) };
    let why = match enumerate(CL_PLATFORM_NOT_FOUND_KHR, get) {
        Ok(platforms) if !platforms.is_empty() => return Ok(platforms),
        Ok(_) if cfg!(windows) => "the OpenCL loader finds no driver. Install the device's".into(),
        Ok(_) => "the OpenCL loader finds no driver that starts. Install one, and check the files \
                  in /etc/OpenCL/vendors or in OCL_ICD_VENDORS"
            .into(),
        Err(failure) => Error::from(failure).message,
    };
    Err(Error::new(ErrorKind::Unsupported, why))
}

fn text(api: &Api, id: sys::Platform, name: u32) -> Status<String> {
    // SAFETY: the platform is the loader's, and `text` gives room for as much as it says.
    sys::text(|room, to, size| unsafe { api.clGetPlatformInfo(id, name, room, to, size) })
}

/// What to call a platform, even a broken one.
pub fn name(api: &Api, id: sys::Platform) -> String {
    text(api, id, CL_PLATFORM_NAME).unwrap_or_else(|_| "an OpenCL platform".into())
}

/// A version of OpenCL or of SPIR-V: major, then minor.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u32, pub u32);

impl Version {
    /// From a word such as `1.2`.
    pub fn parse(word: &str) -> Option<Self> {
        let (major, minor) = word.split_once('.')?;
        Some(Self(major.parse().ok()?, minor.parse().ok()?))
    }

    /// From the form that platforms and devices must use: `OpenCL 1.2 anything`.
    pub fn of_opencl(text: &str) -> Self {
        text.split_whitespace().nth(1).and_then(Self::parse).unwrap_or_default()
    }
}

/// One driver.
pub struct Platform {
    pub api: &'static Api,
    pub id: sys::Platform,
    pub info: PlatformInfo,
    pub version: Version,
    pub extensions: Extensions,
}

impl Platform {
    pub fn open(api: &'static Api, id: sys::Platform) -> Result<&'static Self> {
        let info = PlatformInfo {
            name: text(api, id, CL_PLATFORM_NAME)?,
            vendor: text(api, id, CL_PLATFORM_VENDOR)?,
            version: text(api, id, CL_PLATFORM_VERSION)?,
        };
        let version = Version::of_opencl(&info.version);
        let extensions = Extensions::resolve(|name| {
            // SAFETY: the platform is the loader's, and is new enough for this function.
            let find =
                || unsafe { api.clGetExtensionFunctionAddressForPlatform(id, name.as_ptr()) };
            if version >= Version(1, 2) { find().unwrap_or(ptr::null()) } else { ptr::null() }
        });
        Ok(Box::leak(Box::new(Self { api, id, info, version, extensions })))
    }

    pub fn devices(&self) -> Status<Vec<sys::Device>> {
        // SAFETY: `enumerate` gives room for as many as it says.
        enumerate(CL_DEVICE_NOT_FOUND, |room, to, count| unsafe {
            self.api.clGetDeviceIDs(self.id, CL_DEVICE_TYPE_ALL, room, to, count)
        })
    }

    /// Whether `clGetDeviceAndHostTimer` works. OpenCL 3.0 made it optional again.
    pub fn has_timer(&self) -> bool {
        let resolution = || {
            // SAFETY: the resolution is a `cl_ulong`.
            sys::number::<u64>(|room, to, size| unsafe {
                self.api.clGetPlatformInfo(
                    self.id,
                    CL_PLATFORM_HOST_TIMER_RESOLUTION,
                    room,
                    to,
                    size,
                )
            })
        };
        self.version >= Version(2, 1) && resolution().is_ok_and(|resolution| resolution != 0)
    }
}
