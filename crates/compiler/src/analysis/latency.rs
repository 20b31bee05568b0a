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
    longest_chain(&cfg) >= cost::cpu::LONG_CHAIN_CYCLES
}

/// Whether nearly every instruction waits for the one before, so that further vectors are almost free.
pub fn is_one_chain(function: Value) -> bool {
    let cycles = Cfg::new(function).map_or(0, |cfg| longest_chain(&cfg));
    cycles as usize >= cost::cpu::CHAIN_CYCLES_PER_INSTRUCTION * function.instructions().len()
}

/// In cycles, through one round of each loop.
fn longest_chain(cfg: &Cfg) -> u32 {
    let mut ready = HashMap::new();
    for instruction in cfg.blocks.iter().flat_map(|block| block.instructions()) {
        let inputs =
            instruction.inputs().into_iter().filter_map(|input| ready.get(&input).copied());
        ready.insert(instruction, inputs.max().unwrap_or(0) + cost::latency(instruction));
    }
    ready.into_values().max().unwrap_or(0)
}
