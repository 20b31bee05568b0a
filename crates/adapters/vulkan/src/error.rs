//! Vulkan's errors, in the core's terms.

use ash::vk;
use falx_hal::{Error, ErrorKind, Result};

/// The outcome of a call to the driver.
pub trait Call<T> {
    /// Names the function in its error.
    fn of(self, function: &str) -> Result<T>;
}

impl<T> Call<T> for std::result::Result<T, vk::Result> {
    fn of(self, function: &str) -> Result<T> {
        self.map_err(|code| {
            let (kind, why) = match code {
                vk::Result::ERROR_OUT_OF_HOST_MEMORY | vk::Result::ERROR_MEMORY_MAP_FAILED => {
                    (ErrorKind::OutOfMemory, "the host is out of memory".into())
                }
                vk::Result::ERROR_OUT_OF_DEVICE_MEMORY | vk::Result::ERROR_TOO_MANY_OBJECTS => {
                    (ErrorKind::OutOfMemory, "the device is out of memory".into())
                }
                vk::Result::ERROR_DEVICE_LOST => (
                    ErrorKind::Lost,
                    "the device is lost. A kernel has used an invalid address, or has run for longer \
                     than the system allows"
                        .into(),
                ),
                _ => (ErrorKind::Other, code.to_string()),
            };
            Error::new(kind, format!("{function} failed ({}): {why}", code.as_raw()))
        })
    }
}
