//! The back end for LLVM's liboffload, on NVIDIA GPUs.
//!
//! Memory, queues, events and launches go through the `ol*` API. That API can neither assemble PTX
//! nor name a GPU's architecture, so for those two this asks NVIDIA's driver.

mod device;
mod memory;
mod program;
mod stream;
mod sys;

use device::Gpu;
use falx_hal::{
    Adapter, Backend, Device, DeviceType, Error, ErrorKind, PlatformInfo, Result, Unusable, library,
};
use std::ffi::c_void;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{env, path::Path};
use sys::Api;

/// The `offload` back end.
pub const BACKEND: Backend = Backend {
    names: &["offload"],
    device_types: &[DeviceType::Gpu],
    resident: false,
    library: falx_cuda::BACKEND.library,
    open,
};

/// The API changes with each version of LLVM, so no other will do.
const LIBRARY: &str = "libLLVMOffload.so.22.1";

/// The started library, with what it has found.
#[derive(Clone)]
struct Offload {
    api: &'static Api,
    platforms: Vec<(PlatformInfo, Vec<Arc<dyn Device>>)>,
    unusable: Vec<Unusable>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn unsupported(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Unsupported, message)
}

fn open() -> Result<Box<dyn Adapter>> {
    // Threads that race here share one `olInit`, so that one `olShutDown` ends it.
    static STARTED: Mutex<Option<Result<Offload>>> = Mutex::new(None);
    let api = load()?;
    let mut started = lock(&STARTED);
    let offload = started.get_or_insert_with(|| Offload::start(Box::leak(Box::new(api))));
    Ok(Box::new(offload.clone().map_err(|error| unsupported(error.message))?))
}

fn load() -> Result<Api> {
    if !cfg!(target_os = "linux") {
        return Err(unsupported("liboffload exists only for Linux"));
    }
    let path = env::var_os("FALX_OFFLOAD_LIBRARY").filter(|path| !path.is_empty());
    // SAFETY: the library is liboffload, or one that the user gives in its place.
    unsafe {
        let library = library::load(LIBRARY, path.as_ref().map(Path::new)).map_err(|error| {
            unsupported(format!(
                "{error}. Run `apt-get install liboffload-22`, or set FALX_OFFLOAD_LIBRARY to the \
                 absolute path of its library"
            ))
        })?;
        Api::resolve(library).map_err(|function| {
            unsupported(format!("{LIBRARY} has no `{function}`. Use the liboffload of LLVM 22"))
        })
    }
}

impl Offload {
    fn start(api: &'static Api) -> Result<Self> {
        // SAFETY: this is the first call.
        unsafe { api.olInit() }?;
        let mut offload = Self { api, platforms: Vec::new(), unusable: Vec::new() };
        offload.enumerate().inspect_err(|_| offload.close())?;
        Ok(offload)
    }

    /// The plug-ins start during this, and register their destructors. The core's exit handler is
    /// registered later, and so runs before them.
    fn enumerate(&mut self) -> Result<()> {
        unsafe extern "C" fn note(device: sys::Device, all: *mut c_void) -> bool {
            // SAFETY: `all` is the vector below.
            unsafe { &mut *all.cast::<Vec<sys::Device>>() }.push(device);
            true
        }
        let (api, mut all) = (self.api, Vec::<sys::Device>::new());
        // SAFETY: `note` gets the type that it expects.
        unsafe { api.olIterateDevices(note, (&raw mut all).cast()) }?;
        // The first error makes a static table, which a failure during exit must still find.
        // SAFETY: the library refuses an address that it has not given out.
        _ = unsafe { api.olMemFree(1) };

        // The host's device stands for plain memory in copies. It can run nothing.
        let (mut host, mut nvidia) = (None, Vec::new());
        for query in all.into_iter().map(|device| device::Query { api, device }) {
            match query.backend()? {
                sys::BACKEND_HOST => host = Some(query.device),
                sys::BACKEND_CUDA => nvidia.push(query),
                _ => {
                    self.refuse(&query, "falx compiles kernels only for NVIDIA's GPUs here".into())
                }
            }
        }
        let host = host.ok_or_else(|| unsupported("liboffload has no device for the host"))?;

        let mut devices = Vec::<Arc<dyn Device>>::new();
        for (ordinal, query) in (0..).zip(&nvidia) {
            match Gpu::open(query, ordinal, host) {
                Ok(gpu) => devices.push(Arc::new(gpu)),
                Err(error) => self.refuse(query, error.message),
            }
        }
        if let Some(query) = nvidia.first() {
            self.platforms.push((query.platform_info()?, devices));
        } else if self.unusable.is_empty() {
            return Err(unsupported(
                "liboffload shows no GPU. It needs NVIDIA's driver under the name libcuda.so, which \
                 some installs leave out: link that name to libcuda.so.1",
            ));
        }
        Ok(())
    }

    fn refuse(&mut self, query: &device::Query, reason: String) {
        let name = query.name().unwrap_or_else(|_| "a GPU".into());
        self.unusable.push(Unusable { name, device_type: DeviceType::Gpu, reason });
    }
}

impl Adapter for Offload {
    fn platforms(&self) -> Vec<(PlatformInfo, Vec<Arc<dyn Device>>)> {
        self.platforms.clone()
    }

    fn unusable(&self) -> Vec<Unusable> {
        self.unusable.clone()
    }

    fn close(&self) {
        // SAFETY: nothing calls the library afterwards. Nobody could act on a failure.
        _ = unsafe { self.api.olShutDown() };
    }
}
