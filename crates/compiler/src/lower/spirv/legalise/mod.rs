//! Rewrites a kernel until it has only what [`super::emit`] translates: scalars of the widths that
//! OpenCL has, two-way branches in reducible loops, and calls that stand for one instruction.

mod atomics;
mod block_moves;
mod composites;
mod integers;

mod split;

use super::Refusal;
use crate::ir::{Module, Value};
use crate::lower::{intrinsics, wide_integers};
use falx_image::spirv::Spirv;

pub fn run(module: &Module, function: Value, target: Spirv) -> Result<(), Refusal> {
    module.run("function(scalarizer)");
    for instruction in function.instructions() {
        atomics::expand(module, instruction, target)?;
    }
    // One expansion may use what another expands.
    let expand = |i| {
        block_moves::expand(i) || wide_integers::expand(module, i) || intrinsics::expand(module, i)
    };
    while function.instructions().into_iter().filter(|&i| expand(i)).count() != 0 {}

    // `instcombine` would undo much of this, so it runs no more.
    module.run("function(instsimplify,simplifycfg,lower-switch,fix-irreducible,loop-simplify,unreachableblockelim)");
    split::run(function, &composites::Composites(module))?;
    split::run(function, &integers::Limbs)?;
    module.run("function(instsimplify,adce,loop-simplify),globaldce");
    Ok(())
}
