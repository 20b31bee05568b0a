//! Makes a thread run several work-items, one instruction at a time for all of them.
//!
//! A thread then has more loads in flight, computes and loads once what its work-items share, and
//! can merge neighbouring accesses into wide ones. That needs no knowledge of aliasing, because
//! work-items that depend on one another's order have a data race.

mod emit;
mod plan;

use super::{size_bound, warp};
use crate::builtins::PREFIX;
use crate::ir::{Builder, Machine, Opcode::*, Type, Value};
use crate::lower::origins::{Origins, Region};
use crate::lower::{Lowering, maths, position};
use falx_image::KernelKind;
use falx_image::facts::Fact;
use falx_image::nvptx::{Coarsening, WARP};
use plan::{Parting, Plan};

/// The function that runs a thread's work-items, given the closure. See [`emit::emit`].
pub const WORK_ITEMS: &str = "falx.work_items";

/// Four `float`s make the widest load.
const USUAL_ITEMS: u32 = 4;
/// The most instructions that a thread's work-items may have between them. Longer ones gain little,
/// and crowd the registers and the instruction cache.
const MAX_INSTRUCTIONS: usize = 1600;
/// About how many instructions a maths function has.
const MATHS_INSTRUCTIONS: usize = 30;
/// The most values that a thread's work-items may carry round loops between them.
const MAX_CARRIED_VALUES: usize = 48;

/// LLVM cannot tell that the work-items of a thread keep apart, so whatever needs to know that an
/// access is undisturbed, such as keeping a sum in a register, happens while there is only one.
const PREPARE: &str = "sroa,early-cse,instcombine,simplifycfg,loop-mssa(loop-rotate,licm),instcombine,\
    loop(indvars,loop-unroll-full),sroa,gvn,loop-mssa(licm),instcombine,dse,simplifycfg,adce,\
    lower-switch,mergereturn,loop-simplify";
const TIDY: &str = "sroa,early-cse,instcombine,simplifycfg,gvn,instcombine,adce";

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
        let name = call.callee_name().unwrap_or_default();
        let in_group = self.spacing == Spacing::Group;
        let along_axis = || call.operand(0).as_int() == Some(self.axis as i64);
        match name.strip_prefix(PREFIX) {
            Some("global_id") => along_axis(),
            Some("group_id") => !in_group && along_axis(),
            Some("local_id") => in_group && along_axis(),
            Some("sub_group_id") => in_group,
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
            (Spacing::Group, []) => share(position::get(b, "sub_group_count", ty)),
            (Spacing::Group, axis) => share(b.call_named("__falx_local_size", ty, axis)),
        };
        b.add(value, b.mul(step, ty.constant(item.into())))
    }
}

/// Adds [`WORK_ITEMS`] if that is possible and likely to pay, and tells how it is to be launched.
pub fn add(lowering: &Lowering, machine: &Machine) -> Option<(Layout, Coarsening)> {
    let module = &lowering.module;
    let source = lowering.work_item();
    let mut layout = usual_layout(lowering)?;
    machine.run_on(source, PREPARE);
    let instructions = source.instructions();
    if instructions.iter().any(|&i| i.is(LLVMAlloca) || asks_for_any_axis(i)) {
        return None;
    }
    let ids: Vec<_> = instructions.into_iter().filter(|&i| layout.differs(i)).collect();
    let plan = Plan::new(source, &ids, layout.spacing != Spacing::Group)?;
    layout.items = paying_items(lowering, &plan, layout.spacing)?;

    let build = |layout| emit::emit(module, source, &plan, layout, WORK_ITEMS);
    if layout.spacing == Spacing::Warp && lowering.facts.is_some() {
        let adjacent = Layout { spacing: Spacing::Adjacent, ..layout };
        let [wide, narrow] =
            [adjacent, layout].map(|l| count_accesses(lowering, machine, build(l), l));
        // Accesses that stay narrow are less dense than they were, so most must merge.
        if 5 * wide <= 2 * narrow {
            layout = adjacent;
        }
    }
    machine.run_on(build(layout), "mem2reg");
    Some((layout, layout.coarsening(layout.spacing == Spacing::Group && can_loop(&plan))))
}

fn usual_layout(lowering: &Lowering) -> Option<Layout> {
    let (axis, spacing) = match (lowering.kernel.kind, usize::from(lowering.kernel.dimensions)) {
        (KernelKind::Single, _) => return None,
        (KernelKind::Range, 1) => (0, Spacing::Warp),
        // Neighbouring rows share loads in stencils and products, and need no alignment.
        (KernelKind::Range, _) => (1, Spacing::Adjacent),
        (KernelKind::NdRange, dimensions) => match lowering.group_size {
            Some(size) => (size.iter().rposition(|&size| size > 1)?, Spacing::Group),
            None => (dimensions - 1, Spacing::Group),
        },
    };
    let layout = Layout { items: USUAL_ITEMS, axis, spacing };
    let fits = |size| layout.coarsening(false).block(size).is_some();
    lowering.group_size.is_none_or(fits).then_some(layout)
}

/// Whether this asks for an id along an axis that is known only at run time.
fn asks_for_any_axis(call: Value) -> bool {
    let is_id =
        call.callee_name().is_some_and(|name| name.starts_with(PREFIX) && name.ends_with("_id"));
    is_id && call.arguments().first().is_some_and(|axis| axis.as_int().is_none())
}

/// How many work-items a thread should run, if more than one.
fn paying_items(lowering: &Lowering, plan: &Plan, spacing: Spacing) -> Option<u32> {
    let cfg = &plan.cfg;
    let weight = |instruction: Value| match instruction.callee_name() {
        Some(name) if name.starts_with(maths::PREFIX) => MATHS_INSTRUCTIONS,
        _ => 1,
    };
    let copied_again = plan.partings.values().flat_map(|parting| match parting {
        Parting::InTurn { region, often_agree: true, .. } => &region[..],
        _ => &[],
    });
    let copied = cfg.blocks.iter().chain(copied_again).flat_map(|block| block.instructions());
    let size: usize = copied.filter(|&i| plan.is_varying(i)).map(weight).sum();
    let phis = cfg.latch.keys().flat_map(|&header| cfg.blocks[header].phis());
    let carried = phis.filter(|&phi| plan.is_varying(phi)).count();

    let origins = Origins::new(lowering);
    let is_global = |address| {
        origins.of(address).is_none_or(|regions| regions.into_iter().any(Region::is_allocation))
    };
    let data_accesses = |block: usize| {
        let varying = cfg.blocks[block].instructions().into_iter().filter(|&i| plan.is_varying(i));
        varying.filter_map(Value::access).filter(|access| is_global(access.0))
    };
    // A loop over a work-item's own data has loads in flight already, and counts on the cache.
    // Further work-items bring something only along another axis, where they share loads.
    let in_loops = (0..cfg.blocks.len()).filter(|&block| cfg.loop_of[block].is_some());
    if lowering.kernel.dimensions == 1 && in_loops.flat_map(data_accesses).next().is_some() {
        return None;
    }

    let accesses = (0..cfg.blocks.len()).flat_map(data_accesses);
    let widest = accesses.map(|(_, ty)| lowering.module.size_of(ty)).max();
    let wanted = match widest {
        Some(bytes @ (1 | 2)) if spacing == Spacing::Warp => (Fact::ALIGN / bytes) as u32,
        _ => USUAL_ITEMS,
    };
    let fits = |&items: &u32| {
        size * items as usize <= MAX_INSTRUCTIONS && carried * items as usize <= MAX_CARRIED_VALUES
    };
    (1..=wanted.ilog2()).rev().map(|power| 1 << power).find(fits)
}

/// Optimises a trial version of [`WORK_ITEMS`], counts its accesses to memory, and deletes it.
fn count_accesses(lowering: &Lowering, machine: &Machine, trial: Value, layout: Layout) -> usize {
    // The entry point will show the same bits of the first work-item's id to be zero.
    let step = if layout.spacing == Spacing::Warp { WARP } else { 1 };
    let possible = size_bound(lowering, 0) & !u64::from((layout.items - 1) * step);
    for id in trial.instructions().into_iter().filter(|&i| layout.differs(i)) {
        let b = Builder::before(id);
        id.replace(b.and(b.copy(id, &[]), Type::int(64).constant(possible as i64)));
    }
    machine.run_on(trial, &format!("{TIDY},infer-alignment,load-store-vectorizer"));
    let closure = trial.parameters()[0];
    let addresses = trial.instructions().into_iter().filter_map(Origins::address);
    // Neither the closure nor the memory that a built-in gives, such as the fault record, counts.
    let is_data = |origin: &Value| *origin != closure && origin.callee().is_none();
    let count = addresses.map(Value::origin).filter(is_data).count();
    trial.delete_function();
    count
}

/// Whether a work-group is short, and every thread gets to each of its barriers. A thread that left
/// early would otherwise run into the next work-group.
fn can_loop(plan: &Plan) -> bool {
    let cfg = &plan.cfg;
    let exit = cfg.blocks.iter().position(|block| block.terminator().is(LLVMRet));
    let always: Vec<_> =
        std::iter::successors(exit, |&block| (block != 0).then(|| cfg.dominator[block])).collect();
    let has_barrier =
        |&block: &usize| cfg.blocks[block].instructions().into_iter().any(warp::is_group_barrier);
    cfg.latch.is_empty()
        && (0..cfg.blocks.len()).filter(has_barrier).all(|block| always.contains(&block))
}
