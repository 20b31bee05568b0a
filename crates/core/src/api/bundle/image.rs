//! One kernel of a bundle.

use crate::device::Device;
use crate::device::context::Context;
use crate::device::error::Result;
use crate::program;
use crate::program::registry::Holder;
use crate::program::{KernelId, Program};
use falx_image::Needs;
use falx_image::jit::Constants;
use std::sync::Arc;

#[derive(Clone)]
pub(super) struct Image {
    pub id: &'static KernelId,
    /// The first of the loaded kernels that have the name.
    pub holder: Holder,
    /// Fixed when it leaves the input state.
    pub constants: Constants,
    /// By the device that does the work.
    pub programs: Vec<(&'static Device, Arc<Program>)>,
}

/// Those of `constants` that can matter to code with these needs.
pub(super) fn read_by(needs: &Needs, constants: &Constants) -> Constants {
    let mut read = constants.clone();
    read.retain(|name, _| !needs.imports.is_empty() || needs.constants().any(|read| read == name));
    read
}

impl Image {
    pub fn of(id: &'static KernelId) -> Option<Self> {
        let holder = id.holders().into_iter().next()?;
        Some(Self { id, holder, constants: Constants::new(), programs: Vec::new() })
    }

    pub fn identity(&self) -> &str {
        &self.holder.kernel.id
    }

    pub fn suits(&self, device: &Device) -> bool {
        self.holder.suits(device)
    }

    pub fn constants_read(&self) -> impl Iterator<Item = &str> {
        self.holder.needs.constants()
    }

    pub fn with_constants(&self, constants: &Constants) -> Self {
        Self { constants: read_by(&self.holder.needs, constants), ..self.clone() }
    }

    pub fn program(&self, device: &'static Device) -> Option<&Arc<Program>> {
        self.programs.iter().find(|(own, _)| own.root() == device.root()).map(|built| &built.1)
    }

    pub fn build(&mut self, context: &Context, devices: &[&'static Device]) -> Result<()> {
        for &device in devices {
            if self.suits(device) && self.program(device).is_none() {
                let device = context.working_device(device)?;
                let program = program::general(&self.holder, device, &self.constants)?;
                self.programs.push((device, program));
            }
        }
        Ok(())
    }
}

impl PartialEq for Image {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.id, other.id) && self.constants == other.constants
    }
}
