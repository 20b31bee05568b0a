//! What the SPIR-V lowering and the OpenCL adapter agree on.
//!
//! A kernel's parameters are, in this order:
//!
//! 1. its [`Arguments`];
//! 2. for a work-group kernel, its local memory, whose start it rounds up to
//!    [`MEMORY_ALIGN`](crate::abi::MEMORY_ALIGN);
//! 3. without [`Features::POINTERS`], [`BUFFER_SLOTS`] buffers.
//!
//! A range kernel works with any work-groups that cover its range. A work-group kernel is launched
//! as [`is_flat`] says.

use crate::abi::Launch;
use serde::{Deserialize, Serialize};

/// How many different buffers a kernel can use without [`Features::POINTERS`].
pub const BUFFER_SLOTS: usize = 16;
/// The largest closure that is passed by value. With the other parameters it fits in the 1024 bytes
/// that every device of OpenCL's full profile takes.
pub const MAX_INLINE_CLOSURE_BYTES: u32 = 640;

/// An OpenCL device, in as much detail as lowering needs. It is stored in images.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Spirv {
    /// The size of a sub-group. Any but 1 needs Intel's extensions for sub-groups.
    pub sub_group_size: u32,
    /// The `N` of SPIR-V 1.N.
    pub minor_version: u32,
    /// The most work-items in a work-group.
    pub max_group_items: u32,
    /// What else it has.
    pub features: Features,
}

impl Spirv {
    /// The newest version that lowering makes use of.
    pub const NEWEST_MINOR_VERSION: u32 = 4;

    /// The targets of code that is compiled ahead of time: one for each size of sub-group that devices get,
    /// and one for [`Features::ITEM_LOOPS`], where a kernel with barriers may go wrong in any other form.
    pub const PORTABLE: [Self; 4] = {
        let mut with_loops = Self::portable(1);
        with_loops.features.0 |= Features::ITEM_LOOPS.0;
        [Self::portable(1), with_loops, Self::portable(8), Self::portable(16)]
    };

    /// What most devices with USM accept.
    pub const fn portable(sub_group_size: u32) -> Self {
        let features = Features(Features::POINTERS.0 | Features::GENERIC.0);
        Self { sub_group_size, minor_version: 2, max_group_items: 8192, features }
    }

    pub(crate) fn accepts(self, built: Self) -> bool {
        let has_pointers = |target: Self| target.features.contains(Features::POINTERS);
        built.sub_group_size == self.sub_group_size
            && built.minor_version <= self.minor_version
            && built.max_group_items >= self.max_group_items
            && self.features.contains(built.features)
            && has_pointers(self) == has_pointers(built)
    }
}

/// A set of OpenCL's optional features.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Features(u32);

impl Features {
    /// All memory has addresses that the host knows, so closures hold plain pointers.
    pub const POINTERS: Self = Self(1);
    /// The generic address space, and variables in global memory.
    pub const GENERIC: Self = Self(1 << 1);
    /// Atomics whose scope is the whole system.
    pub const SYSTEM_ATOMICS: Self = Self(1 << 2);
    /// It is a processor that runs a sub-group as a vector, and one of twice the usual size as two.
    pub const DOUBLE_WIDTH: Self = Self(1 << 3);

    /// It has no `double`, so `printf` takes a `float` as it is.
    pub const PRINTS_FLOATS: Self = Self(1 << 4);
    /// Atomic sums, minima and maxima of `float` and `double`, which keep subnormal numbers.
    pub const FLOAT_ATOMICS: Self = Self(1 << 5);
    /// It is a processor that runs a work-group as loops over its work-items, from barrier to barrier.
    pub const ITEM_LOOPS: Self = Self(1 << 6);

    /// Whether every feature of `other` is in this set.
    pub fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    /// This set, and `other` too if `present`.
    pub fn with(self, other: Self, present: bool) -> Self {
        Self(if present { self.0 | other.0 } else { self.0 })
    }
}

/// The layout of a kernel's first parameter, which is an array of 8-byte words: the closure, then
/// the [`Launch`], then without [`Features::POINTERS`] a *slot table*.
///
/// That table has a byte for each word before it. A byte `n` other than zero says that the word is
/// an offset into the kernel's buffer `n - 1`.
#[derive(Clone, Copy, Debug)]
pub struct Arguments {
    /// The word at which the launch starts.
    pub launch: usize,
    /// The word at which the slot table starts.
    pub slots: usize,
    /// The number of words.
    pub words: usize,
    /// Whether the parameter is the array itself, and not a buffer that holds it.
    pub by_value: bool,
}

impl Arguments {
    /// The layout for a closure of this size.
    pub fn new(closure_bytes: u32, features: Features) -> Self {
        let launch = closure_bytes.div_ceil(8) as usize;
        let slots = launch + size_of::<Launch>() / 8;
        let table = if features.contains(Features::POINTERS) { 0 } else { slots.div_ceil(8) };
        let by_value = closure_bytes <= MAX_INLINE_CLOSURE_BYTES;
        Self { launch, slots, words: slots + table, by_value }
    }
}

/// Whether a work-group is launched with all its work-items along axis 0.
///
/// A sub-group is a run of consecutive linear ids, and a driver may end one at the end of each row.
/// `sub_group_size` is the [`crate::Binary`]'s, which is 1 for a kernel that has no use for them.
pub fn is_flat(sub_group_size: u32, row_items: u64) -> bool {
    !row_items.is_multiple_of(sub_group_size.into())
}
