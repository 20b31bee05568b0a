//! A kernel of an executable bundle, as `sycl::kernel` shows it.

use super::{Bundle, State};
use crate::api::interop;
use crate::device::Device;
use crate::device::error::{Errc, Result};
use crate::device::info::{Answer, list, number, text};
use crate::program::{KernelId, Program};
use std::sync::Arc;

/// One of the program's kernels, which can be asked about and is launched through its function.
pub struct Kernel {
    bundle: Arc<Bundle>,
    id: &'static KernelId,
    /// By the device that they are for, if any, and by the descriptor's name.
    answers: Vec<(Option<&'static Device>, &'static str, Answer)>,
}

fn limits(program: &Program, device: &Device) -> [(&'static str, Answer); 8] {
    let Program { kernel, binary, .. } = program;
    let most = device.info.max_group_items.min(program.max_group_items.unwrap_or(u32::MAX));
    let required = kernel.sub_group_size();
    // A kernel that cannot tell its sub-groups may have been lowered for a size that the device lacks.
    let least = device.info.sub_group_sizes.first().copied().unwrap_or(1);
    let lanes = required.unwrap_or(binary.sub_group_size.max(least));
    let private = binary.frame_per_sub_group / u64::from(binary.sub_group_size);
    [
        ("work_group_size", number(most)),
        ("compile_work_group_size", list(kernel.group_size_by_axis().unwrap_or_default())),
        ("preferred_work_group_size_multiple", number(lanes.min(most))),
        ("private_mem_size", number(private)),
        ("max_num_sub_groups", number(most.div_ceil(lanes))),
        ("compile_num_sub_groups", number(0u32)),
        ("max_sub_group_size", number(lanes)),
        ("compile_sub_group_size", number(required.unwrap_or(0))),
    ]
}

impl Kernel {
    /// Finds a kernel in an executable bundle.
    pub fn of(bundle: Arc<Bundle>, id: &'static KernelId) -> Result<Self> {
        let image = bundle.images.values().find(|image| std::ptr::eq(image.id, id));
        let image = image.filter(|_| bundle.state == State::Executable).ok_or_else(|| {
            Errc::Invalid.because(format!("the bundle has no executable kernel {:?}", id.name()))
        })?;
        let kernel = &image.holder.kernel;
        let mut attributes: Vec<_> = kernel.attributes.iter().map(ToString::to_string).collect();
        let aspects: Vec<_> = falx_image::aspect_names(kernel.needs.listed_aspects()).collect();
        attributes.extend(aspects.first().map(|_| format!("device_has({})", aspects.join(","))));
        attributes.retain(|attribute| !attribute.is_empty());

        let mut answers = vec![
            (None, "function_name", text(&kernel.name)),
            (None, "attributes", text(&attributes.join(" "))),
        ];
        for &device in &bundle.devices {
            let own = image.program(device).into_iter().flat_map(|built| limits(built, device));
            answers.extend(own.map(|(key, answer)| (Some(device), key, answer)));
        }
        Ok(Self { bundle, id, answers })
    }

    /// The bundle that it is in.
    pub fn bundle(&self) -> &Arc<Bundle> {
        &self.bundle
    }

    /// Its id.
    pub fn id(&self) -> &'static KernelId {
        self.id
    }

    /// The back end's kernel, on the first device that it has been built for.
    pub fn handle(&self) -> Result<interop::Reference> {
        let images = self.bundle.images.values().filter(|image| std::ptr::eq(image.id, self.id));
        let built = images.flat_map(|image| &image.programs).next();
        let (device, program) = built.expect("an executable image has code for some device");
        interop::kernel_handle(device, program)
    }

    /// Answers `info::kernel::KEY` or, given a device, `info::kernel_device_specific::KEY`.
    pub fn query(&self, device: Option<&'static Device>, key: &str) -> Result<&Answer> {
        let found = self.answers.iter().find(|answer| (answer.0, answer.1) == (device, key));
        found.map(|answer| &answer.2).ok_or_else(|| {
            let name = self.id.name();
            Errc::Invalid.because(match device.filter(|_| key != "global_work_size") {
                Some(device) => format!("kernel {name:?} was not built for {}", device.info.name),
                None => format!("kernel {name:?} has no `{key}`, which is for a back end's own"),
            })
        })
    }
}
