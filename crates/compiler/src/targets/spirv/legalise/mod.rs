//! Rewrites a kernel until it has only what [`super::emit`] translates: scalars of the widths that
//! SPIR-V has, two-way branches in reducible loops, and calls that stand for one instruction.

mod atomics;
mod block_moves;
mod composites;
mod integers;

mod split;

use super::Refusal;
use crate::ir::{Module, Value};
use crate::passes::{intrinsics, wide_integers};

pub use atomics::{Atomics, UPDATES};

pub fn atomics(module: &Module, function: Value, target: &Atomics) -> Result<(), Refusal> {
    function.instructions().into_iter().try_for_each(|old| atomics::expand(module, old, target))
}

/// Replaces block moves, intrinsics and what wide integers lack by simpler operations.
pub fn operations(module: &Module, function: Value) {
    // One expansion may use what another expands.
    let expand = |i| {
        block_moves::expand(i) || wide_integers::expand(module, i) || intrinsics::expand(module, i)
    };
    while function.instructions().into_iter().filter(|&i| expand(i)).count() != 0 {}
}

/// Takes composites and integers of odd widths apart.
pub fn types(module: &Module, function: Value) -> Result<(), Refusal> {
    split::run(function, &composites::Composites(module))?;
    split::run(function, &integers::Limbs)
}
