//! OpenCL's images. SYCL kernels work in a buffer with the same pixels.

use super::get;
use crate::sys::{self, Address, Owned};
use crate::{device::ClDevice, stream::ClStream};
use falx_hal::native::ImageLayout;
use falx_hal::{Error, ErrorKind, Memory, Place, Result};
use opencl_sys::*;
use std::{any::Any, ptr::null};

/// The order and the type of the channels of each `sycl::image_format`.
const FORMATS: [[u32; 2]; 11] = [
    [CL_RGBA, CL_UNORM_INT8],
    [CL_RGBA, CL_UNORM_INT16],
    [CL_RGBA, CL_SIGNED_INT8],
    [CL_RGBA, CL_SIGNED_INT16],
    [CL_RGBA, CL_SIGNED_INT32],
    [CL_RGBA, CL_UNSIGNED_INT8],
    [CL_RGBA, CL_UNSIGNED_INT16],
    [CL_RGBA, CL_UNSIGNED_INT32],
    [CL_RGBA, CL_HALF_FLOAT],
    [CL_RGBA, CL_FLOAT],
    [CL_BGRA, CL_UNORM_INT8],
];

/// By their number of dimensions, from 1.
const KINDS: [u32; 3] = [CL_MEM_OBJECT_IMAGE1D, CL_MEM_OBJECT_IMAGE2D, CL_MEM_OBJECT_IMAGE3D];

pub struct Image {
    object: Owned<sys::Mem>,
    /// That of the host's copies.
    pub layout: ImageLayout,
}

impl Memory for Image {
    fn address(&self) -> Option<usize> {
        None
    }
}

impl Image {
    pub fn new(on: &ClDevice, layout: ImageLayout) -> Result<Self> {
        let ImageLayout { format, dimensions, size, .. } = layout;
        let format = FORMATS.get(format as usize).filter(|_| !size.contains(&0));
        let kind = KINDS.get((dimensions as usize).wrapping_sub(1));
        let (format, &kind) = format
            .zip(kind)
            .ok_or_else(|| Error::new(ErrorKind::Unsupported, "OpenCL has no such image"))?;
        let desc = sys::ImageDesc { kind, size, ..Default::default() };
        let (api, context) = (on.api(), on.context.handle()?);
        // SAFETY: the context is alive, these flags want no pointer, and the image is new.
        let object = unsafe {
            Owned::new(api, api.clCreateImage(context, CL_MEM_READ_WRITE, format, &desc, 0)?)
        };
        Ok(Self { object, layout })
    }

    /// # Safety
    /// The object is alive.
    pub unsafe fn adopt(on: &ClDevice, image: sys::Mem) -> Result<Self> {
        let api = on.api();
        on.check_context("cl_mem", get!(number, api, clGetMemObjectInfo(image), CL_MEM_CONTEXT))?;
        let kind = match get!(number, api, clGetMemObjectInfo(image), CL_MEM_TYPE)? {
            CL_MEM_OBJECT_IMAGE1D_BUFFER => CL_MEM_OBJECT_IMAGE1D,
            kind => kind,
        };
        let dimensions = 1 + KINDS.iter().position(|&known| known == kind).ok_or_else(|| {
            Error::new(ErrorKind::Invalid, "the cl_mem is a buffer, a pipe or an array of images")
        })?;
        let format: [u32; 2] = get!(number, api, clGetImageInfo(image), CL_IMAGE_FORMAT)?;
        let format = FORMATS.iter().position(|&known| known == format).ok_or_else(|| {
            let why = "no sycl::image_format has the channel order and type of this cl_mem";
            Error::new(ErrorKind::Unsupported, why)
        })?;

        let (mut size, mut steps) = ([1; 3], [0; 3]);
        let mut step = get!(number, api, clGetImageInfo(image), CL_IMAGE_ELEMENT_SIZE)?;
        let names = [CL_IMAGE_WIDTH, CL_IMAGE_HEIGHT, CL_IMAGE_DEPTH];
        for axis in 0..dimensions {
            size[axis] = get!(number, api, clGetImageInfo(image), names[axis])?;
            steps[axis] = step;
            step *= size[axis];
        }
        Ok(Self {
            // SAFETY: the caller vouches for the object.
            object: unsafe { Owned::retain(api, image) }?,
            layout: ImageLayout {
                format: format as u32,
                dimensions: dimensions as u32,
                size,
                steps,
            },
        })
    }

    pub fn of(memory: &dyn Memory) -> Option<&Self> {
        (memory as &dyn Any).downcast_ref()
    }

    /// The image that a place is in, if any.
    pub fn at(place: Place<'_>) -> Option<&Self> {
        match place {
            Place::Memory(memory, _) => Self::of(memory),
            Place::Address(_) => None,
        }
    }

    pub fn handle(&self) -> sys::Mem {
        self.object.handle()
    }

    /// Copies all pixels to `host`, or else from there.
    ///
    /// # Safety
    /// `host` has `bytes` bytes, which stay valid until the stream has passed the copy.
    pub unsafe fn copy(
        &self,
        stream: &mut ClStream,
        (host, bytes): (Option<Address>, usize),
        to_host: bool,
    ) -> Result<()> {
        let host = host.filter(|_| bytes == self.layout.bytes()).ok_or_else(|| {
            Error::new(ErrorKind::Invalid, "an image is copied whole, and to or from the host")
        })?;
        let (api, image) = (self.object.api, self.handle());
        let ImageLayout { ref size, steps: [_, row, slice], .. } = self.layout;
        let copy =
            if to_host { sys::Api::clEnqueueReadImage } else { sys::Api::clEnqueueWriteImage };
        // SAFETY: the layout is within the bytes for which the caller vouches.
        Ok(stream.enqueue(|queue, event| unsafe {
            copy(api, queue, image, CL_FALSE, &[0; 3], size, row, slice, host, 0, null(), event)
        })?)
    }
}
