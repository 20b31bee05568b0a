//! Lists the passes that make a step: the function that runs one sub-group from one barrier to the
//! next.

use super::deferred::Deferred;
use super::regions::{self, Kept};
use super::{Cpu, Width, demote_atomics, explain, panics, private_memory, width, wrapper};
use crate::Error;
use crate::ir::{Builder, Builtin, Type, Value};
use crate::passes::collectives::{self, Group};
use crate::passes::{Context, barriers, block_moves, maths, position, wide_integers, widen};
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
    pub fn needed(context: &Context, lanes: u32) -> Vec<Self> {
        match context.group_size {
            _ if context.kernel.kind != KernelKind::NdRange => vec![Self::Range],
            _ if lanes == 1 => vec![Self::Rows],
            Some([row, ..]) if row % lanes == 0 => vec![Self::Rows],
            Some(_) => vec![Self::Linear],
            None => vec![Self::Rows, Self::Linear],
        }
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

const LOOP_FORM: &str = "lower-switch,loop-simplify,lcssa";
const TIDY: &str = "sroa,early-cse,instcombine,simplifycfg,adce";

/// `None` if the kernel cannot be widened, or had better not be.
pub fn build(
    context: &Context,
    cpu: &Cpu,
    layout: Layout,
    width: Width,
    deferred: Option<Deferred>,
) -> Result<Option<Step>, Error> {
    let (module, lanes) = (&context.module, width.lanes);
    let name = format!("falx.step.{layout:?}.{lanes}");
    let is_one_sub_group =
        layout == Layout::Range || context.group_items().is_some_and(|items| items <= lanes);

    let scalar = context.wrap("wrap", |context| {
        module.link_text(&wrapper::step(context, &name, layout, lanes));
        let function = module.function(&name).expect("it was just linked");
        position::bind(module, function);
        function
    });
    context.llvm_on("optimise-scalar", &[scalar], OPTIMISE);
    context.pass("maths", maths::canonicalise);
    context.pass("wide-integers", |_| wide_integers::expand_conversions(module, scalar));
    context.pass("flatten-panics", |_| panics::flatten(scalar));
    context.pass("lockstep", |_| drop_what_lockstep_makes_needless(scalar, is_one_sub_group));
    let private_bytes =
        context.pass("private-memory", |_| private_memory::place(module, scalar, lanes));
    let has_barriers = !barriers::all(scalar).is_empty();
    if lanes == 1 {
        context.pass("one-lane", |_| keep_one_lane(scalar));
    } else {
        context.pass("block-moves", |_| block_moves::split_small(scalar));
        context.llvm_on("canonicalise", &[scalar], CANONICALISE);
    }
    context.pass("drop-lockstep", |_| {
        module.calls_of(Builtin::Lockstep).into_iter().for_each(Value::erase)
    });
    context.stage("scalar")?;

    // The last is the general form, and any before it the optimistic one.
    let mut forms = vec![scalar];
    if lanes > 1 {
        forms = context.pass("widen", |context| widen(context, cpu, scalar, &name, layout, width));
        if forms.is_empty() {
            return Ok(None);
        }
        context.stage("widened")?;
    }
    let (&general, optimistic) = forms.split_last().expect("there is a form");
    context.llvm_on("tidy", &forms, TIDY);
    let common = context.pass("find-common", |context| {
        has_barriers.then(|| context.machine().run_on(general, LOOP_FORM))?;
        widen::common_values(module, general)
    });
    context.pass("demote-atomics", |_| forms.iter().for_each(|&form| demote_atomics::lower(form)));
    if let Some(deferred) = deferred {
        context.pass("defer-atomics", |_| forms.iter().for_each(|&form| deferred.apply(form)));
    }
    context.pass("expand-panics", |context| {
        let locate = format!("{name}.locate");
        if forms.iter().filter(|&&form| panics::expand(form, &locate)).count() != 0 {
            module.link_text(&wrapper::locator(context, &name, layout, lanes));
        }
    });
    let keeps_together = !has_barriers || common.is_some();
    let mut kept = Kept { private_bytes, common_bytes: 0 };
    let regions = context.pass("split-at-barriers", |_| {
        regions::cut(module, general, &common.unwrap_or_default(), &mut kept)
    });
    context.llvm_on("promote", &[general], "mem2reg");
    for form in &forms {
        form.clear_attributes();
        form.add_attributes("alwaysinline");
    }
    context.stage("cut")?;
    let optimistic = optimistic.first().copied().map(Value::name);
    Ok(Some(Step { name, optimistic, layout, lanes, regions, keeps_together, kept }))
}

/// This shares no code with widening, so it serves as that pass's oracle in tests.
fn keep_one_lane(function: Value) {
    let lanes = function.instructions().into_iter().filter(|call| call.is_call_of(Builtin::Lane));
    lanes.for_each(|lane| lane.replace(Value::i64(0)));
    collectives::expand_for_one(function);
}

/// Replaces `scalar` by its widened forms, if it is to have any.
fn widen(
    context: &Context,
    cpu: &Cpu,
    scalar: Value,
    name: &str,
    layout: Layout,
    width: Width,
) -> Vec<Value> {
    let plan = widen::Plan::new(&context.module, scalar, width.lanes, cpu);
    plan.iter().for_each(|plan| explain::with_plan(context, plan, width.lanes, width.required));
    let is_linear =
        layout == Layout::Range || layout == Layout::Rows && context.kernel.dimensions == 1;
    let emit = |plan: &mut widen::Plan, name: &str| {
        if is_linear {
            plan.find_streams();
        }
        plan.widen(name)
    };
    let mut forms = Vec::new();
    if let Some(mut plan) = plan.filter(|plan| width.required || plan.pays_off()) {
        scalar.set_name("");
        forms.push(emit(&mut plan, name));
        // With barriers, the two forms would have to keep the same values in the same places.
        if barriers::all(scalar).is_empty()
            && layout != Layout::Linear
            && !width::is_long(scalar)
            && let Some(mut plan) = plan.optimistic()
        {
            forms.insert(0, emit(&mut plan, &format!("{name}.optimistic")));
        }
    }
    scalar.delete_function();
    forms
}

/// Drops barriers that only one sub-group takes part in, and hints that hold for one lane only.
fn drop_what_lockstep_makes_needless(function: Value, is_one_sub_group: bool) {
    let hints =
        ["llvm.assume", "llvm.lifetime.", "llvm.prefetch", "llvm.invariant.", "llvm.fake.use"];
    for call in function.instructions() {
        let Some(name) = call.callee_name() else { continue };
        let is_barrier = call.is_call_of(Builtin::Barrier);
        let is_needless = match is_barrier {
            true => is_one_sub_group || Group::of(call.operand(0)) == Some(Group::Sub),
            false => hints.iter().any(|hint| name.starts_with(hint)),
        };
        if is_needless && is_barrier {
            Builder::before(call).builtin(Builtin::Lockstep, Type::void(), &[]);
        }
        if is_needless {
            call.replace(call.ty().poison());
        }
    }
}
