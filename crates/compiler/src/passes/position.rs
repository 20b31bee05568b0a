//! The built-ins that tell a work-item where it is.
//!
//! A target wraps the work-item in a function that computes each of them as a named value:
//! `%sub_group_id` for `__falx_sub_group_id()`, `%local_id.1` for `__falx_local_id(1)`.

use super::{Context, collectives};
use crate::Error;
use crate::ir::{Builder, Builtin, Module, Type, Value, builtins};
use falx_image::KernelKind;
use falx_image::abi::Launch;
use std::collections::HashMap;
use std::fmt::Write;
use std::mem::offset_of;

/// Replaces what the kernel's kind, dimensions and group size settle by constants.
pub fn fold_known(context: &Context) {
    let Context { module, kernel, .. } = context;
    let has_groups = kernel.kind == KernelKind::NdRange;
    let group_size = if has_groups { context.group_size } else { Some([1; 3]) };
    let axes = if kernel.kind == KernelKind::Single { 0 } else { kernel.dimensions.into() };
    for builtin in Builtin::BY_AXIS {
        for call in module.calls_of(builtin) {
            let Some(axis @ 0..3) = call.operand(0).as_int() else { continue };
            let known = match (builtin, group_size.map(|size| size[axis as usize])) {
                _ if axis >= axes => u32::from(!builtin.is_id()),
                (Builtin::LocalSize, Some(size)) => size,
                (Builtin::LocalId, Some(1)) => 0,
                _ => continue,
            };
            call.replace(Value::i64(known.into()));
        }
    }
}

/// IR that defines the values that come from the [`Launch`] at `%launch`, and `%group_items`.
pub fn launch_values(context: &Context) -> String {
    launch_values_along(context, [0, 1, 2])
}

/// The same, with the values numbered by their place in `axes`.
pub fn launch_values_along(context: &Context, axes: [usize; 3]) -> String {
    let mut text = String::new();
    let mut define = |name: &str, ty: &str, offset: usize, known: Option<u32>| {
        _ = match known {
            Some(known) => writeln!(text, "%{name} = add i64 {known}, 0"),
            None => writeln!(
                text,
                "%{name}.at = getelementptr inbounds i8, ptr %launch, i64 {offset}
                 %{name} = load {ty}, ptr %{name}.at, align 8"
            ),
        };
    };
    for (number, axis) in axes.into_iter().enumerate() {
        let unused = (axis >= context.kernel.dimensions.into()).then_some(1);
        let local = unused.or(context.group_size.map(|size| size[axis]));
        for (name, offset, known) in [
            ("global_size", offset_of!(Launch, global), unused),
            ("local_size", offset_of!(Launch, local), local),
            ("group_count", offset_of!(Launch, groups), unused),
        ] {
            define(&format!("{name}.{number}"), "i64", offset + 8 * axis, known);
        }
    }
    define("scratch", "ptr", offset_of!(Launch, scratch), None);
    define("fault", "ptr", offset_of!(Launch, fault), None);
    text + "%group_plane = mul i64 %local_size.0, %local_size.1
            %group_volume = mul i64 %group_plane, %local_size.2
            %group_items = trunc i64 %group_volume to i32\n"
}

/// IR that defines the values of a work-group kernel that follow from the launch's and from
/// `%group_id.N`, `%local_id.N` and `%sub_group_id`.
pub fn group_values(sub_group_size: u32) -> String {
    let global_id = |axis| {
        format!(
            "%group_start.{axis} = mul nuw nsw i64 %group_id.{axis}, %local_size.{axis}
             %global_id.{axis} = add nuw nsw i64 %group_start.{axis}, %local_id.{axis}\n"
        )
    };
    let spare = sub_group_size - 1;
    (0..3).map(global_id).collect::<String>()
        + &format!(
            "%sub_group_max_size = add i32 {sub_group_size}, 0
             %group_items.padded = add i32 %group_items, {spare}
             %sub_group_count = udiv i32 %group_items.padded, {sub_group_size}
             %sub_group_start = mul i32 %sub_group_id, {sub_group_size}
             %items_left = sub i32 %group_items, %sub_group_start
             %is_short = icmp ult i32 %items_left, {sub_group_size}
             %short_size = and i32 %group_items, {spare}
             %has_short = icmp ne i32 %short_size, 0
             %last_size = select i1 %is_short, i32 %items_left, i32 {sub_group_size}
             %sub_group_size = select i1 %has_short, i32 %last_size, i32 {sub_group_size}\n"
        )
}

/// IR that puts each work-item, whose `%global_id.N` are given, in a group of its own.
pub fn solitary_values() -> String {
    let along = |axis| {
        format!(
            "%group_id.{axis} = add i64 %global_id.{axis}, 0\n%local_id.{axis} = add i64 0, 0\n"
        )
    };
    (0..3).map(along).collect::<String>()
        + "%sub_group_id = add i32 0, 0
           %sub_group_local_id = add i32 0, 0
           %sub_group_count = add i32 1, 0
           %sub_group_size = add i32 1, 0
           %sub_group_max_size = add i32 1, 0\n"
}

/// Inlines the work-item into `wrapper`, and gives its built-ins the wrapper's values.
pub fn bind(module: &Module, wrapper: Value) {
    let named = [wrapper.parameters(), wrapper.instructions()].concat();
    let values: HashMap<_, _> = named.into_iter().map(|value| (value.name(), value)).collect();
    module.run("always-inline");
    for call in wrapper.instructions() {
        let Some(position) = call.builtin().filter(|builtin| builtin.is_position()) else {
            continue;
        };
        let name = position.symbol().trim_start_matches(builtins::PREFIX);
        let b = Builder::before(call);
        call.replace(match call.arguments().first() {
            None => values[name],
            Some(&axis) => (1..3).fold(values[&format!("{name}.0")], |others, n| {
                b.select(b.equal(axis, Value::i32(n)), values[&format!("{name}.{n}")], others)
            }),
        });
    }
}

/// Turns each `__falx_group_array` into private memory for the largest work-group.
pub fn allocate_group_arrays(context: &Context) -> Result<(), Error> {
    let (module, items) = (&context.module, context.capabilities.max_group_items);
    for call in module.calls_of(Builtin::GroupArray) {
        let (Some(size), Some(align)) = (call.operand(0).as_int(), call.operand(1).as_int()) else {
            return Err(collectives::not_constant(call));
        };
        let array = Type::int(8).array(size as u64 * u64::from(items));
        call.replace(Builder::before(call).variable(array).aligned(align as u32));
    }
    module.answer(Builtin::GroupArrayLength, Value::i64(items.into()));
    Ok(())
}
