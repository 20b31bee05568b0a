//! A back end's life: unopened, open, and then closed at exit or left behind by a `fork`.

use super::error::{Errc, Result};
use super::platform::{self, Platform};
use super::{Device, driver_handlers, filter::Filter, supervisor};
use falx_base::sched::gate::{Epoch, Gate};
use falx_base::{fork, os, process};
use falx_hal as hal;
use std::mem::ManuallyDrop;
use std::sync::{Arc, OnceLock};

/// When a back end is opened, and how its devices rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Its devices come first among those of their type.
    Preferred,
    /// It is slow to open, so a selector that already has a device opens it only if the user names
    /// it, or the system shows a GPU that no other back end serves.
    Fallback,
    /// As a fallback, but it also hides each GPU that another back end serves, unless the user names it.
    LastResort,
    /// It stays closed unless `ONEAPI_DEVICE_SELECTOR` names it.
    OptIn,
}

impl Role {
    pub(super) fn is_slow_to_open(self) -> bool {
        matches!(self, Self::Fallback | Self::LastResort)
    }
}

/// A back end with its role, as a front end installs it.
#[derive(Clone, Copy, Debug)]
pub struct Listing(pub hal::Backend, pub Role);

impl From<hal::Backend> for Listing {
    fn from(backend: hal::Backend) -> Self {
        Self(backend, Role::Preferred)
    }
}

/// One back end.
pub struct Backend {
    /// Its position among those that were installed.
    pub index: u32,
    /// When it is opened.
    pub role: Role,
    pub(super) description: hal::Backend,
    opened: OnceLock<hal::Result<Opened>>,
    gate: Gate,
}

struct Opened {
    adapter: Box<dyn hal::Adapter>,
    platforms: Vec<&'static Platform>,
    unusable: Vec<hal::Unusable>,
    /// Hidden ones too. None is ever dropped, and leak checkers find them all here.
    _devices: Vec<&'static [Arc<dyn hal::Device>]>,
    generation: usize,
    /// Whether its driver's exit handlers are held back.
    is_held: bool,
}

impl Backend {
    pub(super) fn new(index: u32, Listing(description, role): Listing) -> Self {
        Self { index, role, description, opened: OnceLock::new(), gate: Gate::new() }
    }

    /// Its name in `ONEAPI_DEVICE_SELECTOR`.
    pub fn name(&self) -> &'static str {
        self.description.names[0]
    }

    /// Opens it if need be, and gives its platforms that have a device which `filter` shows.
    /// The GPUs that `served` gives are left out.
    pub(super) fn platforms(
        &'static self,
        filter: &Filter,
        served: impl FnOnce() -> Vec<&'static Device>,
    ) -> hal::Result<&'static [&'static Platform]> {
        let opened = self.opened.get().unwrap_or_else(|| {
            // This takes the loader's lock, so it stays outside the cell's, for which a library's
            // constructor may be waiting. Of threads that race here, the first to finish wins.
            platform::cores();
            let (served, (adapter, is_held)) = (served(), self.open());
            if !is_held && adapter.as_ref().is_ok_and(|adapter| adapter.compiles_late()) {
                supervisor().expect_late_handlers();
            }
            self.opened.get_or_init(|| {
                adapter.map(|adapter| self.adopt(adapter, is_held, filter, &served))
            })
        });
        let opened = opened.as_ref().map_err(Clone::clone)?;
        self.call(|| &opened.platforms[..])
            .map_err(|error| hal::Error::new(hal::ErrorKind::Unsupported, error.message()))
    }

    /// Starts the driver, and says whether all its exit handlers are held back.
    fn open(&self) -> (hal::Result<Box<dyn hal::Adapter>>, bool) {
        let hal::Backend { open, resident, library, .. } = self.description;
        if resident {
            return (open(), false);
        }
        let is_new = library.and_then(hal::library::loaded).is_none();
        let (adapter, has_held) = driver_handlers::open(|| os::as_parent_of_threads(open));
        (adapter, has_held && is_new)
    }

    fn adopt(
        &'static self,
        adapter: Box<dyn hal::Adapter>,
        is_held: bool,
        filter: &Filter,
        served: &[&Device],
    ) -> Opened {
        let (mut platforms, mut all_devices) = (Vec::new(), Vec::new());
        let mut indices = 0..;
        for (info, devices) in adapter.platforms() {
            let devices = &*Vec::leak(devices);
            all_devices.push(devices);
            let devices = devices.iter().zip(&mut indices);
            let shown = devices.filter(|(device, index)| {
                filter.shows(self.description.names, *index, device.info().device_type)
                    && !served.iter().any(|other| is_same_gpu(&other.info, device.info()))
            });
            let shown: Vec<_> =
                shown.map(|(device, index)| Device::new(self, index, &**device)).collect();
            if !shown.is_empty() {
                platforms.push(Platform::new(self, info, shown));
            }
        }
        let mut unusable = adapter.unusable();
        unusable.retain(|device| filter.may_show(self.description.names, device.device_type));
        if !is_held {
            self.close_at_exit();
        }
        let generation = fork::generation();
        Opened { adapter, platforms, unusable, _devices: all_devices, generation, is_held }
    }

    /// Its platforms, if it has a driver and is open.
    pub(super) fn driver_platforms(&self) -> &[&'static Platform] {
        self.opened().filter(|_| !self.description.resident).map_or(&[], |opened| &opened.platforms)
    }

    /// The devices that falx cannot use, if it is open.
    pub fn unusable(&self) -> &[hal::Unusable] {
        self.opened().map_or(&[], |opened| &opened.unusable)
    }

    /// Registers an exit handler, which runs before all that the driver has registered so far.
    pub(crate) fn close_at_exit(&'static self) {
        if !self.description.resident && !self.works_to_the_end() {
            supervisor().close_at_exit(self);
        }
    }

    /// Whether it has a driver, and that outlasts the destructors of static objects.
    pub(crate) fn works_to_the_end(&self) -> bool {
        self.opened().is_some_and(|opened| opened.is_held)
    }

    pub(crate) fn compiles_late(&self) -> bool {
        self.opened().is_some_and(|opened| opened.adapter.compiles_late())
    }

    fn opened(&self) -> Option<&Opened> {
        self.opened.get()?.as_ref().ok()
    }

    /// Calls the adapter, unless the driver may no longer be called.
    pub(crate) fn call<R>(&self, call: impl FnOnce() -> R) -> Result<R> {
        if self.description.resident {
            return Ok(call());
        }
        let name = self.name();
        let exiting = || {
            Errc::Runtime.because(format!(
            "the {name} back end has shut down, because the process is exiting; finish with its \
             devices before `main` returns, or use the CPU device"
        ))
        };
        if self.opened().is_some_and(|opened| opened.generation != fork::generation()) {
            return Err(if process::phase() >= process::Phase::Alone {
                exiting()
            } else {
                Errc::Runtime.because(format!(
                    "the {name} back end was opened before `fork`, and its driver cannot work in the \
                     child; fork before the first use of SYCL, call `exec`, or use the CPU device"
                ))
            });
        }
        let _entered = self.gate.enter(Epoch::default()).ok_or_else(exiting)?;
        Ok(driver_handlers::in_driver(call))
    }

    pub(crate) fn needs_closing(&self) -> bool {
        !self.description.resident && self.opened().is_some() && self.call(|| ()).is_ok()
    }

    /// Lets go of the driver, once the calls in progress have ended.
    pub(crate) fn close(&self) {
        if let Some(opened) = self.opened()
            && self.gate.close()
        {
            self.gate.wait_until_empty(|| true);
            driver_handlers::in_driver(|| opened.adapter.close());
        }
    }
}

/// A driver that does not tell its GPUs apart is taken to serve all of their maker's.
fn is_same_gpu(one: &hal::DeviceInfo, other: &hal::DeviceInfo) -> bool {
    let places = one.pci_address.as_ref().zip(other.pci_address.as_ref());
    let same_place = places.map(|(one, other)| one.eq_ignore_ascii_case(other));
    let same_uuid = one.uuid.zip(other.uuid).map(|(one, other)| one == other);
    [one, other].iter().all(|info| info.device_type == hal::DeviceType::Gpu)
        && one.vendor_id == other.vendor_id
        && (same_uuid == Some(true) || same_place.or(same_uuid).unwrap_or(true))
}

/// Something that an adapter made. It is leaked if the driver may no longer be called.
pub(crate) struct Owned<T: ?Sized> {
    value: ManuallyDrop<Box<T>>,
    backend: &'static Backend,
}

impl<T: ?Sized> Owned<T> {
    pub fn new(device: &Device, value: Box<T>) -> Self {
        Self { value: ManuallyDrop::new(value), backend: device.backend }
    }
}

impl<T: ?Sized> std::ops::Deref for Owned<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T: ?Sized> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: the value is not used again.
        _ = self.backend.call(|| unsafe { ManuallyDrop::drop(&mut self.value) });
    }
}
