//! Asks a device what it is and what it can do.

use crate::platform::{Platform, Version};
use crate::sys::{self, Status};
use falx_hal::{
    Aspect, DeviceInfo, DeviceType, Error, ErrorKind, FpConfig, MemoryModel, Result, Unusable,
};
use falx_image::spirv::{Features, MAX_INLINE_CLOSURE_BYTES, Spirv};
use falx_image::{Target, abi};
use opencl_sys::*;

/// Where a device's USM comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Usm {
    /// `cl_intel_unified_shared_memory`.
    Intel,
    /// Shared virtual memory, with these `CL_DEVICE_SVM_CAPABILITIES`.
    Svm(u64),
    None,
}

/// What a usable device says of itself.
#[derive(Clone)]
pub struct Description {
    pub id: sys::Device,
    pub info: DeviceInfo,
    /// The lower of its own version and its platform's.
    pub version: Version,
    pub target: Spirv,
    pub usm: Usm,
    /// What a launch adds to its local memory, so that the kernel can align it. Only a CPU's runtime
    /// is known to need that, and on a GPU it could cost occupancy.
    pub local_slack: usize,
    pub rounds_division_correctly: bool,
    pub why_no_profiling: Option<String>,
}

pub fn describe(
    platform: &'static Platform,
    id: sys::Device,
) -> std::result::Result<Description, Unusable> {
    let mut query = Query { platform, id, version: Version::default(), extensions: String::new() };
    query.describe().map_err(|error| Unusable {
        name: query.text(CL_DEVICE_NAME).unwrap_or_else(|_| platform.info.name.clone()),
        device_type: query.device_type().unwrap_or(DeviceType::Accelerator),
        reason: error.message,
    })
}

struct Query {
    platform: &'static Platform,
    id: sys::Device,
    version: Version,
    extensions: String,
}

impl Query {
    fn get(&self, name: u32) -> impl Fn(usize, *mut std::ffi::c_void, *mut usize) -> Status {
        // SAFETY: the device is the platform's, and the callers give room for as much as they say.
        move |room, to, size| unsafe {
            self.platform.api.clGetDeviceInfo(self.id, name, room, to, size)
        }
    }

    fn text(&self, name: u32) -> Status<String> {
        sys::text(self.get(name))
    }

    /// Reads a `cl_uint`.
    fn small(&self, name: u32) -> Status<u32> {
        sys::number(self.get(name))
    }

    /// Reads a `cl_ulong`, a bit field or a `size_t`.
    fn large(&self, name: u32) -> Status<u64> {
        sys::number(self.get(name))
    }

    fn is(&self, name: u32) -> Status<bool> {
        Ok(self.small(name)? != CL_FALSE)
    }

    fn has(&self, extension: &str) -> bool {
        self.extensions.split_whitespace().any(|listed| listed == extension)
    }

    fn device_type(&self) -> Status<DeviceType> {
        Ok(match self.large(CL_DEVICE_TYPE)? {
            bits if bits & CL_DEVICE_TYPE_GPU != 0 => DeviceType::Gpu,
            bits if bits & CL_DEVICE_TYPE_CPU != 0 => DeviceType::Cpu,
            _ => DeviceType::Accelerator,
        })
    }

    fn describe(&mut self) -> Result<Description> {
        let version = self.text(CL_DEVICE_VERSION)?;
        self.version = Version::of_opencl(&version).min(self.platform.version);
        self.extensions = self.text(CL_DEVICE_EXTENSIONS)?;
        let minor_version = self.check_usable()?;

        let device_type = self.device_type()?;
        let (usm, usm_aspects) = self.usm()?;
        let has_pointers = usm_aspects.contains(&Aspect::UsmHostAllocations);
        let narrow = |size: u64| u32::try_from(size).unwrap_or(u32::MAX);
        let max_group_items = narrow(self.large(CL_DEVICE_MAX_WORK_GROUP_SIZE)?);
        let (sub_group_size, sub_group_sizes) = self.sub_group_sizes(device_type, minor_version)?;
        let is_cpu = device_type == DeviceType::Cpu;
        let can_double = is_cpu && sub_group_sizes.contains(&(2 * sub_group_size));
        let features = self.features()?.with(Features::DOUBLE_WIDTH, can_double);
        let features = features.with(Features::ITEM_LOOPS, is_cpu && sub_group_size == 1);
        // A GPU's may flush subnormal numbers.
        let features =
            features.with(Features::FLOAT_ATOMICS, can_double && self.has_float_atomics()?);
        let target = Spirv {
            sub_group_size,
            minor_version,
            max_group_items: max_group_items.min(abi::MAX_CPU_GROUP_ITEMS),
            features: features.with(Features::POINTERS, has_pointers),
        };
        let why_no_profiling = self.why_no_profiling()?;
        let aspects = self.aspects(device_type, why_no_profiling.is_none())?;
        let group_size = sys::list::<u64>(self.get(CL_DEVICE_MAX_WORK_ITEM_SIZES))?;
        let local_slack = if device_type == DeviceType::Cpu { abi::MEMORY_ALIGN } else { 0 };
        let info = DeviceInfo {
            name: self.text(CL_DEVICE_NAME)?,
            vendor: self.text(CL_DEVICE_VENDOR)?,
            vendor_id: self.small(CL_DEVICE_VENDOR_ID)?,
            version,
            driver_version: self.text(CL_DRIVER_VERSION)?,
            aspects: aspects.chain(usm_aspects).collect(),
            compute_units: self.small(CL_DEVICE_MAX_COMPUTE_UNITS)?,
            clock_mhz: self.small(CL_DEVICE_MAX_CLOCK_FREQUENCY)?,
            max_group_items: target.max_group_items,
            max_group_size: [0, 1, 2].map(|axis| group_size.get(axis).copied().map_or(1, narrow)),
            sub_group_sizes,
            vector_bytes: match self.small(CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT)? {
                0 | 1 => 0,
                floats => 4 * floats,
            },
            max_closure_bytes: match has_pointers {
                true => abi::MAX_CLOSURE_BYTES,
                false => MAX_INLINE_CLOSURE_BYTES,
            },
            local_memory_bytes: self
                .large(CL_DEVICE_LOCAL_MEM_SIZE)?
                .saturating_sub(local_slack as u64),
            global_memory_bytes: self.large(CL_DEVICE_GLOBAL_MEM_SIZE)?,
            max_allocation_bytes: self.large(CL_DEVICE_MAX_MEM_ALLOC_SIZE)?,
            cache_bytes: self.large(CL_DEVICE_GLOBAL_MEM_CACHE_SIZE)?,
            cache_line_bytes: self.small(CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE)?,
            error_correction: self.is(CL_DEVICE_ERROR_CORRECTION_SUPPORT)?,
            timer_resolution_ns: narrow(self.large(CL_DEVICE_PROFILING_TIMER_RESOLUTION)?),
            half_fp: self.fp_config(self.has("cl_khr_fp16").then_some(CL_DEVICE_HALF_FP_CONFIG))?,
            single_fp: self.fp_config(Some(CL_DEVICE_SINGLE_FP_CONFIG))?,
            double_fp: self
                .fp_config(self.has("cl_khr_fp64").then_some(CL_DEVICE_DOUBLE_FP_CONFIG))?,
            atomics: self.memory_model(CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES)?,
            fences: self.memory_model(CL_DEVICE_ATOMIC_FENCE_CAPABILITIES)?,
            uuid: self.uuid(),
            pci_address: self.pci_address(),
            ..DeviceInfo::new(device_type, Target::Spirv(target))
        };
        let rounds_division_correctly =
            info.single_fp.contains(FpConfig::CORRECTLY_ROUNDED_DIVIDE_SQRT);
        let (id, version) = (self.id, self.version);
        Ok(Description {
            id,
            info,
            version,
            target,
            usm,
            local_slack,
            rounds_division_correctly,
            why_no_profiling,
        })
    }

    /// Returns the minor version of the SPIR-V to give it, or says why it cannot run kernels.
    fn check_usable(&self) -> Result<u32> {
        let refuse = |why: &str| Err(Error::new(ErrorKind::Unsupported, why));
        let takes_il = self.version >= Version(2, 1)
            || (self.version >= Version(1, 2) && self.has("cl_khr_il_program"));
        let languages = if takes_il { self.text(CL_DEVICE_IL_VERSION) } else { Ok(String::new()) };
        let Some(minor_version) = newest_spirv(&languages.unwrap_or_default()) else {
            return refuse("its OpenCL driver takes no SPIR-V; a newer one may");
        };
        let has_int64 =
            self.text(CL_DEVICE_PROFILE)? == "FULL_PROFILE" || self.has("cles_khr_int64");
        if !self.is(CL_DEVICE_AVAILABLE)? {
            refuse("its OpenCL driver says that it is not available")
        } else if !self.is(CL_DEVICE_COMPILER_AVAILABLE)? {
            refuse("its OpenCL driver has no compiler")
        } else if self.small(CL_DEVICE_ADDRESS_BITS)? != 64 || !has_int64 {
            refuse(
                "it lacks 64-bit addresses or integers, so its data would differ from the host's",
            )
        } else if !self.is(CL_DEVICE_ENDIAN_LITTLE)? {
            refuse("it is big-endian, so its data would differ from the host's")
        } else {
            Ok(minor_version)
        }
    }

    fn features(&self) -> Status<Features> {
        let generic = match self.version {
            Version(3.., _) => {
                self.is(CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT)?
                    && self.large(CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE)? != 0
            }
            Version(major, _) => major == 2,
        };
        let system_atomics =
            self.memory_model(CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES)?.contains(MemoryModel::SYSTEM);
        let features = Features::default()
            .with(Features::GENERIC, generic)
            .with(Features::PRINTS_FLOATS, !self.has("cl_khr_fp64"));
        Ok(features.with(Features::SYSTEM_ATOMICS, system_atomics))
    }

    fn has_float_atomics(&self) -> Status<bool> {
        /// `cl_ext_float_atomics`: the queries for `float` and `double`, and the bits for sums and
        /// extremes in global and in local memory.
        const QUERIES: [u32; 2] = [0x4231, 0x4232];
        const WANTED: u64 = 0b110 | 0b110 << 16;
        let has = |query| Ok(self.large(query)? & WANTED == WANTED);
        Ok(self.has("cl_ext_float_atomics") && has(QUERIES[0])? && has(QUERIES[1])?)
    }

    /// `name` is `None` for a type that the device lacks.
    fn fp_config(&self, name: Option<u32>) -> Status<FpConfig> {
        name.map_or(Ok(FpConfig::empty()), |name| self.large(name).map(fp_config))
    }

    /// Before 3.0, the version of OpenCL says what there is.
    fn memory_model(&self, name: u32) -> Status<MemoryModel> {
        Ok(match self.version {
            Version(3.., _) => memory_model(self.large(name)?),
            Version(2, _) => MemoryModel::all(),
            _ if name == CL_DEVICE_ATOMIC_FENCE_CAPABILITIES => {
                MemoryModel::RELAXED | MemoryModel::ACQ_REL | MemoryModel::WORK_GROUP
            }
            _ => MemoryModel::RELAXED | MemoryModel::WORK_GROUP | MemoryModel::DEVICE,
        })
    }

    fn uuid(&self) -> Option<[u8; 16]> {
        self.has("cl_khr_device_uuid")
            .then(|| sys::list::<u8>(self.get(CL_DEVICE_UUID_KHR)))?
            .ok()?
            .try_into()
            .ok()
    }

    fn pci_address(&self) -> Option<String> {
        let numbers = self
            .has("cl_khr_pci_bus_info")
            .then(|| sys::list::<u32>(self.get(CL_DEVICE_PCI_BUS_INFO_KHR)))?;
        let [domain, bus, device, function] = numbers.ok()?.try_into().ok()?;
        Some(format!("{domain:04x}:{bus:02x}:{device:02x}.{function:x}"))
    }

    /// The size of sub-groups that suits it, and all that a kernel can ask for. Lowering must know
    /// the size, so a device that cannot be told one gets sub-groups of one.
    fn sub_group_sizes(
        &self,
        device_type: DeviceType,
        minor_version: u32,
    ) -> Status<(u32, Vec<u32>)> {
        let extensions = ["cl_intel_required_subgroup_size", "cl_intel_subgroups"];
        let offered = match minor_version >= 1 && extensions.iter().all(|name| self.has(name)) {
            true => sys::list(self.get(CL_DEVICE_SUB_GROUP_SIZES_INTEL))?,
            false => Vec::new(),
        };
        let native = match device_type {
            DeviceType::Cpu => self.small(CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT)?,
            _ => 16,
        };
        let sizes = usable_sub_group_sizes(&offered);
        Ok((sizes.iter().copied().min_by_key(|size| size.abs_diff(native)).unwrap_or(1), sizes))
    }

    fn aspects(
        &self,
        device_type: DeviceType,
        can_profile: bool,
    ) -> Status<impl Iterator<Item = Aspect> + use<>> {
        let has_atomic64 =
            self.has("cl_khr_int64_base_atomics") && self.has("cl_khr_int64_extended_atomics");
        let aspects = [
            (Aspect::Cpu, device_type == DeviceType::Cpu),
            (Aspect::Gpu, device_type == DeviceType::Gpu),
            (Aspect::Accelerator, device_type == DeviceType::Accelerator),
            (Aspect::Fp16, self.has("cl_khr_fp16")),
            (Aspect::Fp64, self.has("cl_khr_fp64")),
            (Aspect::Atomic64, has_atomic64),
            (Aspect::QueueProfiling, can_profile),
        ];
        Ok(present(aspects))
    }

    fn usm(&self) -> Status<(Usm, Vec<Aspect>)> {
        // For device, host, shared and system memory: whether it has that, and whether the host and
        // the device can use atomics on it at once.
        let (usm, kinds) = if self.has("cl_intel_unified_shared_memory") {
            let kind = |name| {
                let bits = self.large(name)?;
                Ok([
                    CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL,
                    CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ATOMIC_ACCESS_INTEL,
                ]
                .map(|bit| bits & bit != 0))
            };
            let kinds = [
                kind(CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL)?,
                kind(CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL)?,
                kind(CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL)?,
                kind(CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL)?,
            ];
            (Usm::Intel, kinds)
        } else if self.version >= Version(2, 0) {
            let bits = self.large(CL_DEVICE_SVM_CAPABILITIES)?;
            let kinds = [
                CL_DEVICE_SVM_COARSE_GRAIN_BUFFER,
                CL_DEVICE_SVM_FINE_GRAIN_BUFFER,
                CL_DEVICE_SVM_FINE_GRAIN_BUFFER,
                CL_DEVICE_SVM_FINE_GRAIN_SYSTEM,
            ];
            (Usm::Svm(bits), kinds.map(|bit| [bits & bit != 0, bits & CL_DEVICE_SVM_ATOMICS != 0]))
        } else {
            (Usm::None, [[false; 2]; 4])
        };
        let [[true, _], [host, atomic_host], [shared, atomic_shared], [system, _]] = kinds else {
            return Ok((Usm::None, Vec::new()));
        };
        let aspects = [
            (Aspect::UsmDeviceAllocations, true),
            (Aspect::UsmHostAllocations, host),
            (Aspect::UsmAtomicHostAllocations, host && atomic_host),
            (Aspect::UsmSharedAllocations, shared),
            (Aspect::UsmAtomicSharedAllocations, shared && atomic_shared),
            (Aspect::UsmSystemAllocations, system),
        ];
        Ok((usm, present(aspects).collect()))
    }

    fn why_no_profiling(&self) -> Status<Option<String>> {
        let properties = self.large(CL_DEVICE_QUEUE_ON_HOST_PROPERTIES)?;
        let why = "its OpenCL driver offers no queues with CL_QUEUE_PROFILING_ENABLE";
        Ok((properties & CL_QUEUE_PROFILING_ENABLE == 0).then(|| why.to_owned()))
    }
}

fn present<const N: usize>(aspects: [(Aspect, bool); N]) -> impl Iterator<Item = Aspect> {
    aspects.into_iter().filter_map(|(aspect, has)| has.then_some(aspect))
}

fn fp_config(bits: u64) -> FpConfig {
    let flags = [
        (CL_FP_DENORM, FpConfig::DENORM),
        (CL_FP_INF_NAN, FpConfig::INF_NAN),
        (CL_FP_ROUND_TO_NEAREST, FpConfig::ROUND_TO_NEAREST),
        (CL_FP_ROUND_TO_ZERO, FpConfig::ROUND_TO_ZERO),
        (CL_FP_ROUND_TO_INF, FpConfig::ROUND_TO_INF),
        (CL_FP_FMA, FpConfig::FMA),
        (CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT, FpConfig::CORRECTLY_ROUNDED_DIVIDE_SQRT),
        (CL_FP_SOFT_FLOAT, FpConfig::SOFT_FLOAT),
    ];
    translate(bits, flags)
}

fn memory_model(bits: u64) -> MemoryModel {
    let flags = [
        (CL_DEVICE_ATOMIC_ORDER_RELAXED, MemoryModel::RELAXED),
        (CL_DEVICE_ATOMIC_ORDER_ACQ_REL, MemoryModel::ACQ_REL),
        (CL_DEVICE_ATOMIC_ORDER_SEQ_CST, MemoryModel::SEQ_CST),
        (CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP, MemoryModel::WORK_GROUP),
        (CL_DEVICE_ATOMIC_SCOPE_DEVICE, MemoryModel::DEVICE),
        (CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES, MemoryModel::SYSTEM),
    ];
    translate(bits, flags)
}

/// The flags of ours whose counterparts are among the driver's `bits`.
fn translate<Flags: FromIterator<Flags>, const N: usize>(
    bits: u64,
    flags: [(u64, Flags); N],
) -> Flags {
    flags.into_iter().filter_map(|(bit, flag)| (bits & bit != 0).then_some(flag)).collect()
}

/// From a list such as `SPIR-V_1.0 SPIR-V_1.2`.
fn newest_spirv(languages: &str) -> Option<u32> {
    let minor = |word: &str| match Version::parse(word.strip_prefix("SPIR-V_")?)? {
        Version(1, minor) => Some(minor),
        _ => None,
    };
    let minors = || languages.split_whitespace().filter_map(minor);
    let known = minors().filter(|&minor| minor <= Spirv::NEWEST_MINOR_VERSION).max();
    // A driver that names only its newest version takes the older ones too.
    known.or(minors().next().map(|_| Spirv::NEWEST_MINOR_VERSION))
}

/// A driver that offers a size of one has no sub-groups in hardware. It imitates larger ones with
/// work-group barriers, which is slow, and wrong when sub-groups take different branches.
fn usable_sub_group_sizes(offered: &[u64]) -> Vec<u32> {
    let powers = (0..8).map(|power| 1 << power);
    let sizes: Vec<u32> = powers.filter(|&size| offered.contains(&u64::from(size))).collect();
    if sizes.first().is_some_and(|&least| least > 1) { sizes } else { vec![1] }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_newest_spirv_that_both_sides_know_is_used() {
        assert_eq!(newest_spirv("SPIR-V_1.2 SPIR-V_1.0"), Some(2));
        assert_eq!(newest_spirv("SPIR-V_1.3 SPIR-V_1.6"), Some(3));
        assert_eq!(newest_spirv("SPIR-V_1.5 "), Some(4));
        assert_eq!(newest_spirv("SPIR_1.2 SPIR-V_2.0 SPIR-V_"), None);
    }

    #[test]
    fn capabilities_are_the_drivers_own() {
        let least = CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST | CL_FP_SOFT_FLOAT;
        assert_eq!(
            fp_config(least),
            FpConfig::INF_NAN | FpConfig::ROUND_TO_NEAREST | FpConfig::SOFT_FLOAT
        );
        let least = CL_DEVICE_ATOMIC_ORDER_RELAXED | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP;
        assert_eq!(memory_model(least), MemoryModel::RELAXED | MemoryModel::WORK_GROUP);
    }

    #[test]
    fn sub_groups_that_the_driver_imitates_are_not_used() {
        assert_eq!(usable_sub_group_sizes(&[32, 8, 16]), [8, 16, 32]);
        assert_eq!(usable_sub_group_sizes(&[0, 1, 2, 3, 4, 16]), [1]);
        assert_eq!(usable_sub_group_sizes(&[]), [1]);
    }
}
