//! A loaded kernel, and its launches.

use crate::context::{Context, get_or_make};
use crate::pipeline::{Compiled, Shape};
use crate::queue::{Recorder, Stage};
use crate::{memory::Allocation, output::Output, transfer};
use ash::vk;
use falx_hal::{DriverCache, Error, ErrorKind, KernelLaunch, MemoryKind, Program, Result};
use falx_image::vulkan::{Constants, Dispatch, Shader};
use falx_image::{Binary, Document, Kernel, KernelKind};
use std::{mem::MaybeUninit, sync::Arc};

/// The size of local memory is part of a pipeline, so it is rounded up to a multiple of this.
const LOCAL_STEP: u32 = 512;
/// The most memory that a launch's frames take, unless one work-group needs more.
const MAX_FRAMES_BYTES: u64 = 256 << 20;

pub struct VulkanProgram {
    context: &'static Context,
    shader: Shader,
    compiled: Compiled,
    has_groups: bool,
    closure_size: u32,
    closure_align: u32,
    /// What all its launches have in common.
    dispatch: Dispatch,
    _constants: Option<Arc<Allocation>>,
}

impl VulkanProgram {
    pub fn new(
        context: &'static Context,
        kernel: &Kernel,
        binary: &Binary,
        cache: Option<&dyn DriverCache>,
    ) -> Result<Self> {
        let mut shader = Shader::from_bytes(&binary.code)
            .map_err(|why| Error::new(ErrorKind::Build, why.to_string()))?;
        let constants = upload(context, std::mem::take(&mut shader.constants))?;
        let output = shader
            .prints
            .then(|| get_or_make(&context.output, || Output::new(context)))
            .transpose()?;
        let dispatch = Dispatch {
            constants: constants.as_ref().map_or(0, |memory| memory.pointer as u64),
            output: output.map_or(0, |output| output.ring.pointer as u64),
            sequence: context.sequence()? as u64,
            skew: context.heaps.skew() as u64,
            ..Dispatch::default()
        };
        let compiled = Compiled::new(context, binary, std::mem::take(&mut shader.spirv), cache)?;
        let program = Self {
            context,
            shader,
            compiled,
            has_groups: kernel.kind == KernelKind::NdRange,
            closure_size: kernel.closure_size,
            closure_align: kernel.closure_align,
            dispatch,
            _constants: constants,
        };
        let fits = |&items: &u32| program.max_group_items().is_none_or(|most| items <= most);
        if let Some(items) =
            program.shader.group_items.filter(fits).filter(|_| !program.shader.uses_local_memory)
        {
            program.compiled.pipeline(program.shape(items, 0)?)?;
        }
        Ok(program)
    }

    fn shape(&self, items: u32, local_bytes: usize) -> Result<Shape> {
        let Shader { local_start, uses_local_memory, .. } = self.shader;
        let own = if uses_local_memory { local_bytes as u32 } else { 0 };
        let most = self.context.physical.properties.limits.max_compute_shared_memory_size & !15;
        if local_start + own > most {
            let why = format!(
                "it asks for {own} bytes of local memory and its collectives take {local_start}, but the device has {most}"
            );
            return Err(Error::new(ErrorKind::OutOfMemory, why));
        }
        Ok([items, (local_start + own.next_multiple_of(LOCAL_STEP)).clamp(16, most)])
    }

    /// Adds a launch to the open batch, after the operations of the epoch `after`.
    pub fn record(&self, launch: &KernelLaunch, after: u64) -> Result<Recorder<'static>> {
        let Self { context, shader, .. } = self;
        let mut dispatch = Dispatch { launch: *launch.launch, ..self.dispatch };
        let (items, groups) = match shader.group_items.filter(|_| !self.has_groups) {
            Some(items) => {
                dispatch.group_shifts = group_shifts(dispatch.launch.global, items);
                (
                    items,
                    [0, 1, 2].map(|axis| {
                        dispatch.launch.global[axis].div_ceil(1 << dispatch.group_shifts[axis])
                    }),
                )
            }
            None => (dispatch.launch.local.iter().product::<u64>() as u32, dispatch.launch.groups),
        };
        if dispatch.launch.fault != 0 {
            let record = context.heaps.locate(dispatch.launch.fault as usize);
            dispatch.launch.fault = record.expect("this device has allocated it").pointer as u64;
        }
        let pipeline = self.compiled.pipeline(self.shape(items, launch.local_bytes)?)?;
        let start = Dispatch::offset(self.closure_size) as usize;
        let new_copy = || {
            let align = self.closure_align.max(8) as usize;
            Allocation::new(context, MemoryKind::Device, start + size_of::<Dispatch>(), align)
                .map(Arc::new)
        };
        let copy = shader.reads_arguments.then(new_copy).transpose()?;
        dispatch.arguments = copy.as_ref().map_or(0, |copy| copy.pointer as u64);
        let mut limits = context.physical.properties.limits.max_compute_work_group_count;
        let new_frames = || {
            let group_bytes = shader.frame_bytes.saturating_mul(items.into());
            limits = grid_of_at_most(MAX_FRAMES_BYTES / group_bytes, groups, limits);
            let bytes = limits.into_iter().map(u64::from).fold(group_bytes, u64::saturating_mul);
            let align = 1 << shader.frame_bytes.trailing_zeros();
            Allocation::new(context, MemoryKind::Device, bytes as usize, align).map(Arc::new)
        };
        let frames = (shader.frame_bytes != 0).then(new_frames).transpose()?;
        (dispatch.group_items, dispatch.frames) =
            (items.into(), frames.as_ref().map_or(0, |all| all.pointer as u64));

        let output = context.output.get().filter(|_| shader.prints);
        let output = output
            .map(|output| output.prepare_launch().map(|counts| (output, counts)))
            .transpose()?;

        let mut recorder = context.queue.record()?;
        output.iter().for_each(|(output, _)| output.begin_launch(&mut recorder));
        recorder.bind(pipeline);
        for (index, (first_group, [x, y, z])) in grids(groups, limits).enumerate() {
            dispatch.first_group = first_group;
            let arguments = Arguments { closure: launch.closure, start, dispatch: &dispatch };
            if let Some(copy) = &copy {
                let mut bytes = vec![0; start + size_of::<Dispatch>()];
                arguments.read(0, &mut bytes);
                transfer::upload(context, &mut recorder, copy.clone(), &bytes);
            }
            // Dispatches use the same copy and the same frames in turn.
            if copy.is_some() || frames.is_some() {
                recorder.follow(Stage::Compute);
            } else if index == 0 {
                recorder.follow_epoch(after);
            }
            let mut pushed = [0; 256];
            for piece in &shader.pushed {
                arguments.read(
                    piece.source as usize,
                    &mut pushed[piece.target as usize..][..piece.bytes as usize],
                );
            }
            // SAFETY: the buffer is being recorded, the constants fit the layout, and the grid the limits.
            unsafe {
                if let Some(last) = shader.pushed.last() {
                    let (stage, pushed) =
                        (vk::ShaderStageFlags::COMPUTE, &pushed[..last.end() as usize]);
                    context.api.cmd_push_constants(
                        recorder.commands,
                        context.layout,
                        stage,
                        0,
                        pushed,
                    );
                }
                context.api.cmd_dispatch(recorder.commands, x, y, z);
            }
        }
        output.into_iter().for_each(|(output, counts)| output.end_launch(&mut recorder, counts));
        frames.into_iter().for_each(|frames| recorder.keep(frames));
        Ok(recorder)
    }
}

/// A launch's arguments, in their two parts.
struct Arguments<'a> {
    closure: &'a [MaybeUninit<u8>],
    /// Where the dispatch starts.
    start: usize,
    dispatch: &'a Dispatch,
}

impl Arguments<'_> {
    /// Copies those from `offset` on, and leaves alone what falls between the parts.
    fn read(&self, offset: usize, to: &mut [u8]) {
        let parts = [
            (0, self.closure.as_ptr().cast::<u8>(), self.closure.len().min(self.start)),
            (self.start, std::ptr::from_ref(self.dispatch).cast(), size_of::<Dispatch>()),
        ];
        for (start, part, size) in parts {
            let (first, end) = (offset.max(start), (offset + to.len()).min(start + size));
            if first < end {
                // SAFETY: the bytes are within both. Any padding among them goes only to the driver.
                unsafe {
                    part.add(first - start)
                        .copy_to_nonoverlapping(to.as_mut_ptr().add(first - offset), end - first)
                };
            }
        }
    }
}

/// Later launches follow it in the queue.
fn upload(
    context: &'static Context,
    Constants { mut bytes, align, relocations }: Constants,
) -> Result<Option<Arc<Allocation>>> {
    if bytes.is_empty() {
        return Ok(None);
    }
    bytes.resize(bytes.len().next_multiple_of(4), 0);
    let memory =
        Arc::new(Allocation::new(context, MemoryKind::Device, bytes.len(), align as usize)?);
    for at in relocations {
        let word = bytes[at as usize..].first_chunk_mut().expect("the shader is valid");
        *word = u64::from_le_bytes(*word).wrapping_add(memory.pointer as u64).to_le_bytes();
    }
    transfer::upload(context, &mut context.queue.record()?, memory.clone(), &bytes);
    Ok(Some(memory))
}

/// Shapes a work-group of `items` for a range: as wide as that along each axis, while work-items are left.
fn group_shifts(range: [u64; 3], items: u32) -> [u64; 3] {
    let mut left = items.ilog2();
    range.map(|size| {
        let shift = size.min(1 << left).next_power_of_two().ilog2();
        left -= shift;
        shift.into()
    })
}

/// The largest grid of up to `most` of a launch's work-groups, and at least one.
fn grid_of_at_most(mut most: u64, groups: [u64; 3], limits: [u32; 3]) -> [u32; 3] {
    [0, 1, 2].map(|axis| {
        let size = most.clamp(1, groups[axis].min(limits[axis].into()));
        most /= size;
        size as u32
    })
}

/// Cuts a launch into grids that the device takes. Each comes after its first work-group.
fn grids(groups: [u64; 3], limits: [u32; 3]) -> impl Iterator<Item = ([u64; 3], [u32; 3])> {
    let along = move |axis: usize| {
        let size = move |first: u64| (groups[axis] - first).min(limits[axis].into()) as u32;
        (0..groups[axis]).step_by(limits[axis] as usize).map(move |first| (first, size(first)))
    };
    along(2).flat_map(move |z| {
        along(1).flat_map(move |y| along(0).map(move |x| ([x.0, y.0, z.0], [x.1, y.1, z.1])))
    })
}

impl Program for VulkanProgram {
    fn max_group_items(&self) -> Option<u32> {
        self.compiled.max_group_items()
    }

    fn prints(&self) -> bool {
        self.shader.prints
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_work_group_follows_a_narrow_range() {
        assert_eq!(group_shifts([1000, 1000, 1], 256), [8, 0, 0]);
        assert_eq!(group_shifts([3, 1000, 7], 256), [2, 6, 0]);
        assert_eq!(group_shifts([1, 2, 5], 256), [0, 1, 3]);
    }

    #[test]
    fn a_launch_beyond_the_limits_takes_several_grids() {
        let all: Vec<_> = grids([5, 1, 4], [4, 4, 3]).collect();
        let expected = [
            ([0, 0, 0], [4, 1, 3]),
            ([4, 0, 0], [1, 1, 3]),
            ([0, 0, 3], [4, 1, 1]),
            ([4, 0, 3], [1, 1, 1]),
        ];
        assert_eq!(all, expected);
    }
}
