//! A pool of the driver's. It keeps freed memory, and gives that up to any allocation in the process
//! that would otherwise fail.

use crate::context::Context;
use crate::memory::Allocation;
use crate::sys::{self, Address, Api, Failure, Location};
use falx_hal::{Memory, MemoryPool, Result};
use std::sync::{Arc, OnceLock};

/// What the launchers of MPI programs set. Ranks share memory through `cudaIpcGetMemHandle`, which
/// refuses that of a pool.
const MPI_VARIABLES: [&str; 4] =
    ["PMIX_RANK", "PMI_RANK", "OMPI_COMM_WORLD_RANK", "MV2_COMM_WORLD_RANK"];
/// It keeps at most this fraction of the GPU's memory, which other processes cannot ask for.
const SHARE_OF_MEMORY: u64 = 8;

#[derive(Clone)]
pub struct Pool {
    context: Arc<Context>,
    most_bytes: u64,
    /// The stream has nothing but the pool's own operations, so waiting for it takes a microsecond.
    handles: Arc<OnceLock<(sys::Pool, sys::Stream)>>,
}

impl Pool {
    /// Does no work. It gives none in a process that must be able to share all its memory.
    pub fn new(context: Arc<Context>, memory_bytes: u64) -> Option<Self> {
        let is_rank = MPI_VARIABLES.iter().any(|name| std::env::var_os(name).is_some());
        let most_bytes = memory_bytes / SHARE_OF_MEMORY;
        (!is_rank).then(|| Self { context, most_bytes, handles: Arc::default() })
    }

    /// Threads that race here each make a pool, of which all but one stay empty.
    fn handles(&self, api: &Api) -> std::result::Result<(sys::Pool, sys::Stream), Failure> {
        if let Some(&handles) = self.handles.get() {
            return Ok(handles);
        }
        let (mut pool, mut stream) = Default::default();
        // SAFETY: the pointers are to locals and to a field.
        unsafe {
            api.cuMemPoolCreate(&mut pool, &sys::PoolProperties::on(self.context.device))?;
            api.cuMemPoolSetAttribute(pool, sys::POOL_RELEASE_THRESHOLD, &self.most_bytes)?;
            api.cuStreamCreateWithPriority(&mut stream, sys::STREAM_NON_BLOCKING, 0)?;
        }
        Ok(*self.handles.get_or_init(|| (pool, stream)))
    }

    /// # Safety
    /// `address` is from this pool and nothing uses it, and the context is current.
    pub unsafe fn free(&self, api: &Api, address: Address) -> std::result::Result<(), Failure> {
        let (_, stream) = self.handles(api)?;
        // The driver gives up only memory that it has seen to be free.
        // SAFETY: the caller promises this.
        unsafe {
            api.cuMemFreeAsync(address, stream).and_then(|()| api.cuStreamSynchronize(stream))
        }
    }

    /// Lets the kernels of another GPU use its memory, or no longer. Peer access does not cover that.
    pub fn set_access(&self, user: &Context, enabled: bool) -> Result<()> {
        let flags = if enabled { sys::ACCESS_READ_WRITE } else { 0 };
        let access = sys::Access { location: Location::of(user.device), flags };
        // SAFETY: the pointer is to one description.
        self.context.call(|api| unsafe { api.cuMemPoolSetAccess(self.handles(api)?.0, &access, 1) })
    }
}

impl MemoryPool for Pool {
    fn allocate(&self, size: usize, align: usize) -> Result<Box<dyn Memory>> {
        let mut base = 0;
        // SAFETY: the pointer is to a local. After the wait, any stream may use the memory.
        self.context.call(|api| unsafe {
            let (pool, stream) = self.handles(api)?;
            api.cuMemAllocFromPoolAsync(&mut base, Allocation::padded(size, align), pool, stream)?;
            api.cuStreamSynchronize(stream)
        })?;
        Ok(Box::new(Allocation::in_pool(self.context.clone(), self.clone(), base, align)))
    }

    fn trim(&self) -> Result<()> {
        let Some(&(pool, _)) = self.handles.get() else { return Ok(()) };
        // SAFETY: the pool is never destroyed.
        self.context.call(|api| unsafe { api.cuMemPoolTrimTo(pool, 0) })
    }
}
