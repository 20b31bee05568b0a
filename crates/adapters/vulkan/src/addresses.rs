//! Makes pointers of a device's addresses.
//!
//! Those are a space of their own, which may overlap the host's or lie where the host can map nothing.
//! So a pointer is an address less the device's *skew*, which kernels add again. The skew puts all the
//! device's pointers where neither the host nor another device has any.

use crate::physical::Physical;
use ash::vk;
use falx_hal::{Error, ErrorKind, Result};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

/// How the host sees memory that both can reach.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mapping {
    /// The driver maps it at the pointer that it is told.
    Placed,
    /// The device is the host's own processor, and its addresses are the host's.
    Identical,
    /// The driver maps it elsewhere, so there is no host or shared USM.
    Apart,
}

impl Mapping {
    pub fn of(physical: &Physical) -> Self {
        let maps = &physical.features.placed_maps;
        if cfg!(unix) && maps.memory_map_placed != 0 && maps.memory_unmap_reserve != 0 {
            Self::Placed
        } else if physical.properties.device_type == vk::PhysicalDeviceType::CPU {
            Self::Identical
        } else {
            Self::Apart
        }
    }
}

/// The pointers that are one device's.
pub struct Window {
    pub skew: usize,
    pointers: Range<usize>,
}

impl Window {
    /// Drivers give out addresses upwards or downwards, so `first` gets a pointer in the middle.
    pub fn around(first: usize, mapping: Mapping) -> Result<Self> {
        /// The skew keeps every alignment up to this.
        const STEP: usize = 1 << 30;
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let pointers = match mapping {
            Mapping::Identical => return Ok(Self { skew: 0, pointers: 0..usize::MAX }),
            Mapping::Placed => reserve()?,
            // No host has addresses of more than 57 bits, and shaders make up theirs from 2^62 on.
            Mapping::Apart => {
                let start = (1 << 57) + (COUNT.fetch_add(1, Ordering::Relaxed) << 52);
                start..start + (1 << 52)
            }
        };
        let middle = pointers.start.midpoint(pointers.end);
        Ok(Self { skew: first.wrapping_sub(middle) & !(STEP - 1), pointers })
    }

    /// The pointer to some memory at the device's `address`.
    pub fn pointer(&self, address: usize, bytes: usize) -> Result<usize> {
        let pointer = address.wrapping_sub(self.skew);
        let fits = self.pointers.contains(&pointer) && bytes <= self.pointers.end - pointer;
        fits.then_some(pointer).ok_or_else(|| {
            let gib = self.pointers.len() >> 30;
            let why = format!("the driver's addresses no longer fit the {gib} GiB that the host has set aside for them");
            Error::new(ErrorKind::OutOfMemory, why)
        })
    }
}

/// Sets aside up to 4 TiB of the host's addresses for good. They take no memory.
fn reserve() -> Result<Range<usize>> {
    #[cfg(unix)]
    for bytes in (32..=42).rev().map(|log| 1usize << log) {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: it replaces no mapping.
        let start =
            unsafe { libc::mmap(std::ptr::null_mut(), bytes, libc::PROT_NONE, flags, -1, 0) };
        if start != libc::MAP_FAILED {
            return Ok(start.expose_provenance()..start.addr() + bytes);
        }
    }
    let why = "cannot set aside 4 GiB of addresses for the device's memory; raise `ulimit -v`";
    Err(Error::new(ErrorKind::OutOfMemory, why))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_devices_with_the_same_addresses_get_different_pointers() {
        for (address, mapping) in
            [(0xffff_8001_0000_0000, Mapping::Placed), (0x20_0000, Mapping::Apart)]
        {
            let windows = [(); 2].map(|()| Window::around(address, mapping).unwrap());
            let [one, other] =
                windows.each_ref().map(|window| window.pointer(address, 4096).unwrap());
            assert!(one.abs_diff(other) >= 1 << 30);
            assert_eq!((one.wrapping_add(windows[0].skew), one % (1 << 21)), (address, 0));
            assert!(windows[0].pointer(address.wrapping_add(1 << 55), 1).is_err());
        }
    }
}
