//! Makes a thread run several work-items, one instruction at a time for all of them.
//!
//! A thread then has more loads in flight, computes and loads once what its work-items share, and
//! can merge neighbouring accesses into wide ones. That needs no knowledge of aliasing, because
//! work-items that depend on one another's order have a data race.

mod emit;
mod plan;

use super::{Context, maths};
use crate::analysis::cost;
use crate::analysis::provenance::{Provenance, Region};
use crate::ir::{Builder, Builtin, Opcode::*, Type, Value};
use falx_image::KernelKind;
use falx_image::facts::Fact;
use falx_image::nvptx::{Coarsening, WARP};
use plan::{Divergence, Plan};

/// The function that runs a thread's work-items, given the closure. See [`emit::emit`].
pub const WORK_ITEMS: &str = "falx.work_items";

/// LLVM cannot tell that the work-items of a thread keep apart, so whatever needs to know that an
/// access is undisturbed, such as keeping a sum in a register, happens while there is only one.
const PREPARE: &str = "sroa,early-cse,instcombine,simplifycfg,loop-mssa(loop-rotate,licm),instcombine,\
    loop(indvars,loop-unroll-full),sroa,gvn,loop-mssa(licm),instcombine,dse,simplifycfg,adce,\
    lower-switch,mergereturn,loop-simplify";
const TIDY: &str = "sroa,early-cse,instcombine,simplifycfg,gvn,instcombine,adce";

/// What coarsening must know of a target's own instructions, which have replaced the collectives.
pub struct Gpu {
    pub is_group_barrier: fn(Value) -> bool,
    /// Whether the threads of a warp run an instruction together.
    pub is_collective: fn(Value) -> bool,
}

/// Where the work-items of one thread lie.
#[derive(Clone, Copy)]
pub struct Layout {
    pub items: u32,
    pub axis: usize,
    pub spacing: Spacing,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Spacing {
    /// Side by side in a range.
    Adjacent,
    /// A warp apart in a range, so that each access of the warp is as dense as with one work-item.
    Warp,
    /// Evenly spread over a work-group, so that each warp stands for several whole sub-groups.
    Group,
}

impl Layout {
    pub fn coarsening(self, loops_over_groups: bool) -> Coarsening {
        Coarsening { items: self.items, axis: self.axis, loops_over_groups }
    }

    /// Whether this calls a position built-in that differs between the work-items.
    fn differs(self, call: Value) -> bool {
        let in_group = self.spacing == Spacing::Group;
        let along_axis = || call.operand(0).as_int() == Some(self.axis as i64);
        match call.builtin() {
            Some(Builtin::GlobalId) => along_axis(),
            Some(Builtin::GroupId) => !in_group && along_axis(),
            Some(Builtin::LocalId) => in_group && along_axis(),
            Some(Builtin::SubGroupId) => in_group,
            _ => false,
        }
    }

    /// The value for one work-item of an instruction, in which positions are those of the first.
    fn place(self, b: &Builder, value: Value, item: u32) -> Value {
        if !self.differs(value) {
            return value;
        }
        let ty = value.ty();
        let share = |whole| b.binary(LLVMUDiv, whole, ty.constant(self.items.into()));
        let step = match (self.spacing, &value.arguments()[..]) {
            (Spacing::Adjacent, _) => ty.constant(1),
            (Spacing::Warp, _) => ty.constant(WARP.into()),
            (Spacing::Group, []) => share(b.position(Builtin::SubGroupCount)),
            (Spacing::Group, axis) => share(b.builtin(Builtin::LocalSize, ty, axis)),
        };
        b.add(value, b.mul(step, ty.constant(item.into())))
    }
}

/// Adds [`WORK_ITEMS`] if that is possible and likely to pay, and tells how it is to be launched.
pub fn add(context: &Context, gpu: &Gpu) -> Option<(Layout, Coarsening)> {
    let module = &context.module;
    let (source, machine) = (context.work_item(), context.machine());
    let mut layout = usual_layout(context)?;
    machine.run_on(source, PREPARE);
    let instructions = source.instructions();
    if instructions.iter().any(|&i| i.is(LLVMAlloca) || asks_for_any_axis(i)) {
        return None;
    }
    let ids: Vec<_> = instructions.into_iter().filter(|&i| layout.differs(i)).collect();
    let plan = Plan::new(source, &ids, layout.spacing != Spacing::Group, gpu)?;
    layout.items = paying_items(context, &plan, layout.spacing)?;

    let build = |layout| emit::emit(module, source, &plan, layout, WORK_ITEMS);
    if layout.spacing == Spacing::Warp && context.facts.is_some() {
        let adjacent = Layout { spacing: Spacing::Adjacent, ..layout };
        let [wide, narrow] = [adjacent, layout].map(|l| count_accesses(context, build(l), l));
        if 100 * wide <= cost::gpu::MAX_REMAINING_ACCESSES_PERCENT * narrow {
            layout = adjacent;
        }
    }
    machine.run_on(build(layout), "mem2reg");
    Some((layout, layout.coarsening(layout.spacing == Spacing::Group && can_loop(&plan, gpu))))
}

fn usual_layout(context: &Context) -> Option<Layout> {
    let (axis, spacing) = match (context.kernel.kind, usize::from(context.kernel.dimensions)) {
        (KernelKind::Single, _) => return None,
        (KernelKind::Range, 1) => (0, Spacing::Warp),
        // Neighbouring rows share loads in stencils and products, and need no alignment.
        (KernelKind::Range, _) => (1, Spacing::Adjacent),
        (KernelKind::NdRange, dimensions) => match context.group_size {
            Some(size) => (size.iter().rposition(|&size| size > 1)?, Spacing::Group),
            None => (dimensions - 1, Spacing::Group),
        },
    };
    let layout = Layout { items: cost::gpu::COARSE_ITEMS, axis, spacing };
    let fits = |size| layout.coarsening(false).block(size).is_some();
    context.group_size.is_none_or(fits).then_some(layout)
}

/// Whether this asks for an id along an axis that is known only at run time.
fn asks_for_any_axis(call: Value) -> bool {
    let is_id = call.builtin().is_some_and(Builtin::is_id);
    is_id && call.arguments().first().is_some_and(|axis| axis.as_int().is_none())
}

/// How many work-items a thread should run, if more than one.
fn paying_items(context: &Context, plan: &Plan, spacing: Spacing) -> Option<u32> {
    let cfg = &plan.cfg;
    let weight = |instruction: Value| match instruction.callee_name() {
        Some(name) if name.starts_with(maths::PREFIX) => cost::CALL_INSTRUCTIONS,
        _ => 1,
    };
    let copied_again = plan.divergences.values().flat_map(|divergence| match divergence {
        Divergence::InTurn { region, often_agree: true, .. } => &region[..],
        _ => &[],
    });
    let copied = cfg.blocks.iter().chain(copied_again).flat_map(|block| block.instructions());
    let size: usize = copied.filter(|&i| plan.is_varying(i)).map(weight).sum();
    let phis = cfg.latch.keys().flat_map(|&header| cfg.blocks[header].phis());
    let carried = phis.filter(|&phi| plan.is_varying(phi)).count();

    let provenance = context.provenance();
    let is_global = |address| {
        provenance.of(address).is_none_or(|regions| regions.into_iter().any(Region::is_allocation))
    };
    let data_accesses = |block: usize| {
        let varying = cfg.blocks[block].instructions().into_iter().filter(|&i| plan.is_varying(i));
        varying.filter_map(Value::access).filter(|access| is_global(access.0))
    };
    // A loop over a work-item's own data has loads in flight already, and counts on the cache.
    // Further work-items bring something only along another axis, where they share loads.
    let in_loops = (0..cfg.blocks.len()).filter(|&block| cfg.loop_of[block].is_some());
    if context.kernel.dimensions == 1 && in_loops.flat_map(data_accesses).next().is_some() {
        return None;
    }

    let accesses = (0..cfg.blocks.len()).flat_map(data_accesses);
    let widest = accesses.map(|(_, ty)| context.module.size_of(ty)).max();
    let wanted = match widest {
        Some(bytes @ (1 | 2)) if spacing == Spacing::Warp => (Fact::ALIGN / bytes) as u32,
        _ => cost::gpu::COARSE_ITEMS,
    };
    let fits = |&items: &u32| {
        size * items as usize <= cost::gpu::MAX_COARSE_INSTRUCTIONS
            && carried * items as usize <= cost::gpu::MAX_COARSE_CARRIED_VALUES
    };
    (1..=wanted.ilog2()).rev().map(|power| 1 << power).find(fits)
}

/// Optimises a trial version of [`WORK_ITEMS`], counts its accesses to memory, and deletes it.
fn count_accesses(context: &Context, trial: Value, layout: Layout) -> usize {
    // The entry point will show the same bits of the first work-item's id to be zero.
    let step = if layout.spacing == Spacing::Warp { WARP } else { 1 };
    let possible = context.size_bound(0) & !u64::from((layout.items - 1) * step);
    for id in trial.instructions().into_iter().filter(|&i| layout.differs(i)) {
        let b = Builder::before(id);
        id.replace(b.and(b.copy(id, &[]), Type::int(64).constant(possible as i64)));
    }
    context.machine().run_on(trial, &format!("{TIDY},infer-alignment,load-store-vectorizer"));
    let closure = trial.parameters()[0];
    let addresses = trial.instructions().into_iter().filter_map(Provenance::address);
    // Neither the closure nor the memory that a built-in gives, such as the fault record, counts.
    let is_data = |origin: &Value| *origin != closure && origin.callee().is_none();
    let count = addresses.map(Value::origin).filter(is_data).count();
    trial.delete_function();
    count
}

/// Whether a work-group is short, and every thread gets to each of its barriers. A thread that left
/// early would otherwise run into the next work-group.
fn can_loop(plan: &Plan, gpu: &Gpu) -> bool {
    let cfg = &plan.cfg;
    let exit = cfg.blocks.iter().position(|block| block.terminator().is(LLVMRet));
    let always: Vec<_> =
        std::iter::successors(exit, |&block| (block != 0).then(|| cfg.dominator[block])).collect();
    let has_barrier =
        |&block: &usize| cfg.blocks[block].instructions().into_iter().any(gpu.is_group_barrier);
    cfg.latch.is_empty()
        && (0..cfg.blocks.len()).filter(has_barrier).all(|block| always.contains(&block))
}
