//! The IR around a work-item that tells it where it is, from a step's parameters and its lane.

use super::space::Space;
use super::step::Layout;
use crate::ir::{Builtin, builtins};
use crate::passes::step::PARAMETERS;
use crate::passes::{Context, WORK_ITEM, position};

/// IR that defines the positions of the work-item in `%lane`, and `%present`: whether there is one.
fn positions(context: &Context, space: &Space, layout: Layout, lanes: u32) -> String {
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
        Layout::Flat => {
            let is_whole = space.group_size.is_some_and(|[row, ..]| row % lanes == 0);
            let is_present =
                if is_whole { "or i1 true, true" } else { "icmp ult i32 %narrow, %active" };
            (along_row("global_id") + &flat_ids(is_whole), is_present)
        }
        Layout::Rows => (along_row("local_id") + &in_group, "or i1 true, true"),
        Layout::Linear => {
            (linear_ids(context, space, lanes) + &in_group, "icmp ult i32 %narrow, %sub_group_size")
        }
    };
    let launch = space.launch_values(context);
    format!("%narrow = trunc i64 %lane to i32\n{launch}\n{ids}\n%present = {is_present}")
}

/// Defines `NAME.locate`, which gives one lane's global id along one axis.
pub fn locator(context: &Context, space: &Space, name: &str, layout: Layout, lanes: u32) -> String {
    format!(
        "define i64 @{name}.locate({PARAMETERS}, i64 %lane, i32 %axis) alwaysinline {{
          {}
          %is_first = icmp eq i32 %axis, 0
          %is_second = icmp eq i32 %axis, 1
          %later = select i1 %is_second, i64 %global_id.1, i64 %global_id.2
          %id = select i1 %is_first, i64 %global_id.0, i64 %later
          ret i64 %id
        }}",
        positions(context, space, layout, lanes)
    )
}

/// The step for one work-item, the one in lane `@falx.lane()`.
pub fn step(context: &Context, space: &Space, name: &str, layout: Layout, lanes: u32) -> String {
    let kernel = context.kernel;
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
        declare i64 @{lane}() {pure}
        define i32 @{name}({parameters}) convergent nounwind {{
          %lane = call i64 @{lane}()
          {positions}
          br i1 %present, label %run, label %done
        run:
          call void @{WORK_ITEM}(ptr %closure)
          br label %done
        done:
          ret i32 0
        }}",
        lane = Builtin::Lane.symbol(),
        pure = builtins::PURE,
        positions = positions(context, space, layout, lanes),
    )
}

/// `is_whole` says that all lanes are in one work-group.
fn flat_ids(is_whole: bool) -> String {
    let along = |axis| {
        let (id, rest) = match axis == 0 && is_whole {
            true => ("%first.0".to_owned(), "%lane"),
            false => (format!("%global_id.{axis}"), "0"),
        };
        format!(
            "%group_id.{axis} = udiv i64 {id}, %local_size.{axis}
             %within.{axis} = urem i64 {id}, %local_size.{axis}
             %local_id.{axis} = add nuw nsw i64 %within.{axis}, {rest}\n"
        )
    };
    (0..3).map(along).collect()
}

fn linear_ids(context: &Context, space: &Space, lanes: u32) -> String {
    let start = format!(
        "%sub_group.wide = zext i32 %sub_group to i64
         %lane.zero = mul nuw nsw i64 %sub_group.wide, {lanes}
         %linear = add nuw nsw i64 %lane.zero, %lane\n"
    );
    if context.kernel.dimensions == 1 || matches!(space.group_size, Some([_, 1, 1])) {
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
