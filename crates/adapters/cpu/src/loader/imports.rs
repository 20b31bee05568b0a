//! The functions that a lowered kernel may import.

use super::{libmvec, maths, numeric, printf};
use falx_image::called_by_kernels;
use std::ffi::{c_char, c_int, c_void};

/// The address of the import `name`.
pub fn resolve(name: &str) -> Option<*const ()> {
    match name {
        "__falx_vprintf" => Some(printf::vprintf as _),
        #[cfg(target_arch = "x86_64")]
        "__falx_cpu_features" => Some(cpu_features as _),
        "__falx_cache_bytes" => Some(cache_bytes as _),
        _ => string(name)
            .or_else(|| maths::resolve(name))
            .or_else(|| numeric::resolve(name))
            .or_else(|| libmvec::resolve(name)),
    }
}

called_by_kernels! {
    fn cache_bytes() -> u64 {
        crate::architecture::SHARED_CACHE_BYTES.load(std::sync::atomic::Ordering::Relaxed)
    }
}

#[cfg(target_arch = "x86_64")]
extern "sysv64" fn cpu_features() -> u32 {
    use falx_image::abi::{CPU_HAS_BF16, CPU_HAS_VNNI};
    let bit = |has: bool, bit| if has { bit } else { 0 };
    bit(is_x86_feature_detected!("avx512vnni"), CPU_HAS_VNNI)
        | bit(is_x86_feature_detected!("avx512bf16"), CPU_HAS_BF16)
}

/// Defines `string`, which finds C's string functions by name.
macro_rules! string_functions {
    ($($($name:literal)|+ => $function:ident($($arg:ident: $type:ty),*) -> $result:ty;)*) => {
        fn string(name: &str) -> Option<*const ()> {
            $(called_by_kernels! { unsafe fn $function($($arg: $type),*) -> $result {
                // SAFETY: the kernel that calls this keeps the C function's contract.
                let result = unsafe { libc::$function($($arg),*) };
                // Without a tail call, ThreadSanitizer sees that the runtime is the caller.
                std::hint::black_box(result)
            } })*
            match name {
                $($($name)|+ => Some($function as _),)*
                _ => None,
            }
        }
    };
}

string_functions! {
    "memcpy" => memcpy(to: *mut c_void, from: *const c_void, size: usize) -> *mut c_void;
    "memmove" => memmove(to: *mut c_void, from: *const c_void, size: usize) -> *mut c_void;
    "memset" => memset(to: *mut c_void, byte: c_int, size: usize) -> *mut c_void;
    "memcmp" | "bcmp" => memcmp(a: *const c_void, b: *const c_void, size: usize) -> c_int;
    "memchr" => memchr(bytes: *const c_void, byte: c_int, size: usize) -> *mut c_void;
    "strlen" => strlen(text: *const c_char) -> usize;
}
