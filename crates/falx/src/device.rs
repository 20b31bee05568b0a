//! Devices, and how one is picked.

use crate::kernel::image;
use crate::{Error, ErrorKind, Result, Usm};
use falx_core::platform::{self, Selector};
use falx_hal::{Aspect, DeviceType};
use falx_image::{Target, nvptx};
use std::{fmt, hash};

/// Something that runs kernels.
///
/// Under plain cargo the CPU is the only one. `ONEAPI_DEVICE_SELECTOR` hides devices, as in
/// `cuda:0` or `opencl:*`.
///
/// ```
/// # use falx::*;
/// let device = Device::gpu().or_else(|_| Device::best())?;
/// println!("running on {device}");
/// assert_eq!(Queue::on(device)?.device(), device);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, PartialEq)]
pub struct Device(pub(crate) &'static platform::Device);

/// What sort of processor a [`Device`] is.
///
/// ```
/// # use falx::*;
/// assert_eq!(Device::cpu()?.kind(), DeviceKind::Cpu);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DeviceKind {
    /// A processor like the host's.
    Cpu,
    /// A graphics processor.
    Gpu,
    /// Any other.
    Accelerator,
}

/// Defines queries, each with what holds for the CPU as its example.
macro_rules! queries {
    ($(#[doc = $doc:literal] $example:literal; $method:item)*) => {$(
        #[doc = $doc]
        ///
        /// ```
        /// # use falx::*;
        /// let cpu = Device::cpu()?;
        #[doc = concat!("assert!(", $example, ");")]
        /// # Ok::<(), Error>(())
        /// ```
        $method
    )*};
}

impl Device {
    /// Every device.
    ///
    /// ```
    /// # use falx::*;
    /// assert!(Device::all()?.contains(&Device::best()?));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn all() -> Result<Vec<Self>> {
        start();
        Ok(platform::devices(|_| true)?.into_iter().map(Self).collect())
    }

    /// A GPU if there is one, and otherwise the CPU.
    ///
    /// ```
    /// # use falx::*;
    /// assert_eq!(Device::best()?, Queue::new()?.device());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn best() -> Result<Self> {
        Self::of_type(None)
    }

    /// The CPU.
    ///
    /// ```
    /// # use falx::*;
    /// assert_eq!(Device::cpu()?.backend(), "cpu");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn cpu() -> Result<Self> {
        Self::of_type(Some(DeviceType::Cpu))
    }

    /// The first GPU.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::NoDevice`] if there is none, or if the program was built by plain cargo.
    ///
    /// ```
    /// # use falx::*;
    /// assert!(Device::gpu().unwrap_err().to_string().contains("cargo falx run"));
    /// ```
    pub fn gpu() -> Result<Self> {
        Self::of_type(Some(DeviceType::Gpu))
    }

    /// The first of the devices with the highest score. `None` rules a device out.
    ///
    /// ```
    /// # use falx::*;
    /// let roomiest = Device::select(|device| device.has_f64().then(|| device.memory_bytes()))?;
    /// assert!(roomiest.has_f64());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn select<S: Ord>(mut score: impl FnMut(Self) -> Option<S>) -> Result<Self> {
        let scored = Self::all()?.into_iter().filter_map(|device| Some((score(device)?, device)));
        let best = scored.min_by(|a, b| b.0.cmp(&a.0));
        best.map(|(_, device)| device).ok_or_else(|| no_device("no device matches the selector"))
    }

    fn of_type(device_type: Option<DeviceType>) -> Result<Self> {
        start();
        let selected = Selector { device_type, ..Selector::default() }.select();
        selected.map(Self).map_err(|error| match error.code() {
            falx_core::Errc::Invalid => error.into(),
            _ => no_device(error.message()),
        })
    }

    queries! {
        /// Its name.
        "!cpu.name().is_empty()";
        pub fn name(self) -> &'static str {
            &self.0.info.name
        }

        /// Who makes it.
        "!cpu.vendor().is_empty()";
        pub fn vendor(self) -> &'static str {
            &self.0.info.vendor
        }

        /// Its back end, as `ONEAPI_DEVICE_SELECTOR` names it.
        "cpu.backend() == \"cpu\"";
        pub fn backend(self) -> &'static str {
            self.0.backend.name()
        }

        /// What sort of processor it is.
        "cpu.kind() == DeviceKind::Cpu";
        pub fn kind(self) -> DeviceKind {
            match self.0.info.device_type {
                DeviceType::Cpu => DeviceKind::Cpu,
                DeviceType::Gpu => DeviceKind::Gpu,
                DeviceType::Accelerator => DeviceKind::Accelerator,
            }
        }

        /// How many threads, or multiprocessors, it runs at once.
        "cpu.compute_units() >= 1";
        pub fn compute_units(self) -> usize {
            self.0.info.compute_units as usize
        }

        /// The size of its memory.
        "cpu.memory_bytes() > 1 << 20";
        pub fn memory_bytes(self) -> u64 {
            self.0.info.global_memory_bytes
        }

        /// The most local memory that a work-group can have.
        "cpu.local_memory_bytes() >= 64 << 10";
        pub fn local_memory_bytes(self) -> usize {
            self.0.info.local_memory_bytes as usize
        }

        /// The most work-items that a work-group can have.
        "cpu.max_group_size() >= 1024";
        pub fn max_group_size(self) -> usize {
            self.0.info.max_group_items as usize
        }

        /// The size of its sub-groups, unless that is chosen for each kernel, as it is on the CPU.
        "cpu.sub_group_size().is_none()";
        pub fn sub_group_size(self) -> Option<usize> {
            match self.0.info.target {
                Target::Nvptx { .. } => Some(nvptx::WARP as usize),
                Target::Spirv(spirv) => Some(spirv.sub_group_size as usize),
                Target::Vulkan(vulkan) => Some(vulkan.sub_group_size as usize),
                _ => None,
            }
        }

        /// Whether its kernels can compute with `f64`.
        "cpu.has_f64()";
        pub fn has_f64(self) -> bool {
            self.0.info.aspects.has(Aspect::Fp64)
        }

        /// Whether its kernels can use atomics of 64 bits.
        "cpu.has_atomic64()";
        pub fn has_atomic64(self) -> bool {
            self.0.info.aspects.has(Aspect::Atomic64)
        }

        /// Whether it has this kind of unified shared memory.
        "cpu.has_usm(Usm::Shared)";
        pub fn has_usm(self, kind: Usm) -> bool {
            self.0.info.aspects.has(match kind {
                Usm::Device => Aspect::UsmDeviceAllocations,
                Usm::Host => Aspect::UsmHostAllocations,
                Usm::Shared => Aspect::UsmSharedAllocations,
            })
        }
    }
}

fn no_device(message: &str) -> Error {
    ErrorKind::NoDevice.because(match image::embedded() {
        Some(_) => message.to_owned(),
        None => format!(
            "{}\nhelp: under plain cargo, kernels run only on the CPU; use `cargo falx run` for \
             GPUs and OpenCL devices",
            message.split("\nhelp:").next().unwrap_or_default()
        ),
    })
}

/// Starts the runtime, with the back ends that this program's kernels can run on.
fn start() {
    #[cfg(falx_devices)]
    if image::embedded().is_some() {
        // Reading the stamp has cargo rebuild all kernels when the install changes.
        let (install, _) = (env!("FALX_INSTALL_LIB"), env!("FALX_INSTALL_STAMP"));
        falx_core::lifecycle::embedded::declare(Some(install.as_ref()));
        return falx_backends::install();
    }
    falx_core::lifecycle::embedded::declare(None);
    falx_core::install(&[falx_cpu::BACKEND]);
}

impl Eq for Device {}

impl hash::Hash for Device {
    fn hash<H: hash::Hasher>(&self, state: &mut H) {
        std::ptr::hash(self.0, state);
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{:?}] {self}", self.0)
    }
}
