//! What platforms and devices say about themselves.

use falx_image::Target;

/// The type of a device, numbered as `sycl::info::device_type`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeviceType {
    /// A processor like the host's.
    Cpu,
    /// A graphics processor.
    Gpu,
    /// Anything else that runs kernels.
    Accelerator,
}

/// An optional feature, named and numbered as `sycl::aspect`.
#[allow(missing_docs, reason = "the specification defines each")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aspect {
    Cpu,
    Gpu,
    Accelerator,
    Custom,
    Emulated,
    HostDebuggable,
    Fp16,
    Fp64,
    Atomic64,
    Image,
    OnlineCompiler,
    OnlineLinker,
    QueueProfiling,
    UsmDeviceAllocations,
    UsmHostAllocations,
    UsmAtomicHostAllocations,
    UsmSharedAllocations,
    UsmAtomicSharedAllocations,
    UsmSystemAllocations,
    ExtOneapiLimitedGraph,
    ExtOneapiGraph,
}

/// A set of aspects, as a mask of `1 << aspect`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Aspects(pub u64);

impl Aspects {
    /// Whether `aspect` is in the set.
    pub fn has(self, aspect: Aspect) -> bool {
        self.0 & 1 << aspect as u32 != 0
    }
}

impl FromIterator<Aspect> for Aspects {
    fn from_iter<I: IntoIterator<Item = Aspect>>(aspects: I) -> Self {
        Self(aspects.into_iter().fold(0, |mask, aspect| mask | 1 << aspect as u32))
    }
}

/// What a platform is.
#[derive(Clone, Debug, Default)]
pub struct PlatformInfo {
    /// Its name.
    pub name: String,
    /// Who makes it.
    pub vendor: String,
    /// The version of its driver's interface.
    pub version: String,
}

/// A device that falx cannot use. Programs never see it, and people are told why.
#[derive(Clone, Debug)]
pub struct Unusable {
    /// Its name.
    pub name: String,
    /// Its type.
    pub device_type: DeviceType,
    /// What it lacks and, where there is one, the remedy.
    pub reason: String,
}

/// What a device is and what it can do. The core derives SYCL's other descriptors from these.
#[derive(Clone, Debug)]
pub struct DeviceInfo {
    /// Its name.
    pub name: String,
    /// Who makes it.
    pub vendor: String,
    /// The maker's PCI id.
    pub vendor_id: u32,
    /// Its architecture, such as `sm_90`.
    pub version: String,
    /// The version of its driver.
    pub driver_version: String,
    /// Its type.
    pub device_type: DeviceType,
    /// Its aspects, including that of its type.
    pub aspects: Aspects,
    /// What its kernels are lowered for.
    pub target: Target,
    /// Whether it works in the host's memory, and its kernels run on the core's own threads.
    pub is_host: bool,
    /// How many threads, or multiprocessors, it runs at once.
    pub compute_units: u32,
    /// Its highest clock rate in MHz, or zero if that is unknown.
    pub clock_mhz: u32,
    /// The most work-items in a work-group.
    pub max_group_items: u32,
    /// The largest work-group along each axis.
    pub max_group_size: [u32; 3],
    /// The sizes that its sub-groups can have, in rising order.
    pub sub_group_sizes: Vec<u32>,
    /// The size of a work-item's native vector in bytes, or zero if it computes with scalars.
    pub vector_bytes: u32,
    /// The size of the largest closure in bytes.
    pub max_closure_bytes: u32,
    /// The most local memory that a work-group can have, in bytes.
    pub local_memory_bytes: u64,
    /// The size of its memory in bytes.
    pub global_memory_bytes: u64,
    /// The size of the largest allocation in bytes.
    pub max_allocation_bytes: u64,
    /// The size of its last cache in bytes.
    pub cache_bytes: u64,
    /// The size of a cache line in bytes.
    pub cache_line_bytes: u32,
    /// Whether its memory corrects errors.
    pub error_correction: bool,
    /// The resolution of its profiling clock in nanoseconds.
    pub timer_resolution_ns: u32,
}

impl DeviceInfo {
    /// Describes a device that has no name, aspects or capacity, for an adapter to fill in.
    pub fn new(device_type: DeviceType, target: Target) -> Self {
        Self {
            name: String::new(),
            vendor: String::new(),
            vendor_id: 0,
            version: String::new(),
            driver_version: String::new(),
            device_type,
            aspects: Aspects::default(),
            target,
            is_host: false,
            compute_units: 0,
            clock_mhz: 0,
            max_group_items: 0,
            max_group_size: [0; 3],
            sub_group_sizes: Vec::new(),
            vector_bytes: 0,
            max_closure_bytes: 0,
            local_memory_bytes: 0,
            global_memory_bytes: 0,
            max_allocation_bytes: 0,
            cache_bytes: 0,
            cache_line_bytes: 0,
            error_correction: false,
            timer_resolution_ns: 0,
        }
    }
}
