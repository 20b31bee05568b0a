//! The function that the runtime calls: [`abi::CpuEntry`].

use super::deferred::Deferred;
use super::order;
use super::panics::PANICKED;
use super::regions;
use super::space::Space;
use super::step::{Layout, Step};
use super::teams::Team;
use super::unroll_and_jam::{self, Jam};
use crate::analysis::cost;
use crate::ir::Builtin;
use crate::passes::Context;
use crate::passes::step::{PARAMETERS, SLOT_BYTES};
use crate::passes::widen::DECLINED;
use falx_image::{Binary, Target, abi};

pub const ENTRY: &str = "falx_kernel";
// What a loop's last branch can ask for.
const UNROLL: &str = ", !llvm.loop !0";
const NEVER_UNROLL: &str = ", !llvm.loop !1";
const ALIGN: u64 = abi::MEMORY_ALIGN as u64;

/// Adds the driver, and describes the binary but for its code. For `has_scouts`, see
/// [`super::lookahead`].
pub fn add(
    context: &Context,
    space: &Space,
    steps: &[Step],
    deferred: Option<Deferred>,
    team: Option<Team>,
    has_scouts: bool,
) -> Binary {
    let lanes = steps[0].lanes;
    let private_bytes = steps.iter().map(|step| step.kept.private_bytes).max().unwrap_or_default();
    let common_bytes = steps.iter().map(|step| step.kept.common_bytes).max().unwrap_or_default();
    let has_barriers = steps.iter().any(|step| step.regions > 1);
    // A frame has the exchange slots, the deferred additions or a team's variables, the region at which each sub-group
    // waits, and then the private memory. Without barriers, sub-groups take turns with one piece of
    // that.
    let states_start =
        SLOT_BYTES + deferred.map_or(0, Deferred::bytes) + team.map_or(0, Team::bytes);
    let most_items = context.group_items().unwrap_or(abi::MAX_CPU_GROUP_ITEMS);
    let states = if has_barriers { 4 * u64::from(most_items.div_ceil(lanes)) } else { 0 };
    let private_start = (states_start + states).next_multiple_of(ALIGN);
    let (fixed, stride) = match has_barriers {
        true => (private_start, private_bytes.next_multiple_of(ALIGN)),
        false => (private_start + private_bytes, 0),
    };

    let jams: Vec<_> = (0..separate_regions(&steps[0]))
        .map(|region| unroll_and_jam::build(context, space, &steps[0], region, stride))
        .collect();
    let body = match steps[0].layout {
        Layout::Range | Layout::Flat => range(&steps[0], space.in_tiles),
        _ => work_groups(steps, &jams, space.in_bands, stride, common_bytes),
    };
    let body = match steps[0].layout {
        _ if !has_scouts => at_once(&body),
        Layout::Range => scouts_first(&body, cost::cpu::SCOUT_ITEMS),
        _ => scouts_first(&body, 1),
    };
    let names = steps.iter().flat_map(|step| step.optimistic.iter().chain([&step.name]));
    let names = names.chain(jams.iter().flatten().map(|jam| &jam.name));
    let mut declarations: String =
        names.map(|name| format!("declare i32 @{name}({})\n", PARAMETERS)).collect();
    let (mut first, mut last) = ("", String::new());
    if let Some(deferred) = deferred {
        deferred.define(&context.module);
        declarations += "declare void @falx.defer.begin(ptr)\ndeclare void @falx.defer.end(ptr)";
        first = "call void @falx.defer.begin(ptr %group_slots)";
        last += "call void @falx.defer.end(ptr %group_slots)\n";
    }
    if context.module.uses(Builtin::CacheBytes) {
        // Stores that bypass the caches must have landed before the launch is said to have ended.
        last += super::architecture::store_fence(&context.module);
    }
    context.module.link_text(&format!(
        "{declarations}
        define void @{ENTRY}(ptr noalias readonly {closure} %closure,
            ptr noalias readonly align 8 dereferenceable({launch_bytes}) %launch,
            i64 %share.begin, i64 %share.end, ptr noalias align {ALIGN} %local_memory,
            ptr noalias align {ALIGN} %group_slots) {{
        start:
          %states = getelementptr inbounds i8, ptr %group_slots, i64 {states_start}
          %common.in = alloca [{common_bytes} x i8], align 64
          %common.out = alloca [{common_bytes} x i8], align 64
          %earliest = alloca i32
          %current = alloca i32
          {first}
          %private = getelementptr inbounds i8, ptr %group_slots, i64 {private_start}
          {launch}
          {body}
        done:
          {last}
          ret void
        }}
        !0 = distinct !{{!0, !{{!\"llvm.loop.unroll.full\"}}}}
        !1 = distinct !{{!1, !{{!\"llvm.loop.unroll.disable\"}}}}",
        closure = match context.kernel.closure_size {
            0 => String::new(),
            size => format!("align {} dereferenceable({size})", context.kernel.closure_align),
        },
        launch_bytes = size_of::<abi::Launch>(),
        launch = space.launch_values(context),
    ));
    let binary = Binary {
        entry: ENTRY.to_owned(),
        // Only a kernel that cannot see its sub-groups has longer ones, and its frame then has room to spare.
        sub_group_size: lanes.min(Target::CPU_LANES[Target::CPU_LANES.len() - 1]),
        frame_fixed: fixed,
        frame_per_sub_group: stride,
        ..Binary::default()
    };
    match team {
        Some(team) => team.fit_frame(binary),
        None => binary,
    }
}

/// Runs `body` once, with the thread's whole share as `%begin..%end`.
fn at_once(body: &str) -> String {
    format!(
        "br label %piece
         piece:
           %begin = add i64 %share.begin, 0
           %end = add i64 %share.end, 0
           {body}
         piece.done:
           br label %done"
    )
}

/// Runs `body` for the last `count` of the thread's share, and then for the others.
fn scouts_first(body: &str, count: u64) -> String {
    format!(
        "%share.size = sub i64 %share.end, %share.begin
         %scouts = call i64 @llvm.umin.i64(i64 %share.size, i64 {count})
         %split = sub i64 %share.end, %scouts
         br label %piece
         piece:
           %begin = phi i64 [ %split, %start ], [ %share.begin, %piece.done ]
           %end = phi i64 [ %share.end, %start ], [ %split, %piece.done ]
           {body}
         piece.done:
           %has_rest = icmp ne i64 %begin, %share.begin
           br i1 %has_rest, label %piece, label %done"
    )
}

/// Walks `%begin..%end` through a space of the size `%EXTENT.N`, up to `most` whole rows at a
/// time. `row` is given `%x`, `%y`, `%z`, `%stop`, the end along axis 0, and `%height`, the number of
/// rows. It goes on to `%next_row`.
fn rows(extent: &str, most: u32, row: &str) -> String {
    let height = match most {
        1 => "%height = add i64 1, 0".to_owned(),
        _ => format!(
            "%whole_rows = udiv i64 %left_in_all, %{extent}.0
            %left_in_plane = sub i64 %{extent}.1, %y
            %in_reach = call i64 @llvm.umin.i64(i64 %whole_rows, i64 %left_in_plane)
            %in_tile = call i64 @llvm.umin.i64(i64 %in_reach, i64 {most})
            %is_whole_row = icmp eq i64 %count, %{extent}.0
            %height = select i1 %is_whole_row, i64 %in_tile, i64 1"
        ),
    };
    format!(
        "%x.0 = urem i64 %begin, %{extent}.0
        %row.0 = udiv i64 %begin, %{extent}.0
        %y.0 = urem i64 %row.0, %{extent}.1
        %z.0 = udiv i64 %row.0, %{extent}.1
        br label %rows
      rows:
        %position = phi i64 [ %begin, %piece ], [ %position.next, %next_row ]
        %x = phi i64 [ %x.0, %piece ], [ 0, %next_row ]
        %y = phi i64 [ %y.0, %piece ], [ %y.next, %next_row ]
        %z = phi i64 [ %z.0, %piece ], [ %z.next, %next_row ]
        %more = icmp ult i64 %position, %end
        br i1 %more, label %row, label %piece.done
      row:
        %left_in_row = sub i64 %{extent}.0, %x
        %left_in_all = sub i64 %end, %position
        %count = call i64 @llvm.umin.i64(i64 %left_in_row, i64 %left_in_all)
        %stop = add nuw i64 %x, %count
        {height}
        {row}
      next_row:
        %walked = mul nuw i64 %count, %height
        %position.next = add nuw i64 %position, %walked
        %y.after = add nuw i64 %y, %height
        %wraps = icmp eq i64 %y.after, %{extent}.1
        %y.next = select i1 %wraps, i64 0, i64 %y.after
        %carry = zext i1 %wraps to i64
        %z.next = add nuw i64 %z, %carry
        br label %rows"
    )
}

/// Runs whole vectors in a tight loop for as long as they suit the optimistic step. The general step
/// takes the others and the end of the row.
fn range(
    Step { name, optimistic, lanes, edge_lanes, layout, .. }: &Step,
    in_tiles: bool,
) -> String {
    let call = |name: &str, first: &str, active: &str| {
        format!(
            "call i32 @{name}(ptr %closure, ptr %launch, ptr %private, i32 0, ptr %local_memory,
                ptr %group_slots, ptr null, ptr null, i64 0, i64 0, i64 0, i64 {first}, i64 %item.y, i64 %item.z,
                i32 0, i32 {active})"
        )
    };
    let whole = call(optimistic.as_ref().unwrap_or(name), "%first", &lanes.to_string());
    let general = if *lanes == 1 { String::new() } else { call(name, "%edge", "%active") };
    let [size_x, size_y, size_z] = [0, 1, 2].map(|axis| match layout {
        Layout::Flat => format!("%local_size.{axis}"),
        _ => "1".to_owned(),
    });
    let [tile_width, tile_height] = if in_tiles { cost::cpu::TILE_ITEMS } else { [0, 1] };
    let (tile, length) = match in_tiles {
        true => ("%tile", format!("call i64 @llvm.umin.i64(i64 %row.left, i64 {tile_width})")),
        false => ("0", "add i64 %row.left, 0".to_owned()),
    };
    let piece = format!(
        "%item.y = add nuw i64 %top, %down
        %item.z = add nuw i64 %front, %deep
        %piece.start = add nuw i64 %row.start, {tile}
        %row.left = sub nuw i64 %row.length, {tile}
        %piece.length = {length}
        %piece.stop = add nuw i64 %piece.start, %piece.length
        %rest = urem i64 %piece.length, {lanes}
        %whole_stop = sub nuw i64 %piece.stop, %rest
        br label %enter
      enter:
        br label %resume
      resume:
        %from = phi i64 [ %piece.start, %enter ], [ %edge.next, %general ]
        br label %vectors
      vectors:
        %first = phi i64 [ %from, %resume ], [ %first.next, %whole ]
        %is_whole = icmp ult i64 %first, %whole_stop
        br i1 %is_whole, label %whole, label %other
      whole:
        %outcome = {whole}
        %first.next = add nuw nsw i64 %first, {lanes}
        %declined = icmp eq i32 %outcome, {DECLINED}
        br i1 %declined, label %other, label %vectors
      other:
        %vector.stop = add nuw nsw i64 %first, {lanes}
        %edge.stop = call i64 @llvm.umin.i64(i64 %vector.stop, i64 %piece.stop)
        %is_left = icmp ult i64 %first, %piece.stop
        br i1 %is_left, label %general, label %leave
      general:
        %edge = phi i64 [ %first, %other ], [ %edge.next, %general ]
        %left = sub nuw i64 %piece.stop, %edge
        %active.wide = call i64 @llvm.umin.i64(i64 %left, i64 {edge_lanes})
        %active = trunc i64 %active.wide to i32
        {general}
        %edge.next = add nuw nsw i64 %edge, {edge_lanes}
        %has_more = icmp ult i64 %edge.next, %edge.stop
        br i1 %has_more, label %general, label %resume{NEVER_UNROLL}
      leave:"
    );
    let mut loops =
        count("deep", &size_z, 1, NEVER_UNROLL, &count("down", "%tall", 1, NEVER_UNROLL, &piece));
    if in_tiles {
        loops = count("tile", "%row.length", tile_width, NEVER_UNROLL, &loops);
    }
    let row = format!(
        "%row.start = mul nuw i64 %x, {size_x}
        %row.length = mul nuw i64 %count, {size_x}
        %top = mul nuw i64 %y, {size_y}
        %tall = mul nuw i64 %height, {size_y}
        %front = mul nuw i64 %z, {size_z}
        {loops}
        br label %next_row"
    );
    rows(if *layout == Layout::Flat { "group_count" } else { "global_size" }, tile_height, &row)
}

fn work_groups(
    steps: &[Step],
    jams: &[Option<Jam>],
    in_bands: bool,
    private_stride: u64,
    common_bytes: u64,
) -> String {
    let lanes = steps[0].lanes;
    let first_region = |step: &Step| format!("%{:?}.0", step.layout);
    let mut row = format!(
        "%ragged = and i64 %local_size.0, {spare}
        %has_whole_rows = icmp eq i64 %ragged, 0
        br label %group
      group:
        %turn = phi i64 [ %x, %row ], [ %group.next, %next_group ]
        {ids}
        store i32 0, ptr %current
        br i1 %has_whole_rows, label {for_rows}, label {for_others}
      next_group:
        %group.next = add nuw i64 %turn, 1
        %more_groups = icmp ult i64 %group.next, %stop
        br i1 %more_groups, label %group, label %next_row\n",
        ids = order::group_ids(in_bands),
        spare = lanes - 1,
        for_rows = first_region(&steps[0]),
        for_others = first_region(&steps[steps.len() - 1]),
    );
    for step in steps {
        if separate_regions(step) == 0 {
            row += &region(step, None, None, private_stride, common_bytes);
        }
        row.extend((0..separate_regions(step)).map(|number| {
            let jam = jams.get(number as usize).and_then(Option::as_ref);
            region(step, jam, Some(number), private_stride, common_bytes)
        }));
    }
    rows("group_count", 1, &row)
}

/// How many of a step's regions have a loop of their own: all, or none.
fn separate_regions(step: &Step) -> u32 {
    if regions::share_one_loop(step.regions) { 0 } else { step.regions }
}

/// Runs every sub-group that waits at the region `known`, or else at the one in `%current`, and
/// goes on to the earliest at which one waits.
///
/// In a correct kernel they all wait at the same one. Where that is not proven, a state for each
/// lets a sub-group leave early, as after a failed assertion, without stranding the others.
fn region(
    step: &Step,
    jam: Option<&Jam>,
    known: Option<u32>,
    private_stride: u64,
    common_bytes: u64,
) -> String {
    let (name, lanes) = (jam.map_or(&step.name, |jam| &jam.name), step.lanes);
    let r = format!("{:?}.{}", step.layout, known.unwrap_or(0));
    let number = known.map_or(format!("%{r}.number"), |number| number.to_string());
    let call = |name: &str| {
        format!(
            "call i32 @{name}(ptr %closure, ptr %launch, ptr %{r}.private, i32 {number},
                ptr %local_memory, ptr %group_slots, ptr %common.in, ptr %common.out,
                i64 %group.0, i64 %group.1, i64 %z, i64 %{r}.x, i64 %{r}.y, i64 %{r}.z, i32 %{r}.id, i32 {lanes})"
        )
    };
    let only_if = |condition: &str, body: &str| {
        format!(
            "%{r}.is_due = {condition}
            br i1 %{r}.is_due, label %{r}.due, label %{r}.past
          {r}.due:
            {body}
            br label %{r}.past
          {r}.past:\n"
        )
    };
    let run = match &step.optimistic {
        Some(optimistic) => {
            let declined = format!("icmp eq i32 %{r}.outcome, {DECLINED}");
            format!("%{r}.outcome = {}\n{}", call(optimistic), only_if(&declined, &call(name)))
        }
        None if step.keeps_together => format!(
            "%{r}.reached = {}
            %{r}.has_panicked = icmp eq i32 %{r}.reached, {PANICKED}
            br i1 %{r}.has_panicked, label %next_group, label %{r}.onward
          {r}.onward:
            %{r}.rank = sub i32 %{r}.reached, 1
            store i32 %{r}.rank, ptr %earliest",
            call(name),
        ),
        None => format!(
            "%{r}.state = getelementptr inbounds i32, ptr %states, i32 %{r}.id
            %{r}.was = load i32, ptr %{r}.state
            %{r}.is_first = icmp eq i32 {number}, 0
            %{r}.is_waiting = icmp eq i32 %{r}.was, {number}
            {}
            %{r}.waits_at = load i32, ptr %{r}.state
            %{r}.rank = sub i32 %{r}.waits_at, 1
            %{r}.so_far = load i32, ptr %earliest
            %{r}.earliest = call i32 @llvm.umin.i32(i32 %{r}.so_far, i32 %{r}.rank)
            store i32 %{r}.earliest, ptr %earliest",
            only_if(
                &format!("or i1 %{r}.is_first, %{r}.is_waiting"),
                &format!("%{r}.reached = {}\nstore i32 %{r}.reached, ptr %{r}.state", call(name)),
            ),
        ),
    };
    let sub_group = format!(
        "%{r}.plane = mul nuw nsw i64 %{r}.z, %local_size.1
        %{r}.row = add nuw nsw i64 %{r}.plane, %{r}.y
        %{r}.in_row = udiv i64 %local_size.0, {lanes}
        %{r}.before = mul nuw nsw i64 %{r}.row, %{r}.in_row
        %{r}.column = udiv exact i64 %{r}.x, {lanes}
        %{r}.index = add nuw nsw i64 %{r}.before, %{r}.column
        %{r}.id = trunc nuw i64 %{r}.index to i32
        %{r}.private = getelementptr inbounds [{private_stride} x i8], ptr %private, i64 %{r}.index
        {run}"
    );
    let bounds = match step.layout {
        Layout::Rows => ["%local_size.0", "%local_size.1", "%local_size.2"],
        _ => ["%group_volume", "1", "1"],
    };
    let mut strides = [lanes, 1, 1];
    jam.inspect(|jam| strides[jam.axis] *= jam.count);
    let axes = ["x", "y", "z"].into_iter().zip(bounds).zip(strides);
    let loops = axes.fold(sub_group, |body, ((axis, bound), by)| {
        let hint = match jam {
            Some(jam) if jam.unrolls && axis == ["x", "y", "z"][jam.axis] => UNROLL,
            _ if known.is_none() => NEVER_UNROLL,
            _ => "",
        };
        count(&format!("{r}.{axis}"), bound, by, hint, &body)
    });
    let onwards = match known {
        Some(_) => {
            let case = |next: u32| format!("i32 {}, label %{:?}.{next} ", next - 1, step.layout);
            let cases: String = (1..step.regions).map(case).collect();
            format!("switch i32 %{r}.following, label %next_group [ {cases}]")
        }
        None => format!(
            "%{r}.next = add i32 %{r}.following, 1
             store i32 %{r}.next, ptr %current
             %{r}.has_next = icmp ult i32 %{r}.following, {}
             br i1 %{r}.has_next, label %{r}, label %next_group",
            step.regions - 1
        ),
    };
    format!(
        "{r}:
        %{r}.number = load i32, ptr %current
        store i32 {}, ptr %earliest
        {loops}
        call void @llvm.memcpy(ptr align 64 %common.in, ptr align 64 %common.out, i64 {common_bytes}, i1 false)
        %{r}.following = load i32, ptr %earliest
        {onwards}\n",
        if step.keeps_together && step.regions > 1 { 0 } else { -1 },
    )
}

/// Runs `body` with `%NAME` going from zero to below `bound`, which is not zero.
fn count(name: &str, bound: &str, by: u32, hint: &str, body: &str) -> String {
    format!(
        "br label %{name}.start
      {name}.start:
        br label %{name}.loop
      {name}.loop:
        %{name} = phi i64 [ 0, %{name}.start ], [ %{name}.next, %{name}.latch ]
        {body}
        br label %{name}.latch
      {name}.latch:
        %{name}.next = add nuw nsw i64 %{name}, {by}
        %{name}.more = icmp ult i64 %{name}.next, {bound}
        br i1 %{name}.more, label %{name}.loop, label %{name}.end{hint}
      {name}.end:"
    )
}
