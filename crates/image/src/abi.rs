//! The layouts that compiled programs and lowered kernels share with the runtime.
//!
//! Sizes and ids are given by *axis*. Axis 0 varies fastest, so it is the last SYCL dimension.

use std::ffi::c_void;
use std::sync::atomic::{AtomicPtr, AtomicU32};

/// The version of the layouts here, which every [`Unit`] records.
pub const VERSION: u32 = 1;

/// The largest closure that a kernel may have on any device.
pub const MAX_CLOSURE_BYTES: u32 = 1 << 20;
/// The largest closure that a kernel may have on an NVIDIA GPU, where it is a kernel parameter.
pub const MAX_NVPTX_CLOSURE_BYTES: u32 = 32_000;
/// The most work-items in a work-group on the CPU.
pub const MAX_CPU_GROUP_ITEMS: u32 = 8192;
/// The most work-items in a work-group on an NVIDIA GPU.
pub const MAX_NVPTX_GROUP_ITEMS: u32 = 1024;
/// The alignment of local memory, of a launch's scratch memory, and of a CPU thread's frame.
pub const MEMORY_ALIGN: usize = 128;
/// How many bytes at the start of a launch's scratch memory are zero when it begins.
pub const SCRATCH_ZEROED_BYTES: usize = 128;

/// Stands for one program or library. The outliner defines it, hidden and once in each, as
/// `__falx_module`.
#[repr(C)]
#[derive(Debug, Default)]
pub struct Module {
    /// Belongs to the runtime. It is null when the module is loaded.
    pub slot: AtomicPtr<c_void>,
}

/// Stands for one translation unit that has device code or mentions `__falx_module`.
///
/// The outliner emits a guard that calls `void falx_unit_open(const Unit *)` before the module's
/// own constructors, and `void falx_unit_close(const Unit *)` after its own destructors. On ELF
/// systems the two are a constructor and a destructor of priority 100. On Windows the constructor
/// puts the second call on the module's own `atexit` list, which has the same effect there.
#[repr(C)]
#[derive(Debug)]
pub struct Unit {
    /// The [`VERSION`] that it was compiled for. The other fields depend on this.
    pub abi_version: u32,
    /// The program or library that it is linked into.
    pub module: *const Module,
    /// Its encoded [`crate::Image`], or null if it has no device code.
    pub image: *const u8,
    /// The size of that image in bytes.
    pub image_size: u64,
}

/// What a launch passes to name its kernel; the value of the built-in `__falx_kernel`.
#[repr(C)]
#[derive(Debug)]
pub struct KernelRef {
    /// The translation unit whose image holds the kernel.
    pub unit: *const Unit,
    /// The kernel's index in that image.
    pub index: u32,
    /// Belongs to the runtime. It is null when the module is loaded.
    pub slot: AtomicPtr<c_void>,
}

/// What every lowered kernel is told about its launch. No size is zero.
///
/// On NVIDIA a kernel's parameters are its closure and this, both by value, and local memory is
/// the launch's dynamic shared memory. A range kernel works with any grid and block whose unused
/// axes are 1; a work-group kernel needs [`Launch::nvptx_grid`]; a single task needs one thread.
/// Code that is specialised on a launch's facts needs the shapes of [`crate::nvptx`].
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Launch {
    /// The number of work-items.
    pub global: [u64; 3],
    /// The size of a work-group, or ones for a kernel without work-groups.
    pub local: [u64; 3],
    /// The number of work-groups: `global / local`.
    pub groups: [u64; 3],
    /// The device address of global memory that belongs to this launch alone, if it asked for any.
    pub scratch: u64,
    /// The device address of a zeroed [`Fault`], if [`crate::Binary::fault_sites`] is not empty.
    pub fault: u64,
}

impl Launch {
    /// The CUDA grid of a work-group kernel, or `None` if there are too many groups.
    ///
    /// CUDA allows only 65,535 blocks along y and z. Beyond that all blocks are laid along x, which
    /// the kernel notices.
    pub fn nvptx_grid(&self) -> Option<[u32; 3]> {
        let [x, y, z] = self.groups;
        let fits = y.max(z) <= u16::MAX.into();
        let [x, y, z] = if fits { [x, y, z] } else { [x.checked_mul(y)?.checked_mul(z)?, 1, 1] };
        (x <= i32::MAX as u64).then_some([x as u32, y as u32, z as u32])
    }
}

/// Where the first work-item of a launch to fail an assertion records itself. Every work-item
/// that fails leaves the kernel, and the others go on.
#[repr(C)]
#[derive(Debug, Default)]
pub struct Fault {
    /// Zero, or one more than an index into [`crate::Binary::fault_sites`].
    pub site: AtomicU32,
    /// The work-item's global id. It is valid once the launch has ended.
    pub global_id: [u64; 3],
}

/// A bit of what `uint32_t __falx_cpu_features()` gives a CPU object: the processor has AVX-512 VNNI.
pub const CPU_HAS_VNNI: u32 = 1;
/// Another: it has AVX-512 BF16.
pub const CPU_HAS_BF16: u32 = 2;

/// A `u32` that a CPU object defines if a work-item always ends by itself: at most how many
/// instructions it runs.
pub const CPU_STEPS: &str = "falx_steps";

/// A kernel lowered for the CPU. It has the System V calling convention on every system, and so
/// have the functions that it imports.
///
/// It runs the work-groups, or for other kernels the work-items, whose linear ids are in
/// `begin..end`. Any split is right; work-items run fastest in multiples of 64. `local` is the
/// local memory and `frame` has [`crate::Binary::frame_bytes`] bytes. Both belong to the calling
/// thread, are aligned to [`MEMORY_ALIGN`], and need no initial content.
///
/// The object may import `memcpy`, `memmove`, `memset`, `memcmp`, `bcmp`, `strlen`, the functions
/// of [`crate::for_each_libm_function`], compiler-rt's
/// conversions for `half` and its 128-bit divisions and conversions,
/// `uint64_t __falx_cache_bytes()`, which is how much data its caches hold for one launch, and
/// `int __falx_vprintf(const char *format, const void *arguments)`. As for CUDA's `vprintf`, the
/// arguments are promoted as for a variadic call and packed, each at its natural alignment.
pub type CpuEntry = entry!(
    closure: *const u8,
    launch: *const Launch,
    begin: u64,
    end: u64,
    local: *mut u8,
    frame: *mut u8
);

#[cfg(target_arch = "x86_64")]
macro_rules! entry { ($($parameters:tt)*) => { unsafe extern "sysv64" fn($($parameters)*) } }
#[cfg(not(target_arch = "x86_64"))]
macro_rules! entry { ($($parameters:tt)*) => { unsafe extern "C" fn($($parameters)*) } }
use entry;

/// Defines a function that code for the CPU calls. On x86-64 that follows System V's convention,
/// even on Windows.
#[macro_export]
macro_rules! called_by_kernels {
    (@ [$($head:tt)*] $($rest:tt)*) => {
        #[cfg(target_arch = "x86_64")]
        $($head)* extern "sysv64" fn $($rest)*
        #[cfg(not(target_arch = "x86_64"))]
        $($head)* extern "C" fn $($rest)*
    };
    ($(#[$attribute:meta])* $visibility:vis unsafe fn $($rest:tt)*) => {
        $crate::called_by_kernels! { @ [$(#[$attribute])* $visibility unsafe] $($rest)* }
    };
    ($(#[$attribute:meta])* $visibility:vis fn $($rest:tt)*) => {
        $crate::called_by_kernels! { @ [$(#[$attribute])* $visibility] $($rest)* }
    };
}
