//! Guesses whether code waits on chains of arithmetic, so that more vectors in flight would pay.

use super::cfg::Cfg;
use super::cost;
use crate::ir::Value;
use std::collections::HashMap;

/// Whether loops carry a few floating-point values, each round waiting for the last, or one long
/// chain of floating-point instructions runs through the function.
pub fn is_bound(function: Value) -> bool {
    let Some(cfg) = Cfg::new(function) else { return false };
    let carried: Vec<_> = cfg.latch.keys().flat_map(|&header| cfg.blocks[header].phis()).collect();
    if !carried.is_empty() {
        return carried.iter().any(|phi| phi.ty().scalar().is_float())
            && carried.len() <= cost::cpu::MAX_CARRIED_VALUES;
    }
    let mut ready = HashMap::new();
    for instruction in cfg.blocks.iter().flat_map(|block| block.instructions()) {
        let inputs =
            instruction.inputs().into_iter().filter_map(|input| ready.get(&input).copied());
        ready.insert(instruction, inputs.max().unwrap_or(0) + cost::latency(instruction));
    }
    ready.into_values().any(|cycles| cycles >= cost::cpu::LONG_CHAIN_CYCLES)
}
