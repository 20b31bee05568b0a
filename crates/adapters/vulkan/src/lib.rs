//! The back end for Vulkan devices.
//!
//! Each device is a platform of its own, with a logical device that is made at its first use. That is
//! never destroyed, because it would take along USM that the program's static destructors may still read.

mod addresses;
mod clock;
mod context;
mod device;
mod error;
#[cfg(target_os = "linux")]
mod fork;
mod memory;
mod module;
mod output;
mod physical;
mod pipeline;
mod program;
mod query;
mod queue;
mod stream;
mod transfer;

use ash::vk;
use device::VulkanDevice;
use error::Call;
use falx_hal::{
    Adapter, Backend, Device, DeviceType, Error, ErrorKind, PlatformInfo, Result, Unusable, library,
};
use physical::Physical;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{env, path::Path};

const LIBRARY: &str = if cfg!(windows) { "vulkan-1.dll" } else { "libvulkan.so.1" };

/// The `vulkan` back end.
pub const BACKEND: Backend = Backend {
    names: &["vulkan"],
    device_types: &[DeviceType::Gpu, DeviceType::Cpu, DeviceType::Accelerator],
    resident: false,
    library: Some(LIBRARY),
    open,
};

#[derive(Default)]
struct Vulkan {
    devices: Vec<Arc<VulkanDevice>>,
    unusable: Vec<Unusable>,
}

/// The loader's side of Vulkan, which lasts as long as the process.
struct Instance {
    entry: ash::Entry,
    api: ash::Instance,
}

fn open() -> Result<Box<dyn Adapter>> {
    #[cfg(target_os = "linux")]
    return fork::with_drivers(find_devices);
    #[cfg(not(target_os = "linux"))]
    find_devices()
}

fn find_devices() -> Result<Box<dyn Adapter>> {
    let instance = &*Box::leak(Box::new(start()?));
    // SAFETY: the instance is valid.
    let handles = match unsafe { instance.api.enumerate_physical_devices() } {
        // That is how the loader says that no driver has a device.
        Err(vk::Result::ERROR_INITIALIZATION_FAILED) => Vec::new(),
        listed => listed.of("vkEnumeratePhysicalDevices")?,
    };
    if handles.is_empty() {
        return Err(Error::new(ErrorKind::Unsupported, "the Vulkan drivers show no device"));
    }
    let mut found: Vec<_> =
        handles.into_iter().map(|handle| Physical::new(instance, handle)).collect();
    // Of devices that a selector likes equally, it takes the first.
    found.sort_by_key(|physical| {
        physical.properties.device_type != vk::PhysicalDeviceType::DISCRETE_GPU
    });
    let mut opened = Vulkan::default();
    for physical in found {
        match query::describe(&physical) {
            Ok(info) => opened.devices.push(Arc::new(VulkanDevice::new(physical, info))),
            Err(unusable) => opened.unusable.push(unusable),
        }
    }
    Ok(Box::new(opened))
}

fn start() -> Result<Instance> {
    let unsupported = |why: String| Error::new(ErrorKind::Unsupported, why);
    let path = env::var_os("FALX_VULKAN_LIBRARY").filter(|path| !path.is_empty());
    // SAFETY: the library is a Vulkan loader, or one that the user gives in its place.
    let library =
        unsafe { library::load(LIBRARY, path.as_ref().map(Path::new)) }.map_err(|error| {
            unsupported(format!(
                "{error}. Install a Vulkan loader (Debian's libvulkan1) and a driver, or set \
             FALX_VULKAN_LIBRARY to the loader's absolute path"
            ))
        })?;
    // SAFETY: the type is that function's, and the library is never unloaded.
    let entry = unsafe {
        let function = library.get(b"vkGetInstanceProcAddr\0");
        let function =
            function.map_err(|why| unsupported(format!("{LIBRARY} is no Vulkan loader: {why}")))?;
        ash::Entry::from_static_fn(ash::StaticFn { get_instance_proc_addr: *function })
    };
    // SAFETY: it takes no arguments.
    let version =
        unsafe { entry.try_enumerate_instance_version() }.of("vkEnumerateInstanceVersion")?;
    if version < Some(vk::API_VERSION_1_3) {
        return Err(unsupported("the Vulkan loader is older than 1.3. Install a newer one".into()));
    }
    let application =
        vk::ApplicationInfo::default().engine_name(c"falx").api_version(vk::API_VERSION_1_3);
    // SAFETY: the structures are valid.
    match unsafe {
        entry.create_instance(
            &vk::InstanceCreateInfo::default().application_info(&application),
            None,
        )
    } {
        Err(vk::Result::ERROR_INCOMPATIBLE_DRIVER) => {
            Err(unsupported("the Vulkan loader finds no driver. Install the device's".into()))
        }
        api => Ok(Instance { api: api.of("vkCreateInstance")?, entry }),
    }
}

impl Adapter for Vulkan {
    /// Lavapipe does. It comes with Mesa's other drivers, and must not hold back a GPU beside it.
    fn compiles_late(&self) -> bool {
        self.devices.iter().all(|device| device.info().device_type == DeviceType::Cpu)
    }

    fn platforms(&self) -> Vec<(PlatformInfo, Vec<Arc<dyn Device>>)> {
        let platform = |device: &Arc<VulkanDevice>| {
            (query::platform(&device.physical), vec![device.clone() as Arc<dyn Device>])
        };
        self.devices.iter().map(platform).collect()
    }

    fn unusable(&self) -> Vec<Unusable> {
        self.unusable.clone()
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
