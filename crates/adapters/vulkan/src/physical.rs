//! What a driver says about a device, and which of its features falx turns on.

use crate::Instance;
use ash::{amd, arm, ext, khr, nv, vk};
use std::ffi::CStr;

/// The extensions that a logical device gets if it can.
const WANTED: [&CStr; 9] = [
    ext::calibrated_timestamps::NAME,
    ext::map_memory_placed::NAME,
    ext::memory_budget::NAME,
    ext::shader_atomic_float::NAME,
    khr::cooperative_matrix::NAME,
    khr::map_memory2::NAME,
    // A device that has this one refuses to open without it.
    khr::portability_subset::NAME,
    khr::shader_maximal_reconvergence::NAME,
    khr::workgroup_memory_explicit_layout::NAME,
];

/// No structure here is in a chain, and those of a version or an extension that it lacks are zeros.
pub struct Physical {
    pub instance: &'static Instance,
    pub handle: vk::PhysicalDevice,
    extensions: Vec<vk::ExtensionProperties>,
    pub properties: vk::PhysicalDeviceProperties,
    pub properties_1_1: vk::PhysicalDeviceVulkan11Properties<'static>,
    pub properties_1_2: vk::PhysicalDeviceVulkan12Properties<'static>,
    pub properties_1_3: vk::PhysicalDeviceVulkan13Properties<'static>,
    pub pci: Option<vk::PhysicalDevicePCIBusInfoPropertiesEXT<'static>>,
    /// Each maker tells this in an extension of its own, if at all.
    pub compute_units: Option<u32>,
    /// What the address of a placed map must be a multiple of, or zero.
    pub placed_map_align: usize,
    pub memory: vk::PhysicalDeviceMemoryProperties,
    /// The queue family to compute with, after its index.
    pub family: Option<(u32, vk::QueueFamilyProperties)>,
    pub features: Features,
    /// The products of cooperative matrices that a compute shader can have.
    pub products: Vec<vk::CooperativeMatrixPropertiesKHR<'static>>,
}

/// Those of its features that falx has a use for.
#[derive(Clone, Copy, Default)]
pub struct Features {
    pub core: vk::PhysicalDeviceFeatures,
    pub of_1_1: vk::PhysicalDeviceVulkan11Features<'static>,
    pub of_1_2: vk::PhysicalDeviceVulkan12Features<'static>,
    pub of_1_3: vk::PhysicalDeviceVulkan13Features<'static>,
    pub float_atomics: vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT<'static>,
    pub local_layout: vk::PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR<'static>,
    pub matrices: vk::PhysicalDeviceCooperativeMatrixFeaturesKHR<'static>,
    pub placed_maps: vk::PhysicalDeviceMapMemoryPlacedFeaturesEXT<'static>,
    pub reconvergence: vk::PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR<'static>,
}

/// A structure with only these fields of another.
macro_rules! keep {
    ($from:expr, $ty:ident: $($field:ident),*) => {
        vk::$ty { $($field: $from.$field,)* ..Default::default() }
    };
}

impl Physical {
    pub fn new(instance: &'static Instance, handle: vk::PhysicalDevice) -> Self {
        let api = &instance.api;
        // SAFETY: the device is the instance's.
        let (extensions, properties, memory, families) = unsafe {
            (
                api.enumerate_device_extension_properties(handle).unwrap_or_default(),
                api.get_physical_device_properties(handle),
                api.get_physical_device_memory_properties(handle),
                api.get_physical_device_queue_family_properties(handle),
            )
        };
        // One that cannot draw holds up no display.
        let computing = (0..)
            .zip(families)
            .filter(|(_, own)| own.queue_flags.contains(vk::QueueFlags::COMPUTE));
        let family =
            computing.min_by_key(|(_, own)| own.queue_flags.contains(vk::QueueFlags::GRAPHICS));
        let (properties_1_1, properties_1_2, properties_1_3, features) = Default::default();
        let mut physical = Self {
            instance,
            handle,
            extensions,
            properties,
            properties_1_1,
            properties_1_2,
            properties_1_3,
            pci: None,
            compute_units: None,
            placed_map_align: 0,
            memory,
            family,
            features,
            products: Vec::new(),
        };
        if properties.api_version >= vk::API_VERSION_1_3 {
            physical.read_properties();
            physical.read_features();
            physical.read_products();
        }
        physical
    }

    pub fn has(&self, extension: &CStr) -> bool {
        self.extensions.iter().any(|own| own.extension_name_as_c_str() == Ok(extension))
    }

    /// The extensions to turn on.
    pub fn extensions(&self) -> impl Iterator<Item = &'static CStr> {
        WANTED.into_iter().filter(|name| self.has(name))
    }

    /// One structure of its properties, which it must know.
    fn read<T: vk::ExtendsPhysicalDeviceProperties2 + Default>(&self) -> T {
        let mut part = T::default();
        let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut part);
        // SAFETY: the chain is valid.
        unsafe { self.instance.api.get_physical_device_properties2(self.handle, &mut all) };
        part
    }

    fn read_from<T: vk::ExtendsPhysicalDeviceProperties2 + Default>(
        &self,
        extension: &CStr,
    ) -> Option<T> {
        self.has(extension).then(|| self.read())
    }

    fn read_properties(&mut self) {
        (self.properties_1_1, self.properties_1_2, self.properties_1_3) =
            (self.read(), self.read(), self.read());
        self.pci = self.read_from(ext::pci_bus_info::NAME);
        let maps = self.read_from::<vk::PhysicalDeviceMapMemoryPlacedPropertiesEXT>(
            ext::map_memory_placed::NAME,
        );
        self.placed_map_align = maps.map_or(0, |own| own.min_placed_memory_map_alignment as usize);
        let nvidia = self.read_from::<vk::PhysicalDeviceShaderSMBuiltinsPropertiesNV>(
            nv::shader_sm_builtins::NAME,
        );
        let amd = self.read_from::<vk::PhysicalDeviceShaderCoreProperties2AMD>(
            amd::shader_core_properties2::NAME,
        );
        let arm = self.read_from::<vk::PhysicalDeviceShaderCoreBuiltinsPropertiesARM>(
            arm::shader_core_builtins::NAME,
        );
        self.compute_units = (nvidia.map(|own| own.shader_sm_count))
            .or(amd.map(|own| own.active_compute_unit_count))
            .or(arm.map(|own| own.shader_core_count));
    }

    fn read_features(&mut self) {
        let mut all = Features::default();
        let mut chain = all.chain(self);
        // SAFETY: the chain is valid.
        unsafe { self.instance.api.get_physical_device_features2(self.handle, &mut chain) };
        let core = chain.features;
        self.features = Features {
            core: keep!(core, PhysicalDeviceFeatures: shader_int16, shader_int64, shader_float64),
            of_1_1: keep!(all.of_1_1, PhysicalDeviceVulkan11Features: storage_buffer16_bit_access),
            of_1_2: keep!(
                all.of_1_2, PhysicalDeviceVulkan12Features:
                buffer_device_address, shader_buffer_int64_atomics, shader_float16, shader_int8,
                shader_shared_int64_atomics, shader_subgroup_extended_types, storage_buffer8_bit_access,
                timeline_semaphore, vulkan_memory_model, vulkan_memory_model_device_scope,
                vulkan_memory_model_availability_visibility_chains
            ),
            of_1_3: keep!(all.of_1_3, PhysicalDeviceVulkan13Features: compute_full_subgroups, subgroup_size_control),
            float_atomics: keep!(
                all.float_atomics, PhysicalDeviceShaderAtomicFloatFeaturesEXT:
                shader_buffer_float32_atomic_add, shader_buffer_float64_atomic_add,
                shader_shared_float32_atomic_add, shader_shared_float64_atomic_add
            ),
            local_layout: keep!(
                all.local_layout, PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR:
                workgroup_memory_explicit_layout, workgroup_memory_explicit_layout8_bit_access,
                workgroup_memory_explicit_layout16_bit_access
            ),
            matrices: keep!(all.matrices, PhysicalDeviceCooperativeMatrixFeaturesKHR: cooperative_matrix),
            placed_maps: keep!(
                all.placed_maps, PhysicalDeviceMapMemoryPlacedFeaturesEXT: memory_map_placed, memory_unmap_reserve
            ),
            reconvergence: keep!(
                all.reconvergence, PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR: shader_maximal_reconvergence
            ),
        };
    }

    fn read_products(&mut self) {
        let stages = self.read_from(khr::cooperative_matrix::NAME).map(
            |own: vk::PhysicalDeviceCooperativeMatrixPropertiesKHR| {
                own.cooperative_matrix_supported_stages
            },
        );
        if self.features.matrices.cooperative_matrix != vk::FALSE
            && stages.is_some_and(|stages| stages.contains(vk::ShaderStageFlags::COMPUTE))
        {
            let api =
                khr::cooperative_matrix::Instance::new(&self.instance.entry, &self.instance.api);
            // SAFETY: the device has the extension.
            let all = unsafe { api.get_physical_device_cooperative_matrix_properties(self.handle) };
            let unlinked = |own: vk::CooperativeMatrixPropertiesKHR| {
                keep!(
                    own, CooperativeMatrixPropertiesKHR:
                    m_size, n_size, k_size, a_type, b_type, c_type, result_type, saturating_accumulation, scope
                )
            };
            self.products = all.unwrap_or_default().into_iter().map(unlinked).collect();
        }
    }

    /// The index of the heap that device memory comes from.
    pub fn device_heap(&self) -> usize {
        let mut types = self.memory.memory_types_as_slice().iter();
        let local =
            types.find(|own| own.property_flags.contains(vk::MemoryPropertyFlags::DEVICE_LOCAL));
        local.map_or(0, |own| own.heap_index as usize)
    }
}

impl Features {
    /// Links the structures that `physical` knows.
    pub fn chain(&mut self, physical: &Physical) -> vk::PhysicalDeviceFeatures2<'_> {
        let mut chain = (vk::PhysicalDeviceFeatures2::default().features(self.core))
            .push_next(&mut self.of_1_1)
            .push_next(&mut self.of_1_2)
            .push_next(&mut self.of_1_3);
        let optional: [(_, &mut dyn vk::ExtendsPhysicalDeviceFeatures2); 5] = [
            (ext::shader_atomic_float::NAME, &mut self.float_atomics),
            (khr::workgroup_memory_explicit_layout::NAME, &mut self.local_layout),
            (khr::cooperative_matrix::NAME, &mut self.matrices),
            (ext::map_memory_placed::NAME, &mut self.placed_maps),
            (khr::shader_maximal_reconvergence::NAME, &mut self.reconvergence),
        ];
        for (_, structure) in optional.into_iter().filter(|(name, _)| physical.has(name)) {
            chain = chain.push_next(structure);
        }
        chain
    }
}
