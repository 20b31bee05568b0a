//! The part of liboffload's API that falx uses, as `OffloadAPI.h` of LLVM 22 declares it.

#![allow(non_snake_case, reason = "these are the library's names")]

use falx_hal::{Error, ErrorKind, Result, library::Library};
use std::ffi::{CStr, c_char, c_void};

/// An address in the one address space that the host and all devices share.
pub type Address = usize;

falx_hal::handles!(Platform, Device, Queue, Event, Program, Symbol);

/// `ol_error_struct_t`.
#[repr(C)]
struct Failure {
    code: u32,
    details: *const c_char,
}

impl Failure {
    /// The plug-ins report every failure of a driver as unknown, with the driver's own words.
    fn explain(&self, function: &str) -> Error {
        // SAFETY: the library keeps the details of its errors for good.
        let details = (!self.details.is_null()).then(|| unsafe { CStr::from_ptr(self.details) });
        let details =
            details.map_or(format!("error {}", self.code), |d| d.to_string_lossy().into());
        let kind = match self.code {
            code::OUT_OF_RESOURCES => ErrorKind::OutOfMemory,
            code::INVALID_ARGUMENT | code::INVALID_SIZE | code::INVALID_VALUE => ErrorKind::Invalid,
            code::INVALID_BINARY => ErrorKind::Build,
            code::UNIMPLEMENTED | code::UNSUPPORTED => ErrorKind::Unsupported,
            _ if details.contains("out of memory") => ErrorKind::OutOfMemory,
            _ if details.contains("too many resources") => ErrorKind::LaunchShape,
            _ => ErrorKind::Other,
        };
        Error::new(kind, format!("{function}: {details}"))
    }
}

/// The values of `ol_errc_t` that falx tells apart.
mod code {
    pub const INVALID_BINARY: u32 = 3;
    pub const INVALID_ARGUMENT: u32 = 5;
    pub const OUT_OF_RESOURCES: u32 = 7;
    pub const INVALID_SIZE: u32 = 8;
    pub const INVALID_VALUE: u32 = 11;
    pub const UNIMPLEMENTED: u32 = 12;
    pub const UNSUPPORTED: u32 = 13;
}

macro_rules! functions {
    ($($name:ident($($arg:ident: $type:ty),*);)*) => {
        /// The library's entry points.
        pub struct Api {
            $($name: unsafe extern "C" fn($($type),*) -> *const Failure,)*
        }

        impl Api {
            /// Looks up every function. The error names one that is missing.
            ///
            /// # Safety
            /// `library` is the liboffload of LLVM 22.
            pub unsafe fn resolve(
                library: &'static Library,
            ) -> std::result::Result<Self, &'static str> {
                Ok(Self {$(
                    // SAFETY: the library's function of this name has this signature.
                    $name: *unsafe { library.get(stringify!($name).as_bytes()) }
                        .map_err(|_| stringify!($name))?,
                )*})
            }

            $(pub unsafe fn $name(&self, $($arg: $type),*) -> Result<()> {
                // SAFETY: the caller keeps the function's contract, and a result is null or valid.
                let failure = unsafe { (self.$name)($($arg),*).as_ref() };
                failure.map_or(Ok(()), |failure| Err(failure.explain(stringify!($name))))
            })*
        }
    };
}

functions! {
    olInit();
    olShutDown();
    olIterateDevices(visit: unsafe extern "C" fn(Device, *mut c_void) -> bool, data: *mut c_void);
    olGetPlatformInfo(platform: Platform, what: PlatformInfo, size: usize, value: *mut c_void);
    olGetPlatformInfoSize(platform: Platform, what: PlatformInfo, size: *mut usize);
    olGetDeviceInfo(device: Device, what: DeviceInfo, size: usize, value: *mut c_void);
    olGetDeviceInfoSize(device: Device, what: DeviceInfo, size: *mut usize);

    olMemAlloc(device: Device, kind: AllocationType, size: usize, address: *mut Address);
    olMemFree(address: Address);
    olMemcpy(
        queue: Queue, target: Address, target_device: Device, source: Address,
        source_device: Device, size: usize);
    olMemFill(queue: Queue, target: Address, pattern_size: usize, pattern: *const u8, size: usize);

    olCreateProgram(device: Device, image: *const u8, size: usize, program: *mut Program);
    olGetSymbol(program: Program, name: *const c_char, kind: u32, symbol: *mut Symbol);
    olGetSymbolInfo(symbol: Symbol, what: u32, size: usize, value: *mut c_void);
    olLaunchKernel(
        queue: Queue, device: Device, kernel: Symbol, arguments: *const c_void, size: usize,
        sizes: *const LaunchSizes);
    olLaunchHostFunction(queue: Queue, call: unsafe extern "C" fn(*mut c_void), data: *mut c_void);

    olCreateQueue(device: Device, queue: *mut Queue);
    olDestroyQueue(queue: Queue);

    olSyncQueue(queue: Queue);
    olWaitEvents(queue: Queue, events: *const Event, count: usize);
    olCreateEvent(queue: Queue, event: *mut Event);
    olDestroyEvent(event: Event);
    olGetEventInfo(event: Event, what: u32, size: usize, value: *mut c_void);
    olSyncEvent(event: Event);
}

/// Gives what one of the `olGet*Info` functions writes, given the size and the place of a `T`.
pub fn value<T: Default>(get: impl FnOnce(usize, *mut c_void) -> Result<()>) -> Result<T> {
    let mut value = T::default();
    get(size_of::<T>(), (&raw mut value).cast()).map(|()| value)
}

/// The same for a string, whose size `measure` writes.
pub fn text(
    measure: impl FnOnce(*mut usize) -> Result<()>,
    get: impl FnOnce(usize, *mut c_void) -> Result<()>,
) -> Result<String> {
    let mut size = 0;
    measure(&raw mut size)?;
    let mut bytes = vec![0u8; size + 1];
    get(size.max(1), bytes.as_mut_ptr().cast())?;
    Ok(CStr::from_bytes_until_nul(&bytes).unwrap_or_default().to_string_lossy().into())
}

/// `ol_platform_info_t`.
#[repr(u32)]
#[derive(Clone, Copy)]
pub enum PlatformInfo {
    Name = 0,
    Version = 2,
    Backend = 3,
}

/// `ol_device_info_t`.
#[repr(u32)]
#[derive(Clone, Copy)]
pub enum DeviceInfo {
    Platform = 1,
    ProductName = 3,
    MaxWorkGroupSize = 7,
    MaxWorkGroupSizePerDimension = 8,
    ComputeUnits = 12,
    GlobalMemorySize = 17,
    LocalMemorySize = 18,
}

/// `ol_alloc_type_t`.
#[repr(u32)]
#[derive(Clone, Copy)]
pub enum AllocationType {
    Host = 0,
    Device = 1,
    Managed = 2,
}

/// `ol_kernel_launch_size_args_t`.
#[repr(C)]
pub struct LaunchSizes {
    pub dimensions: usize,
    pub groups: [u32; 3],
    pub group_size: [u32; 3],
    pub local_bytes: usize,
}

pub const BACKEND_CUDA: u32 = 1;
pub const BACKEND_HOST: u32 = 4;
pub const SYMBOL_KIND_KERNEL: u32 = 0;
pub const SYMBOL_KIND_VARIABLE: u32 = 1;
pub const SYMBOL_INFO_ADDRESS: u32 = 1;

pub const EVENT_INFO_IS_COMPLETE: u32 = 1;
