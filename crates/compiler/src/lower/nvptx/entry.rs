//! The CUDA kernel around a work-item.

use super::warp;
use crate::lower::{Lowering, WORK_ITEM, position};
use falx_image::{KernelKind, abi};

const AXES: [(usize, char); 3] = [(0, 'x'), (1, 'y'), (2, 'z')];

/// Adds the kernel, and returns its name.
pub fn add(lowering: &Lowering) -> String {
    let Lowering { module, kernel, .. } = lowering;
    // Profilers show this name, and PTX allows few characters in it.
    let words = kernel.name.split(|letter: char| !letter.is_ascii_alphanumeric());
    let name = words.filter(|word| !word.is_empty()).fold("falx".to_owned(), |a, b| a + "_" + b);

    let (size, align) = (kernel.closure_size, kernel.closure_align);
    let launch_size = size_of::<abi::Launch>();
    // Without a bound, a kernel may take more registers than a full block has.
    let bound = match (kernel.kind, lowering.group_items()) {
        (KernelKind::NdRange, Some(items)) => format!("\"nvvm.maxntid\"=\"{items}\""),
        (KernelKind::NdRange, None) => {
            format!("\"nvvm.maxntid\"=\"{}\"", abi::MAX_NVPTX_GROUP_ITEMS)
        }
        _ => String::new(),
    };
    let body = match kernel.kind {
        KernelKind::NdRange => work_group(),
        KernelKind::Range | KernelKind::Single => range(kernel.dimensions.into()),
    };
    module.link_text(&format!(
        "@falx_local = external addrspace(3) global [0 x i8], align {memory_align}
        @falx_slots = internal addrspace(3) global [32 x i64] undef, align 8
        declare void @{WORK_ITEM}(ptr)
        define ptx_kernel void @{name}(ptr byval([{size} x i8]) align {align} %closure,
            ptr byval([{launch_size} x i8]) align 8 %launch) convergent nounwind {bound} {{
        start:
          %local_memory = addrspacecast ptr addrspace(3) @falx_local to ptr
          %group_slots = addrspacecast ptr addrspace(3) @falx_slots to ptr
          {registers}
          {launch}
          {body}
        }}",
        memory_align = abi::MEMORY_ALIGN,
        registers = registers(kernel.dimensions.into()),
        launch = position::launch_values(lowering),
    ));
    position::bind(module, module.function(&name).expect("it was just linked"));
    name
}

/// Defines `%tid.N`, `%ntid.N`, `%ctaid.N` and `%nctaid.N`.
fn registers(dimensions: usize) -> String {
    let read = |(axis, letter): (usize, char)| {
        [("tid", 0), ("ntid", 1), ("ctaid", 0), ("nctaid", 1)].map(|(register, unused)| {
            let name = format!("%{register}.{axis}");
            if axis >= dimensions {
                return format!("{name} = add i64 {unused}, 0\n");
            }
            format!(
                "{name}.raw = call i32 @llvm.nvvm.read.ptx.sreg.{register}.{letter}()
                 {name} = zext i32 {name}.raw to i64\n"
            )
        })
    };
    AXES.into_iter().flat_map(read).collect()
}

/// One thread for each work-item, on the grid of [`abi::Launch::nvptx_grid`].
fn work_group() -> String {
    format!(
        "%folded.1 = icmp ne i64 %nctaid.1, %group_count.1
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
        %group_id.2 = phi i64 [ %ctaid.2, %start ], [ %unfolded.2, %unfold ]
        %local_id.0 = add i64 %tid.0, 0
        %local_id.1 = add i64 %tid.1, 0
        %local_id.2 = add i64 %tid.2, 0
        %planes = mul i64 %tid.2, %group_plane
        %rows = mul i64 %tid.1, %local_size.0
        %before = add i64 %planes, %rows
        %linear.wide = add i64 %before, %tid.0
        %linear = trunc i64 %linear.wide to i32
        %sub_group_id = udiv i32 %linear, {size}
        %sub_group_local_id = urem i32 %linear, {size}
        {values}
        call void @{WORK_ITEM}(ptr %closure)
        ret void",
        size = warp::SIZE,
        values = position::group_values(warp::SIZE),
    )
}

/// Each thread strides over the range by the size of the grid, along each axis.
fn range(dimensions: usize) -> String {
    let unused = (dimensions..3).map(|axis| format!("%global_id.{axis} = add i64 0, 0\n"));
    let innermost =
        format!("{}call void @{WORK_ITEM}(ptr %closure)\n", position::solitary_values());
    let loops = (0..dimensions).fold(innermost, |body, axis| {
        format!(
            "br label %enter.{axis}
          enter.{axis}:
            %block_start.{axis} = mul nuw nsw i64 %ctaid.{axis}, %ntid.{axis}
            %first.{axis} = add nuw nsw i64 %block_start.{axis}, %tid.{axis}
            %stride.{axis} = mul nuw nsw i64 %nctaid.{axis}, %ntid.{axis}
            br label %test.{axis}
          test.{axis}:
            %global_id.{axis} = phi i64 [ %first.{axis}, %enter.{axis} ], [ %next.{axis}, %step.{axis} ]
            %inside.{axis} = icmp ult i64 %global_id.{axis}, %global_size.{axis}
            br i1 %inside.{axis}, label %body.{axis}, label %leave.{axis}
          body.{axis}:
            {body}
            br label %step.{axis}
          step.{axis}:
            %next.{axis} = add nuw i64 %global_id.{axis}, %stride.{axis}
            br label %test.{axis}
          leave.{axis}:\n"
        )
    });
    unused.collect::<String>() + &loops + "ret void"
}
