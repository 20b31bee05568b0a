//! The device image: all the device code of one translation unit.
//!
//! Users' binaries hold these for good. The order of fields and of enum variants is the format:
//! a variant may be appended, and any other change needs a new version and a migration.

use crate::{Attribute, Binary, Document, Need, Target, abi, v1};
use serde::{Deserialize, Serialize};

/// The BLAKE3 hash of an image's bitcode.
pub type CodeHash = [u8; 32];

/// The device code of one translation unit.
///
/// The link step may add an image that holds only [`Image::prebuilt`] binaries, for the kernels
/// of other images in the same program or library.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Image<'a> {
    /// Identifies `bitcode`.
    pub code_hash: CodeHash,
    /// Target-neutral LLVM bitcode, in which built-ins are calls to `__falx_*` functions.
    pub bitcode: &'a [u8],
    /// The kernels, in the order that [`abi::KernelRef::index`] counts them.
    pub kernels: Vec<Kernel>,
    /// The `SYCL_EXTERNAL` functions that `bitcode` defines.
    pub exports: Vec<Export>,
    /// The targets that `-fsycl-targets` asked for.
    pub ahead_of_time: Vec<Target>,
    /// Kernels that are already lowered.
    pub prebuilt: Vec<Prebuilt>,
}

impl<'a> Image<'a> {
    /// The section of an object file, program or library that holds its images, one after
    /// another with zeros between them. It is short enough for PE files.
    pub const SECTION: &'static str = ".falximg";

    /// The images in the bytes of a [`Image::SECTION`].
    pub fn all_in(mut section: &'a [u8]) -> Result<Vec<Self>, crate::FormatError> {
        let mut images = Vec::new();
        while let Some(start) = section.iter().position(|&byte| byte != 0) {
            let image;
            (image, section) = Self::from_prefix(&section[start..])?;
            images.push(image);
        }
        Ok(images)
    }
}

impl<'a> Document<'a> for Image<'a> {
    const NAME: &'static str = "device image";
    const MAGIC: [u8; 8] = *b"FALXIMG\0";
    const VERSION: u32 = 2;

    fn migrate(version: u32, body: &'a [u8]) -> Option<postcard::Result<Self>> {
        (version == 1).then(|| postcard::from_bytes::<v1::Image>(body).map(Self::from))
    }

    fn validate(&self) -> Result<(), &'static str> {
        self.kernels.iter().try_for_each(Kernel::validate)?;
        self.prebuilt.iter().try_for_each(|prebuilt| prebuilt.binary.validate())
    }
}

/// How a kernel's work-items are organised.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum KernelKind {
    /// One work-item.
    Single,
    /// Independent work-items, which the back end groups as it likes.
    Range,
    /// Work-groups of a size that the launch gives, with local memory, barriers and collectives.
    NdRange,
}

/// One kernel of an image.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Kernel {
    /// The identity behind `sycl::kernel_id`: equal in two images just when the kernel name is the
    /// same C++ type. It says nothing about the code.
    pub id: String,
    /// The name to show to people.
    pub name: String,
    /// How its work-items are organised.
    pub kind: KernelKind,
    /// How many axes it uses, from 1 to 3. A launch has size 1 along the others.
    pub dimensions: u8,
    /// The size of its closure in bytes.
    pub closure_size: u32,
    /// The alignment that its closure needs.
    pub closure_align: u32,
    /// The offsets in its closure of the 8-byte fields that seldom change between launches, such as
    /// the layout of local memory. The JIT may fold their values.
    pub steady_fields: Vec<u32>,
    /// What it needs from the device and from other images.
    pub needs: Needs,
    /// Its attributes, at most one of each kind.
    pub attributes: Vec<Attribute>,
}

impl Kernel {
    /// The values that `closure` has in [`Kernel::steady_fields`].
    pub fn steady_values<'a>(&'a self, closure: &'a [u8]) -> impl Iterator<Item = u64> + 'a {
        let field = |&offset: &u32| closure.get(offset as usize..)?.first_chunk().copied();
        self.steady_fields.iter().filter_map(field).map(u64::from_le_bytes)
    }

    fn validate(&self) -> Result<(), &'static str> {
        if !(1..=3).contains(&self.dimensions) {
            return Err("a kernel has no valid number of dimensions");
        }
        if self.group_size().is_some_and(|size| !(1..=3).contains(&size.len()) || size.contains(&0))
        {
            return Err("a kernel requires no valid work-group size");
        }
        let inside = |&offset: &u32| u64::from(offset) + 8 <= self.closure_size.into();
        if !self.closure_align.is_power_of_two()
            || self.closure_size > abi::MAX_CLOSURE_BYTES
            || !self.steady_fields.iter().all(inside)
        {
            return Err("a kernel's closure has no valid layout");
        }
        Ok(())
    }
}

/// A `SYCL_EXTERNAL` function that an image defines.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Export {
    /// Its mangled name.
    pub symbol: String,
    /// What a kernel that calls it needs in turn.
    pub needs: Needs,
}

/// What some device code needs, apart from what its imports need.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Needs {
    /// The features that it uses.
    pub uses: Uses,
    /// The mangled names of the `SYCL_EXTERNAL` functions that it calls in other images.
    pub imports: Vec<String>,
    /// All else.
    pub items: Vec<Need>,
}

/// A set of features that device code uses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Uses(u32);

impl Uses {
    /// It can fail an assertion, so a launch needs a [`abi::Fault`] record.
    pub const ASSERT: Self = Self(1);
    /// It calls `printf`.
    pub const PRINTF: Self = Self(1 << 1);
    /// It computes with `half`.
    pub const FP16: Self = Self(1 << 2);
    /// It computes with `double`.
    pub const FP64: Self = Self(1 << 3);
    /// It has 64-bit atomics.
    pub const ATOMIC64: Self = Self(1 << 4);

    /// Whether every feature of `other` is in this set.
    pub fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }
}

impl std::ops::BitOrAssign for Uses {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

/// A kernel that was lowered ahead of time, for any work-group size and with its imports linked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Prebuilt {
    /// The image that holds the kernel.
    pub code_hash: CodeHash,
    /// The kernel's index in that image.
    pub kernel: u32,
    /// What it was lowered for.
    pub target: Target,
    /// The result.
    pub binary: Binary,
}
