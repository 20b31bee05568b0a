//! Finds spin locks, which work-items that run in lockstep cannot take, and other ways in which
//! work-items depend on their order.

use super::cfg::Cfg;
use super::slice;
use crate::ir::{Builtin, Opcode, RmwOp, Value};

/// Whether a work-item can tell which others have run before it, or wait for one.
pub fn sees_order(function: Value) -> bool {
    function.instructions().into_iter().any(|own| match own.access() {
        Some(_) => !own.is_plain_access(),
        None if own.is_atomic() => {
            !own.users().is_empty() || own.is_single_threaded() && own.ty().is_float()
        }
        None => own.is_call_of(Builtin::Vprintf),
    })
}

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

        let mut exchanges = block.instructions().into_iter().filter(is_exchange);
        exchanges.any(|exchange| is_repeated(cfg, header, exchange))
    })
}

/// Whether the operands are the same in each round of the loop at `header`. The address of a lock is often
/// read again in each, since the exchange might have changed it. A value that is read again makes the loop
/// an ordinary update, which needs no other work-item to go on.
fn is_repeated(cfg: &Cfg, header: usize, exchange: Value) -> bool {
    let is_inside = |value: Value| cfg.number(value.block()) >= Some(header);
    let in_loop = |ends: &[Value]| {
        let behind = slice::backward(ends.iter().copied(), is_inside);
        behind.into_iter().filter(|&value| is_inside(value))
    };
    let operands = exchange.operands();
    !in_loop(&operands).any(|value| value.is(Opcode::LLVMPHI))
        && !in_loop(&operands[1..]).any(Value::touches_memory)
}
