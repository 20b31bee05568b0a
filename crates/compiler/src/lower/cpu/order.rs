//! The order in which a thread runs work-groups.

use crate::builtins::PREFIX;
use crate::cfg::Cfg;
use crate::ir::{Opcode, Value};
use std::collections::HashSet;

/// How many rows of work-groups a band has.
const BAND: u32 = 4;

/// How a thread departs from running its share from first to last.
#[derive(Clone, Copy)]
pub struct Order {
    /// See [`suits_bands`].
    pub in_bands: bool,
    /// Whether the last few go first. See [`super::lookahead`].
    pub has_scouts: bool,
}

/// Whether a loop reads the same global memory in all the work-groups of a column, as a matrix
/// product does. Taking rows one by one would then fetch all of that memory again for each row.
pub fn suits_bands(work_item: Value) -> bool {
    let Some(cfg) = Cfg::new(work_item) else { return false };
    let closure = work_item.parameters()[0];
    let in_loops = cfg.blocks.iter().zip(&cfg.loop_of).filter(|(_, header)| header.is_some());
    let loads =
        in_loops.flat_map(|(block, _)| block.instructions()).filter(|i| i.is(Opcode::LLVMLoad));
    let mut addresses =
        loads.map(|load| load.operand(0)).filter(|at| at.origin().is_captured_in(closure));
    addresses.any(|address| axes_behind(address) == [true, false, false])
}

/// Along which axes a value differs between work-groups.
fn axes_behind(value: Value) -> [bool; 3] {
    let (mut axes, mut seen, mut pending) = ([false; 3], HashSet::new(), vec![value]);
    while let Some(value) = pending.pop() {
        if !value.is_instruction() || !seen.insert(value) {
            continue;
        }
        let name = value.callee_name().unwrap_or_default();
        if let Some("group_id" | "global_id") = name.strip_prefix(PREFIX)
            && let Some(axis @ 0..3) = value.operand(0).as_int()
        {
            axes[axis as usize] = true;
        }
        pending.extend(value.inputs());
    }
    axes
}

/// IR that defines `%group.0` and `%group.1` for the work-group whose turn is `%turn` in row `%y`.
/// In bands, turns go down each short column before they go across.
pub fn group_ids(in_bands: bool) -> String {
    if !in_bands {
        return "%group.0 = add i64 %turn, 0\n%group.1 = add i64 %y, 0".into();
    }
    format!(
        "%in_band = urem i64 %y, {BAND}
        %band_top = sub nuw i64 %y, %in_band
        %rows_left = sub nuw i64 %group_count.1, %band_top
        %band_height = call i64 @llvm.umin.i64(i64 %rows_left, i64 {BAND})
        %band_before = mul nuw i64 %in_band, %group_count.0
        %band_turn = add nuw i64 %band_before, %turn
        %group.0 = udiv i64 %band_turn, %band_height
        %band_row = urem i64 %band_turn, %band_height
        %group.1 = add nuw i64 %band_top, %band_row"
    )
}
