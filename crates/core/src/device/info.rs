//! SYCL's information descriptors, by name. Enumerators are numbered in the specification's order.

use crate::device::error::{Errc, Result};
use crate::device::platform::Platform;
use crate::device::{Device, MIN_ALIGN};
use falx_base::sync::Lock;

use falx_hal::{Aspect, DeviceInfo, FpConfig, native::Class};

use std::{collections::BTreeMap, ffi::CString};

/// The answer to a query.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Answer {
    /// A number, a truth value or an enumerator is one element; a list of them is any number.
    pub numbers: Vec<u64>,
    /// A string, or a list of strings with spaces between them.
    pub text: CString,
}

pub(crate) fn number(value: impl Into<u64>) -> Answer {
    list([value.into()])
}

pub(crate) fn list(values: impl IntoIterator<Item = u64>) -> Answer {
    Answer { numbers: values.into_iter().collect(), ..Answer::default() }
}

/// The enumerators in a mask of `1 << enumerator`.
fn bits(mask: u64) -> Answer {
    list((0..64).filter(|bit| mask >> bit & 1 == 1))
}

pub(crate) fn text(value: &str) -> Answer {
    Answer { text: CString::new(value.replace('\0', "")).unwrap_or_default(), ..Answer::default() }
}

/// The answers that have been given, which live as long as their platform or device.
#[derive(Default)]
pub(super) struct Answers(Lock<BTreeMap<String, &'static Answer>>);

impl Answers {
    fn get(
        &self,
        class: &str,
        key: &str,
        answer: impl FnOnce() -> Option<Answer>,
    ) -> Result<&'static Answer> {
        let mut answers = self.0.lock();
        if let Some(answer) = answers.get(key) {
            return Ok(answer);
        }
        let unknown =
            || Errc::Invalid.because(format!("this {class} has no `info::{class}::{key}`"));
        let answer = Box::leak(Box::new(answer().ok_or_else(unknown)?));
        answers.insert(key.to_owned(), answer);
        Ok(answer)
    }
}

impl Platform {
    /// Answers `info::platform::KEY`.
    pub fn query(&self, key: &str) -> Result<&'static Answer> {
        let extensions = self.devices[0].extensions(Class::Platform, key)?;
        self.answers.get("platform", key, || {
            Some(text(match key {
                "name" => &self.info.name,
                "vendor" => &self.info.vendor,
                "version" => &self.info.version,
                "profile" => "FULL_PROFILE",
                "extensions" => extensions.as_deref()?,
                _ => return None,
            }))
        })
    }
}

impl Device {
    /// Answers `info::device::KEY`.
    pub fn query(&self, key: &str) -> Result<&'static Answer> {
        let from_driver = match key {
            "mem_base_addr_align" => Some(number(self.sub_buffer_alignment()? as u64 * 8)),
            _ => self.extensions(Class::Device, key)?.as_deref().map(text),
        };
        self.answers.get("device", key, || {
            from_driver.or_else(|| describe(&self.info, &self.platform().info.version, key))
        })
    }

    /// What a sub-buffer needs to suit both kernels and the back end's own API.
    fn sub_buffer_alignment(&self) -> Result<usize> {
        let native =
            self.call(|adapter| adapter.native().map_or(Ok(1), |own| own.part_alignment()));
        Ok(native?.max(MIN_ALIGN))
    }

    /// The extensions of its platform or of itself, if `key` asks for them.
    fn extensions(&self, class: Class, key: &str) -> Result<Option<String>> {
        let ask = |adapter: &dyn falx_hal::Device| {
            adapter.native().map_or(Ok(String::new()), |native| native.extensions(class))
        };
        (key == "extensions").then(|| self.call(ask)).transpose()
    }
}

fn describe(info: &DeviceInfo, backend_version: &str, key: &str) -> Option<Answer> {
    let has = |aspect| info.aspects.has(aspect);
    let fp_config = |config: FpConfig, supported| bits(if supported { config.bits() } else { 0 });

    let vector =
        key.strip_prefix("preferred_vector_width_").or(key.strip_prefix("native_vector_width_"));
    if let Some(element) = vector {
        let (bytes, supported) = match element {
            "char" => (1, true),
            "short" => (2, true),
            "half" => (2, has(Aspect::Fp16)),
            "int" | "float" => (4, true),
            "long" | "long_long" => (8, true),
            "double" => (8, has(Aspect::Fp64)),
            _ => return None,
        };
        return Some(number(if supported { (info.vector_bytes / bytes).max(1) } else { 0 }));
    }

    Some(match key {
        "name" => text(&info.name),
        "vendor" => text(&info.vendor),
        "version" => text(&info.version),
        "driver_version" => text(&info.driver_version),
        "backend_version" => text(backend_version),
        "profile" => text("FULL_PROFILE"),
        "device_type" => number(info.device_type as u64),
        "vendor_id" => number(info.vendor_id),
        "aspects" => bits(info.aspects.0),
        "architecture" => number(info.architecture()),
        "matrix_tiles" => {
            let tiles = info.target.matrix_tiles().into_iter();
            list(tiles.flat_map(|tile| [tile.factor as u8, tile.m, tile.n, tile.k]).map(u64::from))
        }
        "uuid" => list(info.uuid?.map(u64::from)),
        "pci_address" => text(info.pci_address.as_ref()?),
        "device_id" => number(info.device_id?),
        "memory_clock_rate" => number(info.memory_clock_mhz?),
        "memory_bus_width" => number(info.memory_bus_bits?),

        "max_compute_units" => number(info.compute_units),
        "max_clock_frequency" => number(info.clock_mhz),
        "max_work_item_dimensions" => number(3u32),
        "max_work_item_sizes" => list(info.max_group_size.map(u64::from)),
        "max_work_group_size" => number(info.max_group_items),
        "max_num_sub_groups" => {
            number(info.max_group_items.div_ceil(*info.sub_group_sizes.first()?))
        }
        // Every back end takes this many, in any shape.
        "max_work_group_range" => list([i32::MAX as u64; 3]),
        "max_work_group_range_size" => number(i32::MAX as u64),
        "sub_group_sizes" => list(info.sub_group_sizes.iter().map(|&size| size.into())),
        "max_parameter_size" => number(info.max_closure_bytes),

        "address_bits" => number(usize::BITS),
        "max_mem_alloc_size" | "max_constant_buffer_size" => number(info.max_allocation_bytes),
        "max_constant_args" => number(info.max_closure_bytes / 128),
        "global_mem_size" => number(info.global_memory_bytes),
        "global_mem_cache_type" => number(2u32),
        "global_mem_cache_line_size" => number(info.cache_line_bytes),
        "global_mem_cache_size" => number(info.cache_bytes),
        "local_mem_type" => number(if info.uses_host_memory { 2u32 } else { 1 }),
        "local_mem_size" => number(info.local_memory_bytes),
        "error_correction_support" => number(info.error_correction),
        "host_unified_memory" => number(info.uses_host_memory),
        "printf_buffer_size" => number(1u32 << 20),

        "half_fp_config" => fp_config(info.half_fp, has(Aspect::Fp16)),
        "single_fp_config" => fp_config(info.single_fp, true),
        "double_fp_config" => fp_config(info.double_fp, has(Aspect::Fp64)),
        "atomic_memory_order_capabilities" => bits(info.atomics.orders()),
        // An atomic operation cannot have the scope of a work-item.
        "atomic_memory_scope_capabilities" => bits(info.atomics.scopes() & !1),
        "atomic_fence_order_capabilities" => bits(info.fences.orders()),
        "atomic_fence_scope_capabilities" => bits(info.fences.scopes()),

        "profiling_timer_resolution" => number(info.timer_resolution_ns),
        "queue_profiling" => number(has(Aspect::QueueProfiling)),
        "is_compiler_available" => number(has(Aspect::OnlineCompiler)),
        "is_linker_available" => number(has(Aspect::OnlineLinker)),
        "image_support" => number(has(Aspect::Image)),
        "is_endian_little" | "is_available" | "preferred_interop_user_sync" => number(true),

        // Images have no limits of their own but that a `float` coordinate can name every pixel.
        "max_read_image_args" | "max_write_image_args" | "max_samplers" => number(128u32),
        "image2d_max_width"
        | "image2d_max_height"
        | "image3d_max_width"
        | "image3d_max_height"
        | "image3d_max_depth"
        | "image_max_buffer_size" => number(1u32 << 22),

        "partition_max_sub_devices"
        | "partition_type_property"
        | "partition_type_affinity_domain"
        | "execution_capabilities" => number(0u32),
        "built_in_kernels"
        | "built_in_kernel_ids"
        | "partition_properties"
        | "partition_affinity_domains" => Answer::default(),
        _ => return None,
    })
}
