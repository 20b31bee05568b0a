//! Lists the passes that make a step: the function that runs one sub-group from one barrier to the
//! next.

use super::deferred::Deferred;
use super::regions::{self, Kept};
use super::space::Space;
use super::width::{Basis, Width};
use super::{Cpu, demote_atomics, explain, panics, private_memory, width, wrapper};
use crate::Error;
use crate::ir::{Builder, Builtin, Opcode, Type, Value};
use crate::passes::collectives::{self, Group};
use crate::passes::{Context, barriers, block_moves, maths, position, wide_integers, widen};
use falx_image::KernelKind;

/// How lanes map to work-items.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    /// The first `%active` lanes are neighbours along axis 0 of a range, from `%first.N`.
    Range,
    /// The same in a launch whose work-groups have been [dissolved](Space::is_flat).
    Flat,
    /// All lanes are neighbours along axis 0 of a work-group, from `%first.N`.
    Rows,
    /// Lanes have consecutive linear ids in a work-group. They may span rows or run out.
    Linear,
}

impl Layout {
    /// The layouts that the kernel's launches can have. Of two, the first is for whole rows.
    pub fn needed(context: &Context, space: &Space, lanes: u32) -> Vec<Self> {
        match space.group_size {
            _ if context.kernel.kind != KernelKind::NdRange => vec![Self::Range],
            _ if space.is_flat => vec![Self::Flat],
            _ if lanes == 1 => vec![Self::Rows],
            Some([row, ..]) if row % lanes == 0 => vec![Self::Rows],
            Some(_) => vec![Self::Linear],
            None => vec![Self::Rows, Self::Linear],
        }
    }

    /// Whether the driver walks rows of work-items, and not work-groups.
    pub fn is_range(self) -> bool {
        matches!(self, Self::Range | Self::Flat)
    }
}

pub struct Step {
    pub name: String,
    /// The name of its optimistic form, which the driver tries first.
    pub optimistic: Option<String>,
    pub layout: Layout,
    pub lanes: u32,
    /// The lanes of the general form, which divide the others.
    pub edge_lanes: u32,
    pub regions: u32,
    /// Whether all sub-groups are sure to reach the same barriers.
    pub keeps_together: bool,
    pub kept: Kept,
    /// Whether much of it goes lane by lane, so that one lane might be faster.
    pub gathers: bool,
    /// Whether it updates local memory in a way that relies on sub-groups running in turn.
    pub takes_turns: bool,
}

/// Leaves loops and branches as the source has them: threading jumps would keep lanes apart that
/// could run together. Removing partial redundancies would put phis where they join, and hide strides.
const OPTIMISE: &str = "sroa,early-cse<memssa>,instcombine,simplifycfg,reassociate,\
    loop-mssa(licm,loop-rotate,licm),instcombine,loop(indvars,loop-deletion),\
    loop-unroll<O3;no-runtime;no-partial;no-peeling;no-upperbound>,\
    sroa,gvn<no-pre>,sccp,instcombine,dse,loop-mssa(licm),adce,simplifycfg,scalarizer<load-store>,instsimplify";
const CANONICALISE: &str = "simplifycfg,instcombine,scalarizer<load-store>,dce,lower-switch,fix-irreducible,loop-simplify,lcssa";
/// Unrolls the loops that ask for it.
const UNROLL: &str = "loop-unroll<O2;no-runtime;no-partial;no-peeling;no-upperbound>,instcombine,early-cse<memssa>,dse";
const LOOP_FORM: &str = "lower-switch,loop-simplify,lcssa";
const TIDY: &str = "sroa,early-cse,instcombine,simplifycfg,adce";

/// A step, or the number of lanes that the kernel is to have instead.
pub type Attempt = Result<Step, u32>;

pub fn build(
    context: &Context,
    cpu: &Cpu,
    space: &Space,
    layout: Layout,
    width: Width,
    deferred: Option<Deferred>,
) -> Result<Attempt, Error> {
    let (module, lanes) = (&context.module, width.lanes);
    let name = format!("falx.step.{layout:?}.{lanes}");
    let is_one_sub_group =
        layout.is_range() || context.group_items().is_some_and(|items| items <= lanes);

    let scalar = context.wrap("wrap", |context| {
        module.link_text(&wrapper::step(context, space, &name, layout, lanes));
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
        context.pass("canonicalise", |context| canonicalise(context, scalar));
    }
    context.pass("drop-lockstep", |_| {
        module.calls_of(Builtin::Lockstep).into_iter().for_each(Value::erase)
    });
    context.stage("scalar")?;

    let takes_turns = scalar
        .instructions()
        .iter()
        .any(|own| own.is(Opcode::LLVMAtomicRMW) && own.is_single_threaded());
    let mut widened = Widened { forms: vec![scalar], gathers: false, edge_lanes: 1 };
    if lanes > 1 {
        match context
            .pass("widen", |context| Some(widen(context, cpu, scalar, space, layout, width)))
        {
            Some(Ok(own)) => widened = own,
            Some(Err(lanes)) => return Ok(Err(lanes)),
            None => return Ok(Err(1)),
        }
        context.stage("widened")?;
    }
    let Widened { forms, gathers, edge_lanes } = widened;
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
            module.link_text(&wrapper::locator(context, space, &name, layout, lanes));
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
    Ok(Ok(Step {
        name,
        edge_lanes,
        optimistic,
        layout,
        lanes,
        regions,
        keeps_together,
        kept,
        gathers,
        takes_turns,
    }))
}

/// Brings a function to the form that widening takes.
pub fn canonicalise(context: &Context, scalar: Value) {
    context.machine().run_on(scalar, CANONICALISE);
    if widen::cancel_shifts(scalar) {
        context.machine().run_on(scalar, "early-cse,dce,lcssa");
    }
}

/// This shares no code with widening, so it serves as that pass's oracle in tests.
fn keep_one_lane(function: Value) {
    let lanes = function.instructions().into_iter().filter(|call| call.is_call_of(Builtin::Lane));
    lanes.for_each(|lane| lane.replace(Value::i64(0)));
    collectives::expand_for_one(function);
}

struct Widened {
    /// The last is the general form, and any before it the optimistic one.
    forms: Vec<Value>,
    gathers: bool,
    edge_lanes: u32,
}

/// Replaces `scalar` by its widened forms. Or deletes it, and gives a better number of lanes.
fn widen(
    context: &Context,
    cpu: &Cpu,
    scalar: Value,
    space: &Space,
    layout: Layout,
    width: Width,
) -> Result<Widened, u32> {
    let name = scalar.name();
    scalar.set_name("");
    let new_plan = |lanes| widen::Plan::new(context, scalar, lanes, cpu).ok_or(1u32);
    let is_linear = layout.is_range() && !space.in_tiles
        || layout == Layout::Rows && context.kernel.dimensions == 1;
    let emit = |plan: &mut widen::Plan, name: &str| {
        if is_linear {
            plan.find_streams();
        }
        plan.widen(name)
    };
    let forms = new_plan(width.lanes).and_then(|mut plan| {
        if plan.unroll_row_walks() {
            context.machine().run_on(scalar, UNROLL);
            canonicalise(context, scalar);
            plan = new_plan(width.lanes)?;
        }
        plan.find_near();
        // Only a kernel that sees its sub-groups can be written for locks in lockstep.
        let lanes = match width.basis {
            Basis::Guess | Basis::Settled if plan.would_hang() => 1,
            Basis::Guess => plan.advice(),
            _ => width.lanes,
        };
        explain::with_plan(context, &plan, width.lanes, lanes > 1);
        (lanes == width.lanes).then_some(()).ok_or(lanes)?;
        let (mut forms, gathers, mut edge_lanes) = (Vec::new(), plan.is_uneven(), lanes);
        // With barriers, the two forms would have to keep the same values in the same places.
        if barriers::all(scalar).is_empty() && layout != Layout::Linear && !width::is_long(scalar) {
            if let Some(mut plan) = plan.optimistic() {
                forms.push(emit(&mut plan, &format!("{name}.optimistic")));
                // The general form has the most code, and mostly runs least.
                let (narrow, has_loops) = (lanes.min(cpu.isa.lanes()), plan.has_loops());
                if layout.is_range() && narrow < lanes {
                    let is_narrow = context.choose(
                        "narrow-edges",
                        (!has_loops).into(),
                        (!has_loops).then_some(0),
                    );
                    edge_lanes = if is_narrow == 1 { narrow } else { lanes };
                }
            }
            plan = new_plan(edge_lanes)?;
            plan.find_near();
        }
        forms.push(emit(&mut plan, &name));
        Ok(Widened { forms, gathers, edge_lanes })
    });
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
