//! Keeps a driver from running the first work-item of a group twice.
//!
//! Where code can lead to either of two barriers, PoCL 7.1 runs the first work-item alone to find out
//! which, and then loops over the others. If a group's rows have one work-item, it leaves out the loop
//! and its test, and so repeats that code. The barriers need not be the kernel's: it adds its own to loops
//! that all work-items run alike.
//!
//! So no code with effects may lead to two barriers. A kernel that has none goes under a test of the
//! work-item's id, where the driver adds none. Any other becomes a [loop around one](super::barrier_loop).

use super::instruction::Instruction;
use crate::passes::Context;
use falx_image::spirv::{Features, Spirv};

fn may_have_rows_of_one(context: &Context) -> bool {
    context.group_size.is_none_or(|[row, ..]| row == 1)
}

/// The test costs nothing, so code for any device that PoCL could be gets it.
pub fn needs_guard(context: &Context, target: Spirv) -> bool {
    target.sub_group_size == 1
        && may_have_rows_of_one(context)
        && !context.work_item().instructions().into_iter().any(Instruction::is_barrier)
}

pub fn needs_barrier_loop(context: &Context, target: Spirv) -> bool {
    target.features.contains(Features::ITEM_LOOPS) && may_have_rows_of_one(context)
}
