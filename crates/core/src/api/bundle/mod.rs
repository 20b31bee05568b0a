//! Kernel bundles.
//!
//! Each kernel is a device image of its own. An input image is the kernel's bitcode, an object
//! image adds the values of its specialization constants, and an executable image has code for each
//! device that suits every launch. A bundle may also hold programs that the user made with a back
//! end's API.

mod image;
mod kernel;
mod native;
mod selection;

pub use falx_hal::native::State;
pub use kernel::Kernel;
pub use selection::Selection;

use crate::api::interop;
use crate::device::Device;
use crate::device::context::Context;
use crate::device::error::{Errc, Result, ensure};
use crate::program::KernelId;
use falx_base::sync::Lock;
use falx_hal::Aspect;
use falx_image::jit::Constants;
use image::Image;
use std::{collections::BTreeMap, sync::Arc};

fn offers(device: &Device, state: State) -> bool {
    match state {
        State::Input => device.info.aspects.has(Aspect::OnlineCompiler),
        State::Object => device.info.aspects.has(Aspect::OnlineLinker),
        State::Executable => true,
    }
}

/// Some kernels in one state, for some devices of a context.
pub struct Bundle {
    context: Arc<Context>,
    devices: Vec<&'static Device>,
    state: State,
    /// By the identity of their kernels.
    images: BTreeMap<String, Image>,
    natives: Vec<interop::Program>,
    /// Those of `images` and then those of `natives`, in their order.
    ids: Vec<&'static KernelId>,
    /// What has been set in this bundle, or in those that it was made from.
    constants: Lock<Constants>,
}

/// Removes duplicates, and checks that there is a device and that `owner` has them all.
fn chosen(
    devices: &[&'static Device],
    (owner, available): (&str, &[&'static Device]),
) -> Result<Vec<&'static Device>> {
    ensure!(!devices.is_empty(), Invalid, "a kernel bundle needs at least one device");
    let mut distinct = Vec::new();
    for &device in devices {
        ensure!(available.contains(&device), Invalid, "{owner} does not hold {}", device.info.name);
        if !distinct.contains(&device) {
            distinct.push(device);
        }
    }
    Ok(distinct)
}

impl Bundle {
    fn new(
        context: &Arc<Context>,
        devices: Vec<&'static Device>,
        state: State,
        images: impl IntoIterator<Item = Image>,
        natives: Vec<interop::Program>,
        constants: Constants,
    ) -> Result<Arc<Self>> {
        let mut distinct = BTreeMap::new();
        for image in images.into_iter().filter(|image| devices.iter().any(|d| image.suits(d))) {
            distinct.entry(image.identity().to_owned()).or_insert(image);
        }
        if state == State::Executable {
            distinct.values_mut().try_for_each(|image| image.build(context, &devices))?;
        }
        let natives = interop::Program::advance(natives, context, &devices, state)?;
        let native_ids = natives.iter().flat_map(|program| &program.kernels).map(|kernel| kernel.0);
        let ids = distinct.values().map(|image| image.id).chain(native_ids).collect();
        let (context, constants) = (context.clone(), Lock::new(constants));
        Ok(Arc::new(Self { context, devices, state, images: distinct, natives, ids, constants }))
    }

    /// Whether [`Bundle::get`] would give a bundle, and one with a kernel unless `ids` is given.
    pub fn exists(
        context: &Context,
        devices: &[&'static Device],
        state: State,
        ids: Option<&[&'static KernelId]>,
    ) -> Result<bool> {
        let devices = chosen(devices, ("the context", context.devices()))?;
        let suits = |id: &&KernelId| devices.iter().any(|device| id.is_compatible(device));
        Ok(devices.iter().all(|device| offers(device, state))
            && ids.map_or_else(|| KernelId::all().iter().any(suits), |ids| ids.iter().all(suits)))
    }

    /// Makes a bundle of the kernels `ids`, or else of all that suit one of the devices.
    pub fn get(
        context: &Arc<Context>,
        devices: &[&'static Device],
        state: State,
        ids: Option<&[&'static KernelId]>,
    ) -> Result<Arc<Self>> {
        let devices = chosen(devices, ("the context", context.devices()))?;
        for device in &devices {
            let name = &device.info.name;
            ensure!(offers(device, state), Invalid, "{name} has only executable bundles");
        }
        for id in ids.unwrap_or_default() {
            ensure!(
                devices.iter().any(|device| id.is_compatible(device)),
                Invalid,
                "kernel {:?} is compatible with none of the devices; see sycl::is_compatible",
                id.name()
            );
        }
        let ids = ids.map_or_else(KernelId::all, <[_]>::to_vec);
        let images = ids.into_iter().filter_map(Image::of);
        Self::new(context, devices, state, images, Vec::new(), Constants::new())
    }

    /// Joins bundles, and takes them to `state`, which may be the one that they are in. Without
    /// `devices` it is for those that they have in common, which for a mere join must be all.
    pub fn combine(
        bundles: &[&Self],
        devices: Option<&[&'static Device]>,
        state: State,
    ) -> Result<Arc<Self>> {
        let first = bundles.first().ok_or_else(|| Errc::Invalid.because("no bundle was given"))?;
        let mut common = first.devices.clone();
        let (mut images, mut natives, mut constants) = (Vec::new(), Vec::new(), Constants::new());
        for bundle in bundles {
            ensure!(
                Arc::ptr_eq(&bundle.context, &first.context),
                Invalid,
                "the kernel bundles have different contexts"
            );
            ensure!(
                bundle.state < state || bundle.state == state && bundle.has_devices_of(first),
                Invalid,
                "kernel bundles must have the same devices and state to be joined"
            );
            common.retain(|device| bundle.devices.contains(device));
            let set = bundle.constants.lock().clone();
            let is_compiled_now = bundle.state == State::Input && state != State::Input;
            images.extend(bundle.images.values().map(|image| match is_compiled_now {
                true => image.with_constants(&set),
                false => image.clone(),
            }));
            for program in &bundle.natives {
                if !natives.contains(program) {
                    natives.push(program.clone());
                }
            }
            constants = set.into_iter().chain(constants).collect();
        }
        let devices = chosen(devices.unwrap_or(&common), ("one of the kernel bundles", &common))?;
        Self::new(&first.context, devices, state, images, natives, constants)
    }

    fn has_devices_of(&self, other: &Self) -> bool {
        self.devices.len() == other.devices.len()
            && self.devices.iter().all(|device| other.devices.contains(device))
    }

    /// Its context.
    pub fn context(&self) -> &Arc<Context> {
        &self.context
    }

    /// Its devices; at least one.
    pub fn devices(&self) -> &[&'static Device] {
        &self.devices
    }

    /// Its kernels, one for each image.
    pub fn ids(&self) -> &[&'static KernelId] {
        &self.ids
    }

    /// Whether it has no code at all. A native program has no kernels until it is built.
    pub fn is_empty(&self) -> bool {
        self.images.is_empty() && self.natives.is_empty()
    }

    /// Whether a kernel reads the specialization constant `identity`, or without one, any.
    pub fn reads_constant(&self, identity: Option<&str>) -> bool {
        let mut read = self.images.values().flat_map(Image::constants_read);
        read.any(|read| identity.is_none_or(|identity| read == identity))
    }

    /// Sets a specialization constant for whatever is compiled from this bundle.
    pub fn set_constant(&self, identity: &str, value: &[u8]) -> Result<()> {
        ensure!(self.state == State::Input, Invalid, "only an input bundle takes constants");
        self.constants.lock().insert(identity.to_owned(), value.to_vec());
        Ok(())
    }

    /// The value of a specialization constant, if it has been set.
    pub fn constant(&self, identity: &str) -> Option<Vec<u8>> {
        self.constants.lock().get(identity).cloned()
    }
}

impl PartialEq for Bundle {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.context, &other.context)
            && self.has_devices_of(other)
            && self.images == other.images
            && self.natives == other.natives
    }
}
