//! What a kernel's source says about it. These types are stored in images: only append variants.

use crate::{Kernel, KernelKind, Needs, Uses};
use serde::{Deserialize, Serialize};
use std::fmt;

/// An attribute of a kernel. Sizes are in SYCL's order of dimensions.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Attribute {
    /// `reqd_work_group_size`.
    GroupSize(Vec<u64>),
    /// `work_group_size_hint`.
    GroupSizeHint(Vec<u64>),
    /// `reqd_sub_group_size`.
    SubGroupSize(u32),
    /// `vec_type_hint`, with the type as the source spells it.
    VectorTypeHint(String),
    /// The launch's work-groups are not those that the user sees, as in a hierarchical kernel or a
    /// reduction over a range.
    HiddenGroups,
}

impl fmt::Display for Attribute {
    /// Writes it as the source does. What no source spells is empty.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = |sizes: &[u64]| sizes.iter().map(u64::to_string).collect::<Vec<_>>().join(",");
        match self {
            Self::GroupSize(sizes) => write!(f, "reqd_work_group_size({})", list(sizes)),
            Self::GroupSizeHint(sizes) => write!(f, "work_group_size_hint({})", list(sizes)),
            Self::SubGroupSize(size) => write!(f, "reqd_sub_group_size({size})"),
            Self::VectorTypeHint(name) => write!(f, "vec_type_hint({name})"),
            Self::HiddenGroups => Ok(()),
        }
    }
}

/// Something that device code needs, and so does whatever calls it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Need {
    /// The aspects that `device_has` lists, as a mask of `1 << aspect`.
    Aspects(u64),
    /// The specialization constant with this identity.
    Constant(String),
    /// The `device_global` with this identity.
    Variable(String),
    /// Kernels only: the last 8 bytes of the closure are not the C++ object's. The runtime puts there
    /// the address of a table with the address of each variable that the kernel and its imports
    /// need, in the order of their identities.
    VariableTable,
    /// Kernels only: this many bytes of local memory, before that of the local accessors.
    GroupMemory(u64),
    /// Kernels only: the last 8 bytes of the closure, or those before its [`Need::VariableTable`], are
    /// not the C++ object's. The runtime puts there the size of the launch's local memory.
    LocalBytes,
}

/// The names of `sycl::aspect`, by number.
pub const ASPECT_NAMES: [&str; 32] = [
    "cpu",
    "gpu",
    "accelerator",
    "custom",
    "emulated",
    "host_debuggable",
    "fp16",
    "fp64",
    "atomic64",
    "image",
    "online_compiler",
    "online_linker",
    "queue_profiling",
    "usm_device_allocations",
    "usm_host_allocations",
    "usm_atomic_host_allocations",
    "usm_shared_allocations",
    "usm_atomic_shared_allocations",
    "usm_system_allocations",
    "ext_oneapi_limited_graph",
    "ext_oneapi_graph",
    "ext_intel_free_memory",
    "ext_intel_device_info_uuid",
    "ext_intel_pci_address",
    "ext_intel_memory_clock_rate",
    "ext_intel_memory_bus_width",
    "ext_oneapi_fragment",
    "ext_oneapi_chunk",
    "ext_oneapi_ballot_group",
    "ext_oneapi_fixed_size_group",
    "ext_oneapi_opportunistic_group",
    "ext_oneapi_tangle_group",
];

/// The names of the aspects in a mask of `1 << aspect`.
pub fn aspect_names(mask: u64) -> impl Iterator<Item = &'static str> {
    let name = |bit: usize| ASPECT_NAMES.get(bit).copied().unwrap_or("of a newer falx");
    (0..64).filter(move |bit| mask >> bit & 1 == 1).map(name)
}

impl Kernel {
    /// The offset in its closure of its [`Need::VariableTable`].
    #[inline]
    pub fn variable_table(&self) -> Option<u32> {
        let has_one = self.needs.items.iter().any(|item| matches!(item, Need::VariableTable));
        self.closure_size.checked_sub(8).filter(|_| has_one)
    }

    /// The offset in its closure of its [`Need::LocalBytes`].
    #[inline]
    pub fn local_bytes_field(&self) -> Option<u32> {
        let end = || self.variable_table().unwrap_or(self.closure_size);
        self.needs.items.contains(&Need::LocalBytes).then(end)?.checked_sub(8)
    }

    /// How much of its closure is the program's object.
    #[inline]
    pub fn object_size(&self) -> u32 {
        self.local_bytes_field().or_else(|| self.variable_table()).unwrap_or(self.closure_size)
    }

    /// The size of its local memory in a launch whose accessors take `accessor_bytes`.
    #[inline]
    pub fn local_bytes(&self, accessor_bytes: usize) -> usize {
        let bytes = accessor_bytes.saturating_add(self.needs.group_memory().unwrap_or(0) as usize);
        if self.kind == KernelKind::NdRange { bytes } else { 0 }
    }

    /// The work-group size that it requires, in SYCL's order of dimensions.
    pub fn group_size(&self) -> Option<&[u64]> {
        self.attributes.iter().find_map(|attribute| match attribute {
            Attribute::GroupSize(sizes) => Some(&sizes[..]),
            _ => None,
        })
    }

    /// The same by axis.
    pub fn group_size_by_axis(&self) -> Option<[u64; 3]> {
        let mut sizes = self.group_size()?.iter().rev().copied();
        Some(std::array::from_fn(|_| sizes.next().unwrap_or(1)))
    }

    /// The sub-group size that it requires.
    pub fn sub_group_size(&self) -> Option<u32> {
        self.attributes.iter().find_map(|attribute| match attribute {
            Attribute::SubGroupSize(size) => Some(*size),
            _ => None,
        })
    }

    /// Whether a launch's work-groups are the user's, so that required sizes bind them.
    pub fn has_visible_groups(&self) -> bool {
        self.kind == KernelKind::NdRange && !self.attributes.contains(&Attribute::HiddenGroups)
    }
}

impl Needs {
    /// The identities of the `device_global` variables that it uses.
    pub fn variables(&self) -> impl Iterator<Item = &str> {
        self.items.iter().filter_map(|item| match item {
            Need::Variable(identity) => Some(identity.as_str()),
            _ => None,
        })
    }

    /// The size of its [`Need::GroupMemory`].
    #[inline]
    pub fn group_memory(&self) -> Option<u64> {
        let sizes = self.items.iter().filter_map(|item| match item {
            Need::GroupMemory(bytes) => Some(*bytes),
            _ => None,
        });
        sizes.reduce(u64::saturating_add)
    }

    /// The aspects that `device_has` lists, as a mask of `1 << aspect`.
    pub fn listed_aspects(&self) -> u64 {
        self.items.iter().fold(0, |all, item| match item {
            Need::Aspects(mask) => all | mask,
            _ => all,
        })
    }

    /// The aspects of the optional features that the code uses, as a mask of `1 << aspect`.
    pub fn used_aspects(&self) -> u64 {
        let features = [(Uses::FP16, "fp16"), (Uses::FP64, "fp64"), (Uses::ATOMIC64, "atomic64")];
        (features.into_iter().filter(|&(feature, _)| self.uses.contains(feature)))
            .filter_map(|(_, name)| ASPECT_NAMES.iter().position(|&aspect| aspect == name))
            .fold(0, |mask, bit| mask | 1 << bit)
    }

    /// The identities of the specialization constants that it reads.
    pub fn constants(&self) -> impl Iterator<Item = &str> {
        self.items.iter().filter_map(|item| match item {
            Need::Constant(identity) => Some(identity.as_str()),
            _ => None,
        })
    }
}
