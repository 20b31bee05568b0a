//! Puts OpenCL's error codes into words.

use crate::sys::Failure;
use falx_hal::{Error, ErrorKind};

macro_rules! codes {
    ($($kind:ident, $remedy:literal: $($code:ident)*;)*) => {
        fn explain(code: i32) -> Option<(ErrorKind, &'static str, &'static str)> {
            match code {
                $($(opencl_sys::$code => Some((ErrorKind::$kind, stringify!($code), $remedy)),)*)*
                _ => None,
            }
        }
    };
}

codes! {
    OutOfMemory, "": CL_MEM_OBJECT_ALLOCATION_FAILURE CL_OUT_OF_HOST_MEMORY CL_INVALID_BUFFER_SIZE;
    OutOfMemory, ". The device is short of memory or registers, or a kernel used a bad pointer":
        CL_OUT_OF_RESOURCES;
    Lost, ". Look for an index out of range in a kernel, or a pointer that is not USM":
        CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
    Unsupported, "": CL_DEVICE_NOT_FOUND CL_DEVICE_NOT_AVAILABLE CL_COMPILER_NOT_AVAILABLE
        CL_PROFILING_INFO_NOT_AVAILABLE CL_INVALID_QUEUE_PROPERTIES CL_INVALID_OPERATION
        CL_IMAGE_FORMAT_NOT_SUPPORTED CL_INVALID_IMAGE_SIZE;
    Build, "": CL_BUILD_PROGRAM_FAILURE CL_INVALID_BINARY CL_INVALID_BUILD_OPTIONS
        CL_INVALID_PROGRAM CL_INVALID_PROGRAM_EXECUTABLE CL_INVALID_KERNEL_NAME
        CL_INVALID_KERNEL_DEFINITION;
    LaunchShape, ". Use smaller work-groups": CL_INVALID_WORK_GROUP_SIZE CL_INVALID_WORK_ITEM_SIZE;
    LaunchShape, ". Split the launch": CL_INVALID_GLOBAL_WORK_SIZE;
    Invalid, "": CL_INVALID_VALUE CL_INVALID_PLATFORM CL_INVALID_DEVICE CL_INVALID_CONTEXT
        CL_INVALID_COMMAND_QUEUE CL_INVALID_HOST_PTR CL_INVALID_MEM_OBJECT CL_INVALID_KERNEL
        CL_INVALID_ARG_INDEX CL_INVALID_ARG_VALUE CL_INVALID_ARG_SIZE CL_INVALID_KERNEL_ARGS
        CL_INVALID_EVENT CL_INVALID_EVENT_WAIT_LIST CL_INVALID_PROPERTY CL_MEM_COPY_OVERLAP;
}

impl From<Failure> for Error {
    fn from(Failure { function, code }: Failure) -> Self {
        let Some(code) = code else {
            let why = format!("the OpenCL library has no `{function}`. Update it, or the driver");
            return Self::new(ErrorKind::Unsupported, why);
        };
        match explain(code) {
            // `sycl::opencl::get_error_code` reads the number.
            Some((kind, name, remedy)) => {
                Self::new(kind, format!("{function}: {name} (OpenCL error {code}){remedy}"))
            }
            None => Self::new(ErrorKind::Other, format!("{function}: OpenCL error {code}")),
        }
    }
}

pub fn foreign(what: &str) -> Error {
    Error::new(ErrorKind::Invalid, format!("{what} belongs to another back end than OpenCL"))
}
