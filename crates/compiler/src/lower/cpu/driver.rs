//! The function that the runtime calls: [`abi::CpuEntry`].

use super::exchange::SLOT_BYTES;
use super::step::{Layout, Step};
use crate::lower::{Lowering, position};
use falx_image::{Binary, abi};
use std::fmt::Write;

const ENTRY: &str = "falx_kernel";
const ALIGN: u64 = abi::MEMORY_ALIGN as u64;

/// Adds the driver, and describes the binary but for its code.
pub fn add(lowering: &Lowering, steps: &[Step]) -> Binary {
    let lanes = steps[0].lanes;
    let private_bytes = steps.iter().map(|step| step.private_bytes).max().unwrap_or_default();
    let has_barriers = steps.iter().any(|step| step.regions > 1);
    // A frame has the exchange slots, then the region at which each sub-group waits, and then the
    // private memory. Without barriers, sub-groups take turns with one piece of that.
    let most_items = lowering.group_items().unwrap_or(abi::MAX_CPU_GROUP_ITEMS);
    let states = if has_barriers { 4 * u64::from(most_items.div_ceil(lanes)) } else { 0 };
    let private_start = (SLOT_BYTES + states).next_multiple_of(ALIGN);
    let (fixed, stride) = match has_barriers {
        true => (private_start, private_bytes.next_multiple_of(ALIGN)),
        false => (private_start + private_bytes, 0),
    };

    let body = match steps[0].layout {
        Layout::Range => range(&steps[0]),
        _ => work_groups(steps, stride),
    };
    let declare =
        |step: &Step| format!("declare i32 @{}({})\n", step.name, super::step::PARAMETERS);
    lowering.module.link_text(&format!(
        "{declarations}
        define void @{ENTRY}(ptr noalias readonly {closure} %closure, ptr noalias readonly %launch,
            i64 %begin, i64 %end, ptr noalias align {ALIGN} %local_memory,
            ptr noalias align {ALIGN} %group_slots) {{
        start:
          %states = getelementptr inbounds i8, ptr %group_slots, i64 {SLOT_BYTES}
          %private = getelementptr inbounds i8, ptr %group_slots, i64 {private_start}
          {launch}
          {body}
        done:
          ret void
        }}",
        declarations = steps.iter().map(declare).collect::<String>(),
        closure = match lowering.kernel.closure_size {
            0 => String::new(),
            size => format!("align {} dereferenceable({size})", lowering.kernel.closure_align),
        },
        launch = position::launch_values(lowering),
    ));
    Binary {
        entry: ENTRY.to_owned(),
        sub_group_size: lanes,
        frame_fixed: fixed,
        frame_per_sub_group: stride,
        ..Binary::default()
    }
}

/// Walks `%begin..%end` through a space of the size `%EXTENT.N`, a row at a time. `row` is given
/// `%x`, `%y`, `%z` and `%stop`, the end along axis 0, and goes on to `%next_row`.
fn rows(extent: &str, row: &str) -> String {
    format!(
        "%x.0 = urem i64 %begin, %{extent}.0
        %row.0 = udiv i64 %begin, %{extent}.0
        %y.0 = urem i64 %row.0, %{extent}.1
        %z.0 = udiv i64 %row.0, %{extent}.1
        br label %rows
      rows:
        %position = phi i64 [ %begin, %start ], [ %position.next, %next_row ]
        %x = phi i64 [ %x.0, %start ], [ 0, %next_row ]
        %y = phi i64 [ %y.0, %start ], [ %y.next, %next_row ]
        %z = phi i64 [ %z.0, %start ], [ %z.next, %next_row ]
        %more = icmp ult i64 %position, %end
        br i1 %more, label %row, label %done
      row:
        %left_in_row = sub i64 %{extent}.0, %x
        %left_in_all = sub i64 %end, %position
        %count = call i64 @llvm.umin.i64(i64 %left_in_row, i64 %left_in_all)
        %stop = add nuw i64 %x, %count
        {row}
      next_row:
        %position.next = add nuw i64 %position, %count
        %y.after = add nuw i64 %y, 1
        %wraps = icmp eq i64 %y.after, %{extent}.1
        %y.next = select i1 %wraps, i64 0, i64 %y.after
        %carry = zext i1 %wraps to i64
        %z.next = add nuw i64 %z, %carry
        br label %rows"
    )
}

/// Whole vectors, and then one with a mask.
fn range(Step { name, lanes, .. }: &Step) -> String {
    let call = |active: &str| {
        format!(
            "call i32 @{name}(ptr %closure, ptr %launch, ptr %private, i32 0, ptr %local_memory,
                ptr %group_slots, i64 0, i64 0, i64 0, i64 %first, i64 %y, i64 %z, i32 0, i32 {active})"
        )
    };
    let (whole, partial) = (call(&lanes.to_string()), call("%rest"));
    let row = format!(
        "%rest.wide = urem i64 %count, {lanes}
        %whole_stop = sub nuw i64 %stop, %rest.wide
        br label %vectors
      vectors:
        %first = phi i64 [ %x, %row ], [ %first.next, %whole ]
        %is_whole = icmp ult i64 %first, %whole_stop
        br i1 %is_whole, label %whole, label %tail
      whole:
        {whole}
        %first.next = add nuw nsw i64 %first, {lanes}
        br label %vectors
      tail:
        %rest = trunc i64 %rest.wide to i32
        %is_partial = icmp ne i32 %rest, 0
        br i1 %is_partial, label %partial, label %next_row
      partial:
        {partial}
        br label %next_row"
    );
    rows("global_size", &row)
}

fn work_groups(steps: &[Step], private_stride: u64) -> String {
    let lanes = steps[0].lanes;
    let first_region = |step: &Step| format!("%{:?}.0", step.layout);
    let mut row = format!(
        "%padded = add i32 %group_items, {spare}
        %sub_groups = udiv i32 %padded, {lanes}
        %ragged = and i64 %local_size.0, {spare}
        %has_whole_rows = icmp eq i64 %ragged, 0
        br label %group
      group:
        %group.0 = phi i64 [ %x, %row ], [ %group.next, %next_group ]
        br i1 %has_whole_rows, label {for_rows}, label {for_others}
      next_group:
        %group.next = add nuw i64 %group.0, 1
        %more_groups = icmp ult i64 %group.next, %stop
        br i1 %more_groups, label %group, label %next_row\n",
        spare = lanes - 1,
        for_rows = first_region(&steps[0]),
        for_others = first_region(&steps[steps.len() - 1]),
    );
    for step in steps {
        row.extend((0..step.regions).map(|number| region(step, number, private_stride)));
    }
    rows("group_count", &row)
}

/// Runs every sub-group that waits at this region, and goes on to the earliest at which one waits.
///
/// In a correct kernel they all wait at the same one. Keeping a state for each lets a sub-group
/// leave early, as after a failed assertion, without stranding the others.
fn region(step: &Step, number: u32, private_stride: u64) -> String {
    let Step { name, lanes, .. } = step;
    let r = format!("{:?}.{number}", step.layout);
    let (is_due, note_state) = match number {
        0 if step.regions == 1 => ("or i1 true, true".to_owned(), String::new()),
        _ => (
            if number == 0 {
                "or i1 true, true".into()
            } else {
                format!("icmp eq i32 %{r}.was, {number}")
            },
            format!("store i32 %{r}.reached, ptr %{r}.state"),
        ),
    };
    let mut targets = String::new();
    for next in 1..step.regions {
        _ = write!(targets, "i32 {}, label %{:?}.{next} ", next - 1, step.layout);
    }
    format!(
        "{r}:
        br label %{r}.loop
      {r}.loop:
        %{r}.id = phi i32 [ 0, %{r} ], [ %{r}.id.next, %{r}.next ]
        %{r}.x = phi i64 [ 0, %{r} ], [ %{r}.x.next, %{r}.next ]
        %{r}.y = phi i64 [ 0, %{r} ], [ %{r}.y.next, %{r}.next ]
        %{r}.z = phi i64 [ 0, %{r} ], [ %{r}.z.next, %{r}.next ]
        %{r}.earliest = phi i32 [ -1, %{r} ], [ %{r}.earliest.next, %{r}.next ]
        %{r}.index = zext i32 %{r}.id to i64
        %{r}.state = getelementptr inbounds i32, ptr %states, i64 %{r}.index
        %{r}.was = load i32, ptr %{r}.state
        %{r}.is_due = {is_due}
        br i1 %{r}.is_due, label %{r}.run, label %{r}.next
      {r}.run:
        %{r}.private = getelementptr inbounds [{private_stride} x i8], ptr %private, i64 %{r}.index
        %{r}.reached = call i32 @{name}(ptr %closure, ptr %launch, ptr %{r}.private, i32 {number},
            ptr %local_memory, ptr %group_slots, i64 %group.0, i64 %y, i64 %z,
            i64 %{r}.x, i64 %{r}.y, i64 %{r}.z, i32 %{r}.id, i32 {lanes})
        {note_state}
        br label %{r}.next
      {r}.next:
        %{r}.waits_at = phi i32 [ %{r}.was, %{r}.loop ], [ %{r}.reached, %{r}.run ]
        %{r}.rank = sub i32 %{r}.waits_at, 1
        %{r}.earliest.next = call i32 @llvm.umin.i32(i32 %{r}.earliest, i32 %{r}.rank)
        %{r}.x.after = add nuw nsw i64 %{r}.x, {lanes}
        %{r}.x.wraps = icmp uge i64 %{r}.x.after, %local_size.0
        %{r}.x.next = select i1 %{r}.x.wraps, i64 0, i64 %{r}.x.after
        %{r}.y.carry = zext i1 %{r}.x.wraps to i64
        %{r}.y.after = add nuw nsw i64 %{r}.y, %{r}.y.carry
        %{r}.y.wraps = icmp eq i64 %{r}.y.after, %local_size.1
        %{r}.y.next = select i1 %{r}.y.wraps, i64 0, i64 %{r}.y.after
        %{r}.z.carry = zext i1 %{r}.y.wraps to i64
        %{r}.z.next = add nuw nsw i64 %{r}.z, %{r}.z.carry
        %{r}.id.next = add nuw nsw i32 %{r}.id, 1
        %{r}.more = icmp ult i32 %{r}.id.next, %sub_groups
        br i1 %{r}.more, label %{r}.loop, label %{r}.end
      {r}.end:
        switch i32 %{r}.earliest.next, label %next_group [ {targets}]\n"
    )
}
