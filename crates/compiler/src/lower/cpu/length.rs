//! Proves that a work-item is short, so that the runtime may run a small launch where it is submitted.

use crate::builtins;
use crate::cfg::Cfg;
use crate::ir::Value;
use crate::libm;

/// How many instructions a call of a maths function or of a built-in counts for.
const CALL: u64 = 30;

/// At most how many instructions `work_item` runs, if it has no loop and never waits.
pub fn of(work_item: Value) -> Option<u32> {
    Cfg::new(work_item).filter(|cfg| cfg.latch.is_empty())?;
    let lengths = work_item.instructions().into_iter().map(|instruction| {
        let Some(name) = instruction.callee_name() else { return Some(1) };
        match name.strip_prefix(builtins::PREFIX) {
            _ if name.starts_with("llvm.mem") => u32::try_from(instruction.operand(2).as_int()?)
                .ok()
                .map(|bytes| 1 + u64::from(bytes) / 8),
            _ if name == builtins::VPRINTF => None,
            Some(builtin) if builtins::POSITIONS.contains(&builtin) => Some(1),
            Some(_) => Some(CALL),
            None if name.starts_with("llvm.") || name == crate::lower::faults::SITE => Some(1),
            None => libm::Function::named(&name).map(|_| CALL),
        }
    });
    lengths.sum::<Option<u64>>()?.try_into().ok()
}
