//! Programs that the user made with a back end's API, as parts of bundles.

use super::{Class, Handle, Kernel};
use crate::device::Device;
use crate::device::context::Context;
use crate::device::error::{Result, ensure};
use crate::device::native::Reference;
use crate::program;
use crate::program::KernelId;
use falx_hal::native::State;
use std::sync::Arc;

/// A native program.
#[derive(Clone)]
pub(crate) struct Program {
    reference: Arc<Reference>,
    /// What it was linked from, which lives as long as it does.
    _objects: Vec<Self>,
    /// Its kernels, once it is in an executable bundle.
    pub kernels: Vec<(&'static KernelId, Arc<Kernel>)>,
}

/// The native kernel that one of the program's own is on `device`.
pub(crate) fn kernel_handle(
    device: &'static Device,
    built: &program::Program,
) -> Result<Reference> {
    let handle = device.native(|native| native.kernel(&**built.code))?;
    // SAFETY: the loaded kernel keeps it alive.
    unsafe { Reference::new(device, Class::Kernel, handle) }
}

/// The native program that runs one of the program's own kernels on `device`.
pub(crate) fn program_handle(
    device: &'static Device,
    built: &program::Program,
) -> Result<Reference> {
    // SAFETY: the loaded kernel keeps both alive.
    unsafe {
        let handle = device.native(|native| native.program_of(native.kernel(&**built.code)?))?;
        Reference::new(device, Class::Program, handle)
    }
}

impl Program {
    fn of(reference: Reference, objects: Vec<Self>) -> Self {
        Self { reference: Arc::new(reference), _objects: objects, kernels: Vec::new() }
    }

    /// Adopts a program of `context` that has not gone beyond `state` on `device`.
    pub unsafe fn adopt(
        context: &Context,
        device: &'static Device,
        handle: Handle,
        state: State,
    ) -> Result<Self> {
        let device = context.working_device(device)?;
        // SAFETY: the contract.
        let program = Self::of(unsafe { Reference::new(device, Class::Program, handle) }?, vec![]);
        let found = program.state()?;
        ensure!(
            found <= state,
            Invalid,
            "the program is in the state {found:?}, so it cannot make a bundle in the state {state:?}"
        );
        Ok(program)
    }

    /// The programs that some kernels are in, each with those of its kernels alone.
    pub fn around(kernels: &[Arc<Kernel>]) -> Result<Vec<Self>> {
        let mut programs: Vec<Self> = Vec::new();
        for kernel in kernels {
            let own = Self::of(kernel.program()?, Vec::new());
            let at = programs.iter().position(|known| *known == own).unwrap_or_else(|| {
                programs.push(own);
                programs.len() - 1
            });
            programs[at].kernels.push((kernel.id(), kernel.clone()));
        }
        Ok(programs)
    }

    pub fn handle(&self) -> Result<Reference> {
        self.reference.duplicate()
    }

    /// It is asked each time, because compiling changes a program for every bundle that has it.
    fn state(&self) -> Result<State> {
        let Reference { device, handle, .. } = *self.reference;
        // SAFETY: the reference keeps the program alive.
        device.native(|native| unsafe { native.state_of(handle) })
    }

    /// Takes programs to `state`. For an executable bundle, all that are not built become one.
    pub fn advance(
        programs: Vec<Self>,
        context: &Arc<Context>,
        devices: &[&'static Device],
        state: State,
    ) -> Result<Vec<Self>> {
        if programs.is_empty() {
            return Ok(programs);
        }
        let own = |device: &&Device| device.native(|native| native.own(Class::Device));
        let devices = devices.iter().map(own).collect::<Result<Vec<_>>>()?;
        let states = programs.iter().map(Self::state).collect::<Result<Vec<_>>>()?;
        let is_alone = states.iter().filter(|&&found| found != State::Executable).count() == 1;
        let compiled = if is_alone { state } else { state.min(State::Object) };

        let (mut done, mut objects) = (Vec::new(), Vec::new());
        for (program, found) in programs.into_iter().zip(states) {
            let Reference { device, handle, .. } = *program.reference;
            let reached = if found == State::Input { compiled } else { found };
            if reached != found {
                // SAFETY: the reference keeps the program alive.
                device.native(|native| unsafe { native.compile(handle, &devices, reached) })?;
            }
            if reached < state { &mut objects } else { &mut done }.push(program);
        }
        if !objects.is_empty() {
            done.push(Self::link(objects, &devices)?);
        }
        if state == State::Executable {
            let mut unlisted = done.iter_mut().filter(|program| program.kernels.is_empty());
            unlisted.try_for_each(|program| program.list_kernels(context))?;
        }
        Ok(done)
    }

    fn link(objects: Vec<Self>, devices: &[Handle]) -> Result<Self> {
        let device = objects[0].reference.device;
        let handles: Vec<_> = objects.iter().map(|object| object.reference.handle).collect();
        // SAFETY: the references keep the programs alive.
        let handle = device.native(|native| unsafe { native.link(&handles, devices) })?;
        Ok(Self::of(Reference { device, class: Class::Program, handle }, objects))
    }

    fn list_kernels(&mut self, context: &Arc<Context>) -> Result<()> {
        let Reference { device, handle, .. } = *self.reference;
        // SAFETY: the reference keeps the program alive.
        let made = device.native(|native| unsafe { native.kernels_in(handle) })?;
        let owned = |handle| Reference { device, class: Class::Kernel, handle };
        for reference in made.into_iter().map(owned).collect::<Vec<_>>() {
            // SAFETY: the reference keeps the kernel alive.
            let kernel = unsafe { Kernel::adopt(context.clone(), reference.handle) }?;
            self.kernels.push((kernel.id(), kernel));
        }
        Ok(())
    }
}

impl PartialEq for Program {
    fn eq(&self, other: &Self) -> bool {
        self.reference.handle == other.reference.handle
    }
}
