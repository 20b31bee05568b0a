//! Back ends, platforms and devices, and how a selector picks among them.

use super::backend::{Backend, Listing, Role};
use super::supervisor::{self, Supervisor, supervisor};
use super::{Device, context::Context, error::Result, filter::Filter, info};
use falx_hal::{self as hal, DeviceType};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

static BACKENDS: OnceLock<Vec<Backend>> = OnceLock::new();

/// Notes which back ends there are, without opening any. Only the first call counts.
pub(crate) fn install(backends: &[impl Into<Listing> + Copy], runtime: &'static dyn Supervisor) {
    supervisor::INSTALLED.get_or_init(|| runtime);
    BACKENDS.get_or_init(|| {
        (0..).zip(backends).map(|(i, &backend)| Backend::new(i, backend.into())).collect()
    });
}

/// How many cores the process has. The first call, as a back end opens, may take the loader's lock.
pub(crate) fn cores() -> usize {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    if COUNT.load(Ordering::Relaxed) == 0 {
        COUNT.store(hal::cores::count(), Ordering::Relaxed);
    }
    COUNT.load(Ordering::Relaxed)
}

pub(crate) fn backends() -> &'static [Backend] {
    BACKENDS.get().map_or(&[], Vec::as_slice)
}

/// The other devices of the back ends whose drivers are open.
pub(crate) fn open_devices_beside(device: &Device) -> impl Iterator<Item = &'static Device> {
    let platforms = backends().iter().flat_map(Backend::driver_platforms);
    platforms.flat_map(|platform| &platform.devices).copied().filter(move |&other| other != device)
}

pub(super) fn filter() -> Result<&'static Filter> {
    static FILTER: OnceLock<Filter> = OnceLock::new();
    match FILTER.get() {
        Some(filter) => Ok(filter),
        None => {
            supervisor().configure()?;
            // Only the host runs checks, so it is the one device, whatever the selector says.
            let filter =
                if supervisor().checks_kernels() { Filter::parse("") } else { Filter::from_env() };
            filter.map(|filter| FILTER.get_or_init(|| filter))
        }
    }
}

/// A group of devices that can share a context.
pub struct Platform {
    /// Its back end.
    pub backend: &'static Backend,
    /// What it is.
    pub info: hal::PlatformInfo,
    /// Its visible devices; at least one.
    pub devices: Vec<&'static Device>,
    default_context: Arc<Context>,
    pub(super) answers: info::Answers,
}

impl Platform {
    pub(super) fn new(
        backend: &'static Backend,
        info: hal::PlatformInfo,
        devices: Vec<&'static Device>,
    ) -> &'static Self {
        let default_context = Context::of_one_platform(devices.clone(), None, None);
        let answers = info::Answers::default();
        let platform =
            &*Box::leak(Box::new(Self { backend, info, devices, default_context, answers }));
        platform.devices.iter().for_each(|device| _ = device.platform.set(platform));
        platform
    }

    /// The context of queues that are given none.
    pub fn default_context(&self) -> &Arc<Context> {
        &self.default_context
    }
}

/// What became of one back end.
pub enum Status {
    /// `ONEAPI_DEVICE_SELECTOR` rules it out, or does not opt in to it, so it was not opened.
    RuledOut,
    /// It does not work, for this reason.
    Unavailable(hal::Error),
    /// It is open, and these platforms have visible devices.
    Open(&'static [&'static Platform]),
}

/// Opens one of `all` the back ends, if the filter could show a device of a `wanted` type in it.
pub(super) fn open(
    backend: &'static Backend,
    all: &'static [Backend],
    filter: &Filter,
    wanted: &dyn Fn(DeviceType) -> bool,
) -> Status {
    let hal::Backend { names, device_types, resident, .. } = backend.description;
    if supervisor().checks_kernels() && !resident {
        return Status::RuledOut;
    }
    let named = filter.naming(names);
    let filter = match (backend.role, &named) {
        (Role::OptIn, None) => return Status::RuledOut,
        (Role::OptIn, Some(named)) => named,
        _ => filter,
    };
    if !device_types.iter().any(|&kind| wanted(kind) && filter.may_show(names, kind)) {
        return Status::RuledOut;
    }
    let yields = backend.role == Role::LastResort && named.is_none();
    // Such a program has kernels for other devices.
    if yields && !supervisor().has_code_for(names[0]) {
        let why = format!(
            "its kernels need falx-jit, which is not there, or -fsycl-targets={}",
            names[0]
        );
        return Status::Unavailable(hal::Error::new(hal::ErrorKind::Unsupported, why));
    }
    let served = || {
        let others = all.iter().filter(|other| yields && other.role != Role::LastResort);
        let is_gpu = &|kind| kind == DeviceType::Gpu;
        let platforms =
            others.filter_map(|other| open(other, all, filter, is_gpu).platforms().ok());
        platforms.flatten().flat_map(|platform| platform.devices.clone()).collect()
    };
    backend.platforms(filter, served).map_or_else(Status::Unavailable, Status::Open)
}

impl Status {
    /// A missing driver is no error, but a bad setting is.
    pub(super) fn platforms(&self) -> Result<&'static [&'static Platform]> {
        match self {
            Self::Open(platforms) => Ok(platforms),
            Self::Unavailable(error) if error.kind == hal::ErrorKind::Invalid => {
                Err(error.clone().into())
            }
            _ => Ok(&[]),
        }
    }
}

impl Backend {
    /// Opens it, and gives its visible devices, or says why it does not work.
    pub(crate) fn devices(&'static self) -> Result<Vec<&'static Device>> {
        match open(self, backends(), filter()?, &|_| true) {
            Status::Unavailable(error) => Err(error.into()),
            status => Ok(status.platforms()?.iter().flat_map(|p| p.devices.clone()).collect()),
        }
    }
}

/// Opens every back end that the filter allows, and says what became of each.
pub fn survey() -> Result<Vec<(&'static Backend, Status)>> {
    let filter = filter()?;
    Ok(backends()
        .iter()
        .map(|backend| (backend, open(backend, backends(), filter, &|_| true)))
        .collect())
}

/// The platforms that have a visible device.
pub fn all() -> Result<Vec<&'static Platform>> {
    let mut platforms = Vec::new();
    for (_, status) in survey()? {
        platforms.extend(status.platforms()?);
    }
    Ok(platforms)
}

/// The visible devices of a `wanted` type.
pub fn devices(wanted: impl Fn(DeviceType) -> bool) -> Result<Vec<&'static Device>> {
    let mut devices = Vec::new();
    for backend in backends() {
        let platforms = open(backend, backends(), filter()?, &wanted).platforms()?;
        let all = platforms.iter().flat_map(|platform| &platform.devices);
        devices.extend(all.filter(|device| wanted(device.info.device_type)));
    }
    Ok(devices)
}
