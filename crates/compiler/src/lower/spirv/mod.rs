//! Lowers a kernel to SPIR-V for OpenCL devices.

use super::Lowering;
use crate::Error;
use falx_image::{Binary, spirv::Spirv};

pub fn lower(_: &Lowering, _: Spirv) -> Result<Binary, Error> {
    Err(Error::Unsupported("this falx cannot lower kernels to SPIR-V".into()))
}
