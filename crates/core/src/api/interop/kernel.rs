//! Kernels that the user built with a back end's API.

use super::{Argument, Class, Handle, Scope, Space, host_task};
use crate::api::group::Group;
use crate::device::context::Context;
use crate::device::error::{Errc, Result, ensure};
use crate::device::info as answer;
use crate::device::info::Answer;
use crate::device::native::Reference;
use crate::device::{Device, usm};
use crate::program::KernelId;
use falx_hal::native::{self, KernelInfo};
use std::sync::Arc;

/// A native kernel.
pub struct Kernel {
    /// The context that it was made with.
    pub context: Arc<Context>,
    reference: Reference,
    name: String,
    arguments: u32,
    /// By the device that they are for, if any, and by the descriptor's name.
    answers: Vec<(Option<&'static Device>, &'static str, Answer)>,
}

impl Group<'_> {
    /// Sets an argument for [`Kernel::launch`]. Of two with one index, the later counts.
    pub fn set_argument(&mut self, index: u32, argument: Argument) {
        self.arguments.push((index, argument));
    }
}

impl Kernel {
    /// Adopts a kernel that belongs to `context`.
    pub unsafe fn adopt(context: Arc<Context>, handle: Handle) -> Result<Arc<Self>> {
        let describe = |root| {
            // SAFETY: the contract.
            context.working_device(root)?.native(|native| unsafe { native.describe_kernel(handle) })
        };
        // A kernel need not have been built for every device of its context.
        let mut described: Vec<_> = context.devices().iter().map(|&d| (d, describe(d))).collect();
        described.sort_by_key(|(_, info)| info.is_err());
        let mut described = described.into_iter();
        let (first, info) = described.next().expect("a context has a device");
        let KernelInfo { name, attributes, arguments, limits } = info?;

        let mut answers = vec![
            (None, "function_name", answer::text(&name)),
            (None, "attributes", answer::text(&attributes)),
            (None, "num_args", answer::number(arguments)),
        ];
        let others = described.filter_map(|(device, info)| Some((device, info.ok()?.limits)));
        for (device, limits) in others.chain([(first, limits)]) {
            answers.extend(limits.into_iter().map(|(key, n)| (Some(device), key, answer::list(n))));
        }
        // SAFETY: the contract.
        let reference = unsafe { Reference::new(first, Class::Kernel, handle) }?;
        Ok(Arc::new(Self { context, reference, name, arguments, answers }))
    }

    /// The native kernel.
    pub fn handle(&self) -> Result<Reference> {
        self.reference.duplicate()
    }

    pub(super) fn id(&self) -> &'static KernelId {
        KernelId::native(self.reference.device.backend, &self.name)
    }

    /// The native program that it is in.
    pub(super) fn program(&self) -> Result<Reference> {
        let (device, handle) =
            (self.context.working_device(self.reference.device)?, self.reference.handle);
        // SAFETY: the reference keeps the kernel alive, and that keeps its program.
        unsafe {
            let program = device.native(|native| native.program_of(handle))?;
            Reference::new(device, Class::Program, program)
        }
    }

    /// Answers `info::kernel::KEY` or, given a device, `info::kernel_device_specific::KEY`.
    pub fn query(&self, device: Option<&'static Device>, key: &str) -> Result<&Answer> {
        device.map_or(Ok(()), |device| self.context.check_has(device))?;
        let found = self.answers.iter().find(|answer| (answer.0, answer.1) == (device, key));
        found.map(|answer| &answer.2).ok_or_else(|| {
            Errc::Invalid.because(format!("kernel `{}` has no `{key}` to give here", self.name))
        })
    }

    /// Sets a group's action to a launch, with the arguments that the group has been given.
    ///
    /// Memory that those point to must stay valid until the command ends.
    pub unsafe fn launch(self: &Arc<Self>, group: &mut Group<'_>, space: Space) -> Result<()> {
        let (queue, name, count) = (group.queue(), &self.name, self.arguments);
        let device = queue.device.root();
        // Only the devices of its context have been asked. For the others, the driver will tell.
        let is_built = if self.context.devices().contains(&device) {
            self.answers.iter().any(|answer| answer.0 == Some(device))
        } else {
            std::ptr::eq(device.platform(), self.reference.device.platform())
        };
        let place = &device.info.name;
        ensure!(is_built, KernelNotSupported, "kernel `{name}` was not built for {place}");
        let native_context = |context| super::context_handle(context).map(|own| own.handle);
        ensure!(
            native_context(queue.context())? == native_context(&self.context)?,
            Invalid,
            "kernel `{name}` belongs to another context than the queue"
        );
        let divides = |axis: usize| {
            space.local.is_none_or(|local| space.global[axis].checked_rem(local[axis]) == Some(0))
        };
        let is_empty = space.global.contains(&0);
        ensure!(
            is_empty || (0..3).all(divides),
            NdRange,
            "the work-groups of kernel `{name}` do not divide its range"
        );
        let arguments = std::mem::take(&mut group.arguments);
        for (index, argument) in &arguments {
            ensure!(
                *index < count,
                KernelArgument,
                "kernel `{name}` takes {count} arguments, so it has none with index {index}"
            );
            if let Argument::Accessor(accessor) = argument {
                group.require(accessor)?;
            }
        }
        let kernel = self.clone();
        let task = move |_, scope: Option<&Scope>| match scope.filter(|_| !is_empty) {
            // SAFETY: the caller vouches for the memory.
            Some(scope) => unsafe { kernel.enqueue(scope, &arguments, &space) },
            None => Ok(()),
        };
        // SAFETY: the task has no closure.
        unsafe { host_task(group, task, None, None) }
    }

    unsafe fn enqueue(
        &self,
        scope: &Scope,
        arguments: &[(u32, Argument)],
        space: &Space,
    ) -> Result<()> {
        let mut lowered = Vec::new();
        for (index, argument) in arguments {
            let argument = match argument {
                Argument::Pointer(bytes) => match usize::from_ne_bytes(*bytes) {
                    address if usm::find(None, address).is_some() => native::Argument::Usm(address),
                    _ => native::Argument::Bytes(bytes),
                },
                Argument::Bytes(bytes) => native::Argument::Bytes(bytes),
                Argument::Accessor(accessor) => native::Argument::Buffer(scope.buffer(accessor)?),
                Argument::Local(size) => native::Argument::Local(*size),
            };
            lowered.push((*index, argument));
        }
        let (queue, kernel) = (scope.handle(Class::Queue)?, self.reference.handle);
        // SAFETY: the scope and the reference keep the handles alive.
        let launch =
            |native: &dyn native::Native| unsafe { native.launch(queue, kernel, &lowered, space) };
        let launched = scope.queue.device.native(launch);
        launched.map_err(|error| error.during(format_args!("in kernel `{}`", self.name)))
    }
}
