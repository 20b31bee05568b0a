//! Contexts.

use crate::device::Device;
use crate::device::error::{Result, ensure};
use crate::device::info::Answer;
use crate::device::module::Object;
use crate::device::native::AdoptedContext;
use std::sync::Arc;

/// Some devices of one platform. Their memory and programs are the devices' own, so a context only
/// gives allocations an owner and errors a handler.
pub struct Context {
    devices: Vec<&'static Device>,
    handler: Option<Object>,
    /// The native context that it was made from.
    pub(crate) adopted: Option<AdoptedContext>,
}

impl Context {
    /// Makes a context, with an asynchronous handler if one is given.
    pub fn new(devices: &[&'static Device], handler: Option<Object>) -> Result<Arc<Self>> {
        ensure!(!devices.is_empty(), Invalid, "a context needs at least one device");
        let mut distinct = Vec::new();
        for &device in devices {
            ensure!(
                std::ptr::eq(device.platform(), devices[0].platform()),
                Invalid,
                "{} and {} are on different platforms; give each a context of its own",
                devices[0].info.name,
                device.info.name
            );
            if !distinct.contains(&device) {
                distinct.push(device);
            }
        }
        Ok(Self::of_one_platform(distinct, handler, None))
    }

    pub(crate) fn of_one_platform(
        devices: Vec<&'static Device>,
        handler: Option<Object>,
        adopted: Option<AdoptedContext>,
    ) -> Arc<Self> {
        Arc::new(Self { devices, handler, adopted })
    }

    /// Its devices; at least one.
    pub fn devices(&self) -> &[&'static Device] {
        &self.devices
    }

    /// Answers `info::context::KEY` for the capabilities of atomics: those of its poorest device.
    /// A device that has an order or a scope has all the weaker ones.
    pub fn query(&self, key: &str) -> Result<&'static Answer> {
        ensure!(key.starts_with("atomic_"), Invalid, "there is no `info::context::{key}`");
        let answers = self.devices.iter().map(|device| device.query(key));
        let poorest =
            answers.collect::<Result<Vec<_>>>()?.into_iter().min_by_key(|own| own.numbers.len());
        Ok(poorest.expect("a context has a device"))
    }

    pub(crate) fn handler(&self) -> Option<&Object> {
        self.handler.as_ref()
    }

    /// The device that does the work of `device` in this context.
    pub fn working_device(&self, device: &'static Device) -> Result<&'static Device> {
        self.check_has(device)?;
        self.adopted.as_ref().map_or(Ok(device), |adopted| adopted.twin_of(device.root()))
    }

    /// Whether a queue of `other` may use a buffer that is bound to this context.
    ///
    /// The binding is the program's promise, for which the specification defines no error, and a
    /// buffer works anywhere. So it is refused only where the program contradicts itself, by naming
    /// another context or platform for the queue. A queue that was given no context has named
    /// none, and the conformance suite gives bound buffers to such queues.
    pub(crate) fn admits(&self, other: &Arc<Self>) -> bool {
        let default = self.devices[0].platform().default_context();
        std::ptr::eq(self, &**other) || Arc::ptr_eq(other, default)
    }

    pub(crate) fn check_has(&self, device: &'static Device) -> Result<()> {
        let name = &device.info.name;
        ensure!(self.devices.contains(&device.root()), Invalid, "the context does not hold {name}");
        Ok(())
    }
}
