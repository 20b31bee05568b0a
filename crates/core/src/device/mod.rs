//! The lowest layer: back ends, platforms, devices and contexts, their memory, and errors.
//!
//! This file has the device itself, and the guard around every call to its adapter.

pub mod backend;
pub mod context;
pub mod driver_handlers;
pub mod error;
pub mod fault;
pub mod filter;
pub mod filter_selector;
mod gpus;
pub mod info;
pub mod module;
pub mod native;
pub mod platform;
pub mod pool;
pub mod selector;
mod supervisor;
pub mod usm;

pub(crate) use supervisor::{Supervisor, supervisor};

use backend::{Backend, Owned};
use error::{Errc, Result, ensure};
use falx_base::os;
use falx_hal::{self as hal, Aspect, DeviceInfo, MemoryKind, PeerAccess};
use falx_image::{Binary, Kernel};
use std::any::Any;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use {fault::FaultPool, info::Answers, platform::Platform, pool::MemoryPool};

/// The least alignment of USM and of buffers: a cache line, and the widest vector.
pub(crate) const MIN_ALIGN: usize = 64;

/// A device. It lives as long as the process.
pub struct Device {
    /// Its back end.
    pub backend: &'static Backend,
    /// Its number in that back end, as `ONEAPI_DEVICE_SELECTOR` counts.
    pub index: u32,
    /// What it is and what it can do.
    pub info: DeviceInfo,
    platform: OnceLock<&'static Platform>,
    /// The device that users see, if this is its twin in a context that a user made natively.
    twin_of: OnceLock<&'static Device>,
    answers: Answers,
    /// What runs its commands, which a higher layer makes and keeps here.
    pub(crate) executor: OnceLock<Box<dyn Any + Send + Sync>>,
    /// How many of its allocations and programs are waiting to be freed.
    pub(crate) retired: AtomicUsize,
    /// Whether the kernels of the program's last run have been asked for.
    pub(crate) is_preloaded: AtomicBool,
    /// How many programs its driver is compiling. An upload may have to wait for those.
    pub(crate) loading: AtomicUsize,
    pub(crate) faults: FaultPool,
    pub(crate) pool: MemoryPool,
    adapter: &'static dyn hal::Device,
    /// Why it can never be used again.
    lost: OnceLock<String>,
    firsts: [AtomicBool; 3],
}

/// A kind of call in which a driver may register destructors, the first time.
#[derive(Clone, Copy)]
pub(crate) enum First {
    Allocation,
    Load,
    Launch,
}

/// Memory of a device.
pub(crate) struct Allocation {
    pub memory: Owned<dyn hal::Memory>,
    pub address: Option<usize>,
}

impl Device {
    fn new(
        backend: &'static Backend,
        index: u32,
        adapter: &'static dyn hal::Device,
    ) -> &'static Self {
        let mut info = adapter.info().clone();
        // `falx-jit` compiles and links for every device, and images are buffers to it. The core
        // replays graphs on any.
        let universal = [
            Aspect::ExtOneapiLimitedGraph,
            Aspect::OnlineCompiler,
            Aspect::OnlineLinker,
            Aspect::Image,
            Aspect::ExtOneapiFragment,
            Aspect::ExtOneapiChunk,
            Aspect::ExtOneapiBallotGroup,
            Aspect::ExtOneapiFixedSizeGroup,
            Aspect::ExtOneapiOpportunisticGroup,
        ];
        let (has_tangles, has_clock) = (info.target.runs_in_lockstep(), info.target.has_clock());
        let known = [
            (Aspect::ExtIntelDeviceInfoUuid, info.uuid.is_some()),
            (Aspect::ExtIntelPciAddress, info.pci_address.is_some()),
            (Aspect::ExtIntelDeviceId, info.device_id.is_some()),
            (Aspect::ExtIntelMemoryClockRate, info.memory_clock_mhz.is_some()),
            (Aspect::ExtIntelMemoryBusWidth, info.memory_bus_bits.is_some()),
            (Aspect::ExtOneapiTangle, has_tangles),
            (Aspect::ExtOneapiTangleGroup, has_tangles),
            (Aspect::ExtOneapiClockSubGroup, has_clock),
            (Aspect::ExtOneapiClockWorkGroup, has_clock),
            (Aspect::ExtOneapiClockDevice, has_clock),
        ];
        let known = known.into_iter().filter_map(|(aspect, is_known)| is_known.then_some(aspect));
        info.aspects.0 |= hal::Aspects::from_iter(known.chain(universal)).0;
        Box::leak(Box::new(Self {
            backend,
            index,
            info,
            platform: OnceLock::new(),
            twin_of: OnceLock::new(),
            answers: Answers::default(),
            executor: OnceLock::new(),
            retired: AtomicUsize::new(0),
            is_preloaded: AtomicBool::new(false),
            loading: AtomicUsize::new(0),
            faults: FaultPool::default(),
            pool: MemoryPool::default(),
            adapter,
            lost: OnceLock::new(),
            firsts: Default::default(),
        }))
    }

    /// Its platform.
    pub fn platform(&self) -> &'static Platform {
        self.platform.get().expect("a device is given out only with its platform")
    }

    /// Makes the same device as it works through another `adapter`.
    pub(crate) fn twin(&'static self, adapter: Arc<dyn hal::Device>) -> &'static Self {
        let twin = Self::new(self.backend, self.index, &**Box::leak(Box::new(adapter)));
        _ = (twin.platform.set(self.platform()), twin.twin_of.set(self));
        twin
    }

    /// The device that users know it as: itself, unless it works in an adopted native context.
    pub fn root(&'static self) -> &'static Self {
        self.twin_of.get().unwrap_or(&self)
    }

    /// Fails, with the reason, if its queues cannot profile.
    pub fn check_profiling(&self) -> Result<()> {
        ensure!(
            self.info.aspects.has(Aspect::QueueProfiling),
            FeatureNotSupported,
            "{} cannot profile: {}; check `aspect::queue_profiling` first",
            self.info.name,
            self.adapter.why_no_profiling().unwrap_or("it has no clock")
        );
        Ok(())
    }

    /// How many bytes of its memory are free, once it has let go of what it does not need.
    pub fn free_memory(&self) -> Result<u64> {
        self.release_unused_memory();
        self.call(|adapter| adapter.free_memory())
    }

    /// What its kernels could do with the device USM of `peer`.
    pub fn peer_access(&self, peer: &Self) -> Result<PeerAccess> {
        if self == peer {
            Ok(PeerAccess::Atomic)
        } else if std::ptr::eq(self.platform(), peer.platform()) {
            self.call(|adapter| adapter.peer_access(peer.adapter))
        } else {
            Ok(PeerAccess::None)
        }
    }

    /// Lets its kernels use the device USM of `peer`, or no longer.
    pub fn set_peer_access(&self, peer: &Self, enabled: bool) -> Result<()> {
        if self.peer_access(peer)? == PeerAccess::None {
            let code = if enabled { Errc::FeatureNotSupported } else { Errc::Invalid };
            return Err(code.because(format!(
                "{} cannot reach the memory of {}; ask `ext_oneapi_can_access_peer` first",
                self.info.name, peer.info.name
            )));
        }
        if self == peer {
            Ok(())
        } else {
            self.call(|adapter| adapter.set_peer_access(peer.adapter, enabled))
        }
    }

    /// Fails if the device is lost, closed, or left behind by a `fork`.
    pub fn check(&self) -> Result<()> {
        self.call(|_| Ok(()))
    }

    /// Calls the adapter, if the device is usable.
    pub(crate) fn call<R>(
        &self,
        call: impl FnOnce(&dyn hal::Device) -> hal::Result<R>,
    ) -> Result<R> {
        if let Some(why) = self.lost.get() {
            let name = &self.info.name;
            return Err(Errc::Runtime.because(format!(
                "{name} cannot be used until the program restarts, because of an earlier failure: {why}"
            )));
        }
        self.backend.call(|| call(self.adapter))?.map_err(|error| {
            if error.kind == hal::ErrorKind::Lost {
                self.lose(&error.message);
            }
            error.into()
        })
    }

    /// Writes out what its kernels have printed. That may explain why it has been lost.
    pub(crate) fn flush_output(&self) {
        _ = self.backend.call(|| self.adapter.flush_output());
    }

    pub(crate) fn lose(&self, why: &str) {
        self.lost.get_or_init(|| why.to_owned());
    }

    /// Moves the back end's exit handler ahead of what the driver registered in a first call.
    pub(crate) fn after(&self, first: First) {
        let done = &self.firsts[first as usize];
        let is_first = !done.load(Ordering::Relaxed) && !done.swap(true, Ordering::Relaxed);
        if is_first && os::LIBRARIES_SHARE_EXIT_HANDLERS {
            self.backend.close_at_exit();
        }
    }

    /// Whether there has been a call of that kind.
    pub(crate) fn has_had(&self, first: First) -> bool {
        self.firsts[first as usize].load(Ordering::Relaxed)
    }

    /// Makes a call in which a driver may also start threads, the first time.
    fn first<R>(&self, first: First, call: impl FnOnce() -> Result<R>) -> Result<R> {
        if self.has_had(first) {
            return call();
        }
        os::as_parent_of_threads(call).inspect(|_| self.after(first))
    }

    pub(crate) fn allocate(
        &self,
        kind: MemoryKind,
        size: usize,
        align: usize,
    ) -> Result<Allocation> {
        let DeviceInfo { name, max_allocation_bytes: most, .. } = &self.info;
        let fits =
            size as u64 <= *most || (kind == MemoryKind::Host && isize::try_from(size).is_ok());
        ensure!(
            fits,
            MemoryAllocation,
            "cannot allocate {size} bytes: {name} allows at most {most}"
        );
        self.first(First::Allocation, || {
            self.call_for_memory(|device| {
                let memory = device.allocate(kind, size.max(1), align.max(MIN_ALIGN))?;
                Ok(Allocation { address: memory.address(), memory: Owned::new(self, memory) })
            })
        })
    }

    pub(crate) fn load(
        &self,
        kernel: &Kernel,
        binary: &Binary,
        cache: Option<&dyn hal::DriverCache>,
    ) -> Result<Owned<dyn hal::Program>> {
        let program = self.first(First::Load, || {
            self.call_for_memory(|device| device.load(kernel, binary, cache))
        })?;
        Ok(Owned::new(self, program))
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl std::fmt::Debug for Device {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}", self.backend.name(), self.index)
    }
}
