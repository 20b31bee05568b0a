//! The CUDA kernels around a work-item: the plain one, and the coarse one if there is any.

use super::warp;
use crate::analysis::cost;
use crate::ir::Builtin;
use crate::passes::coarsen::{self, Layout, Spacing, WORK_ITEMS};
use crate::passes::gpu_loops;
use crate::passes::{Context, WORK_ITEM, position};
use falx_image::nvptx::{Coarsening, MAX_GRID, RANGE_THREADS, Team, WARP};
use falx_image::{KernelKind, abi};

/// What every architecture has room for on a multiprocessor.
const MAX_RESIDENT_BLOCKS: u32 = 16;

/// All threads of a `team` stand for the one work-item of a hierarchical kernel.
pub fn add(
    context: &Context,
    coarse: Option<(Layout, Coarsening)>,
    team: Option<Team>,
    is_sparse: bool,
) {
    let plain = context.symbol();
    let coarse_name = Coarsening::entry_name(&plain);
    let resident = if team.is_some() { 0 } else { resident_threads(context, is_sparse) };
    if context.kernel.kind == KernelKind::NdRange {
        let name = team.map_or(plain.clone(), |team| team.entry_name(&plain));
        add_group_kernel(context, &name, None, team.map(|team| team.block), resident);
        if let Some((_, how)) = coarse {
            add_group_kernel(context, &coarse_name, Some(how), None, resident);
        }
        return;
    }
    add_placed(context, WORK_ITEM, "void");
    // A line of work-items that fills the GPU goes to the coarse entry.
    let is_sparse = coarse.is_some() && context.kernel.dimensions == 1;
    add_range_kernel(context, &plain, None, resident.max(is_sparse.into()));
    if let Some((layout, _)) = coarse {
        add_placed(context, WORK_ITEMS, "i1");
        add_range_kernel(context, &coarse_name, Some(layout), resident);
    }
}

/// How many threads a multiprocessor must have registers for, or zero to leave that to the driver's
/// compiler, which saves registers in the hope of many. If threads are sparse, only loads that start
/// early can hide latency, and that takes registers.
fn resident_threads(context: &Context, is_sparse: bool) -> u32 {
    let (work_item, default) = (context.work_item(), u32::from(is_sparse));
    let size: usize = work_item.instructions().into_iter().map(coarsen::weight).sum();
    if size < cost::gpu::MIN_CROWDED_INSTRUCTIONS && !gpu_loops::has_any(work_item) {
        return default;
    }
    let default = super::tensor_cores::resident_threads(context).unwrap_or(default);
    let others: &[u32] = if is_sparse { &[0] } else { &[1, 2048] };
    context.choose("resident", default, others.iter().copied())
}

/// The attributes of a kernel whose blocks have up to `threads` threads.
fn launch_bounds(threads: u32, resident: u32) -> String {
    // Any number of registers suits such a block, and a bound would only tempt the compiler to take all.
    if resident == 0 && threads <= RANGE_THREADS {
        return String::new();
    }
    let blocks = (resident / threads.next_multiple_of(WARP)).clamp(1, MAX_RESIDENT_BLOCKS);
    let blocks =
        if resident == 0 { String::new() } else { format!(r#""nvvm.minctasm"="{blocks}""#) };
    format!(r#""nvvm.maxntid"="{threads}" {blocks}"#)
}

/// Defines a function that has the parameters `%closure` and `%launch`, and binds its built-ins.
/// A loop that is marked `!0` is never unrolled.
fn define(context: &Context, name: &str, declarations: &str, signature: &str, body: &str) {
    let module = &context.module;
    module.link_text(&format!(
        "@falx_local = external addrspace(3) global [0 x i8], align {memory_align}
        @falx_slots = linkonce_odr addrspace(3) global [{slot_bytes} x i8] undef, align 16
        {declarations}
        define {signature} {{
        start:
          %local_memory = addrspacecast ptr addrspace(3) @falx_local to ptr
          %group_slots = addrspacecast ptr addrspace(3) @falx_slots to ptr
          {launch}
          {body}
        }}
        !0 = distinct !{{!0, !{{!\"llvm.loop.unroll.disable\"}}}}",
        memory_align = abi::MEMORY_ALIGN,
        slot_bytes = warp::SLOT_BYTES,
        launch = position::launch_values(context),
    ));
    position::bind(module, module.function(name).expect("it was just linked"));
}

fn kernel_signature(context: &Context, name: &str) -> String {
    let (size, align) = (context.kernel.closure_size, context.kernel.closure_align);
    format!(
        "ptx_kernel void @{name}(ptr byval([{size} x i8]) align {align} %closure,
            ptr byval([{} x i8]) align 8 %launch) convergent nounwind ",
        size_of::<abi::Launch>()
    )
}

/// Defines `%tid.N`, `%ntid.N`, `%ctaid.N` and `%nctaid.N`, given the most threads in a block and the
/// most blocks by axis.
fn registers(context: &Context, threads: [u32; 3], blocks: [u64; 3]) -> String {
    let read = |(axis, letter): (usize, char)| {
        let (threads, blocks) = (threads[axis].into(), blocks[axis].min(MAX_GRID[axis]));
        let all = [
            ("tid", 0, threads),
            ("ntid", 1, threads),
            ("ctaid", 0, blocks),
            ("nctaid", 1, blocks),
        ];
        all.map(|(register, least, count)| {
            let name = format!("%{register}.{axis}");
            if axis >= context.kernel.dimensions.into() {
                return format!("{name} = add i64 {least}, 0\n");
            }
            format!(
                "{name}.raw = call range(i32 {least}, {}) i32 @llvm.nvvm.read.ptx.sreg.{register}.{letter}()
                 {name} = zext i32 {name}.raw to i64\n",
                (least + count) as i32
            )
        })
    };
    "xyz".chars().enumerate().flat_map(read).collect()
}

// ---- Work-group kernels ----

/// A block runs a work-group, on the grid of [`abi::Launch::nvptx_grid`].
fn add_group_kernel(
    context: &Context,
    name: &str,
    coarse: Option<Coarsening>,
    team: Option<[u32; 3]>,
    resident: u32,
) {
    let block =
        context.group_size.map(|size| coarse.and_then(|how| how.block(size)).unwrap_or(size));
    let block = team.or(block);
    let most = abi::MAX_NVPTX_GROUP_ITEMS / coarse.map_or(1, |how| how.items);
    let groups = [0, 1, 2].map(|axis| {
        context.size_bound(axis).div_ceil(context.group_size.map_or(1, |size| size[axis].into()))
    });
    let may_fold = coarse.is_none() && groups[1].max(groups[2]) > MAX_GRID[1];
    let (ids, run, end) = match coarse {
        None if may_fold => (UNFOLD.into(), WORK_ITEM, "ret void".into()),
        Some(how) if how.loops_over_groups => {
            let (start, end) = group_loop(context, groups[0]);
            (start, WORK_ITEMS, end)
        }
        _ => {
            let ids = (0..3).map(|axis| format!("%group_id.{axis} = add i64 %ctaid.{axis}, 0\n"));
            (ids.collect(), coarse.map_or(WORK_ITEM, |_| WORK_ITEMS), "ret void".into())
        }
    };
    let result = if coarse.is_some() { "i1" } else { "void" };
    let body = format!(
        "{registers}
        %uneven_items = urem i32 %group_items, {multiple}
        %is_even = icmp eq i32 %uneven_items, 0
        call void @llvm.assume(i1 %is_even)
        {ids}
        %local_id.0 = mul i64 %tid.0, {own_ids}
        %local_id.1 = mul i64 %tid.1, {own_ids}
        %local_id.2 = mul i64 %tid.2, {own_ids}
        %planes = mul i64 %local_id.2, %group_plane
        %rows = mul i64 %local_id.1, %local_size.0
        %before = add i64 %planes, %rows
        %linear.wide = add i64 %before, %local_id.0
        %linear = trunc i64 %linear.wide to i32
        %sub_group_id = udiv i32 %linear, {WARP}
        %sub_group_local_id = urem i32 %linear, {WARP}
        {values}
        call {result} @{run}(ptr %closure)
        {end}",
        registers = registers(
            context,
            block.unwrap_or([most; 3]),
            if may_fold { MAX_GRID } else { groups }
        ),
        own_ids = u8::from(team.is_none()),
        multiple = coarse.map_or(1, |how| how.items * WARP),
        values = position::group_values(WARP),
    );
    // Without a bound, a kernel may take more registers than a full block has.
    let threads = block.map_or(most, |block| block.iter().product());
    let signature = kernel_signature(context, name) + &launch_bounds(threads, resident);
    define(context, name, &format!("declare {result} @{run}(ptr)"), &signature, &body);
}

/// Defines `%group_id.N` on a grid that may have all its blocks along x.
const UNFOLD: &str = "%folded.1 = icmp ne i64 %nctaid.1, %group_count.1
    %folded.2 = icmp ne i64 %nctaid.2, %group_count.2
    %folded = or i1 %folded.1, %folded.2
    br i1 %folded, label %unfold, label %run
  unfold:
    %count.0 = trunc i64 %group_count.0 to i32
    %count.1 = trunc i64 %group_count.1 to i32
    %row = udiv i32 %ctaid.0.raw, %count.0
    %narrow.0 = urem i32 %ctaid.0.raw, %count.0
    %narrow.1 = urem i32 %row, %count.1
    %narrow.2 = udiv i32 %row, %count.1
    %unfolded.0 = zext i32 %narrow.0 to i64
    %unfolded.1 = zext i32 %narrow.1 to i64
    %unfolded.2 = zext i32 %narrow.2 to i64
    br label %run
  run:
    %group_id.0 = phi i64 [ %ctaid.0, %start ], [ %unfolded.0, %unfold ]
    %group_id.1 = phi i64 [ %ctaid.1, %start ], [ %unfolded.1, %unfold ]
    %group_id.2 = phi i64 [ %ctaid.2, %start ], [ %unfolded.2, %unfold ]";

/// The start and the end of a loop that strides over up to `groups` work-groups along axis 0.
fn group_loop(context: &Context, groups: u64) -> (String, String) {
    let start = format!(
        "br label %group
      group:
        %turn = phi i64 [ %ctaid.0, %start ], [ %next_turn, %again ]
        %group_id.0 = and i64 %turn, {}
        %group_id.1 = add i64 %ctaid.1, 0
        %group_id.2 = add i64 %ctaid.2, 0",
        groups.min(MAX_GRID[0]).next_power_of_two() - 1
    );
    // Each work-group has the block's shared memory to itself.
    let is_used = |name| context.module.uses(name);
    let shares = is_used(Builtin::LocalMemory) || is_used(Builtin::GroupSlots);
    let barrier = format!("call void @{}(i32 0)", warp::GROUP_BARRIER);
    let end = format!(
        "%next_turn = add nuw nsw i64 %turn, %nctaid.0
        %has_more = icmp ult i64 %next_turn, %group_count.0
        br i1 %has_more, label %again, label %done
      again:
        {}
        br label %group, !llvm.loop !0
      done:
        ret void",
        if shares { &barrier } else { "" }
    );
    (start, end)
}

// ---- Range kernels ----

const PLACED_PARAMETERS: &str =
    "ptr %closure, ptr %launch, i64 %global_id.0, i64 %global_id.1, i64 %global_id.2";

/// Adds `FUNCTION.at`, which calls `function` at a point of the range.
fn add_placed(context: &Context, function: &str, result: &str) {
    let name = format!("{function}.at");
    let finish = match result {
        "void" => format!("call void @{function}(ptr %closure)\nret void"),
        _ => format!("%result = call {result} @{function}(ptr %closure)\nret {result} %result"),
    };
    let signature =
        format!("{result} @{name}({PLACED_PARAMETERS}) alwaysinline convergent nounwind");
    let declaration = format!("declare {result} @{function}(ptr)");
    define(context, &name, &declaration, &signature, &(position::solitary_values() + &finish));
}

/// Each thread strides over the range by the size of the grid, along each axis where the grid may
/// be too short. Along the others it has one place, which it computes in 32 bits.
fn add_range_kernel(context: &Context, name: &str, layout: Option<Layout>, resident: u32) {
    let dimensions = context.kernel.dimensions.into();
    let innermost = match layout {
        None => format!("call void @{WORK_ITEM}.at({PLACED_PARAMETERS})"),
        Some(layout) => together_or_in_turn(layout),
    };
    let loops = (0..dimensions).fold(innermost, |body, axis| {
        let bound = context.size_bound(axis);
        let (items, step) = layout.filter(|l| l.axis == axis).map_or((1, 1), |l| (l.items, step(l)));
        let (int, onwards) = if bound <= MAX_GRID[axis] { ("i32", false) } else { ("i64", true) };
        let [narrow, widen] = if onwards { ["bitcast"; 2] } else { ["trunc", "zext"] };
        let sources = ["tid", "ntid", "ctaid", "nctaid", "global_size"]
            .map(|name| format!("%own_{name}.{axis} = {narrow} i64 %{name}.{axis} to {int}\n"));
        format!(
            "br label %enter.{axis}
          enter.{axis}:
            {sources}
            %block_start.{axis} = mul nuw {int} %own_ctaid.{axis}, %own_ntid.{axis}
            %first.{axis} = add nuw {int} %block_start.{axis}, %own_tid.{axis}
            %stride.{axis} = mul nuw {int} %own_nctaid.{axis}, %own_ntid.{axis}
            br label %test.{axis}
          test.{axis}:
            %thread.{axis} = phi {int} [ %first.{axis}, %enter.{axis} ], [ %next.{axis}, %step.{axis} ]
            %lane.{axis} = urem {int} %thread.{axis}, {step}
            %team.{axis} = and {int} %thread.{axis}, -{step}
            %team_start.{axis} = mul nuw {int} %team.{axis}, {items}
            %id.{axis} = or disjoint {int} %team_start.{axis}, %lane.{axis}
            %last.{axis} = or disjoint {int} %id.{axis}, {span}
            %is_whole.{axis} = icmp ult {int} %last.{axis}, %own_global_size.{axis}
            %inside.{axis} = icmp ult {int} %id.{axis}, %own_global_size.{axis}
            br i1 %inside.{axis}, label %body.{axis}, label %leave.{axis}
          body.{axis}:
            %bounded_id.{axis} = and {int} %id.{axis}, {bound}
            %global_id.{axis} = {widen} {int} %bounded_id.{axis} to i64
            {body}
            br label %step.{axis}
          step.{axis}:
            %next.{axis} = add nuw {int} %thread.{axis}, %stride.{axis}
            br i1 {onwards}, label %test.{axis}, label %leave.{axis}, !llvm.loop !0
          leave.{axis}:\n",
            sources = sources.concat(),
            span = (items - 1) * step,
        )
    });
    let unused: String =
        (dimensions..3).map(|axis| format!("%global_id.{axis} = add i64 0, 0\n")).collect();
    let body = registers(context, [abi::MAX_NVPTX_GROUP_ITEMS; 3], MAX_GRID)
        + &unused
        + &loops
        + "ret void";
    let declarations = format!(
        "declare void @{WORK_ITEM}.at({PLACED_PARAMETERS})\ndeclare i1 @{WORK_ITEMS}.at({PLACED_PARAMETERS})"
    );
    let bounds = launch_bounds(RANGE_THREADS, resident);
    define(context, name, &declarations, &(kernel_signature(context, name) + &bounds), &body);
}

/// The distance between the work-items of a thread in a range.
fn step(layout: Layout) -> u32 {
    if layout.spacing == Spacing::Warp { WARP } else { 1 }
}

/// Runs a thread's work-items, of which `%global_id.N` is the first. Some may be beyond the range.
fn together_or_in_turn(layout: Layout) -> String {
    let (axis, step) = (layout.axis, step(layout));
    let alone = PLACED_PARAMETERS.replace(&format!("%global_id.{axis}"), "%item");
    format!(
        "%last_item = add nuw i64 %global_id.{axis}, {span}
        br i1 %is_whole.{axis}, label %together, label %alone
      together:
        %have_run = call i1 @{WORK_ITEMS}.at({PLACED_PARAMETERS})
        br i1 %have_run, label %done, label %alone
      alone:
        %item = phi i64 [ %global_id.{axis}, %body.0 ], [ %global_id.{axis}, %together ], [ %next_item, %alone ]
        call void @{WORK_ITEM}.at({alone})
        %next_item = add nuw i64 %item, {step}
        %is_own = icmp ule i64 %next_item, %last_item
        %exists = icmp ult i64 %next_item, %global_size.{axis}
        %has_more = and i1 %is_own, %exists
        br i1 %has_more, label %alone, label %done, !llvm.loop !0
      done:",
        span = (layout.items - 1) * step,
    )
}
