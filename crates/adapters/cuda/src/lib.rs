//! The back end for NVIDIA GPUs: PTX through the CUDA driver API.
//!
//! Each device works in its primary context, which it shares with the CUDA runtime and its
//! libraries. The context is never released, because that would unmap host and shared USM that the
//! program's static destructors may still read. The driver ends it with the process.

mod assembler;
mod context;
mod device;
mod driver;
mod event;
mod fill;
mod memory;
mod native;
mod output;
mod overlap;
mod pool;
mod program;
mod query;
mod stream;
mod sys;

pub use assembler::Assembler;

use device::Gpu;
use driver::Driver;
use falx_hal::{
    Adapter, Backend, Device, DeviceType, Error, ErrorKind, PlatformInfo, Result, Unusable,
};
use std::sync::Arc;

/// The `cuda` back end.
pub const BACKEND: Backend = Backend {
    names: &["cuda"],
    device_types: &[DeviceType::Gpu],
    resident: false,
    library: Some(driver::LIBRARY),
    open,
};

struct Cuda {
    info: PlatformInfo,
    devices: Vec<Arc<dyn Device>>,
    unusable: Vec<Unusable>,
}

fn open() -> Result<Box<dyn Adapter>> {
    let driver = Driver::start()?;
    let mut count = 0;
    // SAFETY: the pointer is to a local.
    unsafe { driver.api.cuDeviceGetCount(&mut count) }.map_err(|f| driver.explain(f))?;
    if count == 0 {
        return Err(Error::new(ErrorKind::Unsupported, "NVIDIA's driver shows no GPU"));
    }

    let (mut devices, mut unusable) = (Vec::<Arc<dyn Device>>::new(), Vec::new());
    for ordinal in 0..count {
        match Gpu::open(driver, ordinal) {
            Ok(gpu) => devices.push(Arc::new(gpu)),
            Err(Error { message: reason, .. }) => {
                let name = format!("GPU {ordinal}");
                unusable.push(Unusable { name, device_type: DeviceType::Gpu, reason });
            }
        }
    }
    let (name, vendor) = ("NVIDIA CUDA".into(), query::VENDOR.into());
    let info = PlatformInfo { name, vendor, version: format!("CUDA {}", driver.version) };
    Ok(Box::new(Cuda { info, devices, unusable }))
}

impl Adapter for Cuda {
    fn platforms(&self) -> Vec<(PlatformInfo, Vec<Arc<dyn Device>>)> {
        vec![(self.info.clone(), self.devices.clone())]
    }

    fn unusable(&self) -> Vec<Unusable> {
        self.unusable.clone()
    }
}
