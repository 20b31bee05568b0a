//! The language of `ext::oneapi::filter_selector`.
//!
//! Filters are joined by commas. Each is `backend:type:number`, in which any part may be left out.
//! The number counts the devices that fit the other parts.

use crate::device::Device;
use crate::device::error::{Errc, Result};
use crate::device::filter::BACKENDS;
use falx_hal::DeviceType;

/// A parsed list of filters.
#[derive(Debug, PartialEq, Eq)]
pub struct FilterSelector(Vec<Term>);

#[derive(Debug, Default, PartialEq, Eq)]
struct Term {
    backend: Option<&'static str>,
    device_type: Option<DeviceType>,
    number: Option<usize>,
}

impl Term {
    fn parse(text: &str) -> Option<Self> {
        let mut term = Self::default();
        for part in text.split(':').map(str::trim) {
            let is_repeated = match part {
                // There is no host device, and no back end has this name.
                "host" => term.backend.replace("host").is_some_and(|other| other != "host"),
                "cpu" => term.device_type.replace(DeviceType::Cpu).is_some(),
                "gpu" => term.device_type.replace(DeviceType::Gpu).is_some(),
                "accelerator" => term.device_type.replace(DeviceType::Accelerator).is_some(),
                _ => match BACKENDS.into_iter().find(|&name| name == part && name != "*") {
                    Some(name) => term.backend.replace(name).is_some(),
                    None => term.number.replace(part.parse().ok()?).is_some(),
                },
            };
            if is_repeated {
                return None;
            }
        }
        Some(term)
    }

    fn admits(&self, device: &Device) -> bool {
        self.backend.is_none_or(|name| device.backend.description.names.contains(&name))
            && self.device_type.is_none_or(|kind| kind == device.info.device_type)
    }
}

impl FilterSelector {
    /// Parses filters, in any letter case. The error names the bad one.
    pub fn parse(text: &str) -> Result<Self> {
        let term = |term: &str| {
            Term::parse(&term.to_ascii_lowercase()).ok_or_else(|| {
                Errc::Runtime.because(format!(
                    "`{term}` is not a device filter; give a back end, a type of device or a \
                     number, or several as in `cuda:gpu:0`"
                ))
            })
        };
        text.split(',').map(term).collect::<Result<_>>().map(Self)
    }

    /// Whether any of the filters picks `device`.
    pub fn picks(&self, device: &Device) -> Result<bool> {
        let all = super::platform::devices(|_| true)?;
        Ok(self.0.iter().any(|term| match term.number {
            Some(number) => all.iter().filter(|own| term.admits(own)).nth(number) == Some(&device),
            None => term.admits(device),
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_part_may_be_left_out() {
        let term = |backend, device_type, number| Term { backend, device_type, number };
        let expected = vec![
            term(Some("cuda"), Some(DeviceType::Gpu), Some(1)),
            term(None, Some(DeviceType::Cpu), None),
            term(None, None, Some(0)),
            term(Some("host"), None, None),
        ];
        assert_eq!(FilterSelector::parse("CUDA:gpu:1, cpu,0,host").unwrap().0, expected);
    }

    #[test]
    fn an_error_names_the_bad_filter() {
        for filter in ["", "cdua", "gpu:cpu", "cuda:opencl", "0:1", "gpu:", "-1", "*"] {
            let error = FilterSelector::parse(&format!("gpu,{filter}")).unwrap_err();
            assert!(error.message().starts_with(&format!("`{filter}`")), "{error}");
        }
    }
}
