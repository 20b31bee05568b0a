//! `ONEAPI_DEVICE_SELECTOR`: which devices a program sees.
//!
//! Terms are `backend:device,…`, joined by `;`. Those that start with `!` hide devices and come
//! last. With no other terms, all the remaining devices are visible.

use crate::device::error::{Errc, Result};
use falx_hal::DeviceType;

/// The variable that holds the filter.
pub const VARIABLE: &str = "ONEAPI_DEVICE_SELECTOR";

/// The back ends that a term may name. Those that falx lacks match nothing.
pub(super) const BACKENDS: [&str; 9] =
    ["*", "cpu", "native_cpu", "cuda", "opencl", "offload", "vulkan", "level_zero", "hip"];

/// A parsed filter. The default shows every device.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Filter {
    shown: Vec<Term>,
    hidden: Vec<Term>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Term {
    backend: &'static str,
    devices: Devices,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Devices {
    All,
    Type(DeviceType),
    Index(u32),
    /// Sub-devices, of which there are none.
    Parts,
}

impl Filter {
    /// Reads the filter from the environment.
    pub fn from_env() -> Result<Self> {
        Self::parse(&std::env::var_os(VARIABLE).unwrap_or_default().to_string_lossy())
    }

    /// Parses a filter, in any letter case. The error names the bad term.
    pub fn parse(text: &str) -> Result<Self> {
        let mut filter = Self::default();
        for term in text.split(';').map(str::trim).filter(|term| !term.is_empty()) {
            let bad =
                |why| Errc::Invalid.because(format!("{VARIABLE} has a bad term `{term}`: {why}"));
            filter.add(&term.to_ascii_lowercase()).map_err(bad)?;
        }
        Ok(filter)
    }

    fn add(&mut self, term: &str) -> std::result::Result<(), String> {
        let (terms, term) = match term.strip_prefix('!') {
            Some(term) => (&mut self.hidden, term),
            None if self.hidden.is_empty() => (&mut self.shown, term),
            None => return Err("move it before the terms that start with `!`".into()),
        };
        let (name, devices) = term
            .split_once(':')
            .ok_or("write it as `backend:devices`, such as `cpu:*` or `cuda:0`")?;
        let backend = BACKENDS.into_iter().find(|backend| *backend == name.trim());
        let backend = backend.ok_or_else(|| {
            format!("`{name}` is not a back end; use one of {}", BACKENDS.join(", "))
        })?;
        for device in devices.split(',').map(str::trim) {
            let bad = || format!("`{device}` is not a device; use *, cpu, gpu, fpga or a number");
            terms.push(Term { backend, devices: Devices::parse(device).ok_or_else(bad)? });
        }
        Ok(())
    }

    /// The filter without the terms that show devices of any back end, unless none then remain.
    /// So it is `None` unless the user asks for the back end with these `names` by name.
    pub fn naming(&self, names: &[&str]) -> Option<Self> {
        let shown = self.shown.iter().filter(|term| names.contains(&term.backend));
        let filter = Self { shown: shown.copied().collect(), hidden: self.hidden.clone() };
        (!filter.shown.is_empty()).then_some(filter)
    }

    /// Whether device number `index` of the back end with these `names` is visible.
    pub fn shows(&self, names: &[&str], index: u32, device_type: DeviceType) -> bool {
        let matches =
            |term: &Term| term.covers(names, device_type) || term.index(names) == Some(index);
        (self.shown.is_empty() || self.shown.iter().any(matches))
            && !self.hidden.iter().any(matches)
    }

    /// Whether any device of that type could be visible, so that the back end is worth opening.
    pub fn may_show(&self, names: &[&str], device_type: DeviceType) -> bool {
        let covers = |term: &Term| term.covers(names, device_type);
        let may_match = |term: &Term| covers(term) || term.index(names).is_some();
        (self.shown.is_empty() || self.shown.iter().any(may_match))
            && !self.hidden.iter().any(covers)
    }
}

impl Term {
    fn devices_of(&self, names: &[&str]) -> Option<Devices> {
        (self.backend == "*" || names.contains(&self.backend)).then_some(self.devices)
    }

    fn covers(&self, names: &[&str], device_type: DeviceType) -> bool {
        self.devices_of(names).is_some_and(|d| d == Devices::All || d == Devices::Type(device_type))
    }

    fn index(&self, names: &[&str]) -> Option<u32> {
        if let Devices::Index(index) = self.devices_of(names)? { Some(index) } else { None }
    }
}

impl Devices {
    fn parse(text: &str) -> Option<Self> {
        let number = |text: &str| text.parse().ok().filter(|_| !text.starts_with('+'));
        let mut levels = text.split('.');
        let root = match levels.next()? {
            "*" => Self::All,
            "cpu" => Self::Type(DeviceType::Cpu),
            "gpu" => Self::Type(DeviceType::Gpu),
            "fpga" => Self::Type(DeviceType::Accelerator),
            index => Self::Index(number(index)?),
        };
        let valid = levels.clone().all(|level| level == "*" || number(level).is_some());
        match levels.count() {
            0 => Some(root),
            1 | 2 if valid => Some(Self::Parts),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::{prelude::*, test_runner::RngSeed};

    const DEVICES: [(&str, &[&str], u32, DeviceType); 3] = [
        ("cpu", &["cpu", "native_cpu"], 0, DeviceType::Cpu),
        ("gpu0", &["cuda"], 0, DeviceType::Gpu),
        ("gpu1", &["cuda"], 1, DeviceType::Gpu),
    ];

    fn visible(text: &str) -> String {
        let filter = Filter::parse(text).unwrap();
        let shown =
            DEVICES.iter().filter(|(_, names, index, kind)| filter.shows(names, *index, *kind));
        shown.map(|device| device.0).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn terms_show_and_hide_devices() {
        for (text, expected) in [
            ("", "cpu gpu0 gpu1"),
            ("*:*", "cpu gpu0 gpu1"),
            (" Native_CPU:* ", "cpu"),
            ("*:gpu", "gpu0 gpu1"),
            ("cuda:1;cpu:cpu;", "cpu gpu1"),
            ("cuda:0,1", "gpu0 gpu1"),
            ("*:0", "cpu gpu0"),
            ("!cuda:0", "cpu gpu1"),
            ("cuda:*;!*:gpu", ""),
            ("level_zero:*;hip:0;cuda:0.*;*:*.*.1;*:fpga", ""),
        ] {
            assert_eq!(visible(text), expected, "for `{text}`");
        }
    }

    #[test]
    fn an_error_names_the_bad_term() {
        for term in
            ["cuda", "cdua:*", "cuda:", "cuda:-1", "cuda:0:1", ":*", "*:0.x", "*:0.0.0.0", "!"]
        {
            let error = Filter::parse(&format!("cpu:*;{term}")).unwrap_err();
            assert!(error.message().contains(&format!("`{term}`")), "{error}");
        }
        assert!(Filter::parse("!cuda:*;cpu:*").unwrap_err().message().contains("`cpu:*`"));
    }

    #[test]
    fn a_back_end_that_is_ruled_out_need_not_be_opened() {
        for text in ["cpu:*", "*:cpu", "!cuda:*", "*:*;!*:gpu"] {
            assert!(!Filter::parse(text).unwrap().may_show(&["cuda"], DeviceType::Gpu), "{text}");
        }
    }

    #[test]
    fn only_a_term_with_its_name_asks_for_a_back_end() {
        let naming = |text| Filter::parse(text).unwrap().naming(&["offload"]);
        for text in ["", "*:*", "*:gpu;cuda:0", "!offload:1"] {
            assert_eq!(naming(text), None, "{text}");
        }
        assert_eq!(naming("*:gpu;Offload:1;!*:cpu"), Filter::parse("offload:1;!*:cpu").ok());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn a_visible_device_is_never_in_a_back_end_that_stays_closed(
            text in r"((\*|cpu|cuda):(\*|cpu|gpu|0|1);){0,2}(!(\*|cpu|cuda):(\*|cpu|gpu|0|1);){0,2}"
        ) {
            let filter = Filter::parse(&text).unwrap();
            for (_, names, index, kind) in DEVICES {
                prop_assert!(!filter.shows(names, index, kind) || filter.may_show(names, kind));
            }
        }
    }
}
