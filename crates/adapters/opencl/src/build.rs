//! Has a driver compile SPIR-V.

use crate::sys::{self, Failure, Owned};
use crate::{device::ClDevice, lock, platform::Version};
use falx_hal::{Error, ErrorKind, Result};
use opencl_sys::CL_PROGRAM_BUILD_LOG;
use std::sync::Arc;

/// How many programs a context remembers. A driver takes long to build one, and a library that is
/// loaded again brings the same code.
const MAX_RECENT: usize = 16;

pub struct Built {
    device: sys::Device,
    code: Vec<u8>,
    program: Arc<Owned<sys::Program>>,
}

pub fn program(device: &ClDevice, code: &[u8]) -> Result<Arc<Owned<sys::Program>>> {
    let (recent, id) = (&device.context.recent_programs, device.description.id);
    if let Some(built) = lock(recent).iter().find(|built| built.device == id && built.code == code)
    {
        return Ok(built.program.clone());
    }
    let program = Arc::new(compile(device, code)?);
    let mut recent = lock(recent);
    recent.push_back(Built { device: id, code: code.to_vec(), program: program.clone() });
    let oldest = (recent.len() > MAX_RECENT).then(|| recent.pop_front());
    // A driver may take the loader's lock as it releases a program.
    drop(recent);
    drop(oldest);
    Ok(program)
}

fn compile(device: &ClDevice, code: &[u8]) -> Result<Owned<sys::Program>> {
    let (description, context) = (&device.description, &device.context);
    let (api, handle, id) = (context.api, context.handle()?, description.id);
    // SAFETY: the device takes SPIR-V through this function, which copies the code.
    let program = unsafe {
        let program = if description.version >= Version(2, 1) {
            api.clCreateProgramWithIL(handle, code.as_ptr(), code.len())
        } else {
            context.platform.extensions.clCreateProgramWithILKHR(handle, code.as_ptr(), code.len())
        };
        Owned::new(api, program?)
    };
    let options = match description.rounds_division_correctly {
        true => c"-cl-fp32-correctly-rounded-divide-sqrt",
        false => c"",
    };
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
