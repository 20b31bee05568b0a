//! A `cl_context`, and the allocations in it that launches must know of.

use crate::platform::Platform;
use crate::sys::{self, Address, Api, Owned, Status};
use crate::{build::Built, lock};
use opencl_sys::CL_CONTEXT_PLATFORM;
use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, OnceLock};

pub struct Context {
    pub platform: &'static Platform,
    pub api: &'static Api,
    devices: Vec<sys::Device>,
    handle: OnceLock<Owned<sys::Context>>,
    /// Its SVM allocations. A kernel must be told of all that it may reach.
    pub svm: Mutex<Listed>,
    /// Its [`Mirror`]s, by address.
    pub mirrors: Mutex<BTreeMap<Address, Mirror>>,
    pub recent_programs: Mutex<VecDeque<Built>>,
}

#[derive(Default)]
pub struct Listed {
    pub addresses: Vec<Address>,
    /// Counts the changes.
    pub edition: u64,
}

/// Memory that the runtime needs an address for, on a device that has no USM of that kind.
#[derive(Clone, Copy)]
pub enum Mirror {
    /// The address only names this buffer.
    Device { size: usize, buffer: sys::Mem },
    /// It is plain host memory. A launch that points into it works on a copy.
    Host { size: usize },
}

impl Context {
    /// Does no work: some drivers start their threads and compilers with the first context.
    pub fn new(platform: &'static Platform, devices: Vec<sys::Device>) -> Arc<Self> {
        Arc::new(Self {
            platform,
            api: platform.api,
            devices,
            handle: OnceLock::new(),
            svm: Mutex::default(),
            mirrors: Mutex::default(),
            recent_programs: Mutex::default(),
        })
    }

    /// Shares a context that someone else has made.
    pub fn adopt(platform: &'static Platform, handle: Owned<sys::Context>) -> Arc<Self> {
        let context = Self::new(platform, Vec::new());
        context.handle.get_or_init(|| handle);
        context
    }

    /// Whether it is that context. This never makes one.
    pub fn is(&self, handle: sys::Context) -> bool {
        self.handle.get().is_some_and(|own| own.handle() == handle)
    }

    pub fn handle(&self) -> Status<sys::Context> {
        if let Some(context) = self.handle.get() {
            return Ok(context.handle());
        }
        let properties = [CL_CONTEXT_PLATFORM, self.platform.id.0 as isize, 0];
        let (count, devices) = (self.devices.len() as u32, self.devices.as_ptr());
        // A driver may take the loader's lock here, so this stays outside the cell's.
        // SAFETY: the devices are the platform's, and the properties end with zero.
        let made = unsafe {
            Owned::new(
                self.api,
                self.api.clCreateContext(properties.as_ptr(), count, devices, 0, 0)?,
            )
        };
        Ok(self.handle.get_or_init(|| made).handle())
    }

    /// Makes a buffer of `size` bytes.
    ///
    /// # Safety
    /// `host` is as `clCreateBuffer` wants it for these flags.
    pub unsafe fn buffer(&self, flags: u64, size: usize, host: Address) -> Status<Owned<sys::Mem>> {
        // SAFETY: the caller vouches for `host`.
        unsafe {
            Ok(Owned::new(self.api, self.api.clCreateBuffer(self.handle()?, flags, size, host)?))
        }
    }

    /// The mirror that holds `address`, and the offset into it.
    pub fn mirror_at(&self, address: Address) -> Option<(Mirror, usize)> {
        let (&start, &mirror) = lock(&self.mirrors).range(..=address).next_back()?;
        let (Mirror::Device { size, .. } | Mirror::Host { size }) = mirror;
        (address - start < size).then_some((mirror, address - start))
    }
}
