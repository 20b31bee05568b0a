//! The part of the OpenCL API that falx uses, under the names of the specification.

#![allow(non_snake_case, clippy::too_many_arguments, reason = "these are OpenCL's signatures")]

use falx_hal::library::Library;
use std::ffi::{CStr, c_char, c_void};
use std::{mem, ptr};

/// A pointer into USM or into the host's memory.
pub type Address = usize;

falx_hal::handles!(Platform, Device, Context, Queue, Mem, Program, Kernel, Event);

/// A call that did not return `CL_SUCCESS`.
#[derive(Clone, Copy, Debug)]
pub struct Failure {
    pub function: &'static str,
    /// The error code, or `None` if the function does not exist.
    pub code: Option<i32>,
}

pub type Status<T = ()> = Result<T, Failure>;

/// Defines a table of functions, any of which may be absent. One without a result type returns an
/// error code. One with `=> T` takes a pointer to its error code last, and one with `-> T` has none.
macro_rules! functions {
    ($(#[$doc:meta])* $table:ident {
        $($name:ident($($arg:ident: $type:ty),*) $(=> $made:ty)? $(, -> $plain:ty)?;)*
    }) => {
        $(#[$doc])*
        pub struct $table {
            $($name: *const c_void,)*
        }

        // SAFETY: the pointers are to functions, which any thread may call.
        unsafe impl Send for $table {}
        // SAFETY: as above.
        unsafe impl Sync for $table {}

        impl $table {
            /// `find` gives the address of OpenCL's function of some name, or null.
            pub fn resolve(find: impl Fn(&CStr) -> *const c_void) -> Self {
                let find = |name: &str| CStr::from_bytes_with_nul(name.as_bytes()).map(&find);
                Self { $($name: find(concat!(stringify!($name), "\0")).unwrap_or(ptr::null()),)* }
            }

            $(functions!(@method $name($($arg: $type),*) $(=> $made)? $(-> $plain)?);)*
        }
    };
    (@method $name:ident($($arg:ident: $type:ty),*) -> $result:ty) => {
        pub unsafe fn $name(&self, $($arg: $type),*) -> Status<$result> {
            let function = functions!(@find self.$name: ($($type),*) -> $result);
            // SAFETY: the caller keeps the function's contract.
            Ok(unsafe { function($($arg),*) })
        }
    };
    (@method $name:ident($($arg:ident: $type:ty),*) => $result:ty) => {
        pub unsafe fn $name(&self, $($arg: $type),*) -> Status<$result> {
            let function = functions!(@find self.$name: ($($type,)* *mut i32) -> $result);
            let mut code = 0;
            // SAFETY: the caller keeps the function's contract.
            let made = unsafe { function($($arg,)* &mut code) };
            check(stringify!($name), code).map(|()| made)
        }
    };
    (@method $name:ident($($arg:ident: $type:ty),*)) => {
        pub unsafe fn $name(&self, $($arg: $type),*) -> Status {
            let function = functions!(@find self.$name: ($($type),*) -> i32);
            // SAFETY: the caller keeps the function's contract.
            check(stringify!($name), unsafe { function($($arg),*) })
        }
    };
    (@find $table:ident.$name:ident: ($($type:ty),*) -> $result:ty) => {{
        type Function = Option<unsafe extern "system" fn($($type),*) -> $result>;
        // SAFETY: the pointer is null, or to the function of this name, which has this signature.
        let function = unsafe { mem::transmute::<*const c_void, Function>($table.$name) };
        function.ok_or(Failure { function: stringify!($name), code: None })?
    }};
}

pub fn check(function: &'static str, code: i32) -> Status {
    if code == opencl_sys::CL_SUCCESS {
        Ok(())
    } else {
        Err(Failure { function, code: Some(code) })
    }
}

/// `cl_image_desc`.
#[repr(C)]
#[derive(Default)]
pub struct ImageDesc {
    pub kind: u32,
    pub size: [usize; 3],
    pub array_size: usize,
    pub pitches: [usize; 2],
    pub mip_levels: u32,
    pub samples: u32,
    pub source: Mem,
}

/// An argument that is always null: a callback, its data, or a list of properties.
type Null = usize;

functions! {
    /// The loader's functions. It forwards each to a driver without asking whether that has it, so
    /// those that are newer than OpenCL 1.2 are called only for a platform of their version.
    Api {
        clGetPlatformIDs(room: u32, platforms: *mut Platform, count: *mut u32);
        clGetPlatformInfo(of: Platform, name: u32, room: usize, to: *mut c_void, size: *mut usize);
        clGetExtensionFunctionAddressForPlatform(of: Platform, name: *const c_char),
            -> *const c_void;
        clGetDeviceIDs(of: Platform, kind: u64, room: u32, devices: *mut Device, count: *mut u32);
        clGetDeviceInfo(of: Device, name: u32, room: usize, to: *mut c_void, size: *mut usize);

        clCreateContext(properties: *const isize, count: u32, devices: *const Device,
            callback: Null, data: Null) => Context;
        clGetContextInfo(of: Context, name: u32, room: usize, to: *mut c_void,
            size: *mut usize);
        clRetainContext(context: Context);
        clReleaseContext(context: Context);

        clCreateCommandQueue(context: Context, device: Device, properties: u64) => Queue;
        clGetCommandQueueInfo(of: Queue, name: u32, room: usize, to: *mut c_void,
            size: *mut usize);
        clRetainCommandQueue(queue: Queue);
        clReleaseCommandQueue(queue: Queue);
        clFlush(queue: Queue);
        clFinish(queue: Queue);

        clCreateBuffer(context: Context, flags: u64, size: usize, host: Address) => Mem;
        clCreateSubBuffer(whole: Mem, flags: u64, kind: u32, region: &[usize; 2]) => Mem;
        clGetMemObjectInfo(of: Mem, name: u32, room: usize, to: *mut c_void, size: *mut usize);
        clCreateImage(context: Context, flags: u64, format: &[u32; 2], desc: &ImageDesc,
            host: Address) => Mem;
        clGetImageInfo(of: Mem, name: u32, room: usize, to: *mut c_void, size: *mut usize);
        clRetainMemObject(object: Mem);
        clReleaseMemObject(object: Mem);

        clCreateProgramWithBinary(context: Context, count: u32, devices: &Device, sizes: &usize,
            binaries: &*const u8, statuses: Null) => Program;
        clBuildProgram(program: Program, count: u32, devices: *const Device,
            options: *const c_char, callback: Null, data: Null);
        clCompileProgram(program: Program, count: u32, devices: *const Device,
            options: *const c_char, header_count: u32, headers: Null, header_names: Null,
            callback: Null, data: Null);
        clLinkProgram(context: Context, count: u32, devices: *const Device, options: *const c_char,
            object_count: u32, objects: *const Program, callback: Null, data: Null,
            code: &mut i32), -> Program;
        clGetProgramInfo(of: Program, name: u32, room: usize, to: *mut c_void, size: *mut usize);
        clGetProgramBuildInfo(of: Program, device: Device, name: u32, room: usize,
            to: *mut c_void, size: *mut usize);
        clRetainProgram(program: Program);
        clReleaseProgram(program: Program);
        clCreateKernel(program: Program, name: *const c_char) => Kernel;
        clCreateKernelsInProgram(program: Program, room: u32, kernels: *mut Kernel,
            count: *mut u32);
        clGetKernelInfo(of: Kernel, name: u32, room: usize, to: *mut c_void, size: *mut usize);
        clGetKernelWorkGroupInfo(of: Kernel, device: Device, name: u32, room: usize,
            to: *mut c_void, size: *mut usize);
        clSetKernelArg(kernel: Kernel, index: u32, size: usize, value: *const c_void);
        clRetainKernel(kernel: Kernel);
        clReleaseKernel(kernel: Kernel);

        clCreateUserEvent(context: Context) => Event;
        clSetUserEventStatus(event: Event, status: i32);
        clWaitForEvents(count: u32, events: *const Event);
        clGetEventInfo(of: Event, name: u32, room: usize, to: *mut c_void, size: *mut usize);
        clGetEventProfilingInfo(of: Event, name: u32, room: usize, to: *mut c_void,
            size: *mut usize);
        clRetainEvent(event: Event);
        clReleaseEvent(event: Event);

        clEnqueueNDRangeKernel(queue: Queue, kernel: Kernel, dimensions: u32,
            offset: *const usize, global: *const usize, local: *const usize,
            count: u32, after: *const Event, event: *mut Event);
        clEnqueueReadBuffer(queue: Queue, source: Mem, blocking: u32, offset: usize, size: usize,
            target: Address, count: u32, after: *const Event, event: *mut Event);
        clEnqueueWriteBuffer(queue: Queue, target: Mem, blocking: u32, offset: usize, size: usize,
            source: Address, count: u32, after: *const Event, event: *mut Event);
        clEnqueueCopyBuffer(queue: Queue, source: Mem, target: Mem, source_offset: usize,
            target_offset: usize, size: usize, count: u32, after: *const Event, event: *mut Event);
        clEnqueueFillBuffer(queue: Queue, target: Mem, pattern: *const u8, pattern_size: usize,
            offset: usize, size: usize, count: u32, after: *const Event, event: *mut Event);
        clEnqueueReadImage(queue: Queue, source: Mem, blocking: u32, origin: &[usize; 3],
            size: &[usize; 3], row_pitch: usize, slice_pitch: usize, target: Address,
            count: u32, after: *const Event, event: *mut Event);
        clEnqueueWriteImage(queue: Queue, target: Mem, blocking: u32, origin: &[usize; 3],
            size: &[usize; 3], row_pitch: usize, slice_pitch: usize, source: Address,
            count: u32, after: *const Event, event: *mut Event);
        clEnqueueMarkerWithWaitList(queue: Queue,
            count: u32, after: *const Event, event: *mut Event);

        // OpenCL 2.0
        clCreateCommandQueueWithProperties(context: Context, device: Device,
            properties: *const u64) => Queue;
        clSVMAlloc(context: Context, flags: u64, size: usize, align: u32), -> Address;
        clSVMFree(context: Context, address: Address), -> ();
        clSetKernelArgSVMPointer(kernel: Kernel, index: u32, address: Address);
        clSetKernelExecInfo(kernel: Kernel, name: u32, size: usize, value: *const c_void);
        clEnqueueSVMMemcpy(queue: Queue, blocking: u32, target: Address, source: Address,
            size: usize, count: u32, after: *const Event, event: *mut Event);
        clEnqueueSVMMemFill(queue: Queue, target: Address, pattern: *const u8, pattern_size: usize,
            size: usize, count: u32, after: *const Event, event: *mut Event);

        // OpenCL 2.1
        clCreateProgramWithIL(context: Context, code: *const u8, size: usize) => Program;
        clGetKernelSubGroupInfo(of: Kernel, device: Device, name: u32, input_size: usize,
            input: *const u64, room: usize, to: *mut c_void, size: *mut usize);
        clGetDeviceAndHostTimer(device: Device, device_time: *mut u64, host_time: *mut u64);
    }
}

functions! {
    /// The functions of one platform's extensions.
    Extensions {
        // cl_khr_il_program
        clCreateProgramWithILKHR(context: Context, code: *const u8, size: usize) => Program;

        // cl_intel_unified_shared_memory
        clHostMemAllocINTEL(context: Context, properties: Null, size: usize, align: u32) => Address;
        clDeviceMemAllocINTEL(context: Context, device: Device, properties: Null, size: usize,
            align: u32) => Address;
        clSharedMemAllocINTEL(context: Context, device: Device, properties: Null, size: usize,
            align: u32) => Address;
        clMemFreeINTEL(context: Context, address: Address);
        clSetKernelArgMemPointerINTEL(kernel: Kernel, index: u32, address: Address);
        clEnqueueMemcpyINTEL(queue: Queue, blocking: u32, target: Address, source: Address,
            size: usize, count: u32, after: *const Event, event: *mut Event);
        clEnqueueMemFillINTEL(queue: Queue, target: Address, pattern: *const u8,
            pattern_size: usize, size: usize, count: u32, after: *const Event, event: *mut Event);
        clEnqueueMigrateMemINTEL(queue: Queue, address: Address, size: usize, flags: u64,
            count: u32, after: *const Event, event: *mut Event);
    }
}

impl Api {
    /// Looks up every function in this one library, which stays loaded until the process ends.
    pub fn new(library: &'static Library) -> &'static Self {
        Box::leak(Box::new(Self::resolve(|name| {
            // SAFETY: the symbol is only read as an address.
            let symbol = unsafe { library.get::<*const c_void>(name.to_bytes_with_nul()) };
            symbol.map_or(ptr::null(), |address| *address)
        })))
    }
}

/// A kind of object whose references are counted.
pub trait Counted: Copy {
    unsafe fn retain(self, api: &Api) -> Status;
    unsafe fn release(self, api: &Api) -> Status;
}

macro_rules! counted {
    ($($handle:ident: $retain:ident, $release:ident;)*) => {$(
        impl Counted for $handle {
            unsafe fn retain(self, api: &Api) -> Status {
                // SAFETY: the caller vouches for the handle.
                unsafe { api.$retain(self) }
            }

            unsafe fn release(self, api: &Api) -> Status {
                // SAFETY: the caller vouches for the handle.
                unsafe { api.$release(self) }
            }
        }
    )*};
}
counted! {
    Context: clRetainContext, clReleaseContext;
    Queue: clRetainCommandQueue, clReleaseCommandQueue;
    Mem: clRetainMemObject, clReleaseMemObject;
    Program: clRetainProgram, clReleaseProgram;
    Kernel: clRetainKernel, clReleaseKernel;
    Event: clRetainEvent, clReleaseEvent;
}

/// One reference to an object. A driver keeps the object for as long as commands use it.
pub struct Owned<T: Counted> {
    pub api: &'static Api,
    handle: T,
}

impl<T: Counted> Owned<T> {
    /// Takes over the reference that came with a new object.
    ///
    /// # Safety
    /// Nothing else releases that reference.
    pub unsafe fn new(api: &'static Api, handle: T) -> Self {
        Self { api, handle }
    }

    /// Adds a reference.
    ///
    /// # Safety
    /// The object is alive.
    pub unsafe fn retain(api: &'static Api, handle: T) -> Status<Self> {
        // SAFETY: the caller vouches for the handle.
        unsafe { handle.retain(api) }.map(|()| Self { api, handle })
    }

    pub fn handle(&self) -> T {
        self.handle
    }
}

impl<T: Counted> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: this reference is released once. A failure leaves nothing to do.
        let _ = unsafe { self.handle.release(self.api) };
    }
}

/// Reads a number through one of the `clGet…Info` functions, given its last three parameters.
pub fn number<T: Default>(get: impl FnOnce(usize, *mut c_void, *mut usize) -> Status) -> Status<T> {
    let mut value = T::default();
    get(size_of::<T>(), (&raw mut value).cast(), ptr::null_mut()).map(|()| value)
}

/// As [`number`], for an array of any length.
pub fn list<T: Default + Clone>(
    get: impl Fn(usize, *mut c_void, *mut usize) -> Status,
) -> Status<Vec<T>> {
    let mut size = 0;
    get(0, ptr::null_mut(), &mut size)?;
    let mut values = vec![T::default(); size.div_ceil(size_of::<T>())];
    if size != 0 {
        get(size, values.as_mut_ptr().cast(), ptr::null_mut())?;
    }
    Ok(values)
}

/// As [`number`], for a string.
pub fn text(get: impl Fn(usize, *mut c_void, *mut usize) -> Status) -> Status<String> {
    let bytes = list::<u8>(get)?;
    let text = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
    Ok(String::from_utf8_lossy(text).trim().to_owned())
}
