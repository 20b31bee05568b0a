//! The traits that each back end implements. They hold no policy: the core decides what runs
//! where and when, and an adapter does as it is told.
//!
//! # What the core promises
//!
//! - It opens a back end once, and only when a selector could pick one of its devices.
//! - At exit it drains the devices and calls [`Adapter::close`] before the driver's own exit handlers
//!   run. Where it cannot hold those back, it registers a handler after [`Backend::open`] returns,
//!   and again after each device's first [`Device::load`] and first launch.
//! - From then on it neither calls nor drops anything of that adapter. The same holds in a forked
//!   child. A back end that is [`Backend::resident`] is exempt from both.
//! - It keeps memory and programs alive until the operations that use them have ended.
//! - After an [`ErrorKind::Lost`], it starts nothing more on that device, but still drops things.
//!
//! # What an adapter promises
//!
//! Any call may come from any thread. Only [`Backend::open`] and [`Device::load`] may take the
//! loader's lock, which rules out `dlopen`, `dlsym`, `std::thread::spawn` and thread-locals with
//! destructors everywhere else. A driver that compiles at a launch may take it all the same.

pub mod cores;
mod error;
mod handles;
mod info;
pub mod library;
mod memory;
pub mod native;
pub mod printf;
mod stream;

pub use error::{Error, ErrorKind, Result};
pub use info::{
    Aspect, Aspects, DeviceInfo, DeviceType, Execution, FpConfig, MemoryModel, PeerAccess,
    PlatformInfo, Unusable,
};
pub use memory::{HostMemory, Memory, MemoryKind, MemoryPool, Place, Region, Strided};
pub use stream::{Binding, Event, KernelLaunch, Priority, Stream};

use falx_image::{Binary, Kernel, abi};
use std::{any::Any, ops::Range, sync::Arc, sync::OnceLock, time::Instant};

/// A back end that has not been opened yet.
#[derive(Clone, Copy, Debug)]
pub struct Backend {
    /// Its names in `ONEAPI_DEVICE_SELECTOR`, in lower case. The first is shown to people.
    pub names: &'static [&'static str],
    /// The types of device that it may turn out to have.
    pub device_types: &'static [DeviceType],
    /// Whether it needs no driver, and so works until the process ends and in a forked child.
    pub resident: bool,
    /// The driver's library, if the program could have started that without loading another.
    pub library: Option<&'static str>,
    /// Loads and starts the driver. The error says what is missing and how to get it.
    /// Several threads may call this at once, and all results but one are then dropped.
    pub open: fn() -> Result<Box<dyn Adapter>>,
}

/// An open back end.
pub trait Adapter: Send + Sync {
    /// Whether a driver may compile a kernel on a thread of its own, after the launch has returned.
    fn compiles_late(&self) -> bool {
        false
    }

    /// Its platforms, with their devices. This is called once.
    fn platforms(&self) -> Vec<(PlatformInfo, Vec<Arc<dyn Device>>)>;

    /// The devices that its driver shows but falx cannot use. They are in no platform.
    fn unusable(&self) -> Vec<Unusable> {
        Vec::new()
    }

    /// Lets go of the driver. Memory, programs, streams and events may still exist.
    fn close(&self) {}
}

/// One device. Work that is slow and not needed for [`Device::info`] waits for the first other call.
pub trait Device: Any + Send + Sync {
    /// What it is and what it can do.
    fn info(&self) -> &DeviceInfo;

    /// Why it lacks [`Aspect::QueueProfiling`], if it does.
    fn why_no_profiling(&self) -> Option<&str> {
        None
    }

    /// Allocates `size` bytes, which is not zero, aligned to `align`, which is a power of two.
    fn allocate(&self, kind: MemoryKind, size: usize, align: usize) -> Result<Box<dyn Memory>>;

    /// Its driver's pool of memory, if it has one that may be used.
    fn pool(&self) -> Option<&dyn MemoryPool> {
        None
    }

    /// How many bytes of its memory are free. It has [`Aspect::ExtIntelFreeMemory`].
    fn free_memory(&self) -> Result<u64> {
        Err(Error::new(ErrorKind::Unsupported, "this device does not tell its free memory"))
    }

    /// The kind of the memory at `address`, if the back end's own API allocated that for this device.
    fn identify(&self, _address: usize) -> Option<MemoryKind> {
        None
    }

    /// Whether `address` is in pageable memory, which its driver copies by way of pinned memory.
    fn needs_staging(&self, _address: usize) -> bool {
        false
    }

    /// Whether a stream reads so many bytes of pageable memory in the call that copies them to the
    /// device, without waiting for anything.
    fn uploads_at_once(&self, _bytes: usize) -> bool {
        false
    }

    /// What its kernels could do with the device memory of `peer`, another device of its platform.
    fn peer_access(&self, _peer: &dyn Device) -> Result<PeerAccess> {
        Ok(PeerAccess::None)
    }

    /// Lets its kernels use that memory, or no longer. Asking for what already holds is invalid.
    fn set_peer_access(&self, _peer: &dyn Device, _enabled: bool) -> Result<()> {
        Err(Error::new(ErrorKind::Unsupported, "this device cannot reach a peer's memory"))
    }

    /// Makes a kernel ready to launch. `binary` was lowered for a target that the device accepts.
    /// The `cache` is for a driver that compiles it further and has none of its own.
    fn load(
        &self,
        kernel: &Kernel,
        binary: &Binary,
        cache: Option<&dyn DriverCache>,
    ) -> Result<Box<dyn Program>>;

    /// Makes a stream. This is called only under [`Execution::Streams`].
    fn create_stream(&self, _priority: Priority) -> Result<Box<dyn Stream>> {
        Err(Error::new(ErrorKind::Unsupported, "this device has no streams"))
    }

    /// Writes out some of what its kernels have printed, and returns whether there was any. The core
    /// calls this all the while a kernel that [`Program::prints`] is in a stream.
    fn poll_output(&self) -> bool {
        false
    }

    /// Writes out all that the kernels which have ended have printed.
    fn flush_output(&self) {}

    /// Its native side, if programs can share objects with its back end's API.
    fn native(&self) -> Option<&dyn native::Native> {
        None
    }
}

/// Keeps what a driver has made of kernels between runs. It may forget any entry.
pub trait DriverCache: Send + Sync {
    /// What was put under these parts of a key, whole and unchanged.
    fn get(&self, key: &[&[u8]]) -> Option<Vec<u8>>;

    /// Adds an entry. Its key must have all that the code depends on.
    fn put(&self, key: &[&[u8]], code: Vec<u8>);

    /// The same cache, for what the driver compiles after the kernel has been loaded.
    fn for_later(&self) -> Option<Box<dyn DriverCache>> {
        None
    }
}

/// A loaded kernel. Dropping it unloads it.
pub trait Program: Any + Send + Sync {
    /// The most work-items that a work-group of this kernel can have, if the device allows more.
    fn max_group_items(&self) -> Option<u32> {
        None
    }

    /// Whether what it prints waits for [`Device::poll_output`].
    fn prints(&self) -> bool {
        false
    }

    /// Whether it has yet to be put on the device, in a step that waits for all kernels there.
    fn needs_upload(&self) -> bool {
        false
    }

    /// Takes that step. So does a launch, if need be.
    fn upload(&self) -> Result<()> {
        Ok(())
    }

    /// At most how many instructions a work-item runs, if it is known to end by itself.
    fn steps(&self) -> Option<u32> {
        None
    }

    /// Under [`Execution::HostThreads`], runs `part` of a launch on the calling thread.
    ///
    /// # Safety
    ///
    /// The arguments must be as `falx_image::abi::CpuEntry` describes them.
    unsafe fn run(
        &self,
        _closure: *const u8,
        _launch: &abi::Launch,
        _part: Range<u64>,
        _local: *mut u8,
        _frame: *mut u8,
    ) {
        unreachable!("this program runs on a stream, not on the host")
    }
}

/// The time in nanoseconds, never zero, on the monotonic clock that all profiling shares.
pub fn now() -> u64 {
    static START: OnceLock<Instant> = OnceLock::new();
    START.get_or_init(Instant::now).elapsed().as_nanos() as u64 + 1
}
