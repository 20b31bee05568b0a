//! Splits a translation unit into host code and a device image.

mod attributes;
mod call_tables;
mod captures;
pub(crate) mod check;
mod constants;
pub(crate) mod device;
mod device_global;
mod device_library;
mod device_pass;
mod group_memory;
mod group_static;
mod helpers;
mod host;
mod instrumentation;
pub(crate) mod library;
mod long_double;
mod markers;
mod names;
mod needs;
mod pairing;
mod recursion;
mod spirv_builtins;
mod strict_fp;
mod vtables;
mod x86;

pub use device_pass::DebugInfo;

use crate::Error;
use crate::ir::Module;
use falx_image::Image;

/// A translation unit whose device code has been taken out.
pub struct Outlined {
    host: Module,
    markers: markers::Markers,
    device: Option<device::DeviceCode>,
}

/// Takes the kernels and `SYCL_EXTERNAL` functions out of a translation unit.
///
/// `ir` is what clang emits before any pass has run, as bitcode or text. Earlier optimisation
/// could have moved barriers, which only become `convergent` here.
pub fn outline(ir: &[u8]) -> Result<Outlined, Error> {
    let host = Module::parse(ir).map_err(Error::BadInput)?;
    let markers = markers::Markers::find(&host, ir)?;
    let device = device::extract(&host, &markers)?;
    Ok(Outlined { host, markers, device })
}

impl Outlined {
    /// As [`outline`], but the device code comes from a second parse of the unit. Both parses have
    /// full debug information, of which `kept` stays.
    pub fn from_two_parses(
        host_and_device: [&[u8]; 2],
        kept: DebugInfo,
        is_preprocessed: bool,
    ) -> Result<Self, Error> {
        device_pass::outline(host_and_device, kept, is_preprocessed)
    }

    /// The device image, with nothing lowered yet; `None` if there is no device code.
    pub fn image(&self) -> Option<Image<'_>> {
        self.device.as_ref().map(device::DeviceCode::image)
    }

    /// What is doubtful about the device code, one line each.
    pub fn warnings(&self) -> &[String] {
        self.device.as_ref().map_or(&[], |device| &device.warnings)
    }

    /// The host code as bitcode, with the encoded [image](Outlined::image) in it.
    pub fn into_host(self, image: Option<&[u8]>) -> Vec<u8> {
        attributes::forget(&self.host);
        device_global::keep(&self.host, self.device.as_ref().map_or(&[], |code| &code.variables));
        host::finish(&self.host, &self.markers, image);
        device_global::announce(&self.host);
        if let Some(device) = &self.device {
            let needs = device.kernels.iter().map(|kernel| &kernel.needs);
            let needs = needs.chain(device.exports.iter().map(|export| &export.needs));
            host::request_imports(&self.host, needs.flat_map(|needs| &needs.imports));
        }
        instrumentation::synchronise_with_runtime(&self.host);
        self.host.bitcode()
    }
}

/// The bitcode of a translation unit for `triple` that holds an encoded image and nothing else.
pub fn embed_alone(triple: &str, image: &[u8]) -> Result<Vec<u8>, Error> {
    let empty = format!("target triple = \"{triple}\"");
    Ok(outline(empty.as_bytes())?.into_host(Some(image)))
}
