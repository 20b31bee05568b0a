//! Environment variables that turn something on.

use crate::device::error::{Result, ensure};

/// Whether the variable is `1`.
pub fn switch(name: &str) -> Result<bool> {
    let value = std::env::var_os(name).unwrap_or_default();
    let value = value.to_string_lossy();
    ensure!(["", "0", "1"].contains(&value.trim()), Invalid, "{name} is `{value}`; use 1 or 0");
    Ok(value.trim() == "1")
}
