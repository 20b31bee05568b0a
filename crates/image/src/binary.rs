//! A kernel that has been lowered for one target.

use serde::{Deserialize, Serialize};

/// One kernel's code for one target, and what an adapter must know to launch it.
///
/// It is stored in images, so its fields are part of their format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Binary {
    /// A relocatable x86-64 ELF object for the CPU, on every system; PTX text for NVIDIA.
    pub code: Vec<u8>,
    /// The symbol to launch.
    pub entry: String,
    /// The number of work-items in a full sub-group.
    pub sub_group_size: u32,
    /// CPU only: the part of the frame that does not depend on the work-group's size.
    pub frame_fixed: u64,
    /// CPU only: the part of the frame that each sub-group adds.
    pub frame_per_sub_group: u64,
    /// What each place that can fail an assertion has to say, by [`crate::abi::Fault::site`].
    pub fault_sites: Vec<String>,
}

impl Binary {
    /// The size of the frame that a CPU thread needs to run work-groups of `group_items`
    /// work-items. Kernels without work-groups count as having groups of one.
    pub fn frame_bytes(&self, group_items: u64) -> u64 {
        let sub_groups = group_items.div_ceil(self.sub_group_size.into());
        self.frame_per_sub_group.saturating_mul(sub_groups).saturating_add(self.frame_fixed)
    }

    /// Checks what the types cannot express.
    pub(crate) fn validate(&self) -> Result<(), &'static str> {
        if self.sub_group_size == 0 { Err("its sub-groups are empty") } else { Ok(()) }
    }
}
