//! What the lowering for Vulkan and its adapter agree on.
//!
//! A kernel is a compute shader without descriptors. Its *arguments* are its closure and then a
//! [`Dispatch`]. Those that it reads at fixed places come as push constants, and any others from a
//! copy in memory. Every work-group lies along x alone, and the shader works out the other axes.

use crate::{Document, abi::Launch};
use serde::{Deserialize, Serialize};

/// The specialization constant that is the number of work-items in a work-group.
pub const GROUP_ITEMS_ID: u32 = 0;
/// The one that is the size of all local memory in bytes: a multiple of 16, and not zero.
pub const LOCAL_BYTES_ID: u32 = 1;
/// The most work-items in a work-group of a range kernel. They fill a compute unit with whole groups.
pub const RANGE_ITEMS: u32 = 256;

/// A Vulkan device, in as much detail as lowering needs. It is stored in images.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Vulkan {
    /// The size of a sub-group, unless a kernel requires another.
    pub sub_group_size: u32,
    /// The most work-items in a work-group.
    pub max_group_items: u32,
    /// The size of the push constants in bytes; at least 128.
    pub push_bytes: u32,
    /// What else it has.
    pub features: Features,
    /// The products of its cooperative matrices.
    pub tiles: [Option<Tile>; Tile::MOST],
}

/// A product that a sub-group does in one instruction: `m` by `k` elements times `k` by `n`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the summary has the sizes")]
pub struct Tile {
    /// The type of both factors.
    pub factor: Factor,
    pub m: u8,
    pub n: u8,
    pub k: u8,
}

impl Tile {
    /// How many a device can list.
    pub const MOST: usize = 12;
    /// No `joint_matrix` has more rows or columns.
    pub const LONGEST_SIDE: u8 = 64;
}

/// The elements that a [`Tile`] multiplies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Factor {
    /// `half`, with sums in `float`.
    Half,
    /// Signed bytes, with signed sums of 32 bits.
    Int8,
    /// Unsigned bytes, with unsigned sums of 32 bits.
    Uint8,
}

impl Vulkan {
    /// What code is compiled ahead of time for. Any GPU with sub-groups of 32 or 64 takes one of the
    /// first two, most take the quicker third, and the last is for lavapipe.
    pub const PORTABLE: [Self; 4] = {
        let quick =
            Features::FUSED_FMA.union(Features::LOCAL_VIEWS).union(Features::ATOMIC_FLOAT_ADD);
        [
            Self::portable(32, 128, Features::empty()),
            Self::portable(64, 128, Features::empty()),
            Self::portable(32, 256, quick),
            Self::portable(8, 128, Features::LOCKSTEP),
        ]
    };

    const fn portable(sub_group_size: u32, push_bytes: u32, needed: Features) -> Self {
        let (features, tiles) = (needed.union(Features::ADAPTABLE), [None; Tile::MOST]);
        Self { sub_group_size, max_group_items: 1024, push_bytes, features, tiles }
    }

    /// A current GPU, which has every feature that most of those have.
    pub fn capable(sub_group_size: u32) -> Self {
        let mut device = Self { sub_group_size, ..Self::PORTABLE[2] };
        let factors = [Factor::Half, Factor::Int8, Factor::Uint8];
        device.tiles[..3]
            .copy_from_slice(&factors.map(|factor| Some(Tile { factor, m: 16, n: 16, k: 16 })));
        device
    }

    /// The products of its cooperative matrices.
    pub fn tiles(self) -> impl Iterator<Item = Tile> {
        self.tiles.into_iter().flatten()
    }

    pub(crate) fn accepts(self, built: Self) -> bool {
        let is_one_vector = |target: Self| target.features.contains(Features::LOCKSTEP);
        built.sub_group_size == self.sub_group_size
            && (built.max_group_items.min(RANGE_ITEMS)..=built.max_group_items)
                .contains(&self.max_group_items)
            && built.push_bytes <= self.push_bytes
            && (self.features | Features::ADAPTABLE).contains(built.features)
            && is_one_vector(self) == is_one_vector(built)
            && built.tiles().all(|tile| self.tiles.contains(&Some(tile)))
    }

    /// The most that [`Shader::local_start`] can be, with sub-groups of at least this size.
    pub fn reserved_local_bytes(self, sub_group_size: u32) -> u32 {
        let slots = 1 + 2 * self.max_group_items.div_ceil(sub_group_size);
        (8 * slots).next_multiple_of(crate::abi::MEMORY_ALIGN as u32)
    }
}

/// A set of Vulkan's optional features, and of what is known about a driver.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Features(u32);

bitflags::bitflags! {
    impl Features: u32 {
        /// Arithmetic in `half`.
        const HALF = 1 << 0;
        /// Arithmetic in `double`.
        const DOUBLE = 1 << 1;
        /// Atomics of 64 bits, in global and in local memory.
        const ATOMIC64 = 1 << 2;
        /// An atomic addition of `float`, in both.
        const ATOMIC_FLOAT_ADD = 1 << 3;
        /// The same of `double`.
        const ATOMIC_DOUBLE_ADD = 1 << 4;
        /// Arrays of several types can lie over the same local memory.
        const LOCAL_VIEWS = 1 << 5;
        /// Work-items that part are sure to join again as early as they can.
        const RECONVERGENCE = 1 << 6;
        /// A pointer differs from the device's address by [`Dispatch::skew`].
        const SKEW = 1 << 7;
        /// The instruction `Fma` rounds once, which Vulkan does not promise.
        const FUSED_FMA = 1 << 8;
        /// Division and `sqrt` in `float` are correctly rounded, which it does not promise either.
        const EXACT_FLOAT_DIVISION = 1 << 9;
        /// The same in `double`.
        const EXACT_DOUBLE_DIVISION = 1 << 10;
        /// It can be told to keep subnormal numbers in `half`.
        const SUBNORMAL_HALF = 1 << 11;
        /// The same in `float`.
        const SUBNORMAL_FLOAT = 1 << 12;
        /// The same in `double`.
        const SUBNORMAL_DOUBLE = 1 << 13;
        /// It can be told to round to the nearest, in each type that it has.
        const ROUND_TO_NEAREST = 1 << 14;
        /// A sub-group is one vector, whose work-items need no barrier to wait for each other.
        const LOCKSTEP = 1 << 15;
    }
}

impl Features {
    /// Subnormal numbers in each type.
    pub const SUBNORMALS: Self =
        Self::SUBNORMAL_HALF.union(Self::SUBNORMAL_FLOAT).union(Self::SUBNORMAL_DOUBLE);

    /// Code that was lowered with these also serves a device that lacks them. The adapter refuses a
    /// shader that has such a type, takes out its requests for such modes, and gives it a skew of zero.
    const ADAPTABLE: Self = (Self::HALF.union(Self::DOUBLE).union(Self::ATOMIC64))
        .union(Self::SUBNORMALS.union(Self::ROUND_TO_NEAREST).union(Self::RECONVERGENCE))
        .union(Self::SKEW);
}

/// What a shader is told besides its closure.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Dispatch {
    /// The whole launch, which may take several dispatches.
    pub launch: Launch,
    /// The id of this one's first work-group.
    pub first_group: [u64; 3],
    /// For a range kernel, the base-2 logarithm of a work-group's size along each axis. The
    /// work-groups may reach beyond the range.
    pub group_shifts: [u64; 3],
    /// The number of work-items in a work-group.
    pub group_items: u64,
    /// Where there are [`Shader::frame_bytes`] for each work-item of this dispatch.
    pub frames: u64,
    /// Where the copy of the arguments is, if [`Shader::reads_arguments`].
    pub arguments: u64,
    /// Where [`Shader::constants`] are.
    pub constants: u64,
    /// Where the device's [`output`] ring is, if [`Shader::prints`].
    pub output: u64,
    /// Where a word is that all the device's sequentially consistent operations update.
    pub sequence: u64,
    /// What to add to a pointer into global memory for the device's address.
    pub skew: u64,
}

impl Dispatch {
    /// Where it starts in the arguments.
    pub fn offset(closure_bytes: u32) -> u32 {
        closure_bytes.next_multiple_of(8)
    }
}

/// The ring in which kernels leave the calls of `printf`, counted in words of 32 bits.
///
/// Host and device see each other's writes only between dispatches, so no kernel can wait for room. A call
/// reserves its words, and is dropped if they are not free. Its first word is the number of its bytes,
/// which are the format and the arguments. A string is a zero, its characters and a zero, and a number is
/// its size and its bytes.
pub mod output {
    /// The word that counts those which the host has consumed.
    pub const CONSUMED: usize = 0;
    /// The word that has that count as it was when the launch began.
    pub const FREED: usize = 64;
    /// The word that counts those which calls have reserved. A launch begins with those written.
    pub const RESERVED: usize = 65;
    /// The word that counts those which calls have written. They come before any that were dropped.
    pub const WRITTEN: usize = 66;
    /// The word that counts the calls that were dropped.
    pub const DROPPED: usize = 67;
    /// The first word of the ring itself.
    pub const START: usize = 128;
    /// Its length; a power of two.
    pub const WORDS: usize = 1 << 24;
    /// A call that has more bytes prints nothing, and fails.
    pub const MAX_CALL_BYTES: usize = 1 << 20;
}

/// Some bytes of the arguments that are a push constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pushed {
    /// Where they are in the arguments.
    pub source: u32,
    /// Where they go in the push constants.
    pub target: u32,
    /// How many they are: 1, 2, 4 or 8. Each takes at least 4 there.
    pub bytes: u32,
}

impl Pushed {
    /// Where the next can start.
    pub fn end(self) -> u32 {
        self.target + self.bytes.max(4)
    }
}

/// Data that a shader reads from global memory.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Constants {
    /// Its content.
    pub bytes: Vec<u8>,
    /// What its address must be a multiple of.
    pub align: u32,
    /// The offsets of the 64-bit words to add that address to.
    pub relocations: Vec<u32>,
}

/// The [`crate::Binary::code`] of a kernel for Vulkan.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shader {
    /// The module.
    pub spirv: Vec<u8>,
    /// Its push constants, in the order of their targets.
    pub pushed: Vec<Pushed>,
    /// Whether it needs a copy of the arguments in memory.
    pub reads_arguments: bool,
    /// Its constant data.
    pub constants: Constants,
    /// The number of work-items in a work-group, unless the launch decides. For a range kernel it is
    /// a power of two.
    pub group_items: Option<u32>,
    /// How much global memory each work-item needs for itself. It is aligned as this size is.
    pub frame_bytes: u64,
    /// How many bytes of local memory it takes before the launch's own.
    pub local_start: u32,
    /// Whether it uses the launch's own.
    pub uses_local_memory: bool,
    /// Whether it calls `printf`.
    pub prints: bool,
}

impl Document<'_> for Shader {
    const NAME: &'static str = "shader";
    const MAGIC: [u8; 8] = *b"FALXSHD\0";
    const VERSION: u32 = 1;

    fn validate(&self) -> Result<(), &'static str> {
        let Constants { bytes, align, relocations } = &self.constants;
        let is_sound = self.spirv.len().is_multiple_of(4)
            && self.group_items != Some(0)
            && (bytes.is_empty() || align.is_power_of_two())
            && relocations.iter().all(|&at| at as usize + 8 <= bytes.len())
            && self.pushed.iter().all(|piece| piece.bytes <= 8);
        if is_sound { Ok(()) } else { Err("its parts do not fit together") }
    }
}

/// What the adapter keeps of a shader between runs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pipelines {
    /// The values of the specialization constants in each pipeline that a launch has needed.
    pub shapes: Vec<[u32; 2]>,
    /// The content of the driver's pipeline cache.
    pub data: Vec<u8>,
}

impl Document<'_> for Pipelines {
    const NAME: &'static str = "pipeline cache";
    const MAGIC: [u8; 8] = *b"FALXPIP\0";
    const VERSION: u32 = 1;
}

#[test]
fn a_device_takes_the_best_portable_code_that_needs_nothing_it_lacks() {
    let best =
        |device: Vulkan| Vulkan::PORTABLE.into_iter().filter(|&own| device.accepts(own)).max();
    let current = Vulkan::capable(32);
    assert_eq!(best(current), Some(Vulkan::PORTABLE[2]));
    assert_eq!(best(Vulkan { features: Features::empty(), ..current }), Some(Vulkan::PORTABLE[0]));
    assert_eq!(best(Vulkan { sub_group_size: 64, ..current }), Some(Vulkan::PORTABLE[1]));
    assert_eq!(best(Vulkan { sub_group_size: 8, ..current }), None);
    assert_eq!(best(Vulkan { max_group_items: 128, ..current }), None);
}
