//! Guesses whether code waits on chains of arithmetic, so that more vectors in flight would pay.

use crate::cfg::Cfg;
use crate::ir::{Opcode::*, Value};
use std::collections::HashMap;

/// A chain of fewer cycles overlaps with the next work-items' by itself, in the processor's window.
const LONG_CHAIN: u32 = 48;
/// The most values that a loop may carry for two vectors of each to fit AVX-512's registers.
const MOST_CARRIED: usize = 10;

/// Whether loops carry a few floating-point values, each round waiting for the last, or one long
/// chain of floating-point instructions runs through the function.
pub fn is_bound(function: Value) -> bool {
    let Some(cfg) = Cfg::new(function) else { return false };
    let carried: Vec<_> = cfg.latch.keys().flat_map(|&header| cfg.blocks[header].phis()).collect();
    if !carried.is_empty() {
        return carried.iter().any(|phi| phi.ty().scalar().is_float())
            && carried.len() <= MOST_CARRIED;
    }
    let mut ready = HashMap::new();
    for instruction in cfg.blocks.iter().flat_map(|block| block.instructions()) {
        let inputs =
            instruction.inputs().into_iter().filter_map(|input| ready.get(&input).copied());
        ready.insert(instruction, inputs.max().unwrap_or(0) + cycles(instruction));
    }
    ready.into_values().any(|cycles| cycles >= LONG_CHAIN)
}

fn cycles(instruction: Value) -> u32 {
    match instruction.opcode() {
        _ if !instruction.ty().scalar().is_float() => 0,
        Some(LLVMFAdd | LLVMFSub | LLVMFMul) => 4,
        Some(LLVMFDiv) => 16,
        Some(LLVMCall) => match instruction.callee_name().unwrap_or_default().strip_prefix("llvm.")
        {
            Some(name) if name.starts_with("sqrt") => 16,
            Some(name) if name.starts_with("masked") => 0,
            Some(name)
                if name.starts_with('f') || name.starts_with('m') || name.starts_with("copy") =>
            {
                4
            }
            _ => LONG_CHAIN,
        },
        _ => 0,
    }
}
