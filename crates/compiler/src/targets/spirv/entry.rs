//! The OpenCL kernel around a work-item. `falx_image::spirv` describes its parameters.

use super::groups::Groups;
use super::instruction::Instruction;
use super::peeling;
use crate::ir::{Builder, Type, Value};
use crate::passes::{Context, WORK_ITEM, position};
use falx_image::spirv::{Arguments, BUFFER_SLOTS, Features, Spirv, is_flat};
use falx_image::{KernelKind, abi};
use spirv::BuiltIn;
use std::fmt::Write;

/// Drivers put a kernel's name into the names of files.
const MAX_NAME_BYTES: usize = 64;

/// The built-in variables that the text here reads, each by calling `@NAME`.
const VARIABLES: [BuiltIn; 5] = [
    BuiltIn::GlobalInvocationId,
    BuiltIn::LocalInvocationId,
    BuiltIn::WorkgroupId,
    BuiltIn::SubgroupId,
    BuiltIn::SubgroupLocalInvocationId,
];

/// Adds the kernel, and returns it.
pub fn add(context: &Context, target: Spirv, groups: &Groups) -> Value {
    let Context { module, kernel, .. } = context;
    let mut name = context.symbol();
    name.truncate(MAX_NAME_BYTES);

    let arguments = Arguments::new(kernel.closure_size, target.features);
    let bytes = 8 * arguments.words;
    let mut parameters =
        format!("ptr noalias readonly dereferenceable({bytes}) align 8 %arguments");
    let mut start = String::new();
    let body = if kernel.kind == KernelKind::NdRange {
        parameters += ", ptr %local_argument";
        start += &align_local_memory();
        work_group(context, target, groups.sub_group_size)
    } else {
        start += "%local_memory = getelementptr i8, ptr null, i64 0\n";
        range(kernel.dimensions.into())
    };
    if target.features.contains(Features::POINTERS) {
        start += "%closure = getelementptr i8, ptr %arguments, i64 0\n";
    } else {
        (0..BUFFER_SLOTS).for_each(|slot| _ = write!(parameters, ", ptr %buffer.{slot}"));
        start += &add_buffer_addresses(arguments);
    }
    module.link_text(&format!(
        "@falx_slots = external global [{slots} x i64], align 64
        declare void @{WORK_ITEM}(ptr)
        {variables}
        define void @{name}({parameters}) convergent nounwind {{
          {start}
          %launch = getelementptr inbounds i64, ptr %closure, i64 {launch_word}
          %group_slots = getelementptr i8, ptr @falx_slots, i64 0
          {launch}
          {body}
        }}",
        slots = groups.slots,
        variables = VARIABLES.map(|name| format!("declare i64 @{name:?}(i32)\n")).concat(),
        launch_word = arguments.launch,
        launch = position::launch_values(context),
    ));
    let entry = module.function(&name).expect("it was just linked");
    position::bind(module, entry);
    for variable in VARIABLES {
        for call in module.calls(&format!("{variable:?}")) {
            let b = Builder::before(call);
            let read = Instruction::Read(variable);
            call.replace(match variable {
                BuiltIn::SubgroupId | BuiltIn::SubgroupLocalInvocationId => {
                    b.resize(read.call(&b, Type::int(32), &[]), call.ty())
                }
                _ => {
                    let id = read.call(&b, call.ty(), &call.arguments());
                    id.promise_below(id_limit(context, variable, call.operand(0)));
                    id
                }
            });
        }
    }
    entry
}

/// A number that an id stays below. Knowing it, LLVM drops the masks and shifts that a conversion to
/// `int` would leave, through which a driver cannot see that addresses are consecutive.
fn id_limit(context: &Context, variable: BuiltIn, axis: Value) -> u64 {
    let most_items = context.group_items().unwrap_or(context.capabilities.max_group_items);
    // A launch that has chosen the group size brings facts too, unless it is small.
    let chose_groups =
        context.group_size.is_some() && context.kernel.group_size_by_axis().is_none();
    let size = match context.facts {
        None if chose_groups => u16::MAX.into(),
        _ => context.size_bound(axis.as_int().expect("it is a constant") as usize),
    };
    match variable {
        BuiltIn::LocalInvocationId => most_items.into(),
        // A range is rounded up to whole groups, whose sizes are powers of two.
        _ => (size + 1).max(u64::from(most_items).next_power_of_two()),
    }
}

/// Defines `%local_memory`. Intel's CPU runtime aligns the argument to 16 bytes, whatever its type.
fn align_local_memory() -> String {
    format!(
        "%local_address = ptrtoint ptr %local_argument to i64
        %local_negated = sub i64 0, %local_address
        %local_gap = and i64 %local_negated, {}
        %local_memory = getelementptr inbounds i8, ptr %local_argument, i64 %local_gap\n",
        abi::MEMORY_ALIGN - 1
    )
}

/// Defines `%closure` as a copy of the arguments in which offsets into buffers have become pointers.
/// The optimiser drops the words that the kernel does not read.
fn add_buffer_addresses(arguments: Arguments) -> String {
    let mut text = format!("%closure = alloca [{} x i64], align 8\n", arguments.slots);
    for word in 0..arguments.slots {
        _ = writeln!(
            text,
            "%slot.{word}.at = getelementptr i8, ptr %arguments, i64 {}
            %slot.{word} = load i8, ptr %slot.{word}.at
            %base.{word}.0 = getelementptr i8, ptr null, i64 0",
            8 * arguments.slots + word
        );
        for (slot, next) in (0..BUFFER_SLOTS).zip(1..) {
            _ = writeln!(
                text,
                "%is.{word}.{slot} = icmp eq i8 %slot.{word}, {next}
                %base.{word}.{next} = select i1 %is.{word}.{slot}, ptr %buffer.{slot}, ptr %base.{word}.{slot}"
            );
        }
        _ = writeln!(
            text,
            "%from.{word} = getelementptr i64, ptr %arguments, i64 {word}
            %to.{word} = getelementptr i64, ptr %closure, i64 {word}
            %offset.{word} = load i64, ptr %from.{word}
            %base.{word} = ptrtoint ptr %base.{word}.{BUFFER_SLOTS} to i64
            %word.{word} = add i64 %base.{word}, %offset.{word}
            store i64 %word.{word}, ptr %to.{word}"
        );
    }
    text
}

/// Defines `%NAME.N` from a built-in variable, or as zero along the axes that are not used.
fn read_axes(name: &str, variable: BuiltIn, dimensions: usize) -> String {
    let read = |axis| match axis < dimensions {
        true => format!("%{name}.{axis} = call i64 @{variable:?}(i32 {axis})\n"),
        false => format!("%{name}.{axis} = add i64 0, 0\n"),
    };
    (0..3).map(read).collect()
}

fn work_group(context: &Context, target: Spirv, sub_group_size: u32) -> String {
    let dimensions = context.kernel.dimensions.into();
    let may_be_flat = dimensions > 1
        && context
            .group_size
            .map_or(sub_group_size > 1, |[x, ..]| is_flat(sub_group_size, x.into()));
    let mut text = read_axes("group_id", BuiltIn::WorkgroupId, dimensions);
    text += &read_axes(
        if may_be_flat { "own" } else { "local_id" },
        BuiltIn::LocalInvocationId,
        dimensions,
    );
    let id = if may_be_flat { "own" } else { "local_id" };
    // The ids along the other axes are zero in a flat group, so this holds for both kinds.
    _ = writeln!(
        text,
        "%planes = mul nuw nsw i64 %{id}.2, %group_plane
        %rows = mul nuw nsw i64 %{id}.1, %local_size.0
        %before = add nuw nsw i64 %planes, %rows
        %linear = add nuw nsw i64 %before, %{id}.0"
    );
    if may_be_flat {
        text += "%local_id.0 = urem i64 %linear, %local_size.0
            %row = udiv i64 %linear, %local_size.0
            %local_id.1 = urem i64 %row, %local_size.1
            %local_id.2 = udiv i64 %row, %local_size.1\n";
    }
    text += if sub_group_size == 1 {
        "%sub_group_id = trunc i64 %linear to i32
        %sub_group_local_id = add i32 0, 0\n"
    } else {
        // Unlike a quotient of the linear id, the driver knows this to be the same in a sub-group.
        "%sub_group = call i64 @SubgroupId(i32 0)
        %lane = call i64 @SubgroupLocalInvocationId(i32 0)
        %sub_group_id = trunc i64 %sub_group to i32
        %sub_group_local_id = trunc i64 %lane to i32\n"
    };
    let mut values = position::group_values(sub_group_size);
    if !may_be_flat && target.features.contains(Features::DOUBLE_WIDTH) {
        // Only of its own global id does Intel's CPU runtime know that it fits an `int`. Indices are
        // then consecutive and need no gathers, and a test against the end shortens its loop.
        // PoCL can give a stale one in a loop with barriers.
        values = values.replace("%global_id.", "%composed_id.")
            + &read_axes("global_id", BuiltIn::GlobalInvocationId, dimensions);
    }
    text += &values;
    if peeling::needs_guard(context, target) {
        text += &read_axes("own_global", BuiltIn::GlobalInvocationId, 1);
        return text + &call_if_inside("own_global", 1);
    }
    text + &format!("call void @{WORK_ITEM}(ptr %closure)\nret void")
}

/// The work-groups may reach beyond the range.
fn range(dimensions: usize) -> String {
    read_axes("global_id", BuiltIn::GlobalInvocationId, dimensions)
        + &position::solitary_values()
        + &call_if_inside("global_id", dimensions)
}

/// Ends the kernel with the work-item, if `%ID.N` is below the global size along each axis.
fn call_if_inside(id: &str, dimensions: usize) -> String {
    let test = |axis| {
        format!(
            "%inside.{axis} = icmp ult i64 %{id}.{axis}, %global_size.{axis}
            br i1 %inside.{axis}, label %body.{axis}, label %leave
          body.{axis}:\n"
        )
    };
    (0..dimensions).map(test).collect::<String>()
        + &format!("call void @{WORK_ITEM}(ptr %closure)\nbr label %leave\nleave:\nret void")
}
