//! The built-ins: all that kernels ask of the compiler. Most are those of C++, and
//! `include/sycl/detail/builtins.hpp` describes them.
//!
//! Only code for which [`is_device`] holds may call them. The unsafe ones need valid addresses and
//! constant operations, and a collective needs its whole group.

use crate::op::Combine;
use crate::shape::{Triple, each};
use std::mem::MaybeUninit;

/// Whether this is device code, from `cargo falx`. A kernel may do anything where it is not.
///
/// ```
/// falx::Queue::new()?.for_each(2, (), |i, ()| {
///     if !falx::is_device() {
///         println!("work-item {i}");
///     }
/// })?.wait()?;
/// # Ok::<(), falx::Error>(())
/// ```
#[inline(always)]
pub fn is_device() -> bool {
    cfg!(falx_devices) && __falx_is_device()
}

/// Which work-items take part in a collective.
#[derive(Clone, Copy)]
#[repr(u32)]
pub enum Across {
    SubGroup,
    Group,
}

pub const REDUCE: u32 = 0;
pub const INCLUSIVE_SCAN: u32 = 1;
pub const EXCLUSIVE_SCAN: u32 = 2;

type Combiner = unsafe extern "C" fn(*const u8, *mut u8, *const u8);

/// Replaces `earlier` by its combination with `later`. The pointers are to an `O` and to two `T`s.
pub unsafe extern "C" fn combine_into<T: Copy, O: Combine<T>>(
    op: *const u8,
    earlier: *mut u8,
    later: *const u8,
) {
    let (earlier, later) = (earlier.cast::<T>(), later.cast::<T>());
    // SAFETY: the caller promises the types.
    unsafe { *earlier = (*op.cast::<O>()).combine(*earlier, *later) }
}

pub const LOAD: u32 = 0;
pub const RELAXED: u32 = 0;
pub const ACQUIRE: u32 = 1;
pub const IN_GROUP: u32 = 2;
pub const IN_DEVICE: u32 = 3;

#[cfg(all(falx_devices, target_arch = "x86_64"))]
macro_rules! return_zero {
    () => {
        "xor eax, eax; ret"
    };
}
#[cfg(all(falx_devices, target_arch = "aarch64"))]
macro_rules! return_zero {
    () => {
        "mov x0, 0; ret"
    };
}

/// Declares the built-ins. Host code mentions them too, where it never gets, so each has a stand-in.
macro_rules! builtins {
    ($($(#[doc = $doc:literal])* $safety:ident fn $name:ident($($parameter:ident: $type:ty),*) $(-> $result:ty)?;)*) => {
        #[cfg(falx_devices)]
        unsafe extern "C" {
            $($(#[doc = $doc])* pub $safety fn $name($($parameter: $type),*) $(-> $result)?;)*
        }
        #[cfg(falx_devices)]
        std::arch::global_asm!(
            ".p2align 2",
            $(concat!(".weak ", stringify!($name), "; .hidden ", stringify!($name)),)*
            $(concat!(stringify!($name), ":"),)*
            return_zero!(),
        );
        $(builtins!(@ $safety $name($($type),*) $($result)?);)*
    };
    (@ safe $name:ident($($type:ty),*) $($result:ty)?) => {
        #[cfg(not(falx_devices))]
        #[allow(clippy::too_many_arguments, reason = "the compiler reads each as a constant")]
        pub fn $name($(_: $type),*) $(-> $result)? {
            unreachable!("only devices have built-ins")
        }
    };
    (@ unsafe $name:ident($($type:ty),*) $($result:ty)?) => {
        #[cfg(not(falx_devices))]
        #[allow(clippy::too_many_arguments, reason = "the compiler reads each as a constant")]
        pub unsafe fn $name($(_: $type),*) $(-> $result)? {
            unreachable!("only devices have built-ins")
        }
    };
}

macro_rules! with_numbers {
    ($($type:ty: $atomic:ident $reduce:ident $scan:ident;)*) => {
        builtins! {$(
            unsafe fn $atomic(operation: u32, address: *mut $type, operand: $type, order: u32, scope: u32) -> $type;
            unsafe fn $reduce(across: Across, operation: u32, value: $type) -> $type;
            unsafe fn $scan(across: Across, operation: u32, inclusive: u32, value: $type) -> $type;
        )*}
    };
}
with_numbers! {
    u32: __falx_atomic_u32 __falx_reduce_u32 __falx_scan_u32;
    i32: __falx_atomic_i32 __falx_reduce_i32 __falx_scan_i32;
    f32: __falx_atomic_f32 __falx_reduce_f32 __falx_scan_f32;
    u64: __falx_atomic_u64 __falx_reduce_u64 __falx_scan_u64;
    i64: __falx_atomic_i64 __falx_reduce_i64 __falx_scan_i64;
    f64: __falx_atomic_f64 __falx_reduce_f64 __falx_scan_f64;
}

builtins! {
    safe fn __falx_is_device() -> bool;
    safe fn __falx_steady(value: usize) -> usize;
    safe fn __falx_global_id(axis: u32) -> usize;
    safe fn __falx_global_size(axis: u32) -> usize;
    safe fn __falx_local_id(axis: u32) -> usize;
    safe fn __falx_local_size(axis: u32) -> usize;
    safe fn __falx_group_id(axis: u32) -> usize;
    safe fn __falx_group_count(axis: u32) -> usize;
    safe fn __falx_sub_group_id() -> u32;
    safe fn __falx_sub_group_count() -> u32;
    safe fn __falx_sub_group_local_id() -> u32;
    safe fn __falx_sub_group_size() -> u32;
    safe fn __falx_sub_group_max_size() -> u32;
    safe fn __falx_local_memory() -> *mut u8;
    safe fn __falx_group_local(size: usize, align: usize) -> *mut u8;
    safe fn __falx_scratch() -> *mut u8;
    safe fn __falx_fence(order: u32, scope: u32);
    safe fn __falx_rsqrt_f32(x: f32) -> f32;
    safe fn __falx_rsqrt_f64(x: f64) -> f64;
    unsafe fn __falx_deal(rank: u32, rows: usize, columns: usize, contiguous: u32, visit: unsafe extern "C" fn(*mut u8, usize, usize), state: *mut u8);
    unsafe fn __falx_combine(across: u32, what: u32, members: u64, run: u32, slots: u32, value: *mut u8, size: usize, align: usize, combine: Combiner, state: *const u8);
    unsafe fn __falx_reduce_slots(item: usize, slots: *mut u8, count: usize, size: usize, combine: Combiner, state: *const u8);
    unsafe fn __falx_is_last_group(item: usize, groups: usize) -> u32;
    unsafe fn __falx_fold_results(item: usize, items: usize, results: *const u8, count: usize, size: usize, value: *mut u8, combine: Combiner, state: *const u8);
    unsafe fn __falx_barrier(across: Across);
    unsafe fn __falx_broadcast_u32(across: Across, value: u32, from: u32) -> u32;
    unsafe fn __falx_broadcast_u64(across: Across, value: u64, from: u32) -> u64;
    unsafe fn __falx_shuffle_u32(value: u32, from: u32) -> u32;
    unsafe fn __falx_ballot(members: u64, vote: u32) -> u64;
    unsafe fn __falx_compare_exchange_u32(address: *mut u32, expected: u32, desired: u32, order: u32, scope: u32) -> u32;
    unsafe fn __falx_compare_exchange_u64(address: *mut u64, expected: u64, desired: u64, order: u32, scope: u32) -> u64;

    /// Makes the calling function a kernel's entry. Every argument is a constant once that is inlined.
    safe fn __falx_entry(key: u64, name: *const u8, name_length: usize, kind: u32, rank: u32, size: usize, align: usize, any_bits: u32);
    /// Returns its argument, at which are values of the user's that may hold the host's pointers.
    safe fn __falx_captured(values: *const u8) -> *const u8;
    /// Returns its argument, which is a device's pointer wherever it came from.
    safe fn __falx_vouch(address: *mut u8) -> *mut u8;
    /// A barrier if the work-item may have read shared memory since the last one.
    unsafe fn __falx_phase();
    /// Its argument, with any bits in place of those that are uninitialised.
    safe fn __falx_freeze(word: MaybeUninit<u32>) -> u32;
    /// `a * b + c`, fused or not.
    safe fn __falx_mad_f32(a: f32, b: f32, c: f32) -> f32;
    safe fn __falx_mad_f64(a: f64, b: f64, c: f64) -> f64;
}

/// What a built-in gives along each of the last `rank` dimensions. Axis 0 is the last.
#[inline(always)]
pub fn along(rank: usize, unused: usize, builtin: impl Fn(u32) -> usize) -> Triple {
    each(|d| if 2 - d < rank { builtin(2 - d as u32) } else { unused })
}

/// Has the compiler check that no pointer in `values` is followed.
#[inline(always)]
pub fn captured<T>(values: &T) -> &T {
    match is_device() && size_of::<T>() != 0 {
        // SAFETY: the built-in returns its argument.
        true => unsafe { &*__falx_captured(std::ptr::from_ref(values).cast()).cast() },
        false => values,
    }
}

/// Runs code in which work-items may differ. rustc then cannot copy what follows, which may hold a
/// barrier, onto its branches. The compiler knows such code by the name of this function.
#[inline(never)]
pub fn apart<R>(work: impl FnOnce() -> R) -> R {
    work()
}

/// Runs `work`, and then waits for the whole work-group, all of which must call this.
#[inline(never)]
pub unsafe fn then_barrier(work: impl FnOnce()) {
    apart(work);
    // SAFETY: the caller promises that the whole group gets here.
    unsafe { __falx_barrier(Across::Group) }
}
