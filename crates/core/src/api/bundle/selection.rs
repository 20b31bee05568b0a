//! What a command group has said about its kernel's code.

use super::{Bundle, State, image};
use crate::device::Device;
use crate::device::context::Context;
use crate::device::error::{Errc, Result, ensure};
use crate::program;
use crate::program::Arguments;
use falx_image::jit::Constants;
use falx_image::{Kernel, abi::KernelRef};
use std::sync::Arc;

/// The specialization constants of a command group, or the bundle that it is bound to.
#[derive(Default)]
pub struct Selection {
    constants: Constants,
    bundle: Option<Arc<Bundle>>,
}

impl Selection {
    /// Binds the group, whose queue has `context`, to an executable bundle.
    pub fn use_bundle(&mut self, bundle: Arc<Bundle>, context: &Context) -> Result<()> {
        ensure!(bundle.state == State::Executable, Invalid, "the kernel bundle is not executable");
        ensure!(
            std::ptr::eq(&*bundle.context, context),
            Invalid,
            "the kernel bundle and the queue have different contexts"
        );
        ensure!(self.constants.is_empty(), Invalid, "{BOTH_WAYS}");
        self.bundle = Some(bundle);
        Ok(())
    }

    /// The constants that have been set, to read or to change.
    pub fn constants(&mut self) -> Result<&mut Constants> {
        ensure!(self.bundle.is_none(), Invalid, "{BOTH_WAYS}");
        Ok(&mut self.constants)
    }

    /// The code for a launch. `arguments` has no constants yet.
    pub(crate) fn program(
        &self,
        reference: &KernelRef,
        kernel: &Arc<Kernel>,
        device: &'static Device,
        arguments: &Arguments,
    ) -> Result<program::Code> {
        let constants = match &self.bundle {
            None if self.constants.is_empty() => {
                return program::get(reference, kernel, device, arguments);
            }
            None => &image::read_by(&kernel.needs, &self.constants),
            Some(bundle) => {
                let image = bundle.images.get(&kernel.id);
                let found = image.and_then(|image| Some((image, image.program(device)?)));
                let (image, program) = found.ok_or_else(|| {
                    Errc::KernelNotSupported.because(format!(
                        "the bundle of the command group does not have kernel `{}` for {}",
                        kernel.name, device.info.name
                    ))
                })?;
                // A kernel of that name in another library may have other code.
                if image.holder.is(reference) && image.holder.kernel == *kernel {
                    return Ok(program.clone().into());
                }
                &image.constants
            }
        };
        program::get(reference, kernel, device, &Arguments { constants, ..*arguments })
    }
}

const BOTH_WAYS: &str = "a command group that uses a kernel bundle has no specialization \
    constants of its own; set them in the bundle before building it";
