//! A device's primary context, through which every call on that device goes.

use crate::driver::Driver;
use crate::sys::{self, Api, Failure};
use falx_hal::{Error, ErrorKind, Result};
use std::{ffi::c_int, sync::OnceLock};

pub struct Context {
    pub driver: &'static Driver,
    /// The driver's handle of the device.
    pub device: c_int,
    handle: OnceLock<sys::Context>,
    /// The error that poisoned the context.
    lost: OnceLock<Error>,
}

impl Context {
    /// Does no work: making a context takes a tenth of a second, so that waits for the first call.
    pub fn new(driver: &'static Driver, device: c_int) -> Self {
        Self { driver, device, handle: OnceLock::new(), lost: OnceLock::new() }
    }

    /// Makes driver calls with this context current, and then gives the thread its own back. Once
    /// the context is poisoned, it repeats the error that did it.
    pub fn call<T>(
        &self,
        calls: impl FnOnce(&Api) -> std::result::Result<T, Failure>,
    ) -> Result<T> {
        if let Some(error) = self.lost.get() {
            return Err(error.clone());
        }
        let api = &self.driver.api;
        let outcome = self.handle().and_then(|mut handle| {
            // SAFETY: the context is retained for good.
            unsafe { api.cuCtxPushCurrent_v2(handle) }?;
            let outcome = calls(api);
            // SAFETY: the pointer is to a local. If this fails, so does the next call.
            let _ = unsafe { api.cuCtxPopCurrent_v2(&mut handle) };
            outcome
        });
        outcome.map_err(|failure| match self.driver.explain(failure) {
            error if error.kind == ErrorKind::Lost => self.lost.get_or_init(|| error).clone(),
            error => error,
        })
    }

    pub fn handle(&self) -> std::result::Result<sys::Context, Failure> {
        if let Some(&handle) = self.handle.get() {
            return Ok(handle);
        }
        let mut handle = sys::Context::default();
        // SAFETY: the pointer is to a local. Threads that race here all get the same context.
        unsafe { self.driver.api.cuDevicePrimaryCtxRetain(&mut handle, self.device) }?;
        Ok(*self.handle.get_or_init(|| handle))
    }
}
