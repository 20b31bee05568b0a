//! How the built-in selectors pick a device, and open as few back ends as they can.

use crate::device::backend::{Backend, Role};
use crate::device::error::{Errc, Result};
use crate::device::filter::Filter;
use crate::device::platform::{Status, open};
use crate::device::{Device, filter, gpus};
use falx_hal::{Aspects, DeviceType};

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
    fn score_type(self, kind: DeviceType, role: Role) -> Option<i32> {
        const TYPE_ASPECTS: u64 = 0b111;
        let aspect = 1 << kind as u32;
        let possible = self.required.0 & TYPE_ASPECTS & !aspect == 0 && self.denied.0 & aspect == 0;
        let score = match kind {
            DeviceType::Gpu => 500,
            DeviceType::Cpu => 300,
            DeviceType::Accelerator => 100,
        };
        (possible && self.device_type.is_none_or(|wanted| wanted == kind))
            .then_some(if role == Role::Preferred { score } else { score - 50 })
    }

    /// How much it likes a device, or `None` if it rejects it.
    pub fn score(self, device: &Device) -> Option<i32> {
        let aspects = device.info.aspects.0;
        let fits = self.required.0 & !aspects == 0 && self.denied.0 & aspects == 0;
        let score = self.score_type(device.info.device_type, device.backend.role);
        score.filter(|_| fits && device.check().is_ok())
    }

    /// Picks the first of the best devices, and opens only back ends that could beat those before.
    pub fn select(self) -> Result<&'static Device> {
        self.select_among(super::platform::backends(), super::platform::filter()?, gpus::vendors)
    }

    /// `system_gpus` gives the vendor of each GPU that the system shows.
    fn select_among(
        self,
        all: &'static [Backend],
        filter: &Filter,
        system_gpus: impl Fn() -> Vec<u32>,
    ) -> Result<&'static Device> {
        let mut backends: Vec<_> = all.iter().collect();
        backends.sort_by_key(|&&Backend { role, description, .. }| {
            let scores = description.device_types.iter().map(|&kind| self.score_type(kind, role));
            (role.is_slow_to_open(), std::cmp::Reverse(scores.max()))
        });

        let (mut best, mut best_score) = (None, None);
        let (mut served, mut reasons) = (Vec::new(), String::new());
        for backend in backends {
            let is_worth_its_time = || {
                !backend.role.is_slow_to_open()
                    || best.is_none()
                    || filter.naming(backend.description.names).is_some()
                    || system_gpus().iter().any(|vendor| !served.contains(vendor))
            };
            let could_win = |kind| self.score_type(kind, backend.role) > best_score;
            let status = open(backend, all, filter, &|kind| could_win(kind) && is_worth_its_time());

            let mut note = |why: String| reasons += &format!("\n  {}: {why}", backend.name());
            if let Status::Unavailable(why) = &status {
                note(why.to_string());
            }
            for device in backend.unusable() {
                note(format!("{} cannot be used: {}", device.name, device.reason));
            }
            for &device in status.platforms()?.iter().flat_map(|platform| &platform.devices) {
                if device.info.device_type == DeviceType::Gpu {
                    served.push(device.info.vendor_id);
                }
                if let Err(why) = device.check() {
                    note(why.to_string());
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

#[cfg(test)]
mod tests;
