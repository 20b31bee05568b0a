//! Kernels that the user built.

use super::get;
use crate::sys::{self, Status};
use crate::{device::ClDevice, lock, platform::Version, query::Usm};
use falx_hal::native::{Argument, KernelInfo, Space};
use falx_hal::{Error, Result};
use opencl_sys::*;
use std::{ptr, sync::Mutex};

pub fn describe(on: &ClDevice, kernel: sys::Kernel) -> Result<KernelInfo> {
    let (api, device) = (on.api(), on.description.id);
    on.check_context("cl_kernel", get!(number, api, clGetKernelInfo(kernel), CL_KERNEL_CONTEXT))?;
    let of_group = |name| get!(list, api, clGetKernelWorkGroupInfo(kernel, device), name);
    let most: Vec<u64> = of_group(CL_KERNEL_WORK_GROUP_SIZE)?;
    let of_sub_groups = |name| {
        let group = most.first().filter(|_| on.description.version >= Version(2, 1))?;
        // SAFETY: the input is a local size of one dimension, and the answer is a `size_t`.
        let answer = sys::number::<u64>(|room, to, size| unsafe {
            api.clGetKernelSubGroupInfo(kernel, device, name, 8, group, room, to, size)
        });
        answer.ok().map(|answer| vec![answer])
    };
    // A driver refuses what does not apply to this kernel or device, and so does the core then.
    let limits = [
        ("work_group_size", Some(most.clone())),
        ("global_work_size", of_group(CL_KERNEL_GLOBAL_WORK_SIZE).ok()),
        ("compile_work_group_size", of_group(CL_KERNEL_COMPILE_WORK_GROUP_SIZE).ok()),
        (
            "preferred_work_group_size_multiple",
            of_group(CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE).ok(),
        ),
        ("private_mem_size", of_group(CL_KERNEL_PRIVATE_MEM_SIZE).ok()),
        ("max_num_sub_groups", of_sub_groups(CL_KERNEL_MAX_NUM_SUB_GROUPS)),
        ("compile_num_sub_groups", of_sub_groups(CL_KERNEL_COMPILE_NUM_SUB_GROUPS)),
        ("max_sub_group_size", of_sub_groups(CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE)),
        ("compile_sub_group_size", of_sub_groups(CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL)),
    ];
    Ok(KernelInfo {
        name: get!(text, api, clGetKernelInfo(kernel), CL_KERNEL_FUNCTION_NAME)?,
        attributes: get!(text, api, clGetKernelInfo(kernel), CL_KERNEL_ATTRIBUTES)?,
        arguments: get!(number, api, clGetKernelInfo(kernel), CL_KERNEL_NUM_ARGS)?,
        limits: limits.into_iter().filter_map(|(key, answer)| Some((key, answer?))).collect(),
    })
}

/// # Safety
/// The handles are alive, and so is what the arguments point to until the launch has ended.
pub unsafe fn launch(
    on: &ClDevice,
    queue: sys::Queue,
    kernel: sys::Kernel,
    arguments: &[(u32, Argument<'_>)],
    &Space { dimensions, offset, global, local }: &Space,
) -> Result<()> {
    // A kernel's arguments are its own state, until a launch takes a copy of them.
    static ARGUMENTS: Mutex<()> = Mutex::new(());
    let _arguments = lock(&ARGUMENTS);
    for &(index, argument) in arguments {
        // SAFETY: the caller vouches for the kernel.
        unsafe { set(on, kernel, index, argument) }.map_err(|failure| {
            let Error { kind, message } = failure.into();
            Error::new(kind, format!("argument {index}: {message}"))
        })?;
    }
    let (offset, global) = (offset.as_ptr(), global.as_ptr());
    let local = local.as_ref().map_or(ptr::null(), |sizes| sizes.as_ptr());
    // SAFETY: each array has a size for every dimension.
    Ok(unsafe {
        let (after, event) = (ptr::null(), ptr::null_mut());
        on.api().clEnqueueNDRangeKernel(
            queue, kernel, dimensions, offset, global, local, 0, after, event,
        )
    }?)
}

unsafe fn set(on: &ClDevice, kernel: sys::Kernel, index: u32, argument: Argument<'_>) -> Status {
    let (api, intel) = (on.api(), &on.context.platform.extensions);
    // SAFETY: the caller vouches for the kernel, and each value has the size that is given.
    unsafe {
        match argument {
            Argument::Bytes(bytes) => {
                api.clSetKernelArg(kernel, index, bytes.len(), bytes.as_ptr().cast())
            }
            Argument::Buffer(object) => {
                api.clSetKernelArg(kernel, index, size_of_val(&object), (&raw const object).cast())
            }
            // OpenCL has no empty local memory.
            Argument::Local(size) => api.clSetKernelArg(kernel, index, size.max(1), ptr::null()),
            Argument::Usm(address) if on.description.usm == Usm::Intel => {
                intel.clSetKernelArgMemPointerINTEL(kernel, index, address)
            }
            Argument::Usm(address) => api.clSetKernelArgSVMPointer(kernel, index, address),
        }
    }
}
