//! Builds the function that runs one sub-group from one barrier to the next.

use super::barriers::Kept;
use super::deferred::Deferred;
use super::widen;
use super::{Cpu, Width, barriers, block_moves, one_lane, panics, private_memory, unlock, wrapper};
use crate::ir::{Builder, Type, Value};
use crate::lower::collectives::Group;
use crate::lower::{Lowering, Stage, maths, position, wide_integers};
use crate::{Error, builtins};
use falx_image::KernelKind;

/// How lanes map to work-items.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    /// The first `%active` lanes are neighbours along axis 0 of a range, from `%first.N`.
    Range,
    /// All lanes are neighbours along axis 0 of a work-group, from `%first.N`.
    Rows,
    /// Lanes have consecutive linear ids in a work-group. They may span rows or run out.
    Linear,
}

impl Layout {
    /// The layouts that the kernel's launches can have. Of two, the first is for whole rows.
    pub fn needed(lowering: &Lowering, lanes: u32) -> Vec<Self> {
        match lowering.group_size {
            _ if lowering.kernel.kind != KernelKind::NdRange => vec![Self::Range],
            _ if lanes == 1 => vec![Self::Rows],
            Some([row, ..]) if row % lanes == 0 => vec![Self::Rows],
            Some(_) => vec![Self::Linear],
            None => vec![Self::Rows, Self::Linear],
        }
    }
}

/// A step's parameters. It runs the region `%region`, and returns the next one, or 0 at the end.
/// What the work-group has in common comes from `%common.in`, and goes to `%common.out`.
pub const PARAMETERS: &str = "ptr %closure, ptr %launch, ptr %private, i32 %region, \
    ptr %local_memory, ptr %group_slots, ptr %common.in, ptr %common.out, \
    i64 %group.0, i64 %group.1, i64 %group.2, \
    i64 %first.0, i64 %first.1, i64 %first.2, i32 %sub_group, i32 %active";

/// The values of [`PARAMETERS`] in one step.
pub struct Parameters {
    pub closure: Value,
    pub launch: Value,
    pub private: Value,
    pub region: Value,
    pub local_memory: Value,
    pub group_slots: Value,
    pub common_in: Value,
    pub common_out: Value,
    pub first: [Value; 3],
    pub sub_group: Value,
}

impl Parameters {
    pub fn of(step: Value) -> Self {
        let [
            closure,
            launch,
            private,
            region,
            local_memory,
            group_slots,
            common_in,
            common_out,
            ..,
            x,
            y,
            z,
            sub_group,
            _,
        ] = step.parameters()[..]
        else {
            unreachable!("a step has these parameters")
        };
        let first = [x, y, z];
        Self {
            closure,
            launch,
            private,
            region,
            local_memory,
            group_slots,
            common_in,
            common_out,
            first,
            sub_group,
        }
    }

    /// Those that differ between the sub-groups of a work-group.
    pub fn of_sub_group(&self) -> impl Iterator<Item = Value> {
        self.first.into_iter().chain([self.sub_group, self.private])
    }
}

pub struct Step {
    pub name: String,
    /// The name of its optimistic form, which the driver tries first.
    pub optimistic: Option<String>,
    pub layout: Layout,
    pub lanes: u32,
    pub regions: u32,
    /// Whether all sub-groups are sure to reach the same barriers.
    pub keeps_together: bool,
    pub kept: Kept,
}

/// Leaves loops and branches as the source has them: threading jumps would keep lanes apart that
/// could run together.
const OPTIMISE: &str = "sroa,early-cse<memssa>,instcombine,simplifycfg,reassociate,\
    loop-mssa(licm,loop-rotate,licm),instcombine,loop(indvars,loop-deletion),\
    loop-unroll<O3;no-runtime;no-partial;no-peeling;no-upperbound>,\
    sroa,gvn,sccp,instcombine,dse,loop-mssa(licm),adce,simplifycfg,scalarizer<load-store>,instsimplify";
const CANONICALISE: &str = "simplifycfg,instcombine,scalarizer<load-store>,dce,lower-switch,fix-irreducible,loop-simplify,lcssa";
/// Stands for a barrier that needs no cut, for as long as passes see the code as one work-item's.
/// They would otherwise thread branches through the place where the lanes must meet.
const LOCKSTEP: &str = "falx.lockstep";
const LOOP_FORM: &str = "lower-switch,loop-simplify,lcssa";
const TIDY: &str = "sroa,early-cse,instcombine,simplifycfg,adce";

/// `None` if the kernel cannot be widened, or had better not be.
pub fn build<'a>(
    lowering: &'a Lowering,
    cpu: &'a Cpu,
    layout: Layout,
    width: Width,
    deferred: Option<Deferred>,
) -> Result<Option<Step>, Error> {
    let module = &lowering.module;
    let lanes = width.lanes;
    let name = format!("falx.step.{layout:?}.{lanes}");
    module.link_text(&wrapper::step(lowering, &name, layout, lanes));
    let mut function = module.function(&name).expect("it was just linked");
    position::bind(module, function);
    cpu.machine.run_on(function, OPTIMISE);
    maths::canonicalise(module);
    wide_integers::expand_conversions(module, function);
    panics::flatten(function);
    let is_one_sub_group = lowering.group_items().is_some_and(|items| items <= lanes);
    drop_what_lockstep_makes_needless(function, is_one_sub_group || layout == Layout::Range);
    let mut kept =
        Kept { private_bytes: private_memory::place(module, function, lanes), common_bytes: 0 };
    let has_barriers = !barriers::all(function).is_empty();

    let mut optimistic = None;
    if lanes == 1 {
        module.calls(LOCKSTEP).into_iter().for_each(Value::erase);
        one_lane::lower(function);
        if width.has_vector_maths {
            super::vector_maths::use_in_one_lane(function, cpu);
        }
        lowering.reach(Stage::Scalar)?;
    } else {
        block_moves::split_small(function);
        cpu.machine.run_on(function, CANONICALISE);
        module.calls(LOCKSTEP).into_iter().for_each(Value::erase);
        lowering.reach(Stage::Scalar)?;
        let scalar = function;
        let plan = widen::Plan::new(module, scalar, lanes, cpu);
        plan.iter()
            .for_each(|plan| super::explain::with_plan(lowering, plan, lanes, width.required));
        let Some(plan) = plan.filter(|plan| width.required || plan.pays_off()) else {
            scalar.delete_function();
            return Ok(None);
        };
        let is_linear =
            layout == Layout::Range || layout == Layout::Rows && lowering.kernel.dimensions == 1;
        let widen = |mut plan: widen::Plan<'a>, name: &str| {
            if is_linear {
                plan.find_streams();
            }
            (plan.widen(name), plan)
        };
        scalar.set_name("");
        let (wide, plan) = widen(plan, &name);
        function = wide;
        // With barriers, the two forms would have to keep the same values in the same places.
        if !has_barriers && layout != Layout::Linear {
            optimistic = plan.optimistic().map(|plan| widen(plan, &format!("{name}.optimistic")).0);
        }
        scalar.delete_function();
        lowering.reach(Stage::Widened)?;
    }

    let (mut common, mut can_panic) = (None, false);
    for form in optimistic.into_iter().chain([function]) {
        cpu.machine.run_on(form, TIDY);
        if has_barriers {
            cpu.machine.run_on(form, LOOP_FORM);
            common = widen::common_values(module, form);
        }
        unlock::lower(form);
        deferred.inspect(|deferred| deferred.apply(form));
        can_panic |= panics::expand(form, &format!("{name}.locate"));
        form.clear_attributes();
        form.add_attributes("alwaysinline");
    }
    if can_panic {
        module.link_text(&wrapper::locator(lowering, &name, layout, lanes));
    }
    let keeps_together = !has_barriers || common.is_some();
    let regions = barriers::cut(module, function, &common.unwrap_or_default(), &mut kept);
    cpu.machine.run_on(function, "mem2reg");
    lowering.reach(Stage::Cut)?;
    let optimistic = optimistic.map(Value::name);
    Ok(Some(Step { name, optimistic, layout, lanes, regions, keeps_together, kept }))
}

/// Drops barriers that only one sub-group takes part in, and hints that hold for one lane only.
fn drop_what_lockstep_makes_needless(function: Value, is_one_sub_group: bool) {
    let hints =
        ["llvm.assume", "llvm.lifetime.", "llvm.prefetch", "llvm.invariant.", "llvm.fake.use"];
    for call in function.instructions() {
        let Some(name) = call.callee_name() else { continue };
        let is_needless = match name.as_str() {
            builtins::BARRIER => is_one_sub_group || Group::of(call.operand(0)) == Some(Group::Sub),
            _ => hints.iter().any(|hint| name.starts_with(hint)),
        };
        if is_needless && name == builtins::BARRIER {
            let mark = Builder::before(call).call_named(LOCKSTEP, Type::void(), &[]);
            mark.callee().expect("it is a call").add_attributes("convergent nounwind");
        }
        if is_needless {
            call.replace(call.ty().poison());
        }
    }
}
