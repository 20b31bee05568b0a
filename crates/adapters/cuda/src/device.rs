//! One GPU.

use crate::sys::{self, LinkAttribute, PointerAttribute};
use crate::{context::Context, driver::Driver, event::Events, pool::Pool, query::Query};
use crate::{memory::Allocation, output::Output, program::Function, stream::CudaStream};
use falx_hal::{
    Aspect, Device, DeviceInfo, Error, ErrorKind, Memory, MemoryKind, MemoryPool, PeerAccess,
    Priority, Program, Result, Stream,
};
use falx_image::{Binary, Kernel, Target};
use std::{any::Any, ffi::c_int, sync::Arc, sync::OnceLock};

pub struct Gpu {
    info: DeviceInfo,
    /// The most shared memory that a block can have, static and dynamic together.
    pub shared_bytes: u32,
    /// What stands for shared USM.
    shared_kind: MemoryKind,
    ordinal: c_int,
    output: OnceLock<Arc<Output>>,
    pool: Option<Pool>,
    pub context: Arc<Context>,
    pub events: Arc<Events>,
    /// An event that is never recorded, to stand for commands that have finished.
    pub unrecorded: OnceLock<crate::sys::Event>,
}

impl Gpu {
    /// Asks about a GPU, without starting it. The error says why falx cannot use it.
    pub fn open(driver: &'static Driver, ordinal: c_int) -> Result<Self> {
        let query = Query::new(driver, ordinal).map_err(|failure| driver.explain(failure))?;
        let (info, shared_bytes, unified) =
            query.describe().map_err(|failure| driver.explain(failure))?;
        if info.target < (Target::Nvptx { sm: Target::MIN_SM }) || !unified {
            let (name, version, oldest) = (info.name, info.version, Target::MIN_SM);
            let why = format!(
                "{name} ({version}) is too old: falx needs sm_{oldest} and unified addressing"
            );
            return Err(Error::new(ErrorKind::Unsupported, why));
        }
        // Pinned memory is slower for kernels, but the host may touch it at any time.
        let migrates = query.has_concurrent_managed_memory().map_err(|f| driver.explain(f))?;
        let shared_kind = if migrates { MemoryKind::Shared } else { MemoryKind::Host };
        let context = Arc::new(Context::new(driver, query.device));
        let events = Arc::new(Events::new(context.clone()));
        let has_pools = query.has_pools().map_err(|failure| driver.explain(failure))?;
        Ok(Self {
            pool: Pool::new(context.clone(), info.global_memory_bytes).filter(|_| has_pools),
            info,
            shared_bytes,
            shared_kind,
            ordinal,
            output: OnceLock::new(),
            context,
            events,
            unrecorded: OnceLock::new(),
        })
    }

    /// Where its kernels print.
    pub fn output(&self) -> Result<Arc<Output>> {
        if let Some(output) = self.output.get() {
            return Ok(output.clone());
        }
        let stream = CudaStream::new(self.context.clone(), self.events.clone(), Priority::Normal)?;
        let output = Output::new(self.context.clone(), stream)?;
        Ok(self.output.get_or_init(|| Arc::new(output)).clone())
    }

    /// The type of the memory at `address`, whether it is managed, and its GPU's number. The first
    /// two are zero for memory that the driver does not know.
    fn attributes_of(&self, address: usize) -> Option<[u32; 3]> {
        use PointerAttribute::*;
        let mut values = [0; 3];
        let mut places = values.each_mut().map(std::ptr::from_mut);
        let (api, asked) = (&self.context.driver.api, [MemoryType, IsManaged, DeviceOrdinal]);
        // SAFETY: each of the three has a place of its size. The call needs no context.
        unsafe { api.cuPointerGetAttributes(3, asked.as_ptr(), places.as_mut_ptr(), address) }
            .ok()?;
        Some(values)
    }

    fn of(peer: &dyn Device) -> &Self {
        (peer as &dyn Any).downcast_ref().expect("a peer is on the same platform")
    }
}

impl Device for Gpu {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn allocate(&self, kind: MemoryKind, size: usize, align: usize) -> Result<Box<dyn Memory>> {
        let kind = if kind == MemoryKind::Shared { self.shared_kind } else { kind };
        Ok(Box::new(Allocation::new(self.context.clone(), kind, size, align)?))
    }

    fn pool(&self) -> Option<&dyn MemoryPool> {
        self.pool.as_ref().map(|pool| pool as _)
    }

    fn free_memory(&self) -> Result<u64> {
        let (mut free, mut total) = (0, 0);
        // SAFETY: the pointers are to locals.
        self.context.call(|api| unsafe { api.cuMemGetInfo_v2(&mut free, &mut total) })?;
        Ok(free as u64)
    }

    fn identify(&self, address: usize) -> Option<MemoryKind> {
        match self.attributes_of(address)? {
            [_, is_managed, _] if is_managed != 0 => Some(MemoryKind::Shared),
            [sys::MEMORY_TYPE_HOST, ..] => Some(MemoryKind::Host),
            [sys::MEMORY_TYPE_DEVICE, _, ordinal] if ordinal as c_int == self.ordinal => {
                Some(MemoryKind::Device)
            }
            _ => None,
        }
    }

    fn needs_staging(&self, address: usize) -> bool {
        // A GPU with the host's own atomics is on a coherent link, and reads any memory at full speed.
        !self.info.aspects.has(Aspect::UsmAtomicHostAllocations)
            && matches!(self.attributes_of(address), Some([0, 0, _]))
    }

    fn uploads_at_once(&self, bytes: usize) -> bool {
        // The driver puts this much among its commands to the GPU.
        bytes <= 64 << 10
    }

    fn peer_access(&self, peer: &dyn Device) -> Result<PeerAccess> {
        let (driver, from, to) =
            (self.context.driver, self.context.device, Self::of(peer).context.device);
        let has = |attribute| {
            let mut value = 0;
            // SAFETY: the pointer is to a local.
            let asked =
                unsafe { driver.api.cuDeviceGetP2PAttribute(&mut value, attribute, from, to) };
            asked.map(|()| value != 0).map_err(|failure| driver.explain(failure))
        };
        Ok(match (has(LinkAttribute::Access)?, has(LinkAttribute::NativeAtomics)?) {
            (false, _) => PeerAccess::None,
            (true, false) => PeerAccess::Plain,
            (true, true) => PeerAccess::Atomic,
        })
    }

    fn set_peer_access(&self, peer: &dyn Device, enabled: bool) -> Result<()> {
        self.context.call(|api| {
            let peer = Self::of(peer).context.handle()?;
            // SAFETY: both contexts are retained for good.
            unsafe {
                if enabled {
                    api.cuCtxEnablePeerAccess(peer, 0)
                } else {
                    api.cuCtxDisablePeerAccess(peer)
                }
            }
        })?;
        Self::of(peer).pool.iter().try_for_each(|pool| pool.set_access(&self.context, enabled))
    }

    fn load(
        &self,
        kernel: &Kernel,
        binary: &Binary,
        _: Option<&dyn falx_hal::DriverCache>,
    ) -> Result<Box<dyn Program>> {
        Ok(Box::new(Function::load(self, kernel, binary)?))
    }

    fn create_stream(&self, priority: Priority) -> Result<Box<dyn Stream>> {
        Ok(Box::new(CudaStream::new(self.context.clone(), self.events.clone(), priority)?))
    }

    fn poll_output(&self) -> bool {
        self.output.get().is_some_and(|output| output.poll())
    }

    fn flush_output(&self) {
        self.output.get().inspect(|output| output.flush());
    }

    fn native(&self) -> Option<&dyn falx_hal::native::Native> {
        Some(self)
    }
}
