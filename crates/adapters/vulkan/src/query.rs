//! Describes a device in the core's terms, or says why falx cannot use it.

use crate::{addresses::Mapping, clock, physical::Physical};
use ash::{ext, khr, vk, vk::ShaderFloatControlsIndependence as Independence};
use falx_hal::{Aspect, DeviceInfo, DeviceType, FpConfig, MemoryModel, PlatformInfo, Unusable};
use falx_image::vulkan::{Factor, Features, Tile, Vulkan};
use falx_image::{Target, abi};
use std::ffi::{CStr, FromBytesUntilNulError};

/// More would be of use to few kernels, and some drivers copy all that a layout has.
const MAX_PUSH_BYTES: u32 = 256;
/// A ballot has no more bits.
const MAX_SUB_GROUP_SIZE: u32 = 64;
/// Programs that come from CUDA assume it.
const USUAL_SUB_GROUP_SIZE: u32 = 32;
/// SYCL promises this much local memory, so a device that has no more keeps none back for collectives.
const PROMISED_LOCAL_BYTES: u32 = 32 << 10;
/// For a GPU whose driver does not tell. Launches that are shaped for it fill most.
const ASSUMED_COMPUTE_UNITS: u32 = 32;

fn text(name: Result<&CStr, FromBytesUntilNulError>) -> String {
    name.map(|name| name.to_string_lossy().into_owned()).unwrap_or_default()
}

fn all<const N: usize>(flags: [vk::Bool32; N]) -> bool {
    !flags.contains(&vk::FALSE)
}

fn version(physical: &Physical) -> String {
    let version = physical.properties.api_version;
    format!("Vulkan {}.{}", vk::api_version_major(version), vk::api_version_minor(version))
}

fn vendor(physical: &Physical) -> String {
    match physical.properties.vendor_id {
        0x1002 => "Advanced Micro Devices, Inc.".into(),
        0x1010 => "Imagination Technologies".into(),
        0x106b => "Apple".into(),
        0x10de => "NVIDIA Corporation".into(),
        0x13b5 => "Arm".into(),
        0x5143 => "Qualcomm".into(),
        0x8086 => "Intel(R) Corporation".into(),
        0x1_0005 => "Mesa".into(),
        id => format!("vendor {id:#x}"),
    }
}

pub fn platform(physical: &Physical) -> PlatformInfo {
    let name = format!("Vulkan ({})", text(physical.properties_1_2.driver_name_as_c_str()));
    PlatformInfo { name, vendor: vendor(physical), version: version(physical) }
}

/// The first thing that every kernel needs and the device lacks.
fn lack(physical: &Physical) -> Option<&'static str> {
    let (features, groups) = (&physical.features, &physical.properties_1_1);
    let (core, newer) = (&features.core, &features.of_1_2);
    let operations = vk::SubgroupFeatureFlags::BASIC
        | vk::SubgroupFeatureFlags::ARITHMETIC
        | vk::SubgroupFeatureFlags::BALLOT
        | vk::SubgroupFeatureFlags::SHUFFLE;
    let needs = [
        ("Vulkan 1.3", physical.properties.api_version >= vk::API_VERSION_1_3),
        ("a queue that computes", physical.family.is_some()),
        ("64-bit integers", all([core.shader_int64])),
        (
            "8-bit and 16-bit integers",
            all([
                newer.shader_int8,
                newer.storage_buffer8_bit_access,
                core.shader_int16,
                features.of_1_1.storage_buffer16_bit_access,
            ]),
        ),
        ("buffer device addresses", all([newer.buffer_device_address])),
        (
            "Vulkan's memory model",
            all([newer.vulkan_memory_model, newer.vulkan_memory_model_device_scope]),
        ),
        (
            "infinities and NaNs",
            all([physical.properties_1_2.shader_signed_zero_inf_nan_preserve_float32]),
        ),
        (
            "arithmetic, ballots or shuffles on sub-groups",
            groups.subgroup_supported_operations.contains(operations),
        ),
        ("sub-groups of up to 64 work-items", !sub_group_sizes(physical).is_empty()),
    ];
    needs.into_iter().find(|need| !need.1).map(|need| need.0)
}

/// Whether a pipeline has to say which size of sub-group it wants.
pub fn chooses_sub_groups(physical: &Physical) -> bool {
    let own = &physical.properties_1_3;
    own.min_subgroup_size < own.max_subgroup_size
        && own.required_subgroup_size_stages.contains(vk::ShaderStageFlags::COMPUTE)
}

fn sub_group_sizes(physical: &Physical) -> Vec<u32> {
    let (own, usual) = (&physical.properties_1_3, physical.properties_1_1.subgroup_size);
    let range = if chooses_sub_groups(physical) {
        own.min_subgroup_size..=own.max_subgroup_size
    } else {
        usual..=usual
    };
    (0..=MAX_SUB_GROUP_SIZE.ilog2())
        .map(|log| 1 << log)
        .filter(|size| range.contains(size))
        .collect()
}

/// The most work-items in a work-group whose sub-groups have this size.
pub fn max_group_items(physical: &Physical, sub_group_size: u32) -> u32 {
    let limits = &physical.properties.limits;
    let in_sub_groups =
        physical.properties_1_3.max_compute_workgroup_subgroups.saturating_mul(sub_group_size);
    (limits.max_compute_work_group_invocations.min(limits.max_compute_work_group_size[0]))
        .min(if chooses_sub_groups(physical) { in_sub_groups } else { u32::MAX })
        .min(abi::MAX_CPU_GROUP_ITEMS)
}

/// For which of `half`, `float` and `double` a shader may set a mode. A device may tie the modes of the
/// types that it `has` to each other.
fn settable(ties: Independence, offers: [vk::Bool32; 3], has: [bool; 3]) -> [bool; 3] {
    let are_tied = |one, other| match ties {
        Independence::ALL => false,
        Independence::TYPE_32_ONLY => one != 1 && other != 1,
        _ => true,
    };
    [0, 1, 2].map(|own| {
        let counts = |&other: &usize| other == own || has[other] && are_tied(own, other);
        (0..3).filter(counts).all(|other| offers[other] != vk::FALSE)
    })
}

fn features(physical: &Physical) -> Features {
    let (has, floats) = (&physical.features, &physical.properties_1_2);
    let (atomics, layout) = (&has.float_atomics, &has.local_layout);
    let half = all([has.of_1_2.shader_float16, floats.shader_signed_zero_inf_nan_preserve_float16]);
    let double = all([has.core.shader_float64, floats.shader_signed_zero_inf_nan_preserve_float64]);
    let rounds = all([floats.shader_rounding_mode_rte_float32])
        && (!half || all([floats.shader_rounding_mode_rte_float16]))
        && (!double || all([floats.shader_rounding_mode_rte_float64]));
    let preserves = [
        floats.shader_denorm_preserve_float16,
        floats.shader_denorm_preserve_float32,
        floats.shader_denorm_preserve_float64,
    ];
    let subnormals = settable(floats.denorm_behavior_independence, preserves, [half, true, double]);
    // Vulkan has no way to ask for the first four.
    let is_nvidia = floats.driver_id == vk::DriverId::NVIDIA_PROPRIETARY;
    let is_llvmpipe = floats.driver_id == vk::DriverId::MESA_LLVMPIPE;
    // RADV splits `Fma` before RDNA 2, which is the first with that extension.
    let fuses = is_nvidia
        || floats.driver_id == vk::DriverId::INTEL_OPEN_SOURCE_MESA
        || floats.driver_id == vk::DriverId::MESA_RADV
            && physical.has(khr::fragment_shading_rate::NAME);
    let present = [
        (Features::FUSED_FMA, fuses),
        (Features::LOCKSTEP, is_llvmpipe),
        (Features::EXACT_FLOAT_DIVISION, is_llvmpipe),
        (Features::EXACT_DOUBLE_DIVISION, is_llvmpipe || is_nvidia),
        (Features::HALF, half),
        (Features::DOUBLE, double),
        (
            Features::ATOMIC64,
            all([has.of_1_2.shader_buffer_int64_atomics, has.of_1_2.shader_shared_int64_atomics]),
        ),
        (
            Features::ATOMIC_FLOAT_ADD,
            all([
                atomics.shader_buffer_float32_atomic_add,
                atomics.shader_shared_float32_atomic_add,
            ]),
        ),
        (
            Features::ATOMIC_DOUBLE_ADD,
            all([
                atomics.shader_buffer_float64_atomic_add,
                atomics.shader_shared_float64_atomic_add,
            ]),
        ),
        (
            Features::LOCAL_VIEWS,
            all([
                layout.workgroup_memory_explicit_layout,
                layout.workgroup_memory_explicit_layout8_bit_access,
                layout.workgroup_memory_explicit_layout16_bit_access,
            ]),
        ),
        (Features::RECONVERGENCE, all([has.reconvergence.shader_maximal_reconvergence])),
        (Features::SKEW, Mapping::of(physical) != Mapping::Identical),
        (Features::SUBNORMAL_HALF, subnormals[0]),
        (Features::SUBNORMAL_FLOAT, subnormals[1]),
        (Features::SUBNORMAL_DOUBLE, subnormals[2]),
        (Features::ROUND_TO_NEAREST, rounds),
    ];
    present.into_iter().filter(|feature| feature.1).map(|feature| feature.0).collect()
}

/// The products that lowering has a use for.
fn tiles(physical: &Physical) -> [Option<Tile>; Tile::MOST] {
    use vk::ComponentTypeKHR as Type;
    let tile = |own: &vk::CooperativeMatrixPropertiesKHR| {
        let factor = match [own.a_type, own.b_type, own.c_type, own.result_type] {
            [Type::FLOAT16, Type::FLOAT16, Type::FLOAT32, Type::FLOAT32] => Factor::Half,
            [Type::SINT8, Type::SINT8, Type::SINT32, Type::SINT32] => Factor::Int8,
            [Type::UINT8, Type::UINT8, Type::UINT32, Type::UINT32] => Factor::Uint8,
            _ => return None,
        };
        let is_side = |side: &u8| side.is_power_of_two() && *side <= Tile::LONGEST_SIDE;
        let [m, n, k] =
            [own.m_size, own.n_size, own.k_size].map(|side| side.try_into().ok().filter(is_side));
        let is_plain =
            own.scope == vk::ScopeKHR::SUBGROUP && own.saturating_accumulation == vk::FALSE;
        is_plain.then_some(Tile { factor, m: m?, n: n?, k: k? })
    };
    let mut all = physical.products.iter().filter_map(tile);
    std::array::from_fn(|_| all.next())
}

pub fn target(physical: &Physical) -> Vulkan {
    let sizes = sub_group_sizes(physical).into_iter();
    let sub_group_size = sizes.min_by_key(|size| size.abs_diff(USUAL_SUB_GROUP_SIZE)).unwrap_or(1);
    Vulkan {
        sub_group_size,
        max_group_items: max_group_items(physical, sub_group_size),
        push_bytes: physical.properties.limits.max_push_constants_size.min(MAX_PUSH_BYTES),
        features: features(physical),
        tiles: tiles(physical),
    }
}

pub fn describe(physical: &Physical) -> Result<DeviceInfo, Unusable> {
    let Physical { properties, .. } = physical;
    let name = text(properties.device_name_as_c_str());
    let (device_type, type_aspect) = match properties.device_type {
        vk::PhysicalDeviceType::CPU => (DeviceType::Cpu, Aspect::Cpu),
        vk::PhysicalDeviceType::OTHER => (DeviceType::Accelerator, Aspect::Accelerator),
        _ => (DeviceType::Gpu, Aspect::Gpu),
    };
    if let Some(lack) = lack(physical) {
        return Err(Unusable {
            name,
            device_type,
            reason: format!("it lacks {lack}; a newer driver may have that"),
        });
    }

    let (target, sub_group_sizes) = (target(physical), sub_group_sizes(physical));
    let has = |feature| target.features.contains(feature);
    let shares_addresses = Mapping::of(physical) != Mapping::Apart;
    let aspects = [
        (type_aspect, true),
        (Aspect::Fp16, has(Features::HALF)),
        (Aspect::Fp64, has(Features::DOUBLE)),
        (Aspect::Atomic64, has(Features::ATOMIC64)),
        (Aspect::QueueProfiling, clock::lack(physical).is_none()),
        (Aspect::UsmDeviceAllocations, true),
        (Aspect::UsmHostAllocations, shares_addresses),
        (Aspect::UsmSharedAllocations, shares_addresses),
        (Aspect::ExtIntelFreeMemory, physical.has(ext::memory_budget::NAME)),
    ];
    let arithmetic = |is_there: bool, subnormal| {
        let mut config = FpConfig::INF_NAN | FpConfig::FMA;
        config.set(FpConfig::ROUND_TO_NEAREST, has(Features::ROUND_TO_NEAREST));
        config.set(FpConfig::DENORM, has(subnormal));
        if is_there { config } else { FpConfig::empty() }
    };
    let heap_bytes = physical.memory.memory_heaps[physical.device_heap()].size;
    let model = MemoryModel::all() - MemoryModel::SYSTEM;
    let units = || {
        if device_type == DeviceType::Cpu {
            falx_hal::cores::count() as u32
        } else {
            ASSUMED_COMPUTE_UNITS
        }
    };
    let local_bytes = properties.limits.max_compute_shared_memory_size & !15;
    let beside_collectives =
        local_bytes.saturating_sub(target.reserved_local_bytes(sub_group_sizes[0]));
    Ok(DeviceInfo {
        name,
        vendor: vendor(physical),
        vendor_id: properties.vendor_id,
        version: version(physical),
        driver_version: text(physical.properties_1_2.driver_info_as_c_str()),
        aspects: aspects.into_iter().filter(|aspect| aspect.1).map(|aspect| aspect.0).collect(),
        compute_units: physical.compute_units.unwrap_or_else(units),
        max_group_items: target.max_group_items,
        max_group_size: [target.max_group_items; 3],
        sub_group_sizes,
        max_closure_bytes: abi::MAX_CLOSURE_BYTES,
        local_memory_bytes: beside_collectives.max(local_bytes.min(PROMISED_LOCAL_BYTES)).into(),
        global_memory_bytes: heap_bytes,
        max_allocation_bytes: crate::memory::max_block_bytes(physical).min(heap_bytes),
        cache_line_bytes: 64,
        timer_resolution_ns: properties.limits.timestamp_period.ceil() as u32,
        half_fp: arithmetic(has(Features::HALF), Features::SUBNORMAL_HALF),
        single_fp: arithmetic(true, Features::SUBNORMAL_FLOAT),
        double_fp: arithmetic(has(Features::DOUBLE), Features::SUBNORMAL_DOUBLE),
        atomics: model,
        fences: model,
        uuid: Some(physical.properties_1_1.device_uuid),
        pci_address: physical.pci.map(|at| {
            format!(
                "{:04x}:{:02x}:{:02x}.{:x}",
                at.pci_domain, at.pci_bus, at.pci_device, at.pci_function
            )
        }),
        ..DeviceInfo::new(device_type, Target::Vulkan(target))
    })
}

#[test]
fn a_mode_is_set_only_if_all_types_that_are_tied_to_it_can_have_it() {
    let not_double = |ties, has_double| settable(ties, [1, 1, 0], [true, true, has_double]);
    assert_eq!(not_double(Independence::ALL, true), [true, true, false]);
    assert_eq!(not_double(Independence::TYPE_32_ONLY, true), [false, true, false]);
    assert_eq!(not_double(Independence::NONE, true), [false; 3]);
    assert_eq!(not_double(Independence::NONE, false), [true, true, false]);
}
