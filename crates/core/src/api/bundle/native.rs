//! Bundles from a back end's own programs and kernels, and those from bundles.

use super::{Bundle, State, chosen};
use crate::api::interop;
use crate::api::interop::{Handle, Kernel, Program};
use crate::device::Device;
use crate::device::context::Context;
use crate::device::error::Result;
use crate::device::native::Reference;
use crate::program::KernelId;
use falx_image::jit::Constants;
use std::sync::Arc;

impl Bundle {
    /// Makes a bundle of native programs, which are compiled and linked as far as `state`.
    ///
    /// # Safety
    /// The handles are live programs of the context's back end.
    pub unsafe fn adopt(
        context: &Arc<Context>,
        devices: &[&'static Device],
        state: State,
        programs: &[Handle],
    ) -> Result<Arc<Self>> {
        let devices = chosen(devices, ("the context", context.devices()))?;
        // SAFETY: the caller vouches for the handles.
        let adopt = |&handle| unsafe { Program::adopt(context, devices[0], handle, state) };
        let programs = programs.iter().map(adopt).collect::<Result<_>>()?;
        Self::new(context, devices, state, [], programs, Constants::new())
    }

    /// Makes an executable bundle of native kernels.
    pub fn around(
        context: &Arc<Context>,
        devices: &[&'static Device],
        kernels: &[Arc<Kernel>],
    ) -> Result<Arc<Self>> {
        let devices = chosen(devices, ("the context", context.devices()))?;
        let programs = Program::around(kernels)?;
        Self::new(context, devices, State::Executable, [], programs, Constants::new())
    }

    /// Its native kernel with that id.
    pub fn native_kernel(&self, id: &KernelId) -> Option<&Arc<Kernel>> {
        let mut kernels = self.natives.iter().flat_map(|program| &program.kernels);
        kernels.find(|kernel| std::ptr::eq(kernel.0, id)).map(|kernel| &kernel.1)
    }

    /// Its native programs. One of the program's own kernels has one for each device that it has
    /// been built for.
    pub fn handles(&self) -> Result<Vec<Reference>> {
        let built = self.images.values().flat_map(|image| &image.programs);
        let own = built.map(|(device, program)| interop::program_handle(device, program));
        self.natives.iter().map(Program::handle).chain(own).collect()
    }
}
