//! Has a driver compile SPIR-V.

use crate::sys::{self, Failure, Owned};
use crate::{device::ClDevice, lock, platform::Version};
use falx_hal::{DriverCache, Error, ErrorKind, Result};
use falx_image::spirv::Features;
use opencl_sys::{CL_PROGRAM_BINARIES, CL_PROGRAM_BINARY_SIZES, CL_PROGRAM_BUILD_LOG};
use std::{ffi::CStr, ptr, sync::Arc};

/// How many programs a context remembers. A driver takes long to build one, and a library that is
/// loaded again brings the same code.
const MAX_RECENT: usize = 16;

pub struct Built {
    device: sys::Device,
    code: Vec<u8>,
    program: Arc<Owned<sys::Program>>,
}

pub fn program(
    device: &ClDevice,
    code: &[u8],
    cache: Option<&dyn DriverCache>,
) -> Result<Arc<Owned<sys::Program>>> {
    let (recent, id) = (&device.context.recent_programs, device.description.id);
    if let Some(built) = lock(recent).iter().find(|built| built.device == id && built.code == code)
    {
        return Ok(built.program.clone());
    }
    let program = Arc::new(match cache.filter(|_| lacks_a_cache(device)) {
        Some(cache) => recall_or_compile(device, code, cache)?,
        None => compile(device, code)?,
    });
    let mut recent = lock(recent);
    recent.push_back(Built { device: id, code: code.to_vec(), program: program.clone() });
    let oldest = (recent.len() > MAX_RECENT).then(|| recent.pop_front());
    // A driver may take the loader's lock as it releases a program.
    drop(recent);
    drop(oldest);
    Ok(program)
}

/// Intel's CPU runtime has none. PoCL and the drivers of GPUs do, and asking PoCL for a binary would
/// have it compile more.
fn lacks_a_cache(device: &ClDevice) -> bool {
    device.description.target.features.contains(Features::DOUBLE_WIDTH)
}

fn recall_or_compile(
    device: &ClDevice,
    code: &[u8],
    cache: &dyn DriverCache,
) -> Result<Owned<sys::Program>> {
    let info = &device.description.info;
    // Processors of one name can differ in their instructions, so the host counts too.
    let driver = format!("{:?}", (&info.name, &info.driver_version, info.target, host_model()));
    let key = [driver.as_bytes(), options(device).to_bytes(), code];
    if let Some(program) = cache.get(&key).and_then(|binary| from_binary(device, &binary).ok()) {
        return Ok(program);
    }
    let program = compile(device, code)?;
    binary_of(&program).into_iter().for_each(|binary| cache.put(&key, binary));
    Ok(program)
}

/// The processor's family and model.
fn host_model() -> u32 {
    #[cfg(target_arch = "x86_64")]
    #[allow(unused_unsafe, reason = "older compilers want it")]
    // SAFETY: every such processor has this instruction.
    return unsafe { std::arch::x86_64::__cpuid(1) }.eax;
    #[cfg(not(target_arch = "x86_64"))]
    0
}

fn from_binary(device: &ClDevice, binary: &[u8]) -> Result<Owned<sys::Program>> {
    let (api, id) = (device.context.api, device.description.id);
    let context = device.context.handle()?;
    // SAFETY: this driver has made the binary for such a device, and copies it.
    let program = unsafe {
        let made =
            api.clCreateProgramWithBinary(context, 1, &id, &binary.len(), &binary.as_ptr(), 0);
        Owned::new(api, made?)
    };
    build(device, program)
}

/// `None` unless the program's context has just one device.
fn binary_of(program: &Owned<sys::Program>) -> Option<Vec<u8>> {
    let (api, program) = (program.api, program.handle());
    // SAFETY: the program is alive, and `list` gives room for as much as it says.
    let sizes = sys::list::<usize>(|room, to, size| unsafe {
        api.clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, room, to, size)
    });
    let [size] = sizes.ok()?[..] else { return None };
    let mut binary = vec![0u8; size];
    let mut places = [binary.as_mut_ptr()];
    let (room, to) = (size_of_val(&places), places.as_mut_ptr().cast());
    // SAFETY: there is a place for each device, with the room that the driver has asked for.
    unsafe { api.clGetProgramInfo(program, CL_PROGRAM_BINARIES, room, to, ptr::null_mut()) }
        .ok()?;
    Some(binary).filter(|binary| !binary.is_empty())
}

fn compile(device: &ClDevice, code: &[u8]) -> Result<Owned<sys::Program>> {
    let (description, context) = (&device.description, &device.context);
    let (api, handle) = (context.api, context.handle()?);
    // SAFETY: the device takes SPIR-V through this function, which copies the code.
    let program = unsafe {
        let program = if description.version >= Version(2, 1) {
            api.clCreateProgramWithIL(handle, code.as_ptr(), code.len())
        } else {
            context.platform.extensions.clCreateProgramWithILKHR(handle, code.as_ptr(), code.len())
        };
        Owned::new(api, program?)
    };
    build(device, program)
}

fn options(device: &ClDevice) -> &'static CStr {
    match device.description.rounds_division_correctly {
        true => c"-cl-fp32-correctly-rounded-divide-sqrt",
        false => c"",
    }
}

fn build(device: &ClDevice, program: Owned<sys::Program>) -> Result<Owned<sys::Program>> {
    let (api, id, options) = (program.api, device.description.id, options(device));
    // SAFETY: the device is in the program's context, and without a callback the call blocks.
    let built = unsafe { api.clBuildProgram(program.handle(), 1, &id, options.as_ptr(), 0, 0) };
    built.map_err(|failure| with_log(failure, &program, &[id]))?;
    Ok(program)
}

/// The error of a failed build, with what the driver has said for each device.
pub fn with_log(failure: Failure, program: &Owned<sys::Program>, on: &[sys::Device]) -> Error {
    let (api, program) = (program.api, program.handle());
    let logs = on.iter().flat_map(|&device| {
        // SAFETY: the program is alive, and `text` gives room for as much as it says.
        sys::text(|room, to, size| unsafe {
            api.clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, room, to, size)
        })
    });
    let message = format!("{}\n{}", Error::from(failure), logs.collect::<Vec<_>>().join("\n"));
    Error::new(ErrorKind::Build, message.trim_end())
}
