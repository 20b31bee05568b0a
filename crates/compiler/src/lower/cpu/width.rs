//! Chooses how many work-items a step runs.

use super::latency;
use crate::builtins::{self, typed_calls};
use crate::cfg::Cfg;
use crate::ir::{Module, Opcode, Value};
use crate::lower::collectives::Group;
use crate::lower::{Lowering, WORK_ITEM};
use falx_image::{Isa, KernelKind, Target};

#[derive(Clone, Copy)]
pub struct Width {
    pub lanes: u32,
    /// Whether to widen even where one lane promises to be faster.
    pub required: bool,
    /// Whether maths functions take their vector forms. Only a kernel that no launch widens calls libm,
    /// so that no result depends on the variant.
    pub has_vector_maths: bool,
}

impl Width {
    pub fn required(lanes: u32) -> Self {
        Self { lanes, required: true, has_vector_maths: lanes > 1 }
    }

    /// What to try when this does not work out.
    pub fn narrower(&self) -> Option<Self> {
        match self.lanes {
            1 => None,
            32 => Some(Self { lanes: 16, ..*self }),
            _ => Some(Self { lanes: 1, required: true, ..*self }),
        }
    }
}

pub fn choose(lowering: &Lowering, isa: Isa, wanted: Option<u32>) -> Width {
    let Lowering { module, kernel, .. } = lowering;
    if kernel.kind == KernelKind::Single {
        return Width::required(1);
    }
    let required = (kernel.sub_group_size())
        .filter(|size| kernel.has_visible_groups() && Target::CPU_LANES.contains(size));
    if let Some(lanes) = required.or(wanted).or(sees_sub_groups(module).then_some(isa.lanes())) {
        return Width::required(lanes);
    }
    // Hierarchical kernels, whose groups have one work-item, never ask which it is.
    let has_groups = kernel.kind == KernelKind::NdRange;
    if has_groups && !calls(module, "local_id") && !calls(module, "global_id") {
        return Width::required(1);
    }
    // Two vectors in flight hide latency. Those of AVX-512 are so long that it must be worth it.
    let two_vectors =
        isa < Isa::Avx512 || !has_barrier_in_loop(module) && waits_on_arithmetic(module);
    let widest = isa.lanes() * if two_vectors { 2 } else { 1 };
    let lanes = match lowering.group_size {
        Some([row, 1, 1]) => widest.min(row.next_power_of_two()),
        Some([row, ..]) if row % 4 == 0 => widest.min(1 << row.trailing_zeros()),
        _ => widest,
    };
    Width { lanes: if lanes < 4 { 1 } else { lanes }, required: false, has_vector_maths: true }
}

fn calls(module: &Module, builtin: &str) -> bool {
    !module.calls(&format!("{}{builtin}", builtins::PREFIX)).is_empty()
}

fn sees_sub_groups(module: &Module) -> bool {
    let on_sub_group = |(call, _): &(Value, _)| Group::of(call.operand(0)) == Some(Group::Sub);
    let is_used_so = |family| typed_calls(module, family).iter().any(on_sub_group);
    builtins::POSITIONS.iter().any(|name| name.starts_with("sub_") && calls(module, name))
        || !typed_calls(module, "shuffle").is_empty()
        || ["reduce", "scan", "broadcast"].into_iter().any(is_used_so)
}

/// Such a kernel has short regions, whose sub-groups are zipped together instead.
fn has_barrier_in_loop(module: &Module) -> bool {
    let Some(cfg) = module.function(WORK_ITEM).and_then(Cfg::new) else { return true };
    let blocks = module.calls(builtins::BARRIER).into_iter();
    blocks.filter_map(|call| cfg.number(call.block())).any(|block| cfg.loop_of[block].is_some())
}

fn waits_on_arithmetic(module: &Module) -> bool {
    let Some(work_item) = module.function(WORK_ITEM) else { return false };
    latency::is_bound(work_item)
        && !work_item.entry().instructions().iter().any(|variable| variable.is(Opcode::LLVMAlloca))
}
