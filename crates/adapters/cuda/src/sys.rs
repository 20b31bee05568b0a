//! The part of the CUDA driver API that falx uses, under the names that the driver exports.

#![allow(non_snake_case, clippy::too_many_arguments, reason = "these are the driver's signatures")]

use falx_hal::library;
use std::ffi::{c_char, c_int, c_uint, c_void};

/// An address in the unified address space.
pub type Address = usize;

falx_hal::handles!(
    Context, Module, Library, Kernel, Function, Stream, Event, Graph, GraphNode, GraphExec, Pool
);

/// A call that did not return `CUDA_SUCCESS`.
#[derive(Clone, Copy, Debug)]
pub struct Failure {
    pub function: &'static str,
    pub code: c_int,
}

/// Turns what a function returned into a result.
pub fn check(function: &'static str, code: c_int) -> Result<(), Failure> {
    if code == 0 { Ok(()) } else { Err(Failure { function, code }) }
}

macro_rules! functions {
    ($($name:ident($($arg:ident: $type:ty),*);)*) => {
        /// The driver's entry points.
        pub struct Api {
            $($name: unsafe extern "system" fn($($type),*) -> c_int,)*
        }

        impl Api {
            /// Looks up every function. The error names one that is missing.
            ///
            /// # Safety
            /// `library` is NVIDIA's driver.
            pub unsafe fn resolve(library: &'static library::Library) -> Result<Self, &'static str> {
                Ok(Self {$(
                    // SAFETY: the driver's function of this name has this signature.
                    $name: *unsafe { library.get(stringify!($name).as_bytes()) }
                        .map_err(|_| stringify!($name))?,
                )*})
            }

            $(pub unsafe fn $name(&self, $($arg: $type),*) -> Result<(), Failure> {
                // SAFETY: the caller keeps the function's contract.
                check(stringify!($name), unsafe { (self.$name)($($arg),*) })
            })*
        }
    };
}

functions! {
    cuInit(flags: c_uint);
    cuDriverGetVersion(version: *mut c_int);
    cuGetErrorName(code: c_int, name: *mut *const c_char);
    cuGetErrorString(code: c_int, text: *mut *const c_char);

    cuDeviceGetCount(count: *mut c_int);
    cuDeviceGet(device: *mut c_int, ordinal: c_int);
    cuDeviceGetName(name: *mut c_char, size: c_int, device: c_int);
    cuDeviceGetAttribute(value: *mut c_int, attribute: DeviceAttribute, device: c_int);
    cuDeviceTotalMem_v2(bytes: *mut usize, device: c_int);
    cuDeviceGetUuid_v2(uuid: *mut [u8; 16], device: c_int);
    cuDeviceGetP2PAttribute(value: *mut c_int, attribute: LinkAttribute, from: c_int, to: c_int);
    cuDevicePrimaryCtxRetain(context: *mut Context, device: c_int);
    cuCtxPushCurrent_v2(context: Context);
    cuCtxPopCurrent_v2(context: *mut Context);

    cuCtxEnablePeerAccess(peer: Context, flags: c_uint);
    cuCtxDisablePeerAccess(peer: Context);
    cuMemGetInfo_v2(free: *mut usize, total: *mut usize);
    cuPointerGetAttributes(
        count: c_uint, attributes: *const PointerAttribute, values: *mut *mut c_uint,
        address: Address);
    cuMemAlloc_v2(address: *mut Address, bytes: usize);
    cuMemAllocManaged(address: *mut Address, bytes: usize, flags: c_uint);
    cuMemHostAlloc(address: *mut Address, bytes: usize, flags: c_uint);
    cuMemFree_v2(address: Address);
    cuMemFreeHost(address: Address);
    cuMemPoolCreate(pool: *mut Pool, properties: *const PoolProperties);
    cuMemPoolSetAttribute(pool: Pool, attribute: c_uint, value: *const u64);
    cuMemPoolSetAccess(pool: Pool, accesses: *const Access, count: usize);
    cuMemPoolTrimTo(pool: Pool, bytes: usize);
    cuMemAllocFromPoolAsync(address: *mut Address, bytes: usize, pool: Pool, stream: Stream);
    cuMemFreeAsync(address: Address, stream: Stream);
    cuMemcpyAsync(target: Address, source: Address, bytes: usize, stream: Stream);
    cuMemcpy2DAsync_v2(copy: *const Copy2D, stream: Stream);
    cuMemsetD8Async(target: Address, value: u8, count: usize, stream: Stream);
    cuMemsetD16Async(target: Address, value: u16, count: usize, stream: Stream);
    cuMemsetD32Async(target: Address, value: u32, count: usize, stream: Stream);
    cuMemsetD2D8Async(
        target: Address, pitch: usize, value: u8, width: usize, height: usize, stream: Stream);
    cuMemsetD2D16Async(
        target: Address, pitch: usize, value: u16, width: usize, height: usize, stream: Stream);
    cuMemsetD2D32Async(
        target: Address, pitch: usize, value: u32, width: usize, height: usize, stream: Stream);
    cuMemPrefetchAsync(address: Address, bytes: usize, device: c_int, stream: Stream);
    cuMemAdvise(address: Address, bytes: usize, advice: c_int, device: c_int);

    cuModuleLoadDataEx(
        module: *mut Module, image: *const c_void, option_count: c_uint, options: *mut JitOption,
        values: *mut *mut c_void);
    cuModuleUnload(module: Module);
    cuModuleGetFunction(function: *mut Function, module: Module, name: *const c_char);
    cuLibraryLoadData(
        library: *mut Library, code: *const c_void, options: *mut JitOption,
        values: *mut *mut c_void, option_count: c_uint, more_options: *mut c_int,
        more_values: *mut *mut c_void, more_count: c_uint);
    cuLibraryUnload(library: Library);
    cuLibraryGetKernel(kernel: *mut Kernel, library: Library, name: *const c_char);
    cuLibraryGetGlobal(
        address: *mut Address, bytes: *mut usize, library: Library, name: *const c_char);
    cuKernelGetAttribute(
        value: *mut c_int, attribute: FunctionAttribute, kernel: Kernel, device: c_int);
    cuKernelGetFunction(function: *mut Function, kernel: Kernel);
    cuFuncSetAttribute(function: Function, attribute: FunctionAttribute, value: c_int);
    cuLaunchKernel(
        function: Function, grid_x: c_uint, grid_y: c_uint, grid_z: c_uint, block_x: c_uint,
        block_y: c_uint, block_z: c_uint, shared_bytes: c_uint, stream: Stream,
        parameters: *mut *const c_void, extra: *mut *mut c_void);

    cuStreamCreateWithPriority(stream: *mut Stream, flags: c_uint, priority: c_int);
    cuStreamDestroy_v2(stream: Stream);
    cuStreamSynchronize(stream: Stream);
    cuStreamWaitEvent(stream: Stream, event: Event, flags: c_uint);
    cuStreamBeginCapture_v2(stream: Stream, mode: c_uint);
    cuStreamUpdateCaptureDependencies(
        stream: Stream, nodes: *const GraphNode, count: usize, flags: c_uint);
    cuStreamGetCaptureInfo_v2(
        stream: Stream, status: *mut c_uint, id: *mut u64, graph: *mut Graph,
        nodes: *mut *const GraphNode, count: *mut usize);
    cuStreamEndCapture(stream: Stream, graph: *mut Graph);
    cuGraphAddEmptyNode(node: *mut GraphNode, graph: Graph, after: *const GraphNode, count: usize);
    cuGraphCreate(graph: *mut Graph, flags: c_uint);
    cuGraphAddKernelNode_v2(
        node: *mut GraphNode, graph: Graph, after: *const GraphNode, count: usize,
        kernel: *const KernelNode);
    cuGraphExecKernelNodeSetParams_v2(
        executable: GraphExec, node: GraphNode, kernel: *const KernelNode);
    cuGraphInstantiateWithFlags(executable: *mut GraphExec, graph: Graph, flags: u64);
    cuGraphLaunch(executable: GraphExec, stream: Stream);
    cuGraphExecDestroy(executable: GraphExec);
    cuGraphDestroy(graph: Graph);

    cuEventCreate(event: *mut Event, flags: c_uint);
    cuEventDestroy_v2(event: Event);
    cuEventRecord(event: Event, stream: Stream);
    cuEventQuery(event: Event);
    cuEventSynchronize(event: Event);
    cuEventElapsedTime(milliseconds: *mut f32, start: Event, end: Event);
}

/// `CUdevice_attribute`.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum DeviceAttribute {
    MaxThreadsPerBlock = 1,
    MaxBlockDimX = 2,
    MaxBlockDimY = 3,
    MaxBlockDimZ = 4,
    WarpSize = 10,
    ClockRateKhz = 13,
    MultiprocessorCount = 16,
    EccEnabled = 32,
    PciBus = 33,
    PciDevice = 34,
    MemoryClockRateKhz = 36,
    MemoryBusWidth = 37,
    L2CacheSize = 38,
    UnifiedAddressing = 41,
    PciDomain = 50,
    ComputeCapabilityMajor = 75,
    ComputeCapabilityMinor = 76,
    ManagedMemory = 83,
    HostNativeAtomicSupported = 86,
    PageableMemoryAccess = 88,
    ConcurrentManagedAccess = 89,
    MaxSharedMemoryPerBlockOptin = 97,
    MemoryPoolsSupported = 115,
}

/// `CUdevice_P2PAttribute`.
#[repr(C)]
pub enum LinkAttribute {
    Access = 2,
    NativeAtomics = 3,
}

/// `CUpointer_attribute`.
#[repr(C)]
pub enum PointerAttribute {
    MemoryType = 2,
    IsManaged = 8,
    DeviceOrdinal = 9,
}

/// `CUfunction_attribute`.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum FunctionAttribute {
    MaxThreadsPerBlock = 0,
    StaticSharedBytes = 1,
    LocalBytes = 3,
    Registers = 4,
    MaxDynamicSharedBytes = 8,
}

/// `CUjit_option`.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum JitOption {
    ErrorLogBuffer = 5,
    ErrorLogBufferBytes = 6,
}

pub const STREAM_NON_BLOCKING: c_uint = 1;
pub const CAPTURE_MODE_RELAXED: c_uint = 2;
pub const SET_CAPTURE_DEPENDENCIES: c_uint = 1;
pub const POOL_RELEASE_THRESHOLD: c_uint = 4;
pub const ACCESS_READ_WRITE: c_uint = 3;
pub const EVENT_DISABLE_TIMING: c_uint = 2;
pub const MEMORY_TYPE_HOST: c_uint = 1;
pub const MEMORY_TYPE_DEVICE: c_uint = 2;
pub const MEM_ATTACH_GLOBAL: c_uint = 1;
pub const HOST_ALLOC_PORTABLE: c_uint = 1;
pub const HOST_ALLOC_DEVICE_MAP: c_uint = 2;
/// The values of `CUmem_advise`.
pub const MEMORY_ADVICE: std::ops::RangeInclusive<c_int> = 1..=6;

/// `CUmemLocation`.
#[repr(C)]
pub struct Location {
    kind: c_uint,
    id: c_int,
}

impl Location {
    pub fn of(device: c_int) -> Self {
        const DEVICE: c_uint = 1;
        Self { kind: DEVICE, id: device }
    }
}

/// `CUmemAccessDesc`.
#[repr(C)]
pub struct Access {
    pub location: Location,
    pub flags: c_uint,
}

/// `CUmemPoolProps`.
#[repr(C)]
pub struct PoolProperties {
    allocation_type: c_uint,
    handle_types: c_uint,
    location: Location,
    unused: [usize; 9],
}

impl PoolProperties {
    pub fn on(device: c_int) -> Self {
        const PINNED: c_uint = 1;
        Self {
            allocation_type: PINNED,
            handle_types: 0,
            location: Location::of(device),
            unused: [0; 9],
        }
    }
}

/// `CUDA_KERNEL_NODE_PARAMS_v2`.
#[repr(C)]
pub struct KernelNode {
    pub function: Function,
    pub grid: [c_uint; 3],
    pub block: [c_uint; 3],
    pub shared_bytes: c_uint,
    pub parameters: *const *const c_void,
    /// Other ways to give the parameters and the function.
    pub unused: [usize; 3],
}

/// `CUDA_MEMCPY2D`.
#[repr(C)]
pub struct Copy2D {
    pub source: Copy2DSide,
    pub target: Copy2DSide,
    pub row_bytes: usize,
    pub rows: usize,
}

/// The fields of `CUDA_MEMCPY2D` that are alike for its source and its target.
#[repr(C)]
#[derive(Default)]
pub struct Copy2DSide {
    x_bytes: usize,
    y: usize,
    memory_type: c_uint,
    host: usize,
    device: Address,
    array: usize,
    pitch: usize,
}

impl Copy2DSide {
    /// Rows in memory of whatever type the driver finds at `address`.
    pub fn unified(address: Address, pitch: usize) -> Self {
        const MEMORY_TYPE_UNIFIED: c_uint = 4;
        Self { memory_type: MEMORY_TYPE_UNIFIED, device: address, pitch, ..Self::default() }
    }
}

/// The values of `CUresult` that falx tells apart.
pub mod code {
    use std::ffi::c_int;

    pub const INVALID_VALUE: c_int = 1;
    pub const OUT_OF_MEMORY: c_int = 2;
    pub const DEINITIALIZED: c_int = 4;
    pub const STUB_LIBRARY: c_int = 34;
    pub const NO_DEVICE: c_int = 100;
    pub const INVALID_IMAGE: c_int = 200;
    pub const NO_BINARY_FOR_GPU: c_int = 209;
    pub const ECC_UNCORRECTABLE: c_int = 214;
    pub const INVALID_PTX: c_int = 218;
    pub const NVLINK_UNCORRECTABLE: c_int = 220;
    pub const JIT_COMPILER_NOT_FOUND: c_int = 221;
    pub const UNSUPPORTED_PTX_VERSION: c_int = 222;
    pub const CONTAINED: c_int = 226;
    pub const NOT_FOUND: c_int = 500;
    pub const NOT_READY: c_int = 600;
    pub const ILLEGAL_ADDRESS: c_int = 700;
    pub const LAUNCH_OUT_OF_RESOURCES: c_int = 701;
    pub const LAUNCH_TIMEOUT: c_int = 702;
    pub const PEER_ACCESS_ALREADY_ENABLED: c_int = 704;
    pub const PEER_ACCESS_NOT_ENABLED: c_int = 705;
    pub const CONTEXT_IS_DESTROYED: c_int = 709;
    pub const ASSERT: c_int = 710;
    pub const HARDWARE_STACK_ERROR: c_int = 714;
    pub const ILLEGAL_INSTRUCTION: c_int = 715;
    pub const MISALIGNED_ADDRESS: c_int = 716;
    pub const INVALID_ADDRESS_SPACE: c_int = 717;
    pub const INVALID_PC: c_int = 718;
    pub const LAUNCH_FAILED: c_int = 719;
    pub const NOT_SUPPORTED: c_int = 801;
    pub const SYSTEM_DRIVER_MISMATCH: c_int = 803;
}
