//! The shader around a work-item. Its one parameter stands for the address of the arguments.

use crate::ir::{Builder, Type, Value};
use crate::passes::{Context, WORK_ITEM, position};
use crate::targets::spirv::{groups::Groups, instruction::Instruction};
use falx_image::vulkan::Dispatch;
use falx_image::{KernelKind, abi};
use spirv::BuiltIn;
use std::fmt::Write;
use std::mem::offset_of;

/// The variable that is the launch's local memory.
pub const LOCAL_MEMORY: &str = "falx_local";
/// The one that is the memory of the work-group's collectives.
pub const SLOTS: &str = "falx_slots";

/// The built-in variables that the text here reads, each by calling `@NAME`.
const VARIABLES: [BuiltIn; 4] = [
    BuiltIn::LocalInvocationIndex,
    BuiltIn::WorkgroupId,
    BuiltIn::SubgroupId,
    BuiltIn::SubgroupLocalInvocationId,
];

/// The function that stands for an address of the [`Dispatch`] until the work-item has been wrapped.
const FIELD: &str = "falx.dispatch";

/// The address that is in the field at `offset` of the [`Dispatch`].
pub fn dispatched(b: &Builder, offset: usize) -> Value {
    b.call_named(FIELD, Type::pointer(), &[Value::i64(offset as u64)])
}

/// A field of the [`Dispatch`], in the shader itself.
pub fn read_dispatched(context: &Context, b: &Builder, ty: Type, offset: usize) -> Value {
    let offset = u64::from(Dispatch::offset(context.kernel.closure_size)) + offset as u64;
    b.load(ty, b.offset(b.block().function().parameters()[0], Value::i64(offset)))
}

/// Adds the shader, and returns it.
pub fn add(context: &Context, groups: &Groups) -> Value {
    let Context { module, kernel, .. } = context;
    let (name, start) = (context.symbol(), Dispatch::offset(kernel.closure_size));
    let body = match kernel.kind {
        KernelKind::NdRange => work_group(context, groups.sub_group_size),
        _ => range(context),
    };
    let declare = |name: BuiltIn| match name {
        BuiltIn::WorkgroupId => format!("declare i32 @{name:?}(i32)\n"),
        _ => format!("declare i32 @{name:?}()\n"),
    };
    module.link_text(&format!(
        "@{SLOTS} = external global [{slots} x i64], align {align}
        @{LOCAL_MEMORY} = external global [0 x i8], align {align}
        declare void @{WORK_ITEM}(ptr)
        {variables}
        define void @{name}(ptr noalias readonly dereferenceable({bytes}) align {closure_align} %closure)
            convergent nounwind \"no-builtins\" {{
          %dispatch = getelementptr inbounds i8, ptr %closure, i64 {start}
          %launch = getelementptr inbounds i8, ptr %dispatch, i64 {launch_offset}
          %group_slots = getelementptr i8, ptr @{SLOTS}, i64 0
          %local_memory = getelementptr i8, ptr @{LOCAL_MEMORY}, i64 0
          {launch}
          {body}
        }}",
        slots = groups.slots,
        align = abi::MEMORY_ALIGN,
        variables = VARIABLES.map(declare).concat(),
        bytes = start as usize + size_of::<Dispatch>(),
        closure_align = kernel.closure_align.max(8),
        launch_offset = offset_of!(Dispatch, launch),
        launch = position::launch_values(context),
    ));
    let entry = module.function(&name).expect("it was just linked");
    position::bind(module, entry);
    module.internalize(|symbol| symbol == name);
    for variable in VARIABLES {
        for call in module.calls(&format!("{variable:?}")) {
            let read = Instruction::Read(variable);
            call.replace(read.call(&Builder::before(call), call.ty(), &call.arguments()));
        }
    }
    for call in module.calls(FIELD).into_iter().filter(|call| call.block().function() == entry) {
        let offset = call.operand(0).as_int().expect("it is a constant") as usize;
        call.replace(read_dispatched(context, &Builder::before(call), call.ty(), offset));
    }
    entry
}

/// Defines `%NAME` from an element of an array in the [`Dispatch`].
fn read_field(name: &str, array: usize, axis: usize) -> String {
    format!(
        "%{name}.at = getelementptr inbounds i8, ptr %dispatch, i64 {}
        %{name} = load i64, ptr %{name}.at, align 8\n",
        array + 8 * axis
    )
}

/// Defines `%NAME.N` as the work-group's id in the whole launch.
fn group_ids(context: &Context, name: &str) -> String {
    let along = |axis: usize| match axis < context.kernel.dimensions.into() {
        true => format!(
            "{}%own_group.{axis} = call i32 @WorkgroupId(i32 {axis})
            %wide_group.{axis} = zext i32 %own_group.{axis} to i64
            %any_group.{axis} = add nuw nsw i64 %first_group.{axis}, %wide_group.{axis}
            %{name}.{axis} = and i64 %any_group.{axis}, {}\n",
            read_field(&format!("first_group.{axis}"), offset_of!(Dispatch, first_group), axis),
            context.size_bound(axis),
        ),
        false => format!("%{name}.{axis} = add i64 0, 0\n"),
    };
    (0..3).map(along).collect()
}

fn work_group(context: &Context, sub_group_size: u32) -> String {
    let mut text = group_ids(context, "group_id");
    if sub_group_size == 1 {
        text += "%any_item = call i32 @LocalInvocationIndex()
            %sub_group_id = add i32 %any_item, 0
            %sub_group_local_id = add i32 0, 0\n";
    } else {
        // Vulkan does not say which work-items a sub-group has, so the ids follow from the sub-groups.
        _ = writeln!(
            text,
            "%sub_group_id = call i32 @SubgroupId()
            %sub_group_local_id = call i32 @SubgroupLocalInvocationId()
            %first_item = mul nuw nsw i32 %sub_group_id, {sub_group_size}
            %any_item = add nuw nsw i32 %first_item, %sub_group_local_id"
        );
    }
    let most = context.group_items().unwrap_or(context.capabilities.max_group_items);
    _ = writeln!(text, "%rest.0 = and i32 %any_item, {}", most.next_power_of_two() - 1);
    let last = usize::from(context.kernel.dimensions) - 1;
    for (axis, next) in (0..3).zip(1..) {
        _ = if axis < last {
            writeln!(
                text,
                "%size.{axis} = trunc i64 %local_size.{axis} to i32
                %id.{axis} = urem i32 %rest.{axis}, %size.{axis}
                %rest.{next} = udiv i32 %rest.{axis}, %size.{axis}"
            )
        } else {
            writeln!(text, "%id.{axis} = add i32 %rest.{axis}, 0\n%rest.{next} = add i32 0, 0")
        };
        _ = writeln!(text, "%local_id.{axis} = zext i32 %id.{axis} to i64");
    }
    text + &position::group_values(sub_group_size)
        + &format!("call void @{WORK_ITEM}(ptr %closure)\nret void")
}

/// The work-groups may reach beyond the range.
fn range(context: &Context) -> String {
    let mut text = group_ids(context, "group");
    text += "%rest.0 = call i32 @LocalInvocationIndex()\n%inside.0 = and i1 true, true\n";
    let dimensions = usize::from(context.kernel.dimensions);
    for (axis, next) in (0..3).zip(1..) {
        if axis >= dimensions {
            _ = writeln!(text, "%global_id.{axis} = add i64 0, 0");
            continue;
        }
        // Rounding up to whole work-groups at most doubles a size.
        let ty = if context.size_bound(axis) <= i32::MAX as u64 { "i32" } else { "i64" };
        let narrow = |name: &str| match ty {
            "i32" => format!("trunc i64 %{name}.{axis} to i32"),
            _ => format!("add i64 %{name}.{axis}, 0"),
        };
        let (widen, to_long) = match ty {
            "i32" => ("bitcast", "zext nneg"),
            _ => ("zext", "bitcast"),
        };
        // The last axis takes all that is left.
        let keep = if next == dimensions { "or i32 -1," } else { "sub i32 -1," };
        text += &read_field(&format!("shift.{axis}"), offset_of!(Dispatch, group_shifts), axis);
        _ = writeln!(
            text,
            "%bits.{axis} = trunc i64 %shift.{axis} to i32
            %above.{axis} = shl i32 -1, %bits.{axis}
            %mask.{axis} = {keep} %above.{axis}
            %short_item.{axis} = and i32 %rest.{axis}, %mask.{axis}
            %rest.{next} = lshr i32 %rest.{axis}, %bits.{axis}
            %item.{axis} = {widen} i32 %short_item.{axis} to {ty}
            %own_shift.{axis} = {shift}
            %own.{axis} = {group}
            %size.{axis} = {size}
            %start.{axis} = shl nuw {ty} %own.{axis}, %own_shift.{axis}
            %id.{axis} = add nuw {ty} %start.{axis}, %item.{axis}
            %fits.{axis} = icmp ult {ty} %id.{axis}, %size.{axis}
            %inside.{next} = and i1 %inside.{axis}, %fits.{axis}
            %global_id.{axis} = {to_long} {ty} %id.{axis} to i64",
            shift = narrow("shift"),
            group = narrow("group"),
            size = narrow("global_size"),
        );
    }
    text + &position::solitary_values()
        + &format!(
            "br i1 %inside.{dimensions}, label %body, label %leave
          body:
            call void @{WORK_ITEM}(ptr %closure)
            br label %leave
          leave:
            ret void"
        )
}
