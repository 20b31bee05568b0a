//! Chooses how many work-items a step runs.

use crate::analysis::cfg::Cfg;
use crate::analysis::{cost, latency, locks};
use crate::ir::{Builtin, Module, Opcode, Value};
use crate::passes::{Context, WORK_ITEM, collectives};
use falx_image::{Isa, KernelKind, Target};

#[derive(Clone, Copy)]
pub struct Width {
    pub lanes: u32,
    /// Whether to widen even where one lane promises to be faster.
    pub required: bool,
}

impl Width {
    pub fn required(lanes: u32) -> Self {
        Self { lanes, required: true }
    }

    /// A kernel over a range cannot tell its width, so none that is required may make it hang on a
    /// spin lock. Its atomics must have been expanded.
    pub fn safe_for_locks(self, context: &Context) -> Self {
        let spins = || Cfg::new(context.work_item()).is_some_and(|cfg| locks::spins(&cfg));
        let may_hang = self.required && self.lanes > 1 && !context.kernel.has_visible_groups();
        if may_hang && spins() { Self { lanes: 1, ..self } } else { self }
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

pub fn choose(context: &Context, isa: Isa, wanted: Option<u32>) -> Width {
    let Context { module, kernel, .. } = context;
    if kernel.kind == KernelKind::Single {
        return Width::required(1);
    }
    let required = (kernel.sub_group_size())
        .filter(|size| kernel.has_visible_groups() && Target::CPU_LANES.contains(size));
    if let Some(lanes) =
        required.or(wanted).or(collectives::sees_sub_groups(module).then_some(isa.lanes()))
    {
        return Width::required(lanes);
    }
    // Hierarchical kernels, whose groups have one work-item, never ask which it is.
    let has_groups = kernel.kind == KernelKind::NdRange;
    if has_groups && !module.uses(Builtin::LocalId) && !module.uses(Builtin::GlobalId) {
        return Width::required(1);
    }
    // Two vectors in flight hide latency. Those of AVX-512 are so long that it must be worth it.
    let two_vectors =
        isa.lanes() < 16 || !has_barrier_in_loop(module) && waits_on_arithmetic(module);
    let widest = isa.lanes() * if two_vectors && !is_long(context.work_item()) { 2 } else { 1 };
    let lanes = match context.group_size {
        Some([row, 1, 1]) => widest.min(row.next_power_of_two()),
        Some([row, ..]) if row % 4 == 0 => widest.min(1 << row.trailing_zeros()),
        _ => widest,
    };
    Width { lanes: if lanes < 4 { 1 } else { lanes }, required: false }
}

/// Such a kernel has short regions, whose sub-groups are unrolled and jammed instead.
fn has_barrier_in_loop(module: &Module) -> bool {
    let Some(cfg) = module.function(WORK_ITEM).and_then(Cfg::new) else { return true };
    let blocks = module.calls_of(Builtin::Barrier).into_iter();
    blocks.filter_map(|call| cfg.number(call.block())).any(|block| cfg.loop_of[block].is_some())
}

fn waits_on_arithmetic(module: &Module) -> bool {
    let Some(work_item) = module.function(WORK_ITEM) else { return false };
    latency::is_bound(work_item)
        && !work_item.entry().instructions().iter().any(|variable| variable.is(Opcode::LLVMAlloca))
}

pub fn is_long(function: Value) -> bool {
    function.instructions().len() > cost::cpu::LONG_KERNEL_INSTRUCTIONS
}
