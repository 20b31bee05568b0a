//! What `FALX_TUNE` asks for.

use crate::device::error::{Errc, Result};
use falx_image::jit::Specialisation;
use falx_image::tuning::{self, Settings};
use std::sync::OnceLock;

/// Who makes the compiler's choices.
#[derive(Debug, PartialEq)]
pub(crate) enum Mode {
    /// The clock.
    Measure,
    /// The compiler, but for these.
    Fixed(Settings),
    /// Chance, anew for each part of each launch. A kernel's first launch compiles every candidate.
    Shuffle,
}

static CURRENT: OnceLock<Mode> = OnceLock::new();

impl Mode {
    /// Reads the variable, before there is any device.
    pub fn configure() -> Result<()> {
        let mode =
            Self::parse(&std::env::var_os("FALX_TUNE").unwrap_or_default().to_string_lossy())?;
        CURRENT.get_or_init(|| mode);
        Ok(())
    }

    fn parse(text: &str) -> Result<Self> {
        Ok(match &*text.trim().to_ascii_lowercase() {
            "" | "1" | "on" => Self::Measure,
            "0" | "off" => Self::Fixed(Settings::new()),
            "shuffle" => Self::Shuffle,
            list => Self::Fixed(tuning::parse(list).map_err(|_| {
                Errc::Invalid.because(format!(
                    "FALX_TUNE is `{text}`; use on, off, shuffle, or choices such as lanes=8,jam=2"
                ))
            })?),
        })
    }

    pub fn current() -> &'static Self {
        CURRENT.get().unwrap_or(&Self::Measure)
    }

    /// What to ask the compiler for, given what some launches have in common.
    pub fn force(&self, specialisation: &Option<Specialisation>) -> Option<Specialisation> {
        match self {
            Self::Fixed(settings) if !settings.is_empty() => Some(Specialisation {
                settings: settings.clone(),
                ..specialisation.clone().unwrap_or_default()
            }),
            _ => specialisation.clone(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mode_is_read_in_any_case_and_anything_else_names_the_variable() {
        assert_eq!(Mode::parse(" OFF").unwrap(), Mode::Fixed(Settings::new()));
        assert_eq!(Mode::parse("Lanes=8").unwrap(), Mode::Fixed([("lanes".into(), 8)].into()));
        assert!(Mode::parse("fast").unwrap_err().message().starts_with("FALX_TUNE is `fast`"));
    }
}
