//! No value of `ONEAPI_DEVICE_SELECTOR` makes its parser panic. Letter case never matters, an error
//! names a term of the value, and a device is never shown in a back end that stays closed.

#![no_main]

use falx_core::platform::filter::Filter;
use falx_hal::DeviceType;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let parsed = Filter::parse(text);
    assert_eq!(parsed.as_ref().ok(), Filter::parse(&text.to_ascii_uppercase()).as_ref().ok());
    match parsed {
        Ok(filter) => {
            for (name, kind) in [("cpu", DeviceType::Cpu), ("cuda", DeviceType::Gpu)] {
                let is_shown = (0..3).any(|index| filter.shows(&[name], index, kind));
                assert!(!is_shown || filter.may_show(&[name], kind));
            }
        }
        Err(error) => {
            let is_named = |term: &str| error.message().contains(&format!("`{}`", term.trim()));
            assert!(text.split(';').any(is_named), "{error}");
        }
    }
});
