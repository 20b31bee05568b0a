//! Builds the function that runs one sub-group from one barrier to the next.

use super::widen::{self, LANE};
use super::{Cpu, Width, barriers, block_moves, one_lane, private_memory, unlock};
use crate::llvm::Value;
use crate::lower::collectives::Group;
use crate::lower::{Lowering, Stage, WORK_ITEM, maths, position};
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
pub const PARAMETERS: &str = "ptr %closure, ptr %launch, ptr %private, i32 %region, \
    ptr %local_memory, ptr %group_slots, i64 %group.0, i64 %group.1, i64 %group.2, \
    i64 %first.0, i64 %first.1, i64 %first.2, i32 %sub_group, i32 %active";

pub struct Step {
    pub name: String,
    pub layout: Layout,
    pub lanes: u32,
    pub regions: u32,
    /// The size of the memory at `%private`, which a sub-group keeps from region to region.
    pub private_bytes: u64,
}

/// Leaves loops and branches as the source has them: threading jumps would keep lanes apart that
/// could run together.
const OPTIMISE: &str = "sroa,early-cse<memssa>,instcombine,simplifycfg,reassociate,\
    loop-mssa(licm,loop-rotate,licm),instcombine,loop(indvars,loop-deletion),\
    loop-unroll<O3;no-runtime;no-partial;no-peeling;no-upperbound>,\
    sroa,gvn,sccp,instcombine,dse,loop-mssa(licm),adce,simplifycfg,scalarizer<load-store>,instsimplify";
const CANONICALISE: &str =
    "instcombine,scalarizer<load-store>,dce,lower-switch,fix-irreducible,loop-simplify,lcssa";
const TIDY: &str = "sroa,early-cse,instcombine,simplifycfg,adce";

/// `None` if the kernel cannot be widened, or had better not be.
pub fn build(
    lowering: &Lowering,
    cpu: &Cpu,
    layout: Layout,
    width: Width,
) -> Result<Option<Step>, Error> {
    let module = &lowering.module;
    let lanes = width.lanes;
    let name = format!("falx.step.{layout:?}.{lanes}");
    module.link_text(&wrapper(lowering, &name, layout, lanes));
    let mut function = module.function(&name).expect("it was just linked");
    position::bind(module, function);
    cpu.machine.run_on(function, OPTIMISE);
    maths::canonicalise(module);
    let is_one_sub_group = lowering.group_items().is_some_and(|items| items <= lanes);
    drop_what_lockstep_makes_needless(function, is_one_sub_group || layout == Layout::Range);
    let mut private_bytes = private_memory::place(module, function, lanes);

    if lanes == 1 {
        one_lane::lower(function);
        lowering.reach(Stage::Scalar)?;
    } else {
        block_moves::split_small(function);
        cpu.machine.run_on(function, CANONICALISE);
        lowering.reach(Stage::Scalar)?;
        let plan = widen::Plan::new(module, function, lanes, cpu);
        let Some(plan) = plan.filter(|plan| width.required || plan.pays_off()) else {
            function.delete_function();
            return Ok(None);
        };
        let wide = plan.widen();
        function.delete_function();
        wide.set_name(&name);
        function = wide;
        lowering.reach(Stage::Widened)?;
    }
    unlock::lower(function);
    cpu.machine.run_on(function, TIDY);
    let regions = barriers::cut(module, function, &mut private_bytes);
    function.clear_attributes();
    function.add_attributes("alwaysinline");
    cpu.machine.run_on(function, "mem2reg");
    lowering.reach(Stage::Cut)?;
    Ok(Some(Step { name, layout, lanes, regions, private_bytes }))
}

/// The step for one work-item, the one in lane `@falx.lane()`.
fn wrapper(lowering: &Lowering, name: &str, layout: Layout, lanes: u32) -> String {
    let along_row = |id: &str| {
        format!(
            "%{id}.0 = add nuw nsw i64 %first.0, %lane
             %{id}.1 = add i64 %first.1, 0
             %{id}.2 = add i64 %first.2, 0\n"
        )
    };
    let in_group = format!(
        "%group_id.0 = add i64 %group.0, 0
         %group_id.1 = add i64 %group.1, 0
         %group_id.2 = add i64 %group.2, 0
         %sub_group_id = add i32 %sub_group, 0
         %sub_group_local_id = trunc i64 %lane to i32
         {}",
        position::group_values(lanes)
    );
    let (ids, is_present) = match layout {
        Layout::Range => {
            (along_row("global_id") + &position::solitary_values(), "icmp ult i32 %narrow, %active")
        }
        Layout::Rows => (along_row("local_id") + &in_group, "or i1 true, true"),
        Layout::Linear => {
            (linear_ids(lowering, lanes) + &in_group, "icmp ult i32 %narrow, %sub_group_size")
        }
    };
    let kernel = lowering.kernel;
    let constant = |size, align| match size {
        0 => String::new(),
        _ => format!("noalias readonly align {align} dereferenceable({size})"),
    };
    let launch_size = size_of::<falx_image::abi::Launch>() as u32;
    let parameters = PARAMETERS
        .replace(
            "%closure",
            &format!("{} %closure", constant(kernel.closure_size, kernel.closure_align)),
        )
        .replace("%launch", &format!("{} %launch", constant(launch_size, 8)));
    format!(
        "declare void @{WORK_ITEM}(ptr)
        declare i64 @{LANE}() {pure}
        define i32 @{name}({parameters}) convergent nounwind {{
          %lane = call i64 @{LANE}()
          %narrow = trunc i64 %lane to i32
          {launch}
          {ids}
          %present = {is_present}
          br i1 %present, label %run, label %done
        run:
          call void @{WORK_ITEM}(ptr %closure)
          br label %done
        done:
          ret i32 0
        }}",
        pure = builtins::PURE,
        launch = position::launch_values(lowering),
    )
}

fn linear_ids(lowering: &Lowering, lanes: u32) -> String {
    let start = format!(
        "%sub_group.wide = zext i32 %sub_group to i64
         %lane.zero = mul nuw nsw i64 %sub_group.wide, {lanes}
         %linear = add nuw nsw i64 %lane.zero, %lane\n"
    );
    if lowering.kernel.dimensions == 1 || matches!(lowering.group_size, Some([_, 1, 1])) {
        return start
            + "%local_id.0 = add i64 %linear, 0
               %local_id.1 = add i64 0, 0
               %local_id.2 = add i64 0, 0\n";
    }
    start
        + "%linear.narrow = trunc i64 %linear to i32
           %size.0 = trunc i64 %local_size.0 to i32
           %size.1 = trunc i64 %local_size.1 to i32
           %row = udiv i32 %linear.narrow, %size.0
           %id.0 = urem i32 %linear.narrow, %size.0
           %id.1 = urem i32 %row, %size.1
           %id.2 = udiv i32 %row, %size.1
           %local_id.0 = zext i32 %id.0 to i64
           %local_id.1 = zext i32 %id.1 to i64
           %local_id.2 = zext i32 %id.2 to i64\n"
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
        if is_needless {
            call.replace(call.ty().poison());
        }
    }
}
