//! The entry function, which tells the work-item where it is.

use super::DESCRIPTION;
use crate::passes::{Context, WORK_ITEM, position};
use falx_image::KernelKind;
use falx_image::stepwise::{Description, ENTRY, Item, ItemState, Shortcuts};
use std::mem::offset_of;

/// IR that loads `%name` from `offset` bytes after `%base`.
pub fn field(name: &str, ty: &str, base: &str, offset: usize) -> String {
    format!(
        "%{name}.at = getelementptr inbounds i8, ptr %{base}, i64 {offset}
         %{name} = load {ty}, ptr %{name}.at\n"
    )
}

fn by_axis(each: impl Fn(usize) -> String) -> String {
    (0..3).map(each).collect()
}

pub fn text(context: &Context, lanes: u32, is_checked: bool) -> String {
    let call = format!(
        "%sub_group_id = udiv i32 %index, {lanes}
         %sub_group_local_id = urem i32 %index, {lanes}
         {group}
         call void @{WORK_ITEM}(ptr %closure)\n",
        group = position::group_values(lanes),
    );
    let body = match (is_checked, context.kernel.kind) {
        (false, _) => one(&call),
        (true, KernelKind::NdRange) => each(&with_item_state(&call)),
        (true, _) => each(&in_row(&call)),
    };
    format!(
        "@{DESCRIPTION} = external constant i8
        declare void @{WORK_ITEM}(ptr)
        define void @{ENTRY}(ptr noalias readonly %closure, ptr noalias readonly %launch,
            i64 %begin, i64 %end, ptr %local_memory, ptr %item) {{
          %is_question = icmp eq i64 %begin, %end
          br i1 %is_question, label %describe, label %run
        describe:
          %description = load {words}, ptr @{DESCRIPTION}
          store {words} %description, ptr %item
          ret void
        run:
          {launch}
          {first}
          {body}
          ret void
        }}",
        words = format_args!("[{} x i64]", size_of::<Description>() / 8),
        launch = position::launch_values(context),
        first = by_axis(|axis| {
            field(&format!("first.{axis}"), "i64", "item", offset_of!(Item, group_id) + 8 * axis)
        }),
    )
}

/// Runs the work-item that the [`Item`] describes.
fn one(call: &str) -> String {
    let ids = by_axis(|axis| {
        let at = offset_of!(Item, local_id) + 8 * axis;
        format!("%group_id.{axis} = add i64 %first.{axis}, 0\n")
            + &field(&format!("local_id.{axis}"), "i64", "item", at)
    });
    ids + &field("index", "i32", "item", offset_of!(Item, index)) + call
}

/// Runs `body` for each `%round` from `%begin` to `%end`, with the work-item's `%stamp`.
fn each(body: &str) -> String {
    let shortcut = |name, ty, offset| field(name, ty, "shortcuts", offset);
    let fixed = [
        field("shortcuts", "ptr", "item", offset_of!(Item, shortcuts)),
        field("item_states", "ptr", "item", offset_of!(Item, item_states)),
        field("frames", "ptr", "item", offset_of!(Item, frames)),
        shortcut("first_stamp", "i64", offset_of!(Shortcuts, stamp)),
        shortcut("stamp_step", "i64", offset_of!(Shortcuts, stamp_step)),
        shortcut("by_site", "ptr", offset_of!(Shortcuts, by_site)),
        shortcut("salt", "i64", offset_of!(Shortcuts, salt)),
        field("frame_bytes", "i64", "constants", offset_of!(Description, frame_bytes)),
    ];
    format!(
        "%constants = getelementptr i8, ptr @{DESCRIPTION}, i64 0
          {fixed}
          br label %next
        next:
          %round = phi i64 [ %begin, %run ], [ %round.next, %advance ]
          %stamp = phi i64 [ %first_stamp, %run ], [ %stamp.next, %advance ]
          store i64 %stamp, ptr %first_stamp.at
          {body}
          br label %advance
        advance:
          %round.next = add nuw i64 %round, 1
          %stamp.next = add i64 %stamp, %stamp_step
          %more = icmp ult i64 %round.next, %end
          br i1 %more, label %next, label %done
        done:",
        fixed = fixed.concat(),
    )
}

fn in_row(call: &str) -> String {
    let ids = by_axis(|axis| {
        let step = if axis == 0 { "%round" } else { "0" };
        format!(
            "%group_id.{axis} = add i64 %first.{axis}, {step}\n%local_id.{axis} = add i64 0, 0\n"
        )
    });
    format!("{ids} %index = add i32 0, 0\n{call}")
}

/// [`super::frames`] adds the ways from `%at` to the sites where a work-item may be waiting.
fn with_item_state(call: &str) -> String {
    let ids = by_axis(|axis| {
        format!(
            "%group_id.{axis} = add i64 %first.{axis}, 0
             {load}
             %local_id.{axis} = zext i32 %item_state.{axis} to i64\n",
            load = field(
                &format!("item_state.{axis}"),
                "i32",
                "item_state",
                offset_of!(ItemState, local_id) + 4 * axis
            ),
        )
    });
    format!(
        "%item_state = getelementptr [{size} x i8], ptr %item_states, i64 %round
          %frame.offset = mul i64 %round, %frame_bytes
          %frame = getelementptr i8, ptr %frames, i64 %frame.offset
          %index = trunc i64 %round to i32
          {at}
          br label %start
        start:
          {ids}
          {call}
          store i32 {end}, ptr %at.at",
        size = size_of::<ItemState>(),
        at = field("at", "i32", "item_state", offset_of!(ItemState, at)),
        end = ItemState::END as i32,
    )
}
