//! The signature of a *step*: a function that runs one sub-group from one barrier to the next.

use crate::ir::Value;

/// The size of the memory at `%group_slots` that collectives use.
pub const SLOT_BYTES: u64 = PARTIALS_OFFSET + 8 * PARTIALS as u64;
/// Where in it the result of a collective is, which is the same for all sub-groups.
pub const RESULT_OFFSET: u64 = 8;
/// Where the partial results of a reduction are, and how many.
pub const PARTIALS_OFFSET: u64 = 64;
pub const PARTIALS: u32 = 64;

/// A step's parameters. It runs the region `%region`, and returns the next one, or 0 at the end.
/// What the work-group has in common comes from `%common.in`, and goes to `%common.out`.
pub const PARAMETERS: &str = "ptr %closure, ptr %launch, ptr %private, i32 %region, \
    ptr %local_memory, ptr %group_slots, ptr %common.in, ptr %common.out, \
    i64 %group.0, i64 %group.1, i64 %group.2, \
    i64 %first.0, i64 %first.1, i64 %first.2, i32 %sub_group, i32 %active";

/// The values of [`PARAMETERS`] in one step.
pub struct Parameters {
    pub closure: Value,
    pub launch: Value,
    pub private: Value,
    pub region: Value,
    pub local_memory: Value,
    pub group_slots: Value,
    pub common_in: Value,
    pub common_out: Value,
    pub first: [Value; 3],
    pub sub_group: Value,
}

impl Parameters {
    pub fn of(step: Value) -> Self {
        let [
            closure,
            launch,
            private,
            region,
            local_memory,
            group_slots,
            common_in,
            common_out,
            ..,
            x,
            y,
            z,
            sub_group,
            _,
        ] = step.parameters()[..]
        else {
            unreachable!("a step has these parameters")
        };
        let first = [x, y, z];
        Self {
            closure,
            launch,
            private,
            region,
            local_memory,
            group_slots,
            common_in,
            common_out,
            first,
            sub_group,
        }
    }

    /// Those that differ between the sub-groups of a work-group.
    pub fn of_sub_group(&self) -> impl Iterator<Item = Value> {
        self.first.into_iter().chain([self.sub_group, self.private])
    }
}
