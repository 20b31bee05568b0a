//! Buffers and accessors.

use crate::error::{excuse, fallible, falx_error, guarded};
use crate::group::falx_group;
use crate::handle::{falx_object, give, release, retain, share};
use crate::{falx_accessor, falx_buffer, falx_context};
use falx_core::buffer::{AccessMode, Accessor, Buffer, BufferDesc, HostData, Part, Target};
use falx_core::{Errc, Module, Object, command, interop::ImageLayout};
use std::{ffi::c_void, mem::MaybeUninit, sync::Arc};

/// The bit of an access mode for reading.
pub const FALX_ACCESS_READ: u32 = 1;
/// The bit of an access mode for writing.
pub const FALX_ACCESS_WRITE: u32 = 2;
/// The bit of an access mode for `no_init`. Without `FALX_ACCESS_WRITE` it is `errc::invalid`.
pub const FALX_ACCESS_NO_INIT: u32 = 4;

/// What the host memory of a new buffer is.
#[repr(u32)]
#[derive(Clone, Copy)]
#[allow(dead_code, reason = "callers construct these")]
pub enum falx_host_memory {
    /// There is none. The runtime allocates what it needs.
    FALX_HOST_NONE,
    /// The user's data, from a pointer, a container or a `shared_ptr`. The last release waits for
    /// the buffer's commands and writes back.
    FALX_HOST_BORROWED,
    /// The user's constant data. It is never written, and the last release waits.
    FALX_HOST_BORROWED_CONST,
    /// Storage that `owner` keeps alive and that holds the first contents. No release waits.
    FALX_HOST_OWNED,
    /// The same, without contents.
    FALX_HOST_OWNED_UNINITIALIZED,
}

/// Where an accessor is used.
#[repr(u32)]
#[allow(dead_code, reason = "callers construct these")]
pub enum falx_access_target {
    /// In a kernel or an explicit copy. Its address is patched into closures.
    FALX_TARGET_DEVICE,
    /// In a host task. Its address is known from the start.
    FALX_TARGET_HOST_TASK,
    /// On the calling thread: a `host_accessor`. Creating it waits for the data, and it holds back
    /// later commands until its last release.
    FALX_TARGET_HOST,
}

/// The extent of a buffer, or a part of it, in elements and in SYCL's order of dimensions. Unused
/// dimensions come last, with a range of 1 and an offset of 0.
#[repr(C)]
pub struct falx_box {
    /// The first element.
    pub offset: [usize; 3],
    /// The number of elements.
    pub range: [usize; 3],
}

impl falx_box {
    fn part(&self) -> Part {
        Part { offset: self.offset, range: self.range }
    }
}

/// Describes a new buffer.
#[repr(C)]
pub struct falx_buffer_desc {
    /// The number of elements, as in `falx_box`.
    pub range: [usize; 3],
    /// The size of an element in bytes.
    pub element_size: usize,
    /// The alignment of an element.
    pub element_align: usize,
    /// What `host` is. A null `host` counts as `FALX_HOST_NONE`.
    pub host_kind: falx_host_memory,
    /// `property::buffer::use_host_ptr`: the host works in `host` even if nothing is written back.
    pub use_host_ptr: bool,
    /// The host memory.
    pub host: *mut c_void,
    /// Dropped when nothing uses the buffer's memory any more: a `shared_ptr`, an allocator,
    /// properties.
    pub owner: falx_object,
    /// `property::buffer::use_mutex`, or null: locks or unlocks the mutex, given `owner.data`.
    pub set_locked: Option<unsafe extern "C" fn(owner: *mut c_void, locked: bool)>,
    /// `property::buffer::context_bound`, or null. Use in any other context but its platform's
    /// default one is `errc::invalid`.
    pub bound_context: *const falx_context,
}

/// The format of an image, and where its pixels lie in the bytes of its buffer.
#[repr(C)]
pub struct falx_image_layout {
    /// A `sycl::image_format`.
    pub format: u32,
    /// How many dimensions it has.
    pub dimensions: u32,
    /// The number of pixels. The first dimension varies fastest, and an unused one has 1.
    pub range: [usize; 3],
    /// The distance in bytes from a pixel to the next. An unused dimension has 0.
    pub steps: [usize; 3],
}

/// Makes a buffer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_buffer_create(
    desc: &falx_buffer_desc,
    buffer: &mut MaybeUninit<*const falx_buffer>,
) -> Option<Box<falx_error>> {
    use falx_host_memory::*;
    let falx_buffer_desc { range, element_size, element_align, use_host_ptr, set_locked, .. } =
        *desc;
    let host = match (desc.host_kind, desc.host.expose_provenance()) {
        (FALX_HOST_NONE, _) | (_, 0) => HostData::None,
        (FALX_HOST_BORROWED, address) => HostData::Borrowed(address),
        (FALX_HOST_BORROWED_CONST, address) => HostData::Constant(address),
        (FALX_HOST_OWNED, address) => HostData::Owned(address),
        (FALX_HOST_OWNED_UNINITIALIZED, address) => HostData::Uninitialized(address),
    };
    fallible(|| {
        // SAFETY: the contract.
        let new = unsafe {
            let (owner, bound_context) = (desc.owner.take(), share(desc.bound_context));
            Buffer::new(BufferDesc {
                range,
                element_size,
                element_align,
                host,
                use_host_ptr,
                owner,
                set_locked,
                bound_context,
            })
        };
        give(Arc::new(new?), Some(buffer));
        Ok(())
    })
}

/// Says that the bytes of a new buffer are the pixels of an image, so that its native objects are
/// images.
#[unsafe(no_mangle)]
pub extern "C" fn falx_buffer_set_image(
    buffer: &falx_buffer,
    layout: &falx_image_layout,
) -> Option<Box<falx_error>> {
    let falx_image_layout { format, dimensions, range: size, steps } = *layout;
    fallible(|| buffer.set_image(ImageLayout { format, dimensions, size, steps }))
}

/// Makes a sub-buffer. It is `errc::invalid` if the part is out of bounds or not contiguous, or if
/// `parent` is a sub-buffer.
#[unsafe(no_mangle)]
pub extern "C" fn falx_buffer_create_sub(
    parent: &falx_buffer,
    part: &falx_box,
    buffer: &mut MaybeUninit<*const falx_buffer>,
) -> Option<Box<falx_error>> {
    fallible(|| parent.sub_buffer(part.part()).map(|new| give(Arc::new(new), Some(buffer))))
}

/// Views the same bytes as other elements. `range` has three numbers. A different total size is
/// `errc::invalid`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_buffer_reinterpret(
    source: &falx_buffer,
    range: *const usize,
    element_size: usize,
    buffer: &mut MaybeUninit<*const falx_buffer>,
) -> Option<Box<falx_error>> {
    // SAFETY: the contract.
    let range = unsafe { range.cast::<[usize; 3]>().read() };
    fallible(|| {
        source.reinterpret(range, element_size).map(|new| give(Arc::new(new), Some(buffer)))
    })
}

/// Adds a reference.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_buffer_retain(buffer: *const falx_buffer) {
    // SAFETY: the contract.
    unsafe { retain(buffer) }
}

/// Drops a reference. The last one to a buffer, its views and its host accessors waits and writes
/// back, if there is borrowed memory or final data.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_buffer_release(buffer: *const falx_buffer) {
    // SAFETY: the contract.
    unsafe { release(buffer) }
}

/// Whether it is a sub-buffer, or a view of one.
#[unsafe(no_mangle)]
pub extern "C" fn falx_buffer_is_sub(buffer: &falx_buffer) -> bool {
    buffer.is_sub_buffer()
}

/// A number that is the same for a buffer and its reinterpreted views, and for no other. Null has 0.
#[unsafe(no_mangle)]
pub extern "C" fn falx_buffer_identity(buffer: Option<&falx_buffer>) -> usize {
    buffer.map_or(0, Buffer::identity)
}

/// The `data` of the buffer's `owner`.
#[unsafe(no_mangle)]
pub extern "C" fn falx_buffer_owner(buffer: &falx_buffer) -> *mut c_void {
    buffer.owner_object().map_or(std::ptr::null_mut(), Object::data)
}

/// Replaces where the contents go in the end: `write` is given `destination.data` and the bytes of
/// this view, if anything could have written to the buffer. A null `write` means nowhere.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_buffer_set_final_data(
    buffer: &falx_buffer,
    destination: falx_object,
    write: Option<
        unsafe extern "C" fn(destination: *mut c_void, contents: *const c_void, size: usize),
    >,
) {
    // SAFETY: the contract.
    guarded(|| unsafe { buffer.set_final_data(Some(destination.adopt()).zip(write)) });
}

/// The same for plain memory at `address`, which is not null. It gets the contents even if `module`,
/// the caller's, has been unloaded by then, unless it is a part of that.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_buffer_set_final_address(
    buffer: &falx_buffer,
    address: *mut c_void,
    module: *const c_void,
) {
    // SAFETY: the contract.
    guarded(|| unsafe {
        buffer.set_final_address(address, (Module::new(module.cast()), module.addr()))
    });
}

/// Turns writing back, to borrowed memory or to final data, on or off.
#[unsafe(no_mangle)]
pub extern "C" fn falx_buffer_set_write_back(buffer: &falx_buffer, write_back: bool) {
    guarded(|| buffer.set_write_back(write_back));
}

/// Makes an accessor to `part` of a buffer, or to all of it given null; out of bounds is
/// `errc::invalid`. `mode` has `FALX_ACCESS_*` bits. With a `group` it is required there; without
/// one it is a placeholder or a host accessor. `address` gets the address of the buffer's first
/// element, with no regard to `part`'s offset; null for `FALX_TARGET_DEVICE`. Only a host accessor
/// delays the buffer's write-back.
#[unsafe(no_mangle)]
pub extern "C" fn falx_accessor_create(
    buffer: &falx_buffer,
    part: Option<&falx_box>,
    mode: u32,
    target: falx_access_target,
    group: Option<&mut falx_group>,
    accessor: &mut MaybeUninit<*const falx_accessor>,
    address: &mut MaybeUninit<*mut c_void>,
) -> Option<Box<falx_error>> {
    let target = match target {
        falx_access_target::FALX_TARGET_DEVICE => Target::Device,
        falx_access_target::FALX_TARGET_HOST_TASK => Target::HostTask,
        falx_access_target::FALX_TARGET_HOST => Target::Host,
    };
    fallible(|| {
        let mode = match mode & !FALX_ACCESS_READ {
            0 => AccessMode::Read,
            FALX_ACCESS_WRITE => AccessMode::Write,
            FALX_ACCESS_NO_INIT => {
                return Err(
                    Errc::Invalid.because("an accessor that only reads cannot have `no_init`")
                );
            }
            _ => AccessMode::Overwrite,
        };
        let new = Accessor::excusing(buffer, part.map(falx_box::part), mode, target, excuse)?;
        group.map(|group| group.0.require(&new)).transpose()?;
        address.write(std::ptr::with_exposed_provenance_mut(new.address().unwrap_or(0)));
        give(new, Some(accessor));
        Ok(())
    })
}

/// Adds a reference for a copy of the C++ accessor, whose data pointer is at `address_field`. If
/// that lies in the closure that this thread is capturing, the address of the buffer's first
/// element is written there before the command runs. Moves must call this too.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_accessor_retain(
    accessor: *const falx_accessor,
    address_field: *mut c_void,
) {
    // SAFETY: the contract.
    if let Some(accessor) = unsafe { share(accessor) } {
        accessor.note_copy(address_field.addr());
        std::mem::forget(accessor);
    }
}

/// Drops a reference.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn falx_accessor_release(accessor: *const falx_accessor) {
    // SAFETY: the contract.
    unsafe { release(accessor) }
}

/// The address of the buffer's first element, for a `FALX_TARGET_DEVICE` accessor that a host task
/// has required but holds outside its closure. It is null if no host task has.
#[unsafe(no_mangle)]
pub extern "C" fn falx_accessor_task_address(accessor: Option<&falx_accessor>) -> *mut c_void {
    std::ptr::with_exposed_provenance_mut(accessor.and_then(Accessor::task_address).unwrap_or(0))
}

/// Notes a copy of a local accessor at `copy`. In the closure of a kernel without work-groups, that
/// makes the launch `errc::kernel_argument`.
#[unsafe(no_mangle)]
pub extern "C" fn falx_local_accessor_copied(copy: *const c_void) {
    command::note_local_accessor(copy.addr());
}
