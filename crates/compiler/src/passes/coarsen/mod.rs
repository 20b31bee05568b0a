//! Makes a thread run several work-items, one instruction at a time for all of them.
//!
//! A thread then has more loads in flight, computes and loads once what its work-items share, and
//! can merge neighbouring accesses into wide ones. That needs no knowledge of aliasing, because
//! work-items that depend on one another's order have a data race.

mod emit;
mod plan;
mod runs;

use super::{Context, maths};
use crate::analysis::provenance::{Provenance, Region};
use crate::analysis::{cfg, cost};
use crate::ir::{Block, Builder, Builtin, Opcode::*, Value};
use falx_image::KernelKind;
use falx_image::facts::Fact;
use falx_image::nvptx::{Coarsening, WARP};
use plan::{Divergence, Plan};

/// The function that runs a thread's work-items, given the closure. See [`emit::emit`].
pub const WORK_ITEMS: &str = "falx.work_items";

/// How many rounds a loop is taken to make.
const LOOP_ROUNDS: usize = 8;
/// As many as a stencil has edges, and a test of the range.
const MAX_BRANCHES_IN_TURN: usize = 7;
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

/// Adds [`WORK_ITEMS`] if that is possible and likely to pay, and tells how it is to be launched. The
/// work-item's loops must be canonical, and in closed form.
pub fn add(context: &Context, gpu: &Gpu) -> Option<(Layout, Coarsening)> {
    let source = context.work_item();
    let instructions = source.instructions();
    if instructions.len() > cost::gpu::MAX_TRIED_COARSE_INSTRUCTIONS / 2
        || instructions.iter().any(|&i| i.is(LLVMAlloca) || asks_for_any_axis(i))
    {
        return None;
    }
    let usual = usual_layout(context)?;
    let wide = (context.kernel.kind == KernelKind::Range && context.facts.is_some())
        .then(|| Layout { items: wide_items(context), axis: 0, spacing: Spacing::Adjacent });
    let [usual, wide] = [Some(usual), wide].map(|layout| Form::all(context, layout, gpu));

    let prefers_wide = match [&usual, &wide].map(|forms| forms.iter().find(|form| form.is_short)) {
        [Some(usual), Some(wide)] => {
            let [narrow, merged] = [usual, wide].map(|form| form.count_accesses(context));
            100 * merged * usual.layout.items as usize
                <= cost::gpu::MAX_REMAINING_ACCESSES_PERCENT * narrow * wide.layout.items as usize
        }
        _ => usual.is_empty(),
    };
    let has_both = !usual.is_empty() && !wide.is_empty();
    let is_wide = if has_both {
        context.choose("wide", prefers_wide.into(), [0, 1]) == 1
    } else {
        prefers_wide
    };
    let forms = Some(if is_wide { wide } else { usual }).filter(|forms| !forms.is_empty())?;

    let pays = |form: &&Form| form.pays(context) || is_wide != prefers_wide && form.is_short;
    let default = forms.iter().find(pays).map_or(1, |form| form.layout.items);
    let others = [1].into_iter().chain(forms.iter().map(|form| form.layout.items));
    let items = context.choose("items", default, others);
    let Form { layout, plan, .. } = forms.into_iter().find(|form| form.layout.items == items)?;

    let work_items = emit::emit(&context.module, source, &plan, layout, false);
    context.machine().run_on(work_items, "mem2reg");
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
    let items =
        if spacing == Spacing::Warp { wide_items(context) } else { cost::gpu::COARSE_ITEMS };
    Some(Layout { items, axis, spacing })
}

/// How many work-items make the widest access between them.
fn wide_items(context: &Context) -> u32 {
    let accesses = data_accesses(context, context.work_item().instructions());
    let sizes = accesses.into_iter().filter_map(Value::access).map(|access| access.1);
    match sizes.map(|ty| context.module.size_of(ty)).max() {
        Some(bytes @ (1 | 2)) => (Fact::ALIGN / bytes) as u32,
        _ => cost::gpu::COARSE_ITEMS,
    }
}

/// The loads and stores among `instructions` that may reach global memory.
fn data_accesses(context: &Context, mut instructions: Vec<Value>) -> Vec<Value> {
    let provenance = context.provenance();
    let is_global = |(address, _)| {
        provenance.of(address).is_none_or(|regions| regions.into_iter().any(Region::is_allocation))
    };
    instructions.retain(|instruction| instruction.access().is_some_and(is_global));
    instructions
}

/// Whether this asks for an id along an axis that is known only at run time.
fn asks_for_any_axis(call: Value) -> bool {
    let is_id = call.builtin().is_some_and(Builtin::is_id);
    is_id && call.arguments().first().is_some_and(|axis| axis.as_int().is_none())
}

/// What an instruction counts for in the size of code.
pub fn weight(instruction: Value) -> usize {
    match instruction.callee_name() {
        Some(name) if name.starts_with(maths::PREFIX) => cost::CALL_INSTRUCTIONS,
        _ if instruction.is(LLVMFDiv)
            || instruction.is_division() && instruction.operand(1).as_int().is_none() =>
        {
            cost::gpu::DIVISION_INSTRUCTIONS
        }
        _ => 1,
    }
}

/// A way in which a kernel can be coarsened.
struct Form {
    layout: Layout,
    plan: Plan,
    /// Whether it leaves room in the registers and in the instruction cache.
    is_short: bool,
}

impl Form {
    /// Those with twice the work-items of `layout`, as many, and fewer.
    fn all(context: &Context, layout: Option<Layout>, gpu: &Gpu) -> Vec<Self> {
        let Some(layout) = layout else { return Vec::new() };
        let most = layout.items.max(2 * cost::gpu::COARSE_ITEMS);
        let counts = (1..=layout.items.ilog2()).rev().map(|power| 1 << power);
        let counts = counts.chain(Some(most).filter(|&most| most != layout.items));
        let form = |items| Self::new(context, Layout { items, ..layout }, gpu);
        let mut forms: Vec<_> = counts.filter_map(form).collect();
        forms.iter_mut().for_each(|form| form.is_short &= form.layout.items <= layout.items);
        forms
    }

    fn new(context: &Context, layout: Layout, gpu: &Gpu) -> Option<Self> {
        if context.group_size.is_some_and(|size| layout.coarsening(false).block(size).is_none()) {
            return None;
        }
        let plan = Plan::new(context.work_item(), layout, gpu)?;
        let (cfg, items) = (&plan.cfg, layout.items as usize);
        let copied_again = plan.divergences.values().flat_map(|divergence| match divergence {
            Divergence::InTurn { region, often_agree: true, .. } => &region[..],
            _ => &[],
        });
        let copied = cfg.blocks.iter().chain(copied_again).flat_map(|block| block.instructions());
        let size = items * copied.filter(|&i| plan.is_varying(i)).map(weight).sum::<usize>();
        let phis = cfg.latch.keys().flat_map(|&header| cfg.blocks[header].phis());
        let carried = items * phis.filter(|&phi| plan.is_varying(phi)).count();
        let is_short = size <= cost::gpu::MAX_COARSE_INSTRUCTIONS
            && carried <= cost::gpu::MAX_COARSE_CARRIED_VALUES;
        (size <= cost::gpu::MAX_TRIED_COARSE_INSTRUCTIONS).then_some(Self {
            layout,
            plan,
            is_short,
        })
    }

    /// Whether it is likely to beat one work-item in each thread.
    fn pays(&self, context: &Context) -> bool {
        let Self { layout, plan, is_short } = self;
        let in_loops = plan.cfg.blocks.iter().zip(&plan.cfg.loop_of).filter(|own| own.1.is_some());
        let in_loops = in_loops.flat_map(|(block, _)| block.instructions());
        let own = in_loops.filter(|&i| plan.is_varying(i)).collect();
        // A loop over a work-item's own data has loads in flight already, and counts on the cache.
        // Further work-items bring something only if they share or merge those loads.
        let gains_nothing = context.kernel.dimensions == 1
            && layout.spacing != Spacing::Adjacent
            && !data_accesses(context, own).is_empty();
        let leaves_one_warp = context.group_items().is_some_and(|items| items <= 2 * WARP);
        // Loads in branches that work-items take in turn do not overlap, and only add to the code.
        let is_branchy = plan
            .divergences
            .values()
            .filter(|own| matches!(own, Divergence::InTurn { .. }))
            .count()
            > MAX_BRANCHES_IN_TURN;
        *is_short && !is_branchy && !gains_nothing && !leaves_one_warp && !plan.splits_loops()
    }

    /// Optimises a trial version of [`WORK_ITEMS`], counts the accesses to memory that it makes while
    /// its work-items agree, and deletes it.
    fn count_accesses(&self, context: &Context) -> usize {
        let Self { layout, plan, .. } = self;
        let trial = emit::emit(&context.module, context.work_item(), plan, *layout, true);
        context.machine().run_on(trial, &format!("{TIDY},infer-alignment,load-store-vectorizer"));
        let closure = trial.parameters()[0];
        // Neither the closure nor the memory that a built-in gives, such as the fault record, counts.
        let is_data = |origin: &Value| *origin != closure && origin.callee().is_none();
        let count_in = |block: Block| {
            let addresses = block.instructions().into_iter().filter_map(Provenance::address);
            let repeats = cfg::reach(block.successors(), Block::successors).contains(&block);
            addresses.map(Value::origin).filter(is_data).count()
                * if repeats { LOOP_ROUNDS } else { 1 }
        };
        let count = trial.blocks().into_iter().map(count_in).sum();
        trial.delete_function();
        count
    }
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
