//! What kernels write for `sycl::stream`.

use crate::error::{fallible, falx_error};
use crate::group::falx_group;
use falx_core::command::output::{Header, Kind, Record};
use std::mem::{MaybeUninit, offset_of};

/// What a `falx_stream_record` holds.
#[repr(u32)]
#[allow(dead_code, reason = "kernels construct these")]
pub enum falx_stream_kind {
    /// The first `size` bytes of `value`, at most 16, are text that starts an operand.
    FALX_STREAM_TEXT,
    /// More text of the same operand.
    FALX_STREAM_MORE_TEXT,
    /// `value[0]` is a sign-extended integer of `size` bytes.
    FALX_STREAM_SIGNED,
    /// `value[0]` is an unsigned integer.
    FALX_STREAM_UNSIGNED,
    /// `value[0]` has the bits of a `float` if `size` is 4, and of a `double` if it is 8.
    FALX_STREAM_FLOAT,
    /// `value[0]` is an address.
    FALX_STREAM_POINTER,
    /// `value[0]` is a `sycl::stream_manipulator`.
    FALX_STREAM_MANIPULATOR,
    /// `value[0]` is the argument of `setprecision`.
    FALX_STREAM_PRECISION,
    /// `value[0]` is the argument of `setw`.
    FALX_STREAM_WIDTH,
}

/// One operand or manipulator that a work-item gave to a `sycl::stream`. Kernels keep no formatting
/// state: the runtime applies each work-item's manipulators in order.
#[repr(C)]
#[allow(dead_code, reason = "kernels construct these")]
pub struct falx_stream_record {
    /// The work-item's global linear id.
    pub item: u64,
    /// A `falx_stream_kind`.
    pub kind: u32,
    /// A size in bytes, as `kind` says.
    pub size: u32,
    /// The value, as `kind` says.
    pub value: [u64; 2],
}

/// The memory of a `sycl::stream`: this header, and then `capacity` of `falx_stream_record`. A
/// kernel adds to `cursor` atomically, and writes the records whose indices are below `capacity`.
#[repr(C)]
pub struct falx_stream {
    /// How many records have been asked for.
    pub cursor: u64,
    /// How many records fit.
    pub capacity: u64,
}

// The core reads what these describe.
const _: () = {
    assert!(size_of::<falx_stream>() == size_of::<Header>());
    assert!(size_of::<falx_stream_record>() == size_of::<Record>());
    assert!(offset_of!(falx_stream_record, value) == offset_of!(Record, value));
    assert!(falx_stream_kind::FALX_STREAM_WIDTH as u32 == Kind::Width as u32);
};

/// Makes the memory of a `sycl::stream` of `size` characters, which kernels reach at the address
/// given. It is printed and freed when the command ends.
#[unsafe(no_mangle)]
pub extern "C" fn falx_group_stream(
    group: &mut falx_group,
    size: usize,
    stream: &mut MaybeUninit<*mut falx_stream>,
) -> Option<Box<falx_error>> {
    fallible(|| {
        group
            .0
            .stream(size)
            .map(|address| _ = stream.write(std::ptr::with_exposed_provenance_mut(address)))
    })
}
