//! Back ends, platforms and devices, and how a selector picks among them.

mod backend;
mod device;
pub mod filter;
mod info;

pub use backend::Backend;
pub(crate) use backend::Owned;
pub use device::Device;
pub(crate) use device::{Allocation, First, MIN_ALIGN};
pub use info::Answer;

use crate::{Context, Errc, Result, lifecycle};
use falx_hal::{self as hal, Aspects, DeviceType};
use filter::Filter;
use std::sync::{Arc, OnceLock};

static BACKENDS: OnceLock<Vec<Backend>> = OnceLock::new();

/// Tells the runtime which back ends there are, without opening any. Only the first call counts.
pub fn install(backends: &[hal::Backend]) {
    lifecycle::start();
    BACKENDS.get_or_init(|| {
        (0..).zip(backends).map(|(i, backend)| Backend::new(i, *backend)).collect()
    });
}

pub(crate) fn backends() -> &'static [Backend] {
    BACKENDS.get().map_or(&[], Vec::as_slice)
}

fn filter() -> Result<&'static Filter> {
    static FILTER: OnceLock<Filter> = OnceLock::new();
    match FILTER.get() {
        Some(filter) => Ok(filter),
        None => Filter::from_env().map(|filter| FILTER.get_or_init(|| filter)),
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
    answers: info::Answers,
}

impl Platform {
    fn new(
        backend: &'static Backend,
        info: hal::PlatformInfo,
        devices: Vec<&'static Device>,
    ) -> &'static Self {
        let default_context = Context::of_one_platform(devices.clone(), None);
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
    /// `ONEAPI_DEVICE_SELECTOR` rules it out, so it was not opened.
    RuledOut,
    /// It does not work, for this reason.
    Unavailable(hal::Error),
    /// It is open, and these platforms have visible devices.
    Open(&'static [&'static Platform]),
}

/// Opens a back end, if the filter could show a device of a `wanted` type in it.
fn open(backend: &'static Backend, filter: &Filter, wanted: impl Fn(DeviceType) -> bool) -> Status {
    let hal::Backend { names, device_types, .. } = backend.description;
    if !device_types.iter().any(|&kind| wanted(kind) && filter.may_show(names, kind)) {
        return Status::RuledOut;
    }
    backend.platforms(filter).map_or_else(Status::Unavailable, Status::Open)
}

impl Status {
    /// A missing driver is no error, but a bad setting is.
    fn platforms(&self) -> Result<&'static [&'static Platform]> {
        match self {
            Self::Open(platforms) => Ok(platforms),
            Self::Unavailable(error) if error.kind == hal::ErrorKind::Invalid => {
                Err(error.clone().into())
            }
            _ => Ok(&[]),
        }
    }
}

/// Opens every back end that the filter allows, and says what became of each.
pub fn survey() -> Result<Vec<(&'static Backend, Status)>> {
    let filter = filter()?;
    Ok(backends().iter().map(|backend| (backend, open(backend, filter, |_| true))).collect())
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
        let platforms = open(backend, filter()?, &wanted).platforms()?;
        let all = platforms.iter().flat_map(|platform| &platform.devices);
        devices.extend(all.filter(|device| wanted(device.info.device_type)));
    }
    Ok(devices)
}

/// A built-in device selector.
#[derive(Clone, Copy, Debug, Default)]
pub struct Selector {
    /// The only type of device that will do.
    pub device_type: Option<DeviceType>,
    /// Aspects that the device must have.
    pub required: Aspects,
    /// Aspects that it must not have.
    pub denied: Aspects,
}

impl Selector {
    fn score_type(self, kind: DeviceType) -> Option<i32> {
        const TYPE_ASPECTS: u64 = 0b111;
        let aspect = 1 << kind as u32;
        let possible = self.required.0 & TYPE_ASPECTS & !aspect == 0 && self.denied.0 & aspect == 0;
        (possible && self.device_type.is_none_or(|wanted| wanted == kind)).then_some(match kind {
            DeviceType::Gpu => 500,
            DeviceType::Cpu => 300,
            DeviceType::Accelerator => 100,
        })
    }

    /// How much it likes a device, or `None` if it rejects it.
    pub fn score(self, device: &Device) -> Option<i32> {
        let aspects = device.info.aspects.0;
        let fits = self.required.0 & !aspects == 0 && self.denied.0 & aspects == 0;
        self.score_type(device.info.device_type).filter(|_| fits && device.check().is_ok())
    }

    /// Picks the first of the best devices, and opens only back ends that could beat those before.
    pub fn select(self) -> Result<&'static Device> {
        let filter = filter()?;
        let mut backends: Vec<_> = backends().iter().collect();
        backends.sort_by_key(|backend| {
            let scores = backend.description.device_types.iter().map(|&kind| self.score_type(kind));
            std::cmp::Reverse(scores.max())
        });

        let (mut best, mut best_score, mut reasons) = (None, None, String::new());
        for backend in backends {
            let status = open(backend, filter, |kind| self.score_type(kind) > best_score);
            if let Status::Unavailable(why) = &status {
                reasons += &format!("\n  {}: {why}", backend.name());
            }
            for &device in status.platforms()?.iter().flat_map(|platform| &platform.devices) {
                if let Err(why) = device.check() {
                    reasons += &format!("\n  {}: {why}", backend.name());
                } else if self.score(device) > best_score {
                    (best, best_score) = (Some(device), self.score(device));
                }
            }
        }
        best.ok_or_else(|| {
            if let Some(value) = std::env::var_os(filter::VARIABLE) {
                reasons += &format!("\n  {} is `{}`", filter::VARIABLE, value.display());
            }
            let kind =
                self.device_type.map_or(String::new(), |kind| format!("{kind:?} ").to_lowercase());
            Errc::Runtime.because(format!(
                "no {kind}device matches the selector{reasons}\n\
                 help: `falx ls` lists the devices, and `falx doctor` says what is missing"
            ))
        })
    }
}
