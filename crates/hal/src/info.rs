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

/// How a device's commands run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Execution {
    /// On the core's own threads, through [`crate::Program::run`].
    HostThreads,
    /// In the streams that [`crate::Device::create_stream`] makes.
    Streams,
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
    ExtIntelFreeMemory,
    ExtIntelDeviceInfoUuid,
    ExtIntelPciAddress,
    ExtIntelMemoryClockRate,
    ExtIntelMemoryBusWidth,
    ExtOneapiFragment,
    ExtOneapiChunk,
    ExtOneapiBallotGroup,
    ExtOneapiFixedSizeGroup,
    ExtOneapiOpportunisticGroup,
    ExtOneapiTangleGroup,
    ExtIntelDeviceId,
    ExtOneapiTangle = 56,
    ExtOneapiClockSubGroup,
    ExtOneapiClockWorkGroup,
    ExtOneapiClockDevice,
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

bitflags::bitflags! {
    /// What the arithmetic of one floating-point type can do, by `sycl::info::fp_config`.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct FpConfig: u64 {
        /// Subnormal numbers are kept.
        const DENORM = 1 << 0;
        /// Infinities and quiet NaNs exist.
        const INF_NAN = 1 << 1;
        /// It can round to the nearest.
        const ROUND_TO_NEAREST = 1 << 2;
        /// It can round towards zero.
        const ROUND_TO_ZERO = 1 << 3;
        /// It can round towards either infinity.
        const ROUND_TO_INF = 1 << 4;
        /// `fma` rounds once.
        const FMA = 1 << 5;
        /// Division and `sqrt` are correctly rounded. Only `float` has this.
        const CORRECTLY_ROUNDED_DIVIDE_SQRT = 1 << 6;
        /// The basic operations are done in software.
        const SOFT_FLOAT = 1 << 7;
    }

    /// Memory orders by `sycl::memory_order`, and above them scopes by `sycl::memory_scope`.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct MemoryModel: u64 {
        /// The order `relaxed`.
        const RELAXED = 1 << 0;
        /// The orders `acquire`, `release` and `acq_rel`.
        const ACQ_REL = 0b111 << 1;
        /// The order `seq_cst`.
        const SEQ_CST = 1 << 4;
        /// The scopes up to `work_group`.
        const WORK_GROUP = 0b111 << 8;
        /// The scope `device`.
        const DEVICE = 1 << 11;
        /// The scope `system`.
        const SYSTEM = 1 << 12;
    }
}

impl FpConfig {
    /// All that IEEE 754 asks for.
    pub const IEEE: Self = Self::from_bits_retain(0b11_1111);
}

impl MemoryModel {
    /// Its orders, as a mask of `1 << order`.
    pub fn orders(self) -> u64 {
        self.bits() & 0xff
    }

    /// Its scopes, as a mask of `1 << scope`.
    pub fn scopes(self) -> u64 {
        self.bits() >> 8
    }
}

/// What one device can do with the device memory of another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PeerAccess {
    /// Nothing.
    None,
    /// It can read and write it.
    Plain,
    /// It can update it atomically too.
    Atomic,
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
    /// How its commands run.
    pub execution: Execution,
    /// Whether it works in the host's memory, so that nothing has to be copied for it.
    pub uses_host_memory: bool,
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
    /// Another size that it offers on request, and how a user asks for that.
    pub sub_group_size_on_request: Option<(u32, &'static str)>,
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
    /// What its arithmetic in `half` can do.
    pub half_fp: FpConfig,
    /// The same for `float`.
    pub single_fp: FpConfig,
    /// The same for `double`.
    pub double_fp: FpConfig,
    /// The orders and scopes of its atomic operations.
    pub atomics: MemoryModel,
    /// The orders and scopes of its fences.
    pub fences: MemoryModel,
    /// The identity that its maker has given it.
    pub uuid: Option<[u8; 16]>,
    /// Where it is on the PCI bus, as `domain:bus:device.function`.
    pub pci_address: Option<String>,
    /// The number by which its driver identifies it on that bus.
    pub device_id: Option<u32>,
    /// The highest clock rate of its memory in MHz.
    pub memory_clock_mhz: Option<u32>,
    /// The width of its memory's bus in bits.
    pub memory_bus_bits: Option<u32>,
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
            execution: Execution::Streams,
            uses_host_memory: false,
            compute_units: 0,
            clock_mhz: 0,
            max_group_items: 0,
            max_group_size: [0; 3],
            sub_group_sizes: Vec::new(),
            sub_group_size_on_request: None,
            vector_bytes: 0,
            max_closure_bytes: 0,
            local_memory_bytes: 0,
            global_memory_bytes: 0,
            max_allocation_bytes: 0,
            cache_bytes: 0,
            cache_line_bytes: 0,
            error_correction: false,
            timer_resolution_ns: 0,
            half_fp: FpConfig::IEEE,
            single_fp: FpConfig::IEEE | FpConfig::CORRECTLY_ROUNDED_DIVIDE_SQRT,
            double_fp: FpConfig::IEEE,
            atomics: MemoryModel::all(),
            fences: MemoryModel::all(),
            uuid: None,
            pci_address: None,
            device_id: None,
            memory_clock_mhz: None,
            memory_bus_bits: None,
        }
    }

    /// Whether a few threads each do best on memory that is their own, as a processor's cores do.
    /// Otherwise thousands do best side by side.
    pub fn has_few_threads(&self) -> bool {
        self.device_type == DeviceType::Cpu
    }

    /// Its architecture as its kernels see it: an NVIDIA GPU's `sm` number, 1 for falx's own x86-64
    /// device, and otherwise 0.
    pub fn architecture(&self) -> u32 {
        match self.target {
            Target::Nvptx { sm } => sm,
            Target::Cpu { .. } => cfg!(target_arch = "x86_64").into(),
            _ => 0,
        }
    }
}
