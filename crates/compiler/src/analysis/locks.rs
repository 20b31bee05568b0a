//! Finds spin locks, which work-items that run in lockstep cannot take.

use super::cfg::Cfg;
use crate::ir::{Opcode, RmwOp, Value};

/// Whether a loop repeats one and the same atomic exchange. In lockstep, the work-item that gets
/// the lock would wait for the others to leave the loop, and so would never release it.
pub fn spins(cfg: &Cfg) -> bool {
    let is_exchange = |atomic: &Value| {
        atomic.is(Opcode::LLVMAtomicCmpXchg)
            || atomic.is(Opcode::LLVMAtomicRMW)
                && atomic.rmw_operation() == RmwOp::LLVMAtomicRMWBinOpXchg
    };
    cfg.blocks.iter().zip(&cfg.loop_of).any(|(block, header)| {
        let Some(header) = *header else { return false };
        let is_fixed = |v: &Value| !v.is_instruction() || cfg.number(v.block()) < Some(header);
        let mut exchanges = block.instructions().into_iter().filter(is_exchange);
        exchanges.any(|exchange| exchange.operands().iter().all(is_fixed))
    })
}
