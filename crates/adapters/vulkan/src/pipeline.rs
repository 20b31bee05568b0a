//! The pipelines of one shader. Those that launches have needed are stored in the kernel cache, so that
//! the next process makes them as it loads the shader, and from what the driver has compiled already.

use crate::{context::Context, error::Call, lock, module, query};
use ash::vk;
use falx_hal::{DriverCache, Error, ErrorKind, Result};
use falx_image::vulkan::{GROUP_ITEMS_ID, LOCAL_BYTES_ID, Pipelines};
use falx_image::{Binary, Document};
use std::{ffi::CString, sync::Mutex};

/// How many pipelines of a shader the next process makes before any launch.
const MAX_RESTORED: usize = 4;

/// The number of work-items in a work-group, and the size of its local memory.
pub type Shape = [u32; 2];

pub struct Compiled {
    context: &'static Context,
    spirv: Vec<u8>,
    module: vk::ShaderModule,
    entry: CString,
    sub_group_size: u32,
    cache: vk::PipelineCache,
    store: Option<Box<dyn DriverCache>>,
    pipelines: Mutex<Vec<(Shape, vk::Pipeline)>>,
}

impl Compiled {
    pub fn new(
        context: &'static Context,
        binary: &Binary,
        spirv: Vec<u8>,
        store: Option<&dyn DriverCache>,
    ) -> Result<Self> {
        let entry = CString::new(binary.entry.as_str());
        let words = module::fit(&spirv, context.features)?;
        let mut own = Self {
            context,
            spirv,
            module: vk::ShaderModule::null(),
            entry: entry.map_err(|why| Error::new(ErrorKind::Build, why.to_string()))?,
            sub_group_size: binary.sub_group_size,
            cache: vk::PipelineCache::null(),
            store: store.and_then(DriverCache::for_later),
            pipelines: Mutex::default(),
        };
        let stored = store.and_then(|store| Pipelines::from_bytes(&store.get(&own.key())?).ok());
        let Pipelines { shapes, data } = stored.unwrap_or_default();
        // SAFETY: the compiler has made the code for this device. Its driver has given the data, which is whole.
        unsafe {
            let info = vk::ShaderModuleCreateInfo::default().code(&words);
            own.module = context
                .api
                .create_shader_module(&info, None)
                .of("vkCreateShaderModule")
                .map_err(as_build)?;
            let info = vk::PipelineCacheCreateInfo::default().initial_data(&data);
            own.cache =
                context.api.create_pipeline_cache(&info, None).of("vkCreatePipelineCache")?;
        }
        for shape in shapes {
            let pipeline = own.compile(shape)?;
            lock(&own.pipelines).push((shape, pipeline));
        }
        Ok(own)
    }

    fn key(&self) -> [&[u8]; 3] {
        let physical = &self.context.physical;
        [
            &physical.properties_1_1.device_uuid,
            &physical.properties.pipeline_cache_uuid,
            &self.spirv,
        ]
    }

    pub fn max_group_items(&self) -> Option<u32> {
        (self.sub_group_size > 1)
            .then(|| query::max_group_items(&self.context.physical, self.sub_group_size))
    }

    pub fn pipeline(&self, shape: Shape) -> Result<vk::Pipeline> {
        let mut pipelines = lock(&self.pipelines);
        if let Some(&(_, known)) = pipelines.iter().find(|known| known.0 == shape) {
            return Ok(known);
        }
        let pipeline = self.compile(shape)?;
        pipelines.push((shape, pipeline));
        if let Some(store) = &self.store
            // SAFETY: the cache is this device's.
            && let Ok(data) = unsafe { self.context.api.get_pipeline_cache_data(self.cache) }
        {
            let shapes = pipelines.iter().rev().take(MAX_RESTORED).map(|known| known.0).collect();
            store.put(&self.key(), Pipelines { shapes, data }.to_bytes());
        }
        Ok(pipeline)
    }

    fn compile(&self, shape: Shape) -> Result<vk::Pipeline> {
        let entries = [(GROUP_ITEMS_ID, 0), (LOCAL_BYTES_ID, 4)].map(|(constant_id, offset)| {
            vk::SpecializationMapEntry { constant_id, offset, size: 4 }
        });
        let values = shape.map(u32::to_ne_bytes);
        let constants =
            vk::SpecializationInfo::default().map_entries(&entries).data(values.as_flattened());
        let mut size = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default()
            .required_subgroup_size(self.sub_group_size);
        let mut stage = (vk::PipelineShaderStageCreateInfo::default()
            .stage(vk::ShaderStageFlags::COMPUTE))
        .module(self.module)
        .name(&self.entry)
        .specialization_info(&constants);
        if self.sub_group_size > 1 && query::chooses_sub_groups(&self.context.physical) {
            stage = stage.push_next(&mut size);
        }
        if self.sub_group_size > 1 && shape[0].is_multiple_of(self.sub_group_size) {
            stage.flags = vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS;
        }
        let info =
            vk::ComputePipelineCreateInfo::default().stage(stage).layout(self.context.layout);
        // SAFETY: the core has checked the work-group and its local memory against the device's limits.
        let made = unsafe { self.context.api.create_compute_pipelines(self.cache, &[info], None) };
        Ok(made.map_err(|failure| failure.1).of("vkCreateComputePipelines").map_err(as_build)?[0])
    }
}

fn as_build(error: Error) -> Error {
    if error.kind == ErrorKind::Other { Error { kind: ErrorKind::Build, ..error } } else { error }
}

impl Drop for Compiled {
    fn drop(&mut self) {
        let api = &self.context.api;
        // SAFETY: the core keeps a program until its launches have ended. Destroying null does nothing.
        unsafe {
            lock(&self.pipelines).iter().for_each(|known| api.destroy_pipeline(known.1, None));
            api.destroy_pipeline_cache(self.cache, None);
            api.destroy_shader_module(self.module, None);
        }
    }
}
