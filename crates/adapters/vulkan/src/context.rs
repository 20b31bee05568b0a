//! A logical device, with all that its streams, programs and memory share.

use crate::error::Call;
use crate::memory::{Allocation, Heaps};
use crate::{clock::Clock, output::Output, physical::Physical, query, queue::Queue};
use ash::vk;
use falx_hal::{MemoryKind, Result};
use falx_image::vulkan::{Features, Vulkan};
use std::sync::{Arc, OnceLock};

pub struct Context {
    pub physical: Arc<Physical>,
    pub api: ash::Device,
    pub features: Features,
    /// That of every pipeline: push constants and nothing else.
    pub layout: vk::PipelineLayout,
    pub heaps: Heaps,
    pub queue: Queue,
    pub clock: Clock,
    pub output: OnceLock<Output>,
    sequence: OnceLock<Allocation>,
}

impl Context {
    pub fn new(physical: Arc<Physical>) -> Result<&'static Self> {
        let (family, _) = physical.family.expect("the device is usable");
        let queues = [vk::DeviceQueueCreateInfo::default()
            .queue_family_index(family)
            .queue_priorities(&[0.5])];
        let extensions: Vec<_> = physical.extensions().map(|name| name.as_ptr()).collect();
        let mut features = physical.features;
        let mut features = features.chain(&physical);
        let info = (vk::DeviceCreateInfo::default().queue_create_infos(&queues))
            .enabled_extension_names(&extensions)
            .push_next(&mut features);
        // SAFETY: the device has that family, those extensions and those features.
        let api = unsafe { physical.instance.api.create_device(physical.handle, &info, None) }
            .of("vkCreateDevice")?;

        let Vulkan { push_bytes: size, features, .. } = query::target(&physical);
        let ranges =
            [vk::PushConstantRange { stage_flags: vk::ShaderStageFlags::COMPUTE, offset: 0, size }];
        let info = vk::PipelineLayoutCreateInfo::default().push_constant_ranges(&ranges);
        // SAFETY: the range is within the device's limit.
        let layout =
            unsafe { api.create_pipeline_layout(&info, None) }.of("vkCreatePipelineLayout")?;
        Ok(Box::leak(Box::new(Self {
            heaps: Heaps::new(&physical, &api),
            queue: Queue::new(&physical, &api, family)?,
            clock: Clock::new(&physical, &api),
            output: OnceLock::new(),
            sequence: OnceLock::new(),
            features,
            layout,
            api,
            physical,
        })))
    }

    /// The pointer for `Dispatch::sequence`.
    pub fn sequence(&'static self) -> Result<usize> {
        get_or_make(&self.sequence, || Allocation::new(self, MemoryKind::Device, 4, 4))
            .map(|word| word.pointer)
    }
}

/// Of threads that race here, the first to finish wins. A failure is not kept.
pub fn get_or_make<T>(cell: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    cell.get().map_or_else(|| make().map(|made| cell.get_or_init(|| made)), Ok)
}
