//! The order in which a thread runs work-groups.

use crate::analysis::axes;
use crate::analysis::cfg::Cfg;
use crate::analysis::cost::cpu::BAND_ROWS;
use crate::ir::{Opcode, Value};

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
    addresses.any(|address| axes::between_groups(address) == [true, false, false])
}

/// IR that defines `%group.0` and `%group.1` for the work-group whose turn is `%turn` in row `%y`.
/// In bands, turns go down each short column before they go across.
pub fn group_ids(in_bands: bool) -> String {
    if !in_bands {
        return "%group.0 = add i64 %turn, 0\n%group.1 = add i64 %y, 0".into();
    }
    format!(
        "%in_band = urem i64 %y, {BAND_ROWS}
        %band_top = sub nuw i64 %y, %in_band
        %rows_left = sub nuw i64 %group_count.1, %band_top
        %band_height = call i64 @llvm.umin.i64(i64 %rows_left, i64 {BAND_ROWS})
        %band_before = mul nuw i64 %in_band, %group_count.0
        %band_turn = add nuw i64 %band_before, %turn
        %group.0 = udiv i64 %band_turn, %band_height
        %band_row = urem i64 %band_turn, %band_height
        %group.1 = add nuw i64 %band_top, %band_row"
    )
}
