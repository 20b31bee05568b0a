//! The choices that the compiler has for a kernel, among which the runtime may pick by measuring.
//!
//! A choice changes speed alone: the kernel gives the same bits with each of its values.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Values for choices, by name. The compiler ignores a name or a value that it does not offer.
pub type Settings = BTreeMap<String, u32>;

/// A choice that the compiler has made.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Choice {
    /// What is chosen, such as `lanes`.
    pub name: String,
    /// The value that the code has.
    pub taken: u32,
    /// The others that it could have, the most promising first.
    pub others: Vec<u32>,
}

impl Choice {
    /// Whether its values cannot be compared on parts of one launch on the CPU. An order changes which work
    /// a part stands for, and atomics that are not deferred are slow only when other threads make them too.
    pub fn needs_whole_launch(&self) -> bool {
        self.name.ends_with("-order") || self.name == "defer"
    }
}

/// Text that is no list of settings.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not a choice with a number, such as `lanes=8`")]
pub struct SettingsError(String);

/// Reads a list such as `lanes=8,jam=2`, in any letter case.
pub fn parse(text: &str) -> Result<Settings, SettingsError> {
    let setting = |term: &str| {
        let (name, value) = term.split_once('=')?;
        let name = Some(name.trim()).filter(|name| !name.is_empty())?;
        Some((name.to_ascii_lowercase(), value.trim().parse().ok()?))
    };
    text.split(',').map(|term| setting(term).ok_or_else(|| SettingsError(term.into()))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_are_read_in_any_case_and_a_bad_term_is_named() {
        assert_eq!(parse("Lanes=8, jam = 2"), Ok([("lanes".into(), 8), ("jam".into(), 2)].into()));
        for bad in ["", "lanes", "=8", "lanes=-1", "lanes=many"] {
            assert_eq!(parse(&format!("jam=2,{bad}")), Err(SettingsError(bad.into())));
        }
    }
}
