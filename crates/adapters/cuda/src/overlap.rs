//! Programmatic dependent launch, for kernels that themselves wait for the one before them.

use crate::driver::Driver;
use crate::sys::{self, Failure, KernelNode};
use std::ffi::{c_int, c_uint, c_void};

/// `CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION`, and its value.
static MAY_START_EARLY: [u64; 9] = [6, 1, 0, 0, 0, 0, 0, 0, 0];
/// A `CUgraphEdgeData` whose source port and type are both programmatic.
static EARLY_EDGE: [u8; 8] = [1, 0, 1, 0, 0, 0, 0, 0];

/// `CUlaunchConfig`.
#[repr(C)]
struct Config {
    grid: [c_uint; 3],
    block: [c_uint; 3],
    shared_bytes: c_uint,
    stream: sys::Stream,
    attributes: &'static [u64; 9],
    attribute_count: c_uint,
}

type Launch =
    unsafe extern "system" fn(&Config, sys::Function, *const *const c_void, usize) -> c_int;
type AddEdges = unsafe extern "system" fn(
    sys::Graph,
    &sys::GraphNode,
    &sys::GraphNode,
    &[u8; 8],
    usize,
) -> c_int;

/// The driver's functions for it.
#[derive(Clone, Copy)]
pub struct Overlap {
    launch: Launch,
    add_edges: AddEdges,
}

impl Overlap {
    const LAUNCH: &str = "cuLaunchKernelEx";
    const ADD_EDGES: &str = "cuGraphAddDependencies_v2";

    /// Drivers have them from CUDA 12.3 on.
    pub fn of(driver: &Driver) -> Option<Self> {
        // SAFETY: the functions have those types.
        unsafe {
            let launch = driver.function(Self::LAUNCH).ok()?;
            Some(Self { launch, add_edges: driver.function(Self::ADD_EDGES).ok()? })
        }
    }

    /// # Safety
    /// As for [`falx_hal::Stream::launch`]. The kernel waits, and its context is current.
    pub unsafe fn launch(self, kernel: &KernelNode, stream: sys::Stream) -> Result<(), Failure> {
        let &KernelNode { function, grid, block, shared_bytes, parameters, .. } = kernel;
        let attributes = &MAY_START_EARLY;
        let config = Config { grid, block, shared_bytes, stream, attributes, attribute_count: 1 };
        // SAFETY: the caller's contract.
        sys::check(Self::LAUNCH, unsafe { (self.launch)(&config, function, parameters, 0) })
    }

    /// # Safety
    /// Both are kernels in `graph`, and whichever `second` comes to run waits.
    pub unsafe fn link(
        self,
        graph: sys::Graph,
        [first, second]: [sys::GraphNode; 2],
    ) -> Result<(), Failure> {
        // SAFETY: the caller's contract.
        let status = unsafe { (self.add_edges)(graph, &first, &second, &EARLY_EDGE, 1) };
        sys::check(Self::ADD_EDGES, status)
    }
}
