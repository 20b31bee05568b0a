//! Proves that a work-item is short, so that the runtime may run a small launch where it is
//! submitted.

use super::cfg::Cfg;
use super::cost;
use crate::ir::{Builtin, Value, libm};

/// At most how many instructions `work_item` runs, if it has no loop and never waits.
pub fn of(work_item: Value) -> Option<u32> {
    Cfg::new(work_item).filter(|cfg| cfg.latch.is_empty())?;
    let lengths = work_item.instructions().into_iter().map(|instruction| {
        let Some(name) = instruction.callee_name() else { return Some(1) };
        match instruction.builtin() {
            _ if name.starts_with("llvm.mem") => u32::try_from(instruction.operand(2).as_int()?)
                .ok()
                .map(|bytes| 1 + u64::from(bytes) / 8),
            Some(Builtin::Vprintf) => None,
            Some(builtin) if builtin.is_position() || builtin == Builtin::Fault => Some(1),
            Some(_) => Some(cost::CALL_INSTRUCTIONS as u64),
            None if name.starts_with("llvm.") => Some(1),
            None => libm::Function::named(&name).map(|_| cost::CALL_INSTRUCTIONS as u64),
        }
    });
    lengths.sum::<Option<u64>>()?.try_into().ok()
}
