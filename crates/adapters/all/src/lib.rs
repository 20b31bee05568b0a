//! The back ends of falx. The C interface, the Rust crate and the `falx` program all install this
//! list, so they see the same devices and choose alike.

use falx_core::platform::{Listing, Role};

/// Tells the core about the back ends, in the order of `sycl::backend`. It opens none.
pub fn install() {
    falx_core::install(&[
        Listing(falx_cpu::BACKEND, Role::Preferred),
        Listing(falx_cuda::BACKEND, Role::Preferred),
        Listing(falx_opencl::BACKEND, Role::Fallback),
        Listing(falx_offload::BACKEND, Role::OptIn),
        Listing(falx_vulkan::BACKEND, Role::LastResort),
    ]);
}
