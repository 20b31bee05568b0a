//! Copies and fills of any shape, out of OpenCL's commands for one row.

use crate::sys::{self, Address, Status};
use crate::{context::Mirror, memory, native::Image, query::Usm, stream::ClStream};
use falx_hal::{Aspect, DeviceType, Place, Region, Result, Strided};
use opencl_sys::CL_FALSE;
use std::ptr::{self, null};

/// The largest pattern that OpenCL fills with.
const MAX_PATTERN_BYTES: usize = 128;
/// The calling thread copies this much in less time than a driver takes to wake one of its own.
const MAX_DIRECT_BYTES: usize = 256 << 10;

/// A byte of memory, as the driver names it.
#[derive(Clone, Copy)]
pub enum Spot {
    Pointer(Address),
    Object(sys::Mem, usize),
}

impl Spot {
    /// Its address, or its offset in its buffer.
    fn position(self) -> usize {
        let (Self::Pointer(position) | Self::Object(_, position)) = self;
        position
    }

    fn plus(self, bytes: usize) -> Self {
        match self {
            Self::Pointer(address) => Self::Pointer(address + bytes),
            Self::Object(buffer, offset) => Self::Object(buffer, offset + bytes),
        }
    }
}

/// The distance of each row of a region from the first.
fn rows(place: Strided<'_>, region: Region) -> impl Iterator<Item = usize> + use<> {
    let Strided { row_pitch, slice_pitch, .. } = place;
    let rows = move |slice| (0..region.rows).map(move |row| slice * slice_pitch + row * row_pitch);
    (0..region.slices).flat_map(rows)
}

/// The shortest start of `pattern` that repeats to give it.
fn shortest(pattern: &[u8]) -> &[u8] {
    let repeats = |start: &&[u8]| pattern.chunks(start.len()).all(|chunk| chunk == *start);
    let lengths = (0..=MAX_PATTERN_BYTES.ilog2()).map(|power| 1 << power);
    lengths.filter_map(|length| pattern.get(..length)).find(repeats).unwrap_or(pattern)
}

/// Each of these has the contract of [`falx_hal::Stream`].
impl ClStream {
    fn spot(&self, place: Place<'_>) -> Result<Spot> {
        let address = match place {
            Place::Memory(memory, offset) if memory.address().is_none() => {
                return Ok(Spot::Object(memory::object_of(memory)?, offset));
            }
            _ => place.address().expect("only objects have no address"),
        };
        let may_be_mirror = self.device.description.usm == Usm::None;
        Ok(match may_be_mirror.then(|| self.device.context.mirror_at(address)).flatten() {
            Some((Mirror::Device { buffer, .. }, offset)) => Spot::Object(buffer, offset),
            _ => Spot::Pointer(address),
        })
    }

    /// A processor whose kernels take any pointer of the host has no other memory.
    fn has_only_host_memory(&self) -> bool {
        let info = &self.device.description.info;
        info.device_type == DeviceType::Cpu && info.aspects.has(Aspect::UsmSystemAllocations)
    }

    pub unsafe fn copy_region(&mut self, to: Strided, from: Strided, region: Region) -> Result<()> {
        for (place, other, to_host) in [(from.start, to.start, true), (to.start, from.start, false)]
        {
            if let Some(image) = Image::at(place) {
                // SAFETY: the caller vouches for the region.
                return unsafe { image.copy(self, (other.address(), region.row_bytes), to_host) };
            }
        }
        let (target, source) = (self.spot(to.start)?, self.spot(from.start)?);
        for (to, from) in rows(to, region).zip(rows(from, region)) {
            // SAFETY: the row is in the region, for which the caller vouches.
            unsafe { self.copy_row(target.plus(to), source.plus(from), region.row_bytes) }?;
        }
        Ok(())
    }

    pub unsafe fn copy_row(&mut self, target: Spot, source: Spot, size: usize) -> Status {
        use Spot::{Object, Pointer};
        let (platform, usm) = (self.device.context.platform, self.device.description.usm);
        let (api, intel) = (platform.api, &platform.extensions);
        if let (Pointer(to), Pointer(from)) = (target, source)
            && size <= MAX_DIRECT_BYTES
            && self.has_only_host_memory()
            && self.is_idle()
        {
            let to = ptr::with_exposed_provenance_mut::<u8>(to);
            // SAFETY: the caller vouches for both rows, and no earlier command is using them.
            unsafe { to.copy_from(ptr::with_exposed_provenance(from), size) };
            return Ok(());
        }
        // SAFETY: the caller vouches for both rows.
        self.enqueue(|queue, event| unsafe {
            match (target, source) {
                (Pointer(to), Pointer(from)) if usm == Usm::Intel => {
                    intel.clEnqueueMemcpyINTEL(queue, CL_FALSE, to, from, size, 0, null(), event)
                }
                (Pointer(to), Pointer(from)) => {
                    api.clEnqueueSVMMemcpy(queue, CL_FALSE, to, from, size, 0, null(), event)
                }
                (Pointer(to), Object(from, at)) => {
                    api.clEnqueueReadBuffer(queue, from, CL_FALSE, at, size, to, 0, null(), event)
                }
                (Object(to, at), Pointer(from)) => {
                    api.clEnqueueWriteBuffer(queue, to, CL_FALSE, at, size, from, 0, null(), event)
                }
                (Object(to, to_at), Object(from, at)) => {
                    api.clEnqueueCopyBuffer(queue, from, to, at, to_at, size, 0, null(), event)
                }
            }
        })
    }

    pub unsafe fn fill_region(
        &mut self,
        to: Strided,
        pattern: &[u8],
        region: Region,
    ) -> Result<()> {
        let (first, size) = (self.spot(to.start)?, region.row_bytes);
        // SAFETY: the rows are in the region, for which the caller vouches.
        unsafe {
            self.fill_row(first, shortest(pattern), size)?;
            for offset in rows(to, region).skip(1) {
                self.copy_row(first.plus(offset), first, size)?;
            }
        }
        Ok(())
    }

    unsafe fn fill_row(&mut self, target: Spot, pattern: &[u8], size: usize) -> Status {
        let (platform, usm) = (self.device.context.platform, self.device.description.usm);
        let (api, intel) = (platform.api, &platform.extensions);
        let (bytes, length) = (pattern.as_ptr(), pattern.len());
        let is_native = length.is_power_of_two() && length <= MAX_PATTERN_BYTES;
        if is_native && target.position().is_multiple_of(length) {
            // SAFETY: the caller vouches for the row, and the pattern is one that OpenCL takes.
            return self.enqueue(|queue, event| unsafe {
                match target {
                    Spot::Pointer(to) if usm == Usm::Intel => intel.clEnqueueMemFillINTEL(
                        queue,
                        to,
                        bytes,
                        length,
                        size,
                        0,
                        null(),
                        event,
                    ),
                    Spot::Pointer(to) => {
                        api.clEnqueueSVMMemFill(queue, to, bytes, length, size, 0, null(), event)
                    }
                    Spot::Object(to, at) => api.clEnqueueFillBuffer(
                        queue,
                        to,
                        bytes,
                        length,
                        at,
                        size,
                        0,
                        null(),
                        event,
                    ),
                }
            });
        }
        // Any other pattern is copied in once, and then doubled.
        // SAFETY: the pattern stays valid as the row does, and each copy is within the row.
        unsafe {
            self.copy_row(target, Spot::Pointer(bytes.expose_provenance()), length)?;
            let mut done = length;
            while done < size {
                self.copy_row(target.plus(done), target, done.min(size - done))?;
                done *= 2;
            }
        }
        Ok(())
    }
}

#[test]
fn a_pattern_that_repeats_itself_is_cut_to_a_size_that_opencl_takes() {
    assert_eq!(shortest(&[7; 12]), [7]);
    assert_eq!(shortest(&[1, 2, 1, 2, 1, 2]), [1, 2]);
    assert_eq!(shortest(&[1, 2, 1]), [1, 2, 1]);
}
