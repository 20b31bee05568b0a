//! The back end for OpenCL devices that take SPIR-V.
//!
//! The devices of a platform share one context, which is made at the first use of any. It is never
//! released, because that would free USM that the program's static destructors may still read.

mod build;
mod clock;
mod context;
mod device;
mod error;
mod event;
mod memory;
mod native;
mod platform;
mod program;
mod query;
mod shape;
mod stream;
mod sys;
mod transfer;

use context::Context;
use device::ClDevice;
use falx_hal::{
    Adapter, Backend, Device, DeviceType, Error, ErrorKind, PlatformInfo, Result, Unusable,
};
use platform::Platform;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// The `opencl` back end.
pub const BACKEND: Backend = Backend {
    names: &["opencl"],
    device_types: &[DeviceType::Gpu, DeviceType::Cpu, DeviceType::Accelerator],
    resident: false,
    library: None,
    open,
};

#[derive(Default)]
struct OpenCl {
    platforms: Vec<(PlatformInfo, Vec<Arc<ClDevice>>)>,
    unusable: Vec<Unusable>,
}

fn open() -> Result<Box<dyn Adapter>> {
    let api = platform::load_library()?;
    let mut opened = OpenCl::default();
    for id in platform::list(api)? {
        // One broken driver must not hide the others.
        if let Err(error) = Platform::open(api, id).and_then(|platform| opened.add(platform)) {
            let (name, reason) = (platform::name(api, id), error.message);
            opened.unusable.push(Unusable { name, device_type: DeviceType::Accelerator, reason });
        }
    }
    if opened.platforms.is_empty() && opened.unusable.is_empty() {
        return Err(Error::new(ErrorKind::Unsupported, "the OpenCL drivers show no device"));
    }
    Ok(Box::new(opened))
}

/// A driver may show other threads no device while it starts for one, as PoCL does. The wait for that
/// thread is bounded, because it may need the loader's lock, which this one may hold.
fn devices_once_started(platform: &'static Platform) -> sys::Status<Vec<sys::Device>> {
    const PATIENCE: Duration = Duration::from_secs(10);
    static ASKING: AtomicUsize = AtomicUsize::new(0);
    ASKING.fetch_add(1, Ordering::SeqCst);
    let devices = platform.devices();
    ASKING.fetch_sub(1, Ordering::SeqCst);
    if !devices.as_ref().is_ok_and(Vec::is_empty) {
        return devices;
    }
    let start = Instant::now();
    while ASKING.load(Ordering::SeqCst) != 0 && start.elapsed() < PATIENCE {
        std::thread::sleep(Duration::from_millis(1));
    }
    platform.devices()
}

impl OpenCl {
    fn add(&mut self, platform: &'static Platform) -> Result<()> {
        let mut usable = Vec::new();
        for id in devices_once_started(platform)? {
            match query::describe(platform, id) {
                Ok(description) => usable.push(description),
                Err(unusable) => self.unusable.push(unusable),
            }
        }
        if !usable.is_empty() {
            let context = Context::new(platform, usable.iter().map(|device| device.id).collect());
            let open = |description| Arc::new(ClDevice::new(description, context.clone()));
            self.platforms.push((platform.info.clone(), usable.into_iter().map(open).collect()));
        }
        Ok(())
    }
}

impl Adapter for OpenCl {
    fn compiles_late(&self) -> bool {
        true
    }

    fn platforms(&self) -> Vec<(PlatformInfo, Vec<Arc<dyn Device>>)> {
        let erase = |device: &Arc<ClDevice>| device.clone() as Arc<dyn Device>;
        let platforms = self.platforms.iter();
        platforms.map(|(info, all)| (info.clone(), all.iter().map(erase).collect())).collect()
    }

    fn unusable(&self) -> Vec<Unusable> {
        self.unusable.clone()
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
