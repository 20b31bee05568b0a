//! Programs that the user made. Each function requires that its handles are alive.

use super::get;
use crate::sys::{self, Owned};
use crate::{build::with_log, device::ClDevice};
use falx_hal::Result;
use falx_hal::native::{Handle, State};
use opencl_sys::*;
use std::ptr;

fn as_devices(handles: &[Handle]) -> Vec<sys::Device> {
    handles.iter().copied().map(sys::Device).collect()
}

pub unsafe fn state(on: &ClDevice, program: sys::Program) -> Result<State> {
    let (api, device) = (on.api(), on.description.id);
    let context = get!(number, api, clGetProgramInfo(program), CL_PROGRAM_CONTEXT);
    on.check_context("cl_program", context)?;
    Ok(match get!(number, api, clGetProgramBuildInfo(program, device), CL_PROGRAM_BINARY_TYPE)? {
        CL_PROGRAM_BINARY_TYPE_NONE => State::Input,
        CL_PROGRAM_BINARY_TYPE_EXECUTABLE => State::Executable,
        _ => State::Object,
    })
}

pub unsafe fn compile(
    on: &ClDevice,
    program: sys::Program,
    devices: &[Handle],
    state: State,
) -> Result<()> {
    let (api, devices) = (on.api(), as_devices(devices));
    let (count, first) = (devices.len() as u32, devices.as_ptr());
    // SAFETY: the contract. Without a callback the calls block.
    unsafe {
        let kept = Owned::retain(api, program)?;
        let compiled = match state {
            State::Executable => api.clBuildProgram(program, count, first, c"".as_ptr(), 0, 0),
            _ => api.clCompileProgram(program, count, first, c"".as_ptr(), 0, 0, 0, 0, 0),
        };
        compiled.map_err(|failure| with_log(failure, &kept, &devices))
    }
}

pub unsafe fn link(on: &ClDevice, objects: &[Handle], devices: &[Handle]) -> Result<Handle> {
    let (api, devices, mut code) = (on.api(), as_devices(devices), CL_SUCCESS);
    // SAFETY: the contract, and a program is a handle. Without a callback the call blocks.
    let linked = unsafe {
        api.clLinkProgram(
            on.context.handle()?,
            devices.len() as u32,
            devices.as_ptr(),
            c"".as_ptr(),
            objects.len() as u32,
            objects.as_ptr().cast(),
            0,
            0,
            &mut code,
        )
    }?;
    match sys::check("clLinkProgram", code) {
        Ok(()) => Ok(linked.0),
        Err(failure) if linked == sys::Program::default() => Err(failure.into()),
        // SAFETY: a link that fails may still make a program, to hold its log.
        Err(failure) => Err(with_log(failure, &unsafe { Owned::new(api, linked) }, &devices)),
    }
}

pub unsafe fn kernels(on: &ClDevice, program: sys::Program) -> Result<Vec<Handle>> {
    let api = on.api();
    let count: usize = get!(number, api, clGetProgramInfo(program), CL_PROGRAM_NUM_KERNELS)?;
    let mut kernels: Vec<Handle> = vec![0; count];
    if count != 0 {
        let first = kernels.as_mut_ptr().cast();
        // SAFETY: the contract. There is room for that many, and a kernel is a handle.
        unsafe { api.clCreateKernelsInProgram(program, count as u32, first, ptr::null_mut()) }?;
    }
    Ok(kernels)
}
